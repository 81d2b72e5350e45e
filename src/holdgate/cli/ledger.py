"""`holdgate ledger` and the commands under it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.text import Text

from holdgate.cli import options as o
from holdgate.cli.console import show
from holdgate.errors import Refusal
from holdgate.phrases import printable

if TYPE_CHECKING:
    from holdgate.config.params import Params
    from holdgate.ledger.accounts import History
    from holdgate.project.ledger import Ledger

app = typer.Typer(rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def history(
    context: typer.Context,
    shared: Annotated[bool, typer.Option("--shared", help="Exit 4 unless the remote holds every look.")] = False,
    params: o.ParamsFile = None,
    as_json: o.Json = False,
) -> None:
    """Show every look at the test set, or record an exception."""
    if context.invoked_subcommand:
        context.obj = params
        return
    _, ledger = _opened(context, params)
    if shared and not ledger.branch.remote:
        raise Refusal(
            "The ledger is in this clone only, so its looks would be lost with it. Set `ledger.remote: origin`."
        )
    snapshot = ledger.branch.share() if shared else ledger.branch.read_and_share()
    _show(ledger, ledger.history(snapshot), as_json=as_json)


@app.command("show")
def show_look(
    context: typer.Context,
    look: Annotated[str | None, o.argument("[LOOK]", "Its name, or the start of its id; by default, the last.")] = None,
    out: Annotated[Path | None, o.option("--out", "DIR", "Write its evidence page and model card here.")] = None,
    params: o.ParamsFile = None,
    as_json: o.Json = False,
) -> None:
    """Show one look from the ledger alone. With the identity, also what its seal withheld."""
    from holdgate.reports.lines import joined
    from holdgate.reports.terminal import sheet
    from holdgate.workflow import show as showing

    page, result = showing.show_look(_opened(context, params)[1], look, out)
    record = [Text(f"{name}: {text}") for name, text in page.record().rows]
    written = []
    if out:
        written.append(Text(printable(f"Wrote {out / showing.EVIDENCE} and {out / showing.CARD}")))
    show(result.to_json() if as_json else joined([[sheet(result)], record, written]))


@app.command()
def grant(
    context: typer.Context,
    looks: Annotated[int, typer.Argument(min=1, max=1000, metavar="N", help="How many more looks.")],
    reason: o.Reason,
    test_set: Annotated[str | None, o.option("--test-set", "HASH", "Which one, if not the last seen.")] = None,
    params: o.ParamsFile = None,
) -> None:
    """Raise a test set's budget."""
    from holdgate.workflow import ledger as overrides

    _, ledger = _opened(context, params)
    _show(ledger, overrides.grant(ledger, looks, reason, test_set))


@app.command()
def waive(
    context: typer.Context,
    reason: o.Reason,
    look: Annotated[str | None, o.option("--look", "ID", "Which look or release, if not the last.")] = None,
    params: o.ParamsFile = None,
) -> None:
    """Ship a candidate that did not pass. Its verdict stays, and its exit code becomes 0."""
    from holdgate.workflow import ledger as overrides

    _, ledger = _opened(context, params)
    _show(
        ledger,
        overrides.waive(ledger, reason, look),
        "Waived. `holdgate verify` and a rerun of the release now exit 0.",
    )


@app.command("open")
@o.with_inputs("labels", "truth", "id")
def open_labels(
    context: typer.Context,
    reason: o.Reason,
    out: Annotated[Path | None, o.option("--out", "DIR", "Write the last look's report, with its wrong rows.")] = None,
    params: o.ParamsFile = None,
    **inputs: str | None,
) -> None:
    """Record that you will read the test labels by hand. It uses up their budget."""
    from holdgate.config.loading import overridden
    from holdgate.workflow import ledger as overrides

    stated, ledger = _opened(context, params)
    stated = overridden(stated, o.given(inputs))
    explain = overrides.last_look_explained(stated, out) if out else None
    found, path = overrides.open_labels(stated, reason)
    closing = f"Recorded. You may now read {printable(path)}."
    if out and explain:
        explain()
        closing += f" The wrong rows are in {printable(out / 'report.html')} and misclassified.csv."
    _show(ledger, found, closing)


@app.command()
def revoke(
    context: typer.Context,
    model: Annotated[str, o.argument("MODEL", "The model's file or folder, its release's name, or its hash.")],
    reason: o.Reason,
    params: o.ParamsFile = None,
) -> None:
    """Withdraw a model for good, so that `verify` refuses it."""
    from holdgate.workflow import ledger as overrides

    _, ledger = _opened(context, params)
    closing = "Revoked. `holdgate verify` now refuses it, but a signed verdict cannot know: withdraw that too."
    _show(ledger, overrides.revoke(ledger, model, reason), closing)


@app.command()
def restore(context: typer.Context, reason: o.Reason, params: o.ParamsFile = None) -> None:
    """Put back what this clone has seen, after the branch was rewound or deleted."""
    from holdgate.workflow import ledger as overrides

    _, ledger = _opened(context, params)
    _show(ledger, overrides.restore(ledger, reason))


def _opened(context: typer.Context, file: o.ParamsFile) -> tuple["Params", "Ledger"]:
    from holdgate.project.project import Project, project_params

    params = project_params(file or context.obj)
    return params, Project.find(params).ledger


def _show(ledger: "Ledger", found: "History", closing: str = "", *, as_json: bool = False) -> None:
    from holdgate.reports.ledger_table import history_json, history_sheet
    from holdgate.workflow.show import read_headlines

    parts = found, ledger.branch.remote, read_headlines(ledger.branch.known_here(), found)
    if as_json:
        show(history_json(*parts))
    else:
        ending = f"\n\n{closing}" if closing else ""
        show(history_sheet(*parts) + Text(ending))
