"""Bounds on a share of rows: recall, precision, accuracy and top-k, and F1 by way of the Jaccard index."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from holdgate.frozen import frozen
from holdgate.metrics.estimate import Bounds, beta_point, beta_quantile
from holdgate.metrics.quantiles import inverse_beta


@lru_cache(maxsize=100_000)
def _clopper_pearson(hits: float, misses: float, alpha: float) -> float:
    if not hits:
        return 0.0
    return inverse_beta(hits, misses + 1, alpha)


@frozen
class Rate:
    """Clopper-Pearson bounds on a share of independent rows."""

    hits: int
    rows: int

    def low(self, alpha: float, scale: float = 1) -> float:
        return _clopper_pearson(self.hits * scale, (self.rows - self.hits) * scale, alpha)

    def high(self, alpha: float, scale: float = 1) -> float:
        return 1 - Rate(self.rows - self.hits, self.rows).low(alpha, scale)


@frozen(eq=False)
class GroupedRate:
    """Bounds on a share of rows that come in groups.

    Rows of one group err together, so the variance is taken between groups, with one worst group added.
    """

    hits: NDArray[np.float64]
    sizes: NDArray[np.float64]
    largest: int = 0

    def low(self, alpha: float, scale: float = 1) -> float:
        added = added_group(self.sizes, self.largest)
        rows = scale * self.sizes.sum() + added
        rate = scale * self.hits.sum() / rows
        spread = scale * ((self.hits - rate * self.sizes) ** 2).sum() + (rate * added) ** 2
        return beta_quantile(alpha, rate, spread / rows**2)

    def high(self, alpha: float, scale: float = 1) -> float:
        return 1 - GroupedRate(self.sizes - self.hits, self.sizes, self.largest).low(alpha, scale)


@frozen
class WeightedRate:
    """Bounds on a share of weighted rows. With equal weights they are Clopper-Pearson.

    Each is a ratio of gamma bounds, after the heaviest possible miss is added. `hits` and `misses` each have the sum
    of their weights, the sum of their squares, and the largest weight that they could have had.
    """

    hits: tuple[float, ...]
    misses: tuple[float, ...]

    def low(self, alpha: float, scale: float = 1) -> float:
        hit = self.hits[0] * scale
        hit_squares = self.hits[1] * scale
        added = self.misses[2]
        missed = self.misses[0] * scale + added
        missed_squares = self.misses[1] * scale + added**2
        if not hit_squares:
            return 0.0
        share = beta_point(alpha, hit**2 / hit_squares, missed**2 / missed_squares)
        above = share * hit_squares / hit
        return above / (above + (1 - share) * missed_squares / missed)

    def high(self, alpha: float, scale: float = 1) -> float:
        return 1 - WeightedRate(self.misses, self.hits).low(alpha, scale)


@frozen
class F1FromJaccard:
    """Bounds on F1, which rises with the Jaccard index. That is a share of rows, which F1 is not."""

    jaccard: Bounds

    def low(self, alpha: float, scale: float = 1) -> float:
        return _f1(self.jaccard.low(alpha, scale))

    def high(self, alpha: float, scale: float = 1) -> float:
        return _f1(self.jaccard.high(alpha, scale))


def added_group(sizes: NDArray[np.float64], largest: int) -> float:
    """The rows of the worst group that a bound adds: those of the largest that can occur.

    Where that is unknown, it is the size of the group that a row picked at random is in, on average.
    """
    if largest:
        return float(largest)
    return float((sizes**2).sum() / sizes.sum())


def _f1(jaccard: float) -> float:
    return 2 * jaccard / (1 + jaccard)
