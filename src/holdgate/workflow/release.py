"""`holdgate release`: the one way to a score on the test set."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from holdgate.config.caveats import Caveat, caveat
from holdgate.config.params import Params
from holdgate.errors import InputError, Refusal
from holdgate.gates.outcome import Outcome
from holdgate.gates.rules import check_classes, gated_top_k
from holdgate.ledger import policy
from holdgate.ledger.branch import Addition, Snapshot, stored_file
from holdgate.ledger.events import Candidate, Look, Replay, Scored
from holdgate.ledger.overlap import TestSet, find_standing
from holdgate.reports.result import Result
from holdgate.reports.stored import report_json
from holdgate.rows.fingerprints import Fingerprints, fingerprint
from holdgate.rows.reading import Reader, Rows, read_rows
from holdgate.rows.schema import ID
from holdgate.splits.recognition import lookout_for
from holdgate.workflow import held_out, validation
from holdgate.workflow.looks import recorded_result
from holdgate.workflow.project import Ledger, SplitProject, open_ledger
from holdgate.workflow.submission import Submission, submit
from holdgate.workflow.test_sets import test_set_of
from holdgate.workflow.uncommitted import uncommitted_caveats

Confirm = Callable[[str], None]


def release(params: Params, predictions: str, report: Path | None, reader: Reader, confirm: Confirm | None) -> Result:
    """`confirm` is put a question before a look is spent, and raises if the answer is no."""
    prepared = _prepare(params, predictions, report, reader)
    snapshot, look = _record_look(prepared, confirm)
    replayed = prepared.ledger.history(snapshot).result_of(look) is not None
    if not replayed:
        summary = prepared.rows.summarise()
        outcome = prepared.submission.judge(prepared.rows.findings, summary, look.budget)
        snapshot = _record_result(prepared.ledger, look, outcome)
    return recorded_result(snapshot, look, prepared.ledger.branch.remote, prepared.attempt.model, replayed=replayed)


@dataclass(frozen=True)
class _Prepared:
    """All that can be known without scoring, so that a mistake costs no look."""

    submission: Submission
    rows: Rows
    owner: SplitProject | None
    ledger: Ledger
    test_set: TestSet
    attempt: policy.Attempt
    report: Path | None
    validated: Outcome | None

    def decide(self, snapshot: Snapshot) -> policy.NewLook | policy.Repeat:
        history, budget = self.ledger.history(snapshot), self.ledger.budget
        return policy.decide(history, self.attempt, find_standing(snapshot, history, self.test_set, budget), budget)

    @cached_property
    def caveats(self) -> list[Caveat]:
        """Those that the ledger cannot know of. A replay needs none of this, and so is not refused by it."""
        return list(self._caveats())

    def _caveats(self) -> Iterator[Caveat]:
        submission = self.submission
        if self.validated:
            yield from validation.validation_caveats(self.validated, submission, self.rows)
        yield from held_out.pipeline_caveats(submission, self.owner, self.report)
        if not self.test_set.stored:
            text = "The labels have no ids, so only an identical label file is known as the same test set."
            yield caveat("no_ids", text)
        inputs = [Path(file.name) for file in self.validated.inputs.values()] if self.validated else []
        yield from uncommitted_caveats(self.ledger.root, submission.params.file, [*submission.files(), *inputs])
        if not self.ledger.branch.remote:
            yield caveat(
                "local_ledger",
                "The ledger is in this clone only, so looks made in other clones and in CI are not counted. "
                "Set ledger.remote to share it.",
            )


def _prepare(params: Params, predictions: str, report: Path | None, reader: Reader) -> _Prepared:
    if params.labels is None:
        raise InputError("A release needs the test labels. Name their file with --labels.")
    validated = validation.read_validation(report) if report else None
    submission = submit(validation.with_protocol_of(validated, params) if validated else params, "test", predictions)
    if validated and report:
        validation.require_passed(validated, report, submission)
    params, layout, strangers = submission.params, submission.layout, submission.strangers("test")
    lookout = lookout_for([split for project in strangers for split in project.splits.values()])
    rows = read_rows(
        layout, replace(reader, contracts=submission.contracts(), lookout=replace(lookout, order_rows=math.inf))
    )
    submission.require_unchanged()
    check_classes(params, params.classes or rows.findings.met)

    gated, shown = max(gated_top_k(params), default=0), max(params.top_k, default=0)
    prints, labels = fingerprint(rows, [gated, shown]), layout.labelled.table
    held_out.refuse_copied_labels(layout, prints)
    if (owner := held_out.find_owner(labels.name, prints.labels, submission.nearby)) is None:
        held_out.refuse_known_rows(labels, rows.findings.labels, strangers)
    elif validated and report:
        validation.require_present_split(validated, report, owner)

    ids = (lambda: (batch.frame[ID] for batch in rows.batches())) if layout.labelled.id else None
    attempt = policy.Attempt(
        test_set=prints.labels,
        candidate=_model(prints, "predictions", gated),
        shown=_model(prints, "predictions", shown).ranking,
        baseline=_model(prints, "baseline", shown) if submission.protocol.baseline else None,
        model=submission.model,
        protocol=submission.protocol,
        validated=validated is not None,
    )
    test_set = test_set_of(prints.labels, prints.sequence, len(rows), ids, owner)
    ledger = open_ledger(params, owner.root if owner else None)
    return _Prepared(submission, rows, owner, ledger, test_set, attempt, report, validated)


def _model(prints: Fingerprints, role: str, depth: int) -> Candidate:
    return Candidate(prints.guesses[role, 0], prints.guesses[role, depth] if depth else None)


def _record_look(prepared: _Prepared, confirm: Confirm | None) -> tuple[Snapshot, Look]:
    """No record, no look."""
    branch = prepared.ledger.branch
    # Adding nothing still carries over the looks that were made before the ledger was shared.
    snapshot = branch.append(lambda _: Addition())
    decision = prepared.decide(snapshot)
    if _addition(prepared, decision).events:
        if confirm and isinstance(decision, policy.NewLook):
            confirm(f"This spends {decision.cost} of the {decision.account.left} left of the test set's looks.")
        snapshot = branch.append(lambda latest: _addition(prepared, prepared.decide(latest)))
    look = policy.earlier_look(prepared.ledger.history(snapshot), prepared.attempt)
    assert look is not None
    return snapshot, look


def _addition(prepared: _Prepared, decision: policy.NewLook | policy.Repeat) -> Addition:
    attempt, event = prepared.attempt, prepared.ledger.event
    if isinstance(decision, policy.Repeat):
        if not decision.ties_model:
            return Addition()
        return Addition([event(Replay, look=decision.look.id, model=attempt.model, caveats=prepared.caveats)])
    caveats = [*decision.caveats, *prepared.caveats]
    look = event(
        Look,
        **prepared.test_set.sighting(decision.account),
        candidate=attempt.candidate,
        shown=attempt.shown,
        model=attempt.model,
        rules=attempt.protocol.stated(),
        gates=attempt.protocol.digest(),
        protocol=attempt.protocol,
        validated=attempt.validated,
        baseline=attempt.baseline and attempt.baseline.predictions,
        baseline_ranking=attempt.baseline and attempt.baseline.ranking,
        cost=decision.cost,
        warnings=[one.text for one in caveats],
        caveats=caveats,
    )
    return Addition([look], prepared.test_set.files)


def _record_result(ledger: Ledger, look: Look, outcome: Outcome) -> Snapshot:
    report = report_json(outcome.model_copy(update={"warnings": [*look.warnings, *outcome.warnings]})).encode()
    name, content = stored_file(report, "report")
    scored = partial(ledger.event, Scored, format=1 if content == report else 2, verdict=outcome.verdict, report=name)

    def unless_recorded(snapshot: Snapshot) -> Addition:
        return (
            Addition()
            if ledger.history(snapshot).result_of(look)
            else Addition([scored(look=look.id)], {name: content})
        )

    try:
        return ledger.branch.append(unless_recorded)
    except Refusal as error:
        raise Refusal(
            f"{error} The look is recorded but its result is not; this candidate resumes for free."
        ) from error
