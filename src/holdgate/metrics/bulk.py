"""The metrics of the whole confusion matrix for thousands of slices at once, where one at a time would take seconds.

They are for the report alone, on single rows of equal weight. Gates are judged by averages.py and macro_f1.py, and a
test holds these to the same numbers.
"""

from functools import cached_property

import numpy as np

from holdgate.frozen import frozen
from holdgate.metrics.averages import FEWEST_FOR_MEAN_RECALL
from holdgate.metrics.estimate import beta_quantile
from holdgate.summary.cells import Floats, Integers, Mask
from holdgate.summary.confusion import Counts

# The value, low and high of each slice, with NaN for none.
Columns = tuple[Floats, Floats, Floats]


@frozen(eq=False)
class Tallies:
    """Cells of a confusion matrix for each slice. Tables are slices by classes, with one spare class last."""

    slice: Integers
    true: Integers
    predicted: Integers
    count: Floats
    shape: tuple[int, int]

    @staticmethod
    def of(counts: Counts) -> "Tallies":
        """Take counts that have a slice column. The slices come in the order of its values."""
        assert counts.slice is not None
        values, places = np.unique(counts.slice, return_inverse=True)
        shape = (len(values), len(counts.classes) + 1)
        return Tallies(places, counts.true, counts.predicted, counts.count.astype(np.float64), shape)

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
        """The tallies with one more row in each slice, of these classes."""
        slices = len(true)
        return Tallies(
            np.append(self.slice, np.arange(slices)),
            np.append(self.true, true),
            np.append(self.predicted, predicted),
            np.append(self.count, np.ones(slices)),
            self.shape,
        )


def _mean(table: Floats, weights: Floats | Mask) -> Floats:
    return np.asarray((table * weights).sum(axis=1) / weights.sum(axis=1))


def _unbounded(values: Floats) -> Columns:
    return values, np.full(len(values), np.nan), np.full(len(values), np.nan)


def _quantiles(probability: float, centres: Floats, variances: Floats, is_bounded: Mask) -> Floats:
    quantiles = np.full(len(centres), np.nan)
    pairs = zip(centres[is_bounded].tolist(), variances[is_bounded].tolist(), strict=True)
    quantiles[is_bounded] = [beta_quantile(probability, centre, variance) for centre, variance in pairs]
    return quantiles


def macro_precision(tallies: Tallies, _: float) -> Columns:
    return _unbounded(_mean(tallies.precision, tallies.support > 0))


def weighted_precision(tallies: Tallies, _: float) -> Columns:
    return _unbounded(_mean(tallies.precision, tallies.support))


def weighted_f1(tallies: Tallies, _: float) -> Columns:
    return _unbounded(_mean(tallies.f1, tallies.support))


def macro_f1(tallies: Tallies, alpha: float) -> Columns:
    """Macro F1 for each slice, with the bounds of `MacroF1` where no class has a single row."""
    averaged = tallies.support > 0
    is_bounded = np.asarray(~(tallies.support == 1).any(axis=1))

    worse = _with_worst_miss(tallies, averaged)
    lowered = _mean(worse.f1, averaged) - np.maximum(0, _upward_bias(tallies, averaged))
    low = _quantiles(alpha, lowered, _f1_variance(worse, averaged), is_bounded)

    weakest = np.where(averaged, (1 - tallies.f1) / (tallies.total + 2), -1).argmax(axis=1)
    better = tallies.plus(weakest, weakest)
    downward_bias = _mean(better.f1 * (1 - better.f1) / better.total, averaged)
    raised = _mean(better.f1, averaged) + downward_bias
    high = _quantiles(1 - alpha, raised, _f1_variance(better, averaged), is_bounded)
    return _mean(tallies.f1, averaged), low, high


def _with_worst_miss(tallies: Tallies, averaged: Mask) -> Tallies:
    """Add to each slice an error between the two classes whose F1 it lowers most, or one class and the spare."""
    leverage = np.where(averaged, tallies.f1 / (tallies.total + 1), -1)
    true = leverage.argmax(axis=1)
    # The spare class ranks after those of the average, and before all others.
    leverage[:, -1] = -0.5
    leverage[np.arange(len(true)), true] = -2
    return tallies.plus(true, leverage.argmax(axis=1))


def _upward_bias(tallies: Tallies, averaged: Mask) -> Floats:
    wrongly_called = tallies.total - tallies.support - tallies.correct
    recall = tallies.correct / np.maximum(tallies.support, 1e-9)
    miss_variance = recall * (tallies.support - tallies.correct)
    return _mean((tallies.f1 * wrongly_called - (2 - tallies.f1) * miss_variance) / tallies.total**2, averaged)


def _f1_variance(tallies: Tallies, averaged: Mask) -> Floats:
    at_true = (tallies.slice, tallies.true)
    at_predicted = (tallies.slice, tallies.predicted)
    slope = tallies.f1 / tallies.total
    hit = 2 * (tallies.true == tallies.predicted) / tallies.total[at_true]
    gradient = hit - slope[at_true] - slope[at_predicted]
    return np.asarray(np.bincount(tallies.slice, tallies.count * gradient**2) / averaged.sum(axis=1) ** 2)


def mean_recall(tallies: Tallies, alpha: float) -> Columns:
    """The mean recall for each slice, with the bounds of `MeanRecall` where every class has enough rows."""
    support = tallies.support
    averaged = support > 0
    is_bounded = np.asarray(~(averaged & (support < FEWEST_FOR_MEAN_RECALL)).any(axis=1))

    def low(hits: Floats) -> Floats:
        sizes = np.where(averaged, support, np.inf)
        # The fraction only breaks ties, in favour of the class with the most hits.
        smallest = (sizes - hits / (sizes + 1)).argmin(axis=1)
        sizes[np.arange(len(sizes)), smallest] += 1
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
    true_spread = _disagreement(tallies.support, tallies.support)
    predicted_spread = _disagreement(tallies.called, tallies.called)
    return _beyond_chance(tallies, np.sqrt(true_spread * predicted_spread))


def kappa(tallies: Tallies, _: float) -> Columns:
    return _beyond_chance(tallies, _disagreement(tallies.support, tallies.called))
