"""One limit on one metric for one set of rows, and its verdict."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from holdgate.config.fields import exact
from holdgate.config.rules import Limit, Rules
from holdgate.gates.outcome import Slice, Verdict
from holdgate.metrics.estimate import Estimate
from holdgate.metrics.registry import Metric
from holdgate.summary.confusion import Counts


@dataclass(frozen=True)
class Risks:
    """The chances, under `evidence.confidence`, that one gate passes wrongly and that it fails wrongly."""

    false_pass: float
    false_fail: float


@dataclass(frozen=True)
class Trial:
    metric: Metric
    limit: Limit
    threshold: float
    counts: Counts
    index: int | None = None
    slice: Slice | None = None

    @property
    def label(self) -> str | None:
        return None if self.index is None else self.counts.classes[self.index]

    @property
    def is_skipped(self) -> bool:
        return self.limit == "max_drop" and self.counts.baseline is None

    def measured(self, counts: Counts) -> Estimate:
        return self.metric.measure(counts, *self._index)

    @cached_property
    def estimate(self) -> Estimate:
        if self.limit == "max_drop":
            return self.metric.drop(self.counts, *self._index)
        return self.measured(self.counts)

    @property
    def _index(self) -> tuple[int, ...]:
        return () if self.index is None else (self.index,)

    @property
    def is_met(self) -> bool:
        """By the plain value."""
        assert self.estimate.value is not None
        return self._meets(self.estimate.value)

    def _meets(self, value: Fraction) -> bool:
        return value >= exact(self.threshold) if self.limit == "min" else value <= exact(self.threshold)

    def bounds(self, risks: Risks, scale: float = 1) -> tuple[float, float]:
        bounds = self.estimate.bounds
        assert bounds is not None
        alphas = (risks.false_pass, risks.false_fail)[:: 1 if self.limit == "min" else -1]
        return bounds.low(alphas[0], scale), bounds.high(alphas[1], scale)

    def verdict_of(self, value: Fraction, low: float, high: float) -> Verdict:
        if self.limit == "min":
            clears, misses = low >= self.threshold, high < self.threshold
        else:
            clears, misses = high <= self.threshold, low > self.threshold
        # A bias correction can put a bound beyond the value itself. Confidence never rescues a missed gate.
        return "PASS" if clears and self._meets(value) else "FAIL" if misses else "INCONCLUSIVE"


def trials(
    rules: Rules, metrics: Mapping[str, Metric], whole: Counts, slices: Mapping[str, Mapping[str, Counts]]
) -> Iterator[Trial]:
    """Each gate, spread over the classes and slices that it covers."""
    for name, gate in rules.gates.items():
        metric = metrics[name]
        for index in _indices(metric, whole):
            limits = gate.limits() if index is None else gate.limits_for(whole.classes[index])
            yield from (Trial(metric, limit, threshold, whole, index) for limit, threshold in limits.items())
        for column, stated in gate.slices.items():
            for value, counts in slices[column].items():
                part = Slice(column=column, value=value)
                for index in _indices(metric, counts):
                    for limit, threshold in stated.limits().items():
                        yield Trial(metric, limit, threshold, counts, index, part)


def _indices(metric: Metric, counts: Counts) -> list[int] | list[None]:
    return counts.listed if metric.per_class else [None]
