"""What probabilities lost on each row, and how often they came true, in equal cells that add up across batches."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from holdgate.frozen import frozen
from holdgate.summary.cells import Floats

# Unclipped, log loss has no bound.
LEAST_PROBABILITY = 1e-6
MOST_LOG_LOSS = -math.log(LEAST_PROBABILITY)
CALIBRATION_CELLS = 100
_LOSS_CELLS = 1_024
# A dozen passes over so many rows stay in the processor's cache.
_IN_CACHE = 32_768


@frozen(eq=False)
class Losses:
    """Histograms of the log loss, the squared error and the stated probability.

    Each table has two lines: the rows of each cell, and the sum of their values.
    """

    log: Floats
    squared: Floats
    most_squared: float
    # The cells of the rows in which a stated probability did not come true, and then of those in which it did.
    calibration: Floats

    @staticmethod
    def of_one(probability: Floats, is_positive: NDArray[np.bool_], weights: Floats | None) -> "Losses":
        """Summarise rows that have the probability of one of two classes."""
        if len(probability) > _IN_CACHE:
            parts = []
            for start in range(0, len(probability), _IN_CACHE):
                block = slice(start, start + _IN_CACHE)
                block_weights = None if weights is None else weights[block]
                parts.append(Losses.of_one(probability[block], is_positive[block], block_weights))
            return Losses.total(parts)
        # The probability of the true class: p for a positive, and 1 - p for a negative.
        of_truth = np.abs(probability - ~is_positive)
        return Losses._of(of_truth, np.square(1 - of_truth), 1, probability, is_positive, weights)

    @staticmethod
    def of_all(matrix: Floats, true: NDArray[np.intp], positive: int, weights: Floats | None) -> "Losses":
        """Summarise rows that have a probability for each class. With over two, calibration is the top one's."""
        # Rounding may leave a row a little over 1, which must not count in the model's favour.
        matrix = matrix / np.maximum(1, matrix.sum(axis=1, keepdims=True))
        rows = np.arange(len(matrix))
        of_truth = matrix[rows, true]
        squares_of_others = np.maximum(0, np.einsum("ij,ij->i", matrix, matrix) - of_truth**2)
        squared = squares_of_others + (1 - of_truth) ** 2
        if matrix.shape[1] == 2:
            return Losses._of(of_truth, squared / 2, 1, matrix[:, positive], true == positive, weights)
        top = matrix.argmax(axis=1)
        return Losses._of(of_truth, squared, 2, matrix[rows, top], top == true, weights)

    @staticmethod
    def _of(
        of_truth: Floats,
        squared: Floats,
        most_squared: float,
        stated: Floats,
        came_true: NDArray[np.bool_],
        weights: Floats | None,
    ) -> "Losses":
        def cells(values: Floats, most: float, size: int) -> NDArray[np.intp]:
            return np.clip(values * (size / most), 0, size - 1).astype(np.intp)

        def table(places: NDArray[np.intp], values: Floats, size: int) -> Floats:
            weighed = values if weights is None else values * weights
            return np.array([np.bincount(places, weights, size), np.bincount(places, weighed, size)], float)

        log = -np.log(np.maximum(of_truth, LEAST_PROBABILITY))
        by_outcome = cells(stated, 1, CALIBRATION_CELLS) + CALIBRATION_CELLS * came_true
        return Losses(
            table(cells(log, MOST_LOG_LOSS, _LOSS_CELLS), log, _LOSS_CELLS),
            table(cells(squared, most_squared, _LOSS_CELLS), squared, _LOSS_CELLS),
            most_squared,
            table(by_outcome, stated, 2 * CALIBRATION_CELLS),
        )

    @staticmethod
    def total(parts: Sequence["Losses"]) -> "Losses":
        """Add up the histograms of several sets of rows."""
        log = np.sum([part.log for part in parts], axis=0)
        squared = np.sum([part.squared for part in parts], axis=0)
        calibration = np.sum([part.calibration for part in parts], axis=0)
        return Losses(log, squared, parts[0].most_squared, calibration)
