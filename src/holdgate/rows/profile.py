"""What one table holds, learnt as it is read and without pairing any label with a prediction."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from holdgate.columns.layout import Source
from holdgate.files import limits
from holdgate.files.cells import as_integer_ids
from holdgate.frozen import frozen
from holdgate.rows.codes import EMPTY, Batch, slice_columns
from holdgate.rows.names import GROUP, ID, SLICE_PREFIX, TRUTH, WEIGHT
from holdgate.rows.schema import label_columns

OPENING_ROWS = 100_000
SKETCH_SIZE = 256


@frozen
class Lookout:
    """What to note of the true labels, so that rows which are known from elsewhere can be recognised."""

    ids: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.String))
    # The order of the labels is kept for a table of up to this many rows.
    order_rows: float = 0

    def with_integer_ids(self) -> "Lookout":
        return Lookout(as_integer_ids(self.ids).drop_nulls(), self.order_rows)


@dataclass
class TableProfile:
    """The counts and samples of one table. The profiles of its batches add up to it."""

    rows: int = 0
    # Whether every id, group and score could be used.
    sound: bool = True
    has_weight: bool = False
    # How often each label, and each value of a slice, occurs in its own column.
    values: dict[str, Counter[str]] = field(default_factory=dict)
    # Of the true labels: the rows that the lookout asked for, the first rows, and all labels in order.
    sighted: list[Batch] = field(default_factory=list)
    opening: list[Batch] = field(default_factory=list)
    order: list[Batch] = field(default_factory=list)
    # The smallest hashes of its groups, in order.
    groups: list[int] = field(default_factory=list)

    @staticmethod
    def of(batch: Batch, lookout: Lookout, *, sound: bool) -> "TableProfile":
        frame = batch.frame
        profile = TableProfile(frame.height, sound, WEIGHT in frame.columns and bool(frame[WEIGHT].sum()))
        for column in (*label_columns(frame), *slice_columns(frame)):
            times = np.bincount(frame[column].to_numpy())
            names = batch.names_of(column)
            met = np.flatnonzero(times)
            labels = map(names.__getitem__, met.tolist())
            profile.values[column] = Counter(dict(zip(labels, times[met].tolist(), strict=True)))
        if GROUP in frame.columns:
            profile.groups = sorted(frame[GROUP].unique().bottom_k(SKETCH_SIZE))
        if TRUTH in frame.columns:
            profile.order = [Batch(frame[[TRUTH]], batch.names)]
        if TRUTH in frame.columns and ID in frame.columns:
            pairs = frame[[ID, TRUTH]]
            profile.opening = [Batch(pairs.head(OPENING_ROWS), batch.names)]
            if len(lookout.ids):
                profile.sighted = [Batch(pairs.filter(pairs[ID].is_in(lookout.ids.implode())), batch.names)]
        return profile

    def add(self, later: "TableProfile", source: Source, lookout: Lookout) -> None:
        """Add the profile of the rows that come next, and refuse the table if it is then past a limit."""
        if self.rows < OPENING_ROWS:
            self.opening += later.opening
        self.rows += later.rows
        self.sound &= later.sound
        self.has_weight |= later.has_weight
        self.sighted += later.sighted
        self.groups = sorted({*self.groups, *later.groups})[:SKETCH_SIZE]
        if self.rows <= lookout.order_rows:
            self.order = [*self.order, *later.order]
        else:
            self.order = []
        for column, values in later.values.items():
            self.values.setdefault(column, Counter()).update(values)
            _refuse_too_many(source, column, len(self.values[column]))

    def labels(self, part: str) -> Counter[str]:
        """The labels of one part, lower-ranked guesses included."""
        labels: Counter[str] = Counter()
        for column, values in self.values.items():
            if column.split(" ")[0] == part:
                labels = labels | values if labels else values.copy()
        del labels[EMPTY]
        return labels


def pairs_in(batches: Iterable[Batch]) -> pl.DataFrame:
    """Ids and true labels, as text."""
    empty = pl.DataFrame(schema={ID: pl.String, TRUTH: pl.String})
    return pl.concat([empty, *(batch.decoded().cast({ID: pl.String}) for batch in batches)]).drop_nulls()


def glance_at_limits(source: Source, classes: tuple[str, ...]) -> None:
    """Refuse a table that is plainly past a limit, before the time goes into reading it."""
    glance = limits.glance_at_label_sets if source.multilabel else limits.glance_at_classes
    for column in filter(None, [source.truth, *source.guesses[:1]]):
        glance(source.table, column, classes)
    for name, column in source.slices.items():
        limits.glance_at_slice(source.table, column, name)


def _refuse_too_many(source: Source, column: str, distinct: int) -> None:
    if column.startswith(SLICE_PREFIX):
        limits.limit_slice(source.table.name, column.removeprefix(SLICE_PREFIX), distinct)
    elif source.multilabel:
        limits.limit_label_sets(source.table.name, distinct)
    else:
        limits.limit_classes(source.table.name, distinct)
