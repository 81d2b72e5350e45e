"""`holdgate check`: a verdict on any rows but the sealed test set."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from holdgate.config.inputs import FLAGS
from holdgate.config.loading import find_params, overridden
from holdgate.config.params import Params
from holdgate.errors import Refusal
from holdgate.files.digests import files_digest
from holdgate.files.table import TableLike
from holdgate.phrases import quoted
from holdgate.reports.result import Result, clear_reports
from holdgate.rows.fingerprints import read_labelled
from holdgate.rows.reading import Reader, stream_rows
from holdgate.rows.scanning import Progress
from holdgate.workflow.looks import looks_known_here
from holdgate.workflow.submission import Submission, submitted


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
    if unknown := inputs.keys() - FLAGS.keys():
        raise TypeError(f"check() got an unexpected keyword argument {quoted(min(unknown))}")
    options = {"gates": gates, "costs": costs, "evidence": evidence, **inputs}
    if options.get("classes") is not None:
        options["classes"] = [str(name) for name in options["classes"]]
    if options.get("model"):
        options["model"] = str(options["model"])
    stated = Params() if params is None and gates is not None else find_params(params)
    submission = submitted(overridden(stated, options), "validation", predictions, labels, baseline)
    result = checked(submission, scheduler=scheduler, for_saving=True)
    if out is not None:
        result.save(out)
    return result


def checked(
    submission: Submission, *, scheduler: str | None, for_saving: bool, progress: Progress | None = None
) -> Result:
    _refuse_sealed(submission)
    with ThreadPoolExecutor() as background:
        digests = background.submit(submission.digests)
        reader = Reader(submission.contracts(), scheduler, progress)
        findings, summary, mistakes = stream_rows(submission.layout, reader, with_mistakes=for_saving)
        outcome = submission.judged(findings, summary, digests.result())
    looks = None
    if submission.home:
        # Validation needs no ledger, so it goes on where there is none.
        with suppress(Refusal):
            looks = looks_known_here(submission.params, submission.home)
    return Result.model_construct(**{**dict(outcome), "looks": looks, "misclassified": mistakes})


def _refuse_sealed(submission: Submission) -> None:
    layout, table = submission.layout, submission.layout.labelled.table
    for project in submission.nearby:
        sealed = [s.table for s in layout.sources if project.file("test") in map(Path.resolve, s.table.files)]
        if not sealed and files_digest(table.files) != project.manifest.splits["validation"].sha256:
            # As written too, since `classes` gives integer labels names that the manifest may not know.
            readings = (read_labelled(replace(layout, classes=classes)) for classes in {layout.classes, ()})
            sealed = [table] if any(map(project.manifest.holds_test_labels, readings)) else []
        if sealed:
            raise Refusal(
                f"{sealed[0].name} holds the sealed test labels of the project in {project.root}, and `check` "
                "records no look. Tune on the validation split, and score the test set with `holdgate release` "
                "(`dvc repro release/dvc.yaml`)."
            )
