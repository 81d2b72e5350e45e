"""report.html: one file that needs no network."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from markupsafe import Markup, escape

from holdgate.frozen import frozen
from holdgate.gates.outcome import GateResult, Measure, Outcome
from holdgate.phrases import counted, figure, printable, printable_lines, shortened
from holdgate.reports import charts, grids, outline, sources
from holdgate.reports.banner import banner_of
from holdgate.reports.compiled import CompiledTemplates
from holdgate.reports.lines import Grid
from holdgate.reports.names import ON_A_PAGE, ShortNames

if TYPE_CHECKING:
    from holdgate.reports.examples import Gallery

_PRINTED_GATES = 24
_OPEN_GATES = 12
_MOST_GATES = 1_100
_MOST_CLASSES = 2_000
_MOST_SLICES = 200
_HEAT_MAP_CLASSES = 16


@frozen
class Bar:
    """A value with any gate on it, and the ends of the axis on which it is drawn."""

    gate: GateResult | None
    measure: Measure
    start: float
    end: float

    @property
    def positions(self) -> str:
        """CSS variables for the threshold, the value and the bounds, in percent of the axis."""
        points = {
            "t": self.gate.threshold if self.gate else None,
            "v": self.measure.value,
            "l": self.measure.low,
            "h": self.measure.high,
        }
        shares = {key: (at - self.start) / (self.end - self.start) for key, at in points.items() if at is not None}
        return ";".join(f"--{key}:{100 * share:.1f}%" for key, share in shares.items())


@frozen
class HeatMap:
    """For each true class, its rows under each of `classes`, and then under all the others if there are any."""

    classes: list[str]
    rows: dict[str, list[int]]
    is_whole: bool
    names: ShortNames


@frozen
class Fold:
    """Gates that the reader opens."""

    summary: str
    tone: str
    bars: list[Bar]
    left_out: int
    is_printed: bool


def report_html(outcome: Outcome, galleries: Sequence["Gallery"] = ()) -> str:
    bars, folds = _gate_lists(outcome)
    return template().render(
        outcome=outcome,
        banner=banner_of(outcome),
        names=ShortNames(outcome.classes, ON_A_PAGE),
        galleries=galleries,
        weak_slices=outline.weak_slices(outcome),
        bars=bars,
        folds=folds,
        heat=None if outline.is_multilabel(outcome) else _heat_map(outcome),
        charts=charts.curve_charts(outcome),
        subgroups=[(dots, _dot_bars(dots)) for dots in charts.subgroup_dots(outcome)],
        errors=grids.errors_grid(outcome, 8, ON_A_PAGE),
        slices=grids.slice_grids(outcome, _MOST_SLICES, ON_A_PAGE),
        figures=_figure_grids(outcome),
    )


def _figure_grids(outcome: Outcome) -> dict[str, Grid]:
    """The classes and the metrics. For a PASS that is hidden they are validation's, and their titles say so."""
    if not outcome.withheld:
        return {"classes": grids.ranked_classes_grid(outcome, _MOST_CLASSES), "metrics": grids.metrics_grid(outcome)}
    if outcome.validation is None:
        return {}
    shown = _figure_grids(outcome.model_copy(update=dict(outcome.validation) | {"withheld": False}))
    return {name: replace(grid, title=f"On validation: {grid.title.lower()}") for name, grid in shown.items()}


def _gate_lists(outcome: Outcome) -> tuple[list[Bar], list[Fold]]:
    """The gates in view, and the others. Those that are not met never share a fold with those that are."""
    first, _ = outline.shown_gates(outcome, _OPEN_GATES)
    in_view = set(map(id, first))
    rest = [gate for gate in outcome.gates_by_urgency() if id(gate) not in in_view]
    bars = _bars(outcome, first + rest[:_MOST_GATES])
    folds = []
    for verdicts in (("FAIL", "INCONCLUSIVE"), ("SKIPPED", "PASS")):
        tally = Counter[str](gate.verdict for gate in rest if gate.verdict in verdicts)
        inside = [bar for bar in bars[len(first) :] if bar.gate and bar.gate.verdict in verdicts]
        if tally:
            tone = next(iter(tally)).lower()
            is_printed = tally.total() <= _PRINTED_GATES
            folds.append(Fold(outline.gates_tally(tally), tone, inside, tally.total() - len(inside), is_printed))
    return bars[: len(first)], folds


def _bars(outcome: Outcome, gates: list[GateResult]) -> list[Bar]:
    """Make a bar for each gate. Gates that measure alike share an axis, so that their bars can be compared."""

    def kind(gate: GateResult) -> tuple[str, str]:
        """Name the axis of a gate by its limit and unit. Both are empty for a share, whose axis ends at 1."""
        metric = outline.declared(outcome, gate.metric)
        is_share = metric.higher_is_better and metric.most == 1
        limit = "" if gate.limit in ("min", "max") else gate.limit
        unit = "" if is_share else metric.name
        return limit, unit

    measures = [outline.gate_measure(outcome, gate) for gate in gates]
    points: dict[tuple[str, str], list[float]] = {}
    for gate, measure in zip(gates, measures, strict=True):
        known = (gate.threshold, measure.value, measure.low, measure.high)
        points.setdefault(kind(gate), []).extend(point for point in known if point is not None)
    axes = {key: axis_around(min(found), max(found), is_share=not any(key)) for key, found in points.items()}
    return [Bar(gate, measure, *axes[kind(gate)]) for gate, measure in zip(gates, measures, strict=True)]


def _dot_bars(dots: charts.Dots) -> list[Bar]:
    points = []
    for _, measure, gate in dots.values:
        threshold = gate.threshold if gate else None
        known = (measure.value, measure.low, measure.high, threshold)
        points += [point for point in known if point is not None]
    axis = axis_around(min(points), max(points), is_share=0.5 < max(points) <= 1)
    return [Bar(gate, measure, *axis) for _, measure, gate in dots.values]


def axis_around(least: float, most: float, *, is_share: bool) -> tuple[float, float]:
    """Choose round ends for an axis that holds both values with some room. The axis of a share ends at 1."""
    if is_share:
        most = 1
    room = max(most - least, 0.01) / 10
    step = 10.0 ** math.floor(math.log10(room * 5))
    start = math.floor((least - room) / step) * step
    if least >= 0:
        start = max(start, 0)
    end = math.ceil((most + room) / step) * step
    if is_share:
        return round(start, 9), 1
    return round(start, 9), round(end, 9)


def _heat_map(outcome: Outcome) -> HeatMap:
    is_whole = len(outcome.classes) <= _HEAT_MAP_CLASSES
    if is_whole:
        chosen = list(outcome.classes)
        columns = outline.predicted_names(outcome)
        width = len(columns)
    else:
        chosen = _most_confused(outcome)
        columns = chosen
        # A last column counts the predictions of all other classes.
        width = len(columns) + 1
    places = {name: place for place, name in enumerate(columns)}
    rows = {name: [0] * width for name in chosen}
    for cell in outcome.confusion:
        if cell.true in rows:
            rows[cell.true][places.get(cell.predicted, -1)] += cell.count
    return HeatMap(columns, rows, is_whole, ShortNames(columns, 24))


def _most_confused(outcome: Outcome) -> list[str]:
    """The worst classes, each followed by the class that it is most often taken for."""
    worst = dict(outline.worst_classes(outcome.classes)[:_HEAT_MAP_CLASSES])
    errors = outline.commonest_errors([cell for cell in outcome.confusion if cell.true in worst])
    taken_for = {cell.true: cell.predicted for cell in reversed(errors)}
    pairs = [label for name in worst for label in (name, taken_for.get(name, name))]
    return [name for name in dict.fromkeys(pairs) if name in outcome.classes][:_HEAT_MAP_CLASSES]


def _column_labels(header: Sequence[str]) -> str:
    """CSS variables with a table's headings, which a phone shows in each cell."""
    texts = [re.sub(r"[^\w #%,]", lambda mark: f"\\{ord(mark[0]):06x} ", name) for name in header]
    return ";".join(f"--c{number}:'{text}'" for number, text in enumerate(texts, 1))


def _with_code(text: str) -> Markup:
    """Text in which a command between backticks is set as code."""
    return Markup(re.sub(r"`((?:holdgate |dvc |--)[^`]*)`", r"<code>\1</code>", str(escape(printable(text)))))


def _without_control_characters(value: object) -> object:
    """Every value of a template passes here. Markup is made of values that already have."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return printable_lines(value)
    return value


@cache
def template(name: str = "report.html") -> Template:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        bytecode_cache=CompiledTemplates(),
        autoescape=True,
        finalize=_without_control_characters,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"outline": outline, "sources": sources, "figure": figure, "counted": counted}
    environment.filters |= {"shortened": shortened, "printable": printable}
    environment.filters |= {"column_labels": _column_labels, "with_code": _with_code}
    return environment.get_template(name)
