"""Bounds on macro F1, and on its change from a baseline.

The variance is that of Takahashi and others (2022). The added row and the bias terms are this project's, and
rest on benchmarks/false_passes.py.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from holdgate.metrics.estimate import beta_quantile
from holdgate.metrics.means import lower_mean, lower_of_groups
from holdgate.metrics.rates import typical_size
from holdgate.summary.cells import Floats, Integers
from holdgate.summary.confusion import Counts


@dataclass(frozen=True, eq=False)
class _Cells:
    """A confusion matrix with its F1 scores. `total` is a class's true rows plus its predicted rows."""

    true: Integers
    predicted: Integers
    count: Floats
    averaged: NDArray[np.bool_]
    support: Floats
    correct: Floats
    total: Floats
    f1: Floats

    @staticmethod
    def of(true: Integers, predicted: Integers, count: Floats, averaged: NDArray[np.bool_]) -> "_Cells":
        def by_class(classes: Integers, weights: Floats) -> Floats:
            return np.bincount(classes, weights, len(averaged)).astype(float)

        support, correct = by_class(true, count), by_class(true, count * (true == predicted))
        # A class that does not occur has an F1 of 0 under any divisor.
        total = np.maximum(support + by_class(predicted, count), 1e-9)
        return _Cells(true, predicted, count, averaged, support, correct, total, 2 * correct / total)

    def plus(self, true: int, predicted: int, rows: float = 1) -> "_Cells":
        count = np.append(self.count, rows)
        return _Cells.of(np.append(self.true, true), np.append(self.predicted, predicted), count, self.averaged)

    def mean(self, by_class: Floats) -> float:
        return float(by_class[self.averaged].mean())

    def largest(self, by_class: Floats, *, but: int | None = None) -> int:
        """The averaged class with the largest value. Failing that, the spare class, which has no rows."""
        merit = np.where(self.averaged, by_class, -1.0)
        if but is not None:
            merit[but] = -2
        return int(merit.argmax()) if merit.max() >= 0 else len(merit) - 1

    @property
    def bias(self) -> float:
        return self.mean(self.f1 * (1 - self.f1) / self.total)

    @property
    def gradient(self) -> Floats:
        """How much one more row in each cell would move macro F1."""
        slope = self.f1 / self.total
        hit = 2 * (self.true == self.predicted) / self.total[self.true]
        return np.asarray((hit - slope[self.true] - slope[self.predicted]) / self.averaged.sum())


def _cells(counts: Counts, scale: float) -> _Cells:
    # With one spare class, where the added error goes if there is no second class to take it.
    return _Cells.of(
        counts.true, counts.predicted, counts.count.astype(np.float64) * scale, np.append(counts.averaged, False)
    )


def _added_rows(counts: Counts) -> float:
    return 1 if counts.group is None else typical_size(np.bincount(counts.group, counts.count).astype(float))


def has_bounds(counts: Counts) -> bool:
    """With many classes of one row, the bound passed falsely over a tenth of the time."""
    return bool((counts.support[counts.listed] >= 2).all())


@dataclass(frozen=True)
class MacroF1:
    counts: Counts

    def low(self, alpha: float, scale: float = 1) -> float:
        cells = _cells(self.counts, scale)
        wrongly_called = cells.total - cells.support - cells.correct
        found_share = cells.correct / np.maximum(cells.support, 1e-9)
        missed = cells.support - cells.correct
        upward = cells.mean((cells.f1 * wrongly_called - (2 - cells.f1) * found_share * missed) / cells.total**2)
        leverage = cells.f1 / (cells.total + 1)
        first = cells.largest(leverage)
        cells = cells.plus(first, cells.largest(leverage, but=first), _added_rows(self.counts))
        return beta_quantile(alpha, cells.mean(cells.f1) - max(0, upward), self._variance(cells, scale))

    def high(self, alpha: float, scale: float = 1) -> float:
        cells = _cells(self.counts, scale)
        weakest = cells.largest((1 - cells.f1) / (cells.total + 2))
        cells = cells.plus(weakest, weakest, _added_rows(self.counts))
        return beta_quantile(1 - alpha, cells.mean(cells.f1) + cells.bias, self._variance(cells, scale))

    def _variance(self, cells: _Cells, scale: float) -> float:
        if self.counts.group is None:
            return float(cells.count @ cells.gradient**2)
        pull = cells.count * cells.gradient
        return float((np.bincount(self.counts.group, pull[:-1]) ** 2).sum() / scale + pull[-1] ** 2)


@dataclass(frozen=True)
class MacroF1Change:
    """The candidate's macro F1 less the baseline's, on the same rows."""

    counts: Counts

    def low(self, alpha: float, scale: float = 1) -> float:
        ours, theirs = _cells(self.counts, scale), _cells(self.counts.of_baseline, scale)
        leverage = ours.f1 / (ours.total + 1)
        first = ours.largest(leverage + 2 * (1 - theirs.f1) / (theirs.total + 2))
        added = _added_rows(self.counts)
        ours, theirs = ours.plus(first, ours.largest(leverage, but=first), added), theirs.plus(first, first, added)
        change = ours.mean(ours.f1) - theirs.mean(theirs.f1) - max(0, theirs.bias - ours.bias)
        slopes = ours.gradient - theirs.gradient
        if self.counts.group is None:
            return lower_mean(change + ours.count.sum() * slopes, ours.count, alpha)
        pulls = np.append(np.bincount(self.counts.group, self.counts.count * slopes[:-1]), added * slopes[-1])
        return max(-1.0, lower_of_groups(change, pulls, scale, alpha))

    def high(self, alpha: float, scale: float = 1) -> float:
        return -MacroF1Change(self.counts.of_baseline).low(alpha, scale)
