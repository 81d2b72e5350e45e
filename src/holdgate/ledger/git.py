"""Running git without ever waiting for a person."""

import getpass
import io
import os
import re
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from holdgate.config.secrets import IDENTITY, SIGNING_KEY
from holdgate.errors import Refusal
from holdgate.frozen import frozen

TIMEOUT_SECONDS = 60
FETCH = ("fetch", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules", "--refmap=")
_BATCH_BYTES = 50_000_000
_SETTINGS = {
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "LC_ALL": "C",
}
# Git gives these to its hooks. They would point every command at the hook's repository, with any folder as its top.
_OF_A_REPOSITORY = frozenset(
    f"GIT_{name}"
    for name in (
        *("DIR", "COMMON_DIR", "WORK_TREE", "IMPLICIT_WORK_TREE", "PREFIX", "INTERNAL_SUPER_PREFIX", "INDEX_FILE"),
        *("OBJECT_DIRECTORY", "ALTERNATE_OBJECT_DIRECTORIES", "QUARANTINE_PATH", "GRAFT_FILE", "SHALLOW_FILE"),
        *("REPLACE_REF_BASE", "NAMESPACE", "CONFIG"),
    )
)
_CI_USERS = ("GITHUB_ACTOR", "GITLAB_USER_LOGIN")


@frozen
class Answer:
    """What a git command gave: its exit code, standard output and standard error."""

    code: int
    output: bytes
    errors: str

    @property
    def text(self) -> str:
        return self.output.decode(errors="replace").strip()

    @property
    def paths(self) -> list[str]:
        """The lines, as the system names files, which need not be UTF-8."""
        return [os.fsdecode(line) for line in self.output.splitlines()]

    @property
    def cause(self) -> str:
        """What git complained of, on one line and without any password in a URL."""
        lines = [line.strip() for line in self.errors.splitlines() if line.strip() and not line.startswith("hint:")]
        complaint = " ".join(lines[:4])
        without_passwords = re.sub(r"(?<=://)[^/\s]*@", "", complaint)
        return without_passwords.rstrip(".")


@frozen
class Git:
    """Git, run in one folder."""

    folder: Path

    def attempt(self, *arguments: str, given: bytes = b"", **environment: str) -> Answer:
        """Run a command that may fail, with `given` as its standard input."""
        try:
            # In a session of its own, git has no terminal at which ssh could ask for a password,
            # and a Ctrl-C cannot stop it between locking a ref and writing it.
            process = subprocess.Popen(
                ["git", *arguments],
                cwd=self.folder,
                env=_environment(self.folder) | environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        except OSError as error:
            return Answer(127, b"", f"git cannot be run ({error.strerror})")
        try:
            output, errors = process.communicate(given, timeout=TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            if os.name == "posix":
                os.killpg(process.pid, signal.SIGTERM)
            else:
                process.kill()
            return Answer(124, b"", f"no answer within {TIMEOUT_SECONDS} seconds")
        return Answer(process.returncode, output, errors.decode(errors="replace"))

    def run(self, *arguments: str, given: bytes = b"", **environment: str) -> Answer:
        """Run a command, and refuse to go on if it fails."""
        answer = self.attempt(*arguments, given=given, **environment)
        if answer.code:
            raise Refusal(f"The ledger cannot be used, because `git {arguments[0]}` failed: {answer.cause}.")
        return answer

    def sizes(self, names: Sequence[str]) -> list[int]:
        """Give the size of each object in bytes. One that git lacks has the size 0."""
        lines = self.run("cat-file", "--batch-check=%(objectsize)", given=one_per_line(names)).text.splitlines()
        return [int(line) if line.isdigit() else 0 for line in lines]

    def blobs(self, names: Sequence[str]) -> Iterator[bytes]:
        """Yield the content of each blob, reading many with one process. One that git lacks is empty."""
        batch = []
        batch_bytes = 0
        for name, size in zip(names, self.sizes(names), strict=True):
            batch.append(name)
            batch_bytes += size
            if batch_bytes >= _BATCH_BYTES:
                yield from self._read_batch(batch)
                batch = []
                batch_bytes = 0
        if batch:
            yield from self._read_batch(batch)

    def _read_batch(self, names: Sequence[str]) -> Iterator[bytes]:
        answer = self.run("cat-file", "--batch=%(objectsize)", "--buffer", given=one_per_line(names))
        output = io.BytesIO(answer.output)
        # Each blob stands between a line with its size and a line break. A missing one has only a line that says so.
        for line in output:
            if line.strip().isdigit():
                yield output.read(int(line))
                output.read(1)
            else:
                yield b""

    def commit_of(self, ref: str) -> str | None:
        """Give the commit that a ref points to, or None if there is none."""
        answer = self.attempt("rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}")
        if answer.code:
            return None
        return answer.text

    def common_folder(self) -> Path | None:
        """The .git folder that all work trees of the clone share, or None outside a repository."""
        answer = self.attempt("rev-parse", "--git-common-dir")
        if answer.code:
            return None
        path = os.fsdecode(answer.output.removesuffix(b"\n"))
        return (self.folder / path).resolve()

    def prefix(self) -> str:
        """The folder's path from the top of the work tree, which is empty at the top and outside a repository."""
        answer = self.attempt("rev-parse", "--show-prefix")
        if answer.code and self.common_folder():
            # It names the project, so a passing fault must not read as the top.
            answer = self.run("rev-parse", "--show-prefix")
        return answer.text.rstrip("/")

    def identity(self) -> tuple[str, str]:
        """Give the user's name and e-mail address. CI often has neither, and a look must be recorded all the same."""
        name = os.environ.get("GIT_AUTHOR_NAME") or self.attempt("config", "user.name").text
        address = os.environ.get("GIT_AUTHOR_EMAIL") or self.attempt("config", "user.email").text
        return _legible(name or _login_name() or "unknown"), _legible(address)


def one_per_line(names: Sequence[str]) -> bytes:
    """Make the standard input of a git command that reads a list."""
    return "".join(f"{name}\n" for name in names).encode()


def _login_name() -> str | None:
    """Give the name of the user who started the CI job, or else that of the system's user."""
    for variable in _CI_USERS:
        if os.environ.get(variable):
            return os.environ[variable]
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return None


def _legible(text: str) -> str:
    """Replace the bytes that are not UTF-8."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def _environment(folder: Path) -> dict[str, str]:
    """Make the environment in which git works on this folder's repository, sees no keys, and asks nobody."""
    # Git runs hooks and helpers, which have no need of the keys.
    withheld = _OF_A_REPOSITORY | {IDENTITY, SIGNING_KEY}
    environment = {name: value for name, value in os.environ.items() if name not in withheld}
    environment |= _detached_work_tree(folder)
    environment |= _SETTINGS
    # An empty one also turns off core.askPass and SSH_ASKPASS. That of VS Code asks in the editor's window.
    askpass = environment.get("GIT_ASKPASS", "")
    if "VSCODE_GIT_ASKPASS_MAIN" in environment and Path(askpass).name == "askpass.sh":
        askpass = ""
    environment["GIT_ASKPASS"] = askpass
    if askpass:
        # A script answers by itself, as in Jenkins. A dialog needs a screen.
        environment["DISPLAY"] = ""
        environment["WAYLAND_DISPLAY"] = ""
    return environment


def _detached_work_tree(folder: Path) -> dict[str, str]:
    """Keep GIT_DIR and GIT_WORK_TREE where the folder is in a work tree with no .git, which only they make known.

    A relative work tree, as a hook is given, is not kept, since it would move with each `cd`.
    """
    repository = os.environ.get("GIT_DIR")
    top = Path(os.environ.get("GIT_WORK_TREE", ""))
    if not (repository and top.is_absolute()):
        return {}
    places = [folder.resolve(), *folder.resolve().parents]
    if top.resolve() not in places or any((place / ".git").exists() for place in places):
        return {}
    return {"GIT_DIR": str(Path(repository).resolve()), "GIT_WORK_TREE": str(top)}


def real_folder(folder: Path) -> Path:
    """Give the folder itself, or the real project if it is the copy that `dvc exp run --temp` makes under .dvc/tmp."""
    folder = folder.resolve()
    for parent in folder.parents:
        if parent.parts[-2:] == (".dvc", "tmp"):
            return parent.parents[1]
    return folder
