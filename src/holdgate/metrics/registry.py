"""Every metric, declared once: its range, its value and its bounds."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

import numpy as np
from numpy.typing import NDArray

from holdgate.config.fields import exact
from holdgate.metrics import macro_f1
from holdgate.metrics.estimate import Bounds, Estimate
from holdgate.metrics.means import MeanCost, RateChange
from holdgate.metrics.rates import F1FromJaccard, GroupedRate, Rate
from holdgate.summary.cells import Integers
from holdgate.summary.confusion import Counts

Costs = Mapping[str, Mapping[str, float]]
_Mask = NDArray[np.bool_]
_Entries = NDArray[np.intp] | slice
_Hit = Callable[[Counts, _Entries], _Mask]
_ALL = slice(None)


def _is_right(counts: Counts, chosen: _Entries) -> _Mask:
    return np.asarray(counts.true[chosen] == counts.predicted[chosen])


@dataclass(frozen=True)
class Metric:
    """`measure` and `paired` take the counts, and for a metric of one class that class's index too."""

    name: str
    measure: Callable[..., Estimate]
    per_class: bool = False
    # Whether it has bounds that a simulation has tested, for single rows and for grouped rows.
    bounded: bool = False
    bounded_in_groups: bool = False
    # Bounds on the change from the baseline.
    paired: Callable[..., Bounds | None] | None = None
    # Whether the value means nothing unless every declared class has rows.
    needs_every_class: bool = False
    least: float = 0
    most: float = 1
    higher_is_better: bool = True
    # Which rows count as right.
    hit: _Hit = _is_right

    def fixed_and_broken(self, counts: Counts, index: int | None = None) -> tuple[int, int]:
        """Of all rows or of one class's: those that only the candidate gets right, and only the baseline."""
        return _fixed_and_broken(counts, self.hit, index)

    def drop(self, counts: Counts, *index: int) -> Estimate:
        """How much worse the candidate is than the baseline."""
        ours, theirs = self.measure(counts, *index), self.measure(counts.of_baseline, *index)
        if ours.value is None or theirs.value is None:
            return Estimate(None, ours.rows)
        # The drop from baseline to candidate is the change from candidate to baseline.
        bounds = self.paired(counts.of_baseline, *index) if self.paired and counts.group is None else None
        return Estimate((theirs.value - ours.value) * (1 if self.higher_is_better else -1), ours.rows, bounds)


def top_k_of(name: str) -> int | None:
    match = re.fullmatch(r"top_([1-9][0-9]{0,2}|1000)_accuracy", name)
    return int(match[1]) if match else None


def metrics_for(top_k: Iterable[int] = (), costs: Costs | None = None) -> dict[str, Metric]:
    """The metrics that can be had with these ranks and costs, in the order that reports show them."""
    metrics = [*_METRICS, *(_share(f"top_{k}_accuracy", partial(_in_top, k=k)) for k in sorted(top_k))]
    if costs:
        cost = partial(_expected_cost, costs=costs)
        metrics.append(Metric("expected_cost", cost, bounded=True, most=math.inf, higher_is_better=False))
    return {metric.name: metric for metric in metrics}


def _fixed_and_broken(counts: Counts, hit: _Hit, index: int | None = None) -> tuple[int, int]:
    chosen = _ALL if index is None else counts.entries(index)
    ours, theirs, rows = hit(counts, chosen), hit(counts.of_baseline, chosen), counts.count[chosen]
    return int(rows[ours & ~theirs].sum()), int(rows[theirs & ~ours].sum())


def _in_top(counts: Counts, chosen: _Entries, k: int) -> _Mask:
    assert counts.rank is not None
    return (counts.rank[chosen] > 0) & (counts.rank[chosen] <= k)


def _share(name: str, hit: _Hit) -> Metric:
    def measure(counts: Counts) -> Estimate:
        hits = hit(counts, _ALL)
        return _rate(counts, int(counts.count[hits].sum()), counts.rows, lambda: (_ALL, hits))

    def paired(counts: Counts) -> Bounds:
        return RateChange(*_fixed_and_broken(counts, hit), counts.rows)

    return Metric(name, measure, bounded=True, bounded_in_groups=True, paired=paired, hit=hit)


def _rate(counts: Counts, hits: int, rows: int, entries: Callable[[], tuple[_Entries, _Mask]]) -> Estimate:
    """`entries` gives the rows behind the rate and which are hits. Only grouped bounds need them."""
    if not rows:
        return Estimate(None, 0, hits=0)
    bounds: Bounds = Rate(hits, rows)
    if counts.group is not None:
        chosen, is_hit = entries()
        _, group = np.unique(counts.group[chosen], return_inverse=True)
        weights = counts.count[chosen]
        bounds = GroupedRate(*(np.bincount(group, w).astype(float) for w in (weights * is_hit, weights)))
    return Estimate(Fraction(hits, rows), rows, bounds, hits)


def _class_rate(counts: Counts, index: int, rows: int, entries: Callable[[], NDArray[np.intp]]) -> Estimate:
    def with_hits() -> tuple[_Entries, _Mask]:
        chosen = entries()
        return chosen, _is_right(counts, chosen)

    return _rate(counts, int(counts.correct[index]), rows, with_hits)


def _recall(counts: Counts, index: int) -> Estimate:
    return _class_rate(counts, index, int(counts.support[index]), lambda: counts.entries(index))


def _precision(counts: Counts, index: int) -> Estimate:
    return _class_rate(counts, index, int(counts.called[index]), lambda: counts.entries(index, predicted=True))


def _f1(counts: Counts, index: int) -> Estimate:
    support = int(counts.support[index])
    either = support + int(counts.called[index] - counts.correct[index])
    jaccard = _class_rate(
        counts,
        index,
        either,
        lambda: np.union1d(counts.entries(index), counts.entries(index, predicted=True)),
    )
    if jaccard.value is None or jaccard.bounds is None:
        return Estimate(None, 0)
    hits = jaccard.hits or 0
    return Estimate(Fraction(2 * hits, either + hits), support, F1FromJaccard(jaccard.bounds))


def _recall_change(counts: Counts, index: int) -> Bounds:
    return RateChange(*_fixed_and_broken(counts, _is_right, index), int(counts.support[index]))


def _ratios(counts: Counts, of: str) -> tuple[Integers, Integers]:
    """Numerator and denominator for each class."""
    if of == "f1":
        return 2 * counts.correct, counts.support + counts.called
    return counts.correct, counts.called if of == "precision" else counts.support


def _mean(counts: Counts, of: str, weights: Sequence[int]) -> Estimate:
    """As in scikit-learn with zero_division=0, an undefined ratio counts as 0."""
    by_denominator: Counter[int] = Counter()
    for weight, above, below in zip(weights, *(part.tolist() for part in _ratios(counts, of)), strict=True):
        if above:
            by_denominator[below] += weight * above
    common = math.lcm(*by_denominator)
    total = sum(above * (common // below) for below, above in by_denominator.items())
    return Estimate(Fraction(total, common * sum(weights)), counts.rows)


def _macro(counts: Counts, of: str) -> Estimate:
    return _mean(counts, of, counts.averaged.tolist())


def _weighted(counts: Counts, of: str) -> Estimate:
    return _mean(counts, of, counts.support.tolist())


def _macro_f1(counts: Counts) -> Estimate:
    return replace(_macro(counts, "f1"), bounds=macro_f1.MacroF1(counts) if macro_f1.has_bounds(counts) else None)


def _macro_f1_change(counts: Counts) -> Bounds | None:
    bounded = macro_f1.has_bounds(counts) and macro_f1.has_bounds(counts.of_baseline)
    return macro_f1.MacroF1Change(counts) if bounded else None


def _balanced_accuracy(counts: Counts) -> Estimate:
    return _mean(counts, "recall", (counts.support > 0).tolist())


def _dot(left: Integers, right: Integers) -> int:
    # In Python's integers: the square of a few billion rows overflows 64 bits.
    return sum(a * b for a, b in zip(left.tolist(), right.tolist(), strict=True))


def _beyond_chance(counts: Counts) -> int:
    return int(counts.correct.sum()) * counts.rows - _dot(counts.support, counts.called)


def _mcc(counts: Counts) -> Estimate:
    spread = math.prod(counts.rows**2 - _dot(margin, margin) for margin in (counts.support, counts.called))
    # The root is exact for a perfect square, and otherwise far finer than any threshold.
    value = Fraction(_beyond_chance(counts) * 10**30, math.isqrt(spread * 10**60)) if spread else None
    return Estimate(value, counts.rows)


def _kappa(counts: Counts) -> Estimate:
    room = counts.rows**2 - _dot(counts.support, counts.called)
    return Estimate(Fraction(_beyond_chance(counts), room) if room else None, counts.rows)


def _expected_cost(counts: Counts, costs: Costs) -> Estimate:
    rows_by_cost: Counter[float] = Counter()
    for true, predicted, rows in zip(*(part.tolist() for part in counts.confusion), strict=True):
        stated = costs.get(counts.classes[true], {})
        rows_by_cost[stated.get(counts.classes[predicted], float(true != predicted))] += rows
    total = sum(exact(cost) * rows for cost, rows in rows_by_cost.items())
    largest = max([1.0, *(cost for stated in costs.values() for cost in stated.values())])
    bounds = MeanCost(tuple(rows_by_cost), tuple(rows_by_cost.values()), largest)
    return Estimate(Fraction(total) / counts.rows, counts.rows, bounds if counts.group is None else None)


_METRICS = (
    _share("accuracy", _is_right),
    Metric(
        "macro_f1",
        _macro_f1,
        bounded=True,
        bounded_in_groups=True,
        paired=_macro_f1_change,
        needs_every_class=True,
    ),
    Metric("macro_precision", partial(_macro, of="precision"), needs_every_class=True),
    Metric("macro_recall", partial(_macro, of="recall"), needs_every_class=True),
    Metric("weighted_f1", partial(_weighted, of="f1")),
    Metric("weighted_precision", partial(_weighted, of="precision")),
    # With one label a row, these four are accuracy under other names.
    *(_share(name, _is_right) for name in ("weighted_recall", "micro_f1", "micro_precision", "micro_recall")),
    Metric("balanced_accuracy", _balanced_accuracy, needs_every_class=True),
    Metric("mcc", _mcc, least=-1),
    Metric("kappa", _kappa, least=-1),
    Metric("precision", _precision, per_class=True, bounded=True, bounded_in_groups=True),
    Metric("recall", _recall, per_class=True, bounded=True, bounded_in_groups=True, paired=_recall_change),
    Metric("f1", _f1, per_class=True, bounded=True, bounded_in_groups=True),
)
