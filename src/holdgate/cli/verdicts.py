"""The commands that exit by a verdict: check, compare, release, gate and verify."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from holdgate.cli import options as o
from holdgate.cli.accepting import with_acceptances
from holdgate.cli.console import confirm_look, progress_line, show
from holdgate.cli.startup import prepare_for_bounds
from holdgate.config.inputs import FLAGS
from holdgate.config.secrets import SIGNING_KEY, secret
from holdgate.errors import InputError
from holdgate.phrases import printable

if TYPE_CHECKING:
    from holdgate.config.params import Params
    from holdgate.reports.preview import Preview
    from holdgate.reports.result import Result


@o.with_inputs()
def check(
    predictions: o.Predictions,
    params: o.ParamsFile = None,
    examples: Annotated[
        bool, typer.Option("--examples", help="Show wrong rows, with their data, in the page.")
    ] = False,
    find_slices: Annotated[bool, typer.Option("--find-slices", help="Search the columns for weak slices.")] = False,
    brief: o.Brief = False,
    scheduler: o.Scheduler = None,
    out: o.Out = None,
    as_json: o.Json = False,
    exit_zero: o.ExitZero = False,
    **inputs: Any,
) -> int:
    """Judge predictions on any data but the test set."""
    _hash_inputs_ahead(predictions, inputs)
    from holdgate.rows.reading import Reader
    from holdgate.workflow.check import Extras, check_tables

    _refuse_two_forms(brief=brief, as_json=as_json)
    if examples and not out:
        raise InputError("--examples go in report.html and misclassified.csv. Name a folder for those with --out.")
    stated = _begin(params, out, inputs, predictions)
    extras = Extras(misclassified=out is not None, examples=examples, find_slices=find_slices)
    with progress_line() as progress:
        reader = Reader(scheduler=scheduler, progress=progress)
        result = check_tables(stated, reader, extras, predictions)
    return _finish(result, out, as_json=as_json, brief=brief, exit_zero=exit_zero)


@o.with_inputs()
def release(
    predictions: o.Predictions,
    params: o.ParamsFile = None,
    validation: Annotated[Path | None, o.option("--validation", "REPORT", "This model's passed validation.")] = None,
    ask: Annotated[bool, typer.Option("--ask", help="A new look needs a yes, or HOLDGATE_RELEASE=1.")] = False,
    name: Annotated[str | None, o.option("--name", "TEXT", "What to call it on the ledger; in CI, the tag.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what it would cost, and write nothing.")] = False,
    dry_run_report: Annotated[
        Path | None, o.option("--dry-run-report", "FILE", "What --dry-run --json found in the job that predicted.")
    ] = None,
    accept: o.Accept = None,
    brief: o.Brief = False,
    scheduler: o.Scheduler = None,
    out: o.Out = None,
    as_json: o.Json = False,
    exit_zero: o.ExitZero = False,
    **inputs: Any,
) -> int:
    """Record a look in the ledger, then judge predictions on the test set."""
    _hash_inputs_ahead(predictions, inputs)
    from holdgate.release.candidate import Request, read_candidate
    from holdgate.release.metadata import find_metadata
    from holdgate.rows.reading import Reader
    from holdgate.workflow import release as releasing

    _refuse_two_forms(brief=brief, as_json=as_json)
    if out and validation and out.resolve() in (validation.resolve(), validation.resolve().parent):
        raise InputError(f"--out {out} would replace the validation report. Name another folder.")
    stated = _begin(params, None if dry_run else out, inputs, predictions)
    stated = with_acceptances(stated, accept)
    metadata = find_metadata(name)
    if secret(SIGNING_KEY) and not (out and stated.model):
        raise InputError(f"{SIGNING_KEY} is set, and a signed verdict needs --model and --out. Give both.")
    request = Request(stated, predictions, metadata, validation, dry_run_report, dry_run)
    with progress_line() as progress:
        candidate = read_candidate(request, Reader(scheduler=scheduler, progress=progress))
    if dry_run:
        return _preview(releasing.dry_run(candidate), as_json=as_json)
    result = releasing.release(candidate, _confirm if ask else None)
    return _finish(result, out, as_json=as_json, brief=brief, exit_zero=exit_zero)


@o.with_inputs(*(name for name in FLAGS if name != "model"))
def compare(
    predictions: Annotated[list[str], o.argument("PREDICTIONS...", "A file, or a folder of shards, for each.")],
    by: Annotated[str | None, o.option("--by", "METRIC", "What ranks them; by default, the first gate's.")] = None,
    params: o.ParamsFile = None,
    scheduler: o.Scheduler = None,
    as_json: o.Json = False,
    exit_zero: o.ExitZero = False,
    **inputs: Any,
) -> int:
    """Judge several candidates on the same validation rows, and exit by the best one's verdict."""
    from holdgate.reports.leaderboard import leaderboard_sheet
    from holdgate.rows.reading import Reader
    from holdgate.workflow.compare import by_name, compare_tables

    with progress_line() as progress:
        reader = Reader(scheduler=scheduler, progress=progress)
        found = compare_tables(by_name(predictions), _begin(params, None, inputs), by, reader)
    show(found.to_json() if as_json else leaderboard_sheet(found))
    return 0 if exit_zero else found.exit_code


def gate(
    report: Annotated[Path, o.argument("REPORT", "A report.json.")],
    model: Annotated[Path | None, o.option("--model", "PATH", "Refuse a report about any other model.")] = None,
    params: o.ParamsFile = None,
) -> int:
    """Exit by a report's verdict. One on the test set must be in the ledger."""
    from holdgate.project.project import project_params
    from holdgate.reports.terminal import verdict_alone
    from holdgate.workflow import gate as gating

    stated = project_params(params)
    outcome = gating.gate(report, stated, model)
    step = printable(gating.next_step(outcome, report, model, stated))
    show(verdict_alone(outcome).append(step and f"\n{step}"))
    return outcome.exit_code


def verify(
    model: Annotated[Path, o.argument("MODEL", "The model's file or folder, or its release's name.")],
    strict: Annotated[bool, typer.Option("--strict", help="Exit 4 for any caveat, or other verdict but PASS.")] = False,
    attestation: Annotated[
        Path | None, o.option("--attestation", "FILE", "Go by this signed verdict, and not by the ledger.")
    ] = None,
    key: Annotated[list[Path] | None, o.option("--key", "PUBLIC", "A key that may have signed it. Repeatable.")] = None,
    params: o.ParamsFile = None,
    as_json: o.Json = False,
) -> int:
    """Show every verdict on these bytes. Exit 0 only if a PASS, or a waiver, stands."""
    from holdgate.reports.verification import verification_sheet
    from holdgate.workflow import verify as verifying

    if bool(attestation) != bool(key):
        raise InputError(
            "--attestation and --key go together. Give verdict.dsse.json and the signer's signing.pub.pem."
        )
    if attestation and params:
        raise InputError("A signed verdict holds its own gates. Drop --params.")
    if attestation and key:
        found = verifying.verify_signed(model, attestation, key, strict=strict)
    else:
        found = verifying.verify(model, params=params, strict=strict)
    if as_json or found.records:
        show(found.to_json() if as_json else verification_sheet(found))
    if found.refusal:
        raise found.refusal
    return found.exit_code


def clear_after_misuse(arguments: Sequence[str]) -> None:
    """A mistyped flag stops a command before it starts, and must leave no earlier PASS in --out either."""
    words = [word for argument in arguments for word in argument.split("=", 1)]
    for place, (flag, folder) in enumerate(pairwise(words)):
        if flag == "--out" and words[0] in ("check", "release") and "--dry-run" not in words:
            from holdgate.reports.result import clear_reports

            # Any other word may name an input.
            others = [*words[1:place], *words[place + 2 :]]
            with suppress(InputError):
                clear_reports(Path(folder), others)


def _hash_inputs_ahead(predictions: str, flags: Mapping[str, Any]) -> None:
    from holdgate.files.digests import hash_ahead

    names = [predictions, flags.get("labels"), flags.get("baseline"), flags.get("model")]
    hash_ahead(Path(name) for name in names if name)


def _refuse_two_forms(*, brief: bool, as_json: bool) -> None:
    if brief and as_json:
        raise InputError("--brief and --json each say what to print. Drop one.")


def _begin(file: Path | None, out: Path | None, flags: Mapping[str, Any], predictions: str | None = None) -> "Params":
    from holdgate.config.loading import find_params, overridden
    from holdgate.reports.result import clear_reports

    prepare_for_bounds()
    read = [predictions, file, flags.get("labels"), flags.get("baseline"), flags.get("model")]
    try:
        stated = overridden(find_params(file), o.given(flags))
        read += [stated.labels, stated.baseline, stated.model]
    finally:
        if out:
            clear_reports(out, read)
    return stated


def _confirm(preview: Callable[[], "Preview"]) -> None:
    from holdgate.reports.preview import question

    confirm_look(lambda: question(preview()))


def _preview(found: "Preview", *, as_json: bool) -> int:
    from holdgate.reports.markdown import bullets
    from holdgate.reports.preview import preview_sheet

    _summarise_job(lambda: bullets(preview_sheet(found).plain.splitlines()))
    if as_json:
        show(found.model_dump_json(indent=1) + "\n")
    else:
        show(preview_sheet(found))
    return 0


def _summarise_job(markdown: Callable[[], str]) -> None:
    summary = os.environ.get("GITHUB_STEP_SUMMARY")
    if summary:
        with Path(summary).open("a", encoding="utf-8") as file:
            file.write(markdown() + "\n")


def _finish(result: "Result", out: Path | None, *, as_json: bool, brief: bool, exit_zero: bool) -> int:
    from holdgate.reports.terminal import brief_sheet, sheet

    _summarise_job(result.to_markdown)
    if out:
        result.save(out)
    if as_json:
        show(result.to_json())
    else:
        where = ""
        if out:
            where = printable(f"Report: {out / 'report.html'}")
            if result.attestation:
                where += printable(f" Signed: {out / 'verdict.dsse.json'}")
        if brief:
            show(brief_sheet(result, where))
        else:
            ending = f"\n\n{where}" if where else ""
            show(sheet(result).append(ending))
    return 0 if exit_zero else result.exit_code
