"""A search of columns, singly and in pairs, for rows that are wrong more often than luck allows.

Each slice has an exact binomial test against the error rate of all rows. Bonferroni's correction counts every slice
that could have been tried, with half of the risk for single columns and half for pairs.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import scipy
from numpy.typing import NDArray

from holdgate.frozen import frozen
from holdgate.summary.binned import Binned

RISK = 0.05
MOST_FINDINGS = 5
_FEWEST_ROWS = 10
_LEAST_RATIO = 1.25
_MOST_PAIRED = 25
_MOST_KEPT = 60

_Mask = NDArray[np.bool_]
_Numbers = NDArray[np.float64]


@frozen(eq=False)
class Condition:
    """The rows whose code is from `first` to `last`."""

    binned: Binned
    first: int
    last: int

    def mask(self) -> _Mask:
        return (self.binned.codes >= self.first) & (self.binned.codes <= self.last)


@frozen
class Suspect:
    """The rows that meet one or two conditions, and that seem to be wrong too often."""

    where: tuple[Condition, ...]
    surprise: float
    # What its p-value must be under.
    level: float

    def mask(self) -> _Mask:
        return np.asarray(np.logical_and.reduce([condition.mask() for condition in self.where]))


def find_weak_slices(columns: Sequence[Binned], wrong: _Mask, counted: _Mask) -> list[Suspect]:
    """Find the slices with too many wrong rows, the clearest first.

    Only the `counted` rows are evidence. A later finding must stand without the rows of the earlier ones.
    """
    suspects = sorted(_suspects(columns, wrong, counted), key=lambda suspect: -suspect.surprise)[:_MOST_KEPT]
    masks = [suspect.mask() for suspect in suspects]
    levels = np.array([suspect.level for suspect in suspects])
    rows_left = counted.copy()
    findings: list[Suspect] = []
    while suspects and len(findings) < MOST_FINDINGS and (wrong & rows_left).any():
        errors_left = wrong & rows_left
        rows = np.array([np.count_nonzero(mask & rows_left) for mask in masks], float)
        errors = np.array([np.count_nonzero(mask & errors_left) for mask in masks], float)
        all_rows = int(rows_left.sum())
        all_errors = int(errors_left.sum())
        is_weak = _is_weak(rows, errors, all_rows, all_errors, levels)
        if not is_weak.any():
            break
        # Among so many pairs, one that trims a weak slice by luck would often look a little better than the slice.
        merit = _surprise(rows, errors, all_rows, all_errors) + np.log(levels)
        best = int(np.where(is_weak, merit, -np.inf).argmax())
        findings.append(suspects[best])
        rows_left &= ~masks[best]
    return findings


def _suspects(columns: Sequence[Binned], wrong: _Mask, counted: _Mask) -> Iterator[Suspect]:
    """The most surprising slice of each column and of each pair, if it is weak."""
    chosen = slice(None) if counted.all() else counted
    is_wrong = wrong[chosen].view(np.uint8)
    all_rows = len(is_wrong)
    all_errors = int(is_wrong.sum())
    if not 0 < all_errors < all_rows:
        return
    codes = [column.codes[chosen] for column in columns]
    # A row's code and whether it is wrong, in one number, so that one count gives both.
    marked = [(2 * column_codes + is_wrong).astype(np.uint16) for column_codes in codes]
    spans = [_spans(column) for column in columns]
    covers = [_cover(column, column_spans) for column, column_spans in zip(columns, spans, strict=True)]
    singles = sum(map(len, spans))
    pairs = (singles**2 - sum(len(column_spans) ** 2 for column_spans in spans)) // 2
    risk = RISK / 2 if pairs else RISK

    def right_and_wrong(places: tuple[int, ...]) -> _Numbers:
        """The right rows and the wrong rows of each span of one column, or of each pair of spans of two."""
        sizes = [columns[place].size for place in places]
        cells = marked[places[-1]]
        if len(places) == 2:
            cells = codes[places[0]] * np.uint16(2 * sizes[1]) + cells
        by_code = np.bincount(cells, minlength=2 * math.prod(sizes)).reshape(*sizes, 2)
        table: NDArray[np.number] = np.moveaxis(by_code, -1, 0)
        if len(places) == 2:
            table = covers[places[0]] @ table
        return np.asarray(table @ covers[places[-1]].T)

    def best_of(places: tuple[int, ...], tried: int) -> tuple[float, Suspect | None]:
        """The greatest surprise in these columns, and its slice if that is weak."""
        right, errors = right_and_wrong(places)
        surprise = _surprise(right + errors, errors, all_rows, all_errors)
        best = np.unravel_index(surprise.argmax(), surprise.shape)
        level = risk / tried
        if not _is_weak(right[best] + errors[best], errors[best], all_rows, all_errors, level):
            return surprise[best], None
        where = []
        for place, span in zip(places, best, strict=True):
            first, last = spans[place][span].tolist()
            where.append(Condition(columns[place], first, last))
        return surprise[best], Suspect(tuple(where), surprise[best], level)

    alone = {place: best_of((place,), singles) for place in range(len(columns)) if len(spans[place])}
    promising = sorted(alone, key=lambda place: -alone[place][0])[:_MOST_PAIRED]
    together = [best_of(places, pairs) for places in combinations(sorted(promising), 2)]
    for _, suspect in (*alone.values(), *together):
        if suspect:
            yield suspect


def _spans(column: Binned) -> NDArray[np.intp]:
    """The first and last code of each slice to try: each run of ranges but the whole, and each value."""
    ranges = column.ranges
    runs = [(first, last) for first in range(ranges) for last in range(first, ranges) if last - first < ranges - 1]
    values = [(code, code) for code in range(ranges, column.size - 1)]
    return np.array(runs + values, np.intp).reshape(-1, 2)


def _cover(column: Binned, spans: NDArray[np.intp]) -> _Numbers:
    """Spans by codes, with 1 where the span holds the code."""
    codes = np.arange(column.size)
    return ((spans[:, :1] <= codes) & (codes <= spans[:, 1:])).astype(float)


def _surprise(rows: _Numbers, errors: _Numbers, all_rows: int, all_errors: int) -> _Numbers:
    """The log-likelihood ratio of a higher error rate in the slice than outside it. It only ranks the slices."""

    def likelihood(wrong: _Numbers, of: _Numbers) -> _Numbers:
        xlogy = scipy.special.xlogy
        return np.asarray(xlogy(wrong, wrong) + xlogy(of - wrong, of - wrong) - xlogy(of, of))

    apart = likelihood(errors, rows) + likelihood(all_errors - errors, all_rows - rows)
    together = likelihood(np.array(all_errors, float), np.array(all_rows, float))
    return np.where(_is_worse(rows, errors, all_rows, all_errors), apart - together, 0)


def _is_worse(rows: _Numbers, errors: _Numbers, all_rows: int, all_errors: int) -> _Mask:
    """Whether a slice is large enough, and its error rate far enough above the rest's, to be of interest."""
    return np.asarray(
        (rows >= _FEWEST_ROWS) & (errors * (all_rows - rows) > _LEAST_RATIO * (all_errors - errors) * rows)
    )


def _is_weak(rows: _Numbers, errors: _Numbers, all_rows: int, all_errors: int, level: float | _Numbers) -> _Mask:
    """Whether a slice is worse, and by more than luck allows in an exact binomial test."""
    chance = scipy.special.betainc(np.maximum(errors, 1), rows - errors + 1, all_errors / all_rows)
    return np.asarray(_is_worse(rows, errors, all_rows, all_errors) & (chance <= level))
