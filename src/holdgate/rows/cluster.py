"""Running the survey on a Dask cluster whose workers see the same files."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from holdgate.columns.layout import Source
from holdgate.errors import InputError
from holdgate.rows.survey import Job, Progress, read_shard
from holdgate.version import __version__

_BUCKET_BYTES = 200_000_000
_WAIT_SECONDS = 30


@dataclass(frozen=True)
class Cluster:
    client: Any
    progress: Progress | None

    def buckets(self, size: int) -> int:
        return max(len(self.client.nthreads()), 1 + size // _BUCKET_BYTES)

    def read(self, job: Job, source: Source, part: Path | pl.DataFrame) -> Any:
        shard = self.submit(_read, _versions(), job, source, part.resolve() if isinstance(part, Path) else part)
        if progress := self.progress:
            self.submit(_rows, shard).add_done_callback(
                lambda task: task.status == "finished" and progress(task.result())
            )
        return shard

    def submit(self, step: Callable[..., object], *arguments: object) -> Any:
        # Not `pure`: a file may have changed since an earlier run read it under the same name.
        return self.client.submit(step, *arguments, pure=False)

    def gather(self, tasks: list[Any]) -> list[Any]:
        return list(self.client.gather(tasks))


@contextmanager
def connected(address: str, progress: Progress | None) -> Iterator[Cluster]:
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
            yield Cluster(client, progress)
        except TimeoutError as error:
            raise InputError(f"The scheduler at {address} has no workers. Run `dask worker {address}`.") from error
        except KilledWorker as error:
            raise InputError("One shard killed several workers in turn. Give them more memory.") from error


def _versions() -> str:
    return f"holdgate {__version__} and polars {pl.__version__}"


def _read(versions: str, job: Job, source: Source, part: Path | pl.DataFrame) -> object:
    # Another polars would hash the same id differently, and a repeated id would go unseen.
    if versions != _versions():
        raise InputError(f"A worker has {_versions()}, but this machine has {versions}. Install the same.")
    return read_shard(job, source, part)


def _rows(shard: Any) -> int:
    return int(shard[0].rows)
