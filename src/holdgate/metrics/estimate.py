"""A measured value, and how far it can be trusted."""

from fractions import Fraction
from typing import Protocol

from holdgate.frozen import frozen
from holdgate.metrics.quantiles import inverse_beta


class Bounds(Protocol):
    """One-sided bounds, each wrong at most `alpha` of the time.

    `scale` asks what they would be with that many times the rows, in the same proportions.
    """

    def low(self, alpha: float, scale: float = 1) -> float: ...
    def high(self, alpha: float, scale: float = 1) -> float: ...


@frozen
class Estimate:
    """A metric's value, with the effective sample size behind it (`rows`) and its bounds.

    `value` is exact, so that a gate never turns on a rounding error. It is None where undefined.
    """

    value: Fraction | None
    rows: int
    bounds: Bounds | None = None
    # For a rate: how many of the rows count towards it.
    hits: int | None = None
    # How far the value may be from the exact one, where scores were too many to keep apart.
    error: float = 0


def rounded(value: float | Fraction) -> Fraction:
    """Round to twelve decimals, since the last digits of a sum of floats depend on the order of the rows."""
    return Fraction(round(Fraction(value) * 10**12), 10**12)


def beta_quantile(probability: float, centre: float, variance: float) -> float:
    """A quantile of the Beta distribution that stands for a rate with this centre and variance."""
    if not 0 < centre < 1 or variance <= 0:
        return min(1.0, max(0.0, centre))
    size = centre * (1 - centre) / variance
    return inverse_beta(centre * size, (1 - centre) * size, probability)


def beta_point(probability: float, a: float, b: float) -> float:
    """A quantile of Beta(a, b)."""
    return beta_quantile(probability, a / (a + b), a * b / (a + b) ** 3)
