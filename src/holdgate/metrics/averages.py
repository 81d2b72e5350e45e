"""Metrics of the whole confusion matrix: averages over the classes, agreement beyond chance, and cost."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import compress, count
from operator import neg
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from holdgate.config.fields import exact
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
    """As in scikit-learn with zero_division=0, an undefined ratio counts as 0."""
    rows, (aboves, belows) = summary.counts.worth(), ratio(summary.by_class.weighed)
    if not rows or not any(weights):
        return Estimate(None, rows)
    if summary.counts.weights is not None:
        return Estimate(Fraction(np.average(aboves / np.maximum(belows, 1), weights=np.array(weights, float))), rows)
    by_denominator: dict[int, int] = {}
    for weight, above, below in zip(weights, aboves.tolist(), belows.tolist(), strict=True):
        if above:
            by_denominator[below] = by_denominator.get(below, 0) + weight * above
    common = math.lcm(*by_denominator)
    total = sum([above * (common // below) for below, above in by_denominator.items()])
    return Estimate(Fraction(total, common * sum(weights)), rows, bounded_by)


def macro(summary: Summary, ratio: Ratio, bounded_by: Bounds | None = None) -> Estimate:
    return _mean(summary, ratio, summary.by_class.averaged.tolist(), bounded_by)


def weighted(summary: Summary, ratio: Ratio) -> Estimate:
    return _mean(summary, ratio, summary.by_class.weighed.support.tolist())


def micro(summary: Summary, ratio: Ratio, bounded_by: Bounds | None = None) -> Estimate:
    above, below = (sum(part.tolist()) for part in ratio(summary.by_class.weighed))
    return Estimate(Fraction(above, below), summary.counts.worth(), bounded_by) if below else Estimate(None, 0)


def macro_f1(summary: Summary) -> Estimate:
    return macro(summary, f1s, bounds.MacroF1(summary.counts) if bounds.has_bounds(summary.counts) else None)


def macro_f1_change(summary: Summary) -> Bounds | None:
    counts = summary.counts
    return bounds.MacroF1Change(counts) if bounds.has_bounds(counts) and bounds.has_bounds(counts.of_baseline) else None


@dataclass(frozen=True)
class MeanRecall:
    """A Beta quantile, after one miss is added to the smallest class."""

    hits: list[int]
    rows: list[int]

    def low(self, alpha: float, scale: float = 1) -> float:
        sizes = [rows * scale for rows in self.rows]
        sizes[min(zip(sizes, map(neg, self.hits), count(), strict=False))[2]] += 1
        rates = [hits * scale / size for hits, size in zip(self.hits, sizes, strict=True)]
        variance = sum([rate * (1 - rate) / (size - 1) for rate, size in zip(rates, sizes, strict=True)])
        return beta_quantile(alpha, sum(rates) / len(rates), variance / len(rates) ** 2)

    def high(self, alpha: float, scale: float = 1) -> float:
        misses = [rows - hits for hits, rows in zip(self.hits, self.rows, strict=True)]
        return 1 - MeanRecall(misses, self.rows).low(alpha, scale)


def _mean_recall(summary: Summary, averaged: tuple[bool, ...]) -> Estimate:
    hits, rows = (list(compress(part.tolist(), averaged)) for part in recalls(summary.counts))
    return _mean(summary, recalls, averaged, MeanRecall(hits, rows) if min(rows) >= FEWEST_FOR_MEAN_RECALL else None)


def macro_recall(summary: Summary) -> Estimate:
    return _mean_recall(summary, tuple(summary.counts.averaged.tolist()))


def balanced_accuracy(summary: Summary) -> Estimate:
    return _mean_recall(summary, tuple((summary.counts.support > 0).tolist()))


def _dot(left: Integers, right: Integers) -> int:
    # In Python's integers: the square of a few billion rows overflows 64 bits.
    return sum(map(int.__mul__, left.tolist(), right.tolist()))


def _beyond_chance(counts: Counts) -> int:
    return int(counts.correct.sum()) * counts.rows - _dot(counts.support, counts.called)


def mcc(summary: Summary) -> Estimate:
    counts = summary.counts.weighed
    spread = math.prod(counts.rows**2 - _dot(margin, margin) for margin in (counts.support, counts.called))
    # The root is exact for a perfect square, and otherwise far finer than any threshold.
    value = Fraction(_beyond_chance(counts) * 10**30, math.isqrt(spread * 10**60)) if spread else None
    return Estimate(value, summary.counts.worth())


def kappa(summary: Summary) -> Estimate:
    counts = summary.counts.weighed
    room = counts.rows**2 - _dot(counts.support, counts.called)
    return Estimate(Fraction(_beyond_chance(counts), room) if room else None, summary.counts.worth())


def expected_cost(summary: Summary, costs: Costs) -> Estimate:
    counts, rows_by_cost = summary.counts.weighed, Counter[float]()
    for true, predicted, rows in zip(*(part.tolist() for part in counts.confusion), strict=True):
        stated = costs.get(counts.classes[true], {})
        rows_by_cost[stated.get(counts.classes[predicted], float(true != predicted))] += rows
    if not counts.rows:
        return Estimate(None, 0)
    total = sum(exact(cost) * rows for cost, rows in rows_by_cost.items())
    largest = max([1.0, *(cost for stated in costs.values() for cost in stated.values())])
    bounded_by = MeanCost(tuple(rows_by_cost), tuple(rows_by_cost.values()), largest)
    return Estimate(Fraction(total) / counts.rows, summary.counts.worth(), bounded_by)
