"""Metrics of the whole confusion matrix: averages over the classes, agreement beyond chance, and cost."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from itertools import compress
from operator import neg
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from holdgate.config.fields import exact
from holdgate.frozen import frozen
from holdgate.metrics import macro_f1 as bounds
from holdgate.metrics.estimate import Bounds, Estimate, beta_quantile
from holdgate.metrics.means import MeanCost
from holdgate.summary.cells import Integers
from holdgate.summary.confusion import Counts
from holdgate.summary.summary import Summary

if TYPE_CHECKING:
    from holdgate.summary.multilabel import LabelCounts

Costs = Mapping[str, Mapping[str, float]]
_ByClass: TypeAlias = "Counts | LabelCounts"
# Numerator and denominator for each class.
Ratio = Callable[[_ByClass], tuple[Integers, Integers]]
# With two rows a class, the bound on a mean of recalls passed falsely 14% of the time.
FEWEST_FOR_MEAN_RECALL = 5


def recalls(counts: _ByClass) -> tuple[Integers, Integers]:
    return counts.correct, counts.support


def precisions(counts: _ByClass) -> tuple[Integers, Integers]:
    return counts.correct, counts.called


def f1s(counts: _ByClass) -> tuple[Integers, Integers]:
    return 2 * counts.correct, counts.support + counts.called


def _mean(summary: Summary, ratio: Ratio, weights: Sequence[int], bounded_by: Bounds | None = None) -> Estimate:
    """A weighted mean of the classes' ratios. An undefined one counts as 0, as with scikit-learn's zero_division=0."""
    rows = summary.counts.effective_sample_size()
    numerators, denominators = ratio(summary.by_class.weighed)
    if not rows or not any(weights):
        return Estimate(None, rows)
    if summary.counts.weights is not None:
        mean = np.average(numerators / np.maximum(denominators, 1), weights=np.array(weights, float))
        return Estimate(Fraction(mean), rows)
    # The sum is exact, and over one common denominator, which is far quicker than adding fractions.
    by_denominator: dict[int, int] = {}
    for weight, numerator, denominator in zip(weights, numerators.tolist(), denominators.tolist(), strict=True):
        if numerator:
            by_denominator[denominator] = by_denominator.get(denominator, 0) + weight * numerator
    common = math.lcm(*by_denominator)
    total = sum([numerator * (common // denominator) for denominator, numerator in by_denominator.items()])
    return Estimate(Fraction(total, common * sum(weights)), rows, bounded_by)


def macro(summary: Summary, ratio: Ratio, bounded_by: Bounds | None = None) -> Estimate:
    """The mean of a ratio over the classes, each counting the same."""
    return _mean(summary, ratio, summary.by_class.averaged.tolist(), bounded_by)


def weighted(summary: Summary, ratio: Ratio) -> Estimate:
    """The mean of a ratio over the classes, each counting by its true rows."""
    return _mean(summary, ratio, summary.by_class.weighed.support.tolist())


def micro(summary: Summary, ratio: Ratio, bounded_by: Bounds | None = None) -> Estimate:
    """The ratio of the counts of all classes together."""
    numerators, denominators = ratio(summary.by_class.weighed)
    denominator = sum(denominators.tolist())
    if not denominator:
        return Estimate(None, 0)
    value = Fraction(sum(numerators.tolist()), denominator)
    return Estimate(value, summary.counts.effective_sample_size(), bounded_by)


def macro_f1(summary: Summary) -> Estimate:
    if not bounds.has_bounds(summary.counts):
        return macro(summary, f1s)
    return macro(summary, f1s, bounds.MacroF1(summary.counts))


def macro_f1_change(summary: Summary) -> Bounds | None:
    """Bounds on the candidate's macro F1 less the baseline's, if each has bounds of its own."""
    counts = summary.counts
    if bounds.has_bounds(counts) and bounds.has_bounds(counts.of_baseline):
        return bounds.MacroF1Change(counts)
    return None


@frozen
class MeanRecall:
    """Bounds on a mean of recalls: a Beta quantile, after one miss is added to the smallest class."""

    hits: list[int]
    rows: list[int]

    def low(self, alpha: float, scale: float = 1) -> float:
        sizes = [rows * scale for rows in self.rows]
        # Among classes of one size, a miss costs most in that with the most hits.
        _, _, smallest = min(zip(sizes, map(neg, self.hits), range(len(sizes)), strict=True))
        sizes[smallest] += 1
        rates = [hits * scale / size for hits, size in zip(self.hits, sizes, strict=True)]
        variance = sum([rate * (1 - rate) / (size - 1) for rate, size in zip(rates, sizes, strict=True)])
        return beta_quantile(alpha, sum(rates) / len(rates), variance / len(rates) ** 2)

    def high(self, alpha: float, scale: float = 1) -> float:
        misses = [rows - hits for hits, rows in zip(self.hits, self.rows, strict=True)]
        return 1 - MeanRecall(misses, self.rows).low(alpha, scale)


def _mean_recall(summary: Summary, averaged: list[bool]) -> Estimate:
    hits = list(compress(summary.counts.correct.tolist(), averaged))
    rows = list(compress(summary.counts.support.tolist(), averaged))
    if min(rows) < FEWEST_FOR_MEAN_RECALL:
        return _mean(summary, recalls, averaged)
    return _mean(summary, recalls, averaged, MeanRecall(hits, rows))


def macro_recall(summary: Summary) -> Estimate:
    """The mean recall of all classes that occur, even if only as a prediction."""
    return _mean_recall(summary, summary.counts.averaged.tolist())


def balanced_accuracy(summary: Summary) -> Estimate:
    """The mean recall of the classes that have true rows."""
    return _mean_recall(summary, (summary.counts.support > 0).tolist())


def _dot(left: Integers, right: Integers) -> int:
    # In Python's integers: the square of a few billion rows overflows 64 bits.
    return sum(map(int.__mul__, left.tolist(), right.tolist()))


def _beyond_chance(counts: Counts) -> int:
    """Observed agreement less that expected by chance, times the square of the rows."""
    return int(counts.correct.sum()) * counts.rows - _dot(counts.support, counts.called)


def mcc(summary: Summary) -> Estimate:
    """The Matthews correlation coefficient. It is undefined if the labels or the predictions are all of one class."""
    counts = summary.counts.weighed
    rows = summary.counts.effective_sample_size()
    true_spread = counts.rows**2 - _dot(counts.support, counts.support)
    predicted_spread = counts.rows**2 - _dot(counts.called, counts.called)
    if not true_spread or not predicted_spread:
        return Estimate(None, rows)
    # The root is exact for a perfect square, and otherwise far finer than any threshold.
    root = math.isqrt(true_spread * predicted_spread * 10**60)
    return Estimate(Fraction(_beyond_chance(counts) * 10**30, root), rows)


def kappa(summary: Summary) -> Estimate:
    """Cohen's kappa. It is undefined if the labels and the predictions are all of the same class."""
    counts = summary.counts.weighed
    rows = summary.counts.effective_sample_size()
    chance_disagreement = counts.rows**2 - _dot(counts.support, counts.called)
    if not chance_disagreement:
        return Estimate(None, rows)
    return Estimate(Fraction(_beyond_chance(counts), chance_disagreement), rows)


def expected_cost(summary: Summary, costs: Costs) -> Estimate:
    """The mean cost of a row. Where no cost is stated, an error costs 1 and a right prediction 0."""
    counts = summary.counts.weighed
    if not counts.rows:
        return Estimate(None, 0)
    rows_by_cost = Counter[float]()
    for true, predicted, rows in zip(*(part.tolist() for part in counts.confusion), strict=True):
        stated = costs.get(counts.classes[true], {})
        cost = stated.get(counts.classes[predicted], float(true != predicted))
        rows_by_cost[cost] += rows
    total = sum(exact(cost) * rows for cost, rows in rows_by_cost.items())
    stated_costs = [cost for stated in costs.values() for cost in stated.values()]
    bounded_by = MeanCost(tuple(rows_by_cost), tuple(rows_by_cost.values()), largest=max([1.0, *stated_costs]))
    return Estimate(Fraction(total) / counts.rows, summary.counts.effective_sample_size(), bounded_by)
