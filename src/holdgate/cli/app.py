"""The list of commands, and the exit code for every way in which one can end."""

import io
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from holdgate.cli.crashes import INTERRUPTED, crashed, lacks_memory, say
from holdgate.cli.options import refuse_repeated_flags, with_each_feature_flagged
from holdgate.errors import HoldgateError, InputError, Refusal
from holdgate.version import __version__

# The module of this package that has each command, as a function of its name.
_MODULES = {
    **dict.fromkeys(("init", "split", "audit", "plan"), "project"),
    **dict.fromkeys(("adopt", "predict"), "adoption"),
    **dict.fromkeys(("check", "compare", "release", "gate", "verify"), "verdicts"),
    **dict.fromkeys(("promote", "history", "renew", "baseline"), "releases"),
    **dict.fromkeys(("keys", "seal"), "sealing"),
    "ledger": "ledger",
}
_TASKS = {
    "Set up a project": ("init", "adopt", "plan"),
    "Judge a model while you work on it": ("check", "compare", "audit"),
    "Release it": ("release", "verify", "promote"),
    "Look back, and go on": ("history", "ledger", "renew"),
    "Keep the test labels from the team": ("keys", "seal"),
    "Stages that DVC runs for you": ("split", "predict", "baseline", "gate"),
}


class _ByTask(TyperGroup):
    """Lists the commands under the task that they serve, each with the whole first sentence of its help."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for task, names in _TASKS.items():
            rows = [(name.ljust(8), self.commands[name].get_short_help_str(200)) for name in names]
            with formatter.section(task):
                formatter.write_dl(rows)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"holdgate {__version__}")
        raise typer.Exit


def _holdgate(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """A release gate for classifiers.

    Exit codes: 0 PASS or done, 1 FAIL, 2 bad input, 3 INCONCLUSIVE, 4 refused, 70 a bug in Holdgate, 71 out of memory.
    """


def app_for(words: Sequence[str] = ()) -> typer.Typer:
    """An app with just the command that is named, or else with all. Loading the others would slow each start."""
    app = typer.Typer(
        cls=_ByTask,
        add_completion=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback(no_args_is_help=True)(_holdgate)
    named = [name for name in _MODULES if name in words[:1]]
    for name in named or _MODULES:
        module = import_module(f"holdgate.cli.{_MODULES[name]}")
        if name == "ledger":
            app.add_typer(module.app, name=name)
        else:
            app.command()(getattr(module, name))
    return app


def run(arguments: Sequence[str]) -> int:
    try:
        return _answered(arguments)
    except BaseException as error:
        # Also a panic in polars, which is no Exception.
        return crashed(error)


def _answered(arguments: Sequence[str]) -> int:
    try:
        words = with_each_feature_flagged(arguments)
        holdgate = typer.main.get_command(app_for(words))
        refuse_repeated_flags(holdgate, words)
        exit_code = int(holdgate(words, prog_name="holdgate", standalone_mode=False) or 0)
        sys.stdout.flush()
        return exit_code
    except typer.TyperException as error:
        return _misused(arguments, error)
    except typer.Abort as error:
        # typer also makes one of any EOFError.
        if error.__cause__:
            return crashed(error.__cause__)
        return INTERRUPTED
    except (HoldgateError, OSError) as error:
        if lacks_memory(error) or isinstance(error, BrokenPipeError):
            raise
        if isinstance(error, OSError):
            say(*_lines(f"Error: {error}. Check the path, its permissions and the free space."))
            return InputError.exit_code
        prefix = "Refused" if isinstance(error, Refusal) else "Error"
        say(*_lines(f"{prefix}: {error}"))
        return error.exit_code


def _misused(arguments: Sequence[str], error: typer.TyperException) -> int:
    from holdgate.cli.verdicts import clear_after_misuse

    with suppress(OSError):
        clear_after_misuse(arguments)
    shown = io.StringIO()
    error.show(shown)  # type: ignore[attr-defined]
    usage, word, message = shown.getvalue().rstrip("\n").partition("Error: ")
    lines = usage.splitlines()
    if word:
        lines += _lines(word + message)
    say(*lines)
    return InputError.exit_code


def _lines(message: str) -> list[str]:
    """A line break may be a user's, so each further line gets a mark: after mere spaces, `::` is a GitHub command."""
    first, *rest = message.split("\n")
    is_list = all(line.startswith("- ") for line in rest)
    if is_list:
        return [first, *rest]
    return [first, *(f"| {line}" for line in rest)]
