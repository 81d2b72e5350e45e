"""What the terminal, Markdown and HTML reports have in common: which parts to show, and their wording."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from operator import attrgetter
from typing import Any

from holdgate.config.protocol import Protocol
from holdgate.config.thresholds import shown_threshold
from holdgate.gates.outcome import (
    Cell,
    ClassScores,
    GateResult,
    Looks,
    Measure,
    Note,
    Outcome,
    Overruling,
    Scores,
)
from holdgate.metrics.metric import Metric
from holdgate.metrics.registry import OF_EACH_CLASS, OF_ROWS, find_metric
from holdgate.phrases import as_typed, counted, figure, listed, named, printable, quoted, shortened

_LISTED_THRESHOLDS = 120
_COMPARED_GATES = 32
_HEADLINE_METRICS = 3


def shown_gates(outcome: Outcome, most: int) -> tuple[list[GateResult], str]:
    """The gates that matter most, by urgency, and a line about the others."""
    gates = outcome.gates_by_urgency()
    if len(gates) <= most:
        return gates, ""
    first, verdicts = _precedence(gates)
    chosen = [gates[place] for place in sorted(first[:most])]
    others = verdicts - Counter(gate.verdict for gate in chosen)
    return chosen, f"and {gates_tally(others)}"


def _precedence(gates: list[GateResult]) -> tuple[list[int], Counter[str]]:
    """No gate that is met comes before one that is not.

    Among each, the tightest gate of a line of params.yaml leads, so that one rule's gates cannot hide another rule.
    """
    tightest: dict[object, int] = {}
    for place, gate in enumerate(gates):
        tightest.setdefault((gate.metric, gate.limit, gate.threshold, gate.slice and gate.slice.column), place)
    verdicts = Counter[str](gate.verdict for gate in gates)
    unmet = range(verdicts["FAIL"] + verdicts["INCONCLUSIVE"])
    leading = [place for place in tightest.values() if place in unmet]
    return list(dict.fromkeys([*leading, *unmet, *tightest.values()])), verdicts


def unmet_gates(outcome: Outcome) -> list[GateResult]:
    return [gate for gate in outcome.gates_by_urgency() if gate.verdict in ("FAIL", "INCONCLUSIVE")]


def gates_tally(verdicts: Counter[str]) -> str:
    """Count the gates that are not shown, as in `3 more gates: 1 FAIL, 2 PASS`."""
    tally = ", ".join(f"{times:,} {verdict}" for verdict, times in verdicts.items())
    return f"{counted(verdicts.total(), 'more gate')}: {tally}"


def requirement(gate: GateResult) -> str:
    side = "min" if gate.limit == "min" else "max"
    return f"{side} {as_typed(gate.threshold)}"


def declared(outcome: Outcome, name: str) -> Metric:
    """Look up a metric's declaration, or a generic one: a stored report may have one that a later version added."""
    return _declared(name, is_multilabel(outcome))


@lru_cache(maxsize=1_000)
def _declared(name: str, multilabel: bool) -> Metric:
    return find_metric(name, multilabel=multilabel) or replace(OF_ROWS, name=name)


def is_multilabel(outcome: Outcome) -> bool:
    return bool(outcome.protocol and outcome.protocol.multilabel)


def further_metrics(outcome: Outcome) -> list[Metric]:
    """List the metrics of each class beyond the three that every report has."""
    return [declared(outcome, name) for one in islice(outcome.classes.values(), 1) for name in one.model_extra or ()]


def measure_in(scores: Scores | None, metric: str, label: str | None) -> Measure | None:
    if scores is None:
        return None
    if label is None:
        return scores.metrics.get(metric)
    if label not in scores.classes:
        return None
    return scores.classes[label].of(metric)


def gate_measure(outcome: Outcome, gate: GateResult) -> Measure:
    """The gate's value with the bounds that judged it, or else with those that the report has for it."""
    found = _table_measure(outcome, gate) if gate.low is None else None
    return found or Measure(value=gate.value, low=gate.low, high=gate.high)


def _table_measure(outcome: Outcome, gate: GateResult) -> Measure | None:
    """What a table shows of the value that this gate judges."""
    if gate.value is None or gate.limit not in ("min", "max"):
        return None
    scores: Scores | None = outcome
    if gate.slice:
        scores = outcome.slices.get(gate.slice.column, {}).get(gate.slice.value or "")
    return measure_in(scores, declared(outcome, gate.metric).name, gate.class_)


def span(measure: Measure, *beside: float | None) -> str:
    """Write a measure's bounds as `0.81 to 0.93`, not rounded onto any limit in `beside`."""
    if measure.low is None:
        return ""
    return f"{figure(measure.low, *beside)} to {figure(measure.high, *beside)}"


def bounds_note(outcome: Outcome) -> str:
    """Why a metric has other bounds in its gate than in a table, if it has."""
    judged = sum(gate.verdict != "SKIPPED" for gate in outcome.gates)
    failing = f"the bound that can fail it allows for all {judged:,} gates"
    passing = "the bound that can pass it allows for the budget of looks"
    causes = set()
    for gate in shown_gates(outcome, _COMPARED_GATES)[0]:
        in_table = _table_measure(outcome, gate) if gate.low is not None else None
        if in_table and in_table.low is not None:
            if figure(gate.low) != figure(in_table.low):
                causes.add(passing if gate.limit == "min" else failing)
            if figure(gate.high) != figure(in_table.high):
                causes.add(failing if gate.limit == "min" else passing)
    if not causes:
        return ""
    reasons = ", and ".join(sorted(causes))
    return f"The tables' bounds are each at {outcome.confidence * 100:g}%. A gate's are wider: {reasons}."


def thresholds_on(outcome: Outcome, metric: str, kinds: Sequence[str] = ("min", "max")) -> set[float]:
    """Give the limits of the gates on a metric, so that its value is shown without being rounded onto one."""
    return limits_by_metric(outcome.rules, kinds, multilabel=is_multilabel(outcome)).get(metric, set())


def limits_by_metric(
    rules: Mapping[str, Any], kinds: Sequence[str] = ("min", "max"), *, multilabel: bool = False
) -> dict[str, set[float]]:
    """For each gated metric, every limit of these kinds that it has, also for one class or slice."""
    found: dict[str, set[float]] = {}
    for name, rule in rules.get("gates", {}).items():
        wholes = [rule, *rule.get("classes", {}).values()]
        parts = [part for whole in wholes for part in (whole, *whole.get("slices", {}).values())]
        limits = found.setdefault(_declared(name, multilabel).name, set())
        limits.update(part[kind] for part in parts for kind in kinds if kind in part)
    return found


def values_line(values: Mapping[str, float | None], rules: Mapping[str, Any]) -> str:
    """List values, as in `macro_f1 0.8996, accuracy 0.912`, with none rounded onto its gate."""
    limits = limits_by_metric(rules)
    return ", ".join(f"{name} {figure(value, *limits.get(name, ()))}" for name, value in values.items())


def signed(change: float | None, *beside: float) -> str:
    sign = "+" if change and change > 0 else ""
    return sign + figure(change, 0, *beside)


def worst_classes(classes: dict[str, ClassScores]) -> list[tuple[str, ClassScores]]:
    """Sort the classes, worst first. A class with no true rows comes last."""
    distinct = {id(one): one for one in classes.values()}
    merits = {
        key: (not one.support, one.of(OF_EACH_CLASS.name).value or 0, one.f1.value or 0)
        for key, one in distinct.items()
    }
    return sorted(classes.items(), key=lambda item: merits[id(item[1])])


def commonest_errors(cells: list[Cell]) -> list[Cell]:
    return sorted([cell for cell in cells if cell.true != cell.predicted], key=attrgetter("count"), reverse=True)


def predicted_names(outcome: Outcome) -> list[str]:
    """The classes, and then the prediction that means no answer."""
    names = list(outcome.classes)
    if outcome.protocol and outcome.protocol.abstain:
        names.append(outcome.protocol.abstain)
    return names


def at_threshold(protocol: Protocol | None, before: str) -> str:
    """Name the decision threshold in a phrase that starts with `before`, or give nothing if there is none."""
    if protocol is None or protocol.threshold is None:
        return ""
    about = f" for {shortened(protocol.positive)}" if protocol.positive else ""
    rule = ""
    if protocol.threshold_rule:
        rule = f" (picked on validation for {shown_threshold(protocol.threshold_rule)})"
    if unlisted_thresholds(protocol):
        return f"{before}at a threshold for each label{rule}"
    noun = "thresholds" if isinstance(protocol.threshold, dict) else "threshold"
    return f"{before}at the {noun} {printable(shown_threshold(protocol.threshold))}{about}{rule}"


def unlisted_thresholds(protocol: Protocol | None) -> dict[str, float]:
    """Give the threshold of each label if they are too many for a sentence, and otherwise nothing."""
    threshold = protocol.threshold if protocol else None
    if isinstance(threshold, dict) and len(shown_threshold(threshold)) > _LISTED_THRESHOLDS:
        return threshold
    return {}


def weak_slices(outcome: Outcome) -> list[tuple[str, str]]:
    """Give a sentence for each weak slice, with the params that would gate it."""
    if outcome.weak_slices is None:
        return []
    from holdgate.gates.weak_slices import describe

    found = [(f"Weak {describe(one)}.", one.params) for one in outcome.weak_slices]
    return found or [("No slice is weak beyond luck.", "")]


def headline_metrics(outcome: Outcome) -> dict[str, float | None]:
    """The gated metrics of all rows, and then the first that a report lists."""
    gated = [name for name in outcome.rules.get("gates", {}) if name in outcome.metrics]
    names = list(dict.fromkeys([*gated, *list(outcome.metrics)[:2]]))[:_HEADLINE_METRICS]
    return {name: outcome.metrics[name].value for name in names}


def scope(outcome: Outcome) -> str:
    """Say what was judged: the rows, their weights, the classes and the threshold."""
    protocol = outcome.protocol
    line = counted(outcome.rows, "row")
    if outcome.split == "test":
        line = f"Test set: {line}"
    if protocol and protocol.weight:
        line += f" weighted by {shortened(protocol.weight)}"
    if not outcome.withheld:
        noun = "label" if is_multilabel(outcome) else "class"
        line += f", {counted(len(outcome.classes), noun)}"
    return line + at_threshold(protocol, ", ")


def baseline_line(outcome: Outcome) -> str:
    if outcome.baseline is None:
        return ""
    baseline = "the baseline"
    if outcome.protocol and outcome.protocol.baseline_name:
        baseline += f" {quoted(outcome.protocol.baseline_name)}"
    line = f"Against {baseline}: {counted(outcome.baseline.fixed, 'row')} fixed, {outcome.baseline.broken:,} broken."
    if outcome.baseline.new_classes:
        new = listed([named(label) for label in outcome.baseline.new_classes])
        line += f" It does not know {new}, so drops are judged on the rows of the other classes."
    return line


def looks_left(looks: Looks) -> str:
    used = looks_used(looks.used, looks.budget, until_fail=looks.until_fail)
    return f"Test set: {used} (ledger {whereabouts(looks.remote)})."


def looks_used(used: int, budget: int, *, until_fail: bool) -> str:
    if until_fail:
        return f"{counted(used, 'look')} so far, and good until one does not pass"
    return f"{used:,} of {counted(budget, 'look')} used, {max(0, budget - used):,} left"


def whereabouts(remote: str | None) -> str:
    return f"shared through {remote}" if remote else "in this clone only"


def looks_lines(outcome: Outcome) -> list[str]:
    looks = outcome.looks
    if looks is None:
        return []
    lines = [*hidden_lines(outcome), looks_left(looks)]
    if looks.look:
        how = "Replayed from the ledger, at no cost:" if looks.replayed else "This is"
        called = f", as the release {quoted(outcome.release.name)}" if outcome.release else ""
        lines.append(f"{how} look {looks.number} ({looks.look[:8]}){called}.")
    lines += [note_line(note) for note in looks.notes if note != outcome.waiver]
    return lines + [f"Loosened since the look before: {shortened(change, 200)}." for change in looks.loosened]


def hidden_lines(outcome: Outcome) -> list[str]:
    """What stands in place of the figures of a PASS under `until_fail`."""
    if not outcome.withheld or not outcome.passed:
        return []
    lines = ["Its figures stay hidden until a look does not pass, so that the test set can judge the next release."]
    scores = outcome.validation
    if scores:
        gated = [name for name in outcome.rules.get("gates", {}) if name in scores.metrics]
        names = list(dict.fromkeys([*gated, *scores.metrics]))[:_HEADLINE_METRICS]
        values = values_line({name: scores.metrics[name].value for name in names}, outcome.rules)
        lines.append(f"On validation, {counted(scores.rows, 'row')}: {values}.")
    return lines


def overruled_line(other: Overruling) -> str:
    """Say why another look at the same model keeps this verdict from standing."""
    if other.caveats:
        return (
            f"Look {other.look[:8]} was recorded with the caveat {' and '.join(other.caveats)}, and no reason for it. "
            "Its rows may have been used before the look, so its PASS stands only once it is waived: "
            f'`holdgate ledger waive --look {other.look[:8]} --reason "..."`.'
        )
    if other.verdict is None:
        return f"Look {other.look[:8]} at the same model was cut off. Release that candidate again to resume it."
    return (
        f"The same model's {other.verdict} on {counted(other.rows, 'row')} (look {other.look[:8]}) stands. Only a "
        "later PASS under gates no looser and on at least as many rows, or a waiver, replaces it."
    )


def note_line(note: Note) -> str:
    deeds = {
        "grant": f"Granted {counted(note.looks or 0, 'more look')}",
        "waive": f"Waived look {(note.look or '')[:8]}",
        "open": "Opened the test labels",
        "restore": "Restored the ledger",
        "revoke": f"Revoked the model {(note.model or '')[:8]}",
    }
    return f"{deeds[note.kind]}, by {shortened(note.who)} on {note.when[:10]}: {shortened(note.reason, 500)}"
