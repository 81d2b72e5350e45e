"""The page's curves and subgroup dots, as positions that the template draws."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from holdgate.frozen import frozen
from holdgate.gates.outcome import EMPTY_SLICE, Curve, GateResult, Measure, Outcome
from holdgate.metrics.registry import OF_CLASSES
from holdgate.phrases import as_typed, figure, named, shortened
from holdgate.reports import outline
from holdgate.reports.names import ON_A_PAGE, ShortNames

_MOST_SUBGROUP_CHARTS = 8
_MOST_DOTS = 24


@frozen
class Line:
    """In a square of 100 by 100, from the top left. A dot has its radius third."""

    name: str
    path: str
    dots: list[tuple[float, float, float]]
    # The figure that sums it up, and where its dot is.
    legend: str = ""


@frozen
class Chart:
    id: str
    title: str
    across: str
    up: str
    lines: Sequence[Line] = ()
    key: str = ""
    has_diagonal: bool = True


@frozen
class Dots:
    """One metric on each value of a column, worst first. Each has the gate on it, if there is one."""

    title: str
    note: str
    values: list[tuple[str, Measure, GateResult | None]]


def curve_charts(outcome: Outcome) -> list[Chart]:
    curves = outcome.curves
    if curves is None:
        return []
    charts = [
        _curve_chart(outcome, Chart("roc", "ROC curve", "False positive rate", "Recall"), curves.roc),
        _curve_chart(
            outcome,
            Chart("precision-recall", "Precision and recall", "Recall", "Precision", has_diagonal=False),
            curves.precision_recall,
        ),
    ]
    bins = curves.reliability
    if bins:
        dots = [(*_place(one.stated, one.observed), round(1 + 3 * one.share**0.5, 1)) for one in bins]
        stated = "Stated probability" if len(outcome.classes) <= 2 else "Probability of the top class"
        key = "On the diagonal, probabilities come true as often as they say. A larger dot has more rows."
        summed_up = _figures(outcome, outcome.metrics, "reliability")
        if summed_up:
            key += f" Over all rows: {', '.join(summed_up)}."
        line = Line("", _path([(one.stated, one.observed) for one in bins]), dots)
        charts.append(Chart("reliability", "Reliability", stated, "Share that came true", [line], key))
    return [chart for chart in charts if chart.lines]


def _curve_chart(outcome: Outcome, chart: Chart, curves: dict[str, Curve]) -> Chart:
    names = ShortNames(outcome.classes)
    lines = []
    for name, curve in curves.items():
        legend = _figures(outcome, outcome.classes[name].measures(), chart.id.replace("-", "_"))
        dots = []
        if curve.operating_point:
            across, up = curve.operating_point
            dots.append((*_place(across, up), 2.2))
            legend.append(f"dot at {_reading(outcome, chart.up, up)} and {_reading(outcome, chart.across, across)}")
        lines.append(Line(names[name], _path(curve.points), dots, "; ".join(legend)))

    decided = outline.at_threshold(outcome.protocol, ", ")
    key = f"A line is one class against the rest, at every threshold. Its dot is the model as it was judged{decided}."
    if len(outcome.classes) > max(2, len(lines)):
        key += f" These are {len(lines)} of {len(outcome.classes):,}: any that a gate names, and the worst ranked."
    return replace(chart, lines=lines, key=key)


def _figures(outcome: Outcome, measures: dict[str, Measure], curve: str) -> list[str]:
    """Write out the measures that this kind of curve shows."""
    shown = [name for name in measures if outline.declared(outcome, name).wording.curve == curve]
    return [f"{name} {figure(measures[name].value, *outline.thresholds_on(outcome, name))}" for name in shown]


def _reading(outcome: Outcome, axis: str, value: float) -> str:
    metric = outline.declared(outcome, axis.lower().replace(" ", "_")).name
    return f"{axis.lower()} {figure(value, *outline.thresholds_on(outcome, metric))}"


def _place(x: float, y: float) -> tuple[float, float]:
    return round(100 * x, 1), round(100 - 100 * y, 1)


def _path(points: list[tuple[float, float]]) -> str:
    return " ".join(f"{x:g},{y:g}" for x, y in dict.fromkeys(_place(*point) for point in points))


def subgroup_dots(outcome: Outcome) -> list[Dots]:
    """Chart each metric that is gated by a column, the most urgent first, and then the columns without a gate."""
    families: dict[tuple[str, str, str | None], list[GateResult]] = defaultdict(list)
    urgent_first = outcome.gates_by_urgency() if outcome.slices else []
    for gate in urgent_first:
        if gate.slice and gate.limit != "max_drop":
            families[gate.slice.column, gate.metric, gate.class_].append(gate)
    gated = {column for column, _, _ in families}
    families |= {(column, OF_CLASSES.name, None): [] for column in outcome.slices if column not in gated}
    charts = [_dots(outcome, *family, gates) for family, gates in list(families.items())[:_MOST_SUBGROUP_CHARTS]]
    return [chart for chart in charts if chart.values]


def _dots(outcome: Outcome, column: str, name: str, label: str | None, gates: list[GateResult]) -> Dots:
    metric = outline.declared(outcome, name)
    by_value = {gate.slice.value: gate for gate in reversed(gates) if gate.slice}
    names = ShortNames(outcome.slices[column], ON_A_PAGE)
    values = []
    for value, scores in outcome.slices[column].items():
        gate = by_value.get(value)
        measure = outline.gate_measure(outcome, gate) if gate else outline.measure_in(scores, metric.name, label)
        if measure and measure.value is not None:
            values.append((names[value] or EMPTY_SLICE, measure, gate))
    values.sort(key=lambda one: one[1].value or 0, reverse=not metric.higher_is_better)
    notes = []
    if len(values) > _MOST_DOTS:
        notes.append(f"The worst {_MOST_DOTS} of {len(values):,}.")
    gap = by_value.get(None)
    if gap:
        notes.append(
            f"The gap is {figure(gap.value, gap.threshold)}, against max {as_typed(gap.threshold)}: {gap.verdict}."
        )
    of = "" if label is None else f" of {named(label)}"
    return Dots(f"{name}{of} by {shortened(column)}", " ".join(notes), values[:_MOST_DOTS])
