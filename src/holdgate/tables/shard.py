"""What every file format turns into: a sample of rows to look at, and batches to stream."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

HEAD_ROWS = 200
BATCH_CELLS = 4_000_000
# The name given to the one column of a file that has no header.
ONLY_COLUMN = "value"

Batches = Callable[[Sequence[str], Collection[str]], Iterator[pl.DataFrame]]


@dataclass(frozen=True)
class ReadOptions:
    encoding: str = "utf-8"
    # Column names that the user gave; like the usual names, they tell a header from a title.
    names: tuple[str, ...] = ()


@dataclass(frozen=True)
class Shard:
    """One file or frame. `batches(columns, numbers)` may parse `numbers` early, where that is faster."""

    head: pl.DataFrame
    batches: Batches
    decimal_comma: bool = False


def batch_rows(schema: pl.Schema, head: pl.DataFrame) -> int:
    """How many rows of these columns make a batch, counting each item of a list as a cell."""
    lists = [name for name, dtype in schema.items() if isinstance(dtype, pl.List | pl.Array)]
    items = sum(len(head[name].explode()) for name in lists) // max(1, head.height)
    return max(1, BATCH_CELLS // max(3, len(schema) + items))


def in_memory(frame: pl.DataFrame) -> Shard:
    head = frame.head(HEAD_ROWS)

    def batches(columns: Sequence[str], _numbers: Collection[str]) -> Iterator[pl.DataFrame]:
        chosen = frame.select(pl.selectors.by_name(columns))
        return chosen.iter_slices(batch_rows(chosen.schema, head))

    return Shard(head, batches)
