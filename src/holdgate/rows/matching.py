"""Ids: none may come twice, and the tables must have the same ones.

Rows are divided into buckets by the hash of their id, so each bucket can be checked and joined on its own.
polars' hash changes between versions, so it never leaves a run.
"""

from collections.abc import Iterable, Sequence
from dataclasses import field
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from holdgate.columns.layout import Layout, Source
from holdgate.columns.repeated_rows import repeated_rows_problem
from holdgate.files.cells import as_integer_ids
from holdgate.frozen import frozen
from holdgate.phrases import counted, listed
from holdgate.rows.names import ID
from holdgate.rows.own_labels import Tallies
from holdgate.rows.schema import id_keys
from holdgate.rows.spilling import partition

_EXAMPLES = 5


@frozen
class Unmatched:
    """Ids of a model's table that the labels lack (`extra`), or the other way round."""

    role: str
    extra: bool
    count: int
    examples: tuple[object, ...]


@frozen
class Match:
    """Of one bucket: for each source the keys that came twice, the ids that found no partner, and tallies."""

    suspects: list[pl.Series]
    gaps: Sequence[Unmatched] = ()
    own_labels: Tallies = field(default_factory=dict)


def are_numbers(ids: pl.Series) -> bool:
    """Whether these could be row numbers, which unrelated files share."""
    return not as_integer_ids(ids).has_nulls()


def repeat_keys(ids: pl.Series) -> pl.Series:
    """Numbers that are equal for equal ids."""
    if ids.dtype == pl.Int64:
        return ids
    return ids.hash().reinterpret(signed=True)


def partition_by_id(rows: pl.DataFrame, buckets: int) -> dict[int, pl.DataFrame]:
    return partition(rows, rows[ID].hash() % buckets)


def repeated_keys(parts: Iterable[pl.Series]) -> pl.Series:
    """The keys, as `repeat_keys` makes them, that come more than once in these ids."""
    arrays = [chunk.to_numpy() for ids in parts for chunk in repeat_keys(ids).get_chunks() if len(chunk)]
    if _are_ascending(arrays) or _are_dense_and_distinct(arrays):
        return pl.Series(dtype=pl.Int64)
    keys = np.concatenate(arrays)
    keys.sort()
    return pl.Series(keys[1:][keys[1:] == keys[:-1]]).unique()


def _are_ascending(arrays: Sequence[NDArray[np.int64]]) -> bool:
    return all(a[-1] < b[0] for a, b in pairwise(arrays)) and all((keys[:-1] < keys[1:]).all() for keys in arrays)


def _are_dense_and_distinct(arrays: Sequence[NDArray[np.int64]]) -> bool:
    """Whether the keys are close together and none repeats.

    Serial numbers can be ticked off in a list, which is several times faster than sorting them.
    """
    least = min(int(keys.min()) for keys in arrays)
    most = max(int(keys.max()) for keys in arrays)
    rows = sum(map(len, arrays))
    if most - least > 8 * rows:
        return False
    seen = np.zeros(most - least + 1, dtype=bool)
    for keys in arrays:
        seen[keys - least] = True
    return bool(np.count_nonzero(seen) == rows)


def id_problems(layout: Layout, heights: Sequence[int], matches: Sequence[Match]) -> list[str]:
    """The errors for ids that repeat, and for ids or rows that only one of the tables has."""
    suspects = map(pl.concat, zip(*(match.suspects for match in matches), strict=True))
    problems = []
    for source, keys in zip(layout.sources, suspects, strict=True):
        problems += _repeat_problems(layout, source, keys)
    gaps = [gap for match in matches for gap in match.gaps]
    return problems + _coverage_problems(layout, heights, gaps)


def _repeat_problems(layout: Layout, source: Source, suspects: pl.Series) -> list[str]:
    """The error for a table's repeated ids.

    Equal hashes are only a suspicion, so the ids behind them are read again.
    """
    if suspects.is_empty() or source.id is None:
        return []
    parts = []
    for batch in source.table.batches([source.id]):
        ids = id_keys(layout, batch[source.id])
        parts.append(ids.filter(repeat_keys(ids).is_in(suspects.implode())).drop_nulls())
    ids = pl.concat(parts)
    repeated = ids.filter(ids.is_duplicated()).unique(maintain_order=True)
    if repeated.is_empty():
        return []
    problem = repeated_rows_problem(source, source.id)
    if problem:
        return [problem]
    return [
        f"{source.table.name}: {counted(len(repeated), 'id')} repeated (first: {listed(repeated.head(_EXAMPLES))}). "
        "Keep one row for each id; inference on several GPUs often pads the last batch with copies. "
        "For multi-label data, list a row's labels in one cell, and give --multilabel."
    ]


def join_tables(
    layout: Layout, tables: Sequence[pl.DataFrame | None], suspects: Sequence[pl.Series]
) -> tuple[pl.DataFrame | None, list[Unmatched]]:
    """One frame of matched rows from each source's rows in a bucket, or else the ids that stood in the way."""
    present = [frame for frame in tables if frame is not None]
    if not present:
        return None, []
    if not layout.by_id:
        is_even = len(present) == len(tables) and len({frame.height for frame in present}) == 1
        if not is_even:
            return None, []
        return pl.DataFrame([column for frame in present for column in frame]), []
    frames = [present[0].select(ID).clear() if frame is None else frame for frame in tables]
    # A join on repeated ids could be as large as the product of the tables.
    if not any(len(keys) and frame[ID].is_duplicated().any() for keys, frame in zip(suspects, frames, strict=True)):
        rows = frames[0]
        for frame in frames[1:]:
            rows = rows.lazy().join(frame.lazy(), on=ID).collect(engine="streaming")
        if all(frame.height == rows.height for frame in frames):
            return rows, []
    return None, _unmatched(layout, frames)


def _unmatched(layout: Layout, frames: Sequence[pl.DataFrame]) -> list[Unmatched]:
    labelled = frames[layout.sources.index(layout.labelled)]
    gaps = []
    for source, frame in zip(layout.sources, frames, strict=True):
        for extra, having, lacking in [(False, labelled, frame), (True, frame, labelled)]:
            ids = having.join(lacking.select(ID), on=ID, how="anti", maintain_order="left")[ID].drop_nulls()
            if len(ids):
                gaps.append(Unmatched(source.role, extra, ids.n_unique(), tuple(ids.head(_EXAMPLES))))
    return gaps


def _coverage_problems(layout: Layout, heights: Sequence[int], gaps: Sequence[Unmatched]) -> list[str]:
    labels = layout.labelled.table.name
    total = heights[layout.sources.index(layout.labelled)]
    problems = []
    for source, height in zip(layout.sources, heights, strict=True):
        name = source.table.name
        if not layout.by_id and height != total:
            problems.append(
                f"{name} has {counted(height, 'row')} and {labels} has {total:,}. Without ids they are matched "
                "by position, so they must be equally long. Predict every row, or give both files ids."
            )
        for extra in (False, True):
            parts = [gap for gap in gaps if (gap.role, gap.extra) == (source.role, extra)]
            count = sum(part.count for part in parts)
            first = listed([example for part in parts for example in part.examples][:_EXAMPLES])
            if count and extra:
                problems.append(
                    f"{name}: {counted(count, 'id')} not in {labels} (first: {first}). "
                    "Predict the rows of that split and no others."
                )
            elif count:
                problems.append(
                    f"{name}: no prediction for {count:,} of the {total:,} ids in {labels} (first: {first}). "
                    "Predict every row of the split."
                )
    return problems
