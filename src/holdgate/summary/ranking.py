"""The order of one class's scores, in a bounded number of cells that add up across batches."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from holdgate.summary.cells import Floats, Integers, Mask, count_cells

MOST_CELLS = 65_536
_MOST_PAIRED_CELLS = 1_024


def _bits(number: float) -> int:
    return int(np.float64(number).view(np.int64))


_HALF, _ONE, _BELOW_ANY_GAP = _bits(0.5), _bits(1), 2.0**-54
_KEY_OF_ONE = 2 * _HALF - _bits(_BELOW_ANY_GAP)


def keys_of(scores: Floats) -> Integers:
    """Integers in the order of these sorted scores, as fine just under 1 as they are just over 0."""
    zero, half, one = scores.searchsorted([0, 0.5, 1])
    pieces = (
        -(-scores[:zero]).view(np.int64),
        # Adding 0 makes -0 into 0.
        (scores[zero:half] + 0.0).view(np.int64),
        2 * _HALF - (1 - scores[half:one]).view(np.int64),
        np.minimum(scores[one:], 2.0**900).view(np.int64) + (_KEY_OF_ONE - _ONE),
    )
    return np.concatenate(pieces)


def _fewest_shift(keys: Integers, most: int) -> int:
    """How many low bits sorted keys must lose to leave at most so many distinct."""
    if len(keys) <= most:
        return 0
    steps = (keys[1:] ^ keys[:-1]).view(np.uint64)
    steps.partition(len(steps) - most)
    return int(steps[len(steps) - most]).bit_length()


def _starts(cells: Integers) -> NDArray[np.intp]:
    return np.flatnonzero(np.concatenate([[True], cells[1:] != cells[:-1]]))


@dataclass(frozen=True, eq=False)
class Ranking:
    """Cells from the lowest scores up. A cell's scores have the same key but for its last `shift` bits."""

    positives: Floats
    negatives: Floats
    least: Floats
    greatest: Floats
    shift: int = 0

    @staticmethod
    def of(scores: Floats, is_positive: Mask, weights: Floats | None = None, most: int = MOST_CELLS) -> "Ranking":
        sides = []
        for side, chosen in enumerate((is_positive, ~is_positive)):
            if not len(ordered := scores[chosen]):
                continue
            order = None if weights is None else ordered.argsort()
            ordered.sort()
            keys = keys_of(ordered)
            starts = _starts(keys >> (shift := _fewest_shift(keys, most)))
            ends, rows = np.append(starts[1:], len(ordered)), np.zeros((2, len(starts)))
            rows[side] = ends - starts if weights is None else np.add.reduceat(weights[chosen][order], starts)
            sides.append(Ranking(rows[0], rows[1], ordered[starts], ordered[ends - 1], shift))
        return Ranking.total(sides, most)

    @staticmethod
    def total(parts: Sequence["Ranking"], most: int = MOST_CELLS) -> "Ranking":
        if len(parts) == 1:
            return parts[0]
        order = np.concatenate([part.least for part in parts]).argsort(kind="stable")
        positives, negatives, least, greatest = (
            np.concatenate([getattr(part, name) for part in parts])[order]
            for name in ("positives", "negatives", "least", "greatest")
        )
        keys = keys_of(least)
        shift = max(_fewest_shift(keys, most), *(part.shift for part in parts))
        starts = _starts(keys >> shift)
        sums = np.add.reduceat(positives, starts), np.add.reduceat(negatives, starts)
        return Ranking(*sums, least[starts], np.maximum.reduceat(greatest, starts), shift)

    def mirrored(self) -> "Ranking":
        """That of the other of two classes. It is for reading, and cannot be added to."""
        return Ranking(self.negatives[::-1], self.positives[::-1], -self.greatest[::-1], -self.least[::-1], self.shift)


@dataclass(frozen=True, eq=False)
class PairedRanking:
    """Rows by their cell in a coarse ranking of each model, which tells how far the two rank alike."""

    cells: dict[str, Integers]
    count: Integers
    shifts: dict[str, int]

    @staticmethod
    def of(ours: Floats, theirs: Floats, is_positive: Mask) -> "PairedRanking":
        cells = {"positive": is_positive.astype(np.int64)}
        for model, scores in (("ours", ours), ("theirs", theirs)):
            order, cells[model] = scores.argsort(), np.empty(len(scores), np.int64)
            cells[model][order] = keys_of(scores[order])
        return PairedRanking.total([PairedRanking(cells, np.ones(len(ours), np.int64), {"ours": 0, "theirs": 0})])

    @staticmethod
    def total(parts: Sequence["PairedRanking"]) -> "PairedRanking":
        cells, shifts = {"positive": np.concatenate([part.cells["positive"] for part in parts])}, {}
        for model in ("ours", "theirs"):
            shift = max(part.shifts[model] for part in parts)
            keys = np.concatenate([part.cells[model] >> (shift - part.shifts[model]) for part in parts])
            further = _fewest_shift(np.sort(keys), _MOST_PAIRED_CELLS)
            cells[model], shifts[model] = keys >> further, shift + further
        return PairedRanking(*count_cells(cells, np.concatenate([part.count for part in parts]))[:2], shifts)

    def swapped(self) -> "PairedRanking":
        cells = self.cells | {"ours": self.cells["theirs"], "theirs": self.cells["ours"]}
        return PairedRanking(cells, self.count, {"ours": self.shifts["theirs"], "theirs": self.shifts["ours"]})
