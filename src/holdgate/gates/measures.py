"""Every metric of a set of rows, gated or not, in the form that reports show."""

import math
from collections.abc import Collection, Mapping
from fractions import Fraction
from typing import Any

from holdgate.gates.outcome import NO_LABEL, Cell, Change, ClassScores, Comparison, Measure, Scores
from holdgate.metrics.estimate import Estimate
from holdgate.metrics.metric import Metric
from holdgate.metrics.shares import fixed_and_broken, is_right
from holdgate.summary.cells import Floats
from holdgate.summary.confusion import Counts
from holdgate.summary.summary import Summary

MANY_SLICES = 500
_MOST_IN_BULK = 4_000_000


class Measurer:
    """Measures sets of rows, with bounds at one risk.

    Many classes and slices have the same few counts, so each distinct rate is bounded once.
    """

    def __init__(self, metrics: Collection[Metric], alpha: float) -> None:
        self._overall = [metric for metric in metrics if not metric.per_class]
        self._per_class = [metric for metric in metrics if metric.per_class]
        self._alpha = alpha
        # By identity. The estimate is kept, so that no other can take its place in memory.
        self._known: dict[int, tuple[Estimate, Measure]] = {}
        self._by_tallies: dict[tuple[int, ...], ClassScores] = {}

    def scores_by_slice(self, whole: Summary, column: str, parts: Mapping[str, Summary]) -> dict[str, Scores]:
        """Measure each slice of a column. `parts` are in the order of the column's values."""
        is_plain = not whole.traits and whole.labels is None
        if not is_plain or len(parts) < MANY_SLICES or len(parts) * len(whole.counts.classes) > _MOST_IN_BULK:
            return {value: self.scores_of(part) for value, part in parts.items()}
        in_bulk = self._in_bulk(whole.sliced[column])
        scores = {}
        for place, (value, part) in enumerate(parts.items()):
            from_bulk = {function: measures[place] for function, measures in in_bulk.items()}
            scores[value] = self.scores_of(part, from_bulk)
        return scores

    def _in_bulk(self, sliced: Counts) -> dict[Any, list[Measure]]:
        """The measure of every slice, by each metric's `in_bulk` function."""
        from holdgate.metrics.bulk import Tallies

        tallies = Tallies.of(sliced)
        measures = {}
        for function in {metric.in_bulk for metric in self._overall if metric.in_bulk}:
            values, lows, highs = map(_nan_as_none, function(tallies, self._alpha))
            measures[function] = [
                Measure(value=value, low=low, high=high) for value, low, high in zip(values, lows, highs, strict=True)
            ]
        return measures

    def scores_of(self, summary: Summary, from_bulk: Mapping[Any, Measure] | None = None) -> Scores:
        """Measure one set of rows. `from_bulk` has what is measured already, by the `in_bulk` function that did it."""
        baseline = None
        if summary.counts.baseline is not None and summary.for_comparison.counts.rows:
            baseline = self._comparison(summary)
        # Several names may stand for one way of measuring.
        measures = dict(from_bulk or {})
        metrics = {}
        for metric in self._overall:
            key = metric.in_bulk if metric.in_bulk in measures else (metric.measure, metric.bounded)
            if key not in measures:
                measures[key] = self._measure(metric.estimate(summary))
            metrics[metric.name] = measures[key]
        return Scores(rows=summary.by_class.rows, metrics=metrics, classes=self._classes(summary), baseline=baseline)

    def _comparison(self, summary: Summary) -> Comparison:
        compared = summary.for_comparison
        fixed, broken = fixed_and_broken(compared.counts, is_right)
        names = summary.by_class.classes
        known = [index for index in summary.by_class.listed if names[index] not in summary.new_classes]
        return Comparison(
            fixed=fixed,
            broken=broken,
            metrics=self._changes(self._overall, compared),
            classes={names[index]: self._changes(self._per_class, compared, index) for index in known},
            new_classes=list(summary.new_classes),
        )

    def _classes(self, summary: Summary) -> dict[str, ClassScores]:
        """Measure each class. Where the metrics read only its tallies, classes with the same ones share the work."""
        counts = summary.by_class
        tallies = list(zip(counts.support.tolist(), counts.called.tolist(), counts.correct.tolist(), strict=True))
        is_shared = not summary.traits and all(metric.reads_tallies for metric in self._per_class)
        by_class = {}
        for index in counts.listed:
            tally = tallies[index]
            if not is_shared or tally not in self._by_tallies:
                support, _, _ = tally
                measures = {metric.name: self._measure(metric.estimate(summary, index)) for metric in self._per_class}
                self._by_tallies[tally] = ClassScores(support=support, **measures)
            by_class[counts.classes[index]] = self._by_tallies[tally]
        return by_class

    def _measure(self, estimate: Estimate) -> Measure:
        key = id(estimate)
        if key not in self._known:
            self._known[key] = (estimate, self._bounded(estimate))
        _, measure = self._known[key]
        return measure

    def _bounded(self, estimate: Estimate) -> Measure:
        value = _as_float(estimate.value)
        if estimate.bounds is None:
            return Measure(value=value)
        return Measure(value=value, low=estimate.bounds.low(self._alpha), high=estimate.bounds.high(self._alpha))

    def _changes(self, metrics: list[Metric], summary: Summary, *index: int) -> dict[str, Change]:
        """The baseline's value of each metric that it has one for, and the candidate's less that."""
        changes = {}
        for metric in metrics:
            if not summary.of_baseline.has(metric.needs):
                continue
            baseline = _as_float(metric.estimate(summary.of_baseline, *index).value)
            drop = self._bounded(metric.drop(summary, *index))
            if metric.higher_is_better:
                change, low, high = _signed(-1, drop.value, drop.high, drop.low)
            else:
                change, low, high = _signed(1, drop.value, drop.low, drop.high)
            changes[metric.name] = Change(value=baseline, change=change, low=low, high=high)
        return changes


def _as_float(value: Fraction | None) -> float | None:
    return None if value is None else float(value)


def _signed(sign: int, *numbers: float | None) -> list[float | None]:
    # Adding 0 makes -0 into 0.
    return [None if number is None else sign * number + 0.0 for number in numbers]


def _nan_as_none(numbers: Floats) -> list[float | None]:
    return [None if math.isnan(number) else number for number in numbers.tolist()]


def confusion_cells(summary: Summary) -> list[Cell]:
    """The cells of the confusion matrix that are not empty."""
    if summary.labels is not None:
        return _label_cells(summary)
    names = summary.counts.classes
    cells = zip(*(part.tolist() for part in summary.counts.confusion), strict=True)
    return [Cell(names[true], names[predicted], rows) for true, predicted, rows in cells]


def _label_cells(summary: Summary) -> list[Cell]:
    """With several labels a row, each label is found, missed, or given in place of none."""
    counts = summary.by_class
    cells = []
    for index, name in enumerate(counts.classes):
        hits = int(counts.correct[index])
        missed = int(counts.support[index]) - hits
        wrongly_called = int(counts.called[index]) - hits
        if hits:
            cells.append(Cell(true=name, predicted=name, count=hits))
        if missed:
            cells.append(Cell(true=name, predicted=NO_LABEL, count=missed))
        if wrongly_called:
            cells.append(Cell(true=NO_LABEL, predicted=name, count=wrongly_called))
    return cells
