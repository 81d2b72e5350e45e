"""Digests of whole sets of rows. They are stored, so they never change between versions."""

import hashlib
import io
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from holdgate.columns.layout import Layout
from holdgate.files.cells import as_ids, as_labels
from holdgate.frozen import frozen
from holdgate.rows.codes import Batch, Codebook
from holdgate.rows.hashing import SEPARATOR
from holdgate.rows.names import GROUP, ID, PREDICTED, SCORES, SLICE_PREFIX, TRUTH, WEIGHT
from holdgate.rows.profile import TableProfile
from holdgate.rows.reading import Rows
from holdgate.rows.scanning import map_in_threads
from holdgate.rows.schema import label_columns, rank_columns
from holdgate.rows.spilling import BUCKETS, Store, partition

_CELLS_AT_ONCE = 600_000
_MOST_DIGITS = 17
_POWERS = 10 ** np.arange(_MOST_DIGITS + 1)


@frozen
class Labelled:
    """Ids and true labels as text, in their file's order."""

    ids: pl.Series | None
    labels: pl.Series

    @property
    def fingerprint(self) -> str:
        """The digest that `fingerprint` gives these ids and labels."""
        lines = self.labels
        if self.ids is not None:
            lines = (self.ids + SEPARATOR + self.labels).sort()
        return _digests([lines.rename(TRUTH).to_frame()], [[TRUTH]])[0]

    @property
    def sequence(self) -> str:
        """The digest that `sequence_of` gives these labels."""
        return _sequence([self.labels])


@frozen
class Fingerprints:
    """`guesses` has a digest for each model's role and each depth, where depth 0 is its prediction."""

    labels: str
    sequence: str
    guesses: dict[tuple[str, int], str]
    # By role, for each model whose scores are kept.
    scores: dict[str, str]
    # Of the weights, the groups and the gated slices, if there are any.
    conditions: str | None


def fingerprint(rows: Rows, depths: Iterable[int], slices: Iterable[str] = ()) -> Fingerprints:
    """The SHA-256 of each row's id and labels, in the order of the ids as text."""
    layout = rows.layout
    guess_columns = _guess_columns(layout, depths)
    ids = [ID] if layout.labelled.id else []
    scored = [source for source in layout.sources if source.keeps]
    present = next(rows.batches()).frame.columns
    slice_names = [SLICE_PREFIX + name for name in sorted(slices)]
    sides = [name for name in (WEIGHT, GROUP, *slice_names) if name in present]
    others = [SCORES[source.role] for source in scored] + sides

    # One pass makes a digest of each selection of columns. They are taken out below in this same order.
    selections = [[*ids, TRUTH]]
    selections += [[*ids, *names] for names in guess_columns.values()]
    selections += [[name] for name in others]
    digests = iter(_digests(_in_stored_order(rows, others, by_id=bool(ids)), selections))
    labels = next(digests)
    guesses = {key: next(digests) for key in guess_columns}
    scores: dict[str, str] = {source.role: _of_all([*layout.scored(source), next(digests)]) for source in scored}
    conditions = _of_all(digests) if sides else None

    if rows.written is not rows:
        written = _in_stored_order(rows.written, (), by_id=bool(ids))
        labels = _digests(written, [[*ids, TRUTH]])[0]
    return Fingerprints(labels, sequence_of(rows.findings.written), guesses, scores, conditions)


def _guess_columns(layout: Layout, depths: Iterable[int]) -> dict[tuple[str, int], list[str]]:
    """For each model's role and each depth, the columns of its guesses down to that depth."""
    columns: dict[tuple[str, int], list[str]] = {}
    for source in layout.sources:
        for depth in {0, *depths}:
            if source.role in PREDICTED:
                ranks = rank_columns(layout, source.role)[:depth]
                columns[source.role, depth] = ranks or [PREDICTED[source.role]]
    return columns


def _in_stored_order(rows: Rows, others: Sequence[str], *, by_id: bool) -> Iterator[Batch]:
    if by_id:
        return _in_id_order(rows, others)
    return rows.batches()


def _of_all(texts: Iterable[str]) -> str:
    return hashlib.sha256(SEPARATOR.join(texts).encode()).hexdigest()


def sequence_of(labels: TableProfile) -> str:
    """A digest of the order of the labels, which stays when a file's ids are dropped and its classes renamed."""
    codebook = Codebook()
    return _sequence([codebook.adopt(batch)[TRUTH].cast(pl.UInt32) for batch in labels.order])


def read_labelled(layout: Layout) -> Labelled:
    """Read all the ids and true labels into memory."""
    source = layout.labelled
    names = [name for name in (source.id, source.truth) if name]
    marks = source.marks.columns if source.marks else ()
    batches = list(source.table.batches(list(dict.fromkeys([*names, *marks]))))
    if source.marks:
        from holdgate.rows.derived import derived_columns

        batches = [batch.with_columns(derived_columns(source, batch)[TRUTH].alias(names[-1])) for batch in batches]
    labels = pl.concat(as_labels(batch[names[-1]], layout.classes) for batch in batches).fill_null("")
    if not source.id:
        return Labelled(None, labels)
    ids = pl.concat(as_ids(batch[source.id]) for batch in batches).fill_null("")
    return Labelled(ids, labels)


def _sequence(parts: Sequence[pl.Series]) -> str:
    """A digest of the labels, each replaced by a number in the order in which the classes first come."""
    firsts = pl.concat(part.unique(maintain_order=True) for part in parts).unique(maintain_order=True)
    if firsts.dtype.is_integer():
        numbers = np.zeros(firsts.to_numpy().max() + 1, np.uint32)
        numbers[firsts.to_numpy()] = np.arange(len(firsts))
        numbered = (pl.Series(TRUTH, numbers.take(part.to_numpy())) for part in parts)
    else:
        numbered = (part.cast(pl.Enum(firsts)).to_physical().rename(TRUTH) for part in parts)
    return _digests((part.to_frame() for part in numbered), [[TRUTH]])[0]


def _digests(batches: Iterable[Batch | pl.DataFrame], selections: Sequence[list[str]]) -> list[str]:
    """The SHA-256 of each selection of columns, over all the batches."""

    def slices() -> Iterator[Batch]:
        for batch in batches:
            if not isinstance(batch, Batch):
                batch = Batch(batch, {})
            step = max(1, _CELLS_AT_ONCE // batch.frame.width)
            for part in batch.frame.iter_slices(step):
                yield Batch(part, batch.names)

    def lines(batch: Batch) -> list[memoryview]:
        frame = batch.decoded() if batch.names else batch.frame
        texts = [io.BytesIO() for _ in selections]
        for columns, text in zip(selections, texts, strict=True):
            # As bytes, since the text of a float is not the same in every version of polars.
            if columns[0] in (WEIGHT, *SCORES.values()):
                text.write(frame[columns[0]].to_numpy().astype("<f8").tobytes())
                continue
            frame[columns].write_csv(
                text, include_header=False, separator=SEPARATOR, line_terminator="\x1e", quote_style="never"
            )
        return [text.getbuffer() for text in texts]

    digests = [hashlib.sha256() for _ in selections]
    for texts in map_in_threads(lines, slices()):
        for digest, text in zip(digests, texts, strict=True):
            digest.update(text)
    return [digest.hexdigest() for digest in digests]


def _in_id_order(rows: Rows, others: Sequence[str]) -> Iterator[Batch]:
    """The rows, sorted by their ids as text.

    Rows that have spilled are divided into ranges of ids first, and each range is sorted on its own.
    """
    samples = []
    are_plain = True
    names = next(rows.batches()).names
    for batch in rows.batches():
        ids = batch.frame[ID]
        are_plain &= ids.dtype.is_integer() and ids.is_between(0, 10**_MOST_DIGITS, closed="left").all()
        samples.append(ids.gather_every(max(1, len(rows) // (100 * BUCKETS))))
    key = _numeric_key if are_plain else _text_key
    sample = key(pl.concat(samples)).sort()
    borders = sample.gather(np.arange(1, BUCKETS) * len(sample) // BUCKETS)
    ranges = Store(lambda frame: partition(frame, borders.search_sorted(key(frame[ID]))))
    for batch in rows.batches():
        ranges.add(batch.frame.select(ID, *label_columns(batch.frame), *others))
    for bucket in range(BUCKETS if ranges.has_spilled else 1):
        frames = list(ranges.frames(bucket))
        if frames:
            order = pl.concat(key(frame[ID]) for frame in frames).arg_sort()
            whole = pl.concat(frames, how="vertical_relaxed", rechunk=True)
            step = max(1, _CELLS_AT_ONCE // whole.width)
            yield from (Batch(whole[order.slice(start, step)], names) for start in range(0, len(order), step))


def _text_key(ids: pl.Series) -> pl.Series:
    return ids.cast(pl.String) + SEPARATOR


def _numeric_key(ids: pl.Series) -> pl.Series:
    """Sorts as the digits do, 10 before 9, and several times faster: the digits padded with zeros, then how many."""
    numbers = ids.to_numpy()
    digits = _POWERS[1:].searchsorted(numbers, side="right") + 1
    return pl.Series(numbers * _POWERS[_MOST_DIGITS - digits] * 32 + digits)
