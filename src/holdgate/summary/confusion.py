"""Sparse counts of true and predicted classes."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import field, replace
from functools import cached_property
from itertools import compress
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from holdgate.frozen import frozen
from holdgate.summary.cells import Floats, Integers, Mask, count_cells, unite_names

_LABELS = ("true", "predicted", "baseline")
_KEYS = ("slice", *_LABELS, "rank", "baseline_rank", "group")
# With fewer rows than this, the interval of a class is too wide to decide on.
THIN_CLASS = 30

Entries = NDArray[np.intp] | Mask | slice
ALL = slice(None)


@frozen(eq=False)
class Largest:
    """The heaviest row and the largest group that can occur, whether or not they were drawn. 0 is unknown."""

    weight: float = 0
    group: int = 0
    # Where the classes have limits of their own, one for every class.
    weight_by_class: Mapping[str, float] = field(default_factory=dict)

    def weight_among(self, label: str, *, of_others: bool) -> float:
        """The limit on the weight of a row of this class, or of any other class."""
        own = self.weight_by_class.get(label, self.weight)
        if not of_others:
            return own
        if own == self.weight:
            return self._second_weight
        return self.weight

    @cached_property
    def _second_weight(self) -> float:
        if len(self.weight_by_class) < 2:
            return self.weight
        return sorted(self.weight_by_class.values())[-2]


@frozen(eq=False)
class Counts:
    """A sparse confusion matrix: parallel arrays, with one entry for each combination that occurs.

    Classes are indices into `classes`.
    """

    classes: tuple[str, ...]
    true: Integers
    predicted: Integers
    count: Integers
    # The place of the true class among the guesses, from 1; 0 where it is not among them.
    rank: Integers | None = None
    group: Integers | None = None
    baseline: Integers | None = None
    baseline_rank: Integers | None = None
    # The classes that were declared come first, and are listed even if they never occur.
    declared: int = 0
    is_slice: bool = False
    # Where the rows are counted by a column too: indices into its values.
    slice: Integers | None = None
    slice_values: tuple[str, ...] = ()
    # Where rows have weights: for each entry their sum, the sum of their squares, and the largest.
    weights: Floats | None = None
    # The prediction that means no answer. It may be among `classes`, but is never listed or averaged.
    abstain: str | None = None
    # In a slice with abstentions: the classes of all rows.
    known: frozenset[str] | None = None
    largest: Largest = Largest()

    @staticmethod
    def of(
        classes: tuple[str, ...],
        keys: Mapping[str, NDArray[np.integer]],
        slice_values: tuple[str, ...] = (),
        count: Integers | None = None,
        weights: Floats | None = None,
    ) -> "Counts":
        """Count entries that each stand for one row, or for `count` rows. `keys` are named after the fields."""
        ordered_keys = {name: keys[name] for name in _KEYS if name in keys}
        cells, count, weights = count_cells(ordered_keys, count, weights)
        return Counts(classes, count=count, slice_values=slice_values, weights=weights, **cast(dict[str, Any], cells))

    @staticmethod
    def total(parts: Sequence["Counts"]) -> "Counts":
        """Add up the counts of several sets of rows, each of which may number its classes differently."""
        classes, class_moves = unite_names([part.classes for part in parts])
        values, value_moves = unite_names([part.slice_values for part in parts])
        moved = [part._renumbered(*moves) for part, *moves in zip(parts, class_moves, value_moves, strict=True)]
        keys = {name: np.concatenate([part[name] for part in moved]) for name in moved[0]}
        weights = [part.weights for part in parts if part.weights is not None]
        count = np.concatenate([part.count for part in parts])
        return Counts.of(classes, keys, values, count, np.hstack(weights) if weights else None)

    def arranged(self, classes: tuple[str, ...], declared: int, abstain: str | None = None) -> "Counts":
        """The same counts in a fixed order, so that sums of floats come out the same however the rows were sharded."""
        values = tuple(sorted(self.slice_values))
        _, (_, class_moves) = unite_names([classes, self.classes])
        _, (_, value_moves) = unite_names([values, self.slice_values])
        keys = self._renumbered(class_moves, value_moves)
        if "group" in keys:
            keys["group"] = _numbered_from_zero(keys["group"])
        counts = Counts.of(classes, keys, values, self.count, self.weights)
        return replace(counts, declared=declared, abstain=abstain)

    def by_slice(self, kept: Collection[int] = ()) -> dict[str, "Counts"]:
        """The counts for each value of the slice column.

        Each holds only its own classes and the `kept` ones, so that many slices of many classes stay small.
        """
        assert self.slice is not None
        keys = self._keys()
        label_keys = [name for name in _LABELS if name in keys]
        kept_classes = np.array(list(kept), np.int64)
        known = None
        if self.abstain is not None:
            known = self._class_names()
        # The entries are sorted by slice.
        values, starts = np.unique(keys.pop("slice"), return_index=True)
        ends = [*starts[1:].tolist(), None]
        slices = {}
        for value, start, end in zip(values.tolist(), starts.tolist(), ends, strict=True):
            part: dict[str, Any] = {name: column[start:end] for name, column in keys.items()}
            labels = np.concatenate([kept_classes, *(part[name] for name in label_keys)])
            present = sorted(set(labels.tolist()))
            if len(present) < len(self.classes):
                for name in label_keys:
                    part[name] = np.searchsorted(present, part[name])
            if "group" in part:
                part["group"] = _numbered_from_zero(part["group"])
            if self.weights is not None:
                part["weights"] = self.weights[:, start:end]
            slices[self.slice_values[value]] = Counts(
                tuple([self.classes[index] for index in present]),
                count=self.count[start:end],
                is_slice=True,
                abstain=self.abstain,
                known=known,
                largest=self.largest,
                **part,
            )
        return slices

    def without(self, left_out: Mask) -> "Counts":
        """The rows whose true class is not marked. The classes keep their places, and count as in a slice."""
        kept = ~left_out[self.true]
        part: dict[str, Any] = {name: column[kept] for name, column in self._keys().items()}
        if "group" in part:
            part["group"] = _numbered_from_zero(part["group"])
        if self.weights is not None:
            part["weights"] = self.weights[:, kept]
        return replace(self, count=self.count[kept], declared=0, is_slice=True, known=self._class_names(), **part)

    def _class_names(self) -> frozenset[str]:
        return frozenset(compress(self.classes, self._is_class))

    def _keys(self) -> dict[str, Integers]:
        return {name: getattr(self, name) for name in _KEYS if getattr(self, name) is not None}

    def _renumbered(self, class_moves: Integers, value_moves: Integers) -> dict[str, Integers]:
        """The keys, with new numbers for the classes and for the slice's values."""
        keys = self._keys()
        for name in _LABELS:
            if name in keys:
                keys[name] = class_moves[keys[name]]
        if "slice" in keys:
            keys["slice"] = value_moves[keys["slice"]]
        return keys

    @cached_property
    def rows(self) -> int:
        return int(self.count.sum())

    @cached_property
    def support(self) -> Integers:
        """The true rows of each class."""
        return self._by_class(self.true, self.count)

    @cached_property
    def called(self) -> Integers:
        """How often each class is predicted."""
        return self._by_class(self.predicted, self.count)

    @cached_property
    def correct(self) -> Integers:
        """The true positives of each class."""
        return self._by_class(self.true, self.count * (self.true == self.predicted))

    @cached_property
    def averaged(self) -> NDArray[np.bool_]:
        """The classes of a macro average: all that occur, but in a slice only those with true rows."""
        occurs = np.asarray(self.support > 0)
        if not self.is_slice:
            occurs |= self.called > 0
        if self.abstain in self.classes:
            occurs[self.classes.index(self.abstain)] = False
        return occurs

    @cached_property
    def answered(self) -> Mask:
        """Whether each entry's prediction is an answer.

        A prediction that is no class is no answer, so that a misspelt `abstain` hides nothing.
        """
        if self.abstain is None:
            return np.ones(len(self.count), np.bool_)
        return np.asarray(self._is_class[self.predicted])

    @cached_property
    def _is_class(self) -> Mask:
        """Which of `classes` are declared or have true rows, and so are more than a prediction."""
        if self.known is not None:
            return np.array([name in self.known for name in self.classes])
        return np.asarray((self.support > 0) | (np.arange(len(self.classes)) < self.declared))

    @cached_property
    def weighed(self) -> "Counts":
        """With weights in place of rows, as whole numbers of a tiny unit, so that the same arithmetic serves both."""
        if self.weights is None:
            return self
        # The total is scaled to just under 2**52, below which a float holds every whole number.
        _, exponent = math.frexp(self.weights[0].sum())
        scaled = np.ldexp(self.weights[0], 52 - exponent)
        return replace(self, count=np.rint(scaled).astype(np.int64), weights=None)

    def effective_sample_size(self, chosen: Entries = ALL) -> int:
        """The rows of some entries, or under weights the number of equal rows that would be as good (Kish)."""
        if self.weights is None:
            return self.rows if chosen is ALL else int(self.count[chosen].sum())
        total, squares, _ = self.weights[:, chosen].sum(axis=1)
        if not squares:
            return 0
        return int(total**2 / squares + 1e-6)

    def heaviest(self, index: int | None, *, of_others: bool = False) -> float:
        """The largest weight that a true row of a class can have, or that one of the other rows can.

        Where no limit is known, it is the largest that was seen among them, or failing that among all rows.
        """
        second, first = self._two_heaviest
        if index is None:
            return max(first, self.largest.weight)
        seen = self.heaviest_seen[index]
        if of_others:
            seen = second if seen == first else first
        limit = self.largest.weight_among(self.classes[index], of_others=of_others)
        return max(seen, limit) or first

    @cached_property
    def heaviest_seen(self) -> list[float]:
        """For each class, the largest weight among its true rows."""
        assert self.weights is not None
        by_class = np.zeros(len(self.classes))
        np.maximum.at(by_class, self.true, self.weights[2])
        return by_class.tolist()

    @cached_property
    def _two_heaviest(self) -> list[float]:
        return sorted([0.0, *self.heaviest_seen])[-2:]

    @cached_property
    def listed(self) -> list[int]:
        """The classes that a report shows and a gate on each class covers."""
        is_declared = np.arange(len(self.classes)) < self.declared
        return np.flatnonzero(self.averaged | is_declared).tolist()

    @cached_property
    def of_baseline(self) -> "Counts":
        """The same rows with the two models swapped."""
        assert self.baseline is not None
        return replace(
            self, predicted=self.baseline, baseline=self.predicted, rank=self.baseline_rank, baseline_rank=self.rank
        )

    @cached_property
    def confusion(self) -> tuple[Integers, Integers, Integers]:
        """True class, predicted class and count of each cell that is not empty, row by row."""
        cells, places = np.unique(self.true * len(self.classes) + self.predicted, return_inverse=True)
        true, predicted = np.divmod(cells, len(self.classes))
        return true, predicted, np.bincount(places, self.count).astype(np.int64)

    def entries(self, index: int, *, predicted: bool = False) -> NDArray[np.intp]:
        """The entries whose true class, or predicted class, is this one."""
        order, starts = self._by_predicted if predicted else self._by_true
        return order[starts[index] : starts[index + 1]]

    @cached_property
    def _by_true(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        return self._indexed(self.true)

    @cached_property
    def _by_predicted(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        return self._indexed(self.predicted)

    def _indexed(self, classes: Integers) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The entries in the order of their classes, and where each class starts in that order."""
        order = np.argsort(classes, kind="stable")
        return order, np.searchsorted(classes[order], np.arange(len(self.classes) + 1))

    def _by_class(self, classes: Integers, weights: Integers) -> Integers:
        return np.bincount(classes, weights, len(self.classes)).astype(np.int64)


def _numbered_from_zero(groups: Integers) -> Integers:
    _, numbers = np.unique(groups, return_inverse=True)
    return numbers
