"""What there is to declare of a metric. registry.py has the declarations."""

from collections.abc import Callable
from dataclasses import field, replace
from fractions import Fraction
from typing import Any, Literal

from holdgate.config.needs import Part
from holdgate.frozen import frozen
from holdgate.metrics.estimate import Bounds, Estimate, rounded
from holdgate.metrics.shares import Hit, fixed_and_broken, is_right
from holdgate.summary.summary import Summary

Situation = frozenset[str]


def tested(*situations: str) -> frozenset[Situation]:
    """The situations in which a simulation has tested a metric's bounds.

    Each is `plain`, or some of `groups`, `weights`, `drop` and `gap` that hold together.
    """
    return frozenset(frozenset(situation.split()) - {"plain"} for situation in situations)


@frozen
class Wording:
    """How reports speak of a metric. `{label}` stands for the class."""

    title: str = ""
    # After `17 of 25`.
    hits: str = "right"
    # After `8 more rows`.
    rows: str = "of {label}"
    undefined: str = ""
    # Whether a low value comes from wrong calls of the class, rather than from misses of it.
    blames_calls: bool = False
    # What was counted, and how much is lacking, from the summary, the class, the gap and the threshold.
    tally: Callable[[Summary, int, Fraction, Fraction], tuple[str, str]] | None = None
    # A `minor` one stays out of the terminal's table, and a `repeat` of another out of all tables.
    rank: Literal["major", "usual", "minor", "repeat"] = "usual"
    # The chart that shows it.
    curve: Literal["roc", "precision_recall", "reliability"] | None = None


@frozen
class Metric:
    """The declaration of one metric.

    `measure` and `paired` take a summary, and for a metric of one class that class's index too.
    """

    name: str
    measure: Callable[..., Estimate]
    # Where a simulation has tested its bounds. Anywhere else it has none.
    bounded: frozenset[Situation] = frozenset()
    wording: Wording = field(default_factory=Wording)
    aliases: tuple[str, ...] = ()
    per_class: bool = False
    needs: Part = "counts"
    least: float = 0
    most: float = 1
    higher_is_better: bool = True
    # Bounds on the candidate's value less the baseline's.
    paired: Callable[..., Bounds | None] | None = None
    # Whether the value means nothing unless every declared class has rows, and how many of each its bounds need.
    needs_every_class: bool = False
    fewest: int = 1
    # Whether it is measured only where a gate or --metric asks.
    on_request: bool = False
    # How many labels a row may have.
    labels: Literal["one", "several", "any"] = "any"
    # An option without which it cannot be had.
    option: Literal["costs", "abstain"] | None = None
    # Which rows count as right, if rows can be, and how many of a row's guesses that takes.
    hit: Hit | None = is_right
    depth: int = 0
    # Whether, for single rows of equal weight, a class's true, predicted and correct rows are all that it reads.
    reads_tallies: bool = False
    # Whether it is a share of the rows that were predicted one way, so that the model decides how many they are.
    counts_predictions: bool = False
    # A quicker way to the same numbers for thousands of slices, as in bulk.py.
    in_bulk: Callable[..., Any] | None = None

    @property
    def title(self) -> str:
        return self.wording.title or self.name.replace("_", " ").capitalize()

    @property
    def reads_scores(self) -> bool:
        return self.needs != "counts"

    def estimate(self, summary: Summary, *index: int) -> Estimate:
        """Measure the metric, keeping its bounds only if they were tested on rows like these."""
        estimate = self.measure(summary, *index)
        if estimate.bounds is not None and summary.traits not in self.bounded:
            estimate = replace(estimate, bounds=None)
        if estimate.value is not None and (self.reads_scores or "weights" in summary.traits):
            estimate = replace(estimate, value=rounded(estimate.value))
        return estimate

    def drop(self, summary: Summary, *index: int) -> Estimate:
        """How much worse the candidate is than the baseline."""
        candidate = self.estimate(summary, *index)
        baseline = self.estimate(summary.of_baseline, *index)
        if candidate.value is None or baseline.value is None:
            return Estimate(None, candidate.rows)
        # `paired` bounds the first model's value less the second's.
        if self.higher_is_better:
            drop = baseline.value - candidate.value
            first = summary.of_baseline
        else:
            drop = candidate.value - baseline.value
            first = summary
        bounds = None
        if self.paired and summary.traits | {"drop"} in self.bounded:
            bounds = self.paired(first, *index)
        return Estimate(drop, candidate.rows, bounds, error=candidate.error + baseline.error)

    def fixed_and_broken(self, summary: Summary, *index: int) -> tuple[int, int] | None:
        """Count the rows, of all or of one class, that only the candidate gets right, and only the baseline."""
        if self.hit is None or self.reads_scores:
            return None
        if not index:
            return fixed_and_broken(summary.counts, self.hit)
        counts, place = summary.of_class(*index)
        return fixed_and_broken(counts, self.hit, counts.entries(place))
