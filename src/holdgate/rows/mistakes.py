"""The rows that were predicted wrongly, and the other columns that their files have for them."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from holdgate.columns.layout import Layout, Source
from holdgate.files.cells import as_ids, as_integer_ids
from holdgate.frozen import frozen
from holdgate.rows.codes import Batch, slice_columns
from holdgate.rows.names import CONFIDENCE, ID, PREDICTED, ROW, SLICE_PREFIX, TRUTH

MAX_MISTAKES = 10_000
BASELINE = PREDICTED["baseline"]
# Where there are no ids: the number of rows before this one, in all shards.
PLACE = "place"
Kept = Literal["none", "worst", "all"]
_PREDICTED = PREDICTED["predictions"]


@frozen
class BatchMistakes:
    wrong: Batch
    rows: int
    kept: Kept


class Mistakes:
    """Gathers those of each batch, in the order of the batches."""

    def __init__(self) -> None:
        self._parts: list[pl.DataFrame] = []
        self._rows = 0

    def add(self, batch: BatchMistakes) -> None:
        before = self._rows
        self._rows += batch.rows
        held = sum(map(len, self._parts))
        if batch.kept == "worst" and held >= MAX_MISTAKES and CONFIDENCE not in batch.wrong.frame.columns:
            # Without scores, the first ones are kept.
            return
        wrong = batch.wrong.decoded()
        if PLACE in wrong.columns:
            wrong = wrong.with_columns(wrong[PLACE] + before)
        self._parts.append(wrong)
        if batch.kept == "worst" and held > 10 * MAX_MISTAKES:
            self._parts = [worst(pl.concat(self._parts))]

    def frame(self) -> pl.DataFrame | None:
        if self._parts:
            return pl.concat(self._parts)
        return None


def find_mistakes(batch: Batch, kept: Kept) -> BatchMistakes:
    """The rows of a batch that were predicted wrongly: all of them, or the worst."""
    frame = batch.frame
    wrong = np.flatnonzero(frame[TRUTH].to_numpy() != frame[_PREDICTED].to_numpy())
    # Without scores, one mistake is as good as another.
    if CONFIDENCE not in frame.columns and kept != "all":
        wrong = wrong[:MAX_MISTAKES]
    shown = [ID, TRUTH, _PREDICTED, CONFIDENCE]
    if kept == "all":
        shown.append(BASELINE)
    shown = [name for name in (*shown, *slice_columns(frame)) if name in frame.columns]
    # Picking rows first joins a column's pieces, so those after the last mistake are cut off.
    last = int(wrong.max(initial=0))
    rows = frame[shown].head(last + 1)[wrong]
    if ID not in rows.columns:
        rows = rows.insert_column(0, pl.Series(ROW, wrong + batch.start + 1, pl.UInt32))
        rows = rows.with_columns(pl.Series(PLACE, wrong, pl.Int64))
    if kept != "all" and rows.height > MAX_MISTAKES:
        rows = worst(rows)
    return BatchMistakes(Batch(rows, batch.names), frame.height, kept)


def worst(mistakes: pl.DataFrame, most: int = MAX_MISTAKES) -> pl.DataFrame:
    """The most confident mistakes, or the first ones where there are no scores."""
    if CONFIDENCE in mistakes.columns:
        return mistakes.lazy().sort(CONFIDENCE, mistakes.columns[0], descending=[True, False]).head(most).collect()
    return mistakes.head(most)


def for_people(mistakes: pl.DataFrame) -> pl.DataFrame:
    """The mistakes as a report shows them, with each slice under its plain name."""
    rows = mistakes.drop(PLACE, strict=False)
    plain = {name: name.removeprefix(SLICE_PREFIX) for name in rows.columns}
    return rows.rename({name: new for name, new in plain.items() if new not in rows.columns})


def scan_beside(
    source: Source, columns: list[str], mistakes: pl.DataFrame
) -> Iterator[tuple[pl.DataFrame, NDArray[np.int64]]]:
    """Batches of these columns, with each row's place among the mistakes, or -1."""
    keys = mistakes[ID if ID in mistakes.columns else PLACE]
    start = 0
    places = keys.rename("key").to_frame().with_row_index()
    for batch in source.table.batches(list(dict.fromkeys([*columns, *filter(None, [source.id])]))):
        if keys.name == PLACE:
            batch_keys = pl.int_range(start, start + batch.height, eager=True)
        elif keys.dtype.is_integer():
            batch_keys = as_integer_ids(batch[source.id or ""])
        else:
            batch_keys = as_ids(batch[source.id or ""])
        indices = batch_keys.rename("key").to_frame().join(places, on="key", how="left", maintain_order="left")["index"]
        yield batch[columns], indices.cast(pl.Int64).fill_null(-1).to_numpy()
        start += batch.height


def columns_beside(layout: Layout, mistakes: pl.DataFrame) -> list[pl.Series]:
    """The columns of the labels and of the predictions that play no part, for these rows and in their order."""
    columns: dict[str, pl.Series] = {}
    for source in (layout.labelled, layout.sources[0]):
        names = [name for name in (*source.free, *source.side_columns) if name not in source.slices.values()]
        names = [name for name in dict.fromkeys(names) if name not in columns]
        if names and (source.id or PLACE in mistakes.columns) and mistakes.height:
            parts = [(rows.filter(at >= 0), at[at >= 0]) for rows, at in scan_beside(source, names, mistakes)]
            order = np.concatenate([at for _, at in parts]).argsort()
            columns |= pl.concat([rows for rows, _ in parts], how="vertical_relaxed")[order].to_dict()
    return list(columns.values())
