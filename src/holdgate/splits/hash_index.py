"""Finding 256-bit hashes that differ in few bits, without comparing every pair.

This is multi-index hashing. The bits are dealt into keys, and all keys near a query's own are looked up. With 11
keys, two hashes that differ in at most 32 bits differ in at most 2 bits of some key, since 11 times 3 is 33.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from holdgate.frozen import frozen
from holdgate.splits.near_texts import NO_MATCH, Rows

_QUERIES_AT_ONCE = 1_024
_PAIRS_AT_ONCE = 250_000

Hashes = NDArray[np.uint64]


@frozen
class Search:
    """Two hashes are near if they differ in at most `within` bits, and in at most `within_a_key` of one of `keys`."""

    keys: Sequence[Sequence[int]]
    within_a_key: int
    within: int


def nearby(queries: Hashes, known: Hashes, search: Search, masks: Hashes | None = None) -> Rows:
    """Give for each query the place of a known hash near it, or NO_MATCH. A hash is 4 words.

    With `masks`, only the bits that are set in a known hash's mask count towards `search.within`.
    """
    found = np.full(len(queries), NO_MATCH)
    if not len(queries) or not len(known):
        return found
    for bits in search.keys:
        index = _Index(known, masks, bits, search)
        keys = _keys(queries, bits)
        # In the order of their keys, queries look up places that the processor still has at hand.
        waiting = np.flatnonzero(found == NO_MATCH)
        waiting = waiting[np.argsort(keys[waiting])]
        for start in range(0, len(waiting), _QUERIES_AT_ONCE):
            block = waiting[start : start + _QUERIES_AT_ONCE]
            found[block] = index.nearby(queries[block], keys[block])
    return found


class _Index:
    """The known hashes in buckets, one for each value that these of their bits have."""

    def __init__(self, known: Hashes, masks: Hashes | None, bits: Sequence[int], search: Search) -> None:
        keys = _keys(known, bits)
        self._places = np.argsort(keys, kind="stable")
        self._hashes = known[self._places]
        self._masks = masks
        self._within = search.within
        self._flips = _flips(len(bits), search.within_a_key)
        values, starts = np.unique(keys[self._places], return_index=True)
        self._edges = np.append(starts, len(keys))
        # Buckets count from 1 here, and 0 stands for none.
        self._buckets = np.zeros(2 ** len(bits), np.int32)
        self._buckets[values] = np.arange(1, len(values) + 1)

    def nearby(self, queries: Hashes, keys: NDArray[np.int64]) -> Rows:
        found = np.full(len(queries), NO_MATCH)
        buckets = self._buckets.take(self._flips[:, None] ^ keys).ravel()
        hits = np.flatnonzero(buckets > 0)
        buckets = buckets[hits]
        for asking, entries in _pairs(hits % len(queries), self._edges[buckets - 1], self._edges[buckets], found):
            differing = queries.take(asking, axis=0) ^ self._hashes.take(entries, axis=0)
            if self._masks is not None:
                differing &= self._masks.take(self._places[entries], axis=0)
            is_near = np.bitwise_count(differing).sum(axis=1, dtype=np.uint16) <= self._within
            found[asking[is_near]] = self._places[entries[is_near]]
        return found


def _pairs(asking: Rows, starts: Rows, ends: Rows, found: Rows) -> Iterator[tuple[Rows, Rows]]:
    """Pair queries with their buckets' entries, a share at a time, so that one stops once `found` has its match."""
    while len(asking):
        sizes = np.minimum(ends - starts, max(1, _PAIRS_AT_ONCE // len(asking)))
        before = np.cumsum(sizes) - sizes
        yield np.repeat(asking, sizes), np.repeat(starts - before, sizes) + np.arange(sizes.sum())
        starts = starts + sizes
        is_left = (starts < ends) & (found[asking] == NO_MATCH)
        asking = asking[is_left]
        starts = starts[is_left]
        ends = ends[is_left]


def _keys(hashes: Hashes, bits: Sequence[int]) -> NDArray[np.int64]:
    words = np.ascontiguousarray(hashes.T).view(np.int64)
    keys = np.zeros(len(hashes), np.int64)
    for bit in bits:
        keys = keys << 1 | (words[bit // 64] >> bit % 64) & 1
    return keys


@cache
def _flips(width: int, most: int) -> NDArray[np.int64]:
    """Give every way in which a key of this width may differ in up to `most` bits."""
    choices = [bits for count in range(most + 1) for bits in combinations(range(width), count)]
    return np.array([sum(1 << bit for bit in bits) for bits in choices], np.int64)
