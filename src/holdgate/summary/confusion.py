"""Sparse counts: all that metrics ever see of the rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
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
