"""CSV, TSV and one label per line."""

import csv
import gzip
import io
import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
import polars as pl

from holdgate.config.inputs import NO_HEADER
from holdgate.errors import InputError
from holdgate.files.cells import as_numbers
from holdgate.files.grid import Grid, is_number, usual_width
from holdgate.files.header import find_header, is_comment, named_row
from holdgate.files.options import ReadOptions
from holdgate.files.quoting import Quoting, csv_records, records, unquoted
from holdgate.files.shard import HEAD_ROWS, Shard, sample_rows
from holdgate.frozen import frozen
from holdgate.phrases import counted, listed

_BLOCK_PIECES = 64
# Small enough for the allocator to reuse, which makes decoding three times as fast.
_PIECE_CHARACTERS = 250_000
_SAMPLE_CHARACTERS = 1_000_000
_SAMPLE_LINES = 5_000
_SEPARATORS = ("\t", ";", ",", "|")
_NO_SEPARATOR = "\x1f"
# polars drops the cells beyond the last column that it is asked for, so it is asked for one more.
_OVERFLOW = "\0overflow"
_TOTAL = re.compile(r"\s*((grand )?totals?|sum):?\s*", re.IGNORECASE)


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


def refuse_totals(frame: pl.DataFrame) -> None:
    """A spreadsheet's last row may add up the others, and the sums of numbered classes look like classes."""
    if frame.height < 3 or not _TOTAL.fullmatch(str(frame.item(-1, 0))):
        return
    for column in (as_numbers(column, decimal_comma=True) for column in frame[:, 1:]):
        if (total := column[-1]) and math.isclose(total, column[:-1].sum(), rel_tol=1e-3):
            raise InputError("its last row holds the totals of the others. Remove that row.")


@frozen
class _Table:
    path: Path
    encoding: str
    separator: str
    columns: tuple[str, ...]
    first_line: int
    quoting: Quoting

    def batches(self, columns: Sequence[str], numbers: Collection[str]) -> Iterator[pl.DataFrame]:
        rows = 0
        with open_text(self.path, self.encoding) as text:
            for _ in islice(text, self.first_line):
                pass
            while block := whole_records(text, quoting=self.quoting != "none"):
                frame = self._parsed_at_once(block, numbers)
                frame = self._parsed_by_line(block) if frame is None else frame
                self._refuse_overflow(frame, rows)
                frame = without_blank_rows(frame.drop(_OVERFLOW))
                refuse_totals(frame)
                rows += frame.height
                yield frame.select(pl.selectors.by_name(columns))

    def _parsed_at_once(self, block: bytes, numbers: Collection[str]) -> pl.DataFrame | None:
        has_quotes = b'"' in block
        is_literal = has_quotes and self.quoting != "csv"
        if has_quotes and not is_literal and f'{self.separator} "'.encode() in block:
            return None
        try:
            frame = pl.read_csv(
                block,
                has_header=False,
                separator=self.separator,
                quote_char=None if is_literal else '"',
                schema={name: pl.Float64 if name in numbers else pl.String for name in (*self.columns, _OVERFLOW)},
                missing_columns="insert",
            )
        except (pl.exceptions.ComputeError, pl.exceptions.SchemaError):
            return None
        if not is_literal:
            return frame
        # If every line is a whole row, no quote hides a separator or a line break.
        is_even = block.count(self.separator.encode()) == frame.height * (len(self.columns) - 1)
        return pl.DataFrame(list(map(unquoted, frame))) if is_even and not frame[_OVERFLOW].count() else None

    def _parsed_by_line(self, block: bytes) -> pl.DataFrame:
        """Typed by hand: a space before a quote, a quote inside a cell, a word among the numbers."""
        width = len(self.columns)
        found = records(io.StringIO(block.decode()).readlines(), self.separator, self.quoting, width, strict=True)
        rows = [[*row[:width], *[""] * (width - len(row)), "".join(row[width:])] for row, _ in found]
        return pl.DataFrame(rows, schema=dict.fromkeys((*self.columns, _OVERFLOW), pl.String), orient="row")

    def _refuse_overflow(self, frame: pl.DataFrame, rows_before: int) -> None:
        if frame[_OVERFLOW].null_count() == frame.height:
            return
        too_long = (without_blank_rows(frame)[_OVERFLOW].str.strip_chars() != "").arg_true() + rows_before + 1
        if len(too_long):
            raise InputError(
                f"there are more cells than the header's {counted(len(self.columns), 'column')} in row "
                f"{listed(too_long.to_list())}. Put quotes around a value that holds the separator, such as "
                "a decimal comma or a list of labels."
            )


def _read(path: Path, options: ReadOptions, *, header_expected: bool) -> Shard:
    # A header of 100,000 score columns, or a long document in a cell, is above the module's default.
    csv.field_size_limit(_BLOCK_PIECES * _PIECE_CHARACTERS)
    with open_text(path, options.encoding) as text:
        lines = list(islice(text, 3 + sample_rows(options) - HEAD_ROWS))
        lines += text.readlines(_SAMPLE_CHARACTERS)[:_SAMPLE_LINES]
    if lines and lines[0].count("\0") > len(lines[0]) // 3:
        raise UnicodeError
    if lines and lines[0].startswith("```"):
        raise InputError("its first line is a Markdown code fence (```). Remove the fences around the table.")
    if _is_matrix(lines[:HEAD_ROWS], options):
        return _as_lists(_shard(path, options, lines, _NO_SEPARATOR, header_expected=False))
    return _shard(path, options, lines, _separator(lines, options, header_expected), header_expected=header_expected)


def quoting_of(separator: str, options: ReadOptions) -> Quoting:
    if separator not in ("\t", _NO_SEPARATOR) or options.format == "csv":
        return "csv"
    return "none" if options.format == "tsv" else "either"


def _shard(path: Path, options: ReadOptions, lines: list[str], separator: str, *, header_expected: bool) -> Shard:
    quoting = quoting_of(separator, options)
    # A header has no line breaks in its cells, so its line shows how wide a whole row is.
    plain = [line.rstrip("\n").replace('"', "").split(separator) for line in lines[:HEAD_ROWS]]
    named = named_row(plain, options.names)
    width = len(plain[named]) if named is not None else max([usual_width(plain)[0], *map(len, plain[:1])])
    sample = list(islice(records(lines, separator, quoting, width), sample_rows(options)))
    grid = [row for row, _ in sample]
    header = find_header(grid, options, expected=header_expected)
    width = len(header.columns)
    rows = [[*row[:width], *[""] * (width - len(row))] for row in grid[header.first_row :]]
    head = pl.DataFrame(rows, schema=dict.fromkeys(header.columns, pl.String), orient="row")
    first_line = sample[header.first_row - 1][1] if header.first_row else 0
    table = _Table(path, options.encoding, separator, header.columns, first_line, quoting)
    return Shard(header.columns, lambda: without_blank_rows(head), table.batches, header, separator)


def _separator(lines: list[str], options: ReadOptions, header_expected: bool) -> str:
    """The separator under which a header appears, and else the one that gives the most even rows."""
    # A long preamble would outweigh the table.
    if isinstance(options.header, int) and options.header > HEAD_ROWS // 10:
        lines = lines[options.header - 1 :] or lines
    grids: dict[str, Grid] = {
        mark: list(islice(csv_records(lines, mark), HEAD_ROWS)) for mark in (*_SEPARATORS, _NO_SEPARATOR)
    }
    lone_header = named_row(grids[_NO_SEPARATOR], options.names) is not None

    def merit(mark: str) -> tuple[bool, float]:
        grid = grids[mark]
        header = named_row(grid, options.names)
        if header is not None and len(grid[header]) > 1:
            return True, usual_width(grid)[1]
        width, evenness = usual_width([row for row in grid if not (row and is_comment(row[0]))])
        is_table = header_expected or (options.header is not None and evenness == 1 and options.format != "txt")
        return False, evenness if width > 1 and is_table and not lone_header and mark != "|" else 0

    best = max(_SEPARATORS, key=merit)
    if any(merit(best)):
        return best
    # Under a lone header, an unquoted comma is a second label in the row, and must not go unseen.
    return "," if lone_header and header_expected else _NO_SEPARATOR


def _is_matrix(lines: list[str], options: ReadOptions) -> bool:
    """Whether these are rows of scores, or one-hot labels, as `np.savetxt` writes them."""
    if isinstance(options.header, int) or any(map(is_number, options.names)):
        return False
    lines = [line.strip() for line in lines if line.strip() and not is_comment(line)]
    if not lines or not all(map(is_number, re.split(r"[\s,]+", lines[0]))):
        return False
    rows = [re.split(r"[\s,]+", line) for line in lines]
    if len({*map(len, rows)}) > 1 or len(rows[0]) < 2 or not all(is_number(cell) for row in rows for cell in row):
        return False
    matrix = np.array(rows, dtype=float)
    fractions = matrix % 1 != 0
    # Whole numbers that all differ may be a header that names the classes.
    could_be_header = not fractions[0].any() and len({*matrix[0]}) == len(rows[0]) and " " not in lines[0]
    if could_be_header and options.header != NO_HEADER:
        return False
    return bool(fractions.any(axis=0).all() or np.allclose(matrix.sum(axis=1), 1, atol=0.02))


def _as_lists(shard: Shard) -> Shard:
    def bracketed(frame: pl.DataFrame) -> pl.DataFrame:
        return frame.select(("[" + pl.first() + "]").alias(frame.columns[0]))

    def batches(columns: Sequence[str], _numbers: Collection[str]) -> Iterator[pl.DataFrame]:
        return map(bracketed, shard.batches(columns, ()))

    return replace(shard, head=lambda: bracketed(shard.head()), batches=batches, separator=None)


def whole_records(text: TextIO, *, quoting: bool = True) -> bytes:
    """The next block of text as UTF-8, ending at a line break that is outside quotes."""
    pieces = [*(text.read(_PIECE_CHARACTERS).encode() for _ in range(_BLOCK_PIECES)), text.readline().encode()]
    quotes = sum(piece.count(b'"') for piece in pieces if quoting and b'"' in piece)
    while quotes % 2 and len(pieces) < 100_000 and (line := text.readline()):
        pieces.append(line.encode())
        quotes += line.count('"')
    return b"".join(pieces)
