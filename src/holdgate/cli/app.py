"""The list of commands, and the exit code for every way in which one can end."""

import gc
import io
import sys
import traceback
from collections.abc import Sequence
from typing import Annotated

import typer

from holdgate.cli import ledger, project, startup, verdicts
from holdgate.errors import HoldgateError, InputError, Refusal
from holdgate.phrases import printable
from holdgate.version import __version__

app = typer.Typer(add_completion=False, rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"]})
for command in (
    *(project.init, project.split, project.audit),
    *(verdicts.check, verdicts.release, verdicts.gate, verdicts.verify, project.plan),
):
    app.command()(command)
app.add_typer(ledger.app, name="ledger")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"holdgate {__version__}")
        raise typer.Exit


@app.callback(no_args_is_help=True)
def _holdgate(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """A release gate for classifiers.

    Exit codes: 0 PASS or done, 1 FAIL, 2 bad input, 3 INCONCLUSIVE, 4 refused, 70 a bug in Holdgate.
    """


def run(arguments: Sequence[str]) -> int:
    try:
        return int(app(list(arguments), prog_name="holdgate", standalone_mode=False) or 0)
    except typer.TyperException as error:
        verdicts.clear_after_misuse(arguments)
        error.show()  # type: ignore[attr-defined]
        return InputError.exit_code
    except HoldgateError as error:
        return _failed("Refused" if isinstance(error, Refusal) else "Error", str(error), error.exit_code)
    except OSError as error:
        return _failed("Error", f"{error}. Check the path, its permissions and the free space.", InputError.exit_code)
    except BaseException:
        # Also a panic in polars, which is no Exception. Python's own exit code, 1, would read as a FAIL.
        traceback.print_exc()
        return _failed(
            "Error", "This is a bug in Holdgate. Please report it with the lines above.", HoldgateError.exit_code
        )


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    startup.tune()
    exit_code = run(sys.argv[1:])
    # Spares a last, slow collection of all that was imported.
    gc.freeze()
    sys.exit(exit_code)


def _failed(word: str, message: str, exit_code: int) -> int:
    print(f"{word}: " + "\n".join(map(printable, message.split("\n"))), file=sys.stderr)
    return exit_code
