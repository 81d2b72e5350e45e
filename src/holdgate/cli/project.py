"""The commands that come before a verdict: init, split, audit and plan."""

import dataclasses
import json
from pathlib import Path
from typing import Annotated, Literal

import typer
from rich.text import Text

from holdgate.atomic import write_atomically
from holdgate.cli import options as o
from holdgate.cli.console import show
from holdgate.errors import InputError, Refusal
from holdgate.phrases import as_typed


def init(
    folder: Annotated[Path, o.argument("[DIR]", "Where the project goes; by default, here.")] = Path(),
    data: Annotated[Path | None, o.option("--data", "FILE", "Your data. Without it, the digits example.")] = None,
    label: o.Label = None,
    validation: Annotated[Path | None, o.option("--validation", "FILE", "A validation set already apart.")] = None,
    test: Annotated[Path | None, o.option("--test", "FILE", "A test set already apart.")] = None,
    id: o.Id = None,
    group: o.Group = None,
    encoding: o.Encoding = None,
    ci: Annotated[Literal["github", "gitlab"] | None, o.option("--ci", "github|gitlab", "Add a CI workflow.")] = None,
) -> None:
    """Make a working project, overwriting nothing."""
    from holdgate.starter.settings import OwnData
    from holdgate.workflow.init import start

    if data is None and any((label, validation, test, id, group, encoding)):
        raise InputError("Those options describe your own data. Name its file with --data.")
    own = OwnData(data, label, validation, test, id, group, encoding or "utf-8") if data else None
    show(Text("\n".join(start(folder, own, ci))))


def split(
    prepared: Annotated[Path | None, o.option("--prepared", "DIR", "Read the data as `prepare` left it here.")] = None,
    params: o.ParamsFile = None,
) -> None:
    """Write train, validation and the sealed test set, with a manifest."""
    from holdgate.config.loading import PARAMS_FILE, load_params
    from holdgate.reports.audit import split_sheet
    from holdgate.workflow import split as splitting

    show(split_sheet(splitting.split(load_params(params or PARAMS_FILE), prepared).audit))


def audit(
    files: Annotated[list[str] | None, o.argument("[TRAIN OTHER...]", "Without files, the project's splits.")] = None,
    label: o.Label = None,
    id: o.Id = None,
    group: o.Group = None,
    max_duplicates: Annotated[
        float | None, typer.Option(min=0, max=1, metavar="SHARE", help="In place of split.max_duplicates.")
    ] = None,
    encoding: o.Encoding = None,
    graph: Annotated[bool, typer.Option("--graph", help="Read the DVC stages alone, and no data.")] = False,
    params: o.ParamsFile = None,
    out: Annotated[Path | None, o.option("--out", "FILE", "Also write the JSON to this file.")] = None,
    as_json: o.Json = False,
) -> int:
    """Look for leakage between splits, and for stages that could reach the test set."""
    from holdgate.config.loading import PARAMS_FILE, find_params, load_params
    from holdgate.reports.audit import audit_sheet
    from holdgate.splits.dataset import Columns
    from holdgate.workflow.audit import audit_files, audit_graph, audit_project

    if not files and any((label, id, group, encoding, max_duplicates is not None)):
        raise InputError("Those options are for files that you name. A project's audit follows its params.yaml.")
    if files and graph:
        raise InputError("--graph is about a project's stages. Name no files with it.")
    if files:
        stated = load_params(params) if params else find_params(None)
        share = stated.split.max_duplicates if max_duplicates is None else max_duplicates
        found = audit_files(files, Columns(label, id, group), share, encoding or stated.encoding)
    else:
        found = (audit_graph if graph else audit_project)(load_params(params or PARAMS_FILE))
    document = found.model_dump_json(indent=1) + "\n"
    if out:
        write_atomically(out, document.encode())
    show(document if as_json else audit_sheet(found))
    return Refusal.exit_code if found.problems else 0


def plan(
    minimum: Annotated[float, o.option("--min", "RATE", "The gate on recall, precision or accuracy.")],
    expect: Annotated[float, o.option("--expect", "RATE", "The rate that you expect the model to have.")],
    confidence: Annotated[float, typer.Option(metavar="LEVEL", help="As in evidence.confidence.")] = 0.95,
    classes: Annotated[int, typer.Option(metavar="K", help="How many classes must all pass.")] = 1,
    as_json: o.Json = False,
) -> None:
    """Say how many rows a gate needs, before any are labelled."""
    from holdgate.metrics import planning

    found = planning.plan(minimum, expect, confidence, classes)
    on_all = f", on all {classes:,} classes at once," if classes > 1 else ""
    answer = (
        f"{found.rows:,} rows, of which at least {found.correct:,} must be right.\n"
        f"From that size on, a model whose true rate is {as_typed(expect)} passes min {as_typed(minimum)} at "
        f"{confidence * 100:g}% confidence{on_all} at least {found.power:.0%} of the time.\n"
        "For recall these are rows of each class; for precision, rows predicted as it."
    )
    show(json.dumps(dataclasses.asdict(found)) + "\n" if as_json else Text(answer))
