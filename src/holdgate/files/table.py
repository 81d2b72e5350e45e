"""A table, wherever it is: a file, a folder or glob of shards, a frame or an array."""

import csv
import glob
import json
import os
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from holdgate.config.names import column_key
from holdgate.errors import InputError
from holdgate.files.formats import array_frame, from_frame, read_file, records_frame
from holdgate.files.shard import ONLY_COLUMN, ReadOptions, Shard
from holdgate.phrases import listed, quoted, suggestion

# A path, a polars or pandas frame or series, columns by name, records, or anything that NumPy takes for an array.
TableLike: TypeAlias = Any


@dataclass(frozen=True)
class Table:
    name: str
    parts: tuple[Path | pl.DataFrame, ...]
    options: ReadOptions
    head: pl.DataFrame
    decimal_comma: bool

    @property
    def files(self) -> list[Path]:
        return [part for part in self.parts if isinstance(part, Path)]

    def size(self) -> int:
        return sum(p.stat().st_size if isinstance(p, Path) else int(p.estimated_size()) for p in self.parts)

    def find(self, name: str | None) -> str | None:
        """The column of this name, in whatever letter case."""
        if name is None or name in self.head.columns:
            return name
        matches = [column for column in self.head.columns if column_key(column) == column_key(name)]
        return matches[0] if len(matches) == 1 else None

    def require(self, name: str, flag: str) -> str:
        if (column := self.find(name)) is None:
            hint = suggestion(name, self.head.columns)
            raise InputError(f"{self.name} has no column {quoted(name)} (given as {flag}). {hint}")
        return column

    def batches(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        for part in self.parts:
            yield from self.part_batches(part, columns)

    def part_batches(
        self, part: Path | pl.DataFrame, columns: Sequence[str], numbers: Collection[str] = ()
    ) -> Iterator[pl.DataFrame]:
        with _explained(part if isinstance(part, Path) else self.name):
            shard = _opened(part, self.options)
            if missing := set(columns).difference(shard.columns):
                raise InputError(f"it lacks {listed(sorted(missing))}. Give every shard the same columns.")
            yield from (batch for batch in shard.batches(columns, numbers) if batch.height)


def open_table(source: TableLike, options: ReadOptions, name: str = "the table") -> Table:
    """Find a table's columns. Its rows are read later, in batches."""
    try:
        "".encode(options.encoding)
    except LookupError as error:
        raise InputError(f"--encoding {options.encoding} is unknown. Try gbk, cp1252 or utf-16.") from error
    parts: tuple[Path | pl.DataFrame, ...]
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        parts = tuple(_files(name))
    else:
        with _explained(name):
            parts = (_frame(source),)
    for part in parts:
        with _explained(part if isinstance(part, Path) else name):
            shard = _opened(part, options)
            head = shard.head()
        if head.height:
            return Table(name, parts, options, head, shard.decimal_comma)
    raise InputError(f"{name} has no rows. Write it again, with one row for each example.")


def _opened(part: Path | pl.DataFrame, options: ReadOptions) -> Shard:
    return read_file(part, options) if isinstance(part, Path) else from_frame(part)


def _files(name: str) -> list[Path]:
    path = Path(name)
    if path.is_dir():
        # Spark and its kin leave _SUCCESS and .crc files beside their shards.
        below = [file.relative_to(path) for file in path.rglob("*") if file.is_file()]
        found = [path / file for file in below if not any(part.startswith((".", "_")) for part in file.parts)]
    elif path.exists():
        found = [path]
    else:
        found = [Path(match) for match in glob.glob(name, recursive=True) if Path(match).is_file()]  # noqa: PTH207
    if not found:
        raise InputError(f"{name}: no such file, and no shards there. Check the path.")
    return sorted(found)


def _frame(source: Any) -> pl.DataFrame:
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
    if hasattr(source, "isna") and (missing := np.asarray(source.isna())).any():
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
