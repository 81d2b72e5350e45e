"""The same scan on a Dask cluster, whose workers see the same files."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

import polars as pl

from holdgate.columns.layout import Source
from holdgate.errors import InputError
from holdgate.files.parts import Part
from holdgate.frozen import frozen
from holdgate.rows.codes import Batch, Codebook
from holdgate.rows.matching import Match, partition_by_id
from holdgate.rows.profile import TableProfile
from holdgate.rows.scanning import Job, Progress, Scan, match_bucket, read_shard
from holdgate.version import __version__

_BUCKET_BYTES = 200_000_000
_WAIT_SECONDS = 30

T = TypeVar("T")


@frozen
class _Shard(Generic[T]):
    profile: TableProfile
    results: list[T]
    buckets: dict[int, list[Batch]]


def scan_on_cluster(address: str, job: Job[T], collect: Callable[[T], None], progress: Progress | None) -> Scan:
    """Read each shard and match each bucket as a task of its own, and `collect` the results here."""
    sources = job.layout.sources
    with _connect(address) as client:
        # Not `pure`: a file may have changed since an earlier run read it under the same name.
        submit = partial(client.submit, pure=False)
        size = sum(source.table.size() for source in sources)
        buckets = 1
        if job.layout.by_id:
            buckets = max(len(client.nthreads()), 1 + size // _BUCKET_BYTES)
        shards = [
            [
                submit(_read, _versions(), job, _anchored(source), _absolute(part), buckets)
                for part in source.table.parts
            ]
            for source in sources
        ]
        readings = [[submit(_findings, shard) for shard in table] for table in shards]
        joins = [
            submit(_match, job, [[submit(_bucket, shard, number) for shard in table] for table in shards])
            for number in range(buckets)
        ]
        scan = Scan([TableProfile() for _ in sources], [])
        for source, total, tasks in zip(sources, scan.profiles, readings, strict=True):
            for task in tasks:
                profile = _take(task, collect)
                total.add(profile, source, job.lookout)
                if progress:
                    progress(profile.rows)
        scan.matches.extend(_take(task, collect) for task in joins)
        return scan


def _take(task: Any, collect: Callable[[T], None]) -> Any:
    finding, results = task.result()
    for result in results:
        collect(result)
    return finding


@contextmanager
def _connect(address: str) -> Iterator[Any]:
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError("--scheduler needs Dask. Install Holdgate with its `dask` extra.") from error
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}. Start one, or drop --scheduler.") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_WAIT_SECONDS)
            yield client
        except TimeoutError as error:
            raise InputError(f"The scheduler at {address} has no workers. Run `dask worker {address}`.") from error
        except KilledWorker as error:
            raise InputError("One shard killed several workers in turn. Give them more memory.") from error


def _absolute(part: Part) -> Part:
    if isinstance(part, Path):
        return part.absolute()
    return part


def _anchored(source: Source) -> Source:
    """The source with an absolute root, since a worker may run in another folder."""
    root = source.table.root
    if root is None:
        return source
    return replace(source, table=replace(source.table, root=root.absolute()))


def _versions() -> str:
    return f"holdgate {__version__} and polars {pl.__version__}"


def _read(versions: str, job: Job[T], source: Source, part: Part, buckets: int) -> _Shard[T]:
    # Another polars would hash the same id differently, and a repeated id would go unseen.
    if versions != _versions():
        raise InputError(f"A worker has {_versions()}, but this machine has {versions}. Install the same.")
    codebook = Codebook(job.layout.classes)
    results = list[T]()
    held: dict[int, list[Batch]] = defaultdict(list)

    def hold(rows: pl.DataFrame) -> None:
        shares = partition_by_id(rows, buckets) if buckets > 1 else {0: rows}
        for number, share in shares.items():
            held[number].append(codebook.batch(share))

    profile = read_shard(job, source, part, codebook, hold, results.append)
    return _Shard(profile, results, dict(held))


def _findings(shard: _Shard[T]) -> tuple[TableProfile, list[T]]:
    return shard.profile, shard.results


def _bucket(shard: _Shard[T], number: int) -> list[Batch]:
    return shard.buckets.get(number, [])


def _match(job: Job[T], tables: list[list[list[Batch]]]) -> tuple[Match, list[T]]:
    codebook = Codebook()
    results = list[T]()
    frames = [[codebook.adopt(batch) for shard in table for batch in shard] for table in tables]
    return match_bucket(job, codebook, frames, results.append), results
