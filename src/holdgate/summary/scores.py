"""All that is kept of a model's scores on a set of rows."""

from collections.abc import Mapping, Sequence
from dataclasses import field, replace

from holdgate.frozen import frozen
from holdgate.summary.losses import Losses
from holdgate.summary.ranking import MOST_CELLS, PairedRanking, Ranking

_CELLS_OF_ALL_CLASSES = 128 * MOST_CELLS


def cells_for(classes: int) -> int:
    """How many cells each class's ranking may have. Beyond 128 classes they share a fixed room."""
    return max(256, min(MOST_CELLS, _CELLS_OF_ALL_CLASSES // max(1, classes)))


@frozen(eq=False)
class ScoreSummary:
    """Rankings and pairs by class, and losses. Each part is there only if a metric needs it."""

    rankings: Mapping[str, Ranking] = field(default_factory=dict)
    losses: Losses | None = None
    # Where one number scores two classes: the class that it is not about.
    opposite: str | None = None
    baseline: "ScoreSummary | None" = None
    pairs: Mapping[str, PairedRanking] = field(default_factory=dict)

    @property
    def size(self) -> int:
        """About how many cells it holds, as a measure of its memory."""
        cells = sum(len(ranking.least) for ranking in self.rankings.values())
        cells += sum(len(pair.count) for pair in self.pairs.values())
        if self.losses:
            cells += 2_000
        if self.baseline:
            cells += self.baseline.size
        return cells

    @staticmethod
    def total(parts: Sequence["ScoreSummary"]) -> "ScoreSummary":
        """Add up the summaries of several sets of rows."""
        first = parts[0]
        if len(parts) == 1:
            return first
        most = cells_for(len(first.rankings))
        rankings = {name: Ranking.total([part.rankings[name] for part in parts], most) for name in first.rankings}
        pairs = {name: PairedRanking.total([part.pairs[name] for part in parts]) for name in first.pairs}
        losses = None
        if first.losses:
            losses = Losses.total([part.losses for part in parts if part.losses])
        baseline = None
        if first.baseline:
            baseline = ScoreSummary.total([part.baseline for part in parts if part.baseline])
        return ScoreSummary(rankings, losses, first.opposite, baseline, pairs)

    def ranking(self, name: str) -> Ranking | None:
        """The ranking of one class, or None if it has no scores."""
        if name == self.opposite and self.rankings:
            return next(iter(self.rankings.values())).mirrored()
        return self.rankings.get(name)

    def swapped(self) -> "ScoreSummary | None":
        """The baseline's summary, with this one as its baseline."""
        if self.baseline is None:
            return None
        pairs = {name: pair.swapped() for name, pair in self.pairs.items()}
        candidate = replace(self, baseline=None, pairs={})
        return replace(self.baseline, baseline=candidate, pairs=pairs)
