"""CSV, TSV and one label per line."""

import csv
import gzip
import io
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

import polars as pl

from holdgate.errors import InputError
from holdgate.files.header import find_header, named_row, usual_width
from holdgate.files.shard import HEAD_ROWS, ReadOptions, Shard
from holdgate.phrases import counted, listed

_BLOCK_PIECES = 64
# Small enough for the allocator to reuse, which makes decoding three times as fast.
_PIECE_CHARACTERS = 250_000
_SAMPLE_CHARACTERS = 1_000_000
_SEPARATORS = ("\t", ";", ",")
_NO_SEPARATOR = "\x1f"
# polars drops the cells beyond the last column that it is asked for, so it is asked for one more.
_OVERFLOW = "\0overflow"


def open_text(path: Path, encoding: str) -> TextIO:
    codec = "utf-8-sig" if encoding.lower() in ("utf-8", "utf8") else encoding
    if path.suffix.lower() == ".gz":
        return gzip.open(path, "rt", encoding=codec)
    return path.open(encoding=codec)


def read_delimited(path: Path, options: ReadOptions) -> Shard:
    return _read(path, options, header_expected=True)


def read_lines(path: Path, options: ReadOptions) -> Shard:
    """A .txt file is a table only if it has a header, for a label may hold a comma."""
    return _read(path, options, header_expected=False)


def without_blank_rows(frame: pl.DataFrame) -> pl.DataFrame:
    def blank(name: str) -> pl.Expr:
        cell = pl.selectors.by_name(name)
        return cell.is_null() | (cell.cast(pl.String).str.strip_chars() == "")

    last = frame.to_series(-1)
    # Whitespace sorts before "!", which spares nearly every batch the test of each cell.
    if not last.has_nulls() and not (last.dtype == pl.String and (last < "!").any()):
        return frame
    return frame.filter(~pl.all_horizontal(blank(name) for name in frame.columns))


@dataclass(frozen=True)
class _Table:
    path: Path
    encoding: str
    separator: str
    columns: tuple[str, ...]
    first_row: int

    def batches(self, columns: Sequence[str], numbers: Collection[str]) -> Iterator[pl.DataFrame]:
        rows = 0
        with open_text(self.path, self.encoding) as text:
            for _ in islice(_records(text, self.separator), self.first_row):
                pass
            while block := whole_records(text):
                frame = self._parsed(block, numbers)
                self._refuse_overflow(frame, rows)
                frame = without_blank_rows(frame.drop(_OVERFLOW))
                rows += frame.height
                yield frame.select(pl.selectors.by_name(columns))

    def _parsed(self, block: bytes, numbers: Collection[str]) -> pl.DataFrame:
        names = (*self.columns, _OVERFLOW)
        if b'"' not in block or f'{self.separator} "'.encode() not in block:
            try:
                return pl.read_csv(
                    block,
                    has_header=False,
                    separator=self.separator,
                    schema={name: pl.Float64 if name in numbers else pl.String for name in names},
                    missing_columns="insert",
                )
            except (pl.exceptions.ComputeError, pl.exceptions.SchemaError):
                pass
        # Typed by hand: a space before a quote, a quote inside a cell, a word among the numbers.
        width = len(self.columns)
        records = _records(io.StringIO(block.decode()), self.separator, strict=True)
        rows = [[*row[:width], *[""] * (width - len(row)), "".join(row[width:])] for row in records]
        return pl.DataFrame(rows, schema=dict.fromkeys(names, pl.String), orient="row")

    def _refuse_overflow(self, frame: pl.DataFrame, rows_before: int) -> None:
        if frame[_OVERFLOW].null_count() == frame.height:
            return
        too_long = (without_blank_rows(frame)[_OVERFLOW].str.strip_chars() != "").arg_true() + rows_before + 1
        if len(too_long):
            raise InputError(
                f"there are more cells than the header's {counted(len(self.columns), 'column')} in row "
                f"{listed(too_long.to_list())}. Put quotes around a value that holds the separator, such as "
                "a decimal comma. Several labels in a row (multi-label data) are not supported."
            )


def _read(path: Path, options: ReadOptions, *, header_expected: bool) -> Shard:
    # A header of 100,000 score columns, or a long document in a cell, is above the module's default.
    csv.field_size_limit(_BLOCK_PIECES * _PIECE_CHARACTERS)
    with open_text(path, options.encoding) as text:
        lines = list(islice(text, 3)) + text.readlines(_SAMPLE_CHARACTERS)
    if lines and lines[0].count("\0") > len(lines[0]) // 3:
        raise UnicodeError
    if lines and lines[0].startswith("```"):
        raise InputError("its first line is a Markdown code fence (```). Remove the fences around the table.")
    grids = {mark: list(islice(_records(lines, mark), HEAD_ROWS)) for mark in (*_SEPARATORS, _NO_SEPARATOR)}
    separator = _separator(grids, options.names, header_expected)
    header = find_header(grids[separator], options, header_expected=header_expected)
    width = len(header.columns)
    rows = [[*row[:width], *[""] * (width - len(row))] for row in grids[separator][header.first_row :]]
    head = pl.DataFrame(rows, schema=dict.fromkeys(header.columns, pl.String), orient="row")
    table = _Table(path, options.encoding, separator, header.columns, header.first_row)
    return Shard(header.columns, lambda: without_blank_rows(head), table.batches, decimal_comma=separator != ",")


def _separator(grids: dict[str, list[list[str]]], names: Sequence[str], header_expected: bool) -> str:
    """The separator under which a header appears, and else the one that gives the most even rows."""

    def merit(mark: str) -> tuple[bool, float]:
        width, evenness = usual_width(grids[mark])
        header = named_row(grids[mark], names)
        if header is not None and len(grids[mark][header]) > 1:
            return True, evenness
        return False, evenness if width > 1 and header_expected and not lone_header else 0

    lone_header = named_row(grids[_NO_SEPARATOR], names) is not None
    best = max(_SEPARATORS, key=merit)
    if any(merit(best)):
        return best
    # Under a lone header, an unquoted comma is a second label in the row, and must not go unseen.
    return "," if lone_header and header_expected else _NO_SEPARATOR


def _records(lines: "TextIO | list[str]", separator: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def whole_records(text: TextIO, *, quoting: bool = True) -> bytes:
    """The next block of text as UTF-8, ending at a line break that is outside quotes."""
    pieces = [*(text.read(_PIECE_CHARACTERS).encode() for _ in range(_BLOCK_PIECES)), text.readline().encode()]
    quotes = sum(piece.count(b'"') for piece in pieces if quoting and b'"' in piece)
    while quotes % 2 and len(pieces) < 100_000 and (line := text.readline()):
        pieces.append(line.encode())
        quotes += line.count('"')
    return b"".join(pieces)
