"""The test set of a release, behind one interface: a file of labels, a project's features alone, or a seal."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from math import inf
from typing import TYPE_CHECKING, ClassVar

import polars as pl

from holdgate.columns.left_out import refuse_partial_test_set
from holdgate.config.caveats import Caveat, Finding
from holdgate.config.params import Params
from holdgate.config.protocol import Protocol
from holdgate.evaluation.inputs import Submission, open_tables
from holdgate.evaluation.resolution import resolve
from holdgate.files.sealed_labels import SEALED, StandIns
from holdgate.frozen import frozen
from holdgate.gates.outcome import Outcome
from holdgate.ledger.branch import Branch
from holdgate.ledger.overlap import TestRows
from holdgate.project.split import ProjectSplit
from holdgate.project.test_rows import Ids, with_row_hashes
from holdgate.reports.hidden import run_key
from holdgate.reports.withheld import compressed_report
from holdgate.rows.contracts import Contract
from holdgate.rows.fingerprints import Fingerprints
from holdgate.rows.names import ID
from holdgate.rows.reading import Reader, Rows, read_rows
from holdgate.rows.sketches import is_order_distinctive
from holdgate.splits.manifest import Manifest
from holdgate.splits.places import places_in
from holdgate.splits.recognition import lookout_for

if TYPE_CHECKING:
    from holdgate.ledger.signing import Signer


@frozen
class TestSet:
    """A file of labels, which may be a project's test split. The other kinds replace what differs for them."""

    path: str
    # The project that keeps its test set at this path.
    split: ProjectSplit | None
    # Whether the labels that are read before the look are the true ones.
    has_true_labels: ClassVar[bool] = True

    @property
    def manifest(self) -> Manifest | None:
        return self.split.manifest if self.split else None

    @property
    def least_protocol(self) -> Protocol | None:
        """The least that its custodian lets a release ask."""
        return None

    @property
    def caveats(self) -> list[Caveat]:
        """The findings that its custodian accepted."""
        return []

    def resolve(self, stated: Params, validation: Protocol | None) -> Params:
        """Complete the params from validation, and from what this test set settles."""
        return resolve(stated, "test", validation=validation, manifest=self.manifest)

    def open(self, params: Params, predictions: str, baseline: str | None) -> Submission:
        """Open the labels beside the predictions, and find their columns."""
        return open_tables(params, "test", self.split, predictions, self.path, baseline)

    def read(self, submission: Submission, reader: Reader) -> Rows:
        """Validate and join the rows, noting what would show them to be another split of a project nearby."""
        projects = submission.strangers("test")
        other_splits = [split for project in projects for split in project.splits.values()]
        lookout = replace(lookout_for(other_splits), order_rows=inf)
        return read_rows(submission.layout, replace(reader, contracts=submission.contracts(), lookout=lookout))

    def owner(self, submission: Submission, prints: Fingerprints) -> ProjectSplit | None:
        """Find the project whose test set this is, also where the file is a copy of that."""
        for project in submission.nearby:
            if project.manifest and project.test_split.fingerprint == prints.labels:
                return project
        return None

    def known_by(self, rows: Rows, prints: Fingerprints, owner: ProjectSplit | None) -> TestRows:
        """Give the fingerprints and row hashes by which the ledger knows these rows."""
        if owner:
            refuse_partial_test_set(rows.layout.labelled)
        rows = rows.written
        is_distinctive = is_order_distinctive(rows.findings.labels)
        without_hashes = TestRows(prints.labels, prints.sequence, len(rows), is_order_distinctive=is_distinctive)
        return with_row_hashes(without_hashes, _ids_of(rows), owner)

    def broken_terms(self, submission: Submission, branch: Branch) -> Iterator[Finding]:
        """Yield the ways in which a release asks less than the test set's custodian does."""
        yield from ()

    def is_unpinned(self, *, dry_run: bool) -> bool:
        """Whether it should be pinned by its custodian, and is not."""
        return False

    def unchecked(self) -> list[str]:
        """List what a dry run cannot check about this test set."""
        return []

    def unlock(self, *, dry_run: bool) -> "Signer | None":
        """Make sure that it can be scored here. Gives the key that must sign its events, if one must."""
        return None

    def true_labels(self, key: str) -> pl.DataFrame | None:
        """Give the labels to score by, if those that were read were stand-ins. Ask only once the look is recorded."""
        return None

    def disclose(self, outcome: Outcome, decoy: Callable[[], Outcome]) -> tuple[Outcome, bytes | None]:
        """Give what the team may see of an outcome, and the whole of it encrypted if that is more.

        `decoy` scores the stand-in labels, for a report of the same shape that tells no true label.
        """
        return outcome, None

    def run_key(self, account: str) -> str:
        """Give the key that hides the reports of a run under `until_fail`."""
        return run_key(account.encode())

    def packed(self, outcome: Outcome, decoy: Callable[[], Outcome]) -> bytes:
        """Pack a report that is to be hidden, in a form whose size tells no more than this test set may."""
        return compressed_report(outcome)


@frozen
class Unlabelled(TestSet):
    """A test set of which only the features are read before the look. Its classes, in turn, stand in for its labels."""

    has_true_labels: ClassVar[bool] = False

    def read(self, submission: Submission, reader: Reader) -> Rows:
        # Stand-ins need not meet the contract that the true labels did.
        contracts = replace(submission.contracts(), labels=Contract())
        lookout = replace(reader.lookout, order_rows=inf)
        return read_rows(submission.layout, replace(reader, contracts=contracts, lookout=lookout))

    def owner(self, submission: Submission, prints: Fingerprints) -> ProjectSplit | None:
        return self.split


@frozen
class FeaturesAlone(Unlabelled):
    """A project's test set whose labels were not pulled, which is enough for a dry run."""

    split: ProjectSplit

    def resolve(self, stated: Params, validation: Protocol | None) -> Params:
        return resolve(stated, "test", validation=validation, manifest=self.manifest, label=SEALED)

    def open(self, params: Params, predictions: str, baseline: str | None) -> Submission:
        assert self.manifest
        present = [name for name, rows in self.manifest.audit.classes["test"].items() if rows]
        features = places_in(self.split.root).test_features
        stand_ins = StandIns.of(self.split.root / features, present, features, multilabel=self.manifest.multilabel)
        return open_tables(params, "test", None, predictions, stand_ins, baseline)

    def known_by(self, rows: Rows, prints: Fingerprints, owner: ProjectSplit | None) -> TestRows:
        record = self.split.test_split
        without_hashes = TestRows(record.fingerprint, record.sequence, len(rows))
        return with_row_hashes(without_hashes, _ids_of(rows), owner)


def _ids_of(rows: Rows) -> Ids | None:
    """Give a function that yields the rows' ids, batch by batch, or None if the labels have no ids."""
    if not rows.layout.labelled.id:
        return None
    return lambda: (batch.frame[ID] for batch in rows.batches())
