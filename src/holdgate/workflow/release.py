"""`holdgate release`: the one way to a score on the test set."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from holdgate.errors import InputError, Refusal
from holdgate.gates.outcome import Outcome
from holdgate.gates.rules import check_classes, gated_top_k
from holdgate.ledger.branch import Addition, Snapshot, stored_name
from holdgate.ledger.events import Candidate, Look, Scored
from holdgate.reports.result import Result
from holdgate.reports.stored import read_report, report_json
from holdgate.rows.census import Lookout
from holdgate.rows.fingerprints import fingerprint, read_labelled
from holdgate.rows.reading import Reader, read_rows
from holdgate.splits.graph import graph_problems
from holdgate.workflow.attempt import Attempt
from holdgate.workflow.looks import recorded_result
from holdgate.workflow.project import SplitProject, open_ledger
from holdgate.workflow.submission import Submission
from holdgate.workflow.test_sets import owner_of, test_set_of

_Digests = dict[str, str | None]


def release(
    submission: Submission, reader: Reader, validation: Path | None, confirm: Callable[[str], None] | None
) -> Result:
    """`confirm` is put a question before a look is spent, and raises if the answer is no."""
    params, layout = submission.params, submission.layout

    # All that can be checked without scoring, so that a mistake costs no look.
    digests = submission.digests()
    rows = read_rows(layout, replace(reader, lookout=Lookout(order_rows=math.inf)))
    check_classes(params, params.classes or rows.findings.met)
    labelled = read_labelled(layout)
    owner = owner_of(labelled, layout.labelled.table.name, submission.nearby)
    if submission.home and owner is None:
        raise Refusal(f"{layout.labelled.table.name} is not as `split` wrote it. Run `dvc repro -f split`.")
    validated = _passed_validation(validation, submission, owner) if validation else None
    depth = max(gated_top_k(params), default=0)
    guesses = fingerprint(rows, [depth]).guesses
    attempt = Attempt(
        open_ledger(params, owner.root if owner else None),
        test_set_of(labelled, owner),
        Candidate(guesses["predictions", 0], guesses["predictions", depth] if depth else None),
        baseline=guesses.get(("baseline", 0)),
        model=submission.model,
        rules=params,
        validated=validated is not None,
    )
    branch = attempt.ledger.branch
    # Adding nothing still carries over the looks that were made before the ledger was shared.
    snapshot = branch.append(lambda _: Addition())
    to_record = attempt.addition(snapshot)
    for new in (event for event in to_record.events if isinstance(event, Look)):
        if owner and (problems := graph_problems(owner.root, params.data)):
            raise Refusal(*problems)
        if confirm:
            account = attempt.ledger.history(snapshot).accounts.get(new.account)
            confirm(
                f"This spends {new.cost} of the {account.left if account else new.budget} left of the test set's looks."
            )

    # No record, no look.
    if to_record.events:
        snapshot = branch.append(attempt.addition)
    look = attempt.earlier_look(snapshot)
    assert look is not None

    replayed = attempt.ledger.history(snapshot).result_of(look) is not None
    if not replayed:
        outcome = submission.judged(rows.findings, rows.summarise(), digests, look.budget)
        if submission.digests() != digests:
            raise InputError("A file changed while it was being scored. Put it back, and run this again to resume.")
        warnings = [*look.warnings, *_same_rows_warnings(validated, digests), *outcome.warnings]
        snapshot = _with_result(attempt, look, outcome.model_copy(update={"warnings": warnings}))
    result = recorded_result(snapshot, look, branch.remote, replayed=replayed)
    return result.model_copy(update={"model_sha256": submission.model or result.model_sha256})


def _passed_validation(path: Path, submission: Submission, owner: SplitProject | None) -> Outcome:
    """DVC can skip a stage, or be told that it is up to date, so the report itself is the evidence."""
    again = "No look was spent. Run `dvc repro`, or `holdgate check --model ... --out ...`, until validation passes."
    if not path.exists():
        raise Refusal(f"There is no validation report at {path}. {again}")
    report = read_report(path)
    labels = report.inputs.get("labels")
    faults = {
        "is a report on the test set": report.split != "validation",
        f"has the verdict {report.verdict or 'none'}, not PASS": not report.passed,
        "is for another model, or only one of the two was given --model": report.model_sha256 != submission.model,
        "was judged under other gates": report.gates_sha256 != submission.params.digest(),
        "is not on the project's present validation split": (
            owner and (labels and labels.sha256) != owner.manifest.splits["validation"].sha256
        ),
    }
    if found := [fault for fault, applies in faults.items() if applies]:
        raise Refusal(f"Validation has not passed: {path} {', and '.join(found)}. {again}")
    return report


def _same_rows_warnings(validated: Outcome | None, digests: _Digests) -> list[str]:
    # Not a refusal, since two splits of sorted labels without ids can be the same bytes.
    if validated and digests == {role: file.sha256 for role, file in validated.inputs.items()}:
        return ["Validation was judged on these very files, so this test set was not held out."]
    return []


def _with_result(attempt: Attempt, look: Look, outcome: Outcome) -> Snapshot:
    report = report_json(outcome).encode()
    name = stored_name(report, "report")

    def unless_recorded(snapshot: Snapshot) -> Addition:
        if attempt.ledger.history(snapshot).result_of(look):
            return Addition()
        return Addition(
            [attempt.ledger.event(Scored, look=look.id, verdict=outcome.verdict, report=name)], {name: report}
        )

    try:
        return attempt.ledger.branch.append(unless_recorded)
    except Refusal as error:
        raise Refusal(
            f"{error} The look is recorded but its result is not; this candidate resumes for free."
        ) from error
