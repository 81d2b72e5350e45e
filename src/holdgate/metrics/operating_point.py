"""Picking a threshold on validation, with enough to spare that the gate is likely to pass on the test set."""

import bisect
import math

import numpy as np
import scipy

from holdgate.metrics.rates import Rate, WeightedRate
from holdgate.summary.ranking import Ranking

CHANCE = 0.9


def allowed_misses(target: float, rows: int, alpha: float) -> int:
    """The most misses among so many positives with which the lower bound reaches the target; -1 if none do."""
    return bisect.bisect(range(rows + 1), False, key=lambda missed: Rate(rows - missed, rows).low(alpha) < target) - 1


def chance_of_at_most(misses: int, test: int, passed_over: int, validation: int) -> float:
    """With the threshold just above so many validation positives, the misses on the test set are beta-binomial."""
    a, b, k = passed_over + 1, validation - passed_over, np.arange(misses + 1)
    ways = -math.log(test + 1) - scipy.special.betaln(test - k + 1, k + 1)
    return float(np.exp(ways + scipy.special.betaln(k + a, test - k + b) - scipy.special.betaln(a, b)).sum())


def spare_positives(target: float, positives: int, ratio: float, alpha: float) -> int:
    """How many validation positives the threshold may leave below it; -1 if there are too few for any."""
    test = round(positives * ratio)
    if (misses := allowed_misses(target, test, alpha)) < 0:
        return -1
    return (
        bisect.bisect(range(positives), False, key=lambda j: chance_of_at_most(misses, test, j, positives) < CHANCE) - 1
    )


def positives_needed(target: float, ratio: float, alpha: float) -> int:
    positives = 8
    while spare_positives(target, positives, ratio, alpha) < 0 and positives < 10**9:
        positives += max(1, positives // 20)
    return positives


def for_recall(ranking: Ranking, target: float, ratio: float, alpha: float, unit: float = 1) -> float | None:
    """`ratio` is the test set's size over validation's. Under weights, `unit` is that of the heaviest positive."""
    positives = ranking.positives / unit
    if (spare := spare_positives(target, int(positives.sum() + 1e-6), ratio, alpha)) < 0:
        return None
    return float(ranking.least[np.searchsorted(positives.cumsum(), spare + 1e-6, side="right")])


def for_precision(
    ranking: Ranking, target: float, ratio: float, alpha: float, units: tuple[float, float] = (1, 1)
) -> float | None:
    """The lowest threshold that reaches the target with room for the luck of both sets."""
    z = scipy.special.ndtri(alpha) / math.sqrt(ratio) - scipy.special.ndtri(CHANCE) * math.sqrt(1 + 1 / ratio)
    strict = float(scipy.special.ndtr(z))
    right, wrong = (rows[::-1].cumsum()[::-1] for rows in (ranking.positives, ranking.negatives))
    for cell in np.flatnonzero((right > target * (right + wrong)) & (ranking.positives > 0)).tolist():
        hits, misses = ((rows[cell], rows[cell] * unit, unit) for rows, unit in zip((right, wrong), units, strict=True))
        if WeightedRate(hits, misses).low(strict) >= target:
            return float(ranking.least[cell])
    return None
