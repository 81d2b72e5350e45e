"""What --map and --ignore say of a file's labels."""

from collections.abc import Iterable, Mapping
from dataclasses import field

import polars as pl

from holdgate.config.inputs import Decisive
from holdgate.config.label_sets import label_set
from holdgate.files.cells import as_labels
from holdgate.frozen import frozen

_MARKS = ("0", "1")
# Stands for an ignored cell among the cells of 0 and 1.
UNKNOWN_MARK = float("-inf")


@frozen
class Relabelling:
    """Labels are renamed first, so `ignored` holds new names. The empty name is the blank cell."""

    renames: Mapping[str, str] = field(default_factory=dict)
    ignored: tuple[str, ...] = ()

    @staticmethod
    def of(options: Decisive) -> "Relabelling":
        ignored = tuple(options.map.get(label, label) for label in options.ignore)
        return Relabelling(options.map, ignored)

    def __bool__(self) -> bool:
        return bool(self.renames or self.ignored)

    @property
    def for_predictions(self) -> "Relabelling":
        """The renames alone, since a model cannot leave a row out by what it predicts."""
        return Relabelling(self.renames)

    @property
    def for_sets(self) -> "Relabelling":
        """For sets of labels that are renamed already. A row is ignored if an ignored label is all that it has."""
        return Relabelling(ignored=tuple(label_set(filter(None, [label])) for label in self.ignored))

    @property
    def as_written(self) -> "Relabelling":
        """Rules under which the same cells can be read, but that rename nothing. Only a 1 then marks a label."""
        return _Tolerant(self.renames, self.ignored)

    def name(self, label: str) -> str:
        return self.renames.get(label, label)

    def names(self, labels: Iterable[str]) -> tuple[str, ...]:
        """The new names, each once."""
        return tuple(dict.fromkeys(map(self.name, labels)))

    def renamed(self, cells: pl.Series) -> pl.Series:
        """A column of one label a row, under the new names."""
        return as_labels(cells).fill_null("").replace(dict(self.renames)).replace("", None)

    def is_known(self, labels: pl.Series, classes: tuple[str, ...] = ()) -> pl.Series:
        """For each label that is already renamed, whether it is to be judged."""
        is_ignored = as_labels(labels).fill_null("").is_in(self.ignored)
        return ~(is_ignored | as_labels(labels, classes).is_in(self.ignored).fill_null(False))

    @property
    def marks(self) -> dict[str, str]:
        """What to read in place of each cell that should be 0 or 1, and is not."""
        marks = {old: new for old, new in self.renames.items() if new in _MARKS}
        for label in (*self.renames, *self.ignored):
            if self.name(label) in self.ignored:
                marks[label] = str(UNKNOWN_MARK)
        return {old: new for old, new in marks.items() if old not in _MARKS}

    def remarked(self, cells: pl.Series) -> pl.Series:
        """A column of 0 and 1, with its other cells replaced as far as these rules go."""
        if not self.marks:
            return cells
        return as_labels(cells).fill_null("").replace(self.marks).replace("", None)


class _Tolerant(Relabelling):
    def name(self, label: str) -> str:
        return label

    @property
    def marks(self) -> dict[str, str]:
        return dict.fromkeys(Relabelling(self.renames, self.ignored).marks, "0")
