"""A search of columns, singly and in pairs, for rows that are wrong more often than luck allows.

Each slice has an exact binomial test against the error rate of all rows. Bonferroni's correction counts every slice
that could have been tried, with half of the risk for single columns and half for pairs.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import scipy
from numpy.typing import NDArray

from holdgate.summary.binned import Binned

RISK = 0.05
MOST_FINDINGS = 5
_FEWEST_ROWS = 10
_LEAST_RATIO = 1.25
_MOST_PAIRED = 25
_MOST_KEPT = 60

_Mask = NDArray[np.bool_]
_Numbers = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Condition:
    """The rows whose code is from `first` to `last`."""

    binned: Binned
    first: int
    last: int

    def mask(self) -> _Mask:
        return (self.binned.codes >= self.first) & (self.binned.codes <= self.last)


@dataclass(frozen=True)
class Suspect:
    where: tuple[Condition, ...]
    surprise: float
    # What its p-value must be under.
    level: float

    def mask(self) -> _Mask:
        return np.asarray(np.logical_and.reduce([condition.mask() for condition in self.where]))


def find_weak_slices(columns: Sequence[Binned], wrong: _Mask, counted: _Mask) -> list[Suspect]:
    """Only the `counted` rows are evidence. A later finding must stand without the rows of the earlier ones."""
    suspects = sorted(_suspects(columns, wrong, counted), key=lambda one: -one.surprise)[:_MOST_KEPT]
    masks, left, found = [one.mask() for one in suspects], counted.copy(), list[Suspect]()
    while suspects and len(found) < MOST_FINDINGS and (wrong & left).any():
        errors_left = wrong & left
        rows, errors = (
            np.array([np.count_nonzero(mask & part) for mask in masks], float) for part in (left, errors_left)
        )
        whole = int(left.sum()), int(errors_left.sum())
        is_weak = _is_weak(rows, errors, *whole, np.array([one.level for one in suspects]))
        if not is_weak.any():
            break
        # Among so many pairs, one that trims a weak slice by luck would often look a little better than the slice.
        merit = _surprise(rows, errors, *whole) + np.log([one.level for one in suspects])
        best = int(np.where(is_weak, merit, -np.inf).argmax())
        found.append(suspects[best])
        left &= ~masks[best]
    return found


def _suspects(columns: Sequence[Binned], wrong: _Mask, counted: _Mask) -> Iterator[Suspect]:
    """The most surprising slice of each column and of each pair, if it is weak."""
    chosen = slice(None) if counted.all() else counted
    codes, marks = [column.codes[chosen] for column in columns], wrong[chosen].view(np.uint8)
    whole, spans = (len(marks), int(marks.sum())), [_spans(column) for column in columns]
    if not 0 < whole[1] < whole[0]:
        return
    covers = [
        ((span[:, :1] <= np.arange(column.size)) & (np.arange(column.size) <= span[:, 1:])).astype(float)
        for column, span in zip(columns, spans, strict=True)
    ]
    singles = sum(map(len, spans))
    pairs = (singles**2 - sum(len(span) ** 2 for span in spans)) // 2
    marked = [(2 * own + marks).astype(np.uint16) for own in codes]

    def best_of(places: tuple[int, ...], tried: int) -> tuple[float, Suspect | None]:
        sizes = [columns[place].size for place in places]
        cells = (
            marked[places[-1]] if len(places) == 1 else codes[places[0]] * np.uint16(2 * sizes[1]) + marked[places[1]]
        )
        table = np.moveaxis(np.bincount(cells, minlength=2 * math.prod(sizes)).reshape(*sizes, 2), -1, 0)
        right, errors = (table if len(places) == 1 else covers[places[0]] @ table) @ covers[places[-1]].T
        surprise = _surprise(right + errors, errors, *whole)
        at, level = np.unravel_index(surprise.argmax(), surprise.shape), RISK / (2 if pairs else 1) / tried
        if not _is_weak(right[at] + errors[at], errors[at], *whole, level):
            return surprise[at], None
        where = (
            Condition(columns[place], *spans[place][index].tolist()) for place, index in zip(places, at, strict=True)
        )
        return surprise[at], Suspect(tuple(where), surprise[at], level)

    alone = {place: best_of((place,), singles) for place in range(len(columns)) if len(spans[place])}
    promising = sorted(alone, key=lambda place: -alone[place][0])[:_MOST_PAIRED]
    together = [best_of(places, pairs) for places in combinations(sorted(promising), 2)]
    yield from (suspect for _, suspect in (*alone.values(), *together) if suspect)


def _spans(column: Binned) -> NDArray[np.intp]:
    """Each run of ranges but the whole, and each value."""
    ranges = column.ranges
    runs = [(first, last) for first in range(ranges) for last in range(first, ranges) if last - first < ranges - 1]
    return np.array([*runs, *((code, code) for code in range(ranges, column.size - 1))], np.intp).reshape(-1, 2)


def _surprise(rows: _Numbers, errors: _Numbers, all_rows: int, all_errors: int) -> _Numbers:
    """The log-likelihood ratio of a higher error rate in the slice than outside it. It only ranks the slices."""

    def likelihood(wrong: _Numbers, of: _Numbers) -> _Numbers:
        xlogy = scipy.special.xlogy
        return np.asarray(xlogy(wrong, wrong) + xlogy(of - wrong, of - wrong) - xlogy(of, of))

    apart = likelihood(errors, rows) + likelihood(all_errors - errors, all_rows - rows)
    together = likelihood(np.array(all_errors, float), np.array(all_rows, float))
    return np.where(_is_worse(rows, errors, all_rows, all_errors), apart - together, 0)


def _is_worse(rows: _Numbers, errors: _Numbers, all_rows: int, all_errors: int) -> _Mask:
    return np.asarray(
        (rows >= _FEWEST_ROWS) & (errors * (all_rows - rows) > _LEAST_RATIO * (all_errors - errors) * rows)
    )


def _is_weak(rows: _Numbers, errors: _Numbers, all_rows: int, all_errors: int, level: float | _Numbers) -> _Mask:
    chance = scipy.special.betainc(np.maximum(errors, 1), rows - errors + 1, all_errors / all_rows)
    return np.asarray(_is_worse(rows, errors, all_rows, all_errors) & (chance <= level))
