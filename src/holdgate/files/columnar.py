"""Batches of a Parquet or Arrow file, which may be narrow and long, or have thousands of columns of scores."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import polars as pl

from holdgate.config.names import column_key
from holdgate.files.header import PREDICTION_NAMES, PROBABILITY_NAMES, column_names
from holdgate.files.options import ReadOptions
from holdgate.files.shard import HEAD_ROWS, Shard, batch_rows, rows_that_fit

# More columns than this are wide. They are read in runs of rows, so many columns at a time.
_COLUMNS_AT_ONCE = 200
# Much of the work on a wide batch is for each column, so it has more cells than others.
_WIDE_BATCH_FACTOR = 2
_BATCHES_IN_A_RUN = 7


def scanned(path: Path, scan: pl.LazyFrame, options: ReadOptions) -> Shard:
    """The shard of a file that polars can scan."""
    names = scan.collect_schema().names()
    header = column_names(names)
    file = _ColumnarFile(path, scan.rename(dict(zip(names, header, strict=True))), options)
    return Shard(header, file.head, file.batches)


class _ColumnarFile:
    def __init__(self, path: Path, scan: pl.LazyFrame, options: ReadOptions) -> None:
        self._path = path
        self._scan = scan
        self._options = options
        self._whole: pl.DataFrame | None = None

    def head(self) -> pl.DataFrame:
        """The first rows. Those of many scores cost a whole row group, so a file of one run is read here, and kept."""
        schema = self._scan.collect_schema()
        columns = schema.names()
        if self._whole is None and self._options.may_be_scores and _is_mostly_scores(schema):
            run = _BATCHES_IN_A_RUN * self._batch_rows(columns)
            if self._count_rows() <= run:
                self._whole = self._read(columns, 0, run)
        return self._read(columns, 0, HEAD_ROWS)

    def batches(self, columns: Sequence[str], _numbers: Collection[str]) -> Iterator[pl.DataFrame]:
        size = self._batch_rows(columns)
        if len(columns) <= _COLUMNS_AT_ONCE and self._whole is None:
            yield from self._select(columns).collect_batches(chunk_size=size)
            return
        run = _BATCHES_IN_A_RUN * size
        for start in range(0, self._count_rows(), run):
            yield from self._read(columns, start, run).iter_slices(size)

    def _select(self, columns: Sequence[str]) -> pl.LazyFrame:
        return self._scan.select(pl.selectors.by_name(columns))

    def _count_rows(self) -> int:
        if self._whole is not None:
            return self._whole.height
        return int(self._scan.select(pl.len()).collect().item())

    def _batch_rows(self, columns: Sequence[str]) -> int:
        if self._whole is None:
            rows = rows_that_fit(self._path, self._select(columns))
        else:
            rows = batch_rows(self._whole[list(columns)].lazy())
        if len(columns) > _COLUMNS_AT_ONCE:
            return _WIDE_BATCH_FACTOR * rows
        return rows

    def _read(self, columns: Sequence[str], start: int, rows: int) -> pl.DataFrame:
        """Read a run of rows, a few columns at a time.

        Otherwise polars would hold whole row groups, which can be gigabytes of scores.
        """
        if self._whole is not None:
            return self._whole[list(columns)].slice(start, rows)
        read: list[pl.Series] = []
        for first in range(0, len(columns), _COLUMNS_AT_ONCE):
            some = self._select(columns[first : first + _COLUMNS_AT_ONCE])
            read.extend(some.slice(start, rows).collect())
        return pl.DataFrame(read)


def _is_mostly_scores(schema: pl.Schema) -> bool:
    """Whether a model's table has many numbers, and no column of predictions beside which they could be features."""
    has_predictions = any(column_key(name) in (*PREDICTION_NAMES, *PROBABILITY_NAMES) for name in schema)
    numbers = sum(dtype.is_float() for dtype in schema.values())
    return numbers > _COLUMNS_AT_ONCE and not has_predictions
