"""Labels and the values of slices as small integers, each under its one spelling."""

import threading
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from holdgate.files.cells import as_labels, as_text
from holdgate.frozen import frozen
from holdgate.rows.names import OWN_PREFIX, SLICE_PREFIX
from holdgate.rows.schema import label_columns

# The name of code 0, which an empty cell gets.
EMPTY = ""
_CLASSES = "classes"
_LARGEST_INDEX = 1_000_000
_FIRST_ROWS = 20_000

Codes = NDArray[np.unsignedinteger]


@frozen
class Batch:
    """Rows in the one schema. `start` counts those before them in their file."""

    frame: pl.DataFrame
    names: Mapping[str, tuple[str, ...]]
    start: int = 0

    @property
    def classes(self) -> tuple[str, ...]:
        return self.names[_CLASSES]

    def names_of(self, column: str) -> tuple[str, ...]:
        """What each code of this column stands for."""
        return self.names[_vocabulary_of(column)]

    def with_classes(self, frame: pl.DataFrame, classes: tuple[str, ...]) -> "Batch":
        """Other rows in its place, whose codes may stand for further classes."""
        return Batch(frame, {**self.names, _CLASSES: classes}, self.start)

    def decoded(self) -> pl.DataFrame:
        """The rows with names in place of their codes."""
        names = {key: pl.Series(names, dtype=pl.String) for key, names in self.names.items()}
        columns = self.frame.to_dict()
        for column in coded_columns(self.frame):
            columns[column] = names[_vocabulary_of(column)].gather(columns[column])
        return pl.DataFrame(columns)


class Codebook:
    """One code for each class, whichever column or table it is met in, and one for each value of a slice."""

    def __init__(self, classes: tuple[str, ...] = ()) -> None:
        self._vocabularies = defaultdict(_Vocabulary, {_CLASSES: _Vocabulary(classes)})

    def encode(self, rows: pl.DataFrame, start: int = 0) -> Batch:
        """The rows with codes in place of their labels and their values of slices."""
        codes = {name: self._vocabulary(name).encode(rows[name]) for name in coded_columns(rows)}
        return self.batch(pl.DataFrame(rows.to_dict() | codes), start)

    def with_known_classes(
        self, cells: pl.DataFrame, columns: Collection[str | None], truth: str | None
    ) -> pl.DataFrame:
        """Cast the columns whose spellings are all known, as a head start for `encode`.

        Text from Parquet is cast ten times faster in its frame than once taken out.
        """
        names = [name for name in cells.columns if name in columns]
        # Each as a frame, since taking the column itself would copy it.
        texts = [name for name in names if cells[[name]].dtypes == [pl.String]]
        if not texts:
            return cells
        vocabulary = self._vocabularies[_CLASSES]
        if truth in texts and vocabulary.names == (EMPTY,):
            # The first true labels have most of the classes, so that even the first batch may take this way.
            vocabulary.encode(cells.head(_FIRST_ROWS)[truth])
        cast = cells.cast(dict.fromkeys(texts, vocabulary.spellings), strict=False)
        if any(cast[name].has_nulls() for name in texts):
            return cells
        return cast

    def adopt(self, batch: Batch) -> pl.DataFrame:
        """The rows of a batch that another codebook encoded, in this one's codes."""
        moves = {key: self._vocabularies[key].codes_of(names) for key, names in batch.names.items()}
        frame = batch.frame
        return frame.with_columns(
            pl.Series(name, moves[_vocabulary_of(name)].take(frame[name].to_numpy())) for name in coded_columns(frame)
        )

    def batch(self, frame: pl.DataFrame, start: int = 0) -> Batch:
        """A batch of rows that are in this codebook's codes already."""
        return Batch(frame, {key: known.names for key, known in list(self._vocabularies.items())}, start)

    def _vocabulary(self, column: str) -> "_Vocabulary":
        key = _vocabulary_of(column)
        # Of two threads that meet a new column at once, both get the same one.
        return self._vocabularies.get(key) or self._vocabularies.setdefault(key, _Vocabulary())


def coded_columns(frame: pl.DataFrame) -> list[str]:
    return [*label_columns(frame), *slice_columns(frame), *own_label_columns(frame)]


def own_label_columns(frame: pl.DataFrame) -> list[str]:
    return [name for name in frame.columns if name.startswith(OWN_PREFIX)]


def slice_columns(frame: pl.DataFrame) -> list[str]:
    return [name for name in frame.columns if name.startswith(SLICE_PREFIX)]


def _vocabulary_of(column: str) -> str:
    if column.startswith((SLICE_PREFIX, OWN_PREFIX)):
        return column
    return _CLASSES


class _Vocabulary:
    """The code of each name, and of each way to spell it.

    Tidying a label is slow, so each spelling is tidied once, when it is first met. Threads may share it.
    """

    def __init__(self, classes: tuple[str, ...] = ()) -> None:
        self.names: tuple[str, ...] = (EMPTY,)
        self._classes = classes
        self._codes = {EMPTY: 0}
        self._spellings: tuple[pl.Enum, Codes] = pl.Enum([EMPTY]), np.zeros(1, np.uint8)
        self._lock = threading.RLock()

    @property
    def spellings(self) -> pl.Enum:
        return self._spellings[0]

    def encode(self, values: pl.Series) -> Codes:
        # Asked for once, since polars checks all categories of an Enum each time.
        dtype = values.dtype
        if dtype.is_integer() and len(values) and not values.has_nulls():
            numbers = values.to_numpy()
            if numbers.min() >= 0 and numbers.max() < _LARGEST_INDEX:
                return self._encode_indices(numbers.astype(np.intp, copy=False))
        if isinstance(dtype, pl.Enum) and len(dtype.categories) == 2 and not values.has_nulls():
            return self.encode(dtype.categories).take(values.to_physical().to_numpy())
        text = values if dtype == self.spellings else as_text(values)
        while True:
            spellings, codes = self._spellings
            places = text.cast(spellings, strict=False)
            if places.null_count() == text.null_count():
                physical = places.to_physical()
                if text.has_nulls():
                    physical = physical.fill_null(0)
                indices = physical.to_numpy()
                # Where each class has one spelling, as is usual, its place is its code.
                is_one_to_one = indices.dtype == codes.dtype and np.array_equal(codes, np.arange(len(codes)))
                if is_one_to_one:
                    return indices
                return codes.take(indices)
            self._learn(text.filter(places.is_null()).drop_nulls().unique())

    def codes_of(self, names: Sequence[str]) -> Codes:
        """The code of each name. One that is new gets the next code."""
        with self._lock:
            if names == self.names:
                return np.arange(len(names), dtype=np.min_scalar_type(len(names)))
            codes = [self._codes.setdefault(name, len(self._codes)) for name in names]
            self.names = tuple(self._codes)
            return np.array(codes, np.min_scalar_type(len(self._codes)))

    def _encode_indices(self, numbers: NDArray[np.intp]) -> Codes:
        present = np.flatnonzero(np.bincount(numbers))
        codes = self.encode(pl.Series(present).cast(pl.String))
        by_number = np.zeros(present[-1] + 1, codes.dtype)
        by_number[present] = codes
        return by_number.take(numbers)

    def _learn(self, met: pl.Series) -> None:
        with self._lock:
            spellings, codes = self._spellings
            new = met.filter(met.cast(spellings, strict=False).is_null())
            added = self.codes_of(as_labels(new, self._classes).fill_null(EMPTY).to_list())
            self._spellings = pl.Enum(pl.concat([spellings.categories, new])), np.concatenate([codes, added])
