"""One limit on one metric for one set of rows, and its verdict."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

from holdgate.config.fields import exact
from holdgate.config.protocol import Protocol
from holdgate.config.rules import Gate, Limit
from holdgate.config.segments import band_names
from holdgate.frozen import frozen
from holdgate.gates.outcome import Slice, Verdict
from holdgate.metrics.estimate import Estimate
from holdgate.metrics.metric import Metric
from holdgate.summary.summary import Summary

# By column and value.
Slices = Mapping[str, Mapping[str, Summary]]


@frozen
class Risks:
    """The chances, under a confidence, that one gate passes wrongly and that it fails wrongly."""

    false_pass: float
    false_fail: float


@frozen
class GateCase:
    """One limit of a gate, on one class or all, in one slice or all rows.

    `name` is the metric's name or alias, as the gate has it.
    """

    metric: Metric
    limit: Limit
    threshold: float
    summary: Summary
    index: int | None = None
    slice: Slice | None = None
    name: str = ""
    # For a gap, or a band that has no rows: each value of the column, with None for such a band.
    parts: Mapping[str, Summary | None] | None = None

    @property
    def label(self) -> str | None:
        if self.index is None:
            return None
        return self.summary.by_class.classes[self.index]

    @property
    def indices(self) -> tuple[int, ...]:
        """What a metric's functions take after the summary: the class's index, or nothing."""
        return () if self.index is None else (self.index,)

    @property
    def column(self) -> str | None:
        return None if self.slice is None else self.slice.column

    @property
    def is_skipped(self) -> bool:
        """Whether it limits a drop, and there is no baseline to compare with."""
        return self.limit == "max_drop" and self.summary.counts.baseline is None

    @cached_property
    def by_part(self) -> dict[str, Estimate]:
        """The metric in each of `parts`."""
        if not self.parts:
            return {}
        return {value: self._estimate_in(part) for value, part in self.parts.items()}

    def _estimate_in(self, part: Summary | None) -> Estimate:
        if part is None:
            return Estimate(None, 0)
        if not self.label:
            return self.metric.estimate(part)
        # Each slice numbers its own classes.
        return self.metric.estimate(part, part.by_class.classes.index(self.label))

    @cached_property
    def estimate(self) -> Estimate:
        """What the threshold is compared with: the metric, its drop or its gap."""
        if self.parts:
            from holdgate.metrics.gaps import gap_between

            bounded = self.summary.traits | {"gap"} in self.metric.bounded
            return gap_between(list(self.by_part.values()), bounded=bounded, is_plain=not self.summary.traits)
        if self.limit == "max_drop":
            return self.metric.drop(self.summary, *self.indices)
        return self.metric.estimate(self.summary, *self.indices)

    @cached_property
    def is_met(self) -> bool:
        """Whether the plain value meets the limit, whatever its bounds say."""
        assert self.estimate.value is not None
        return self._meets(self.estimate.value)

    def _meets(self, value: Fraction) -> bool:
        if self.limit == "min":
            return value >= exact(self.threshold)
        return value <= exact(self.threshold)

    def bounds(self, risks: Risks, scale: float = 1) -> tuple[float, float]:
        """The low and high bound. The one that can pass the gate takes the risk of a false pass."""
        bounds = self.estimate.bounds
        assert bounds is not None
        if self.limit == "min":
            return bounds.low(risks.false_pass, scale), bounds.high(risks.false_fail, scale)
        return bounds.low(risks.false_fail, scale), bounds.high(risks.false_pass, scale)

    def verdict_of(self, value: Fraction, low: float, high: float) -> Verdict:
        """The verdict that these bounds give. It is INCONCLUSIVE where they straddle the threshold."""
        if self.limit == "min":
            clears = low >= self.threshold
            misses = high < self.threshold
        else:
            clears = high <= self.threshold
            misses = low > self.threshold
        # A bias correction can put a bound beyond the value itself. Confidence never rescues a missed gate.
        if clears and self._meets(value):
            return "PASS"
        if misses:
            return "FAIL"
        return "INCONCLUSIVE"


def slices_of(protocol: Protocol, metrics: Mapping[str, Metric], whole: Summary) -> Slices:
    """Divide the rows by each slice column.

    Each slice keeps the classes that a gate asks about in every slice, whether or not they occur in it.
    """
    slices = {}
    for column in whole.sliced:
        gates = [gate for name, gate in protocol.gates.items() if metrics[name].per_class and column in gate.columns()]
        kept = [
            index
            for index, label in enumerate(whole.by_class.classes)
            if any(_is_asked_in_every_slice(gate, label, column) for gate in gates)
        ]
        slices[column] = whole.by_slice(column, kept)
    return slices


def _is_asked_in_every_slice(gate: Gate, label: str, column: str) -> bool:
    return _has_own_limits(gate, label, column) or "max_gap" in gate.limits_for(None, column)


def _has_own_limits(gate: Gate, label: str, column: str) -> bool:
    """Whether the gate names this column under this class."""
    return label in gate.classes and column in gate.classes[label].slices


def gate_cases(protocol: Protocol, metrics: Mapping[str, Metric], whole: Summary, slices: Slices) -> Iterator[GateCase]:
    """Spread each gate over the classes and slices that it covers. `metrics` are by the names of the gates.

    A drop in a metric of the counts leaves out the classes that are new since the baseline.
    """
    for case in _spread(protocol, metrics, whole, slices):
        if case.limit != "max_drop" or not whole.new_classes or case.metric.reads_scores:
            yield case
        elif case.label not in whole.new_classes and case.summary.for_comparison.counts.rows:
            yield replace(case, summary=case.summary.for_comparison)


def _spread(protocol: Protocol, metrics: Mapping[str, Metric], whole: Summary, slices: Slices) -> Iterator[GateCase]:
    for name, gate in protocol.gates.items():
        metric = metrics[name]
        general = gate.limits()
        for index, label in _classes(metric, whole):
            limits = gate.limits_for(label) if label in gate.classes else general
            for limit, threshold in limits.items():
                yield GateCase(metric, limit, threshold, whole, index, None, name)
        for column in gate.columns():
            parts = _with_empty_bands(protocol, column, slices[column])
            yield from _in_slices(name, gate, metric, whole, column, parts)
            yield from _gaps(name, gate, metric, whole, column, parts)


def _with_empty_bands(protocol: Protocol, column: str, slices: Mapping[str, Summary]) -> dict[str, Summary | None]:
    """The slices of a column, with None for each declared band that has no rows, so that it cannot pass unseen."""
    parts: dict[str, Summary | None] = {}
    segment = protocol.segments.get(column)
    if segment and segment.bins:
        parts = dict.fromkeys(band_names(segment.bins))
    parts.update(slices)
    return parts


def _in_slices(
    name: str, gate: Gate, metric: Metric, whole: Summary, column: str, parts: Mapping[str, Summary | None]
) -> Iterator[GateCase]:
    """The cases that each judge one value of the column."""
    general = gate.limits_for(None, column)
    with_own_limits = [label for label in gate.classes if _has_own_limits(gate, label, column)]
    for value, part in parts.items():
        where = Slice(column=column, value=value)
        summary = part or whole
        empty_band = None if part else {value: None}
        classes = dict(_classes(metric, summary))
        for own_label in with_own_limits:
            classes[summary.by_class.classes.index(own_label)] = own_label
        for index, label in classes.items():
            limits = gate.limits_for(label, column) if label in with_own_limits else general
            for limit, threshold in limits.items():
                if limit != "max_gap":
                    yield GateCase(metric, limit, threshold, summary, index, where, name, empty_band)


def _gaps(
    name: str, gate: Gate, metric: Metric, whole: Summary, column: str, parts: Mapping[str, Summary | None]
) -> Iterator[GateCase]:
    """The cases that compare the values of the column with each other."""
    for index, label in _classes(metric, whole):
        threshold = gate.limits_for(label, column).get("max_gap")
        if threshold is not None:
            yield GateCase(metric, "max_gap", threshold, whole, index, Slice(column=column, value=None), name, parts)


def _classes(metric: Metric, summary: Summary) -> list[tuple[int | None, str | None]]:
    """The index and label of each class to judge. A metric of all classes is judged once, with neither."""
    if not metric.per_class:
        return [(None, None)]
    counts = summary.by_class
    return [(index, counts.classes[index]) for index in counts.listed]
