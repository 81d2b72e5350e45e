"""ROC-AUC and average precision. DeLong's variance fails near a perfect model, so one worst row is added first."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from holdgate.metrics.estimate import Bounds, Estimate, beta_quantile
from holdgate.metrics.means import lower_mean
from holdgate.summary.cells import Floats
from holdgate.summary.ranking import PairedRanking, Ranking
from holdgate.summary.summary import Summary


@dataclass(frozen=True, eq=False)
class _Cells:
    """Positives and negatives, from the lowest scores up."""

    positives: Floats
    negatives: Floats

    @staticmethod
    def with_row(ranking: "Ranking | _Cells", scale: float, *, positive: bool, on_top: bool) -> "_Cells":
        def extended(rows: Floats, added: float) -> Floats:
            return np.append(rows * scale, added) if on_top else np.append(added, rows * scale)

        return _Cells(extended(ranking.positives, positive), extended(ranking.negatives, not positive))

    def placements(self) -> tuple[float, Floats, Floats]:
        """The AUC, and how much one more positive, or negative, in each cell would move it."""
        positives, negatives = self.positives.sum(), self.negatives.sum()
        below = (self.negatives.cumsum() - self.negatives / 2) / negatives
        above = 1 - (self.positives.cumsum() - self.positives / 2) / positives
        area = float(self.positives @ below / positives)
        return area, (below - area) / positives, (above - area) / negatives

    def area(self) -> tuple[float, float, float]:
        """The AUC, and the variance that comes from the positives and from the negatives."""
        area, of_positive, of_negative = self.placements()
        return area, float(self.positives @ of_positive**2), float(self.negatives @ of_negative**2)

    def from_top(self) -> tuple[Floats, Floats]:
        """The positives, and all rows, at or above each cell."""
        found = self.positives[::-1].cumsum()[::-1]
        return found, np.maximum(found + self.negatives[::-1].cumsum()[::-1], 1e-100)

    def precision(self) -> tuple[float, float]:
        """The average precision and its variance."""
        (found, called), positives = self.from_top(), self.positives.sum()
        value, leverage = float(self.positives @ (found / called) / positives), self.positives / called**2
        of_positive = found / called - value + (leverage * (called - found)).cumsum()
        of_negative = (leverage * found).cumsum()
        return value, float((self.positives @ of_positive**2 + self.negatives @ of_negative**2) / positives**2)


@dataclass(frozen=True, eq=False)
class _Widened:
    """A Beta quantile, moved out by the error of the cells. `worst` gives the centre and variance for each side."""

    worst: Callable[[float, bool], tuple[float, float]]
    error: float

    def low(self, alpha: float, scale: float = 1) -> float:
        return max(0.0, beta_quantile(alpha, *self.worst(scale, True)) - self.error)

    def high(self, alpha: float, scale: float = 1) -> float:
        return min(1.0, beta_quantile(1 - alpha, *self.worst(scale, False)) + self.error)


def ranking_of(summary: Summary, index: int) -> Ranking | None:
    """None unless there are rows of the class and of others."""
    found = summary.scores.ranking(summary.by_class.classes[index]) if summary.scores else None
    return found if found and found.positives.any() and found.negatives.any() else None


def _rows(summary: Summary, index: int) -> int:
    counts, index = summary.of_class(index)
    return min(counts.worth(counts.true == index), counts.worth(counts.true != index))


def _area_error(ranking: Ranking) -> float:
    mixed = ranking.positives * (ranking.least != ranking.greatest)
    return float(mixed @ ranking.negatives / (2 * ranking.positives.sum() * ranking.negatives.sum()))


def roc_auc(summary: Summary, index: int) -> Estimate:
    if (ranking := ranking_of(summary, index)) is None:
        return Estimate(None, 0)
    is_rarer, error = bool(ranking.positives.sum() <= ranking.negatives.sum()), _area_error(ranking)

    def worst(scale: float, is_low: bool) -> tuple[float, float]:
        area, *variances = _Cells.with_row(ranking, scale, positive=is_rarer, on_top=is_low != is_rarer).area()
        return area, sum(variances)

    value = _Cells(ranking.positives, ranking.negatives).area()[0]
    return Estimate(Fraction(value), _rows(summary, index), _Widened(worst, error), error=error)


def average_precision(summary: Summary, index: int) -> Estimate:
    if (ranking := ranking_of(summary, index)) is None:
        return Estimate(None, 0)
    cells = _Cells(ranking.positives, ranking.negatives)
    (found, called), positives = cells.from_top(), ranking.positives
    # Within a cell, a positive is best off last of the positives and before the negatives, and worst off the other way.
    best = found / np.maximum(called - ranking.negatives, 1e-100)
    least = (found - positives) / np.maximum(called - positives, 1e-100)
    least = np.where(called > positives, least, 1)
    error = float((positives * (ranking.least != ranking.greatest)) @ np.maximum(best - least, 0) / positives.sum())

    def worst(scale: float, is_low: bool) -> tuple[float, float]:
        return _Cells.with_row(ranking, scale, positive=not is_low, on_top=True).precision()

    return Estimate(Fraction(cells.precision()[0]), _rows(summary, index), _Widened(worst, error), error=error)


def _with_rows(summary: Summary) -> list[int]:
    return np.flatnonzero(summary.by_class.support).tolist()


def _macro(summary: Summary, measure: Callable[[Summary, int], Estimate]) -> Estimate:
    each = [measure(summary, index) for index in _with_rows(summary)]
    values = [one.value for one in each if one.value is not None]
    if not each or len(values) < len(each):
        return Estimate(None, summary.counts.worth())
    mean = Fraction(math.fsum(values) / len(values))
    return Estimate(mean, summary.counts.worth(), error=sum(one.error for one in each) / len(each))


def macro_average_precision(summary: Summary) -> Estimate:
    return _macro(summary, average_precision)


def macro_roc_auc(summary: Summary) -> Estimate:
    mean, indices = _macro(summary, roc_auc), _with_rows(summary)
    if mean.value is None:
        return mean
    if summary.scores and summary.scores.opposite is not None:
        return Estimate(mean.value, mean.rows, roc_auc(summary, indices[0]).bounds, error=mean.error)
    rankings = list(filter(None, (ranking_of(summary, index) for index in indices)))
    smallest = min(rankings, key=lambda ranking: ranking.positives.sum())

    def worst(scale: float, is_low: bool) -> tuple[float, float]:
        """One row of the smallest class is wrong for every class. The negatives of the classes are the same rows."""
        areas, of_positives, of_negatives = np.transpose(
            [
                _Cells.with_row(one, scale, positive=one is smallest, on_top=is_low != (one is smallest)).area()
                for one in rankings
            ]
        )
        return float(areas.mean()), float((np.sqrt(of_positives.sum()) + np.sqrt(of_negatives).sum()) / len(areas)) ** 2

    return Estimate(mean.value, mean.rows, _Widened(worst, mean.error), error=mean.error)


@dataclass(frozen=True, eq=False)
class _AreaChange:
    """One row of the rarer side is added, worst for the candidate and best for the baseline.

    The change is that of the fine rankings. The coarse, paired one gives only its spread.
    """

    ours: Ranking
    theirs: Ranking
    pair: PairedRanking

    def low(self, alpha: float, scale: float = 1) -> float:
        is_positive, count = self.pair.cells["positive"] > 0, self.pair.count
        is_rarer = bool(2 * count[is_positive].sum() <= count.sum())
        is_own_rarer = bool(self.ours.positives.sum() <= self.ours.negatives.sum())
        change, pulls = 0.0, np.zeros(len(count) + 1)
        for sign, model, fine in ((1, "ours", self.ours), (-1, "theirs", self.theirs)):
            added = _Cells.with_row(fine, scale, positive=is_own_rarer, on_top=(sign > 0) != is_own_rarer)
            change += sign * added.area()[0] - _area_error(fine)
            on_top, (_, place) = (sign > 0) != is_rarer, np.unique(self.pair.cells[model], return_inverse=True)
            coarse = _Cells(*(np.bincount(place, count * side).astype(float) for side in (is_positive, ~is_positive)))
            _, of_positive, of_negative = _Cells.with_row(coarse, scale, positive=is_rarer, on_top=on_top).placements()
            place = np.append(place, -1) if on_top else np.append(place + 1, 0)
            pulls += sign * np.where(np.append(is_positive, is_rarer), of_positive[place], of_negative[place])
        times = np.append(count * float(scale), 1)
        return max(-1.0, lower_mean(change + times.sum() * pulls, times, alpha))

    def high(self, alpha: float, scale: float = 1) -> float:
        return -_AreaChange(self.theirs, self.ours, self.pair.swapped()).low(alpha, scale)


def roc_auc_change(summary: Summary, index: int) -> Bounds | None:
    ours, theirs = ranking_of(summary, index), ranking_of(summary.of_baseline, index)
    if ours is None or theirs is None or summary.scores is None:
        return None
    # Two classes that one number scores have the same AUC, and so share a pair.
    pairs, name = summary.scores.pairs, summary.by_class.classes[index]
    are_lone = all(model and model.opposite == name for model in (summary.scores, summary.scores.baseline))
    pair = next(iter(pairs.values()), None) if are_lone else pairs.get(name)
    return _AreaChange(ours, theirs, pair) if pair else None
