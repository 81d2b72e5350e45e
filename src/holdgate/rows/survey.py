"""One pass over every shard: the same steps on this machine and on a cluster."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import polars as pl

from holdgate.columns.layout import Layout, Source
from holdgate.config.inputs import MAX_CLASSES
from holdgate.errors import InputError
from holdgate.files.cells import as_text
from holdgate.phrases import quoted
from holdgate.rows import matching
from holdgate.rows.schema import CONFIDENCE, GROUP, ID, ROW, SLICE_PREFIX, TIED, UNUSABLE, narrowed, source_batches
from holdgate.rows.tally import Tally, Values, added, distinct_values, grouped, mistakes_in, spelt, tallied

MAX_SLICE_VALUES = 10_000
_BUCKET_BYTES = 400_000_000
_GROUPED_ROWS = 100_000
_HELD_GROUPS = 250_000
_KEY = "key"

Progress = Callable[[int], None]


class Workers(Protocol):
    """Where the steps run. A task's arguments may be other tasks, or lists of them."""

    def buckets(self, size: int) -> int: ...
    def read(self, job: "Job", source: Source, part: Path | pl.DataFrame) -> Any: ...
    def submit(self, step: Callable[..., object], *arguments: object) -> Any: ...
    def gather(self, tasks: list[Any]) -> list[Any]: ...


@dataclass(frozen=True)
class ThisMachine:
    progress: Progress | None = None

    def buckets(self, size: int) -> int:
        return 1 + size // _BUCKET_BYTES

    def read(self, job: "Job", source: Source, part: Path | pl.DataFrame) -> Any:
        return read_shard(job, source, part, self.progress)

    def submit(self, step: Callable[..., object], *arguments: object) -> Any:
        return step(*arguments)

    def gather(self, tasks: list[Any]) -> list[Any]:
        return tasks


@dataclass(frozen=True)
class Job:
    layout: Layout
    buckets: int
    # Without `scoring`, no prediction is compared with its label.
    scoring: bool
    mistakes: bool


@dataclass
class Reading:
    """What a shard, or all the shards of a table, turned out to hold."""

    rows: int = 0
    sound: bool = True
    values: Values = field(default_factory=dict)
    tally: Tally = field(default_factory=Tally)

    def add(self, other: "Reading") -> None:
        self.rows += other.rows
        self.sound &= other.sound
        self.tally = added([self.tally, other.tally])
        for name, values in other.values.items():
            self.values.setdefault(name, Counter()).update(values)


@dataclass(frozen=True)
class Survey:
    readings: list[Reading]
    tally: Tally
    id_problems: list[str]


_Shard = tuple[Reading, list[list[pl.DataFrame]]]
_Bucket = tuple[list[pl.Series], list[matching.Unmatched], Tally]


def surveyed(layout: Layout, workers: Workers, *, scoring: bool, mistakes: bool) -> Survey:
    size = sum(source.table.size() for source in layout.sources)
    job = Job(layout, workers.buckets(size) if layout.by_id else 1, scoring, mistakes)
    shards = [[workers.read(job, source, part) for part in source.table.parts] for source in layout.sources]
    summaries = [workers.submit(_summary, [workers.submit(_reading, s) for s in table]) for table in shards]
    tasks = [
        workers.submit(_match, job, [[workers.submit(_bucket, shard, number) for shard in table] for table in shards])
        for number in range(job.buckets)
    ]
    readings: list[Reading] = workers.gather(summaries)
    buckets: list[_Bucket] = workers.gather(tasks)
    problems = []
    for place, (source, reading) in enumerate(zip(layout.sources, readings, strict=True)):
        _refuse_too_many(source, reading.values)
        problems += matching.repeat_problems(layout, source, pl.concat(bucket[0][place] for bucket in buckets))
    gaps = [gap for bucket in buckets for gap in bucket[1]]
    problems += matching.coverage_problems(layout, [reading.rows for reading in readings], gaps)
    return Survey(readings, added([readings[0].tally, *(bucket[2] for bucket in buckets)]), problems)


def read_shard(job: Job, source: Source, part: Path | pl.DataFrame, progress: Progress | None = None) -> _Shard:
    """A lone table is counted as it streams by, and only its ids' keys are kept. Others wait for the join."""
    layout, reading = job.layout, Reading()
    alone = len(layout.sources) == 1
    buckets: list[list[pl.DataFrame]] = [[] for _ in range(job.buckets)]
    groups: list[pl.DataFrame] = []
    for rows in _narrowed_batches(layout, source, part):
        if source.id is None:
            rows = rows.with_row_index(ROW, reading.rows + 1)
        reading.rows += rows.height
        reading.sound &= UNUSABLE not in rows.columns and not any(
            rows[c].has_nulls() for c in {ID, GROUP} & {*rows.columns}
        )
        rows = rows.drop(UNUSABLE, strict=False) if alone else _compact(rows)
        groups.append(grouped(rows if alone else rows.drop(GROUP, strict=False)))
        if sum(part.height for part in groups) > _HELD_GROUPS:
            _take_in(job, source, reading, groups)
        if alone and job.mistakes and not reading.tally.has_enough_mistakes:
            reading.tally = added([reading.tally, mistakes_in(layout, rows)])
        if source.id:
            keys = matching.repeat_keys(rows[ID]).rename(_KEY)
            for number, share in matching.dealt(keys.to_frame() if alone else rows, keys, job.buckets).items():
                buckets[number].append(share)
        elif not alone:
            buckets[0].append(rows)
        if progress:
            progress(rows.height)
    if groups:
        _take_in(job, source, reading, groups)
    return reading, [bucket or [_none_of(layout, source)] for bucket in buckets]


def _take_in(job: Job, source: Source, reading: Reading, groups: list[pl.DataFrame]) -> None:
    """Move the groups of several batches into the reading at once, since each small step has a fixed cost."""
    together = spelt(job.layout, pl.concat(groups, how="vertical_relaxed"))
    groups.clear()
    reading.add(Reading(values=distinct_values(together)))
    _refuse_too_many(source, reading.values)
    if job.scoring and len(job.layout.sources) == 1:
        reading.add(Reading(tally=tallied(job.layout, together)))


def _narrowed_batches(layout: Layout, source: Source, part: Path | pl.DataFrame) -> Iterator[pl.DataFrame]:
    """A batch of a wide file has few rows, so several are grouped at once."""
    held: list[pl.DataFrame] = []
    for batch in source_batches(source, part):
        held.append(narrowed(layout, source, batch))
        if sum(rows.height for rows in held) >= _GROUPED_ROWS:
            yield pl.concat(held, how="diagonal_relaxed")
            held = []
    if held:
        yield pl.concat(held, how="diagonal_relaxed")


def _compact(rows: pl.DataFrame) -> pl.DataFrame:
    """Labels that wait for the join take four bytes each, and are of one type whatever their shard's was."""
    rows = rows.drop(UNUSABLE, strict=False)
    names = [name for name in rows.columns if name not in (ID, ROW, GROUP, CONFIDENCE, TIED)]
    return rows.with_columns(as_text(rows[name]).cast(pl.Categorical) for name in names)


def _none_of(layout: Layout, source: Source) -> pl.DataFrame:
    """An empty frame with the columns that a bucket of this source would have."""
    if len(layout.sources) == 1:
        return pl.DataFrame(schema={_KEY: pl.Int64})
    return _compact(narrowed(layout, source, source.table.head.head(1)).clear())


def _reading(shard: _Shard) -> Reading:
    return shard[0]


def _bucket(shard: _Shard, number: int) -> list[pl.DataFrame]:
    return shard[1][number]


def _summary(readings: Sequence[Reading]) -> Reading:
    total = Reading()
    for reading in readings:
        total.add(reading)
    return total


def _match(job: Job, tables: Sequence[Sequence[list[pl.DataFrame]]]) -> _Bucket:
    layout = job.layout
    pieces = [[frame for shard in table for frame in shard] for table in tables]
    if len(pieces) == 1:
        return [matching.repeated_keys(frame[_KEY] for frame in pieces[0])], [], Tally()
    frames = [pl.concat(frames) for frames in pieces]
    suspects = [
        matching.repeated_keys([matching.repeat_keys(frame[ID])] if ID in frame.columns else []) for frame in frames
    ]
    if any(len(hashes) and frame[ID].is_duplicated().any() for hashes, frame in zip(suspects, frames, strict=True)):
        # A join on repeated ids could be as large as the product of the tables.
        return suspects, matching.unmatched(layout, frames) if layout.by_id else [], Tally()
    rows, gaps = matching.joined(layout, frames)
    if rows is None or not job.scoring:
        return suspects, gaps, Tally()
    tally = tallied(layout, spelt(layout, grouped(rows)))
    return suspects, [], added([tally, mistakes_in(layout, rows)]) if job.mistakes else tally


def _refuse_too_many(source: Source, values: Values) -> None:
    for name, distinct in values.items():
        if name.startswith(SLICE_PREFIX) and len(distinct) > MAX_SLICE_VALUES:
            raise InputError(
                f"{source.table.name}: the slice {quoted(name.removeprefix(SLICE_PREFIX))} has more than "
                f"{MAX_SLICE_VALUES:,} values, which is the limit. Slice by a coarser column."
            )
        if len(distinct) > MAX_CLASSES:
            raise InputError(
                f"{source.table.name} has more than {MAX_CLASSES:,} classes, which is the limit. "
                "Check that --truth and --pred name columns of labels."
            )
