"""All that a commit of the ledger's branch and its ancestors ever held, read with a few git processes."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from holdgate.ledger.git import FETCH, Git

EVENTS = "events.jsonl"
_STORED_NAME = re.compile(r"[a-z_]+-[0-9a-f]{32}(\.[a-z]+)+")
# In `git diff-tree -z`: the new blob and the name of a plain file.
_WRITTEN = re.compile(rb":\d{6} 100\d{3} \w+ (\w+) [AMT]\0([^\0]+)\0")
# Reading every version of the events takes time that grows with the square of their number, so the answer is kept.
_CACHE = "holdgate-commits-1"
_CACHED_COMMITS = 8


@dataclass(frozen=True)
class Held:
    """Each distinct line in the order of its first appearance, and each stored file as it was first written."""

    lines: tuple[bytes, ...] = ()
    blobs: Mapping[str, str] = field(default_factory=dict)
    # False if a shallow clone lacks some of the ancestors.
    whole: bool = True


def ever_held(git: Git, tip: str, cache: Path) -> Held:
    if held := _cached(cache / _CACHE / tip):
        return held
    parents = {line[0]: line[1:] for line in map(str.split, git.run("rev-list", "--parents", tip).text.splitlines())}
    base, before = _nearest_cached(cache / _CACHE, tip, parents)
    known = set(_oldest_first(base, parents)) if base else set()
    commits = [commit for commit in _oldest_first(tip, parents) if commit not in known]
    _fetch_missing(git, [tip, *([f"^{base}"] if base else [])])

    diff = ("diff-tree", "--stdin", "--root", "-m", "-z", "--no-renames", "--no-abbrev", "--no-commit-id")
    blobs, versions = dict(before.blobs), []
    for match in _WRITTEN.finditer(git.run(*diff, given=_listing(commits)).output):
        blob, name = match[1].decode(), match[2].decode(errors="replace")
        if name == EVENTS:
            versions.append(blob)
        elif _STORED_NAME.fullmatch(name):
            blobs.setdefault(name, blob)
    lines = dict.fromkeys(before.lines)
    for content in reversed(list(_not_only_added_to(git, versions))):
        lines.update(dict.fromkeys(content.splitlines()))
    held = Held(tuple(lines), blobs, not any(_has_parent(git, commit) for commit in commits if not parents[commit]))
    if held.whole:
        _keep(cache / _CACHE / tip, held)
    return held


def _oldest_first(tip: str, parents: Mapping[str, Sequence[str]]) -> list[str]:
    """Parents before their child, and a first parent before a second, so that no clock decides."""
    done: dict[str, None] = {}
    path = [tip]
    while path:
        if waiting := [parent for parent in parents[path[-1]] if parent not in done]:
            path.append(waiting[0])
        else:
            done[path.pop()] = None
    return list(done)


def _not_only_added_to(git: Git, versions: Sequence[str]) -> Iterator[bytes]:
    """Newest first, without any version that is the first lines of the next. Its name tells that, unread."""
    sizes = git.run("cat-file", "--batch-check=%(objectsize)", given=_listing(versions)).text.splitlines()
    later = b""
    for blob, size in reversed(list(zip(versions, sizes, strict=True))):
        start = memoryview(later)[: int(size) if size.isdigit() else 0]
        name = hashlib.new("sha1" if len(blob) == 40 else "sha256", b"blob %d\0" % len(start), usedforsecurity=False)
        name.update(start)
        if name.hexdigest() != blob or not later.endswith(b"\n", 0, len(start)):
            yield (later := git.run("cat-file", "blob", blob).output)


def _has_parent(git: Git, commit: str) -> bool:
    return git.run("cat-file", "commit", commit).output.splitlines()[1].startswith(b"parent ")


def _fetch_missing(git: Git, commits: Sequence[str]) -> None:
    """Left to itself, a partial clone would ask its remote for each object singly."""
    settings = git.attempt("config", "--get-regexp", r"^(remote\..*\.promisor|extensions\.partialclone)$").text
    for key, _, value in (line.partition(" ") for line in settings.splitlines()):
        remote = value if key.startswith("extensions.") else key.removeprefix("remote.").removesuffix(".promisor")
        objects = git.run("rev-list", "--objects", "--missing=print", *commits).text.splitlines()
        if missing := [line[1:] for line in objects if line.startswith("?")]:
            # If this fails, so does the reading that needs an object, and that says why.
            fetch = ("-c", "fetch.negotiationAlgorithm=noop", *FETCH, "--filter=blob:limit=1g", "--stdin", remote)
            git.attempt(*fetch, given=_listing(missing))


def _listing(names: Sequence[str]) -> bytes:
    return "".join(f"{name}\n" for name in names).encode()


def _nearest_cached(folder: Path, tip: str, parents: Mapping[str, Sequence[str]]) -> tuple[str | None, Held]:
    """Along first parents only, which gives the order that reading it all would give."""
    kept, commit = {path.name for path in folder.glob("*")}, tip
    while parents[commit]:
        commit = parents[commit][0]
        if commit in kept and (held := _cached(folder / commit)):
            return commit, held
    return None, Held()


def _cached(path: Path) -> Held | None:
    with suppress(OSError):
        digest, _, content = path.read_bytes().partition(b"\n")
        # A file cut short would free a look.
        if digest == hashlib.sha256(content).hexdigest().encode():
            blobs, *lines = content.split(b"\n")
            return Held(tuple(lines), json.loads(blobs))
    return None


def _keep(path: Path, held: Held) -> None:
    """A clone that cannot be written to is only slower."""
    content = b"\n".join([json.dumps(held.blobs).encode(), *held.lines])
    with suppress(OSError):
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(hashlib.sha256(content).hexdigest().encode() + b"\n" + content)
        for old in sorted(path.parent.iterdir(), key=lambda kept: kept.stat().st_mtime_ns)[:-_CACHED_COMMITS]:
            old.unlink()
