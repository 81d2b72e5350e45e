"""All that is known of a set of rows once they are gone."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from holdgate.config.label_sets import labels_in
from holdgate.config.needs import Part
from holdgate.config.unknown_labels import is_unknown
from holdgate.frozen import frozen
from holdgate.summary.confusion import Counts, Largest

if TYPE_CHECKING:
    from holdgate.summary.multilabel import LabelCounts
    from holdgate.summary.scores import ScoreSummary


@frozen(eq=False)
class Summary:
    """The counts and scores of a set of rows. Summaries of any division of the rows add up to that of the whole."""

    counts: Counts
    # For each slice column, the same rows counted by its values too.
    sliced: Mapping[str, Counts] = field(default_factory=dict)
    tied_rows: int = 0
    scores: "ScoreSummary | None" = None
    # By column and value.
    sliced_scores: Mapping[tuple[str, str], "ScoreSummary"] = field(default_factory=dict)
    # Where a row has any number of labels, the classes of `counts` are sets of these, and so many were declared.
    labels: tuple[str, ...] | None = None
    declared_labels: int = 0
    # The classes that were added since the baseline was made.
    new_classes: tuple[str, ...] = ()

    @property
    def size(self) -> int:
        """How many entries it holds, as a measure of its memory."""
        scores = sum(part.size for part in (self.scores, *self.sliced_scores.values()) if part)
        return scores + sum(len(counts.count) for counts in (self.counts, *self.sliced.values()))

    @staticmethod
    def total(parts: Sequence["Summary"]) -> "Summary":
        """The summary of the rows of all the parts."""
        scores = [part.scores for part in parts if part.scores]
        by_slice = defaultdict(list)
        for part in parts:
            for key, slice_scores in part.sliced_scores.items():
                by_slice[key].append(slice_scores)
        return Summary(
            counts=Counts.total([part.counts for part in parts]),
            sliced={column: Counts.total([part.sliced[column] for part in parts]) for column in parts[0].sliced},
            tied_rows=sum(part.tied_rows for part in parts),
            scores=scores[0].total(scores) if scores else None,
            sliced_scores={key: pieces[0].total(pieces) for key, pieces in by_slice.items()},
        )

    def arranged(
        self, classes: tuple[str, ...], declared: int, abstain: str | None = None, *, multilabel: bool = False
    ) -> "Summary":
        """With the classes in this order, so that nothing depends on how the rows arrived."""
        if multilabel:
            sets = tuple(sorted(filter(None, self.counts.classes)))
            return replace(self.arranged(sets, 0), labels=classes, declared_labels=declared)
        if abstain is not None:
            classes = (*classes, abstain)
        order = (classes, declared, abstain)
        sliced = {column: counts.arranged(*order) for column, counts in self.sliced.items()}
        return replace(self, counts=self.counts.arranged(*order), sliced=sliced)

    def within(self, largest: Largest) -> "Summary":
        """The same rows, as a sample from a population whose rows and groups can be this large."""
        sliced = {column: replace(counts, largest=largest) for column, counts in self.sliced.items()}
        return replace(self, counts=replace(self.counts, largest=largest), sliced=sliced)

    def by_slice(self, column: str, kept: Collection[int] = ()) -> dict[str, "Summary"]:
        """A summary for each value of a column. Each has the `kept` classes, whether or not they occur in it."""
        if self.labels is not None:
            kept = ()
        summaries = {}
        for value, counts in self.sliced[column].by_slice(kept).items():
            scores = self.sliced_scores.get((column, value))
            summaries[value] = Summary(counts, scores=scores, labels=self.labels, new_classes=self.new_classes)
        return summaries

    @cached_property
    def by_class(self) -> "Counts | LabelCounts":
        """The true, predicted and correct rows of each class, or of each label."""
        if self.labels is None:
            return self.counts
        from holdgate.summary.multilabel import LabelCounts

        return LabelCounts(self.counts, self.labels, self.declared_labels)

    def has(self, part: Part) -> bool:
        """Whether this part was kept, so that the metrics which read it can be measured."""
        if part == "counts":
            return True
        if self.scores is None:
            return False
        if part == "ranking":
            return bool(self.scores.rankings)
        return bool(self.scores.losses)

    def of_class(self, index: int) -> tuple[Counts, int]:
        """Counts in which a row is of this class or is not, and its index there."""
        if isinstance(self.by_class, Counts):
            return self.counts, index
        return self.by_class.binary[index], 1

    def with_new_classes(self, scored: Collection[str]) -> "Summary":
        """Note the classes that the baseline neither predicts for any row, nor has `scored`.

        A baseline that knows fewer than two is no classifier of fewer classes, but a poor one of them all.
        """
        if self.counts.baseline is None:
            return self
        counts = self.of_baseline.by_class
        occurring = [index for index in counts.listed if counts.support[index]]
        new = [index for index in occurring if not counts.called[index] and counts.classes[index] not in scored]
        if not new or len(occurring) - len(new) < 2:
            return self
        return replace(self, new_classes=tuple(counts.classes[index] for index in new))

    @cached_property
    def for_comparison(self) -> "Summary":
        """The rows of the classes that the baseline knows. What it misses of a new one would hide a regression."""
        if not self.new_classes:
            return self
        new = set(self.new_classes)
        if self.labels is None:
            is_new = [name in new for name in self.counts.classes]
        else:
            is_new = [not new.isdisjoint(labels_in(name)) for name in self.counts.classes]
        return Summary(self.counts.without(np.array(is_new)), labels=self.labels, new_classes=self.new_classes)

    @cached_property
    def of_baseline(self) -> "Summary":
        """The same rows with the two models swapped."""
        scores = self.scores and self.scores.swapped()
        return Summary(self.counts.of_baseline, scores=scores, labels=self.labels, declared_labels=self.declared_labels)

    @cached_property
    def traits(self) -> frozenset[str]:
        """What a bound must have been tested for, to be used on these rows."""
        traits = set()
        if self.counts.group is not None:
            traits.add("groups")
        if self.counts.weights is not None:
            traits.add("weights")
        if self.labels is not None:
            items = (item for name in self.counts.classes for item in labels_in(name))
            if any(map(is_unknown, items)):
                traits.add("unknown cells")
        return frozenset(traits)
