"""The ledger's storage: an orphan branch, written with git's plumbing so that no work tree is touched."""

import os
import random
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import field
from functools import cached_property
from pathlib import Path

from holdgate.errors import InputError, Refusal
from holdgate.frozen import frozen
from holdgate.ledger.commits import EVENTS, Held, ever_held
from holdgate.ledger.events import Event
from holdgate.ledger.git import Git, real_folder
from holdgate.ledger.remote import BRANCH, HEAD, Remote, default_remote
from holdgate.ledger.snapshot import Snapshot, stored_file, stored_name
from holdgate.phrases import counted, quoted, suggestion

__all__ = ["BRANCH", "NO_REMOTE", "Addition", "Branch", "Snapshot", "stored_file", "stored_name"]

NO_REMOTE = "none"
# What this clone knows, apart from the branch, so that deleting or rewinding the branch is noticed.
# The first is the last commit that it has seen, and the second the last that it knows to be on the remote.
_SEEN = "refs/holdgate/seen"
_SHARED = "refs/holdgate/shared"
# How often a write is tried: in all, and while no other writer has moved the branch.
_ATTEMPTS = 40
_ATTEMPTS_UNOPPOSED = 3
_LOCK_SECONDS = 300


@frozen
class Addition:
    """The events and the files that one commit adds to the ledger."""

    events: Sequence[Event] = ()
    files: Mapping[str, bytes] = field(default_factory=dict)


@frozen
class _Current:
    """The state of the branch that a write builds on."""

    tip: str | None
    # What the branch holds, and that with the events known here that it does not hold yet.
    stored: Snapshot
    ledger: Snapshot
    # Commits seen here whose events a forced push has altered. As a commit's first parents, they count first.
    originals: Sequence[str]


@frozen
class Branch:
    """The ledger of one clone. It is shared through `remote`, or stays in the clone if that is None."""

    git: Git
    remote: str | None

    @staticmethod
    def at(folder: Path, remote: str | None) -> "Branch":
        """Find the ledger of the repository that holds `folder`. With no remote stated, origin or else the only one."""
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
        if remote is None:
            return Branch(git, default_remote(names))
        if remote == NO_REMOTE:
            return Branch(git, None)
        return Branch(git, remote)

    def known_here(self) -> Snapshot:
        """Read all that this clone has seen, without asking the remote."""
        # Only the ledger's own remote counts; a clone that keeps to itself still counts all it has seen.
        tracking_ref = f"refs/remotes/{self.remote or '*'}/{BRANCH}"
        return self._merged(self._latest(_SHARED, tracking_ref, _SEEN, HEAD))

    def read(self) -> Snapshot:
        """Fetch the ledger, and read it together with all that this clone has seen."""
        with self._locked():
            return self._current(restoring=False).ledger

    def share(self) -> Snapshot:
        """Read the ledger, and push any events that were recorded before it had a remote."""
        return self.append(lambda _: Addition())

    def read_and_share(self) -> Snapshot:
        """Like `share`, for a command that only shows the ledger, and so must work without the right to push."""
        ledger = self.read()
        if self.remote and self._snapshot(self.git.commit_of(_SHARED)).lacks(ledger):
            with suppress(Refusal):
                return self.share()
        return ledger

    def append(self, decide: Callable[[Snapshot], Addition], *, restoring: bool = False) -> Snapshot:
        """Add what `decide` makes of the latest ledger. If another writer gets in first, decide again."""
        added: set[str] = set()
        failures: list[str | None] = []
        with self._locked():
            while True:
                now = self._current(restoring=restoring)
                if added.intersection(event.id for event in now.stored.events):
                    # The push arrived, although its answer did not.
                    return now.ledger
                addition = decide(now.ledger)
                if not addition.events and not now.stored.lacks(now.ledger):
                    return now.ledger
                added.update(event.id for event in addition.events)
                commit, ledger = self._commit(now, addition)
                cause = self._publish(now.tip, commit)
                if cause is None:
                    self._remember(commit)
                    return ledger
                failures.append(now.tip)
                if failures.count(now.tip) >= _ATTEMPTS_UNOPPOSED or len(failures) >= _ATTEMPTS:
                    raise Refusal(
                        f"The ledger could not be written to {self.remote or 'this repository'}: {cause}. "
                        f"What is not recorded does not happen. Get the right to push {BRANCH}, and run this again."
                    )
                time.sleep(random.uniform(0.05, 0.3))

    def _current(self, *, restoring: bool) -> _Current:
        """Fetch the branch and read it. Unless restoring, refuse it if it has lost events that this clone has seen."""
        tip, mirror_tip, push_url_refusal = self._tips()
        stored = self._snapshot(tip)
        self._refuse_damage(tip, stored)
        reached = stored.plus(self._snapshot(mirror_tip))

        witnesses = self._seen_beyond([commit for commit in (tip, mirror_tip) if commit])
        seen = self._merged(witnesses)
        lost = reached.lacks(seen) + reached.alters(seen)
        if lost and not restoring:
            if push_url_refusal:
                raise push_url_refusal
            fate = "rewound" if tip else "deleted"
            raise Refusal(
                f"The branch {BRANCH} {self._place} was {fate}: "
                f"it lacks {counted(len(lost), 'event')} that this clone has seen. "
                'Put them back with `holdgate ledger restore --reason "..."`, and protect the branch.'
            )

        originals = [commit for commit in witnesses if reached.alters(self._snapshot(commit))]
        ledger = self._merged(originals).plus(reached).plus(self.known_here())
        if self.remote and tip and not lost:
            self._remember_fetched(tip, stored, ledger)
        return _Current(tip, stored, ledger, originals)

    def _seen_beyond(self, tips: Sequence[str]) -> list[str]:
        """List the commits that this clone has seen on the branch, and that are not in the history of these tips."""
        if self.remote:
            return self._latest(_SHARED, f"refs/remotes/{self.remote}/{BRANCH}", beyond=tips)
        return self._latest(_SEEN, beyond=tips)

    def _remember_fetched(self, tip: str, stored: Snapshot, ledger: Snapshot) -> None:
        """Move this clone's refs to the remote's tip, except any that would then forget an event."""
        shared = self.git.commit_of(_SHARED)
        if shared == tip:
            return
        if not stored.lacks(ledger):
            self._remember(tip)
        elif not stored.lacks(self._snapshot(shared)):
            self.git.run("update-ref", _SHARED, tip)

    def _tips(self) -> tuple[str | None, str | None, Refusal | None]:
        """Fetch the tip to build on.

        Where the remote has a push URL of its own, also give the tip at its fetch URL, or else why the push URL could
        not be read.
        """
        if self._remote is None:
            return self.git.commit_of(HEAD), None, None
        tip = self._fetch_whole(self._remote, None)
        if self._remote.push_url is None:
            return tip, None, None
        try:
            return self._fetch_whole(self._remote, self._remote.push_url), tip, None
        except Refusal as unreached:
            # Whoever may only read often cannot reach the push URL. No look can be recorded without it.
            return tip, None, unreached

    def _fetch_whole(self, remote: Remote, url: str | None) -> str | None:
        """Fetch the branch with all of its history, which a shallow clone has to ask for."""
        for deepen in (False, True):
            tip = remote.fetched(url, deepen=deepen)
            if tip is None or self._held(tip).whole:
                return tip
        raise Refusal(
            f"The history of {BRANCH} {self._place} is cut short, so the looks cannot be counted. "
            "Set ledger.remote to a remote that is no shallow clone itself."
        )

    def _refuse_damage(self, tip: str | None, stored: Snapshot) -> None:
        """Refuse a tip with a line that is no event. It may be what is left of a look, until someone takes it back."""
        if tip is None:
            return
        entry = self._entries(tip).get(EVENTS.encode())
        if entry is None and not stored.lines:
            raise InputError(f"The branch {BRANCH} holds no {EVENTS}, so it is no ledger. Rename that branch.")
        if not entry:
            return
        blob = entry.split()[-1].decode()
        content = self.git.run("cat-file", "blob", blob).output
        and_push = ", and push that" if self.remote else ""
        for number, line in enumerate(content.splitlines(), 1):
            if not stored.accounts_for(line):
                raise Refusal(
                    f"Line {number} of {EVENTS}, on the branch {BRANCH} {self._place}, is damaged: it is not a whole "
                    "event, so the looks cannot be counted. Undo the commit that made it with `git revert`"
                    f"{and_push}. Upgrade Holdgate instead if a later one wrote it."
                )

    def _publish(self, tip: str | None, commit: str) -> str | None:
        """Move the branch from `tip` to `commit`, or say why not."""
        if self._remote:
            return self._remote.pushed(commit)
        answer = self.git.attempt("update-ref", HEAD, commit, tip or "")
        if answer.code:
            return answer.cause
        return None

    def _remember(self, commit: str) -> None:
        """Note that this clone has seen the commit."""
        refs = [_SEEN]
        if self.remote:
            refs += [_SHARED, HEAD]
        commands = "".join(f"update {ref} {commit}\n" for ref in refs)
        self.git.run("update-ref", "--stdin", given=commands.encode())

    def _commit(self, now: _Current, addition: Addition) -> tuple[str, Snapshot]:
        """Make a commit of the ledger with the addition, without moving the branch. Gives it, and what it holds."""
        lines = dict(now.ledger.lines)
        for event in addition.events:
            lines[event.id] = event.model_dump_json().encode()
        files = dict(addition.files)
        files[EVENTS] = b"".join(line + b"\n" for line in lines.values())
        blobs = dict(now.ledger.blobs)
        for name, content in files.items():
            blobs[name] = self.git.run("hash-object", "-w", "--stdin", given=content).text
        tree = self._write_tree(now.tip, blobs)

        parents = []
        for parent in (*now.originals, now.tip):
            if parent:
                parents += ["-p", parent]
        kinds = ", ".join(event.kind for event in addition.events) or "looks made in one clone"
        # CI that runs on every push has no use for this branch.
        message = f"Record {kinds} [skip ci]"
        identity = self._identity_variables()
        commit = self.git.run("commit-tree", "--no-gpg-sign", *parents, "-m", message, tree, given=b"", **identity).text
        return commit, Snapshot(self.git, lines, blobs)

    def _write_tree(self, tip: str | None, blobs: Mapping[str, str]) -> str:
        """Write the tip's tree with these files. What a team has put beside the ledger, such as a README, stays."""
        entries = self._entries(tip) if tip else {}
        for name, blob in blobs.items():
            entries[name.encode()] = f"100644 blob {blob}".encode()
        listing = b"".join(b"%s\t%s\0" % (entry, name) for name, entry in entries.items())
        return self.git.run("mktree", "-z", "--missing", given=listing).text

    def _identity_variables(self) -> dict[str, str]:
        """Give the environment variables that name a commit's author and committer."""
        name, address = self.git.identity()
        variables = {}
        for role in ("AUTHOR", "COMMITTER"):
            # A commit is UTF-8 whatever the locale.
            variables[f"GIT_{role}_NAME"] = os.fsdecode(name.encode())
            variables[f"GIT_{role}_EMAIL"] = os.fsdecode(address.encode())
        return variables

    def _entries(self, commit: str) -> dict[bytes, bytes]:
        """List the mode, type and object of each name in a commit."""
        listing = self.git.run("ls-tree", "-z", "--full-tree", commit).output
        entries = {}
        for line in listing.split(b"\0")[:-1]:
            entry, _, name = line.partition(b"\t")
            entries[name] = entry
        return entries

    def _latest(self, *refs: str, beyond: Sequence[str] = ()) -> list[str]:
        """The commits of these refs, without those that are in the history of another, or of `beyond`."""
        listing = self.git.run("for-each-ref", "--format=%(objectname)", *refs).text.split()
        commits = [commit for commit in dict.fromkeys(listing) if commit not in beyond]
        if not commits or len(commits) + len(beyond) == 1:
            return commits
        latest = self.git.run("merge-base", "--independent", *commits, *beyond).text.split()
        return [commit for commit in commits if commit in latest]

    def _merged(self, commits: Sequence[str]) -> Snapshot:
        merged = Snapshot(self.git)
        for commit in commits:
            merged = merged.plus(self._snapshot(commit))
        return merged

    def _snapshot(self, commit: str | None) -> Snapshot:
        held = self._held(commit) if commit else Held()
        return Snapshot.of(self.git, held.lines, held.blobs)

    def _held(self, commit: str) -> Held:
        return ever_held(self.git, commit, self._git_folder)

    @cached_property
    def _remote(self) -> Remote | None:
        if self.remote:
            return Remote(self.git, self.remote)
        return None

    @property
    def _place(self) -> str:
        if self.remote:
            return f"on {self.remote}"
        return "in this clone"

    @cached_property
    def _git_folder(self) -> Path:
        folder = self.git.common_folder()
        if folder is None:
            raise Refusal(f"The ledger cannot be used, because git finds no repository at {self.git.folder}.")
        return folder

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Make the processes of one clone take turns. The system frees the lock of one that is killed."""
        # It imports asyncio, and `check` reads the ledger without it.
        from filelock import FileLock

        folder = self._git_folder
        try:
            lock = FileLock(folder / "holdgate.lock", timeout=_LOCK_SECONDS).acquire()
        except OSError as error:
            raise Refusal(f"The ledger in {folder} cannot be locked: {error}. Run this again.") from error
        with lock:
            yield
