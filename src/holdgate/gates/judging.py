"""Judging a summary of the rows by the gates, which gives the outcome that every report is made from."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from holdgate.config.protocol import Protocol
from holdgate.config.rules import DEFAULT_CONFIDENCE, Split
from holdgate.frozen import frozen
from holdgate.gates import reasons
from holdgate.gates.cases import GateCase, Risks, gate_cases, slices_of
from holdgate.gates.caveats import caveats_about
from holdgate.gates.limits import within_limits
from holdgate.gates.measures import Measurer, confusion_cells
from holdgate.gates.outcome import GateResult, GateVerdict, Outcome, Scores, Verdict, by_urgency
from holdgate.gates.rules import gated_metrics
from holdgate.gates.warnings import warnings_about
from holdgate.metrics.registry import OF_CLASSES, metrics_for
from holdgate.phrases import as_typed, counted, figure, listed, shortened
from holdgate.summary.summary import Summary


@frozen
class Standard:
    """What it takes to pass one gate. Without `risks`, its plain value decides."""

    risks: Risks | None
    min_support: int | None
    split: Split


def judge(
    protocol: Protocol,
    summary: Summary,
    *,
    top_k: Sequence[int] = (),
    asked: Sequence[str] = (),
    split: Split = "validation",
    budget: int = 1,
    baseline_scores: Sequence[str] = (),
) -> Outcome:
    """Measure everything and judge every gate. The chance of a false pass is shared among `budget` looks.

    `baseline_scores` are the classes that the baseline has a score for.
    """
    summary = within_limits(protocol, summary)
    summary = summary.with_new_classes(baseline_scores)
    gated = gated_metrics(protocol)
    slices = slices_of(protocol, gated, summary)
    metrics = metrics_for(
        top_k, protocol.costs, asked=[*asked, *gated], abstains=bool(protocol.abstain), multilabel=protocol.multilabel
    ).values()
    # Reports show bounds even where no gate is judged by them.
    confidence = protocol.confidence_on(split) or protocol.evidence.confidence or DEFAULT_CONFIDENCE
    cases = list(gate_cases(protocol, gated, summary, slices))
    standards = standards_for(protocol, cases, split, budget)
    gates = _judged(cases, standards)
    verdict = _overall(gates)
    measurer = Measurer(metrics, 1 - confidence)
    caveats = list(caveats_about(protocol, gated, summary, slices))
    curves = None
    if summary.scores:
        from holdgate.gates.curves import curves_of

        curves = curves_of(protocol, summary, metrics, is_test=split == "test")
    scores = measurer.scores_of(summary)
    slice_scores = {}
    for column, parts in slices.items():
        slice_scores[column] = _worst_first(measurer.scores_by_slice(summary, column, parts))
    # Its parts are made here, and need no validation.
    return Outcome.model_construct(
        **dict(scores),
        verdict=verdict,
        reason=_reason(verdict, gates, _how_judged(gates, standards, confidence, split)),
        split=split,
        confidence=confidence,
        gates=gates,
        confusion=confusion_cells(summary),
        slices=slice_scores,
        curves=curves,
        warnings=warnings_about(protocol, summary, metrics, split),
        caveats=caveats,
        protocol=protocol,
        gates_sha256=protocol.digest(),
        rules=protocol.stated(),
    )


def standards_for(protocol: Protocol, cases: Sequence[GateCase], split: Split, budget: int) -> list[Standard]:
    """For each case, whether its bounds or its plain value decide it, and at what risks."""
    min_support = protocol.evidence.min_support_on(split)
    plain = Standard(None, min_support, split)
    confidence = protocol.confidence_on(split)
    if confidence is None:
        return [plain] * len(cases)
    alpha = 1 - confidence
    judged = sum(not case.is_skipped for case in cases)
    # All gates must pass, so a pass needs no allowance for their number. Any one can fail, so a failure does.
    bounded = Standard(Risks(alpha / budget, alpha / max(1, judged)), min_support, split)
    standards = []
    for case in cases:
        is_plain = protocol.gates[case.name].is_plain(case.label, case.column)
        standards.append(plain if is_plain else bounded)
    return standards


def _judged(cases: list[GateCase], standards: list[Standard]) -> list[GateResult]:
    """Judge each case. Many classes and slices pass a gate with the very same rate, which is judged once."""
    passes: dict[object, dict[str, Any]] = {}
    gates = []
    for case, standard in zip(cases, standards, strict=True):
        is_rate = case.limit in ("min", "max") and case.estimate.hits is not None
        if not is_rate:
            gates.append(judged_gate(case, standard))
            continue
        key = (case.name, case.limit, case.threshold, id(case.estimate), id(standard))
        if key in passes:
            gates.append(GateResult(**passes[key], class_=case.label, slice=case.slice))
            continue
        gate = judged_gate(case, standard)
        gates.append(gate)
        if gate.verdict == "PASS" and not case.metric.needs_every_class:
            passes[key] = {name: value for name, value in gate if name not in ("class_", "slice")}
    return gates


def verdict_on(case: GateCase, standard: Standard) -> GateVerdict:
    """The verdict on one gate, without the words that explain it."""
    if case.is_skipped:
        return "SKIPPED"
    return _verdict(case, standard, _bounds(case, standard))


def _bounds(case: GateCase, standard: Standard) -> tuple[float, float] | None:
    if standard.risks and case.estimate.bounds:
        return case.bounds(standard.risks)
    return None


def _verdict(case: GateCase, standard: Standard, bounds: tuple[float, float] | None) -> Verdict:
    if _obstacle(case, standard):
        return "INCONCLUSIVE"
    if standard.risks is None:
        return "PASS" if case.is_met else "FAIL"
    assert case.estimate.value is not None
    assert bounds is not None
    return case.verdict_of(case.estimate.value, *bounds)


def _obstacle(case: GateCase, standard: Standard) -> reasons.Advice | None:
    needs_bounds = standard.risks is not None
    return reasons.unmeasurable(case, standard.min_support, standard.split, needs_bounds=needs_bounds)


def judged_gate(case: GateCase, standard: Standard) -> GateResult:
    """Judge one case, and give its figures, its reason and the rows that would settle it."""
    stated: dict[str, Any] = {
        "metric": case.name,
        "class_": case.label,
        "slice": case.slice,
        "limit": case.limit,
        "threshold": case.threshold,
    }
    if case.is_skipped:
        reason = "there is no baseline"
        return GateResult(**stated, rows=case.summary.counts.rows, verdict="SKIPPED", reason=reason)
    estimate = case.estimate
    if estimate.value is not None:
        stated["value"] = float(estimate.value)
    bounds = _bounds(case, standard)
    if bounds:
        stated["low"], stated["high"] = bounds
    verdict = _verdict(case, standard, bounds)
    if verdict != "INCONCLUSIVE":
        return GateResult(**stated, rows=estimate.rows, verdict=verdict, reason=reasons.findings(case))
    advice = _obstacle(case, standard)
    if advice is None:
        assert standard.risks is not None
        advice = reasons.what_would_settle(case, standard.risks, standard.split)
        reason = f"{reasons.findings(case)}; {advice.text}"
    else:
        reason = advice.text
    if standard.split == "validation":
        stated["more_rows"] = advice.more_rows
    elif advice.more_rows is not None:
        stated["fresh_rows"] = estimate.rows + advice.more_rows
    return GateResult(**stated, rows=estimate.rows, verdict=verdict, reason=reason)


def with_gates(outcome: Outcome, added: Sequence[GateResult]) -> Outcome:
    """The outcome with further gates, and with the verdict that all of them then give."""
    gates = [*outcome.gates, *added]
    verdict = _overall(gates)
    return outcome.model_copy(update={"gates": gates, "verdict": verdict, "reason": _reason(verdict, gates, "")})


def _overall(gates: list[GateResult]) -> Verdict | None:
    """The worst verdict of any gate, or None if none was judged."""
    verdicts = {gate.verdict for gate in gates}
    worst_first: tuple[Verdict, ...] = ("FAIL", "INCONCLUSIVE", "PASS")
    for verdict in worst_first:
        if verdict in verdicts:
            return verdict
    return None


def _how_judged(gates: list[GateResult], standards: list[Standard], confidence: float, split: Split) -> str:
    """Say what decided the gates, as in ` at 95% confidence (recall by plain values)`.

    Plain values go without saying only on validation.
    """
    judged = [(gate, standard) for gate, standard in zip(gates, standards, strict=True) if gate.verdict != "SKIPPED"]
    bounded = {gate.metric for gate, standard in judged if standard.risks}
    if not bounded:
        return " by plain values" if split == "test" else ""
    plain: dict[str, None] = {}
    for gate, standard in judged:
        if standard.risks is None:
            name = gate.subject if gate.metric in bounded else gate.metric
            plain[name] = None
    how = f" at {confidence * 100:g}% confidence"
    if plain:
        how += f" ({listed(plain)} by plain values)"
    return how


def _reason(verdict: Verdict | None, gates: list[GateResult], how: str) -> str:
    """The sentence that goes with the overall verdict. Short of a PASS, it names the worst gate."""
    if verdict is None:
        return "No gates are set, so there is no verdict. Put some under `gates` in params.yaml."
    times = Counter(gate.verdict for gate in gates)
    judged = len(gates) - times["SKIPPED"]
    if verdict == "PASS":
        return _all_met(judged, times["SKIPPED"], how)
    worst = by_urgency(gates)[0]
    stands = f"{shortened(worst.subject, 120)} {_value_in_words(worst)}"
    side = "at least" if worst.limit == "min" else "at most"
    wanted = f"{side} {as_typed(worst.threshold)}"
    share = f"{times[verdict]:,} of {counted(judged, 'gate')}"
    if verdict == "FAIL":
        return f"{share} failed{how}: {stands}, and must be {wanted}."
    return f"{share} undecided{how}: {stands}, and must be shown to be {wanted}."


def _all_met(judged: int, skipped: int, how: str) -> str:
    sentence = f"All {judged:,} gates are met{how}"
    if judged == 1:
        sentence = f"The one gate is met{how}"
    if skipped:
        sentence += f" ({skipped:,} more skipped for want of a baseline)"
    return f"{sentence}."


def _value_in_words(gate: GateResult) -> str:
    if gate.value is None:
        return "could not be measured"
    return f"is {figure(gate.value, gate.threshold)}"


def _worst_first(parts: dict[str, Scores]) -> dict[str, Scores]:
    def rank(value: str) -> tuple[float, str]:
        return parts[value].metrics[OF_CLASSES.name].value or 0, value

    return {value: parts[value] for value in sorted(parts, key=rank)}
