"""ROC-AUC and average precision. DeLong's variance fails near a perfect model, so one worst row is added first."""

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from holdgate.frozen import frozen
from holdgate.metrics.estimate import Bounds, Estimate, beta_quantile
from holdgate.metrics.means import lower_mean
from holdgate.summary.cells import Floats
from holdgate.summary.ranking import PairedRanking, Ranking, at_or_above
from holdgate.summary.summary import Summary


@frozen(eq=False)
class _Cells:
    """Positives and negatives, from the lowest scores up."""

    positives: Floats
    negatives: Floats

    @staticmethod
    def with_row(ranking: "Ranking | _Cells", scale: float, *, positive: bool, on_top: bool) -> "_Cells":
        """The cells with `scale` times the rows, and one more row above or below them all."""

        def extended(rows: Floats, added: float) -> Floats:
            if on_top:
                return np.append(rows * scale, added)
            return np.append(added, rows * scale)

        return _Cells(extended(ranking.positives, positive), extended(ranking.negatives, not positive))

    def placements(self) -> tuple[float, Floats, Floats]:
        """The AUC, and how much one more positive, or negative, in each cell would move it."""
        positives = self.positives.sum()
        negatives = self.negatives.sum()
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
        hits = at_or_above(self.positives)
        called = np.maximum(hits + at_or_above(self.negatives), 1e-100)
        return hits, called

    def precision(self) -> tuple[float, float]:
        """The average precision and its variance."""
        hits, called = self.from_top()
        positives = self.positives.sum()
        value = float(self.positives @ (hits / called) / positives)
        leverage = self.positives / called**2
        of_positive = hits / called - value + (leverage * (called - hits)).cumsum()
        of_negative = (leverage * hits).cumsum()
        variance = (self.positives @ of_positive**2 + self.negatives @ of_negative**2) / positives**2
        return value, float(variance)


@frozen(eq=False)
class _Widened:
    """A Beta quantile, moved out by the error of the cells. `worst` gives the centre and variance for each side."""

    worst: Callable[[float, bool], tuple[float, float]]
    error: float

    def low(self, alpha: float, scale: float = 1) -> float:
        return max(0.0, beta_quantile(alpha, *self.worst(scale, True)) - self.error)

    def high(self, alpha: float, scale: float = 1) -> float:
        return min(1.0, beta_quantile(1 - alpha, *self.worst(scale, False)) + self.error)


def ranking_of(summary: Summary, index: int) -> Ranking | None:
    """The ranking of a class's scores, or None unless there are rows both of the class and of others."""
    if not summary.scores:
        return None
    ranking = summary.scores.ranking(summary.by_class.classes[index])
    if ranking and ranking.positives.any() and ranking.negatives.any():
        return ranking
    return None


def _rows(summary: Summary, index: int) -> int:
    """The effective sample size of the class or of the rest, whichever is smaller."""
    counts, index = summary.of_class(index)
    return min(counts.effective_sample_size(counts.true == index), counts.effective_sample_size(counts.true != index))


def _area_error(ranking: Ranking) -> float:
    """How far the AUC may be off, because cells that hold several scores count them as tied."""
    mixed = ranking.positives * (ranking.least != ranking.greatest)
    return float(mixed @ ranking.negatives / (2 * ranking.positives.sum() * ranking.negatives.sum()))


def roc_auc(summary: Summary, index: int) -> Estimate:
    """The ROC-AUC of one class against the rest. Its bounds add a row of the rarer side."""
    ranking = ranking_of(summary, index)
    if ranking is None:
        return Estimate(None, 0)
    is_rarer = bool(ranking.positives.sum() <= ranking.negatives.sum())
    error = _area_error(ranking)

    def worst(scale: float, is_low: bool) -> tuple[float, float]:
        cells = _Cells.with_row(ranking, scale, positive=is_rarer, on_top=is_low != is_rarer)
        area, *variances = cells.area()
        return area, sum(variances)

    value, _, _ = _Cells(ranking.positives, ranking.negatives).area()
    return Estimate(Fraction(value), _rows(summary, index), _Widened(worst, error), error=error)


def average_precision(summary: Summary, index: int) -> Estimate:
    """The average precision of one class. Its bounds add a negative, or a positive, above all rows."""
    ranking = ranking_of(summary, index)
    if ranking is None:
        return Estimate(None, 0)
    cells = _Cells(ranking.positives, ranking.negatives)
    hits, called = cells.from_top()
    positives = ranking.positives
    # Within a cell, a positive is best off last of the positives and before the negatives, and worst off the other way.
    best = hits / np.maximum(called - ranking.negatives, 1e-100)
    least = (hits - positives) / np.maximum(called - positives, 1e-100)
    least = np.where(called > positives, least, 1)
    mixed = positives * (ranking.least != ranking.greatest)
    error = float(mixed @ np.maximum(best - least, 0) / positives.sum())

    def worst(scale: float, is_low: bool) -> tuple[float, float]:
        return _Cells.with_row(ranking, scale, positive=not is_low, on_top=True).precision()

    value, _ = cells.precision()
    return Estimate(Fraction(value), _rows(summary, index), _Widened(worst, error), error=error)


def _with_rows(summary: Summary) -> list[int]:
    return np.flatnonzero(summary.by_class.support).tolist()


def _macro(summary: Summary, measure: Callable[[Summary, int], Estimate]) -> Estimate:
    """The mean over the classes with true rows. It is undefined if any of them is."""
    rows = summary.counts.effective_sample_size()
    estimates = [measure(summary, index) for index in _with_rows(summary)]
    values = [estimate.value for estimate in estimates if estimate.value is not None]
    if not estimates or len(values) < len(estimates):
        return Estimate(None, rows)
    mean = Fraction(math.fsum(values) / len(values))
    error = sum(estimate.error for estimate in estimates) / len(estimates)
    return Estimate(mean, rows, error=error)


def macro_average_precision(summary: Summary) -> Estimate:
    return _macro(summary, average_precision)


def macro_roc_auc(summary: Summary) -> Estimate:
    """The mean ROC-AUC of the classes. Two classes that one number scores have the same AUC, and so its bounds."""
    mean = _macro(summary, roc_auc)
    if mean.value is None:
        return mean
    indices = _with_rows(summary)
    if summary.scores and summary.scores.opposite is not None:
        return Estimate(mean.value, mean.rows, roc_auc(summary, indices[0]).bounds, error=mean.error)
    rankings = list(filter(None, (ranking_of(summary, index) for index in indices)))
    smallest = min(rankings, key=lambda ranking: ranking.positives.sum())

    def worst(scale: float, is_low: bool) -> tuple[float, float]:
        """One row of the smallest class is wrong for every class. The negatives of the classes are the same rows."""
        by_class = []
        for ranking in rankings:
            is_smallest = ranking is smallest
            cells = _Cells.with_row(ranking, scale, positive=is_smallest, on_top=is_low != is_smallest)
            by_class.append(cells.area())
        areas, of_positives, of_negatives = np.transpose(by_class)
        deviation = (np.sqrt(of_positives.sum()) + np.sqrt(of_negatives).sum()) / len(areas)
        return float(areas.mean()), float(deviation) ** 2

    return Estimate(mean.value, mean.rows, _Widened(worst, mean.error), error=mean.error)


@frozen(eq=False)
class _AreaChange:
    """Bounds on the candidate's ROC-AUC less the baseline's.

    One row of the rarer side is added, worst for the candidate and best for the baseline. The change is that of the
    fine rankings. The coarse, paired one gives only its spread.
    """

    candidate: Ranking
    baseline: Ranking
    pair: PairedRanking

    def low(self, alpha: float, scale: float = 1) -> float:
        is_rarer = bool(self.candidate.positives.sum() <= self.candidate.negatives.sum())
        candidate_area, _, _ = _Cells.with_row(self.candidate, scale, positive=is_rarer, on_top=not is_rarer).area()
        baseline_area, _, _ = _Cells.with_row(self.baseline, scale, positive=is_rarer, on_top=is_rarer).area()
        candidate_least = candidate_area - _area_error(self.candidate)
        baseline_most = baseline_area + _area_error(self.baseline)
        change = candidate_least - baseline_most
        pulls = self._pulls("candidate", scale, is_worst=True) - self._pulls("baseline", scale, is_worst=False)
        times = np.append(self.pair.count * float(scale), 1)
        return max(-1.0, lower_mean(change + times.sum() * pulls, times, alpha))

    def high(self, alpha: float, scale: float = 1) -> float:
        return -_AreaChange(self.baseline, self.candidate, self.pair.swapped()).low(alpha, scale)

    def _pulls(self, model: str, scale: float, *, is_worst: bool) -> Floats:
        """How much a row in each paired cell, and last the added row, moves one model's AUC."""
        count = self.pair.count
        is_positive = self.pair.cells["positive"] > 0
        is_rarer = bool(2 * count[is_positive].sum() <= count.sum())
        on_top = is_worst != is_rarer
        _, place = np.unique(self.pair.cells[model], return_inverse=True)
        positives = np.bincount(place, count * is_positive).astype(float)
        negatives = np.bincount(place, count * ~is_positive).astype(float)
        cells = _Cells.with_row(_Cells(positives, negatives), scale, positive=is_rarer, on_top=on_top)
        _, of_positive, of_negative = cells.placements()
        # The added row has the last cell, or else the first, which moves the others up.
        place = np.append(place, -1) if on_top else np.append(place + 1, 0)
        return np.where(np.append(is_positive, is_rarer), of_positive[place], of_negative[place])


def roc_auc_change(summary: Summary, index: int) -> Bounds | None:
    """Bounds on the change in one class's ROC-AUC, or None unless both models score that class alike."""
    candidate = ranking_of(summary, index)
    baseline = ranking_of(summary.of_baseline, index)
    scores = summary.scores
    if candidate is None or baseline is None or scores is None:
        return None
    name = summary.by_class.classes[index]
    if all(model and model.opposite == name for model in (scores, scores.baseline)):
        # Two classes that one number scores have the same AUC, and so share a pair.
        pair = next(iter(scores.pairs.values()), None)
    else:
        pair = scores.pairs.get(name)
    if pair is None:
        return None
    return _AreaChange(candidate, baseline, pair)
