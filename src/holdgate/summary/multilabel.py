"""Counts for each label, from counts whose classes are sets of labels."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from holdgate.config.label_sets import labels_in
from holdgate.config.unknown_labels import unknown
from holdgate.frozen import frozen
from holdgate.summary.cells import Floats, Integers, Mask
from holdgate.summary.confusion import Counts

_CELLS_AT_ONCE = 2_000_000


def membership(sets: tuple[str, ...], labels: tuple[str, ...]) -> Mask:
    """Labels by sets: which sets hold each label."""
    places = {label: place for place, label in enumerate(labels)}
    holds = np.zeros((len(labels), len(sets)), np.bool_)
    for place, name in enumerate(sets):
        holds[[places[label] for label in labels_in(name) if label in places], place] = True
    return holds


@frozen(eq=False)
class LabelCounts:
    """It has what `Counts` has for each class, with a label for a class."""

    sets: Counts
    classes: tuple[str, ...]
    declared: int

    @cached_property
    def _holds(self) -> Mask:
        return membership(self.sets.classes, self.classes)

    @cached_property
    def binary(self) -> list[Counts]:
        """For each label, the rows where it is known as two classes, of which the second is having it."""
        sets = self.sets
        by_label = []
        unknowns = membership(sets.classes, tuple(map(unknown, self.classes)))
        for label, holds, is_unknown in zip(self.classes, self._holds.view(np.uint8), unknowns, strict=True):
            keys = {"true": holds[sets.true], "predicted": holds[sets.predicted]}
            if sets.baseline is not None:
                keys["baseline"] = holds[sets.baseline]
            if sets.group is not None:
                keys["group"] = sets.group
            count = sets.count
            weights = sets.weights
            if is_unknown.any():
                is_known = ~is_unknown[sets.true]
                # Counts need an entry. Where a slice has no known row, they keep all, with no rows in any.
                kept = is_known | ~is_known.any()
                keys = {name: codes[kept] for name, codes in keys.items()}
                count = (count * is_known)[kept]
                if weights is not None:
                    weights = (weights * is_known)[:, kept]
            counts = Counts.of(("", label), keys, (), count, weights)
            by_label.append(replace(counts, largest=sets.largest))
        return by_label

    @property
    def rows(self) -> int:
        return self.sets.rows

    @cached_property
    def support(self) -> Integers:
        return np.array([counts.support[1] for counts in self.binary])

    @cached_property
    def called(self) -> Integers:
        return np.array([counts.called[1] for counts in self.binary])

    @cached_property
    def correct(self) -> Integers:
        return np.array([counts.correct[1] for counts in self.binary])

    @cached_property
    def averaged(self) -> Mask:
        """The labels that a macro average runs over: those that occur, and outside a slice those predicted too."""
        if self.sets.is_slice:
            return np.asarray(self.support > 0)
        return np.asarray(self.support + self.called > 0)

    @cached_property
    def listed(self) -> list[int]:
        return np.flatnonzero(self.averaged | (np.arange(len(self.classes)) < self.declared)).tolist()

    @cached_property
    def weighed(self) -> "LabelCounts":
        if self.sets.weights is None:
            return self
        return replace(self, sets=self.sets.weighed)

    @cached_property
    def products(self) -> Floats:
        """The sum of xxᵀ over rows, where x says of each label whether it was found, and then whether it was wrong."""
        sets = self.sets
        step = max(1, _CELLS_AT_ONCE // len(self.classes))
        total = np.zeros((2 * len(self.classes),) * 2)
        for start in range(0, len(sets.count), step):
            part = slice(start, start + step)
            true = self._holds[:, sets.true[part]]
            predicted = self._holds[:, sets.predicted[part]]
            marks = np.vstack([true & predicted, true ^ predicted]).astype(float)
            total += (marks * sets.count[part]) @ marks.T
        return total
