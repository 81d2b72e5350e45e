"""What the terminal, Markdown and HTML reports have in common: which parts to show, and their wording."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from holdgate.gates.outcome import (
    EMPTY_SLICE,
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
from holdgate.phrases import as_typed, counted, figure, shortened

NO_VERDICT = "NO VERDICT"
_ALIASES_OF_ACCURACY = ("weighted_recall", "micro_precision", "micro_recall")


@dataclass(frozen=True)
class Grid:
    """A table of plain text. Its first `words` columns hold words, and the rest numbers."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    words: int = 1
    # Whether the first column holds the user's own words.
    starts_with_names: bool = True


def shown_gates(outcome: Outcome, most: int) -> tuple[list[GateResult], str]:
    """The gates that matter most, by urgency, and a line about the others."""
    gates = outcome.gates_by_urgency()
    if len(gates) <= most:
        return gates, ""
    # The tightest gate of each line of params.yaml, so that one rule's many failures cannot hide another rule.
    tightest = {_family(gate): place for place, gate in reversed(list(enumerate(gates)))}
    unmet = [place for place, gate in enumerate(gates) if gate.verdict in ("FAIL", "INCONCLUSIVE")]
    chosen = set(list(dict.fromkeys([*sorted(tightest.values()), *unmet]))[:most])
    others = Counter(gate.verdict for place, gate in enumerate(gates) if place not in chosen)
    tally = ", ".join(f"{times:,} {verdict}" for verdict, times in others.items())
    return [gates[place] for place in sorted(chosen)], f"and {counted(others.total(), 'more gate')}: {tally}"


def _family(gate: GateResult) -> tuple[object, ...]:
    return gate.metric, gate.limit, gate.threshold, gate.slice and gate.slice.column


def requirement(gate: GateResult) -> str:
    return f"{'min' if gate.limit == 'min' else 'max'} {as_typed(gate.threshold)}"


def gate_measure(outcome: Outcome, gate: GateResult) -> Measure:
    """The gate's value with the bounds that judged it, or else with those that the report has for it."""
    if gate.low is not None or gate.value is None or gate.limit == "max_drop":
        return Measure(value=gate.value, low=gate.low, high=gate.high)
    scores = outcome.slices[gate.slice.column][gate.slice.value] if gate.slice else outcome
    if gate.class_ is None:
        return scores.metrics[gate.metric]
    measure: Measure = getattr(scores.classes[gate.class_], gate.metric)
    return measure


def span(measure: Measure, beside: float | None = None) -> str:
    return "" if measure.low is None else f"{figure(measure.low, beside)} to {figure(measure.high, beside)}"


def shown(outcome: Outcome, metric: str, measure: Measure) -> str:
    """A value with enough digits that it is not rounded onto any threshold for its metric."""
    rule = outcome.rules.get("gates", {}).get(metric, {})
    parts = [rule, *rule.get("classes", {}).values(), *rule.get("slices", {}).values()]
    return figure(measure.value, *(part[limit] for part in parts for limit in ("min", "max") if limit in part))


def signed(change: float | None) -> str:
    return ("+" if change and change > 0 else "") + figure(change, 0)


def worst_classes(scores: Scores) -> list[tuple[str, ClassScores]]:
    """By recall, then F1. A class with no true rows comes last."""
    return sorted(
        scores.classes.items(),
        key=lambda item: (not item[1].support, item[1].recall.value or 0, item[1].f1.value or 0),
    )


def commonest_errors(outcome: Outcome) -> list[Cell]:
    return sorted((cell for cell in outcome.confusion if cell.true != cell.predicted), key=lambda cell: -cell.count)


def metrics_grid(outcome: Outcome) -> Grid:
    header = ["Metric", "Value", f"{outcome.confidence * 100:g}% bounds"]
    rows = []
    for name, measure in outcome.metrics.items():
        if name not in _ALIASES_OF_ACCURACY:
            rows.append([name, shown(outcome, name, measure), span(measure)])
            if outcome.baseline:
                change = outcome.baseline.metrics[name]
                rows[-1] += [figure(change.value), signed(change.change)]
    return Grid("Metrics", header + ["Baseline", "Change"] * bool(outcome.baseline), rows, starts_with_names=False)


def classes_grid(outcome: Outcome, most: int) -> Grid:
    total = len(outcome.classes)
    chosen = list(outcome.classes.items()) if total <= most else worst_classes(outcome)[:most]
    header = ["Class", "Rows", "Precision", "Recall", "F1", "Recall bounds"]
    rows = []
    for name, scores in chosen:
        values = [shown(outcome, metric, getattr(scores, metric)) for metric in ("precision", "recall", "f1")]
        rows.append([shortened(name), f"{scores.support:,}", *values, span(scores.recall)])
        if outcome.baseline:
            rows[-1].append(signed(outcome.baseline.classes[name]["recall"].change))
    title = "Classes" if total <= most else f"The {most:,} classes with the lowest recall, of {total:,}"
    return Grid(title, header + ["Recall change"] * bool(outcome.baseline), rows)


def errors_grid(outcome: Outcome, most: int) -> Grid:
    rows = [
        [shortened(cell.true), shortened(cell.predicted), f"{cell.count:,}", f"{outcome.classes[cell.true].support:,}"]
        for cell in commonest_errors(outcome)[:most]
    ]
    return Grid("Commonest confusions", ["True", "Taken for", "Rows", "Of"], rows, words=2)


def slice_grids(outcome: Outcome, most: int) -> list[Grid]:
    grids = []
    for column, parts in outcome.slices.items():
        rows = []
        for value, scores in list(parts.items())[:most]:
            macro_f1, accuracy = (shown(outcome, name, scores.metrics[name]) for name in ("macro_f1", "accuracy"))
            bounds = span(scores.metrics["macro_f1"])
            rows.append([shortened(value or EMPTY_SLICE), f"{scores.rows:,}", macro_f1, bounds, accuracy])
            if scores.baseline:
                rows[-1].append(signed(scores.baseline.metrics["macro_f1"].change))
        which = "worst first" if len(parts) <= most else f"the worst {most:,} of {len(parts):,}"
        header = ["Value", "Rows", "Macro F1", "Bounds", "Accuracy"] + ["F1 change"] * bool(outcome.baseline)
        grids.append(Grid(f"Slices by {shortened(column)}, {which}", header, rows))
    return grids


def scope(outcome: Outcome) -> str:
    split = "Test set: " if outcome.split == "test" else ""
    threshold = outcome.protocol and outcome.protocol.threshold
    at = "" if threshold is None else f", at the threshold {threshold}"
    classes = "" if outcome.withheld else f", {counted(len(outcome.classes), 'class')}"
    return f"{split}{counted(outcome.rows, 'row')}{classes}{at}"


def input_lines(outcome: Outcome) -> list[str]:
    return [
        f"{role.capitalize()}: {shortened(file.name, 200)} "
        f"({', '.join(f'{part}: {shortened(column, 100)}' for part, column in file.columns.items())})"
        for role, file in outcome.inputs.items()
    ]


def baseline_line(outcome: Outcome) -> str:
    if outcome.baseline is None:
        return ""
    return f"Against the baseline: {counted(outcome.baseline.fixed, 'row')} fixed, {outcome.baseline.broken:,} broken."


def looks_left(looks: Looks) -> str:
    stale = ", as last fetched: the count may be stale" if looks.stale else ""
    return f"Test set: {looks_used(looks.used, looks.budget)} (ledger {whereabouts(looks.remote)}{stale})."


def looks_used(used: int, budget: int) -> str:
    return f"{used:,} of {counted(budget, 'look')} used, {max(0, budget - used):,} left"


def whereabouts(remote: str | None) -> str:
    return f"shared through {remote}" if remote else "in this clone only"


def looks_lines(outcome: Outcome) -> list[str]:
    if (looks := outcome.looks) is None:
        return []
    lines = [looks_left(looks)]
    if looks.look:
        how = "Replayed from the ledger, at no cost:" if looks.replayed else "This is"
        lines.append(f"{how} look {looks.number} ({looks.look[:8]}).")
    lines += [note_line(note) for note in looks.notes if note != outcome.waiver]
    return lines + [f"Loosened since an earlier look: {shortened(change, 200)}." for change in looks.loosened]


def plain_warnings(outcome: Outcome) -> list[str]:
    """`warnings` repeats the caveats for programs that know no others."""
    caveats = {caveat.text for caveat in outcome.caveats}
    return [warning for warning in outcome.warnings if warning not in caveats]


def overruled_line(other: Overruling) -> str:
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
    }
    return f"{deeds[note.kind]}, by {shortened(note.who)} on {note.when[:10]}: {shortened(note.reason, 500)}"
