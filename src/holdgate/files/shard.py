"""What every file format turns into: a sample of rows to look at, and batches to stream."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

import polars as pl

from holdgate.files.header import Header
from holdgate.files.options import ReadOptions as ReadOptions
from holdgate.frozen import frozen

HEAD_ROWS = 200
BATCH_CELLS = 4_000_000
# For rows whose cells may be long, such as documents or images.
BATCH_BYTES = 16_000_000
# A narrow table counts as this wide, since its few columns may be long text.
_FEWEST_COLUMNS = 7

Batches = Callable[[Sequence[str], Collection[str]], Iterator[pl.DataFrame]]


@frozen
class Shard:
    """One file or frame. `batches(columns, numbers)` may parse `numbers` early, where that is faster."""

    # None where each record has its own keys.
    columns: Sequence[str] | None
    # Called for one shard of a table only, since in Parquet the first rows cost a whole row group.
    head: Callable[[], pl.DataFrame]
    batches: Batches
    # For text and sheets, where it had to be looked for.
    header: Header | None = None
    separator: str | None = None
    # Whether its rows are a list within a JSON object.
    is_under_key: bool = False


def sample_rows(options: ReadOptions) -> int:
    """Count the rows to look at for a header: the usual sample, below any line that --header names."""
    if isinstance(options.header, int):
        return HEAD_ROWS + options.header
    return HEAD_ROWS


def batch_rows(rows: pl.LazyFrame) -> int:
    """How many rows of these columns make a batch, counting each item of a list as a cell."""
    schema = rows.collect_schema()
    items = sum(dtype.size for dtype in schema.values() if isinstance(dtype, pl.Array))
    if pl.List in schema.values():
        items += int(rows.select(pl.selectors.list().list.len()).head(1).collect().sum_horizontal().sum())
    return max(1, BATCH_CELLS // max(_FEWEST_COLUMNS, len(schema) + items))


def rows_that_fit(file: Path, scan: pl.LazyFrame) -> int:
    """How many rows of these columns of a file make a batch. The file's size shows how long its cells are."""
    by_cells = batch_rows(scan)
    has_long_cells = any(dtype in (pl.String, pl.Binary) for dtype in scan.collect_schema().values())
    size = file.stat().st_size
    if not has_long_cells or size <= BATCH_BYTES:
        return by_cells
    rows: int = scan.select(pl.len()).collect().item()
    return max(1, min(by_cells, rows * BATCH_BYTES // size))


def for_polars(path: Path) -> Path | bytes:
    """Give the path, or the file's content if the path is not UTF-8, since polars cannot open such a one."""
    if re.search("[\ud800-\udfff]", str(path.absolute())):
        return path.read_bytes()
    return path


def in_memory(frame: pl.DataFrame, header: Header | None = None) -> Shard:
    def batches(columns: Sequence[str], _numbers: Collection[str]) -> Iterator[pl.DataFrame]:
        chosen = frame.select(pl.selectors.by_name(columns))
        return chosen.iter_slices(batch_rows(chosen.lazy()))

    return Shard(frame.columns, lambda: frame.head(HEAD_ROWS), batches, header)
