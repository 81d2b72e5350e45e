"""A table, wherever it is: a file, a folder or glob of shards, a frame or an array."""

import csv
import json
import os
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from holdgate.config.names import column_key
from holdgate.errors import InputError
from holdgate.files.cells import decimal_marks
from holdgate.files.folders import Listing, list_files, valid_text
from holdgate.files.formats import HEADED_ENDINGS, array_frame, format_of, records_frame
from holdgate.files.header import ONLY_COLUMN, Header
from holdgate.files.nesting import paths_in
from holdgate.files.options import ReadOptions
from holdgate.files.parts import Opener, Part
from holdgate.files.row_filters import RowFilter
from holdgate.files.shard import HEAD_ROWS
from holdgate.frozen import frozen
from holdgate.phrases import listed, quoted, suggestion

# A path, a polars or pandas frame or series, columns by name, records, or anything that NumPy takes for an array.
TableLike: TypeAlias = Any

Conversion: TypeAlias = Callable[[pl.Series], pl.Series]

_MOST_NOTES = 5


@frozen
class Table:
    """A table whose columns are known. `head` holds its first rows, and the rest are read in batches."""

    name: str
    parts: tuple[Part, ...]
    options: ReadOptions
    head: pl.DataFrame
    decimal_comma: bool
    # What the reader has to tell the user, such as the lines that it passed over.
    notes: tuple[str, ...] = ()
    header: Header | None = None
    separator: str | None = None
    root: Path | None = None
    is_under_key: bool = False
    conversions: Mapping[str, Conversion] = field(default_factory=dict)
    # Applied in turn, after the conversions.
    filters: tuple[RowFilter, ...] = ()
    opener: Opener = field(default_factory=Opener, compare=False, repr=False)

    @property
    def names(self) -> list[str]:
        """What can be named in it, for an error to show."""
        return paths_in(self.head)

    @property
    def is_numbered(self) -> bool:
        return self.header is not None and self.header.basis == "numbered"

    @property
    def files(self) -> list[Path]:
        return [part for part in self.parts if isinstance(part, Path)]

    def size(self) -> int:
        """Count the bytes of its files, or estimate those of its frame."""
        in_files = sum(file.stat().st_size for file in self.files)
        in_frames = sum(int(part.estimated_size()) for part in self.parts if isinstance(part, pl.DataFrame))
        return in_files + in_frames

    def find(self, name: str | None) -> str | None:
        """The column of this name, in whatever letter case."""
        if name is None or name in self.head.columns:
            return name
        matches = [column for column in self.head.columns if column_key(column) == column_key(name)]
        return matches[0] if len(matches) == 1 else None

    def require(self, name: str, flag: str) -> str:
        """Find the column of this name, or raise an error that says which flag gave the name."""
        column = self.find(name)
        if column is None:
            hint = suggestion(name, self.names)
            raise InputError(f"{self.name} has no column {quoted(name)} (given as {flag}). {hint}")
        return column

    def batches(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        for part in self.parts:
            yield from self.part_batches(part, columns)

    def part_batches(self, part: Part, columns: Sequence[str], numbers: Collection[str] = ()) -> Iterator[pl.DataFrame]:
        """Yield these columns of one shard, converted and filtered. `numbers` may be parsed early."""
        if not self.filters:
            yield from self._every_row(part, columns, numbers)
            return
        needed = dict.fromkeys([*columns, *(column for rule in self.filters for column in rule.columns)])
        seen = [0] * len(self.filters)
        for batch in self._every_row(part, list(needed), numbers):
            rows = batch
            for place, rule in enumerate(self.filters):
                mask = rule.keeps(rows, seen[place])
                seen[place] += rows.height
                rows = rows.filter(mask)
            if rows.height:
                yield rows.select(pl.selectors.by_name(columns))

    def _every_row(self, part: Part, columns: Sequence[str], numbers: Collection[str]) -> Iterator[pl.DataFrame]:
        with _explained(_place_of(part, self.name)):
            shard = self.opener.open(part, self.options, self.root)
            if shard.columns is not None:
                missing = set(columns).difference(shard.columns)
                if missing:
                    raise InputError(f"it lacks {listed(sorted(missing))}. Give every shard the same columns.")
                extra = _more_scores(numbers, set(shard.columns).difference(self.head.columns))
                if extra:
                    raise InputError(f"only it has {listed(extra)}. Give every shard the same columns.")
            for batch in shard.batches(columns, numbers):
                if not batch.height:
                    continue
                converted = [convert(batch[name]) for name, convert in self.conversions.items() if name in columns]
                yield batch.with_columns(converted) if converted else batch

    def holds_throughout(self, columns: Sequence[str], test: Callable[[pl.DataFrame], bool]) -> bool:
        """Whether every batch passes a test. The file is read only if its first rows do."""
        return test(self.head) and all(map(test, self.batches(columns)))

    def converting(self, column: str, convert: Conversion) -> "Table":
        """The table with this column converted, after any conversion that it has already."""
        with _explained(self.name):
            head = self.head.with_columns(convert(self.head[column]))
        if column in self.conversions:
            convert = partial(_in_turn, self.conversions[column], convert)
        return replace(self, head=head, conversions={**self.conversions, column: convert})

    def filtering(self, rule: RowFilter) -> "Table":
        """The table with only the rows that the rule keeps, and with the first of those as its head."""
        table = replace(self, filters=(*self.filters, rule))
        if rule.keeps(self.head, 0).all():
            return table
        first = []
        for batch in table.batches(self.head.columns):
            first.append(batch.head(HEAD_ROWS))
            if sum(map(len, first)) >= HEAD_ROWS:
                break
        if not first:
            raise InputError(f"{self.name} has only rows that --where or --ignore leaves out. Give it the others.")
        return replace(table, head=pl.concat(first, how="vertical_relaxed").head(HEAD_ROWS))


def _in_turn(first: Conversion, second: Conversion, cells: pl.Series) -> pl.Series:
    return second(first(cells))


def open_table(source: TableLike, options: ReadOptions, name: str = "the table") -> Table:
    """Find a table's columns. Its rows are read later, in batches."""
    if isinstance(source, Table):
        return source
    try:
        "".encode(options.encoding)
    except LookupError as error:
        raise InputError(f"--encoding {options.encoding} is unknown. Try gbk, cp1252 or utf-16.") from error
    parts: tuple[Part, ...]
    if isinstance(source, str | os.PathLike):
        name = valid_text(os.fspath(source))
        try:
            listing = list_files(os.fspath(source))
        except OSError as error:
            raise InputError(f"{valid_text(error.filename)} cannot be read: {error.strerror}. Check it.") from error
        parts = tuple(listing.files)
    else:
        with _explained(name):
            parts = (_frame(source),)
        listing = Listing([])
    table = None
    opener = Opener()
    notes = list(listing.notes)
    for part in parts:
        with _explained(_place_of(part, name)):
            # Once the head is known, a shard is opened only for the notes on its header.
            if table and isinstance(part, Path) and format_of(part, options) not in HEADED_ENDINGS:
                continue
            shard = opener.open(part, options, listing.root)
            if shard.header:
                notes += [f"{valid_text(part)}: {note}" for note in shard.header.notes]
            if table is not None:
                continue
            head = shard.head()
            if head.height:
                table = Table(
                    name,
                    parts,
                    options,
                    head,
                    decimal_comma=shard.separator not in (None, ",") and decimal_marks(head) != {"."},
                    header=shard.header,
                    separator=shard.separator,
                    root=listing.root,
                    is_under_key=shard.is_under_key,
                    opener=opener,
                )
    if table is None:
        raise InputError(f"{name} has no rows. Write it again, with one row for each example.")
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"{name}: lines were passed over in {len(notes) - _MOST_NOTES:,} more places."]
    return replace(table, notes=tuple(notes))


def refuse_unused_options(tables: Sequence[Table]) -> None:
    """Refuse --header or --format if it applies to none of these tables. Each may spare some of the files."""
    options = tables[0].options
    names = listed([table.name for table in tables])
    header_applies = any(table.header and table.header.basis in ("stated", "numbered") for table in tables)
    if options.header is not None and not header_applies:
        raise InputError(
            f"--header {options.header} does not apply: the columns of {names} already have names. Drop it."
        )
    formats = (format_of(file, options) for table in tables for file in table.files)
    if options.format is not None and f".{options.format}" not in formats:
        raise InputError(f"--format {options.format} does not fit {names}. Drop it, or correct the file's ending.")


def _place_of(part: Part, table_name: str) -> Path | str:
    """Name a shard for an error: by its file, or as the table if it is a frame."""
    return part if isinstance(part, Path) else table_name


def _more_scores(scores: Collection[str], others: Collection[str]) -> list[str]:
    """List the other columns whose names start as those of all the scores do."""
    prefix = os.path.commonprefix(list(scores))  # noqa: RUF071 (these are no paths)
    return sorted(column for column in others if prefix and column.startswith(prefix))


def _frame(source: Any) -> pl.DataFrame:
    """Turn any table in memory into a polars frame."""
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return source.lazy().collect()
    if isinstance(source, list) and source and all(isinstance(record, Mapping) for record in source):
        return records_frame(source)
    if isinstance(source, pl.Series):
        return source.rename(ONLY_COLUMN).to_frame()
    if isinstance(source, Mapping) or (hasattr(source, "columns") and hasattr(source, "items")):
        # Column by column, since polars' own conversion of a pandas frame needs pyarrow.
        return pl.DataFrame([_frame(column).to_series().rename(str(name)) for name, column in source.items()])
    array = np.asarray(source)
    missing = np.asarray(source.isna() if hasattr(source, "isna") else False)
    if missing.any():
        array = np.where(missing, np.array(None), np.asarray(source, dtype=object))
    elif array.dtype.kind == "U" and array.ndim == 1 and not isinstance(source, np.ndarray):
        # NumPy would turn a NaN among a list of words into the class "nan".
        array = np.array(source, dtype=object)
    elif array.dtype.kind in "mM":
        array = array.astype(str)
    return array_frame(array)


@contextmanager
def _explained(place: object) -> Iterator[None]:
    """Turn whatever a parser raises into an error that names the file."""
    place = valid_text(place)
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
    except UnicodeError as error:
        raise InputError(
            f"{place} is not text in the expected encoding (UTF-8 unless told). Name its encoding with "
            "--encoding, such as gbk, cp1252 or utf-16, or save it as UTF-8."
        ) from error
    except json.JSONDecodeError as error:
        near = quoted(error.doc[max(0, error.pos - 20) : error.pos + 20].strip())
        raise InputError(f"{place} is not valid JSON: {error.msg}, near {near}. Correct it.") from error
    except csv.Error as error:
        raise InputError(f"{place} has a quote out of place ({error}). Write it again as CSV.") from error
    except (OSError, EOFError, ValueError, RecursionError, zlib.error, pl.exceptions.PolarsError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{place} cannot be read: {cause}. Check that it is whole and well named.") from error
