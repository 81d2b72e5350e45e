"""Sparse tables: parallel arrays of keys, with a count for each combination that occurs."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
_MOST_PLACES = 2**62


def count_cells(
    keys: Mapping[str, NDArray[np.integer]], count: Integers | None = None, weights: Floats | None = None
) -> tuple[dict[str, Integers], Integers, Floats | None]:
    """Each distinct combination of the keys, in order, with its rows. Without `count`, each entry is one row.

    `weights` has three lines: the sum of an entry's weights, the sum of their squares, and the largest.
    """
    sizes = [int(column.max()) + 1 for column in keys.values()]
    is_plain = all(column.dtype.kind == "u" or column.min() >= 0 for column in keys.values())
    if weights is None and is_plain and math.prod(sizes) <= min(4 * len(next(iter(keys.values()))), 2**32 - 1):
        return *_count_dense(keys, sizes, count), None
    place, room = np.zeros(1, np.int64), 1
    for column, size in zip(keys.values(), sizes, strict=True):
        if column.min() < 0 or size * room > _MOST_PLACES:
            (place, room), (column, size) = _ranked(place), _ranked(column)
        place, room = place * size + column, room * size
    if room > 4 * len(place):
        place, room = _ranked(place)
    totals = np.bincount(place, count, room).astype(np.int64)
    example = np.empty(room, np.intp)
    example[place] = np.arange(len(place))
    chosen = example[totals > 0]
    if weights is not None:
        largest = np.zeros(room)
        np.maximum.at(largest, place, weights[2])
        weights = np.array([*(np.bincount(place, line, room) for line in weights[:2]), largest])[:, totals > 0]
    return {name: column[chosen].astype(np.int64) for name, column in keys.items()}, totals[totals > 0], weights


def _count_dense(
    keys: Mapping[str, NDArray[np.integer]], sizes: Sequence[int], count: Integers | None
) -> tuple[dict[str, Integers], Integers]:
    """With few combinations, each has a place of its own, in the narrowest integers that hold them all."""
    narrow = np.min_scalar_type(math.prod(sizes))
    place = np.zeros(1, narrow)
    for column, size in zip(keys.values(), sizes, strict=True):
        place = place * narrow.type(size) + column.astype(narrow, copy=False)
    totals = np.bincount(place, count).astype(np.int64)
    found = np.flatnonzero(totals)
    return dict(zip(keys, np.unravel_index(found, sizes), strict=True)), totals[found]


def unite_names(parts: Sequence[Sequence[str]]) -> tuple[tuple[str, ...], list[Integers]]:
    """All the names, and for each part the new number of each of its own."""
    numbers: dict[str, int] = {}
    moves = [np.array([numbers.setdefault(name, len(numbers)) for name in names], np.int64) for names in parts]
    return tuple(numbers), moves


def _ranked(values: NDArray[np.integer]) -> tuple[Integers, int]:
    distinct, ranks = np.unique(values, return_inverse=True)
    return ranks, len(distinct)
