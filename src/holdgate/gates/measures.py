"""Every metric of a set of rows, gated or not, in the form that reports show."""

from collections.abc import Mapping

from holdgate.gates.outcome import Cell, Change, ClassScores, Comparison, Measure, Scores
from holdgate.metrics.estimate import Estimate
from holdgate.metrics.registry import Metric
from holdgate.summary.confusion import Counts


def scores_of(counts: Counts, metrics: Mapping[str, Metric], alpha: float) -> Scores:
    overall = [metric for metric in metrics.values() if not metric.per_class]
    per_class = [metric for metric in metrics.values() if metric.per_class]
    classes = {counts.classes[index]: index for index in counts.listed}
    baseline = None
    if counts.baseline is not None:
        fixed, broken = metrics["accuracy"].fixed_and_broken(counts)
        baseline = Comparison(
            fixed=fixed,
            broken=broken,
            metrics={metric.name: _change(metric, alpha, counts) for metric in overall},
            classes={
                name: {metric.name: _change(metric, alpha, counts, index) for metric in per_class}
                for name, index in classes.items()
            },
        )
    return Scores(
        rows=counts.rows,
        metrics={metric.name: _measure(metric.measure(counts), alpha) for metric in overall},
        classes={
            name: ClassScores(
                support=int(counts.support[index]),
                **{metric.name: _measure(metric.measure(counts, index), alpha) for metric in per_class},
            )
            for name, index in classes.items()
        },
        baseline=baseline,
    )


def confusion_cells(counts: Counts) -> list[Cell]:
    cells = zip(*(part.tolist() for part in counts.confusion), strict=True)
    return [Cell(true=counts.classes[t], predicted=counts.classes[p], count=rows) for t, p, rows in cells]


def _measure(estimate: Estimate, alpha: float) -> Measure:
    value = None if estimate.value is None else float(estimate.value)
    if estimate.bounds is None:
        return Measure(value=value)
    return Measure(value=value, low=estimate.bounds.low(alpha), high=estimate.bounds.high(alpha))


def _change(metric: Metric, alpha: float, counts: Counts, *index: int) -> Change:
    theirs = metric.measure(counts.of_baseline, *index).value
    drop = _measure(metric.drop(counts, *index), alpha)
    sign = -1 if metric.higher_is_better else 1
    change, low, high = (None if part is None else sign * part + 0.0 for part in (drop.value, drop.high, drop.low))
    return Change(value=None if theirs is None else float(theirs), change=change, low=low, high=high)
