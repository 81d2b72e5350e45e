"""The rows by which the ledger knows a test set."""

import polars as pl

from holdgate.errors import Refusal
from holdgate.files.digests import files_digest
from holdgate.ledger.overlap import TestSet
from holdgate.rows.fingerprints import Labelled
from holdgate.rows.hashing import row_hashes
from holdgate.splits.dataset import Columns, Dataset
from holdgate.workflow.project import SplitProject


def owner_of(labelled: Labelled, name: str, nearby: list[SplitProject]) -> SplitProject | None:
    """The project whose test set this is. A part of that set, or another of its splits, is refused."""
    for project in nearby:
        splits = project.manifest.splits
        if labelled.fingerprint == splits["test"].fingerprint:
            return project
        sealed = project.file("test")
        if labelled.fingerprint in (splits["train"].fingerprint, splits["validation"].fingerprint):
            raise Refusal(f"{name} is a split that the model was trained or tuned on. Release against {sealed}.")
        if project.manifest.holds_test_labels(labelled):
            raise Refusal(
                f"{name} holds test labels of the project in {project.root}, but is not the set that was sealed: "
                f"rows or ids were added, removed or changed. A verdict is on the whole of {sealed}, as `split` wrote "
                "it. To change the test set, change the data and run `dvc repro`; it keeps its budget unless half "
                'of its rows are new, or `holdgate ledger grant N --reason "..."` adds to it.'
            )
    return None


def test_set_of(labelled: Labelled, owner: SplitProject | None) -> TestSet:
    hashes = {} if labelled.ids is None else {"ids": row_hashes(labelled.ids)}
    if owner is None:
        return TestSet(labelled.fingerprint, labelled.sequence, len(labelled.labels), hashes)
    manifest, file = owner.manifest, owner.file("test")
    if file.exists() and files_digest([file]) == manifest.splits["test"].sha256:
        rows = Dataset("test", pl.read_parquet(file, glob=False), Columns(manifest.label, manifest.id, manifest.group))
        hashes = {"ids": row_hashes(rows.frame[manifest.id])}
        if rows.content is not None:
            hashes["content"] = rows.content
    around = {"ids": manifest.samples["ids"], "content": manifest.samples["content"]}
    return TestSet(labelled.fingerprint, labelled.sequence, len(labelled.labels), hashes, around)


def unopened_test_set(project: SplitProject) -> TestSet:
    """From the manifest alone: enough to find its budget, without opening the test files."""
    record, ids = project.manifest.splits["test"], project.manifest.samples["test_ids"].hashes
    return TestSet(record.fingerprint, record.sequence, len(ids), {"ids": ids})
