"""Near copies of texts: those that share at least 80% of their runs of four characters.

MinHash proposes pairs, and an exact count confirms each. The work for a row is bounded, however alike the rows are.
"""

import hashlib
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial, reduce
from itertools import pairwise
from typing import TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from holdgate.files.stored_frame import StoredFrame
from holdgate.frozen import frozen
from holdgate.rows.scanning import map_in_threads

Rows = NDArray[np.int64]
NO_MATCH = -1

_GRAM = 4
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"
_BANDS = 20
# The minima in each band.
_BAND = 6
# Of the 120 minima. A pair at 80% agrees in 96 on average, and in fewer than this once in a thousand times.
_LIKELY = 82
# After these bands the best proposals are confirmed, and the rows that have a match rest.
_CHECKPOINTS = (2, _BANDS)
# With fewer rows than this, each gets more proposals.
_EFFORT = 200_000
_CHARACTERS_AT_ONCE = 200_000
_CHARACTERS_READ = 30_000_000
_PAIRS_AT_ONCE = 8_000
_TEXT = pl.col("text")
# Odd multipliers, from a hash that no version of a library can change.
_MIXERS = np.frombuffer(hashlib.shake_128(b"holdgate").digest(4 * _BANDS * _BAND), "<u4") | np.uint32(1)

Part = TypeVar("Part")
Done = TypeVar("Done")


@frozen
class Texts:
    """The distinct texts of a column, numbered from the shortest, and sketched. The texts themselves wait on disk."""

    # Every row's text, normalised.
    normalised: StoredFrame
    # The number of each row's text.
    of_row: NDArray[np.uint32]
    # For each text: the first row that has it, its hash and its length.
    first_rows: NDArray[np.uint32]
    hashes: NDArray[np.uint64]
    lengths: NDArray[np.uint32]
    # A byte of each of its minima.
    sketches: NDArray[np.uint8]
    # The column `text` has a text's number, and each other column its key in one band.
    bands: StoredFrame

    def __len__(self) -> int:
        return len(self.first_rows)

    def keys(self, band: int) -> NDArray[np.uint32]:
        """Read each text's key in one band. Band -1 is the last."""
        keys = np.empty(len(self), np.uint32)
        for numbers, part in self.bands.select(["text", str(band % _BANDS)]).batches():
            keys[numbers.to_numpy()] = part.to_numpy()
        return keys

    def gather(self, numbers: Rows) -> pl.Series:
        """Read the texts that have these numbers."""
        return self.normalised.gather(self.first_rows[numbers]).to_series()


def sketch(batches: Iterable[pl.Series]) -> Texts:
    """Normalise a column's texts, and take the MinHash sketch of each distinct one."""
    normalised = StoredFrame.of(map(_normalised, batches))
    measures = [batch.select(hash=_TEXT.hash(), length=_TEXT.str.len_chars()) for batch in normalised.batches()]
    hashes, lengths = (column.to_numpy() for column in pl.concat(measures))
    del measures
    first_rows, of_row = _distinct(hashes, lengths)
    hashes = hashes[first_rows]
    lengths = lengths[first_rows]

    is_first = np.zeros(len(of_row), np.bool_)
    is_first[first_rows] = True
    distinct = normalised.with_columns([pl.Series("number", of_row)]).filter(is_first)
    sketches = np.empty((len(first_rows), _BANDS * _BAND), np.uint8)
    bands = StoredFrame.of(_sketch_batch(batch.sort("number"), sketches) for batch in distinct.batches())
    return Texts(normalised, of_row, first_rows, hashes, lengths, sketches, bands)


def _normalised(cells: pl.Series) -> pl.DataFrame:
    """Leave out letter case and punctuation, and spaces too in the scripts that need none."""
    words = _TEXT.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"[^\w\s]+", "")
    words = words.str.replace_all(r"\s{2,}|[^\S ]", " ").str.strip_chars()
    tidy = cells.fill_null("").to_frame("text").lazy().select(words).collect(engine="streaming")
    if tidy["text"].str.contains(_UNSPACED).any():
        return tidy.select(_TEXT.str.replace_all(f" ?({_UNSPACED}+) ?", "$1"))
    return tidy


def _distinct(hashes: NDArray[np.uint64], lengths: NDArray[np.uint32]) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    """Number the distinct texts by their length. Gives the first row of each, and the number of each row's text."""
    _, first_rows, of_row = np.unique(hashes, return_index=True, return_inverse=True)
    order = np.lexsort((first_rows, lengths[first_rows]))
    numbers = np.empty(len(order), np.uint32)
    numbers[order] = np.arange(len(order))
    return first_rows[order].astype(np.uint32), numbers[of_row]


def _sketch_batch(batch: pl.DataFrame, sketches: NDArray[np.uint8]) -> pl.DataFrame:
    """Fill in the sketches of these texts, whose lengths rise, and give their keys in each band."""
    texts = batch["text"].rechunk()
    numbers = batch["number"].to_numpy()
    keys = np.empty((_BANDS, len(texts)), np.uint32)

    def fill(part: slice) -> None:
        minima = _minima(texts[part])
        sketches[numbers[part]] = (minima * _MIXERS[0] >> 24).T
        mixed = np.zeros((_BANDS, minima.shape[1]), np.uint32)
        for place in range(_BAND):
            mixed = (mixed ^ mixed >> 15) * _MIXERS[place] + minima[place::_BAND]
        keys[:, part] = mixed

    _in_threads(fill, _slices(texts.str.len_chars().to_numpy()))
    return pl.DataFrame({"text": numbers, **{str(band): keys[band] for band in range(_BANDS)}})


def match_texts(rows: Texts, among: Texts) -> Rows:
    """For each row, a row of `among` that it is a near copy of, or NO_MATCH."""
    matches = first_places(rows.hashes, among.hashes)
    is_empty = rows.lengths == 0
    matches[is_empty] = NO_MATCH
    effort = int(np.clip(_EFFORT // max(1, len(matches)), 1, 16))
    for first, last in pairwise((0, *_CHECKPOINTS)):
        waiting = np.flatnonzero((matches == NO_MATCH) & ~is_empty)
        bands = map_in_threads(partial(_proposals, rows, among, waiting, effort), range(first, last))
        for best in reduce(np.maximum, bands):
            asked = (best > 0) & (matches[waiting] == NO_MATCH)
            asking = waiting[asked]
            partners = best[asked] & 0xFFFFFFFF
            confirmed = _confirm(rows, asking, among, partners)
            matches[asking[confirmed]] = partners[confirmed]
    # The spare place at the end is where NO_MATCH leads.
    row_of = np.append(among.first_rows.astype(np.int64), NO_MATCH)
    return np.asarray(row_of[matches[rows.of_row]])


def first_places(hashes: NDArray[np.uint64], among: NDArray[np.uint64]) -> Rows:
    """For each hash, the first place in `among` that has it, or NO_MATCH."""
    shared = np.flatnonzero(pl.Series(among).is_in(pl.Series(hashes).implode()).to_numpy())
    theirs = pl.DataFrame({"hash": among[shared], "place": shared}).unique("hash", keep="first")
    joined = pl.DataFrame({"hash": hashes}).join(theirs, "hash", "left", maintain_order="left")
    return joined["place"].fill_null(NO_MATCH).to_numpy(writable=True)


def _confirm(rows: Texts, asking: Rows, among: Texts, partners: Rows) -> NDArray[np.bool_]:
    """Whether each proposed pair is near. The texts are read a share at a time, since there may be many."""
    characters = np.cumsum(rows.lengths[asking].astype(np.int64) + among.lengths[partners])
    ends = np.flatnonzero(np.diff(characters // _CHARACTERS_READ)) + 1
    shares = zip(np.split(asking, ends), np.split(partners, ends), strict=True)
    return np.concatenate([_are_near(rows.gather(ours), among.gather(theirs)) for ours, theirs in shares])


def _proposals(rows: Texts, among: Texts, waiting: Rows, effort: int, band: int) -> Rows:
    """`effort` slots for each waiting text, with its likeliest partners in this band: agreement << 32 | partner."""
    bits = max(len(rows), len(among)).bit_length()
    mask = np.uint64(2**bits - 1)

    def ordered(keys: NDArray[np.uint32], following: NDArray[np.uint32]) -> NDArray[np.uint64]:
        # In a crowded bucket only neighbours are tried, so those that agree in another band too stand together.
        both = keys.astype(np.uint64)
        both <<= np.uint64(32)
        both |= following
        both &= ~mask
        both |= np.arange(len(keys), dtype=np.uint32)
        both.sort()
        return both

    targets = ordered(among.keys(band), among.keys(band - 1))
    queries = ordered(rows.keys(band)[waiting], rows.keys(band - 1)[waiting])
    middle = np.searchsorted(targets, queries)
    best = np.zeros((effort, len(waiting)), np.int64)
    for direction, start in ((1, middle), (-1, middle - 1)):
        active = np.arange(len(queries))
        for step in range(effort):
            places = start[active] + direction * step
            inside = (places >= 0) & (places < len(targets))
            active = active[inside]
            places = places[inside]
            same_bucket = (targets[places] ^ queries[active]) >> np.uint64(32) == 0
            active = active[same_bucket]
            places = places[same_bucket]
            asking = (queries[active] & mask).astype(np.int64)
            partners = (targets[places] & mask).astype(np.int64)
            agreement = _agreement(rows, waiting[asking], among, partners)
            proposals = np.where(agreement >= _LIKELY, agreement << 32 | partners, 0)
            slots = (partners % effort, asking)
            best[slots] = np.maximum(best[slots], proposals)
    return best


def _agreement(rows: Texts, asking: Rows, among: Texts, partners: Rows) -> Rows:
    """Count, for each pair of texts, the minima in which their sketches agree."""
    counts = np.empty(len(asking), np.int64)
    for start in range(0, len(asking), _PAIRS_AT_ONCE):
        part = slice(start, start + _PAIRS_AT_ONCE)
        equal = rows.sketches.take(asking[part], axis=0) == among.sketches.take(partners[part], axis=0)
        counts[part] = np.einsum("ij->i", equal.view(np.uint8))
    return counts


def _are_near(texts: pl.Series, partners: pl.Series) -> NDArray[np.bool_]:
    """Whether each pair's Jaccard index is 0.8 or more."""

    def judge(part: slice) -> NDArray[np.bool_]:
        # One row for each pair, with the side in the lowest bit, so that a shared gram shows as a step of one.
        grams = np.hstack([_grams(texts[part]) & ~np.uint32(1), _grams(partners[part]) | np.uint32(1)])
        grams.sort(axis=1)
        changes = grams[:, 1:] ^ grams[:, :-1]
        shared = np.count_nonzero(changes == 1, axis=1)
        either = np.count_nonzero(changes > 1, axis=1) + 1
        return np.asarray(5 * shared >= 4 * either)

    lengths = np.maximum(texts.str.len_chars().to_numpy(), partners.str.len_chars().to_numpy())
    order = np.argsort(lengths, kind="stable")
    texts = texts.gather(order)
    partners = partners.gather(order)
    near = np.zeros(len(order), np.bool_)
    near[order] = np.concatenate([near[:0], *_in_threads(judge, _slices(lengths[order]))])
    return near


def _minima(texts: pl.Series) -> NDArray[np.uint32]:
    """Compute the MinHash signatures: for each hash function and text, the lowest hash of the text's grams."""
    grams = _grams(texts)
    # NumPy is quick along the longer side.
    axis = int(grams.shape[1] > grams.shape[0])
    if axis == 0:
        grams = np.ascontiguousarray(grams.T)
    minima = np.empty((len(_MIXERS), len(texts)), np.uint32)
    mixed = np.empty_like(grams)
    for mixer, lowest in zip(_MIXERS, minima, strict=True):
        np.multiply(grams, mixer, out=mixed).min(axis=axis, out=lowest)
    return minima


def _grams(texts: pl.Series) -> NDArray[np.uint32]:
    """A row of hashes for each text. A shorter text repeats its first, and one under four characters has just one."""
    lengths = texts.str.len_chars().to_numpy()
    width = max(_GRAM, int(lengths.max()))
    joined = texts.str.pad_end(width, " ").str.join().item()
    characters = np.frombuffer(joined.encode("utf-32-le"), np.uint32).reshape(-1, width)
    count = width - _GRAM + 1
    grams = np.zeros((len(texts), count), np.uint32)
    for place in range(_GRAM):
        grams += characters[:, place : place + count]
        grams *= _MIXERS[place]
        grams ^= grams >> 15
    if lengths.min() < width:
        np.copyto(grams, grams[:, :1].copy(), where=np.arange(count) + _GRAM > lengths[:, None])
    return grams


def _slices(lengths: NDArray[np.uint32]) -> list[slice]:
    """Runs of these rising lengths that fit in a processor's cache, even when all are padded to the longest."""
    slices = []
    start = 0
    while start < len(lengths):
        shortest = max(_GRAM, int(lengths[start]))
        alike = int(np.searchsorted(lengths, np.uint32(2 * shortest)))
        end = min(alike, start + max(1, _CHARACTERS_AT_ONCE // shortest))
        slices.append(slice(start, end))
        start = end
    return slices


def _in_threads(work: Callable[[Part], Done], parts: Iterable[Part]) -> list[Done]:
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        return list(pool.map(work, parts))
