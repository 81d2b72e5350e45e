"""`holdgate release`: the one way to a score on the test set."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from holdgate.config.caveats import Caveat, caveat
from holdgate.config.params import Params
from holdgate.errors import InputError, Refusal
from holdgate.gates.outcome import Outcome
from holdgate.gates.rules import check_classes, fits_format_1, gated_top_k
from holdgate.ledger import policy
from holdgate.ledger.branch import Addition, Snapshot, stored_file, stored_name
from holdgate.ledger.events import Candidate, Look, Replay, Scored
from holdgate.ledger.overlap import TestSet, find_standing
from holdgate.phrases import listed
from holdgate.reports.result import Result
from holdgate.reports.stored import report_json
from holdgate.reports.withheld import padded_report, without_findings
from holdgate.rows.contracts import Contract
from holdgate.rows.fingerprints import Fingerprints, fingerprint
from holdgate.rows.reading import Reader, Rows, read_rows
from holdgate.rows.schema import ID
from holdgate.splits.recognition import lookout_for
from holdgate.workflow import held_out, validation
from holdgate.workflow.attesting import attest, verdict_signer
from holdgate.workflow.looks import recorded_result
from holdgate.workflow.project import Ledger, SplitProject, open_ledger
from holdgate.workflow.sealed import SealedSet, open_sealed
from holdgate.workflow.submission import Submission, submit
from holdgate.workflow.test_sets import test_set_of
from holdgate.workflow.uncommitted import uncommitted_caveats

if TYPE_CHECKING:
    from holdgate.ledger.signing import Signer

Confirm = Callable[[str], None]


def release(params: Params, predictions: str, report: Path | None, reader: Reader, confirm: Confirm | None) -> Result:
    """`confirm` is put a question before a look is spent, and raises if the answer is no."""
    signer = verdict_signer()
    prepared = _prepare(params, predictions, report, reader).unlocked(signer)
    snapshot, look = _record_look(prepared, confirm)
    ledger, score = prepared.ledger, cache(partial(prepared.score, look))
    replayed = ledger.history(snapshot).result_of(look) is not None
    if not replayed:
        snapshot = _record_result(prepared, look, score())
    result = recorded_result(snapshot, look, ledger.branch.remote, prepared.attempt.model, replayed=replayed)
    if signer is None:
        return result
    return attest(
        result, look, ledger.history(snapshot), signer, Path(params.model or ""), score, lambda: prepared.caveats
    )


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
    sealed: SealedSet | None

    def unlocked(self, signer: "Signer | None") -> "_Prepared":
        return replace(self, ledger=self.ledger.signed_by(self.sealed.unlock() if self.sealed else None, signer))

    def score(self, look: Look) -> Outcome:
        """Only for a look that is recorded."""
        policy.require_same_baseline(look, self.attempt, "can be scored again, and so signed,")
        summary = self.rows.summarise(self.sealed.labels() if self.sealed else None)
        return self.submission.judge(self.rows.findings, summary, look.budget)

    def decide(self, snapshot: Snapshot) -> policy.NewLook | policy.Repeat:
        history, budget = self.ledger.history(snapshot), self.ledger.budget
        return policy.decide(history, self.attempt, find_standing(snapshot, history, self.test_set, budget), budget)

    @cached_property
    def caveats(self) -> list[Caveat]:
        """Those that the ledger cannot know of. A replay needs none of this, and so is not refused by it."""
        return list(self._caveats())

    def _caveats(self) -> Iterator[Caveat]:
        submission = self.submission
        if self.sealed:
            yield from self.sealed.caveats()
        if self.validated:
            yield from validation.validation_caveats(self.validated, submission, self.rows)
        yield from held_out.pipeline_caveats(submission, self.owner, self.report)
        ours = submission.layout.sources[0]
        if own := [name for name in submission.params.gated_columns() if name in {*ours.slices, *ours.segments}]:
            yield caveat(
                "own_subgroups",
                f"The gated slices by {listed(own)} come from the predictions, so nothing shows that the model had no "
                "say in which row is in which. Put those columns beside the labels.",
            )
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
    sealed = open_sealed(params.labels)
    validated = validation.read_validation(report) if report else None
    params = validation.with_protocol_of(validated, params) if validated else params
    if sealed:
        submission = submit(sealed.complete(params), "test", predictions, sealed.stand_ins())
        sealed.require_terms(submission)
        sealed.require_features(submission.digests["labels"])
    else:
        submission = submit(params, "test", predictions)
    submission = validation.at_validated_threshold(validated, submission)
    if validated and report:
        validation.require_passed(validated, report, submission)

    params, layout = submission.params, submission.layout
    strangers = [] if sealed else submission.strangers("test")
    lookout = replace(lookout_for([split for one in strangers for split in one.splits.values()]), order_rows=math.inf)
    # The labels of a sealed test set met their contract when they were sealed.
    contracts = replace(submission.contracts(), labels=Contract()) if sealed else submission.contracts()
    rows = read_rows(layout, replace(reader, contracts=contracts, lookout=lookout))
    submission.require_unchanged()
    check_classes(params, params.classes or rows.findings.met)

    gated, shown = max(gated_top_k(params), default=0), max(params.top_k, default=0)
    prints = fingerprint(rows, [gated, shown], params.gated_columns())
    owner, test_set = (None, sealed.test_set()) if sealed else _identify(submission, rows, prints)
    if owner and validated and report:
        validation.require_present_split(validated, report, owner)

    attempt = policy.Attempt(
        test_set=test_set.fingerprint,
        candidate=_model(prints, "predictions", gated),
        shown=_model(prints, "predictions", shown).ranking,
        baseline=_model(prints, "baseline", shown) if submission.protocol.baseline else None,
        model=submission.model,
        protocol=submission.protocol,
        validated=validated is not None,
        conditions=prints.conditions,
    )
    ledger = open_ledger(params, owner.root if owner else None)
    if sealed:
        sealed.require_shared(ledger.branch)
        ledger = replace(ledger, budget=sealed.seal.budget)
    return _Prepared(submission, rows, owner, ledger, test_set, attempt, report, validated, sealed)


def _identify(submission: Submission, rows: Rows, prints: Fingerprints) -> tuple[SplitProject | None, TestSet]:
    """The project whose test set these plain labels are, if any, and how the ledger knows them."""
    layout, labels = submission.layout, submission.layout.labelled.table
    held_out.refuse_copied_labels(layout, prints)
    if (owner := held_out.find_owner(labels.name, prints.labels, submission.nearby)) is None:
        held_out.refuse_known_rows(labels, rows.findings.labels, submission.strangers("test"))
    ids = (lambda: (batch.frame[ID] for batch in rows.batches())) if layout.labelled.id else None
    return owner, test_set_of(prints.labels, prints.sequence, len(rows), ids, owner)


def _model(prints: Fingerprints, role: str, depth: int) -> Candidate:
    return Candidate(prints.guesses[role, 0], prints.guesses[role, depth] if depth else None, prints.scores.get(role))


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
        **prepared.test_set.sighting(decision.account) | ({} if fits_format_1(attempt.protocol) else {"format": 2}),
        candidate=attempt.candidate,
        shown=attempt.shown,
        model=attempt.model,
        rules=attempt.protocol.stated(),
        gates=attempt.protocol.digest(),
        protocol=attempt.protocol,
        validated=attempt.validated,
        baseline=attempt.baseline and attempt.baseline.predictions,
        baseline_ranking=attempt.baseline and attempt.baseline.ranking,
        baseline_scores=attempt.baseline and attempt.baseline.scores,
        conditions=attempt.conditions,
        cost=decision.cost,
        warnings=[one.text for one in caveats],
        caveats=caveats,
    )
    return Addition([look], prepared.test_set.files)


def _record_result(prepared: _Prepared, look: Look, outcome: Outcome) -> Snapshot:
    ledger, sealed, files = prepared.ledger, prepared.sealed, {}
    if sealed and sealed.seal.disclose == "verdict" and not outcome.passed:
        decoy = prepared.submission.judge(prepared.rows.findings, prepared.rows.summarise(), look.budget)
        locked = sealed.lock(padded_report(outcome, decoy))
        files[stored_name(locked, "withheld")] = locked
        outcome = without_findings(outcome)
    report = report_json(outcome.model_copy(update={"warnings": [*look.warnings, *outcome.warnings]})).encode()
    name, content = stored_file(report, "report")
    fields = {"look": look.id, "verdict": outcome.verdict, "report": name, "withheld": next(iter(files), None)}
    scored = ledger.event(Scored, format=outcome.format if content == report and not sealed else 2, **fields)

    def unless_recorded(snapshot: Snapshot) -> Addition:
        is_recorded = ledger.history(snapshot).result_of(look) is not None
        return Addition() if is_recorded else Addition([scored], {name: content, **files})

    try:
        return ledger.branch.append(unless_recorded)
    except Refusal as error:
        raise Refusal(
            f"{error} The look is recorded but its result is not; this candidate resumes for free."
        ) from error
