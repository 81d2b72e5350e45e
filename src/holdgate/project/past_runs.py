"""Every run of a stage that left a record: in a dvc.lock, in git's history of one, or in DVC's run cache."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

from holdgate.frozen import frozen
from holdgate.ledger.git import Git
from holdgate.phrases import shortened
from holdgate.project.stages import overlaps

LOCK_FILE = "dvc.lock"
# Every commit that the clone knows, on any branch or once on one, the oldest first.
_EVERY_COMMIT = ("--all", "--reflog", "--full-history", "-m", "--root", "--date-order", "--reverse")
# For each, the byte 1, its hash, and a line for each file that it changed.
_LAYOUT = ("--raw", "-z", "--format=%x01%H")
# The user's settings for git must not change what is listed.
_OWN_SETTINGS = ("-c", "log.diffMerges=separate", "-c", "log.follow=false")
_OWN_FLAGS = ("--no-abbrev", "--no-renames", "--no-relative", "--no-show-signature", "--no-color")
_LOG = (*_OWN_SETTINGS, "log", *_EVERY_COMMIT, *_LAYOUT, *_OWN_FLAGS, "--", f":(top,glob)**/{LOCK_FILE}")
# A file that was added or modified: its new blob and its name.
_CHANGE = re.compile(rb":\d+ \d+ \w+ (\w+) [AM]\0([^\0]+)")
# A merge conflict: our side, perhaps the common ancestor's, and their side.
_CONFLICT = re.compile(rb"(?ms)^<{7}[^\n]*\n(?P<ours>.*?)(?:^\|{7}.*?)?^={7}\r?\n(?P<theirs>.*?)^>{7}[^\n]*\n")


class NoHistoryError(Exception):
    """git cannot show the history of the lock files. The message is what git said."""


@frozen
class Run:
    """One run of a stage. Each path has its MD5, which for a folder ends in `.dir`."""

    stage: str
    command: str
    folder: Path
    deps: Mapping[Path, str]
    outs: Mapping[Path, str]
    # The values of the params that it declared by their own names.
    values: tuple[str, ...]

    @property
    def key(self) -> object:
        """What is the same in every record of this run."""
        return self.command, self.values, frozenset(self.deps.items()), frozenset(self.outs.items())

    def wrote_any(self, paths: Iterable[Path]) -> bool:
        """Whether one of its outputs is, holds or lies in one of these."""
        return any(overlaps(out, path) for path in paths for out in self.outs)


@frozen
class Record:
    """Runs that were noted together. `commit` is where git holds the record, if it does."""

    runs: Sequence[Run]
    commit: str | None = None
    # In the run cache, which notes each run alone: those before it, the latest first, and those after it.
    earlier: Sequence[Run] = ()
    later: Sequence[Run] = ()


def committed_locks(root: Path) -> Iterator[Record]:
    """Yield each version of each lock file of the repository, the oldest first."""
    git = Git(root)
    if git.common_folder() is None:
        return
    log = git.attempt(*_LOG)
    if log.code:
        raise NoHistoryError(log.cause)
    top = Path(git.attempt("rev-parse", "--show-toplevel").paths[0])
    versions: dict[str, tuple[str, Path]] = {}
    for entry in log.output.split(b"\x01")[1:]:
        commit = entry.partition(b"\0")[0].decode()
        for blob, name in _CHANGE.findall(entry):
            versions.setdefault(blob.decode(), (commit, top / os.fsdecode(name)))
    for content, (commit, file) in zip(_blobs(git, list(versions)), versions.values(), strict=True):
        yield Record(_lock_runs(root, file, content), commit)


def present_lock(root: Path, file: Path) -> Record:
    """Read a lock file as it is now. It keeps the entries of stages that were taken out of dvc.yaml."""
    if not file.is_file():
        return Record([])
    return Record(_lock_runs(root, file, file.read_bytes()))


def cached_runs(root: Path, folder: Path) -> Iterator[Record]:
    """Yield the runs in DVC's run cache, the oldest first. It keeps no stage's name, so each goes by its command."""
    files = [file for file in folder.glob("*/*/*") if file.is_file()]
    files.sort(key=lambda file: file.stat().st_mtime_ns)
    latest_first: list[Run] = []
    for file in files:
        with suppress(yaml.YAMLError, AttributeError, KeyError, TypeError):
            entry = yaml.load(file.read_bytes(), yaml.CBaseLoader)
            run = _run(root, root, f"`{shortened(entry['cmd'])}`", entry)
            latest_first.insert(0, run)
    for place in reversed(range(len(latest_first))):
        yield Record([latest_first[place]], earlier=latest_first[place + 1 :], later=latest_first[:place])


def _blobs(git: Git, names: Sequence[str]) -> Iterator[bytes]:
    """Yield the content of each of these git objects, from one run of git."""
    answer = git.attempt("cat-file", "--batch", given="".join(f"{name}\n" for name in names).encode())
    if answer.code:
        raise NoHistoryError(answer.cause)
    start = 0
    for name in names:
        # Each has a line that ends in its size, then its content, then a line end.
        header_end = answer.output.index(b"\n", start)
        size = answer.output[start:header_end].split()[-1]
        if not size.isdigit():
            raise NoHistoryError(f"the object {name} is missing")
        content_start = header_end + 1
        content_end = content_start + int(size)
        yield answer.output[content_start:content_end]
        start = content_end + 1


def _lock_runs(root: Path, file: Path, content: bytes) -> list[Run]:
    """Read the runs in one version of a lock file. One that is damaged has none."""
    folder = file.parent
    # A lock file in a folder that is gone is taken for this project's, from before it was moved.
    if not folder.is_relative_to(root) and not (folder / "dvc.yaml").exists():
        folder = root
    runs = []
    for side in _sides(content):
        with suppress(yaml.YAMLError, AttributeError, KeyError, TypeError):
            stages = yaml.load(side, yaml.CBaseLoader)["stages"]
            runs += [_run(root, folder, name, entry) for name, entry in stages.items()]
    return runs


def _sides(content: bytes) -> set[bytes]:
    """Give the file itself, or both of its versions if it was saved with a merge conflict in it."""
    return {_CONFLICT.sub(rb"\g<ours>", content), _CONFLICT.sub(rb"\g<theirs>", content)}


def _run(root: Path, folder: Path, name: str, entry: Any) -> Run:
    """Read one stage's entry in a lock file or in the run cache."""

    def digests(key: str) -> dict[Path, str]:
        return {_located(root, folder, one["path"]): one["md5"] for one in entry.get(key, ()) if "md5" in one}

    command = entry["cmd"]
    if not isinstance(command, str):
        command = "\n".join(command)
    values = []
    for params in entry.get("params", {}).values():
        values += [value for value in params.values() if isinstance(value, str)]
    return Run(name, command, folder, digests("deps"), digests("outs"), tuple(values))


@lru_cache(maxsize=10_000)
def _located(root: Path, folder: Path, name: str) -> Path:
    """Resolve a path in a record.

    A record does not say where its stage ran, so a path that leads nowhere is tried from the project's folder.
    """
    path = (folder / name).resolve()
    if path.exists() or not folder.is_relative_to(root):
        return path
    downward = [part for part in Path(name).parts if part != ".."]
    from_root = root.joinpath(*downward).resolve()
    if from_root.exists():
        return from_root
    return path
