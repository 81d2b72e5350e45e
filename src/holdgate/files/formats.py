"""One reader for each kind of file. A new format needs a function and a line in READERS."""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from holdgate.errors import InputError
from holdgate.files.delimited import (
    open_text,
    read_delimited,
    read_lines,
    whole_records,
    without_blank_rows,
)
from holdgate.files.header import column_names, find_header, named_row
from holdgate.files.shard import HEAD_ROWS, ONLY_COLUMN, ReadOptions, Shard, batch_rows, in_memory
from holdgate.phrases import listed

_COLUMNS_AT_ONCE = 200
_BATCHES_AT_ONCE = 14

Reader = Callable[[Path, ReadOptions], Shard]


def read_parquet(path: Path, _options: ReadOptions) -> Shard:
    return _scanned(pl.scan_parquet(path, glob=False))


def read_arrow(path: Path, _options: ReadOptions) -> Shard:
    with path.open("rb") as file:
        is_stream = file.read(6) != b"ARROW1"
    return from_frame(pl.read_ipc_stream(path)) if is_stream else _scanned(pl.scan_ipc(path, glob=False))


def _scanned(scan: pl.LazyFrame) -> Shard:
    names = scan.collect_schema().names()
    header = column_names(names)
    scan = scan.rename(dict(zip(names, header, strict=True)))

    def batches(columns: Sequence[str], _numbers: Collection[str]) -> Iterator[pl.DataFrame]:
        chosen = scan.select(pl.selectors.by_name(columns))
        size = batch_rows(chosen)
        if len(columns) <= _COLUMNS_AT_ONCE:
            yield from chosen.collect_batches(chunk_size=size)
            return
        step = _BATCHES_AT_ONCE * size
        for start in range(0, scan.select(pl.len()).collect().item(), step):
            yield from _wide_slice(scan, columns, start, step).iter_slices(size)

    return Shard(header, lambda: _wide_slice(scan, header, 0, HEAD_ROWS), batches)


def _wide_slice(scan: pl.LazyFrame, columns: Sequence[str], start: int, rows: int) -> pl.DataFrame:
    """A few columns at a time, since polars would hold whole row groups, which can be gigabytes of scores."""
    parts = (columns[first : first + _COLUMNS_AT_ONCE] for first in range(0, len(columns), _COLUMNS_AT_ONCE))
    frames = [scan.select(pl.selectors.by_name(part)).slice(start, rows).collect() for part in parts]
    return pl.DataFrame([column for frame in frames for column in frame])


def from_frame(frame: pl.DataFrame) -> Shard:
    return in_memory(frame.rename(dict(zip(frame.columns, column_names(frame.columns), strict=True))))


def read_npy(path: Path, _options: ReadOptions) -> Shard:
    def mapped() -> NDArray[Any]:
        try:
            return np.lib.format.open_memmap(path, mode="r")
        except ValueError as error:
            raise InputError(
                f"it is not a plain NumPy array ({error}). Pickled objects are never loaded: "
                "save labels with `np.save(path, labels.astype(str))`."
            ) from error

    head = array_frame(np.array(np.atleast_1d(mapped())[:HEAD_ROWS]))

    def batches(_columns: Sequence[str], _numbers: Collection[str]) -> Iterator[pl.DataFrame]:
        step = batch_rows(head.lazy())
        for start in range(0, mapped().size and len(np.atleast_1d(mapped())), step):
            # A fresh mapping for each batch lets go of the pages of the last one.
            yield array_frame(np.atleast_1d(mapped())[start : start + step])

    return Shard(head.columns, lambda: head, batches)


def array_frame(array: NDArray[Any]) -> pl.DataFrame:
    """A column of labels, or of one list of scores a row."""
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim not in (1, 2) or array.dtype.kind not in "biufSUO" or 0 in array.shape[1:]:
        raise InputError(
            f"it is an array of {array.dtype} with shape {array.shape}. "
            "Give one label a row, or one row of scores for each example."
        )
    if array.dtype.kind in "SUO":
        values = array.tolist() if array.dtype.kind == "O" else array.astype(str).tolist()
        return pl.DataFrame({ONLY_COLUMN: [_cell(value) for value in values]}, schema={ONLY_COLUMN: pl.String})
    native = np.float32 if array.dtype == np.float16 else array.dtype.newbyteorder("=")
    return pl.Series(ONLY_COLUMN, np.ascontiguousarray(array, dtype=native)).to_frame()


def read_json(path: Path, options: ReadOptions) -> Shard:
    with open_text(path, options.encoding) as text:
        try:
            document = json.load(text)
        except json.JSONDecodeError as error:
            if error.msg == "Extra data":
                return read_json_lines(path, options)
            raise
    if isinstance(document, dict) and all(isinstance(column, list) for column in document.values()):
        document = [dict(zip(document, row, strict=True)) for row in zip(*document.values(), strict=True)]
    if not isinstance(document, list):
        raise InputError('it must hold an array of labels or of records (in pandas: orient="records").')
    return from_frame(records_frame(document))


def read_json_lines(path: Path, options: ReadOptions) -> Shard:
    with open_text(path, options.encoding) as text:
        sample = [json.loads(line) for line in islice(filter(str.strip, text), HEAD_ROWS)]
        if not all(isinstance(record, dict) for record in sample):
            return from_frame(records_frame(sample + [json.loads(line) for line in text if line.strip()]))
    head = records_frame(sample)
    names = dict(zip(head.columns, column_names(head.columns), strict=True))

    def batches(columns: Sequence[str], _numbers: Collection[str]) -> Iterator[pl.DataFrame]:
        schema = {key: pl.String for key, name in names.items() if name in columns}
        with open_text(path, options.encoding) as text:
            while block := whole_records(text, quoting=False):
                if not block.isspace():
                    yield pl.read_ndjson(block, schema=schema).rename(names, strict=False)

    return Shard(list(names.values()), lambda: head.rename(names), batches)


def records_frame(records: Sequence[Any]) -> pl.DataFrame:
    rows = [record if isinstance(record, dict) else {ONLY_COLUMN: record} for record in records]
    keys = dict.fromkeys((key for row in rows for key in row), pl.String)
    return pl.DataFrame({key: [_cell(row.get(key)) for row in rows] for key in keys}, schema=keys)


def _cell(value: Any) -> str | None:
    if value is None or (isinstance(value, float) and np.isnan(value)):
        return None
    return json.dumps(value, ensure_ascii=False) if isinstance(value, bool | list | dict) else str(value)


def read_workbook(path: Path, options: ReadOptions) -> Shard:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_path(path)
        sheets = {
            name: [[_sheet_cell(cell) for cell in row] for row in book.get_sheet_by_name(name).to_python()]
            for name in book.sheet_names
        }
    except CalamineError as error:
        raise InputError(f"it is not a workbook that can be read ({error}). Save it again.") from error
    tables = [name for name, grid in sheets.items() if named_row(grid[:HEAD_ROWS], options.names) is not None]
    tables = tables or [name for name, grid in sheets.items() if grid] or list(sheets)[:1]
    if len(tables) > 1:
        raise InputError(f"several sheets could be the table ({listed(tables)}). Save that sheet on its own.")
    grid = sheets[tables[0]]
    header = find_header(grid[:HEAD_ROWS], options)
    schema = dict.fromkeys(header.columns, pl.String)
    return in_memory(without_blank_rows(pl.DataFrame(grid[header.first_row :], schema=schema, orient="row")))


def _sheet_cell(value: object) -> str:
    # A spreadsheet keeps every number as a float, ids and classes too.
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


READERS: dict[str, Reader] = {
    **dict.fromkeys((".csv", ".tsv", ".tab"), read_delimited),
    **dict.fromkeys((".txt", ""), read_lines),
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    **dict.fromkeys((".arrow", ".feather", ".ipc"), read_arrow),
    **dict.fromkeys((".jsonl", ".ndjson"), read_json_lines),
    ".json": read_json,
    ".npy": read_npy,
    ".xlsx": read_workbook,
}


def read_file(path: Path, options: ReadOptions) -> Shard:
    suffix = f".{options.format}" if options.format else Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix not in READERS:
        known = ", ".join(suffix for suffix in READERS if suffix)
        raise InputError(f"{suffix} files cannot be read. Use one of: {known}.")
    if not path.is_file() or not path.stat().st_size:
        raise InputError("the file is empty, or is not a regular file. Write it again.")
    return READERS[suffix](path, options)
