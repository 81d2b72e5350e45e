"""The metrics of the whole confusion matrix for thousands of slices at once, where one at a time would take seconds.

They are for the report alone, on single rows of equal weight. Gates are judged by averages.py and macro_f1.py, and a
test holds these to the same numbers.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from holdgate.metrics.averages import FEWEST_FOR_MEAN_RECALL
from holdgate.metrics.estimate import beta_quantile
from holdgate.summary.cells import Floats, Integers, Mask
from holdgate.summary.confusion import Counts

# The value, low and high of each slice, with NaN for none.
Columns = tuple[Floats, Floats, Floats]


@dataclass(frozen=True, eq=False)
class Tallies:
    """Cells of a confusion matrix for each slice. Tables are slices by classes, with one spare class last."""

    slice: Integers
    true: Integers
    predicted: Integers
    count: Floats
    shape: tuple[int, int]

    @staticmethod
    def of(counts: Counts) -> "Tallies":
        assert counts.slice is not None
        values, places = np.unique(counts.slice, return_inverse=True)
        return Tallies(
            places,
            counts.true,
            counts.predicted,
            counts.count.astype(np.float64),
            (len(values), len(counts.classes) + 1),
        )

    def _table(self, classes: Integers, rows: Floats) -> Floats:
        slices, width = self.shape
        return np.bincount(self.slice * width + classes, rows, slices * width).reshape(self.shape).astype(float)

    @cached_property
    def support(self) -> Floats:
        return self._table(self.true, self.count)

    @cached_property
    def called(self) -> Floats:
        return self._table(self.predicted, self.count)

    @cached_property
    def correct(self) -> Floats:
        return self._table(self.true, self.count * (self.true == self.predicted))

    @cached_property
    def total(self) -> Floats:
        return np.maximum(self.support + self.called, 1e-9)

    @cached_property
    def f1(self) -> Floats:
        return 2 * self.correct / self.total

    @cached_property
    def precision(self) -> Floats:
        return self.correct / np.maximum(self.called, 1)

    def plus(self, true: Integers, predicted: Integers) -> "Tallies":
        """With one more row in each slice."""
        added = (np.arange(len(true)), true, predicted, np.ones(len(true)))
        own = (self.slice, self.true, self.predicted, self.count)
        slices, trues, predictions, count = (np.append(*pair) for pair in zip(own, added, strict=True))
        return Tallies(slices, trues, predictions, count, self.shape)


def _mean(table: Floats, weights: Floats | Mask) -> Floats:
    return np.asarray((table * weights).sum(axis=1) / weights.sum(axis=1))


def _unbounded(values: Floats) -> Columns:
    return values, np.full(len(values), np.nan), np.full(len(values), np.nan)


def _quantiles(probability: float, centres: Floats, variances: Floats, is_bounded: Mask) -> Floats:
    found = np.full(len(centres), np.nan)
    pairs = zip(centres[is_bounded].tolist(), variances[is_bounded].tolist(), strict=True)
    found[is_bounded] = [beta_quantile(probability, *pair) for pair in pairs]
    return found


def macro_precision(tallies: Tallies, _: float) -> Columns:
    return _unbounded(_mean(tallies.precision, tallies.support > 0))


def weighted_precision(tallies: Tallies, _: float) -> Columns:
    return _unbounded(_mean(tallies.precision, tallies.support))


def weighted_f1(tallies: Tallies, _: float) -> Columns:
    return _unbounded(_mean(tallies.f1, tallies.support))


def macro_f1(tallies: Tallies, alpha: float) -> Columns:
    support, correct, total, f1 = tallies.support, tallies.correct, tallies.total, tallies.f1
    averaged, slices = support > 0, np.arange(len(support))
    is_bounded = np.asarray(~(support == 1).any(axis=1))

    def variance(cells: Tallies) -> Floats:
        true, predicted, slope = (cells.slice, cells.true), (cells.slice, cells.predicted), cells.f1 / cells.total
        gradient = 2 * (cells.true == cells.predicted) / cells.total[true] - slope[true] - slope[predicted]
        return np.asarray(np.bincount(cells.slice, cells.count * gradient**2) / averaged.sum(axis=1) ** 2)

    missed = correct / np.maximum(support, 1e-9) * (support - correct)
    upward = _mean((f1 * (total - support - correct) - (2 - f1) * missed) / total**2, averaged)
    leverage = np.where(averaged, f1 / (total + 1), -1)
    leverage[:, -1], first = -0.5, leverage.argmax(axis=1)
    leverage[slices, first] = -2
    worse = tallies.plus(first, leverage.argmax(axis=1))
    weakest = np.where(averaged, (1 - f1) / (total + 2), -1).argmax(axis=1)
    better = tallies.plus(weakest, weakest)
    raised = _mean(better.f1, averaged) + _mean(better.f1 * (1 - better.f1) / better.total, averaged)
    return (
        _mean(f1, averaged),
        _quantiles(alpha, _mean(worse.f1, averaged) - np.maximum(0, upward), variance(worse), is_bounded),
        _quantiles(1 - alpha, raised, variance(better), is_bounded),
    )


def mean_recall(tallies: Tallies, alpha: float) -> Columns:
    support, averaged = tallies.support, tallies.support > 0
    is_bounded = np.asarray(~(averaged & (support < FEWEST_FOR_MEAN_RECALL)).any(axis=1))

    def low(hits: Floats) -> Floats:
        sizes = np.where(averaged, support, np.inf)
        sizes[np.arange(len(sizes)), (sizes - hits / (sizes + 1)).argmin(axis=1)] += 1
        rates = hits / sizes
        variance = (rates * (1 - rates) / np.maximum(sizes - 1, 1)).sum(axis=1) / averaged.sum(axis=1) ** 2
        return _quantiles(alpha, _mean(rates, averaged), variance, is_bounded)

    values = _mean(tallies.correct / np.maximum(support, 1), averaged)
    return values, low(tallies.correct), 1 - low(support - tallies.correct)


def _beyond_chance(tallies: Tallies, room: Floats) -> Columns:
    rows = tallies.support.sum(axis=1)
    beyond = tallies.correct.sum(axis=1) * rows - (tallies.support * tallies.called).sum(axis=1)
    return _unbounded(beyond / np.where(room > 0, room, np.nan))


def _disagreement(left: Floats, right: Floats) -> Floats:
    return np.asarray((left * (right.sum(axis=1, keepdims=True) - right)).sum(axis=1))


def mcc(tallies: Tallies, _: float) -> Columns:
    true, called = (_disagreement(margin, margin) for margin in (tallies.support, tallies.called))
    return _beyond_chance(tallies, np.sqrt(true * called))


def kappa(tallies: Tallies, _: float) -> Columns:
    return _beyond_chance(tallies, _disagreement(tallies.support, tallies.called))
