"""The columns beside the labels, cut into bins without regard to the mistakes."""

import math

import numpy as np
import polars as pl
from numpy.typing import NDArray

from holdgate.columns.layout import Layout
from holdgate.files.cells import MISSING_WORDS, as_labels, as_numbers, as_text
from holdgate.files.images import IMAGE_PATH
from holdgate.rows.mistakes import scan_beside
from holdgate.summary.binned import Binned

MOST_CELLS = 40_000_000
_RANGES = 8
_MOST_VALUES = 40
_SAMPLE = 20_000


def read_binned(
    layout: Layout, mistakes: pl.DataFrame, rows: int
) -> tuple[list[Binned], NDArray[np.bool_], NDArray[np.bool_]]:
    """The columns, which rows are wrong, and which are the first of their group. A large table is thinned evenly."""
    source = layout.labelled
    names = [
        name
        for name in dict.fromkeys([*source.free, *source.side_columns])
        if not (dtype := source.table.head.schema[name]).is_nested() and dtype != pl.Binary and name != IMAGE_PATH
    ]
    if not names:
        return [], np.zeros(0, bool), np.zeros(0, bool)
    step = math.ceil(rows * len(names) / MOST_CELLS)
    parts = [(batch.gather_every(step), at[::step] >= 0) for batch, at in scan_beside(source, names, mistakes)]
    frame = pl.concat([batch for batch, _ in parts], how="vertical_relaxed")
    is_first = frame[source.group].is_first_distinct().to_numpy() if source.group else np.ones(frame.height, bool)
    binned = (_binned(column, source.table.decimal_comma) for column in frame if column.name != source.group)
    return list(filter(None, binned)), np.concatenate([wrong for _, wrong in parts]), is_first


def _binned(column: pl.Series, decimal_comma: bool) -> Binned | None:
    sample = _sampled(column).drop_nulls()
    if (distinct := sample.n_unique()) > _RANGES and (numbers := _numbers(column, decimal_comma)) is not None:
        return _in_ranges(numbers, by_length=False)
    if distinct > max(_MOST_VALUES, len(sample) / 5):
        return _in_ranges(as_text(column).str.len_chars(), by_length=True) if column.dtype == pl.String else None
    names = as_labels(column).fill_null("")
    values = _sampled(names).rename("value").value_counts().sort("count", "value", descending=[True, False])["value"]
    values = values.head(_MOST_VALUES)
    codes = names.cast(pl.Enum(values), strict=False).to_physical().fill_null(len(values))
    return Binned(column.name, codes.cast(pl.UInt8).to_numpy(), tuple(values))


def _numbers(column: pl.Series, decimal_comma: bool) -> pl.Series | None:
    if column.dtype.is_numeric():
        return as_numbers(column).fill_nan(None)
    if column.dtype != pl.String or not as_numbers(_sampled(column), decimal_comma).count():
        return None
    numbers = as_numbers(column, decimal_comma).fill_nan(None)
    unread = column.filter(numbers.is_null()).drop_nulls().str.strip_chars().str.to_lowercase()
    return numbers if unread.is_in(["", *MISSING_WORDS]).all() else None


def _in_ranges(numbers: pl.Series, *, by_length: bool) -> Binned | None:
    sample = np.sort(_sampled(numbers).drop_nulls().cast(pl.Float64).to_numpy())
    if not len(sample := sample[np.isfinite(sample)]):
        return None
    cuts = np.unique(sample[np.arange(1, _RANGES) * len(sample) // _RANGES])
    # As few digits as keep the edges apart, since people will read and type them.
    gap = np.diff(np.unique([sample[0], *cuts, sample[-1]])).min(initial=sample[-1] - sample[0])
    digits = 1 - math.floor(math.log10(gap)) if 0 < gap < math.inf else 0
    edges = sorted({edge for cut in cuts.tolist() if (edge := round(cut, digits)) > sample[0]})
    if not edges and sample[-1] > sample[0]:
        edges = [float(sample[sample > sample[0]][0])]
    if not edges:
        return None
    values, codes = numbers.cast(pl.Float64).to_numpy(), np.zeros(len(numbers), np.uint8)
    for edge in edges:
        codes += values >= edge
    codes[np.isnan(values)] = len(edges) + 1
    return Binned(numbers.name, codes, ("",), tuple(edges), by_length)


def _sampled(column: pl.Series) -> pl.Series:
    # Not every k-th row, which would miss the values of a column that runs in a cycle.
    return (
        column
        if len(column) <= _SAMPLE
        else column.gather(np.random.default_rng(0).integers(len(column), size=_SAMPLE))
    )
