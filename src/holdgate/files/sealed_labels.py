"""What labels.age holds: a salt, a CSV table of ids and labels, and padding."""

import secrets
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from holdgate.config.label_sets import label_set
from holdgate.errors import InputError
from holdgate.files.folders import valid_text
from holdgate.files.options import ReadOptions
from holdgate.files.parts import Part
from holdgate.files.seal import ID
from holdgate.files.table import Table, open_table
from holdgate.frozen import frozen
from holdgate.phrases import quoted

# The name of the column of labels, which is that of no feature.
SEALED = "(sealed)"
_ID_DIGITS = 15


def pack_labels(ids: pl.Series, labels: pl.Series, widest: int) -> bytes:
    """Write ids and labels as the plain content of labels.age.

    It is padded as if every row had a cell of `widest` bytes, so that the size tells nothing of the classes' counts.
    """
    start = f"# salt {secrets.token_hex(32)}\n{ID},label\n".encode()
    table = pl.DataFrame([ids.rename(ID), labels.rename("label")]).write_csv(include_header=False).encode()
    return start + table.ljust(len(ids) * (_ID_DIGITS + len(",\n") + widest), b"\n")


def cell_bytes(text: str) -> int:
    """Count the bytes of a cell when it is in quotes, as CSV may need."""
    return len(text.encode()) + text.count('"') + 2


def unpack_labels(plain: bytes, key: str) -> pl.DataFrame:
    return pl.read_csv(plain.rstrip(b"\n"), skip_lines=2, has_header=False, schema={key: pl.Int64, SEALED: pl.String})


def opaque_ids(hashes: NDArray[np.uint64]) -> pl.Series:
    """Distinct numbers in the order of these sorted hashes, with 15 digits, which spreadsheets and JSON keep whole."""
    least = 10 ** (_ID_DIGITS - 1)
    places = np.arange(len(hashes))
    numbers = (hashes >> np.uint64(15)).astype(np.int64) + least
    return pl.Series(ID, np.maximum.accumulate(numbers - places) + places)


@frozen
class StandIns(Table):
    """Test features, with the classes in turn in place of their labels.

    All that comes before a look reads this, so no error, refusal or temporary file can depend on a true label.
    """

    classes: tuple[str, ...] = ()

    # What the predictions call the column `id`.
    key: str = ID

    @staticmethod
    def of(features: Path, classes: Sequence[str], name: object, key: str = ID, *, multilabel: bool) -> "StandIns":
        table = open_table(features, ReadOptions())
        labels = tuple(classes)
        if multilabel:
            labels = tuple(label_set([label]) for label in classes)
        if key != ID and key in table.head.columns:
            raise InputError(f"{quoted(key)} is a feature of {valid_text(name)}. Name the ids of the predictions {ID}.")
        head = table.head.with_columns(_in_turn(labels, 0, table.head.height)).rename({ID: key}, strict=False)
        return StandIns(valid_text(name), table.parts, table.options, head, False, classes=labels, key=key)

    def part_batches(self, part: Part, columns: Sequence[str], numbers: Collection[str] = ()) -> Iterator[pl.DataFrame]:
        wanted = [name for name in columns if name != SEALED]
        if not wanted:
            # Some column must be read, to tell how many rows there are.
            wanted = self.head.columns[:1]
        stored = [ID if name == self.key else name for name in wanted]
        start = 0
        for batch in Table.part_batches(replace(self, conversions={}), part, stored, numbers):
            batch = batch.with_columns(_in_turn(self.classes, start, batch.height)).rename({ID: self.key}, strict=False)
            converted = [convert(batch[name]) for name, convert in self.conversions.items() if name in columns]
            yield batch.with_columns(converted)[list(columns)]
            start += batch.height


def _in_turn(classes: Sequence[str], start: int, rows: int) -> pl.Series:
    return pl.Series(SEALED, classes).gather(np.arange(start, start + rows) % len(classes))
