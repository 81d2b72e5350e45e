"""The ledger's branch on a git remote."""

import re
from collections.abc import Sequence
from functools import cached_property

from holdgate.errors import Refusal
from holdgate.frozen import frozen
from holdgate.ledger.git import FETCH, Git
from holdgate.phrases import listed

BRANCH = "holdgate-ledger"
HEAD = f"refs/heads/{BRANCH}"
_FETCHED = "refs/holdgate/fetched"
_OLDEST_GIT = (2, 29)
# The exit code of `git ls-remote --exit-code` where the remote answers, and lacks the ref.
_NO_SUCH_REF = 2
# Unlike --unshallow, a depth leaves the history of the other branches alone.
_ALL_COMMITS = "--depth=1000000000"
# The repository's own pre-push hooks, such as DVC's, are for its code and data. Signing can ask for a passphrase.
_PUSH = ("push", "--no-verify", "--no-signed", "--no-follow-tags", "--recurse-submodules=no")


def default_remote(names: Sequence[str]) -> str | None:
    """Choose the ledger's remote where none is stated. A clone with remotes never keeps its looks to itself."""
    if "origin" in names:
        return "origin"
    if len(names) > 1:
        raise Refusal(
            f"This clone has the remotes {listed(names)}, and none is called origin. Name the one that holds the "
            "team's ledger, as `ledger.remote` in params.yaml."
        )
    return names[0] if names else None


@frozen
class Remote:
    """A git remote, from which the ledger's branch is fetched and to which it is pushed."""

    git: Git
    name: str

    @cached_property
    def push_url(self) -> str | None:
        """Where the branch is written, unless that is where the remote is fetched from."""
        if self._fetch_url in self._push_urls:
            return None
        return self._push_urls[0]

    def fetched(self, url: str | None = None, *, deepen: bool = False) -> str | None:
        """Fetch the branch from the fetch URL, or from `url`. Gives its tip, or None if there is no such branch."""
        self._refuse_old_git()
        source = url or self.name
        answer = self.git.attempt("ls-remote", "--exit-code", "--", source, HEAD)
        if answer.code == _NO_SUCH_REF:
            return None
        if not answer.code:
            # An explicit refspec, since a single-branch clone would fetch only its own.
            depth = [_ALL_COMMITS] if deepen else []
            answer = self.git.attempt(*FETCH, *depth, "--update-shallow", "--", source, f"+{HEAD}:{_FETCHED}")
        if answer.code:
            where = " at its push URL" if url else ""
            raise Refusal(
                f"The ledger on {self.name} cannot be reached{where}: {answer.cause}. "
                "Nothing is scored without it. Check the connection and your credentials, and run this again."
            )
        return self.git.run("rev-parse", "--verify", _FETCHED).text

    def pushed(self, commit: str) -> str | None:
        """Move the branch to `commit`, or say why not. A plain push is a compare-and-swap."""
        if len(self._push_urls) <= 1:
            return self._push(self.name, commit)
        # One URL settles a race, and the others get a copy.
        cause = self._push(self.push_url or self._fetch_url, commit)
        if cause is None:
            self._push(self.name, commit)
        return cause

    def _push(self, destination: str, commit: str) -> str | None:
        answer = self.git.attempt(*_PUSH, "--", destination, f"{commit}:{HEAD}")
        if answer.code:
            return answer.cause
        return None

    @cached_property
    def _fetch_url(self) -> str:
        return self.git.run("remote", "get-url", "--", self.name).paths[0]

    @cached_property
    def _push_urls(self) -> list[str]:
        return self.git.run("remote", "get-url", "--push", "--all", "--", self.name).paths

    @cached_property
    def _git_version(self) -> tuple[int, ...]:
        numbers = re.findall(r"\d+", self.git.run("--version").text)
        return tuple(int(number) for number in numbers[:2])

    def _refuse_old_git(self) -> None:
        if self._git_version < _OLDEST_GIT:
            needed = ".".join(map(str, _OLDEST_GIT))
            installed = ".".join(map(str, self._git_version))
            raise Refusal(f"A shared ledger needs git {needed} or later, and this is git {installed}. Upgrade git.")
