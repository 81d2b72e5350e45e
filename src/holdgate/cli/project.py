"""The commands that come before a verdict: init, split, audit and plan."""

import dataclasses
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from rich.text import Text

from holdgate.atomic import write_atomically
from holdgate.cli import options as o
from holdgate.cli.accepting import accepted_codes, with_acceptances
from holdgate.cli.console import show
from holdgate.config.caveats import unneeded_acceptances
from holdgate.errors import InputError, Refusal
from holdgate.phrases import as_typed, printable_json, quoted

if TYPE_CHECKING:
    from holdgate.config.params import Params

READING = ("encoding", "header", "format", "multilabel", "classes", "map", "ignore", "records")
Id = Annotated[str | None, o.option("--id", "COL", "The column that identifies a row, or `none`.")]
Time = Annotated[str | None, o.option("--time", "COL", "Each row's date or time. Test must be the latest period.")]
DateOrder = Annotated[str | None, o.option("--date-order", "dmy|mdy|ymd", "For dates such as 01/02/2024.")]
TimeFormat = Annotated[str | None, o.option("--time-format", "FORMAT", "Such as %m.%y, or `number`.")]
TextColumns = Annotated[list[str] | None, o.option("--text-column", "COL", "A feature that is text. Repeatable.")]
NumberColumns = Annotated[list[str] | None, o.option("--number-column", "COL", "One that is numbers. Repeatable.")]
Images = Annotated[str | None, o.option("--images", "FOLDER", "Where the images are that the table names.")]
GroupFrom = Annotated[str | None, o.option("--group-from", "REGEX", "Its first group in an image's name is the group.")]
Ci = Annotated[Literal["github", "gitlab"] | None, o.option("--ci", "github|gitlab", "Add a CI workflow.")]


def with_flags(
    params: "Params", inputs: Mapping[str, Any], data: Mapping[str, Any], split: Mapping[str, Any] | None = None
) -> "Params":
    """The params with these flags in place of their `data`, and of some keys of their `split`."""
    from holdgate.config.loading import overridden

    data = {key: value for key, value in data.items() if value is not None}
    for key, flag in (("date_order", "--date-order"), ("time_format", "--time-format")):
        if data.get(key) and not data.get("time"):
            raise InputError(f"{flag} is about the column of times. Name that with --time.")
    _refuse_two_groups(data.get("group"), data.get("group_from"))
    names = [value for value in data.values() if isinstance(value, str)]
    names += [*data.get("text_columns", ()), *data.get("number_columns", ())]
    unfit = [name for name in names if re.search("[\ud800-\udfff]", name)]
    if unfit:
        raise InputError(f"The name {quoted(unfit[0])} is not UTF-8, so params.yaml cannot hold it. Rename it.")
    typed = {key: value for key, value in (split or {}).items() if value is not None}
    return overridden(params, {**o.given(inputs), "data": data, "split": params.split.model_dump() | typed})


def with_image_flags(
    params: "Params", label: str | None, group: str | None, images: str | None, group_from: str | None
) -> "Params":
    """The params with the flags that decide how images are read, and with the rest of their `data` kept."""
    from holdgate.config.loading import overridden

    _refuse_two_groups(group, group_from)
    flags = {"label": label, "group_from": group_from}
    if images:
        flags["images"] = os.path.relpath(images, params.folder)
    data = params.data.model_dump() | {key: value for key, value in flags.items() if value}
    if group and group != params.data.group:
        data["group_from"] = None
    return overridden(params, {"data": data})


def _refuse_two_groups(group: str | None, group_from: str | None) -> None:
    if group and group_from:
        raise InputError("--group and --group-from both say what the groups are. Keep one.")


@o.with_inputs(*READING, "weight")
def init(
    folder: Annotated[Path, o.argument("[DIR]", "Where the project goes; by default, here.")] = Path(),
    data: Annotated[str | None, o.option("--data", "FILE", "Your table or image folder. Without it, digits.")] = None,
    label: o.Label = None,
    validation: Annotated[str | None, o.option("--validation", "FILE", "A validation set already apart.")] = None,
    test: Annotated[str | None, o.option("--test", "FILE", "A test set already apart.")] = None,
    id: Id = None,
    group: o.Group = None,
    images: Images = None,
    group_from: GroupFrom = None,
    time: Time = None,
    date_order: DateOrder = None,
    time_format: TimeFormat = None,
    text_columns: TextColumns = None,
    number_columns: NumberColumns = None,
    ci: Ci = None,
    **inputs: Any,
) -> None:
    """Make a working project, overwriting nothing."""
    from holdgate.config.params import Params
    from holdgate.workflow.init import start

    columns: dict[str, Any] = {"label": label, "id": id, "group": group, "time": time, "date_order": date_order}
    columns |= {"time_format": time_format, "text_columns": text_columns, "number_columns": number_columns}
    columns |= {"images": images, "group_from": group_from}
    if data is None and any((validation, test, *columns.values(), *inputs.values())):
        raise InputError("Those options describe your own data. Name its file with --data.")
    files = {"path": data, "validation": validation, "test": test}
    params = None
    if data:
        params = with_flags(Params(), inputs, files | columns)
    lines = start(folder, params, ci)
    show(Text("\n".join(lines)))


def split(
    prepared: Annotated[Path | None, o.option("--prepared", "DIR", "Read the data as `prepare` left it here.")] = None,
    accept: o.Accept = None,
    params: o.ParamsFile = None,
) -> None:
    """Write train, validation and the held-out test set, with a manifest."""
    from holdgate.config.loading import load_params
    from holdgate.reports.audit import split_sheet
    from holdgate.workflow import split as splitting

    found = splitting.split(with_acceptances(load_params(params), accept), prepared).audit
    found.warnings += unneeded_acceptances(accepted_codes(accept), found.caveats)
    show(split_sheet(found))


@o.with_inputs(*READING)
def audit(
    files: Annotated[list[str] | None, o.argument("[TRAIN OTHER...]", "Without files, the project's splits.")] = None,
    label: o.Label = None,
    id: Id = None,
    group: o.Group = None,
    images: Images = None,
    group_from: GroupFrom = None,
    time: Time = None,
    date_order: DateOrder = None,
    time_format: TimeFormat = None,
    text_columns: TextColumns = None,
    number_columns: NumberColumns = None,
    features: Annotated[list[str] | None, o.option("--features", "COL...", "The columns to compare.")] = None,
    max_near_duplicates: Annotated[
        float | None, typer.Option(min=0, max=1, metavar="SHARE", help="In place of split.max_near_duplicates.")
    ] = None,
    max_duplicates: Annotated[
        float | None, typer.Option(min=0, max=1, metavar="SHARE", help="In place of split.max_duplicates.")
    ] = None,
    graph: Annotated[bool, typer.Option("--graph", help="Read the DVC stages alone, and no data.")] = False,
    live: Annotated[bool, typer.Option("--live", help="With --graph, note the live release for DVC.")] = False,
    accept: o.Accept = None,
    params: o.ParamsFile = None,
    out: Annotated[Path | None, o.option("--out", "FILE", "Also write the JSON to this file.")] = None,
    as_json: o.Json = False,
    **inputs: Any,
) -> int:
    """Look for leakage between splits, and for stages that could reach the test set."""
    from holdgate.config.loading import find_params, load_params
    from holdgate.reports.audit import audit_sheet
    from holdgate.reports.ownership import AUDIT, refuse_foreign, refuse_inputs, refuse_unwritable
    from holdgate.workflow.guard import audit_graph, note_live_release

    columns: dict[str, Any] = {"label": label, "id": id, "group": group, "time": time, "date_order": date_order}
    columns |= {"time_format": time_format, "text_columns": text_columns, "number_columns": number_columns}
    columns |= {"images": images, "group_from": group_from}
    limits = {
        "features": features or None,
        "max_duplicates": max_duplicates,
        "max_near_duplicates": max_near_duplicates,
    }
    if not files and (o.given(inputs) or any(value is not None for value in (*columns.values(), *limits.values()))):
        raise InputError("Those options are for files that you name. A project's audit follows its params.yaml.")
    if files and graph:
        raise InputError("--graph is about a project's stages. Name no files with it.")
    if live and not graph:
        raise InputError("--live is for the guard stage. Give --graph with it, or drop it.")
    if out:
        refuse_unwritable(out.parent)
        refuse_inputs([out], [*(files or ()), params])
        refuse_foreign([out], AUDIT)
    stated = find_params(None) if files and not params else load_params(params)
    stated = with_acceptances(stated, accept)
    if graph:
        found = audit_graph(stated)
        if live:
            note_live_release(stated)
    else:
        # This loads polars, which the guard of every `dvc repro` does without.
        from holdgate.workflow.audit import audit_files, audit_project, without_repeats

        found = audit_files(files, with_flags(stated, inputs, columns, limits)) if files else audit_project(stated)
    found.warnings += unneeded_acceptances(accepted_codes(accept), found.caveats)
    is_after_split = "DVC_STAGE" in os.environ and not files and not graph
    told = without_repeats(found, stated) if is_after_split else found
    document = printable_json(found.model_dump_json(indent=1)) + "\n"
    if out:
        write_atomically(out, document.encode())
    show(document if as_json else audit_sheet(told))
    return Refusal.exit_code if found.problems else 0


def plan(
    minimum: Annotated[float, o.option("--min", "RATE", "The gate on recall, precision or accuracy.")],
    expect: Annotated[float, o.option("--expect", "RATE", "The rate that you expect the model to have.")],
    confidence: Annotated[float, typer.Option(metavar="LEVEL", help="As in evidence.confidence.")] = 0.95,
    classes: Annotated[int, typer.Option(metavar="K", help="How many classes must all pass.")] = 1,
    until_fail: Annotated[
        bool, typer.Option("--until-fail", help="Size the set for `budget: until_fail`, where one miss ends it.")
    ] = False,
    as_json: o.Json = False,
) -> None:
    """Say how many rows a gate needs, before any are labelled."""
    from holdgate.metrics import planning

    power = planning.POWER_UNTIL_FAIL if until_fail else planning.POWER
    found = planning.plan(minimum, expect, confidence, classes, power)
    on_all = f", on all {classes:,} classes at once," if classes > 1 else ""
    answer = (
        f"{found.rows:,} rows, of which at least {found.correct:,} must be right.\n"
        f"From that size on, a model whose true rate is {as_typed(expect)} passes min {as_typed(minimum)} at "
        f"{confidence * 100:g}% confidence{on_all} at least {found.power:.0%} of the time.\n"
        "For recall these are rows of each class; for precision, rows predicted as it."
    )
    if as_json:
        show(json.dumps(dataclasses.asdict(found)) + "\n")
    else:
        show(Text(answer))
