"""Bounds on macro F1, and on its change from a baseline.

The variance is that of Takahashi and others (2022). The added row and the bias terms are this project's, and
rest on benchmarks/false_passes.py.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from holdgate.frozen import frozen
from holdgate.metrics.estimate import beta_quantile
from holdgate.metrics.means import lower_mean, lower_of_groups
from holdgate.metrics.rates import added_group
from holdgate.summary.cells import Floats, Integers
from holdgate.summary.confusion import Counts


class _Cells:
    """A confusion matrix with its F1 scores. `total` is a class's true rows plus its predicted rows.

    It is made four times for each of up to 10,000 slices, so it keeps to NumPy's cheapest calls.
    """

    def __init__(self, true: Integers, predicted: Integers, count: Floats, share: Floats) -> None:
        """`share` is 1 for each class of the average, and otherwise 0."""
        self.true = true
        self.predicted = predicted
        self.count = count
        self.share = share
        self.is_right = true == predicted
        self.classes = int(np.count_nonzero(share))
        self.support = np.bincount(true, count, len(share))
        self.correct = np.bincount(true, count * self.is_right, len(share))
        # A class that does not occur has an F1 of 0 under any divisor.
        self.total = np.maximum(self.support + np.bincount(predicted, count, len(share)), 1e-9)
        self.f1 = 2 * self.correct / self.total

    def plus(self, true: int, predicted: int, rows: float = 1) -> "_Cells":
        """The matrix with these rows added. They go in the last cell, which was kept empty for them."""
        all_true = self.true.copy()
        all_true[-1] = true
        all_predicted = self.predicted.copy()
        all_predicted[-1] = predicted
        count = self.count.copy()
        count[-1] = rows
        return _Cells(all_true, all_predicted, count, self.share)

    def mean(self, by_class: NDArray[np.number]) -> float:
        return float(self.share.dot(by_class)) / self.classes

    def largest(self, by_class: NDArray[np.number], *, but: int | None = None) -> int:
        """The averaged class with the largest value. Failing that, the spare class, which has no rows."""
        merit = np.where(self.share, by_class, -1.0)
        if but is not None:
            merit[but] = -2
        best = int(merit.argmax())
        return best if merit[best] >= 0 else len(merit) - 1

    @property
    def bias(self) -> float:
        """How far macro F1 tends to fall short of its true value on so few rows."""
        return self.mean(self.f1 * (1 - self.f1) / self.total)

    @property
    def gradient(self) -> Floats:
        """How much one more row in each cell would move macro F1."""
        slope = self.f1 / self.total
        hit = 2 * self.is_right / self.total[self.true]
        return np.asarray((hit - slope[self.true] - slope[self.predicted]) / self.classes)


_EMPTY = np.zeros(1, np.int64)


@lru_cache(maxsize=2)
def _cells(counts: Counts, scale: float) -> _Cells:
    """The matrix with `scale` times the rows, one empty cell and one spare class.

    The added error goes to the spare class if there is no second class to take it.
    """
    true = np.concatenate((counts.true, _EMPTY))
    predicted = np.concatenate((counts.predicted, _EMPTY))
    count = np.concatenate((counts.count, _EMPTY), dtype=np.float64)
    averaged = np.concatenate((counts.averaged, _EMPTY), dtype=np.float64)
    return _Cells(true, predicted, count * scale, averaged)


def _added_rows(counts: Counts) -> float:
    """How many worst-case rows a bound adds: one, or one group."""
    if counts.group is None:
        return 1
    return added_group(np.bincount(counts.group, counts.count).astype(float), counts.largest.group)


def has_bounds(counts: Counts) -> bool:
    """Whether every class has two true rows.

    With many classes of one row, the bound passed falsely over a tenth of the time.
    """
    return min(map(counts.support.item, counts.listed)) >= 2


@frozen
class MacroF1:
    """Bounds on macro F1: a Beta quantile, after the row that moves it most is added and its bias is allowed for."""

    counts: Counts

    def low(self, alpha: float, scale: float = 1) -> float:
        cells = _cells(self.counts, scale)
        wrongly_called = cells.total - cells.support - cells.correct
        recall = cells.correct / np.maximum(cells.support, 1e-9)
        missed = cells.support - cells.correct
        upward_bias = cells.mean((cells.f1 * wrongly_called - (2 - cells.f1) * recall * missed) / cells.total**2)
        # The added error is between the two classes whose F1 it lowers most.
        leverage = cells.f1 / (cells.total + 1)
        true = cells.largest(leverage)
        predicted = cells.largest(leverage, but=true)
        worse = cells.plus(true, predicted, _added_rows(self.counts))
        centre = worse.mean(worse.f1) - max(0, upward_bias)
        return beta_quantile(alpha, centre, self._variance(worse, scale))

    def high(self, alpha: float, scale: float = 1) -> float:
        cells = _cells(self.counts, scale)
        weakest = cells.largest((1 - cells.f1) / (cells.total + 2))
        better = cells.plus(weakest, weakest, _added_rows(self.counts))
        centre = better.mean(better.f1) + better.bias
        return beta_quantile(1 - alpha, centre, self._variance(better, scale))

    def _variance(self, cells: _Cells, scale: float) -> float:
        if self.counts.group is None:
            return float(cells.count @ cells.gradient**2)
        pull = cells.count * cells.gradient
        # The last cell is the added group.
        by_group = np.bincount(self.counts.group, pull[:-1])
        return float((by_group**2).sum() / scale + pull[-1] ** 2)


@frozen
class MacroF1Change:
    """Bounds on the candidate's macro F1 less the baseline's, on the same rows."""

    counts: Counts

    def low(self, alpha: float, scale: float = 1) -> float:
        candidate = _cells(self.counts, scale)
        baseline = _cells(self.counts.of_baseline, scale)
        # The added row is one that only the baseline gets right, in the class where that matters most.
        leverage = candidate.f1 / (candidate.total + 1)
        true = candidate.largest(leverage + 2 * (1 - baseline.f1) / (baseline.total + 2))
        predicted = candidate.largest(leverage, but=true)
        added = _added_rows(self.counts)
        candidate = candidate.plus(true, predicted, added)
        baseline = baseline.plus(true, true, added)
        bias = max(0, baseline.bias - candidate.bias)
        change = candidate.mean(candidate.f1) - baseline.mean(baseline.f1) - bias
        slopes = candidate.gradient - baseline.gradient
        if self.counts.group is None:
            return lower_mean(change + candidate.count.sum() * slopes, candidate.count, alpha)
        by_group = np.bincount(self.counts.group, self.counts.count * slopes[:-1])
        pulls = np.append(by_group, added * slopes[-1])
        return max(-1.0, lower_of_groups(change, pulls, scale, alpha))

    def high(self, alpha: float, scale: float = 1) -> float:
        return -MacroF1Change(self.counts.of_baseline).low(alpha, scale)
