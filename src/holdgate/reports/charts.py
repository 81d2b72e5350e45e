"""The page's curves and subgroup dots, as positions that the template draws."""

from collections import defaultdict
from dataclasses import dataclass

from holdgate.gates.outcome import EMPTY_SLICE, Curve, GateResult, Measure, Outcome
from holdgate.metrics.registry import OF_CLASSES
from holdgate.phrases import as_typed, figure, named, shortened
from holdgate.reports import outline

_MOST_SUBGROUP_CHARTS = 8
_MOST_DOTS = 24


@dataclass(frozen=True)
class Line:
    """In a square of 100 by 100, from the top left. A dot has its radius third."""

    name: str
    path: str
    dots: list[tuple[float, float, float]]


@dataclass(frozen=True)
class Chart:
    id: str
    title: str
    across: str
    up: str
    lines: list[Line]
    key: str
    has_diagonal: bool = True


@dataclass(frozen=True)
class Dots:
    """One metric on each value of a column, worst first. Each has the gate on it, if there is one."""

    title: str
    note: str
    values: list[tuple[str, Measure, GateResult | None]]


def curve_charts(outcome: Outcome) -> list[Chart]:
    if (curves := outcome.curves) is None:
        return []
    point = "The dot is where the model's decisions are."
    charts = [
        Chart("roc", "ROC curve", "False positive rate", "Recall", _lines(curves.roc), point),
        Chart(
            "precision-recall",
            "Precision and recall",
            "Recall",
            "Precision",
            _lines(curves.precision_recall),
            point,
            False,
        ),
    ]
    if bins := curves.reliability:
        dots = [(*_place(one.stated, one.observed), round(1 + 3 * one.share**0.5, 1)) for one in bins]
        stated = "Stated probability" if len(outcome.classes) <= 2 else "Probability of the top class"
        key = "On the diagonal, probabilities come true as often as they say. A larger dot has more rows."
        line = Line("", _path([(one.stated, one.observed) for one in bins]), dots)
        charts.append(Chart("reliability", "Reliability", stated, "Share that came true", [line], key))
    return [chart for chart in charts if chart.lines]


def _lines(curves: dict[str, Curve]) -> list[Line]:
    return [
        Line(shortened(name, 24), _path(curve.points), [(*_place(*at), 2.2) for at in [curve.operating_point] if at])
        for name, curve in curves.items()
    ]


def _place(x: float, y: float) -> tuple[float, float]:
    return round(100 * x, 1), round(100 - 100 * y, 1)


def _path(points: list[tuple[float, float]]) -> str:
    return " ".join(f"{x:g},{y:g}" for x, y in dict.fromkeys(_place(*point) for point in points))


def subgroup_dots(outcome: Outcome) -> list[Dots]:
    """For each metric that is gated by a column, the most urgent first, and then for the columns without a gate."""
    families: dict[tuple[str, str, str | None], list[GateResult]] = defaultdict(list)
    for gate in outcome.gates_by_urgency() if outcome.slices else ():
        if gate.slice and gate.limit != "max_drop":
            families[gate.slice.column, gate.metric, gate.class_].append(gate)
    gated = {column for column, _, _ in families}
    families |= {(column, OF_CLASSES.name, None): [] for column in outcome.slices if column not in gated}
    charts = [_dots(outcome, *family, gates) for family, gates in list(families.items())[:_MOST_SUBGROUP_CHARTS]]
    return [chart for chart in charts if chart.values]


def _dots(outcome: Outcome, column: str, name: str, label: str | None, gates: list[GateResult]) -> Dots:
    metric, by_value = (
        outline.declared(outcome, name),
        {gate.slice.value: gate for gate in reversed(gates) if gate.slice},
    )
    values = []
    for value, scores in outcome.slices[column].items():
        gate = by_value.get(value)
        measure = outline.gate_measure(outcome, gate) if gate else outline.measure_in(scores, metric.name, label)
        if measure and measure.value is not None:
            values.append((shortened(value or EMPTY_SLICE, 40), measure, gate))
    values.sort(key=lambda one: one[1].value or 0, reverse=not metric.higher_is_better)
    notes = [f"The worst {_MOST_DOTS} of {len(values):,}."] * (len(values) > _MOST_DOTS)
    if gap := by_value.get(None):
        notes.append(
            f"The gap is {figure(gap.value, gap.threshold)}, against max {as_typed(gap.threshold)}: {gap.verdict}."
        )
    of = "" if label is None else f" of {named(label)}"
    return Dots(f"{name}{of} by {shortened(column)}", " ".join(notes), values[:_MOST_DOTS])
