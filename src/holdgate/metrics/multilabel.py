"""Macro and micro F1 where a row has several labels, which may all be wrong together."""

from dataclasses import dataclass

import numpy as np

from holdgate.metrics import averages
from holdgate.metrics.estimate import Estimate, beta_quantile
from holdgate.summary.cells import Floats
from holdgate.summary.multilabel import LabelCounts
from holdgate.summary.summary import Summary


@dataclass(frozen=True, eq=False)
class _LabelF1:
    """A Beta quantile, after one row is added that is wrong on every label, or for `high` found on every label."""

    counts: LabelCounts
    pooled: bool

    def low(self, alpha: float, scale: float = 1) -> float:
        f1, _, variance = self._with_row(scale, found=False)
        return beta_quantile(alpha, float(f1.mean()), variance)

    def high(self, alpha: float, scale: float = 1) -> float:
        f1, total, variance = self._with_row(scale, found=True)
        bias = 0 if self.pooled else (f1 * (1 - f1) / total).mean()
        return beta_quantile(1 - alpha, float(f1.mean() + bias), variance)

    def _with_row(self, scale: float, *, found: bool) -> tuple[Floats, Floats, float]:
        labels = len(self.counts.classes)
        kept = np.ones(labels, np.bool_) if self.pooled else self.counts.averaged
        added = np.concatenate([kept & found, kept & (not found)]).astype(float)
        products = self.counts.products * scale + np.outer(added, added)
        hits, errors = products.diagonal().reshape(2, labels)[:, kept]
        if self.pooled:
            hits, errors = hits.sum(keepdims=True), errors.sum(keepdims=True)
        total = 2 * hits + errors
        f1, slopes = 2 * hits / total, np.zeros((2, labels))
        slopes[:, kept] = np.array([2 * (1 - f1), -f1]) / (total * len(f1))
        return f1, total, float(slopes.ravel() @ products @ slopes.ravel())


def macro_f1(summary: Summary) -> Estimate:
    counts = summary.by_class
    assert isinstance(counts, LabelCounts)
    is_bounded = counts.support[counts.listed].all()
    return averages.macro(summary, averages.f1s, _LabelF1(counts, pooled=False) if is_bounded else None)


def micro_f1(summary: Summary) -> Estimate:
    assert isinstance(summary.by_class, LabelCounts)
    return averages.micro(summary, averages.f1s, _LabelF1(summary.by_class, pooled=True))
