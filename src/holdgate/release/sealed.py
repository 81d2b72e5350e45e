"""A sealed test set, as a release and the ledger's commands meet it."""

import base64
import hashlib
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from holdgate.columns.layout import find_id
from holdgate.config import secrets
from holdgate.config.caveats import Caveat, Finding, Level
from holdgate.config.inputs import LIVE_BASELINE, NO_BASELINE
from holdgate.config.loading import load_params
from holdgate.config.names import column_key
from holdgate.config.params import Params
from holdgate.config.protocol import Protocol, loosenings_of_seal
from holdgate.errors import InputError, Refusal
from holdgate.evaluation.inputs import Submission, open_tables
from holdgate.evaluation.resolution import resolve
from holdgate.files.digests import files_digest
from holdgate.files.folders import list_files
from holdgate.files.options import read_options
from holdgate.files.seal import (
    FEATURES,
    ID,
    LABELS,
    SEAL,
    Seal,
    fingerprint_of,
    is_sealed,
    parse_seal,
    pin_of,
    read_seal_text,
)
from holdgate.files.sealed_labels import SEALED, StandIns, unpack_labels
from holdgate.files.table import open_table
from holdgate.frozen import frozen
from holdgate.gates.outcome import Outcome
from holdgate.ledger.branch import Branch
from holdgate.ledger.overlap import CONTENT, IDS, QUICK_IDS, TestRows
from holdgate.phrases import listed, quoted
from holdgate.project.split import ProjectSplit
from holdgate.release.test_set import Unlabelled
from holdgate.reports.hidden import run_key
from holdgate.reports.withheld import padded_report, without_findings
from holdgate.rows import samples
from holdgate.rows.fingerprints import Fingerprints
from holdgate.rows.hashing import Hashes, quick_hashes, row_hashes
from holdgate.rows.reading import Rows
from holdgate.splits.columns import Columns
from holdgate.splits.dataset import Dataset

if TYPE_CHECKING:
    from holdgate.ledger.signing import Signer


@frozen
class SealedSet(Unlabelled):
    """A folder that `holdgate seal` wrote. `text` is that of its seal.json."""

    text: str

    @property
    def folder(self) -> Path:
        return Path(self.path)

    @property
    def seal(self) -> Seal:
        return parse_seal(self.text)

    @property
    def least_protocol(self) -> Protocol | None:
        return self.seal.protocol

    @property
    def caveats(self) -> list[Caveat]:
        return self.seal.caveats

    def resolve(self, stated: Params, validation: Protocol | None) -> Params:
        if stated.truth and stated.file and stated.truth == load_params(stated.file).truth:
            # In params.yaml it names the validation file's column.
            stated = stated.model_copy(update={"truth": None})
        if stated.truth:
            raise InputError("A sealed test set has one column of labels. Drop --truth.")
        seal = self.seal
        params = resolve(
            stated, "test", validation=validation, manifest=self.manifest, seal=seal, label=SEALED, budget=seal.budget
        )
        if params.multilabel and not seal.multilabel:
            raise InputError(f"{self.folder} was sealed with one label a row. Drop --multilabel.")
        return params

    def open(self, params: Params, predictions: str, baseline: str | None) -> Submission:
        table = open_table(predictions, read_options(params), "the table of predictions")
        key = find_id(table, params.id, params.data.id)
        if key is None:
            raise InputError(f"Predictions for {self.folder} need its ids. Copy the column `{ID}` from {FEATURES}.")
        seal = self.seal
        stand_ins = StandIns.of(self.folder / FEATURES, seal.classes, self.folder, key, multilabel=seal.multilabel)
        submission = open_tables(params.model_copy(update={"id": key}), "test", None, table, stand_ins, baseline)
        if not submission.layout.by_id:
            raise InputError(
                f"The baseline needs the ids of {self.folder} too. Copy the column `{ID}` from {FEATURES}."
            )
        self.require_features(submission.digests["labels"])
        return submission

    def known_by(self, rows: Rows, prints: Fingerprints, owner: ProjectSplit | None) -> TestRows:
        return self.test_rows()

    def test_rows(self) -> TestRows:
        """Describe the rows for the ledger: by the seal's pin and its features, and by no hash of a label."""
        hashes = {
            QUICK_IDS: lambda: quick_hashes(self._ids),
            IDS: lambda: row_hashes(self._ids.cast(pl.String)),
            CONTENT: lambda: self._content,
        }
        # Its ids follow from its content, so only rows that are not sealed are known by the slow hash alone.
        stored = (QUICK_IDS, CONTENT) if self.seal.rows <= samples.SAMPLE_SIZE else (QUICK_IDS,)
        fingerprint = fingerprint_of(self.text)
        return TestRows(fingerprint, fingerprint, self.seal.rows, hashes, stored, seal=self.text)

    def broken_terms(self, submission: Submission, branch: Branch) -> Iterator[Finding]:
        for text in (*self._looser_gates(submission), *self._foreign_columns(submission), *self.unshared(branch)):
            yield Finding("sealed_terms", text, Level.REFUSED)

    def _looser_gates(self, submission: Submission) -> Iterator[str]:
        seal = self.seal
        easier = loosenings_of_seal(seal.protocol, submission.protocol) if seal.protocol else []
        if seal.group and column_key(submission.protocol.group or "") != column_key(seal.group):
            easier.append(f"the group is not {seal.group}")
        own_weights = submission.protocol.evidence.max_weight
        if isinstance(own_weights, dict) and own_weights != (seal.protocol and seal.protocol.evidence.max_weight):
            yield "A limit for each class could tell of the sealed labels. Give evidence.max_weight one number."
        if easier:
            yield (
                f"This asks less than {self.folder / SEAL} does: {listed(easier, 3, width=200)}. "
                "Put the sealed gates in params.yaml, and validate under them."
            )

    def _foreign_columns(self, submission: Submission) -> Iterator[str]:
        """Name the team's own columns that divide or weigh the rows, since the report could then show single labels."""
        for source in submission.layout.sources:
            for column in source.side_columns:
                if source.role != "labels" or column in (source.id, SEALED):
                    yield (
                        f"On a sealed test set, rows are divided and weighed by its features alone, and "
                        f"{quoted(column)} is none of them. Ask the custodian to seal that column."
                    )

    def unshared(self, branch: Branch) -> Iterator[str]:
        """Object to a local ledger for a pinned seal. The team's params.yaml must not take looks off the record."""
        if secrets.pins() and not branch.remote and branch.git.run("remote").text:
            yield (
                "Looks at a pinned seal go on the shared ledger, but this one is in this clone only. "
                "Set ledger.remote to the remote that holds it."
            )

    def require_features(self, digest: str | None = None) -> None:
        if (digest or files_digest([self.folder / FEATURES])) != self.seal.features_sha256:
            raise Refusal(f"{self.folder / FEATURES} is not the file that was sealed. Get it again from the custodian.")

    def is_unpinned(self, *, dry_run: bool) -> bool:
        # A job that has no key has no pin either. The one that releases has both.
        if dry_run and not secrets.secret(secrets.IDENTITY):
            return False
        return not secrets.pins()

    def unchecked(self) -> list[str]:
        if secrets.secret(secrets.IDENTITY):
            return []
        notes = [f"The key was not tried, since {secrets.IDENTITY} is not set."]
        if not secrets.pins():
            notes.append(f"Nor was the seal's pin. A release needs {secrets.PIN} too.")
        return notes

    def unlock(self, *, dry_run: bool) -> "Signer | None":
        if dry_run and not secrets.secret(secrets.IDENTITY):
            return None
        signer = event_signer(self.text)
        if hashlib.sha256(self._plain).hexdigest() != self.seal.commitment:
            raise Refusal(f"{self.folder / LABELS} is not the file that was sealed. Get it again from the custodian.")
        return signer

    def true_labels(self, key: str) -> pl.DataFrame:
        return unpack_labels(self._plain, key)

    def disclose(self, outcome: Outcome, decoy: Callable[[], Outcome]) -> tuple[Outcome, bytes | None]:
        if self.seal.disclose == "report" or outcome.passed:
            return outcome, None
        from holdgate.files.encryption import encrypt

        return without_findings(outcome), encrypt(padded_report(outcome, decoy()), self.seal.recipients)

    def run_key(self, account: str) -> str:
        return run_key(self._plain)

    def packed(self, outcome: Outcome, decoy: Callable[[], Outcome]) -> bytes:
        return padded_report(outcome, decoy())

    @cached_property
    def _plain(self) -> bytes:
        from holdgate.files.encryption import decrypt

        return decrypt((self.folder / LABELS).read_bytes(), str(self.folder / LABELS))

    @cached_property
    def _ids(self) -> pl.Series:
        return pl.read_parquet(self.folder / FEATURES, columns=[ID], glob=False)[ID]

    @cached_property
    def _content(self) -> Hashes:
        columns = Columns(id=ID, group=self.seal.group)
        content = Dataset.in_file(self.folder / FEATURES, FEATURES, columns).content
        assert content is not None
        return content


def open_sealed(labels: str | Path, split: ProjectSplit | None = None) -> SealedSet | None:
    """Open a sealed test set, or give None for other labels. Where a seal is pinned, any others are refused."""
    found = None
    if is_sealed(labels):
        found = SealedSet(str(labels), split, read_seal_text(Path(labels)))
    pins = secrets.pins()
    if pins and (found is None or pin_of(found.text) not in pins):
        what = f"the seal {pin_of(found.text)[:12]}" if found else "no sealed test set"
        raise Refusal(
            f"{secrets.PIN} pins the seal {listed([pin[:12] for pin in pins])}, but {labels} is {what}. No look was "
            "spent. Ask the custodian which is right, and correct the folder or the pin."
        )
    return found


def event_signer(seal_text: str) -> "Signer":
    from holdgate.files.encryption import decrypt
    from holdgate.ledger.signing import Signer

    locked = base64.b64decode(parse_seal(seal_text).locked_event_key)
    return Signer.from_pem(decrypt(locked, "this sealed test set").decode())


def refuse_system_files(*names: str | None) -> None:
    """Refuse tables under /proc while a key is set. The key can be read there, and an error may quote a table."""
    if secrets.secret(secrets.IDENTITY) or secrets.secret(secrets.SIGNING_KEY):
        files = [
            file
            for name in names
            if name and name not in (NO_BASELINE, LIVE_BASELINE)
            for file in list_files(name).files
        ]
        found = [file for file in files if file.resolve().is_relative_to("/proc")]
        if found:
            raise Refusal(f"{found[0]} leads into /proc, which is not read beside a key. Give a file of predictions.")
