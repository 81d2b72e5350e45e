"""The one pass over the files: each shard is read and encoded, and the tables are matched bucket by bucket."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Generic, TypeVar

import polars as pl

from holdgate.columns.layout import Layout, Source
from holdgate.files.parts import Part
from holdgate.frozen import frozen
from holdgate.rows import matching
from holdgate.rows.codes import Batch, Codebook, own_label_columns
from holdgate.rows.hashing import quick_hashes
from holdgate.rows.names import GROUP, ID
from holdgate.rows.own_labels import tally_own_labels
from holdgate.rows.profile import Lookout, TableProfile, glance_at_limits
from holdgate.rows.schema import class_columns, fault_columns, narrowed, source_batches
from holdgate.rows.spilling import BUCKETS, Store

# One more than the cores, since each often waits for polars.
_THREADS = min(4, 1 + (os.cpu_count() or 1))
_MATCHED_ROWS = 500_000
# A lone table keeps only the keys of its ids, and no join is built on top of them.
_ROOM_FOR_KEYS = 5

S = TypeVar("S")
T = TypeVar("T")
Progress = Callable[[int], None]


class NotIntegers(Exception):
    """An id turned up that is no whole number, so the scan must start again with ids as text."""


@frozen
class Job(Generic[T]):
    """What a scan is to do. `step` is what to make of each batch of matched rows, where they are."""

    layout: Layout
    lookout: Lookout
    step: Callable[[Batch], T]

    @property
    def streams(self) -> bool:
        """Whether there is one table, whose rows need not wait for a join."""
        return len(self.layout.sources) == 1


@frozen
class Scan:
    """A profile of each source, and how the ids of each bucket matched."""

    profiles: list[TableProfile]
    matches: list[matching.Match]


def scan_here(job: Job[T], collect: Callable[[T], None], progress: Progress | None) -> Scan:
    """Scan the tables on this machine, and `collect` what the job's step makes of each batch."""
    layout = job.layout
    codebook = Codebook(job.layout.classes)
    for source in layout.sources:
        glance_at_limits(source, layout.classes)
    divide = partial(matching.partition_by_id, buckets=BUCKETS) if layout.by_id else None
    room = _ROOM_FOR_KEYS if job.streams else 1
    stores = [Store(divide, room) for _ in layout.sources]
    profiles = [TableProfile() for _ in layout.sources]
    for source, store, profile in zip(layout.sources, stores, profiles, strict=True):
        for part in source.table.parts:
            shard = read_shard(job, source, part, codebook, store.add, collect, progress)
            profile.add(shard, source, job.lookout)
    buckets = 1
    if layout.by_id and any(store.has_spilled for store in stores):
        buckets = BUCKETS
        for store in stores:
            store.spill()
    matches = [
        match_bucket(job, codebook, [list(store.frames(bucket)) for store in stores], collect)
        for bucket in range(buckets)
    ]
    return Scan(profiles, matches)


def read_shard(
    job: Job[T],
    source: Source,
    part: Part,
    codebook: Codebook,
    hold: Callable[[pl.DataFrame], None],
    collect: Callable[[T], None],
    progress: Progress | None = None,
) -> TableProfile:
    """Read and encode one shard, and return its profile.

    A lone table takes its step as it streams by, and holds only its ids' keys. Others are held for the join.
    """

    def read(numbered: tuple[int, pl.DataFrame]) -> tuple[TableProfile, pl.DataFrame, list[T]]:
        batch, sound = _encode(job.layout, source, codebook, *numbered)
        profile = TableProfile.of(batch, job.lookout, sound=sound)
        if not job.streams:
            return profile, batch.frame, []
        keys = pl.DataFrame()
        if source.id:
            keys = matching.repeat_keys(batch.frame[ID]).to_frame()
        return profile, keys, [job.step(batch)]

    total = TableProfile()
    for profile, held, results in map_in_threads(read, _numbered(source_batches(source, part))):
        total.add(profile, source, job.lookout)
        if held.width:
            hold(held)
        for result in results:
            collect(result)
        if progress:
            progress(profile.rows)
    return total


def match_bucket(
    job: Job[T], codebook: Codebook, tables: Sequence[Sequence[pl.DataFrame]], collect: Callable[[T], None]
) -> matching.Match:
    """Check and join the ids of one bucket, and take the job's step on its rows.

    `tables` holds the frames of each source that fell in one bucket.
    """
    suspects = [matching.repeated_keys(rows[ID] for rows in frames if ID in rows.columns) for frames in tables]
    if job.streams:
        return matching.Match(suspects)
    frames = [pl.concat(frames, how="vertical_relaxed") if frames else None for frames in tables]
    rows, gaps = matching.join_tables(job.layout, frames, suspects)
    if rows is None:
        return matching.Match(suspects, gaps)
    own_labels = tally_own_labels(job.layout, codebook, rows)
    rows = rows.drop(own_label_columns(rows))
    batches = (codebook.batch(part, start) for start, part in _numbered(rows.iter_slices(_MATCHED_ROWS)))
    for result in map_in_threads(job.step, batches):
        collect(result)
    return matching.Match(suspects, gaps, own_labels)


def map_in_threads(step: Callable[[S], T], items: Iterable[S]) -> Iterator[T]:
    """Map `step` over the items, in order and only a few ahead, since each may be large."""
    with ThreadPoolExecutor(_THREADS) as pool:
        waiting: deque[Future[T]] = deque()
        for item in items:
            waiting.append(pool.submit(step, item))
            if len(waiting) > _THREADS:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def _encode(layout: Layout, source: Source, codebook: Codebook, start: int, cells: pl.DataFrame) -> tuple[Batch, bool]:
    """A file's cells as a batch, and whether every id, group and number in it could be used."""
    cells = codebook.with_known_classes(cells, class_columns(source), source.truth)
    rows = narrowed(layout, source, cells)
    gaps = [name for name in (ID, GROUP) if name in rows.columns and rows[name].has_nulls()]
    if layout.integer_ids and ID in gaps:
        raise NotIntegers
    faults = fault_columns(rows)
    if faults:
        rows = rows.drop(faults)
    batch = codebook.encode(rows, start)
    if GROUP in rows.columns:
        batch = replace(batch, frame=batch.frame.with_columns(pl.Series(GROUP, quick_hashes(rows[GROUP]).view("i8"))))
    return batch, not gaps and not faults


def _numbered(frames: Iterable[pl.DataFrame]) -> Iterator[tuple[int, pl.DataFrame]]:
    start = 0
    for frame in frames:
        yield start, frame
        start += frame.height
