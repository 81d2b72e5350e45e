"""Gates that no model can pass on a test set of this size, found by judging a perfect model.

Each doubt is settled in the model's favour: rows are divided evenly among the classes, and taken as independent and
of equal weight. So a look that is refused here could not have passed, while one that is let through still may not.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from holdgate.config.fields import exact
from holdgate.config.protocol import Protocol
from holdgate.config.rules import Gate, Limit
from holdgate.frozen import frozen
from holdgate.gates.cases import GateCase, Risks
from holdgate.gates.judging import Standard, verdict_on
from holdgate.gates.rules import gated_metrics
from holdgate.metrics.metric import Metric
from holdgate.phrases import as_typed, counted, listed, named
from holdgate.summary.confusion import Counts
from holdgate.summary.summary import Summary

# More rows than any test set has.
_PLENTY = 10**12
_MOST_DIVISIONS_TRIED = 500


@frozen
class _TestSet:
    rows: int
    classes: int
    # The rows of each class, where they are public.
    sizes: Mapping[str, int] | None
    # Whether it may have more than `classes` classes.
    may_have_more: bool
    multilabel: bool


@frozen
class _Demand:
    """One limit, in the direction in which a perfect model does best."""

    metric: Metric
    limit: Limit
    threshold: float
    standard: Standard

    def passes(self, sizes: Sequence[int]) -> bool:
        """Whether a perfect model passes on classes of these sizes. A gate on one class is judged on the first."""
        places = np.arange(len(sizes))
        # No real class has such a name, so no cost applies to it.
        names = tuple(f"\0{place}" for place in range(len(sizes)))
        counts = Counts(names, places, places, np.array(sizes), rank=np.ones_like(places), declared=len(sizes))
        index = 0 if self.metric.per_class else None
        case = GateCase(self.metric, self.limit, self.threshold, Summary(counts), index)
        return verdict_on(case, self.standard) == "PASS"

    @cached_property
    def own_rows(self) -> int:
        """For a gate on one class, the fewest rows of that class."""
        return _fewest(lambda rows: self.passes([rows, _PLENTY]))

    @cached_property
    def other_rows(self) -> int:
        """For a gate on one class, the fewest rows of the other classes."""
        return _fewest(lambda rows: self.passes([_PLENTY, rows]))


def why_no_model_can_pass(
    protocol: Protocol, test_rows: int, classes: int, budget: int, class_sizes: Mapping[str, int] | None = None
) -> list[str]:
    """A sentence for each gate that even a perfect model could not pass, with the fix first.

    `classes` is how many classes the test set must have: those that are declared, or else 1. `class_sizes` makes the
    answer exact for gates on classes. No sentence gives the size of a class.
    """
    min_support = protocol.evidence.min_support_on("test")
    if min_support and test_rows < min_support:
        return [
            f"Get a test set of at least {counted(min_support, 'row')}, or lower evidence.min_support: no gate can be "
            f"judged on {counted(test_rows, 'row')}."
        ]
    sizes = None
    if class_sizes is not None:
        sizes = dict.fromkeys(protocol.classes, 0) | dict(class_sizes)
    test_set = _TestSet(test_rows, max(1, classes), sizes, not protocol.classes, protocol.multilabel)
    reasons = []
    for name, metric in gated_metrics(protocol).items():
        reasons += _against_gate(protocol, name, metric, test_set, budget)
    return list(dict.fromkeys(reasons))


def _against_gate(protocol: Protocol, name: str, metric: Metric, test_set: _TestSet, budget: int) -> list[str]:
    gate = protocol.gates[name]
    limit, best = _best_of(metric)
    confidence = protocol.confidence_on("test")
    for label, column, part in gate.parts():
        if confidence and part.limits().get(limit) == best and not gate.is_plain(label, column):
            return [
                f"Ease the {limit} of {as_typed(best)} on {name}, or put `confidence: none` on it: no number of rows "
                "can show a perfect score with confidence."
            ]
    if not _is_best_when_perfect(protocol, metric):
        return []
    demands = _demands(protocol, gate, metric, limit, budget)
    if metric.per_class:
        return list(_against_classes(name, demands, test_set))
    demand = demands[None]
    if demand is None:
        return []
    return list(_against_whole(name, demand, test_set))


def _best_of(metric: Metric) -> tuple[Limit, float]:
    """The limit that asks for a good model, and the value of a perfect one."""
    if metric.higher_is_better:
        return "min", metric.most
    return "max", metric.least


def _is_best_when_perfect(protocol: Protocol, metric: Metric) -> bool:
    """Whether the bound is known to be at its best for a perfect model on rows of one label and of equal weight."""
    if metric.reads_scores or metric.labels == "several":
        return False
    # Heavy hits against light false alarms show more than their number does.
    return not (protocol.weight and metric.counts_predictions)


def _demands(
    protocol: Protocol, gate: Gate, metric: Metric, limit: Limit, budget: int
) -> dict[str | None, _Demand | None]:
    """The demand on each class that the gate names, and under None that on the others or on all rows."""
    confidence = protocol.confidence_on("test")
    demands: dict[str | None, _Demand | None] = {}
    for label in (None, *gate.classes):
        threshold = gate.limits_for(label).get(limit)
        if threshold is None or (limit == "min" and threshold <= metric.least):
            demands[label] = None
            continue
        risks = None
        if confidence and not gate.is_plain(label):
            risks = Risks((1 - confidence) / budget, 1 - confidence)
        min_support = protocol.evidence.min_support_on("test")
        if min_support and metric.counts_predictions:
            # A model may make up the number with wrong predictions, as far as the threshold lets it.
            min_support = math.ceil(min_support * exact(threshold))
        demands[label] = _Demand(metric, limit, threshold, Standard(risks, min_support, "test"))
    return demands


def _against_whole(name: str, demand: _Demand, test_set: _TestSet) -> Iterator[str]:
    """Say why a gate on all classes at once cannot pass, if it cannot."""
    if _can_pass_whole(demand, test_set):
        return
    classes = len(test_set.sizes) if test_set.sizes else test_set.classes
    needed = _fewest(lambda rows: rows > 0 and demand.passes(_evenly(rows, classes)))
    subject = f"{name} {demand.limit} {as_typed(demand.threshold)}"
    if test_set.rows < needed < _PLENTY:
        yield _too_small(needed, test_set, subject, [demand])
        return
    yield (
        f"Add test rows of the smallest classes, or {_otherwise([demand])}: with the classes as they are, even a "
        f"perfect model could not pass {subject}."
    )


def _can_pass_whole(demand: _Demand, test_set: _TestSet) -> bool:
    if test_set.multilabel:
        return demand.passes([test_set.rows])
    if test_set.sizes:
        return demand.passes(list(test_set.sizes.values()))
    if demand.passes(_evenly(test_set.rows, test_set.classes)):
        return True
    if not test_set.may_have_more:
        return False
    # The bound on an average can be a little higher where the same rows make more classes.
    most = test_set.rows // demand.metric.fewest
    more = range(test_set.classes + 1, most + 1)
    if not demand.metric.needs_every_class:
        # Some metrics are undefined on one class. Beyond that, the classes make no difference to these.
        more = more[:1]
    if len(more) > _MOST_DIVISIONS_TRIED:
        return True
    return any(demand.passes(_evenly(test_set.rows, classes)) for classes in more)


def _against_classes(name: str, demands: Mapping[str | None, _Demand | None], test_set: _TestSet) -> Iterator[str]:
    """Say why a gate on each class cannot pass: too few rows in all, or else too few of some class."""
    general = demands[None]
    own = [demand for label, demand in demands.items() if label is not None and demand]
    unnamed = max(0, test_set.classes - (len(demands) - 1))
    covered = list(own)
    if general and unnamed:
        covered.append(general)
    if not covered:
        return
    needed = max(demand.own_rows + demand.other_rows for demand in covered)
    if not test_set.multilabel:
        together = sum(demand.own_rows for demand in own)
        if general:
            together += unnamed * general.own_rows
        needed = max(needed, together)
    if needed > test_set.rows:
        subject = name
        if general and not own and general.own_rows:
            subject += f", which takes {counted(general.own_rows, 'row')} of each class"
        yield _too_small(needed, test_set, subject, covered)
        return
    yield from _against_sizes(name, demands, test_set)


def _against_sizes(name: str, demands: Mapping[str | None, _Demand | None], test_set: _TestSet) -> Iterator[str]:
    """Name the classes that are too small, or that leave too few other rows, where the sizes are public."""
    lacking: dict[tuple[_Demand, bool], list[str]] = defaultdict(list)
    for label, size in (test_set.sizes or {}).items():
        demand = demands.get(label, demands[None])
        if demand and size < demand.own_rows:
            lacking[demand, True].append(named(label))
        elif demand and test_set.rows - size < demand.other_rows:
            lacking[demand, False].append(named(label))
    for (demand, is_own), labels in lacking.items():
        rows = f"{counted(demand.own_rows, 'test row')} of"
        if not is_own:
            rows = f"{counted(demand.other_rows, 'test row')} that are not of"
        which = listed(labels)
        if len(labels) > 1:
            which = f"each of {which}"
        yield (
            f"Get at least {rows} {which}, or {_otherwise([demand])}: on fewer, even a perfect model could not pass "
            f"{name} {demand.limit} {as_typed(demand.threshold)}."
        )


def _too_small(needed: int, test_set: _TestSet, subject: str, demands: Sequence[_Demand]) -> str:
    return (
        f"Get a test set of at least {counted(needed, 'row')}, or {_otherwise(demands)}: on "
        f"{counted(test_set.rows, 'row')}, even a perfect model could not pass {subject}."
    )


def _otherwise(demands: Sequence[_Demand]) -> str:
    """The change to the params that would help, for those who cannot get the rows."""
    for demand in demands:
        relaxed = replace(demand, standard=replace(demand.standard, min_support=None))
        if demand.metric.per_class and demand.own_rows + demand.other_rows > relaxed.own_rows + relaxed.other_rows:
            return "lower evidence.min_support"
    if any(demand.standard.risks for demand in demands):
        return "ask less of this gate, by an easier limit or `confidence: none`"
    return "declare only the classes that the test set has"


def _evenly(rows: int, classes: int) -> list[int]:
    each, spare = divmod(rows, classes)
    return [each + 1] * spare + [each] * (classes - spare)


def _fewest(is_enough: Callable[[int], bool]) -> int:
    """The fewest rows that are enough, by doubling and then halving. It is _PLENTY where no number is."""
    too_few = -1
    enough = 1
    while not is_enough(enough):
        if enough >= _PLENTY:
            return _PLENTY
        too_few = enough
        enough *= 2
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        if is_enough(middle):
            enough = middle
        else:
            too_few = middle
    return enough
