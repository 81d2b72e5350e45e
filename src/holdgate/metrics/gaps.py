"""The best value among slices less the worst, with bounds made from the slices' own (MOVER)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from holdgate.metrics.estimate import Bounds, Estimate


@dataclass(frozen=True)
class _Gap:
    values: list[float]
    bounds: list[Bounds]
    # With groups, which may span slices, or with weights, a root of squares passed falsely up to 7.5% of the time.
    is_plain: bool

    def low(self, alpha: float, scale: float = 1) -> float:
        # Any one ordered pair can show a gap, so they share the risk.
        pairs = len(self.values) * (len(self.values) - 1)
        return max(0.0, self._widest(alpha / pairs, scale, -1))

    def high(self, alpha: float, scale: float = 1) -> float:
        return min(1.0, self._widest(alpha, scale, 1))

    def _widest(self, alpha: float, scale: float, side: int) -> float:
        values = np.array(self.values)
        down = values - [one.low(alpha, scale) for one in self.bounds]
        up = [one.high(alpha, scale) for one in self.bounds] - values
        own, other = (up, down) if side > 0 else (down, up)
        joined = np.hypot if self.is_plain else np.add
        _, unlike = np.unique([values, own, other], axis=1, return_index=True)
        return max(
            float(np.delete(values[place] - values + side * joined(own[place], other), place).max()) for place in unlike
        )


def gap_between(estimates: Sequence[Estimate], *, bounded: bool, is_plain: bool) -> Estimate:
    """Undefined unless there are two or more, and each is defined. Its rows are those of the thinnest."""
    values, rows = [one.value for one in estimates if one.value is not None], min(one.rows for one in estimates)
    if len(values) < max(2, len(estimates)):
        return Estimate(None, rows)
    bounds = [one.bounds for one in estimates if one.bounds]
    gap = _Gap(list(map(float, values)), bounds, is_plain) if bounded and len(bounds) == len(values) else None
    return Estimate(max(values) - min(values), rows, gap, error=2 * max(one.error for one in estimates))
