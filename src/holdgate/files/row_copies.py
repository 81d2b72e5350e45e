"""Some rows of a file, in that file's own form, so that its owner's scripts read each cell as they always did."""

import codecs
import csv
import gzip
import io
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain, compress, islice, tee
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from holdgate.errors import InputError
from holdgate.files.delimited import quoting_of
from holdgate.files.formats import format_of
from holdgate.files.header import column_names
from holdgate.files.options import ReadOptions
from holdgate.files.parquet import write_parquet
from holdgate.files.quoting import records
from holdgate.files.shard import for_polars, rows_that_fit
from holdgate.files.table import Table, open_table
from holdgate.frozen import frozen
from holdgate.phrases import printable

_BYTE_ORDER_MARK = "\ufeff"
_LINE_END = re.compile(r"(\r\n|\r|\n)\Z")

Mask = NDArray[np.bool_]
Row = TypeVar("Row")


@frozen
class _Record:
    """A row of a delimited file, as it is written and as it is read."""

    text: str
    cells: list[str]


def can_copy(file: Path, options: ReadOptions) -> bool:
    return format_of(file, options) in _COPIERS


def copy_rows(table: Table, keep: Mask, file: BinaryIO, without: Collection[str] = ()) -> None:
    """Write a table's one file again, not compressed, with only the marked rows and without these columns."""
    copier = _COPIERS[format_of(table.files[0], table.options)]
    copier(table, keep, without, file)


def shards_of(table: Table) -> Iterator[tuple[Table, int]]:
    """Each file that has rows, as a table of its own, with the number of those."""
    for file in table.files:
        rows = sum(batch.height for batch in table.part_batches(file, table.head.columns[:1]))
        if rows:
            yield open_table(file, table.options), rows


def has_quoted_cells(table: Table) -> bool:
    """Whether a delimited file puts quotes around cells, where others take a quote for text."""
    for record in _records_of(table):
        written = _written_cells(record, table.separator or ",")
        if any(cell.strip() != read.strip() for cell, read in zip(written, record.cells, strict=True)):
            return True
    return False


def _copy_delimited(table: Table, keep: Mask, without: Collection[str], file: BinaryIO) -> None:
    assert table.header
    every = _records_of(table)
    above = list(islice(every, table.header.first_row))
    filled = (record for record in every if "".join(record.cells).strip())
    rows = _kept(table, filled, keep)
    if not without:
        _write_text(table, (record.text for record in chain(above, rows)), file)
        return

    separator = table.separator or ","
    places = [place for place, name in enumerate(table.header.columns) if name not in without]
    if not table.is_numbered:
        rows = chain([_header_record(table.header.columns, above, separator)], rows)
    _write_text(table, (_with_cells(record, places, separator) for record in rows), file)


def _records_of(table: Table) -> Iterator[_Record]:
    assert table.header
    separator = table.separator or ","
    written, parsed = tee(_lines_of(table))
    plain = (_LINE_END.sub("\n", line).removeprefix(_BYTE_ORDER_MARK) for line in parsed)
    start = 0
    for cells, end in records(plain, separator, quoting_of(separator, table.options), len(table.header.columns)):
        yield _Record("".join(islice(written, end - start)), cells)
        start = end


def _lines_of(table: Table) -> Iterator[str]:
    """Yield the file's lines with their own line ends."""
    path = table.files[0]
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding=table.options.encoding, newline="") as lines:
        yield from lines


def _write_text(table: Table, pieces: Iterable[str], file: BinaryIO) -> None:
    file.writelines(codecs.iterencode(pieces, table.options.encoding))


def _kept(table: Table, rows: Iterable[Row], keep: Mask) -> Iterator[Row]:
    """Yield the marked rows. At the end, see that there were as many rows as marks."""
    found = 0
    for found, row in enumerate(rows, 1):
        if found <= len(keep) and keep[found - 1]:
            yield row
    _require_same_rows(table, found, keep)


def _header_record(names: Sequence[str], above: Sequence[_Record], separator: str) -> _Record:
    """The file's own line of names. A header of several lines, or with names missing, is written anew."""
    for record in above:
        if list(column_names(record.cells)) == list(names):
            return _Record(record.text.removeprefix(_BYTE_ORDER_MARK), record.cells)
    return _Record(separator.join(_quoted(name, separator) for name in names) + "\n", list(names))


def _with_cells(record: _Record, places: Sequence[int], separator: str) -> str:
    cells = _written_cells(record, separator)
    cells += [""] * (max(places, default=0) + 1 - len(cells))
    line = separator.join(cells[place] for place in places)
    ending = _LINE_END.search(record.text)
    # Readers pass over an empty line.
    return (line or '""') + (ending[0] if ending else "\n")


def _written_cells(record: _Record, separator: str) -> list[str]:
    """Each cell with the quotes and spaces that it has in the file."""
    text = _LINE_END.sub("", record.text)
    cells = text.split(separator)
    if len(cells) != len(record.cells):
        mark = re.escape(separator)
        cells = re.findall(rf'( *"(?:[^"]|"")*"[^{mark}]*|[^{mark}]*){mark}', text + separator)
    if len(cells) != len(record.cells):
        cells = [_quoted(cell, separator) for cell in record.cells]
    return cells


def _quoted(cell: str, separator: str) -> str:
    if not cell:
        return cell
    line = io.StringIO()
    csv.writer(line, delimiter=separator).writerow([cell])
    return line.getvalue().removesuffix("\r\n")


def _copy_json_lines(table: Table, keep: Mask, without: Collection[str], file: BinaryIO) -> None:
    filled = (line.removeprefix(_BYTE_ORDER_MARK) for line in _lines_of(table) if line.strip())
    lines = _kept(table, filled, keep)
    if without:
        lines = (json.dumps(_without_keys(json.loads(line), without)) + "\n" for line in lines)
    _write_text(table, lines, file)


def _copy_json(table: Table, keep: Mask, without: Collection[str], file: BinaryIO) -> None:
    try:
        document = json.loads("".join(_lines_of(table)).removeprefix(_BYTE_ORDER_MARK))
    except json.JSONDecodeError:
        # It was read as a table, so it has one record on each line.
        _copy_json_lines(table, keep, without, file)
        return
    if isinstance(document, list):
        document = [_without_keys(record, without) for record in _kept(table, document, keep)]
    else:
        columns = _without_keys(document, without)
        for cells in columns.values():
            _require_same_rows(table, len(cells) if isinstance(cells, list) else 0, keep)
        document = {name: list(compress(cells, keep)) for name, cells in columns.items()}
    _write_text(table, [json.dumps(document)], file)


def _without_keys(record: dict[str, Any], without: Collection[str]) -> dict[str, Any]:
    names = column_names(list(record))
    return {key: value for name, (key, value) in zip(names, record.items(), strict=True) if name not in without}


def _copy_parquet(table: Table, keep: Mask, without: Collection[str], file: BinaryIO) -> None:
    path = table.files[0]
    scan = pl.scan_parquet(for_polars(path), glob=False)
    _require_same_rows(table, scan.select(pl.len()).collect().item(), keep)

    def batches() -> Iterator[pl.DataFrame]:
        start = 0
        for batch in scan.collect_batches(chunk_size=rows_that_fit(path, scan)):
            yield _chosen(batch, keep[start : start + batch.height], without)
            start += batch.height

    write_parquet(batches(), path, file)


def _copy_arrow(table: Table, keep: Mask, without: Collection[str], file: BinaryIO) -> None:
    original = table.files[0].read_bytes()
    is_stream = not original.startswith(b"ARROW1")
    frame = pl.read_ipc_stream(original) if is_stream else pl.read_ipc(original)
    _require_same_rows(table, frame.height, keep)
    chosen = _chosen(frame, keep, without)
    write = chosen.write_ipc_stream if is_stream else chosen.write_ipc
    # Other libraries than polars do not all know its newest types.
    file.write(write(None, compat_level=pl.CompatLevel.oldest()).getbuffer())


def _chosen(frame: pl.DataFrame, keep: Mask, without: Collection[str]) -> pl.DataFrame:
    names = column_names(frame.columns)
    columns = [column for name, column in zip(names, frame, strict=True) if name not in without]
    return pl.DataFrame(columns).filter(pl.Series(keep))


def _require_same_rows(table: Table, found: int, keep: Mask) -> None:
    if found != len(keep):
        raise InputError(
            f"{printable(table.name)} has {len(keep):,} rows, but {found:,} were found to copy. Save it as plain CSV "
            "or as Parquet, with one row for each example."
        )


_COPIERS: dict[str, Callable[[Table, Mask, Collection[str], BinaryIO], None]] = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt", ""), _copy_delimited),
    **dict.fromkeys((".parquet", ".pq"), _copy_parquet),
    **dict.fromkeys((".arrow", ".feather", ".ipc"), _copy_arrow),
    **dict.fromkeys((".jsonl", ".ndjson"), _copy_json_lines),
    ".json": _copy_json,
}
