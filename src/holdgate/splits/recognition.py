"""Knowing a split's rows again in a table of labels: in any order, under new ids, or with the classes recoded."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from holdgate.files.table import Table
from holdgate.frozen import frozen
from holdgate.rows.fingerprints import Labelled, sequence_of
from holdgate.rows.matching import are_numbers
from holdgate.rows.names import ID, TRUTH
from holdgate.rows.profile import Lookout, TableProfile, pairs_in
from holdgate.rows.samples import SAMPLE_SIZE
from holdgate.splits.columns import Columns
from holdgate.splits.dataset import Dataset, content_hashes
from holdgate.splits.manifest import ENOUGH_TO_KNOW, Manifest
from holdgate.splits.places import places_in

_KNOWN = "known"


@frozen
class Split:
    """One split of a project, known from its file where that is here, and else from the manifest."""

    name: str
    root: Path
    columns: Columns
    manifest: Manifest | None

    @property
    def file(self) -> Path:
        return (self.root / places_in(self.root).splits[self.name]).resolve()

    @property
    def source(self) -> Path | None:
        """The team's own file for it, in an adopted pipeline."""
        if self.manifest is None:
            return None
        name = self.manifest.sources.get(self.name)
        return (self.root / name).resolve() if name else None

    @cached_property
    def dataset(self) -> Dataset:
        return Dataset.in_file(self.file, self.name, self.columns)

    @cached_property
    def pairs(self) -> pl.DataFrame | None:
        """Ids and labels, or None if the file is not here or is not the split's."""
        parts = {ID: self.columns.id or "", _KNOWN: self.columns.label or ""}
        try:
            rows = pl.read_parquet(self.file, columns=list(parts.values()), glob=False)
        except (OSError, pl.exceptions.PolarsError):
            return None
        return pl.DataFrame({part: rows[name].cast(pl.String) for part, name in parts.items()})

    @cached_property
    def class_sizes(self) -> list[int]:
        if self.manifest and not self.manifest.multilabel:
            return sorted(filter(None, self.manifest.audit.classes.get(self.name, {}).values()))
        if self.pairs is None:
            return []
        return sorted(self.pairs[_KNOWN].unique_counts())

    @cached_property
    def sequence(self) -> str | None:
        if self.manifest:
            return self.manifest.splits[self.name].sequence
        if self.pairs is None:
            return None
        return Labelled(None, self.pairs[_KNOWN]).sequence


def lookout_for(splits: Sequence[Split]) -> Lookout:
    """Say what to watch for while a table is read: a sample of each split's ids, and the largest split's size."""
    ids = [Lookout().ids]
    for split in splits:
        if split.pairs is not None:
            step = 1 + split.pairs.height // SAMPLE_SIZE
            ids.append(split.pairs[ID].gather_every(step))
    most_rows = max((sum(split.class_sizes) for split in splits), default=0)
    return Lookout(pl.concat(ids), most_rows)


def recognise(split: Split, others: Sequence[Split], table: Table, labels: TableProfile) -> str | None:
    """What shows that the table holds rows of `split`. A trait that one of `others` has too shows nothing."""
    if {split.file, split.source} & {file.resolve() for file in table.files}:
        return "it is that very file"
    if _shares_ids(split, labels):
        return "ids and labels agree"
    sizes = sorted(labels.labels(TRUTH).values())
    if sizes == split.class_sizes and (labels.rows >= ENOUGH_TO_KNOW or not labels.opening):
        if sequence_of(labels) == split.sequence and all(other.sequence != split.sequence for other in others):
            return "its labels run in the same order"
        # Classes of one size are common by design.
        if labels.rows >= 50 and len(set(sizes)) > 1 and all(other.class_sizes != sizes for other in others):
            return "its classes are of exactly the same sizes"
    if _shares_features(split, table) and not any(_shares_features(other, table) for other in others):
        return "their features agree"
    return None


def _shares_ids(split: Split, labels: TableProfile) -> bool:
    """Whether the table has ids of the split with the same labels, or with those labels under other names."""
    if split.pairs is None:
        first = pairs_in(labels.opening)
        if split.name != "test" or split.manifest is None:
            return False
        return split.manifest.holds_test_pairs(first[ID], first[TRUTH])
    shared = pairs_in(labels.sighted).unique(ID).join(split.pairs, on=ID)
    rows = shared.height
    if rows < min(ENOUGH_TO_KNOW, split.pairs.height, max(5, labels.rows)):
        return False
    # Ids alone prove nothing, since other data may number its rows too. The labels must agree beyond luck.
    errors = int((shared[TRUTH] != shared[_KNOWN]).sum())
    by_luck = rows - int(shared[_KNOWN].unique_counts().max())  # type: ignore[arg-type]
    if errors <= rows / 10 and (errors <= by_luck / 2 or not are_numbers(shared[ID])):
        return True
    # Under other names, each of its classes stands for one of the split's. One row of each proves nothing.
    fits = shared.group_by(TRUTH, _KNOWN).len().group_by(TRUTH).agg(pl.col("len").max())["len"]
    evidence = by_luck - len(fits) + 1
    return evidence >= 10 and rows - fits.sum() <= evidence / 10


def _shares_features(split: Split, table: Table) -> bool:
    """Whether most of the table's first rows are in the split."""
    if split.manifest is None:
        return False
    names = [*split.manifest.features, split.manifest.time]
    columns = {name: table.find(name) for name in names if name}
    if not columns or None in columns.values() or split.pairs is None or split.dataset.content is None:
        return False
    features = pl.DataFrame({name: table.head[str(column)] for name, column in columns.items()})
    return bool(np.isin(content_hashes(features), split.dataset.content).mean() > 0.5)
