"""All that a commit of the ledger's branch and its ancestors ever held, read with a few git processes."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import field
from pathlib import Path

from holdgate.frozen import frozen
from holdgate.ledger.git import FETCH, Git, one_per_line

EVENTS = "events.jsonl"
_STORED_NAME = re.compile(r"[a-z_]+-[0-9a-f]{32}(\.[a-z]+)+")
# In `git diff-tree -z`: the new blob and the name of a plain file.
_WRITTEN = re.compile(rb":\d{6} 100\d{3} \w+ (\w+) [AMT]\0([^\0]+)\0")
# Reading every version of the events takes time that grows with the square of their number, so the answer is kept.
_CACHE = "holdgate-commits-1"
_CACHED_COMMITS = 8


@frozen
class Held:
    """Each distinct line in the order of its first appearance, and each stored file as it was first written."""

    lines: tuple[bytes, ...] = ()
    blobs: Mapping[str, str] = field(default_factory=dict)
    # False if a shallow clone lacks some of the ancestors.
    whole: bool = True


def ever_held(git: Git, tip: str, git_folder: Path) -> Held:
    """Gather what `tip` and its ancestors held. Only the commits since the nearest cached answer are read."""
    cache = git_folder / _CACHE
    cached = _read_cache(cache / tip)
    if cached:
        return cached
    parents = _parents_by_commit(git, tip)
    base, before = _nearest_cached(cache, tip, parents)
    commits = _oldest_first(tip, parents)
    revisions = [tip]
    if base:
        known = set(_oldest_first(base, parents))
        commits = [commit for commit in commits if commit not in known]
        revisions.append(f"^{base}")
    _fetch_missing(git, revisions)

    blobs = dict(before.blobs)
    versions = []
    for name, blob in _written_files(git, commits):
        if name == EVENTS:
            versions.append(blob)
        elif _STORED_NAME.fullmatch(name):
            blobs.setdefault(name, blob)
    lines = dict.fromkeys(before.lines)
    for content in _read_versions(git, versions):
        lines.update(dict.fromkeys(content.splitlines()))

    roots = [commit for commit in commits if not parents[commit]]
    is_shallow = any(_names_a_parent(git, root) for root in roots)
    held = Held(tuple(lines), blobs, whole=not is_shallow)
    if held.whole:
        _write_cache(cache / tip, held)
    return held


def _parents_by_commit(git: Git, tip: str) -> dict[str, list[str]]:
    parents = {}
    for line in git.run("rev-list", "--parents", tip).text.splitlines():
        commit, *its_parents = line.split()
        parents[commit] = its_parents
    return parents


def _written_files(git: Git, commits: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield the name and the blob of each file that these commits added or changed, in their order."""
    diff = ("diff-tree", "--stdin", "--root", "-m", "-z", "--no-renames", "--no-abbrev", "--no-commit-id")
    for match in _WRITTEN.finditer(git.run(*diff, given=one_per_line(commits)).output):
        blob, name = match.groups()
        yield name.decode(errors="replace"), blob.decode()


def _oldest_first(tip: str, parents: Mapping[str, Sequence[str]]) -> list[str]:
    """Order the history: parents before their child, and a first parent before a second, so that no clock decides."""
    done: dict[str, None] = {}
    stack = [tip]
    while stack:
        waiting = [parent for parent in parents[stack[-1]] if parent not in done]
        if waiting:
            stack.append(waiting[0])
        else:
            done[stack.pop()] = None
    return list(done)


def _read_versions(git: Git, versions: Sequence[str]) -> list[bytes]:
    """Read the versions of the events file, the oldest first, without those to which a later one only added lines."""
    sizes = git.sizes(versions)
    contents = []
    later = b""
    for blob, size in zip(reversed(versions), reversed(sizes), strict=True):
        if not _is_first_lines_of(later, blob, size):
            later = git.run("cat-file", "blob", blob).output
            contents.append(later)
    contents.reverse()
    return contents


def _is_first_lines_of(content: bytes, blob: str, size: int) -> bool:
    """Whether the blob is the first lines of `content`. Its name is its hash, so it need not be read."""
    start = memoryview(content)[:size]
    algorithm = "sha1" if len(blob) == 40 else "sha256"
    digest = hashlib.new(algorithm, b"blob %d\0" % len(start), usedforsecurity=False)
    digest.update(start)
    return digest.hexdigest() == blob and content.endswith(b"\n", 0, len(start))


def _names_a_parent(git: Git, commit: str) -> bool:
    """Whether the commit itself names a parent. In a shallow clone, `rev-list` hides that."""
    header = git.run("cat-file", "commit", commit).output.splitlines()
    return header[1].startswith(b"parent ")


def _fetch_missing(git: Git, revisions: Sequence[str]) -> None:
    """Fetch at once all the objects that a partial clone lacks. Left to itself, it would ask for each singly."""
    settings = git.attempt("config", "--get-regexp", r"^(remote\..*\.promisor|extensions\.partialclone)$").text
    for setting in settings.splitlines():
        key, _, remote = setting.partition(" ")
        if not key.startswith("extensions."):
            remote = key.removeprefix("remote.").removesuffix(".promisor")
        objects = git.run("rev-list", "--objects", "--missing=print", *revisions).text.splitlines()
        missing = [line.removeprefix("?") for line in objects if line.startswith("?")]
        if missing:
            # If this fails, so does the reading that needs an object, and that says why.
            fetch = ("-c", "fetch.negotiationAlgorithm=noop", *FETCH, "--filter=blob:limit=1g", "--stdin", remote)
            git.attempt(*fetch, given=one_per_line(missing))


def _nearest_cached(cache: Path, tip: str, parents: Mapping[str, Sequence[str]]) -> tuple[str | None, Held]:
    """Find the nearest ancestor whose answer is cached, and give it with that answer.

    Only first parents are followed, which keeps the order that reading the whole history would give.
    """
    cached_commits = {path.name for path in cache.glob("*")}
    commit = tip
    while parents[commit]:
        commit = parents[commit][0]
        if commit in cached_commits:
            held = _read_cache(cache / commit)
            if held:
                return commit, held
    return None, Held()


def _read_cache(path: Path) -> Held | None:
    """Read a cached answer, or give None if it is missing or damaged."""
    with suppress(OSError):
        digest, _, content = path.read_bytes().partition(b"\n")
        # A file cut short would free a look.
        if digest == hashlib.sha256(content).hexdigest().encode():
            blobs, *lines = content.split(b"\n")
            return Held(tuple(lines), json.loads(blobs))
    return None


def _write_cache(path: Path, held: Held) -> None:
    """Cache an answer, and drop the oldest. A clone that cannot be written to is only slower."""
    content = b"\n".join([json.dumps(held.blobs).encode(), *held.lines])
    digest = hashlib.sha256(content).hexdigest().encode()
    with suppress(OSError):
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(digest + b"\n" + content)
        oldest_first = sorted(path.parent.iterdir(), key=lambda file: file.stat().st_mtime_ns)
        for file in oldest_first[:-_CACHED_COMMITS]:
            file.unlink()
