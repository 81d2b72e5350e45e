"""`holdgate check`: a verdict on any rows but the test set."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from holdgate.columns.layout import Layout
from holdgate.config.inputs import Inputs
from holdgate.config.loading import find_params, overridden
from holdgate.config.params import Params
from holdgate.config.protocol import loosenings_of_seal
from holdgate.config.rules import Rules
from holdgate.config.thresholds import rule_of
from holdgate.errors import Refusal
from holdgate.evaluation.inputs import Submission, submit
from holdgate.evaluation.test_guard import TestSetGuard, as_scored, places_of
from holdgate.files.seal import parse_seal
from holdgate.files.table import TableLike
from holdgate.frozen import frozen
from holdgate.gates.outcome import Looks
from holdgate.phrases import listed, quoted
from holdgate.project.project import Project
from holdgate.project.scored_rows import remember_scored
from holdgate.release.acceptances import require_known_acceptances
from holdgate.reports.result import Result, clear_reports
from holdgate.rows.mistakes import BASELINE, Kept, for_people, worst
from holdgate.rows.reading import Reader, stream_rows
from holdgate.rows.sketches import sketch_groups


@frozen
class Extras:
    """What a check gives besides its verdict."""

    misclassified: bool = False
    examples: bool = False
    find_slices: bool = False

    @property
    def kept(self) -> Kept:
        """Which of the misclassified rows must be kept for these."""
        if self.examples or self.find_slices:
            return "all"
        if self.misclassified:
            return "worst"
        return "none"


def check(
    predictions: TableLike,
    *,
    labels: TableLike = None,
    baseline: TableLike = None,
    params: str | Path | None = None,
    gates: Mapping[str, Any] | None = None,
    costs: Mapping[Any, Mapping[Any, float]] | None = None,
    evidence: Mapping[str, Any] | str | None = None,
    scheduler: str | None = None,
    out: str | Path | None = None,
    examples: bool = False,
    find_slices: bool = False,
    **inputs: Any,
) -> Result:
    """Measure predictions and judge them against the gates.

    A table is a path, a polars or pandas frame, or an array. The other keywords are the command's input options,
    such as `top_k`, and the sections of params.yaml. They win over that file. With neither `params` nor `gates`,
    the nearest params.yaml that has gates is used. Bad input raises `InputError`, and a project's test labels raise
    `Refusal`.

    >>> result = check(["cat", "cat", "dog"], labels=["cat", "dog", "dog"], gates={"recall": {"min": 0.8}})
    >>> result.verdict, result.classes["dog"].recall.value
    ('FAIL', 0.5)
    """
    read = [predictions, labels, baseline, params, inputs.get("model")]
    try:
        stated = stated_params("check", params, gates=gates, costs=costs, evidence=evidence, **inputs)
        read += [stated.labels, stated.baseline, stated.model]
    finally:
        if out is not None:
            clear_reports(Path(out), read)
    extras = Extras(misclassified=True, examples=examples, find_slices=find_slices)
    result = check_tables(stated, Reader(scheduler=scheduler), extras, predictions, labels, baseline)
    if out is not None:
        result.save(out)
    return result


def stated_params(function: str, params: str | Path | None, **options: Any) -> Params:
    """The params that a public function's keywords add up to."""
    unknown = options.keys() - Inputs.model_fields.keys() - Rules.model_fields.keys()
    if unknown:
        raise TypeError(f"{function}() got an unexpected keyword argument {quoted(min(unknown))}")
    if options.get("classes") is not None:
        options["classes"] = [str(name) for name in options["classes"]]
    if options.get("model"):
        options["model"] = str(options["model"])
    if params is None and options.get("gates") is not None:
        return overridden(Params(), options)
    return overridden(find_params(params), options)


def check_tables(
    params: Params,
    reader: Reader,
    extras: Extras,
    predictions: TableLike,
    labels: TableLike = None,
    baseline: TableLike = None,
) -> Result:
    """The steps of one check, from the tables to the result. `labels` and `baseline` default to the params."""
    submission = submit(params, predictions, labels, baseline)
    require_known_acceptances(submission.params)
    guard = TestSetGuard(submission)
    submission, reader = make_ready(submission, guard.guarded(reader))
    findings, summary, mistakes = stream_rows(submission.layout, reader, extras.kept)
    outcome = submission.judge(findings, summary, submission.protocol)

    scored = as_scored(submission, findings.written)
    looks = None
    if submission.home:
        project = Project(submission.home.root, submission.params)
        submission.home.remember_in(project.trained_rows)
        looks = _looks_if_known(project)
    else:
        remember_scored(scored, places_of(submission))
    result = Result.of(
        outcome,
        looks=looks,
        warnings=[*guard.warnings, *_sealed_gate_warnings(submission), *outcome.warnings],
        # DVC restores files from its cache in any order, so under it their times say nothing.
        written=None if "DVC_STAGE" in os.environ else submission.times_written(),
        imprint=scored.sketch,
        group_imprint=sketch_groups(findings.groups),
    )
    if mistakes is not None:
        result = _with_extras(result, extras, submission.layout, mistakes)
    submission.require_unchanged()
    return result


def make_ready(submission: Submission, reader: Reader) -> tuple[Submission, Reader]:
    """Make the reader hold the submission to its contracts, and pick any threshold that is given as a rule."""
    reader = replace(reader, contracts=submission.contracts())
    if rule_of(submission.params.threshold):
        from holdgate.evaluation.thresholds import with_threshold_picked

        submission = with_threshold_picked(submission, reader)
    return submission, reader


def _looks_if_known(project: Project) -> Looks | None:
    """The test set's budget. Validation needs no ledger, so it goes on where there is none."""
    from holdgate.project.looks import looks_known_here

    with suppress(Refusal):
        return looks_known_here(project)
    return None


def _with_extras(result: Result, extras: Extras, layout: Layout, mistakes: pl.DataFrame) -> Result:
    """Add the misclassified rows, and any examples and weak slices that were asked for."""
    result = Result.of(result, misclassified=for_people(worst(mistakes).drop(BASELINE, strict=False)))
    if extras.kept != "all":
        return result
    from holdgate.evaluation import diagnosis

    if extras.examples:
        result = diagnosis.with_examples(result, layout, mistakes)
    if extras.find_slices:
        result = diagnosis.with_weak_slices(result, layout, mistakes)
    return result


def _sealed_gate_warnings(submission: Submission) -> Iterator[str]:
    """Warn if these gates are easier than those that the test set was sealed with."""
    manifest = submission.home.manifest if submission.home else None
    if not manifest or not manifest.seal:
        return
    sealed = parse_seal(manifest.seal).protocol
    if not sealed:
        return
    easier = loosenings_of_seal(sealed, submission.protocol)
    if easier:
        yield f"A release would be refused, since this asks less than the seal does: {listed(easier, 3, width=200)}."
