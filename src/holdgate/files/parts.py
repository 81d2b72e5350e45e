"""Opening one part of a table, which is a file or a frame."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import polars as pl

from holdgate.files.digests import stamp_of
from holdgate.files.folders import partition_of
from holdgate.files.formats import from_frame, read_file
from holdgate.files.nesting import unfolded
from holdgate.files.options import ReadOptions
from holdgate.files.repeated_columns import without_repeats
from holdgate.files.shard import HEAD_ROWS, Shard
from holdgate.files.stored_frame import StoredFrame

Part: TypeAlias = Path | pl.DataFrame | StoredFrame


class Opener:
    """Opens a table's parts, and keeps the first file open, since opening a workbook, for one, reads all of it."""

    def __init__(self) -> None:
        self._first: tuple[object, Shard] | None = None

    def open(self, part: Part, options: ReadOptions, root: Path | None) -> Shard:
        if not isinstance(part, Path) or not part.is_file():
            return _opened(part, options, root)
        key = (part, stamp_of(part), options, root)
        if self._first is None:
            self._first = (key, _opened(part, options, root))
        first_key, shard = self._first
        if key == first_key:
            return shard
        return _opened(part, options, root)

    def __reduce__(self) -> tuple[type["Opener"], tuple[()]]:
        """A cluster's worker gets a table without the open file."""
        return Opener, ()


def _opened(part: Part, options: ReadOptions, root: Path | None) -> Shard:
    """Open one part of a table. `root` is the folder below which `key=value` folders count as columns."""
    return unfolded(without_repeats(_as_stored(part, options, root)), options.paths)


def _as_stored(part: Part, options: ReadOptions, root: Path | None) -> Shard:
    """Open a shard, with a constant column for each `key=value` folder in its path."""
    if isinstance(part, StoredFrame):
        return Shard(part.columns, lambda: part.head(HEAD_ROWS), lambda columns, _: part.select(columns).batches())
    if isinstance(part, pl.DataFrame):
        return from_frame(part)
    shard = read_file(part, options)
    partition = partition_of(part, root)
    if not partition:
        return shard
    own = list(shard.head().columns if shard.columns is None else shard.columns)
    constants = {name: pl.lit(value, pl.String) for name, value in partition.items() if name not in own}

    def batches(columns: Sequence[str], numbers: Collection[str]) -> Iterator[pl.DataFrame]:
        # Some column must be read, to tell how many rows there are.
        stored = [name for name in columns if name not in constants] or own[:1]
        for batch in shard.batches(stored, numbers):
            yield batch.with_columns(**constants).select(pl.selectors.by_name(columns))

    return replace(
        shard, columns=[*own, *constants], head=lambda: shard.head().with_columns(**constants), batches=batches
    )
