"""The terminal: output, progress and the one question."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from rich.text import Text

from holdgate.errors import Refusal
from holdgate.phrases import printable_json

_QUIET_SECONDS = 1


def show(content: Text | str) -> None:
    """A sheet, in colour at a terminal, or else the text of a JSON document."""
    if isinstance(content, Text):
        content = _rendered(content).rstrip("\n") + "\n"
    else:
        # GitHub Actions would take this for a command, even inside a string.
        content = printable_json(content).replace("##[", "##\\u005b")
        # JSON is UTF-8 whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        print(content, end="", flush=True)
    except BrokenPipeError:
        # `| head` has seen enough, and the exit code must still be the verdict's.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _rendered(sheet: Text) -> str:
    wants_colour = sys.stdout.isatty() or os.environ.get("FORCE_COLOR") or os.environ.get("TTY_COMPATIBLE")
    if not wants_colour or os.environ.get("NO_COLOR"):
        return sheet.plain
    from rich.console import Console

    console = Console(soft_wrap=True)
    with console.capture() as captured:
        console.print(sheet)
    return captured.get()


@contextmanager
def progress_line() -> Iterator[Callable[[int], None] | None]:
    """Counts rows on a terminal, once a run has gone on long enough to wonder about."""
    if not sys.stderr.isatty():
        yield None
        return
    start = time.monotonic()
    rows = 0

    def advance(more: int) -> None:
        nonlocal rows
        rows += more
        seconds = time.monotonic() - start
        if seconds > _QUIET_SECONDS:
            print(f"\r{rows:,} rows read in {seconds:.0f} s\r", end="", file=sys.stderr, flush=True)

    try:
        yield advance
    finally:
        if time.monotonic() - start > _QUIET_SECONDS:
            print(" " * 50, end="\r", file=sys.stderr, flush=True)


def confirm_look(question: Callable[[], str]) -> None:
    """Raise unless a new look is agreed to. The question is worked out only if somebody is there to read it."""
    if os.environ.get("HOLDGATE_RELEASE") == "1":
        return
    if sys.stdin and sys.stdin.isatty():
        print(f"{question()} Go ahead? [y/N] ", end="", file=sys.stderr, flush=True)
        with suppress(EOFError):
            if input().strip().lower() in ("y", "yes"):
                return
    raise Refusal("A new look at the test set needs a yes at the terminal, or HOLDGATE_RELEASE=1. No look was spent.")
