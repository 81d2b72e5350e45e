"""Bounds on a mean: a saddlepoint approximation to Gaffke's bound, after one worst-case row is added."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from holdgate.frozen import frozen
from holdgate.metrics.quantiles import inverse_normal
from holdgate.metrics.rates import added_group


def lower_mean(values: ArrayLike, counts: ArrayLike, alpha: float) -> float:
    """A lower bound on the mean of values that occur `counts` times, with the worst-case row already in.

    It is the t at which "the mean is at most t" has the p-value `alpha`.
    """
    weights = np.asarray(counts, dtype=float)
    points = np.asarray(values, dtype=float)[weights > 0]
    weights = weights[weights > 0]
    least = float(points.min())
    span = float(np.ptp(points))
    if span < 1e-15:
        return least
    above = (points - least) / span

    # The saddlepoint s for a mean of t makes 1 - s(v - t) proportional to v - pole, for a pole below every v.
    # Searching over the pole gives both s and t in closed form, where searching over t would nest two searches.
    def mean_at(gap: float) -> float:
        inverse = weights / (above + gap)
        return float(inverse @ above / inverse.sum())

    def score_at(log_gap: float) -> float:
        gap = math.exp(log_gap)
        mean = mean_at(gap)
        return _normal_score(above - mean, weights, -1 / (mean + gap))

    target = inverse_normal(alpha)
    if score_at(-200) >= target:
        return least
    log_gap = _root(lambda log_gap: score_at(log_gap) - target, -200, 40)
    return least + span * mean_at(math.exp(log_gap))


def _root(rising: Callable[[float], float], low: float, high: float) -> float:
    """Find where a rising function is 0, by bisection and then by a straight line.

    Importing scipy.optimize takes longer than a million rows do.
    """
    at_low = -math.inf
    at_high = math.inf
    while high - low > 1e-5:
        middle = (low + high) / 2
        at_middle = rising(middle)
        if at_middle < 0:
            low = middle
            at_low = at_middle
        else:
            high = middle
            at_high = at_middle
    if not math.isfinite(at_high - at_low):
        return low
    return low + (high - low) * at_low / (at_low - at_high)


def _normal_score(offsets: NDArray[np.float64], weights: NDArray[np.float64], slope: float) -> float:
    """The p-value as a z-score, by the saddlepoint formula w + log(u / w) / w. `slope` is the saddlepoint."""
    if weights @ offsets <= 0.001 * math.sqrt(weights @ offsets**2):
        return 0.0
    tilt = np.maximum(1 - slope * offsets, 1e-300)
    w = -math.sqrt(2 * max(float(weights @ np.log(tilt)), 1e-300))
    u = slope * math.sqrt(weights @ np.minimum(np.abs(offsets / tilt), 1e150) ** 2)
    return w + math.log(u / w) / w


@lru_cache(maxsize=100_000)
def _lower_difference(fixed: float, broken: float, same: float, alpha: float) -> float:
    return lower_mean((1, -1, 0), (fixed, broken + 1, same), alpha)


@frozen
class RateChange:
    """Bounds on the candidate's rate less the baseline's, on the same rows."""

    fixed: int
    broken: int
    rows: int

    def low(self, alpha: float, scale: float = 1) -> float:
        same = self.rows - self.fixed - self.broken
        return _lower_difference(self.fixed * scale, self.broken * scale, same * scale, alpha)

    def high(self, alpha: float, scale: float = 1) -> float:
        return -RateChange(self.broken, self.fixed, self.rows).low(alpha, scale)


@frozen(eq=False)
class GroupedChange:
    """Like `RateChange`, where rows err in groups. A group's gain is its rows fixed less its rows broken."""

    gains: NDArray[np.float64]
    sizes: NDArray[np.float64]
    largest: int = 0

    def low(self, alpha: float, scale: float = 1) -> float:
        added = added_group(self.sizes, self.largest)
        gains = np.append(self.gains, -added)
        sizes = np.append(self.sizes, added)
        times = np.append(np.full(len(self.sizes), float(scale)), 1)
        rows = times @ sizes
        change = times @ gains / rows
        pulls = (gains - change * sizes) / rows
        return max(-1.0, lower_of_groups(change, pulls, scale, alpha))

    def high(self, alpha: float, scale: float = 1) -> float:
        return -GroupedChange(-self.gains, self.sizes, self.largest).low(alpha, scale)


def lower_of_groups(centre: float, pulls: NDArray[np.float64], scale: float, alpha: float) -> float:
    """A lower bound on an estimate, from how far each group pulls it.

    The last pull is that of the added group, and the rest count `scale` times.
    """
    distinct, times = np.unique(pulls[:-1], return_counts=True)
    groups = scale * (len(pulls) - 1) + 1
    values = centre + groups * np.append(distinct, pulls[-1])
    return lower_mean(values, np.append(times * scale, 1), alpha)


@frozen
class MeanCost:
    """Bounds on the mean of costs that occur `counts` times, after a row of no cost or of the largest is added."""

    costs: tuple[float, ...]
    counts: tuple[float, ...]
    # The largest cost that any row could have, whether or not one did.
    largest: float

    def low(self, alpha: float, scale: float = 1) -> float:
        return lower_mean([*self.costs, 0], [*np.multiply(self.counts, scale), 1], alpha)

    def high(self, alpha: float, scale: float = 1) -> float:
        return -lower_mean(np.negative([*self.costs, self.largest]), [*np.multiply(self.counts, scale), 1], alpha)
