"""The order of one class's scores, in a bounded number of cells that add up across batches."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from holdgate.frozen import frozen
from holdgate.summary.cells import Floats, Integers, Mask, count_cells

MOST_CELLS = 65_536
_MOST_PAIRED_CELLS = 1_024


def _bits(number: float) -> int:
    return int(np.float64(number).view(np.int64))


_HALF = _bits(0.5)
_ONE = _bits(1)
# Smaller than the gap between 1 and any float under it.
_BELOW_ANY_GAP = 2.0**-54
_KEY_OF_ONE = 2 * _HALF - _bits(_BELOW_ANY_GAP)


def keys_of(scores: Floats) -> Integers:
    """Integers in the order of these sorted scores, as fine just under 1 as they are just over 0."""
    zero, half, one = scores.searchsorted([0, 0.5, 1])
    negative = -(-scores[:zero]).view(np.int64)
    # Adding 0 makes -0 into 0.
    under_half = (scores[zero:half] + 0.0).view(np.int64)
    under_one = 2 * _HALF - (1 - scores[half:one]).view(np.int64)
    from_one = np.minimum(scores[one:], 2.0**900).view(np.int64) + (_KEY_OF_ONE - _ONE)
    return np.concatenate([negative, under_half, under_one, from_one])


def at_or_above(rows: Floats) -> Floats:
    """For each cell of a ranking, the sum of its own rows and those of all higher cells."""
    return rows[::-1].cumsum()[::-1]


def _fewest_shift(keys: Integers, most: int) -> int:
    """How many low bits sorted keys must lose to leave at most so many distinct."""
    if len(keys) <= most:
        return 0
    steps = (keys[1:] ^ keys[:-1]).view(np.uint64)
    steps.partition(len(steps) - most)
    return int(steps[len(steps) - most]).bit_length()


def _starts(cells: Integers) -> NDArray[np.intp]:
    """Where each run of equal values begins."""
    return np.flatnonzero(np.concatenate([[True], cells[1:] != cells[:-1]]))


@frozen(eq=False)
class Ranking:
    """The positives and negatives in each cell of scores, from the lowest scores up.

    A cell's scores have the same key but for its last `shift` bits.
    """

    positives: Floats
    negatives: Floats
    least: Floats
    greatest: Floats
    shift: int = 0

    @staticmethod
    def of(scores: Floats, is_positive: Mask, weights: Floats | None = None, most: int = MOST_CELLS) -> "Ranking":
        """Sort the scores into at most `most` cells: the positives and the negatives apart, and then together."""
        sides = []
        for side, chosen in enumerate((is_positive, ~is_positive)):
            ordered = scores[chosen]
            if not len(ordered):
                continue
            ordered_weights = None
            if weights is not None:
                ordered_weights = weights[chosen][ordered.argsort()]
            ordered.sort()
            keys = keys_of(ordered)
            shift = _fewest_shift(keys, most)
            starts = _starts(keys >> shift)
            ends = np.append(starts[1:], len(ordered))
            rows = np.zeros((2, len(starts)))
            if ordered_weights is None:
                rows[side] = ends - starts
            else:
                rows[side] = np.add.reduceat(ordered_weights, starts)
            sides.append(Ranking(rows[0], rows[1], ordered[starts], ordered[ends - 1], shift))
        return Ranking.total(sides, most)

    @staticmethod
    def total(parts: Sequence["Ranking"], most: int = MOST_CELLS) -> "Ranking":
        """Add up the rankings of several sets of rows, merging neighbouring cells until at most `most` are left."""
        if len(parts) == 1:
            return parts[0]
        least = np.concatenate([part.least for part in parts])
        order = least.argsort(kind="stable")
        least = least[order]
        greatest = np.concatenate([part.greatest for part in parts])[order]
        positives = np.concatenate([part.positives for part in parts])[order]
        negatives = np.concatenate([part.negatives for part in parts])[order]
        keys = keys_of(least)
        shift = max(_fewest_shift(keys, most), *(part.shift for part in parts))
        starts = _starts(keys >> shift)
        return Ranking(
            positives=np.add.reduceat(positives, starts),
            negatives=np.add.reduceat(negatives, starts),
            least=least[starts],
            greatest=np.maximum.reduceat(greatest, starts),
            shift=shift,
        )

    def mirrored(self) -> "Ranking":
        """The ranking of the other of two classes. It is for reading, and cannot be added to."""
        return Ranking(self.negatives[::-1], self.positives[::-1], -self.greatest[::-1], -self.least[::-1], self.shift)


@frozen(eq=False)
class PairedRanking:
    """Rows by their cell in a coarse ranking of each model, which tells how far the two rank alike."""

    cells: dict[str, Integers]
    count: Integers
    shifts: dict[str, int]

    @staticmethod
    def of(candidate: Floats, baseline: Floats, is_positive: Mask) -> "PairedRanking":
        """Count the rows by the cells of both models' scores."""
        cells = {"positive": is_positive.astype(np.int64)}
        for model, scores in (("candidate", candidate), ("baseline", baseline)):
            order = scores.argsort()
            cells[model] = np.empty(len(scores), np.int64)
            cells[model][order] = keys_of(scores[order])
        row_by_row = PairedRanking(cells, np.ones(len(candidate), np.int64), {"candidate": 0, "baseline": 0})
        return PairedRanking.total([row_by_row])

    @staticmethod
    def total(parts: Sequence["PairedRanking"]) -> "PairedRanking":
        """Add up several sets of rows, merging each model's cells until they are few enough."""
        cells = {"positive": np.concatenate([part.cells["positive"] for part in parts])}
        shifts = {}
        for model in ("candidate", "baseline"):
            shift = max(part.shifts[model] for part in parts)
            keys = np.concatenate([part.cells[model] >> (shift - part.shifts[model]) for part in parts])
            further = _fewest_shift(np.sort(keys), _MOST_PAIRED_CELLS)
            cells[model] = keys >> further
            shifts[model] = shift + further
        cells, count, _ = count_cells(cells, np.concatenate([part.count for part in parts]))
        return PairedRanking(cells, count, shifts)

    def swapped(self) -> "PairedRanking":
        """The same rows with the two models swapped."""
        cells = self.cells | {"candidate": self.cells["baseline"], "baseline": self.cells["candidate"]}
        shifts = {"candidate": self.shifts["baseline"], "baseline": self.shifts["candidate"]}
        return PairedRanking(cells, self.count, shifts)
