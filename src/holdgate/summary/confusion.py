"""Sparse counts: all that metrics ever see of the rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from holdgate.summary.cells import Integers, count_cells, unite_names

_LABELS = ("true", "predicted", "baseline")
_KEYS = ("slice", *_LABELS, "rank", "baseline_rank", "group")
# With fewer rows than this, the interval of a class is too wide to decide on.
THIN_CLASS = 30


@dataclass(frozen=True, eq=False)
class Counts:
    """Parallel arrays, with one entry for each combination that occurs. Classes are indices into `classes`."""

    classes: tuple[str, ...]
    true: Integers
    predicted: Integers
    count: Integers
    # The place of the true class among the guesses, from 1; 0 where it is not among them.
    rank: Integers | None = None
    group: Integers | None = None
    baseline: Integers | None = None
    baseline_rank: Integers | None = None
    # The classes that were declared come first, and are listed even if they never occur.
    declared: int = 0
    is_slice: bool = False
    # Where the rows are counted by a column too: indices into its values.
    slice: Integers | None = None
    slice_values: tuple[str, ...] = ()

    @staticmethod
    def of(
        classes: tuple[str, ...],
        keys: Mapping[str, NDArray[np.integer]],
        slice_values: tuple[str, ...] = (),
        count: Integers | None = None,
    ) -> "Counts":
        """From an entry for each row, or for `count` rows. `keys` are named after the fields."""
        cells, count = count_cells({name: keys[name] for name in _KEYS if name in keys}, count)
        return Counts(classes, count=count, slice_values=slice_values, **cast(dict[str, Any], cells))

    @staticmethod
    def total(parts: Sequence["Counts"]) -> "Counts":
        classes, class_moves = unite_names([part.classes for part in parts])
        values, value_moves = unite_names([part.slice_values for part in parts])
        moved = [part._renumbered(*moves) for part, *moves in zip(parts, class_moves, value_moves, strict=True)]
        keys = {name: np.concatenate([part[name] for part in moved]) for name in moved[0]}
        return Counts.of(classes, keys, values, np.concatenate([part.count for part in parts]))

    def arranged(self, classes: tuple[str, ...], declared: int) -> "Counts":
        """In a fixed order, so that sums of floats come out the same however the rows were sharded."""
        values = tuple(sorted(self.slice_values))
        keys = self._renumbered(
            unite_names([classes, self.classes])[1][1], unite_names([values, self.slice_values])[1][1]
        )
        if "group" in keys:
            keys["group"] = np.unique(keys["group"], return_inverse=True)[1]
        return replace(Counts.of(classes, keys, values, self.count), declared=declared)

    def by_slice(self) -> dict[str, "Counts"]:
        """Each holds only its own classes, so that many slices of many classes stay small."""
        assert self.slice is not None
        found, keys = {}, self._keys()
        values, starts = np.unique(keys.pop("slice"), return_index=True)
        for value, start, end in zip(values.tolist(), starts.tolist(), [*starts[1:].tolist(), None], strict=True):
            part: dict[str, Any] = {name: column[start:end] for name, column in keys.items()}
            present = np.unique(np.concatenate([part[name] for name in _LABELS if name in part]))
            part |= {name: present.searchsorted(part[name]) for name in _LABELS if name in part}
            if "group" in part:
                part["group"] = np.unique(part["group"], return_inverse=True)[1]
            classes = tuple(self.classes[index] for index in present.tolist())
            found[self.slice_values[value]] = Counts(classes, count=self.count[start:end], is_slice=True, **part)
        return found

    def _keys(self) -> dict[str, Integers]:
        return {name: column for name in _KEYS if (column := getattr(self, name)) is not None}

    def _renumbered(self, classes: Integers, values: Integers) -> dict[str, Integers]:
        moves = {**dict.fromkeys(_LABELS, classes), "slice": values}
        return {name: moves[name][column] if name in moves else column for name, column in self._keys().items()}

    @cached_property
    def rows(self) -> int:
        return int(self.count.sum())

    @cached_property
    def support(self) -> Integers:
        return self._by_class(self.true, self.count)

    @cached_property
    def called(self) -> Integers:
        """How often each class is predicted."""
        return self._by_class(self.predicted, self.count)

    @cached_property
    def correct(self) -> Integers:
        return self._by_class(self.true, self.count * (self.true == self.predicted))

    @cached_property
    def averaged(self) -> NDArray[np.bool_]:
        """The classes of a macro average: all that occur, but in a slice only those with true rows."""
        return np.asarray(self.support > 0 if self.is_slice else self.support + self.called > 0)

    @cached_property
    def listed(self) -> list[int]:
        """The classes that a report shows and a gate on each class covers."""
        return np.flatnonzero(self.averaged | (np.arange(len(self.classes)) < self.declared)).tolist()

    @cached_property
    def of_baseline(self) -> "Counts":
        """The same rows with the two models swapped."""
        assert self.baseline is not None
        ranks = {"rank": self.baseline_rank, "baseline_rank": self.rank}
        return replace(self, predicted=self.baseline, baseline=self.predicted, **ranks)  # type: ignore[arg-type]

    @cached_property
    def confusion(self) -> tuple[Integers, Integers, Integers]:
        """True class, predicted class and count of each cell that is not empty, row by row."""
        cells, places = np.unique(self.true * len(self.classes) + self.predicted, return_inverse=True)
        true, predicted = np.divmod(cells, len(self.classes))
        return true, predicted, np.bincount(places, self.count).astype(np.int64)

    def entries(self, index: int, *, predicted: bool = False) -> NDArray[np.intp]:
        """The entries whose true class, or predicted class, is this one."""
        order, starts = self._by_predicted if predicted else self._by_true
        return order[starts[index] : starts[index + 1]]

    @cached_property
    def _by_true(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        return self._indexed(self.true)

    @cached_property
    def _by_predicted(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        return self._indexed(self.predicted)

    def _indexed(self, classes: Integers) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        order = np.argsort(classes, kind="stable")
        return order, np.searchsorted(classes[order], np.arange(len(self.classes) + 1))

    def _by_class(self, classes: Integers, weights: Integers) -> Integers:
        return np.bincount(classes, weights, len(self.classes)).astype(np.int64)
