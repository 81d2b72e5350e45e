"""Log loss, the Brier score and the expected calibration error."""

from fractions import Fraction

import numpy as np

from holdgate.frozen import frozen
from holdgate.metrics.estimate import Estimate
from holdgate.metrics.means import MeanCost, lower_mean
from holdgate.summary.cells import Floats
from holdgate.summary.losses import CALIBRATION_CELLS, MOST_LOG_LOSS, Losses
from holdgate.summary.summary import Summary

BINS = 10


def _losses(summary: Summary) -> Losses:
    assert summary.scores
    assert summary.scores.losses
    return summary.scores.losses


def _mean_loss(summary: Summary, table: Floats, largest: float) -> Estimate:
    rows, sums = table[:, table[0] > 0]
    if not len(rows):
        return Estimate(None, 0)
    bounds = MeanCost(tuple(sums / rows), tuple(rows), largest)
    return Estimate(Fraction(sums.sum() / rows.sum()), summary.counts.effective_sample_size(), bounds)


def log_loss(summary: Summary) -> Estimate:
    return _mean_loss(summary, _losses(summary).log, MOST_LOG_LOSS)


def brier(summary: Summary) -> Estimate:
    return _mean_loss(summary, _losses(summary).squared, _losses(summary).most_squared)


def calibration_cells(summary: Summary) -> tuple[Floats, Floats]:
    """The rows, and the sum of their probabilities, by outcome, bin, and cell within the bin."""
    rows, stated = _losses(summary).calibration.reshape(2, 2, BINS, CALIBRATION_CELLS // BINS)
    return rows, stated


@frozen(eq=False)
class _Calibration:
    """Bounds on the expected calibration error.

    `errors` has each cell's mean of outcome less probability, signed so that its bin's sum is positive.
    """

    errors: Floats
    rows: Floats

    def low(self, alpha: float, scale: float = 1) -> float:
        rows = self.rows * scale
        # What chance alone adds to the bins' errors. For the upper bound, that bias is on the safe side.
        noise = np.sqrt((rows * self.errors**2).sum(axis=(0, 2))).sum() / rows.sum()
        bound = lower_mean(np.append(self.errors, -1), np.append(rows, 1), alpha)
        return max(0.0, bound - float(noise))

    def high(self, alpha: float, scale: float = 1) -> float:
        return -lower_mean(np.append(-self.errors, -1), np.append(self.rows * scale, 1), alpha)


def ece(summary: Summary) -> Estimate:
    """The expected calibration error: how far each bin's probabilities are from its outcomes, weighted by its rows."""
    rows, stated = calibration_cells(summary)
    if not rows.any():
        return Estimate(None, 0)
    outcomes = np.array([0, 1])[:, None, None]
    residuals = rows * outcomes - stated
    by_bin = residuals.sum(axis=(0, 2), keepdims=True)
    signs = np.where(by_bin < -1e-9, -1, 1)
    errors = signs * residuals / np.where(rows > 0, rows, 1)
    value = Fraction(np.abs(by_bin).sum() / rows.sum())
    return Estimate(value, summary.counts.effective_sample_size(), _Calibration(errors, rows))
