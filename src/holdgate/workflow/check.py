"""`holdgate check`: a verdict on any rows but the sealed test set."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from holdgate.config.inputs import Inputs
from holdgate.config.loading import find_params, overridden
from holdgate.config.params import Params
from holdgate.config.thresholds import rule_of
from holdgate.errors import Refusal
from holdgate.files.table import TableLike
from holdgate.phrases import quoted
from holdgate.reports.result import Result, clear_reports
from holdgate.rows.imprint import take_imprint
from holdgate.rows.reading import Reader, stream_rows
from holdgate.workflow.held_out import refusing_test_sets
from holdgate.workflow.looks import looks_known_here
from holdgate.workflow.submission import Submission, submit


def check(
    predictions: TableLike,
    *,
    labels: TableLike = None,
    baseline: TableLike = None,
    params: str | Path | None = None,
    gates: Mapping[str, Any] | None = None,
    costs: Mapping[Any, Mapping[Any, float]] | None = None,
    evidence: Mapping[str, Any] | None = None,
    scheduler: str | None = None,
    out: str | Path | None = None,
    **inputs: Any,
) -> Result:
    """Measure predictions and judge them against the gates.

    A table is a path, a polars or pandas frame, or an array. The other keywords are the command's input options,
    such as `top_k`, and the sections of params.yaml. They win over that file. With neither `params` nor `gates`,
    ./params.yaml is used if it has gates. Bad input raises `InputError`, and the sealed test labels raise `Refusal`.

    >>> result = check(["cat", "cat", "dog"], labels=["cat", "dog", "dog"], gates={"recall": {"min": 0.8}})
    >>> result.verdict, result.classes["dog"].recall.value
    ('FAIL', 0.5)
    """
    if out is not None:
        clear_reports(Path(out))
    if unknown := inputs.keys() - Inputs.model_fields.keys():
        raise TypeError(f"check() got an unexpected keyword argument {quoted(min(unknown))}")
    options = {"gates": gates, "costs": costs, "evidence": evidence, **inputs}
    if options.get("classes") is not None:
        options["classes"] = [str(name) for name in options["classes"]]
    if options.get("model"):
        options["model"] = str(options["model"])
    stated = Params() if params is None and gates is not None else find_params(params)
    submission = submit(overridden(stated, options), "validation", predictions, labels, baseline)
    result = check_submission(submission, Reader(scheduler=scheduler), with_mistakes=True)
    if out is not None:
        result.save(out)
    return result


def check_submission(submission: Submission, reader: Reader, *, with_mistakes: bool) -> Result:
    notices: set[str] = set()
    reader = refusing_test_sets(replace(reader, contracts=submission.contracts()), submission, notices.add)
    if rule_of(submission.params.threshold):
        from holdgate.workflow.thresholds import with_threshold_picked

        submission = with_threshold_picked(submission, reader)
    findings, summary, mistakes = stream_rows(submission.layout, reader, with_mistakes=with_mistakes)
    submission.require_unchanged()
    outcome = submission.judge(findings, summary)
    looks = None
    if submission.home:
        # Validation needs no ledger, so it goes on where there is none.
        with suppress(Refusal):
            looks = looks_known_here(submission.params, submission.home)
        # `split` has seen to this, unless its files came from DVC's cache or remote.
        submission.home.remember(submission.params)
    warnings = [*notices, *outcome.warnings]
    return Result.of(
        outcome, looks=looks, warnings=warnings, imprint=take_imprint(findings.labels), misclassified=mistakes
    )
