"""The ledger's storage: an orphan branch, written with git's plumbing so that no work tree is touched."""

import gzip
import hashlib
import random
import time
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from holdgate.errors import InputError, Refusal
from holdgate.ledger.events import Event, parsed
from holdgate.ledger.git import Git, real_folder
from holdgate.phrases import counted, quoted, suggestion

BRANCH = "holdgate-ledger"
NO_REMOTE = "none"
_HEAD = f"refs/heads/{BRANCH}"
# What this clone knows, apart from the branch, so that deleting or rewinding the branch is noticed.
_SEEN = "refs/holdgate/seen"
_SHARED = "refs/holdgate/shared"
_FETCHED = "refs/holdgate/fetched"
_EVENTS = "events.jsonl"
_ATTEMPTS = 40
_ATTEMPTS_UNOPPOSED = 3
_LOCK_SECONDS = 300
_PLAIN_BYTES = 2**20
_COMPRESSED = ".gz"


@dataclass(frozen=True)
class Snapshot:
    """The ledger at one moment. Lines are kept as they were written, so no later field is ever lost."""

    git: Git
    lines: tuple[bytes, ...] = ()
    blobs: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def events(self) -> list[Event]:
        return [parsed(line) for line in self.lines]

    def read(self, name: str) -> bytes:
        content = self.git.run("cat-file", "blob", self.blobs[name]).output if name in self.blobs else b""
        if name.endswith(_COMPRESSED):
            with suppress(OSError, EOFError, zlib.error):
                content = gzip.decompress(content)
        if stored_name(content, name.partition("-")[0]) != name.removesuffix(_COMPRESSED):
            raise Refusal(f"The ledger's file {name} is missing or altered. Revert that edit to {BRANCH}.")
        return content

    def lacks(self, other: "Snapshot") -> list[bytes]:
        present = set(self.lines)
        return [line for line in other.lines if line not in present]

    def plus(self, other: "Snapshot") -> "Snapshot":
        return Snapshot(self.git, (*self.lines, *self.lacks(other)), {**other.blobs, **self.blobs})


@dataclass(frozen=True)
class Addition:
    events: Sequence[Event] = ()
    files: Mapping[str, bytes] = field(default_factory=dict)


def stored_name(content: bytes, kind: str) -> str:
    return f"{kind}-{hashlib.sha256(content).hexdigest()[:32]}.{'json' if kind == 'report' else 'bin'}"


def stored_file(content: bytes, kind: str) -> tuple[str, bytes]:
    """The name and the bytes to store. Hosts refuse large files, so those are compressed."""
    # The name is that of the content, since another zlib may compress it to other bytes.
    name = stored_name(content, kind)
    if len(content) <= _PLAIN_BYTES:
        return name, content
    return name + _COMPRESSED, gzip.compress(content, compresslevel=6, mtime=0)


@dataclass(frozen=True)
class Branch:
    git: Git
    remote: str | None

    @staticmethod
    def at(folder: Path, remote: str | None) -> "Branch":
        """The ledger of the repository that holds `folder`. With no remote stated, origin if there is one."""
        git = Git(real_folder(folder))
        remotes = git.attempt("remote")
        if remotes.code:
            raise Refusal(
                f"A look cannot be recorded in {folder.resolve()}: {remotes.cause}. "
                "The ledger lives in git, so run `git init` or work in your repository."
            )
        names = remotes.text.split()
        if remote not in (None, NO_REMOTE, *names):
            known = suggestion(str(remote), [*names, NO_REMOTE])
            raise Refusal(f"ledger.remote is {quoted(remote)}, but this clone has no such git remote. {known}")
        return Branch(git, None if remote == NO_REMOTE else remote or ("origin" if "origin" in names else None))

    def known_here(self) -> Snapshot:
        """All that this clone has seen, without asking the remote."""
        return self._merged([_SHARED, *self._tracking(), _SEEN, _HEAD])

    def read(self) -> Snapshot:
        with self._locked():
            return self._current(restoring=False)[2]

    def append(self, decide: Callable[[Snapshot], Addition], *, restoring: bool = False) -> Snapshot:
        """Add what `decide` makes of the latest ledger. If another writer gets in first, decide again."""
        added: set[str] = set()
        failures: list[str | None] = []
        with self._locked():
            while True:
                tip, stored, ledger = self._current(restoring=restoring)
                if added.intersection(event.id for event in ledger.events):
                    # The push arrived, although its answer did not.
                    return ledger
                addition = decide(ledger)
                if not addition.events and not stored.lacks(ledger):
                    return ledger
                added.update(event.id for event in addition.events)
                commit, ledger = self._committed(tip, ledger, addition)
                if (cause := self._published(tip, commit)) is None:
                    self._remember(commit)
                    return ledger
                failures.append(tip)
                if failures.count(tip) >= _ATTEMPTS_UNOPPOSED or len(failures) >= _ATTEMPTS:
                    raise Refusal(
                        f"The ledger could not be written to {self.remote or 'this repository'}: {cause}. "
                        f"What is not recorded does not happen. Get the right to push {BRANCH}, and run this again."
                    )
                time.sleep(random.uniform(0.05, 0.3))

    def _current(self, *, restoring: bool) -> tuple[str | None, Snapshot, Snapshot]:
        """The tip to build on, what it holds, and that with this clone's looks that it does not hold yet."""
        if self.remote is None:
            tip, witnesses = self.git.commit_of(_HEAD), [_SEEN]
        else:
            tip, witnesses = self._fetched(self.remote), [_SHARED, f"refs/remotes/{self.remote}/{BRANCH}"]
        stored = self._snapshot(tip)
        if (lost := stored.lacks(self._merged(witnesses))) and not restoring:
            raise Refusal(
                f"The branch {BRANCH} {f'on {self.remote}' if self.remote else 'in this clone'} was "
                f"{'rewound' if tip else 'deleted'}: it lacks {counted(len(lost), 'event')} that this clone has seen. "
                'Put them back with `holdgate ledger restore --reason "..."`, and protect the branch.'
            )
        ledger = stored.plus(self.known_here())
        if self.remote and tip and not lost and self.git.commit_of(_SHARED) != tip:
            if stored.lacks(ledger):
                self.git.run("update-ref", _SHARED, tip)
            else:
                self._remember(tip)
        return tip, stored, ledger

    def _fetched(self, remote: str) -> str | None:
        listing = self.git.attempt("ls-remote", "--exit-code", remote, _HEAD)
        if listing.code == 2:
            return None
        # An explicit refspec, since a single-branch clone would fetch only its own.
        fetch = (
            "fetch",
            "--no-tags",
            "--no-write-fetch-head",
            "--no-auto-gc",
            "--no-recurse-submodules",
            "--refmap=",
        )
        answer = listing if listing.code else self.git.attempt(*fetch, remote, f"+{_HEAD}:{_FETCHED}")
        if answer.code:
            raise Refusal(
                f"The ledger on {remote} cannot be reached: {answer.cause}. Nothing is scored without it. "
                "Check the connection and your credentials, and run this again."
            )
        return self.git.commit_of(_FETCHED)

    def _published(self, tip: str | None, commit: str) -> str | None:
        """Move the branch from `tip` to `commit`, or say why not. A plain push is a compare-and-swap."""
        if self.remote is None:
            answer = self.git.attempt("update-ref", _HEAD, commit, tip or "")
        else:
            # The repository's own pre-push hooks, such as DVC's, are for its code and data.
            push = ("push", "--no-verify", "--no-follow-tags", "--recurse-submodules=no")
            answer = self.git.attempt(*push, self.remote, f"{commit}:{_HEAD}")
        return answer.cause if answer.code else None

    def _remember(self, commit: str) -> None:
        refs = [_SEEN, *([_SHARED, _HEAD] if self.remote else [])]
        self.git.run("update-ref", "--stdin", given="".join(f"update {ref} {commit}\n" for ref in refs).encode())

    def _committed(self, tip: str | None, ledger: Snapshot, addition: Addition) -> tuple[str, Snapshot]:
        lines = (*ledger.lines, *(event.model_dump_json().encode() for event in addition.events))
        files = {**addition.files, _EVENTS: b"".join(line + b"\n" for line in lines)}
        blobs = dict(ledger.blobs)
        for name, content in files.items():
            blobs[name] = self.git.run("hash-object", "-w", "--stdin", given=content).text
        listing = "".join(f"100644 blob {blob}\t{name}\n" for name, blob in blobs.items())
        tree = self.git.run("mktree", given=listing.encode()).text
        author = dict(zip(("NAME", "EMAIL"), self.git.identity(), strict=True))
        identity = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in author.items()}
        kinds = ", ".join(event.kind for event in addition.events) or "looks made in one clone"
        # CI that runs on every push has no use for this branch.
        message = ("-m", f"Record {kinds} [skip ci]")
        parent = ("-p", tip) if tip else ()
        commit = self.git.run("commit-tree", "--no-gpg-sign", *parent, *message, tree, given=b"", **identity).text
        return commit, Snapshot(self.git, lines, blobs)

    def _tracking(self) -> list[str]:
        """Only the ledger's own remote counts; a clone that keeps to itself still counts all it has seen."""
        return self.git.run(
            "for-each-ref", "--format=%(refname)", f"refs/remotes/{self.remote or '*'}/{BRANCH}"
        ).text.split()

    def _merged(self, refs: Sequence[str]) -> Snapshot:
        listing = self.git.run("for-each-ref", "--format=%(refname) %(objectname)", *refs).text
        commits = dict(line.split() for line in listing.splitlines())
        merged = Snapshot(self.git)
        for commit in dict.fromkeys(commits[ref] for ref in refs if ref in commits):
            merged = merged.plus(self._snapshot(commit))
        return merged

    def _snapshot(self, commit: str | None) -> Snapshot:
        if commit is None:
            return Snapshot(self.git)
        if commit not in self._snapshots:
            entries = [
                line.split(maxsplit=3) for line in self.git.run("ls-tree", "--full-tree", commit).text.splitlines()
            ]
            blobs = {name: blob for _, kind, blob, name in entries if kind == "blob"}
            if _EVENTS not in blobs:
                raise InputError(f"The branch {BRANCH} holds no {_EVENTS}, so it is no ledger. Rename that branch.")
            lines = self.git.run("cat-file", "blob", blobs[_EVENTS]).output.splitlines()
            self._snapshots[commit] = Snapshot(self.git, tuple(filter(None, lines)), blobs)
        return self._snapshots[commit]

    @cached_property
    def _snapshots(self) -> dict[str, Snapshot]:
        return {}

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Processes of one clone take turns. The system frees the lock of one that is killed."""
        # It imports asyncio, and `check` reads the ledger without it.
        from filelock import FileLock

        folder = self.git.common_folder() or self.git.folder
        try:
            lock = FileLock(folder / "holdgate.lock", timeout=_LOCK_SECONDS).acquire()
        except OSError as error:
            raise Refusal(f"The ledger in {folder} cannot be locked: {error}. Run this again.") from error
        with lock:
            yield
