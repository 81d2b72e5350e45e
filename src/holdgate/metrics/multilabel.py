"""Macro and micro F1 where a row has several labels, which may all be wrong together."""

import numpy as np

from holdgate.frozen import frozen
from holdgate.metrics import averages
from holdgate.metrics.estimate import Estimate, beta_quantile
from holdgate.summary.cells import Floats
from holdgate.summary.multilabel import LabelCounts
from holdgate.summary.summary import Summary


@frozen(eq=False)
class _LabelF1:
    """Bounds on macro F1, or if `pooled` on micro F1.

    Each is a Beta quantile, after one row is added that is wrong on every label, or for `high` found on every label.
    """

    counts: LabelCounts
    pooled: bool

    def low(self, alpha: float, scale: float = 1) -> float:
        f1, _, variance = self._with_row(scale, is_hit=False)
        return beta_quantile(alpha, float(f1.mean()), variance)

    def high(self, alpha: float, scale: float = 1) -> float:
        f1, total, variance = self._with_row(scale, is_hit=True)
        centre = f1.mean()
        if not self.pooled:
            bias = (f1 * (1 - f1) / total).mean()
            centre += bias
        return beta_quantile(1 - alpha, float(centre), variance)

    def _with_row(self, scale: float, *, is_hit: bool) -> tuple[Floats, Floats, float]:
        """With the row added: each F1, its true plus predicted rows, and the variance of their mean."""
        labels = len(self.counts.classes)
        kept = np.ones(labels, np.bool_) if self.pooled else self.counts.averaged
        added = np.concatenate([kept & is_hit, kept & (not is_hit)]).astype(float)
        products = self.counts.products * scale + np.outer(added, added)
        hits, errors = products.diagonal().reshape(2, labels)[:, kept]
        if self.pooled:
            hits = hits.sum(keepdims=True)
            errors = errors.sum(keepdims=True)
        total = 2 * hits + errors
        f1 = 2 * hits / total
        slopes = np.zeros((2, labels))
        slopes[:, kept] = np.array([2 * (1 - f1), -f1]) / (total * len(f1))
        variance = float(slopes.ravel() @ products @ slopes.ravel())
        return f1, total, variance


def macro_f1(summary: Summary) -> Estimate:
    """The mean F1 of the labels. It has bounds only if every label has true rows."""
    counts = summary.by_class
    assert isinstance(counts, LabelCounts)
    if not counts.support[counts.listed].all():
        return averages.macro(summary, averages.f1s)
    return averages.macro(summary, averages.f1s, _LabelF1(counts, pooled=False))


def micro_f1(summary: Summary) -> Estimate:
    assert isinstance(summary.by_class, LabelCounts)
    return averages.micro(summary, averages.f1s, _LabelF1(summary.by_class, pooled=True))
