"""A frame that may be larger than memory. Its cells wait on disk, and come back by the batch or by the column."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from holdgate.files.scratch import ScratchFile
from holdgate.frozen import frozen

# So much of a frame stays in memory, which spares a small one the disk.
HELD_BYTES = 20_000_000
# A frame that is put in another order is read once for each so many of its parts.
_PARTS_AT_ONCE = 8

Places = NDArray[np.integer]
_Reader = Callable[[], pl.Series]


@frozen
class _Part:
    """A run of rows: how to read each of its columns, and where the rows stood when they were first stored."""

    readers: Mapping[str, _Reader]
    places: Places

    def only(self, rows: Places) -> "_Part":
        readers = {name: partial(_gathered, read, rows) for name, read in self.readers.items()}
        return _Part(readers, self.places[rows])


class _Keeper:
    """Holds the first cells in memory, and the rest in a temporary file."""

    def __init__(self) -> None:
        self._bytes = 0.0

    @cached_property
    def _file(self) -> ScratchFile:
        return ScratchFile()

    def keep(self, cells: pl.Series) -> _Reader:
        self._bytes += cells.estimated_size()
        if self._bytes <= HELD_BYTES:
            return _compacted(cells.to_frame()).to_series().clone
        read = self._file.keep(cells.to_frame())
        return lambda: read().to_series()


@frozen
class StoredFrame:
    """Its methods are named as those of a polars frame, and none of them changes it."""

    schema: Mapping[str, pl.DataType]
    parts: tuple[_Part, ...]

    @staticmethod
    def of(batches: Iterable[pl.DataFrame]) -> "StoredFrame":
        """Store one batch or more. Where their types differ, a column gets the type that holds them all."""
        keeper = _Keeper()
        frames = []
        start = 0
        for batch in batches:
            readers = {column.name: keeper.keep(column) for column in batch}
            places = np.arange(start, start + batch.height, dtype=np.uint32)
            frames.append(StoredFrame(batch.schema, (_Part(readers, places),)))
            start += batch.height
        return StoredFrame.concat(frames)

    @staticmethod
    def concat(frames: Sequence["StoredFrame"]) -> "StoredFrame":
        """The rows of each frame in turn. They must have the same columns."""
        schema = common_schema(frames)
        parts = [part for frame in frames for part in frame.cast(schema).parts]
        return StoredFrame(schema, tuple(part for part in parts if len(part.places)))

    @property
    def columns(self) -> list[str]:
        return list(self.schema)

    @cached_property
    def height(self) -> int:
        return sum(len(part.places) for part in self.parts)

    @property
    def places(self) -> Places:
        """Each row's number, from 0, among the rows with which it was first stored."""
        return np.concatenate([np.zeros(0, np.uint32), *(part.places for part in self.parts)])

    def is_empty(self) -> bool:
        return not self.height

    def __getitem__(self, name: str) -> pl.Series:
        """Read one whole column into memory."""
        return pl.concat(self.cells(name))

    def cells(self, name: str) -> Iterator[pl.Series]:
        """Yield one column in batches."""
        for batch in self.select([name]).batches():
            yield batch.to_series()

    def batches(self) -> Iterator[pl.DataFrame]:
        """Yield the rows in order. A frame without rows gives one empty batch, which still has the columns."""
        if not self.parts:
            yield pl.DataFrame(schema=dict(self.schema))
        for part in self.parts:
            yield pl.DataFrame([part.readers[name]().rename(name) for name in self.schema])

    def collect(self) -> pl.DataFrame:
        """Read all of it into memory."""
        return pl.concat(self.batches(), rechunk=True)

    def gather(self, rows: Places) -> pl.DataFrame:
        """Read these rows into memory, in this order. A row may be asked for more than once."""
        wanted, order = np.unique(rows, return_inverse=True)
        batches = map(_compacted, self._only(wanted).batches())
        return pl.concat(batches, rechunk=True)[order]

    def head(self, rows: int) -> pl.DataFrame:
        return self.gather(np.arange(min(rows, self.height)))

    def sample(self, rows: int) -> pl.DataFrame:
        """Read this many rows, or all if there are no more. They are the same ones in each run."""
        if self.height <= rows:
            return self.collect()
        numbers = pl.int_range(self.height, dtype=pl.UInt32, eager=True)
        return self.gather(numbers.sample(rows, seed=0).to_numpy())

    def in_order(self, order: Places) -> "StoredFrame":
        """Store the rows anew, in this order of their numbers."""
        part_size = max(1, self.height // max(1, len(self.parts)))
        step = _PARTS_AT_ONCE * part_size
        runs = (self.gather(order[start : start + step]) for start in range(0, len(order), step))
        return StoredFrame.of(batch for run in runs for batch in run.iter_slices(part_size))

    def filter(self, mask: NDArray[np.bool_] | pl.Series) -> "StoredFrame":
        if isinstance(mask, pl.Series):
            mask = mask.fill_null(False).to_numpy()
        return self._only(np.flatnonzero(mask))

    def _only(self, rows: Places) -> "StoredFrame":
        """Keep the rows with these numbers, which must rise."""
        parts = []
        start = 0
        for part in self.parts:
            end = start + len(part.places)
            first, last = np.searchsorted(rows, [start, end])
            if last - first == end - start:
                parts.append(part)
            elif last > first:
                parts.append(part.only((rows[first:last] - start).astype(np.uint32)))
            start = end
        return replace(self, parts=tuple(parts))

    def select(self, names: Iterable[str]) -> "StoredFrame":
        return replace(self, schema={name: self.schema[name] for name in names})

    def drop(self, names: Iterable[str | None]) -> "StoredFrame":
        """Leave out those of these columns that it has."""
        dropped = set(names)
        return self.select(name for name in self.schema if name not in dropped)

    def rename(self, new_names: Mapping[str, str]) -> "StoredFrame":
        names = {new_names.get(name, name): name for name in self.schema}
        parts = [_Part({new: part.readers[old] for new, old in names.items()}, part.places) for part in self.parts]
        return StoredFrame({new: self.schema[old] for new, old in names.items()}, tuple(parts))

    def with_columns(self, columns: Iterable[pl.Series]) -> "StoredFrame":
        """Add or replace whole columns. Each is stored before the next is asked for."""
        keeper = _Keeper()
        schema = dict(self.schema)
        readers = [dict(part.readers) for part in self.parts]
        for column in columns:
            schema[column.name] = column.dtype
            start = 0
            for part, own in zip(self.parts, readers, strict=True):
                own[column.name] = keeper.keep(column.slice(start, len(part.places)))
                start += len(part.places)
        parts = [_Part(own, part.places) for part, own in zip(self.parts, readers, strict=True)]
        return StoredFrame(schema, tuple(parts))

    def converting(self, conversions: Mapping[str, Callable[[pl.Series], pl.Series]]) -> "StoredFrame":
        """Convert these columns whenever they are read. Each conversion must treat every cell on its own."""
        if not conversions:
            return self
        schema = dict(self.schema)
        for name, convert in conversions.items():
            schema[name] = convert(pl.Series(name, dtype=self.schema[name])).dtype
        parts = []
        for part in self.parts:
            converted = {name: partial(_converted, part.readers[name], conversions[name]) for name in conversions}
            parts.append(_Part({**part.readers, **converted}, part.places))
        return StoredFrame(schema, tuple(parts))

    def cast(self, schema: Mapping[str, pl.DataType]) -> "StoredFrame":
        changed = {name: dtype for name, dtype in schema.items() if self.schema[name] != dtype}
        return self.converting({name: partial(pl.Series.cast, dtype=dtype) for name, dtype in changed.items()})


def common_schema(frames: Sequence[StoredFrame]) -> pl.Schema:
    """Give each column the type that holds its cells in all of these frames."""
    empty = [pl.DataFrame(schema=dict(frame.schema)) for frame in frames]
    return pl.concat(empty, how="vertical_relaxed").schema


def _compacted(rows: pl.DataFrame) -> pl.DataFrame:
    """Copy rows into memory of their own. A few would otherwise hold on to the whole column that they are from."""
    return pl.read_ipc(rows.write_ipc(None).getvalue())


def _gathered(read: _Reader, rows: Places) -> pl.Series:
    return read().gather(rows)


def _converted(read: _Reader, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
    return convert(read())
