"""Sparse tables: parallel arrays of keys, with a count for each combination that occurs."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
_MOST_PLACES = 2**62


def count_cells(
    keys: Mapping[str, NDArray[np.integer]], count: Integers | None = None
) -> tuple[dict[str, Integers], Integers]:
    """Each distinct combination of the keys, in order, with its rows. Without `count`, each entry is one row."""
    place, room = np.zeros(1, np.int64), 1
    for column in keys.values():
        size = int(column.max()) + 1
        if column.min() < 0 or size * room > _MOST_PLACES:
            (place, room), (column, size) = _ranked(place), _ranked(column)
        place, room = place * size + column, room * size
    if room > 4 * len(place):
        place, room = _ranked(place)
    totals = np.bincount(place, count, room).astype(np.int64)
    example = np.empty(room, np.intp)
    example[place] = np.arange(len(place))
    chosen = example[totals > 0]
    return {name: column[chosen].astype(np.int64) for name, column in keys.items()}, totals[totals > 0]


def unite_names(parts: Sequence[Sequence[str]]) -> tuple[tuple[str, ...], list[Integers]]:
    """All the names, and for each part the new number of each of its own."""
    numbers: dict[str, int] = {}
    moves = [np.array([numbers.setdefault(name, len(numbers)) for name in names], np.int64) for names in parts]
    return tuple(numbers), moves


def _ranked(values: NDArray[np.integer]) -> tuple[Integers, int]:
    distinct, ranks = np.unique(values, return_inverse=True)
    return ranks, len(distinct)
