"""The best value among slices less the worst, with bounds made from the slices' own (MOVER)."""

from collections.abc import Sequence

import numpy as np

from holdgate.frozen import frozen
from holdgate.metrics.estimate import Bounds, Estimate


@frozen
class _Gap:
    values: list[float]
    bounds: list[Bounds]
    # With groups, which may span slices, or with weights, a root of squares passed falsely up to 7.5% of the time.
    is_plain: bool

    def low(self, alpha: float, scale: float = 1) -> float:
        # Any one ordered pair can show a gap, so they share the risk.
        pairs = len(self.values) * (len(self.values) - 1)
        return max(0.0, self._widest(alpha / pairs, scale, upper=False))

    def high(self, alpha: float, scale: float = 1) -> float:
        return min(1.0, self._widest(alpha, scale, upper=True))

    def _widest(self, alpha: float, scale: float, *, upper: bool) -> float:
        """The largest upper, or lower, bound on one slice's value less another's."""
        values = np.array(self.values)
        down = values - [bounds.low(alpha, scale) for bounds in self.bounds]
        up = [bounds.high(alpha, scale) for bounds in self.bounds] - values
        if upper:
            sign = 1
            own_margin = up
            other_margin = down
        else:
            sign = -1
            own_margin = down
            other_margin = up
        combine = np.hypot if self.is_plain else np.add
        # Slices with the same value and margins give the same gaps, so one of them is enough.
        _, distinct = np.unique([values, own_margin, other_margin], axis=1, return_index=True)
        widest = []
        for place in distinct:
            gaps = values[place] - values + sign * combine(own_margin[place], other_margin)
            widest.append(float(np.delete(gaps, place).max()))
        return max(widest)


def gap_between(estimates: Sequence[Estimate], *, bounded: bool, is_plain: bool) -> Estimate:
    """The highest of the estimates less the lowest.

    It is undefined unless there are two or more, and each is defined. Its rows are those of the thinnest.
    """
    rows = min(estimate.rows for estimate in estimates)
    values = [estimate.value for estimate in estimates if estimate.value is not None]
    if len(values) < max(2, len(estimates)):
        return Estimate(None, rows)
    slice_bounds = [estimate.bounds for estimate in estimates if estimate.bounds]
    bounds = None
    if bounded and len(slice_bounds) == len(values):
        bounds = _Gap(list(map(float, values)), slice_bounds, is_plain)
    error = 2 * max(estimate.error for estimate in estimates)
    return Estimate(max(values) - min(values), rows, bounds, error=error)
