"""The rows of a data set or of a split, with their id, label and group found, and each row's content hashed."""

from collections import Counter
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from holdgate.config.names import column_key
from holdgate.files.cells import as_numbers, as_text
from holdgate.files.image_pointers import holds_images, ids_of
from holdgate.files.images import IMAGE, IMAGE_PATH
from holdgate.files.options import ReadOptions
from holdgate.files.stored_frame import StoredFrame
from holdgate.files.table import open_table
from holdgate.frozen import frozen
from holdgate.phrases import counted
from holdgate.rows.hashing import SEPARATOR, Hashes, row_hashes
from holdgate.splits.columns import Columns
from holdgate.splits.label_sets import count_labels


@frozen
class Dataset:
    """The rows wait on disk. A step reads the columns that it needs, or goes through them in batches."""

    name: str
    frame: StoredFrame
    columns: Columns
    # How many rows of its file were left out, since their label is one that `ignore` names.
    ignored: int = 0

    @staticmethod
    def in_file(file: Path, name: str, columns: Columns) -> "Dataset":
        """Read rows that `split` or `seal` wrote, whose types and labels are settled."""
        return Dataset(name, read_stored(file), columns)

    @property
    def notes(self) -> list[str]:
        if not self.ignored:
            return []
        return [f"{self.name}: {counted(self.ignored, 'row')} left out, since `ignore` names the label."]

    @property
    def has_images(self) -> bool:
        return holds_images(self.frame.schema.get(IMAGE))

    @property
    def features(self) -> list[str]:
        """The columns that play no other part. The time is one, since it tells rows apart even if no model sees it."""
        parts = [self.columns.label, self.columns.id, self.columns.group]
        if self.has_images:
            parts.append(IMAGE_PATH)
        return [name for name in self.frame.columns if name not in parts]

    @property
    def model_features(self) -> list[str]:
        return [name for name in self.features if name != self.columns.time or self.columns.time_is_feature]

    @cached_property
    def content(self) -> Hashes | None:
        """A hash of each row's features, or None if it has none."""
        if not self.features:
            return None
        return content_of(self.frame.select(self.features))

    def only(self, mask: NDArray[np.bool_] | pl.Series) -> "Dataset":
        """Keep the rows that the mask marks."""
        return replace(self, frame=self.frame.filter(mask))

    def with_keys(self, frame: StoredFrame, columns: Columns) -> "Dataset":
        """Give the same rows and features under other ids, without hashing their content again."""
        rows = Dataset(self.name, frame, columns)
        vars(rows)["content"] = self.content
        return rows

    def without_answers(self) -> StoredFrame:
        """Leave out the label, and an image's path, which shows it."""
        answers = [self.columns.label]
        if self.has_images:
            answers.append(IMAGE_PATH)
        return self.frame.drop(answers)

    def class_sizes(self) -> Counter[str] | None:
        """Count the rows of each class. It is None where the rows have no labels."""
        labels = self.part(self.columns.label)
        if labels is None:
            return None
        if self.columns.multilabel:
            return count_labels(labels)
        return Counter(dict(labels.drop_nulls().rename("label").value_counts().iter_rows()))

    def has_group_in(self, other: "Dataset") -> NDArray[np.bool_]:
        """For each row, whether the other split has rows of its group."""
        ours = self.part(self.columns.group)
        theirs = other.part(self.columns.group)
        if ours is None or theirs is None:
            return np.zeros(self.frame.height, np.bool_)
        return ours.is_in(theirs.implode()).fill_null(value=False).to_numpy()

    def part(self, column: str | None) -> pl.Series | None:
        """Read a whole column, if the rows have it."""
        if column is None or column not in self.frame.columns:
            return None
        return self.frame[column]


def read_stored(file: Path) -> StoredFrame:
    """Read a Parquet file with its types as they are, and with pointers in place of any images."""
    table = open_table(file, ReadOptions())
    return StoredFrame.of(table.batches(table.head.columns))


def content_of(features: StoredFrame) -> Hashes:
    """Hash each row's cells, whatever their letter case, spacing, column order or file format."""
    return np.concatenate([content_hashes(batch) for batch in features.batches()])


def content_hashes(features: pl.DataFrame) -> Hashes:
    """Hash the rows of one batch, as `content_of` does."""
    cells = [_normalised(features[name]) for name in sorted(features.columns, key=column_key)]
    return row_hashes(pl.select(pl.concat_str(cells, separator=SEPARATOR)).to_series())


def _normalised(column: pl.Series) -> pl.Series:
    if column.name == IMAGE and holds_images(column.dtype):
        return ids_of(column)
    text = as_text(column).fill_null("")
    numbers = as_numbers(text).fill_nan(None)
    is_number = (numbers.abs() < 2**53).fill_null(False)
    # A number stands as its bits, since the way in which it is printed varies between writers and versions.
    bits = "#" + pl.Series((numbers.fill_null(0).to_numpy() + 0.0).view(np.uint64)).cast(pl.String)
    if is_number.all():
        return bits.rename(column.name)
    words = text.str.normalize("NFC").str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars()
    return bits.zip_with(is_number, words).rename(column.name)
