"""Counts of rows by what is true and what was predicted. Tallies add up across batches and machines."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from holdgate.columns.class_names import natural_order
from holdgate.columns.layout import Layout
from holdgate.files.cells import as_labels
from holdgate.rows.schema import (
    CONFIDENCE,
    GROUP,
    ID,
    PREDICTED,
    ROW,
    SLICE_PREFIX,
    TIED,
    TRUTH,
    label_columns,
    rank_columns,
)
from holdgate.summary.confusion import Counts, Integers

COUNT = "count"
WHOLE = ""
# The place of the true class among a model's guesses, from 1; 0 where it is not among them.
RANK = {"predictions": "rank", "baseline": "baseline_rank"}
MAX_MISTAKES = 10_000

Values = dict[str, Counter[str | None]]


@dataclass(frozen=True)
class Tally:
    """`cells` has one frame for the WHOLE, and one for each slice column."""

    cells: dict[str, pl.DataFrame] = field(default_factory=dict)
    tied_rows: int = 0
    mistakes: pl.DataFrame | None = None

    @property
    def has_enough_mistakes(self) -> bool:
        return _are_enough(self.mistakes)


def added(tallies: Sequence[Tally]) -> Tally:
    parts = [tally.cells for tally in tallies if tally.cells]
    cells = {name: _summed(pl.concat(part[name] for part in parts)) for name in parts[0]} if len(parts) > 1 else None
    found = [tally.mistakes for tally in tallies if tally.mistakes is not None]
    mistakes = _worst(pl.concat(found)) if found else None
    return Tally(cells or next(iter(parts), {}), sum(tally.tied_rows for tally in tallies), mistakes)


def grouped(rows: pl.DataFrame) -> pl.DataFrame:
    """The distinct rows with their counts. Only these few are then `spelt`."""
    keys = [name for name in rows.columns if name not in (ID, ROW, CONFIDENCE)]
    groups = rows.lazy().group_by(pl.selectors.by_name(keys)).len(COUNT).cast({COUNT: pl.Int64})
    return groups.collect(engine="streaming")


def distinct_values(groups: pl.DataFrame) -> Values:
    """How often each label, and each value of a slice, occurs in its own column."""
    names = [*label_columns(groups), *_slice_columns(groups)]
    return {
        name: Counter(dict(_summed(groups.select(pl.selectors.by_name(name), COUNT)).iter_rows())) for name in names
    }


def tallied(layout: Layout, groups: pl.DataFrame) -> Tally:
    ranks = {
        RANK[role]: pl.coalesce(
            *(pl.when(pl.col(name) == pl.col(TRUTH)).then(place) for place, name in enumerate(names, 1)), 0
        )
        for role in RANK
        if (names := rank_columns(layout, role)) and names[0] in groups.columns
    }
    keys = [name for name in (TRUTH, *PREDICTED.values(), GROUP) if name in groups.columns]
    cells = {WHOLE: _summed(groups.select(*keys, COUNT, **ranks))}
    for name in _slice_columns(groups):
        cells[name] = _summed(groups.select(pl.selectors.by_name(name), *keys, COUNT, **ranks))
    tied = int(groups.filter(TIED)[COUNT].sum()) if TIED in groups.columns else 0
    return Tally(cells, tied)


def mistakes_in(layout: Layout, rows: pl.DataFrame) -> Tally:
    predicted = PREDICTED["predictions"]
    shown = [ID if ID in rows.columns else ROW, TRUTH, predicted, CONFIDENCE, *_slice_columns(rows)]
    chosen = rows.select(pl.selectors.by_name(shown, require_all=False))
    found: list[pl.DataFrame] = []
    for part in chosen.iter_slices(10 * MAX_MISTAKES):
        if part.schema[TRUTH] == part.schema[predicted]:
            part = part.filter(pl.col(TRUTH) != pl.col(predicted))
        found = [_worst(pl.concat([*found, spelt(layout, part).filter(pl.col(TRUTH) != pl.col(predicted))]))]
        if _are_enough(found[0]):
            break
    return Tally(mistakes=found[0] if found else None)


def _worst(mistakes: pl.DataFrame) -> pl.DataFrame:
    if CONFIDENCE in mistakes.columns:
        mistakes = mistakes.sort(CONFIDENCE, mistakes.columns[0], descending=[True, False])
    return mistakes.head(MAX_MISTAKES)


def _are_enough(mistakes: pl.DataFrame | None) -> bool:
    """Without scores, one mistake is as good as another."""
    return mistakes is not None and mistakes.height >= MAX_MISTAKES and CONFIDENCE not in mistakes.columns


def spelt(layout: Layout, frame: pl.DataFrame) -> pl.DataFrame:
    """With each label, and each value of a slice, in its one spelling."""
    return frame.with_columns(
        *(as_labels(frame[name], layout.classes) for name in label_columns(frame)),
        *(as_labels(frame[name]).fill_null("") for name in _slice_columns(frame)),
    )


def _slice_columns(frame: pl.DataFrame) -> list[str]:
    return [name for name in frame.columns if name.startswith(SLICE_PREFIX)]


def _summed(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.group_by(pl.exclude(COUNT)).agg(pl.col(COUNT).sum())


def counts_of(tally: Tally, declared: tuple[str, ...]) -> tuple[Counts, dict[str, dict[str, Counts]]]:
    """The counts of all rows, and of each value of each slice column."""
    whole = tally.cells[WHOLE]
    labels = [name for name in (TRUTH, *PREDICTED.values()) if name in whole.columns]
    classes = declared or tuple(natural_order({label for name in labels for label in whole[name].unique()}))

    def numbered(cells: pl.DataFrame) -> pl.DataFrame:
        cells = cells.with_columns(pl.col(labels).cast(pl.Enum(classes)).to_physical().cast(pl.Int64))
        if GROUP in cells.columns:
            cells = cells.with_columns(pl.col(GROUP).rank("dense"))
        # In a fixed order, so that sums of floats come out the same however the rows were sharded.
        return cells.sort(pl.exclude(COUNT))

    slices: dict[str, dict[str, Counts]] = {}
    for name in (name for name in tally.cells if name != WHOLE):
        parts = numbered(tally.cells[name]).partition_by(pl.selectors.by_name(name), as_dict=True, include_key=False)
        slices[name.removeprefix(SLICE_PREFIX)] = {
            key[0]: _slice(_arrays(part), classes) for key, part in parts.items()
        }
    return Counts(classes, declared=len(declared), **_arrays(numbered(whole))), slices  # type: ignore[arg-type]


def _arrays(cells: pl.DataFrame) -> dict[str, Integers]:
    """The columns of a tally are named after the fields of Counts."""
    assert {*cells.columns} <= {TRUTH, COUNT, GROUP, *PREDICTED.values(), *RANK.values()}
    return {column.name: column.to_numpy().astype(np.int64) for column in cells}


def _slice(arrays: dict[str, Integers], classes: tuple[str, ...]) -> Counts:
    """A slice holds only its own classes, so many slices of many classes stay small."""
    labels = [name for name in (TRUTH, *PREDICTED.values()) if name in arrays]
    present = np.unique(np.concatenate([arrays[name] for name in labels]))
    arrays |= {name: np.searchsorted(present, arrays[name]) for name in labels}
    return Counts(tuple(classes[index] for index in present), is_slice=True, **arrays)  # type: ignore[arg-type]
