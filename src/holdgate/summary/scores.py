"""All that is kept of a model's scores on a set of rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from holdgate.summary.losses import Losses
from holdgate.summary.ranking import MOST_CELLS, PairedRanking, Ranking

_CELLS_OF_ALL_CLASSES = 128 * MOST_CELLS


def cells_for(classes: int) -> int:
    """For each class. Beyond 128 classes they share a fixed room."""
    return max(256, min(MOST_CELLS, _CELLS_OF_ALL_CLASSES // max(1, classes)))


@dataclass(frozen=True, eq=False)
class ScoreSummary:
    """Each part is there only if a metric needs it. Rankings and pairs are by class."""

    rankings: Mapping[str, Ranking] = field(default_factory=dict)
    losses: Losses | None = None
    # Where one number scores two classes: the class that it is not about.
    opposite: str | None = None
    baseline: "ScoreSummary | None" = None
    pairs: Mapping[str, PairedRanking] = field(default_factory=dict)

    @property
    def size(self) -> int:
        cells = sum(len(one.least) for one in self.rankings.values()) + sum(len(p.count) for p in self.pairs.values())
        return cells + (2_000 if self.losses else 0) + (self.baseline.size if self.baseline else 0)

    @staticmethod
    def total(parts: Sequence["ScoreSummary"]) -> "ScoreSummary":
        first, most = parts[0], cells_for(len(parts[0].rankings))
        if len(parts) == 1:
            return first
        return ScoreSummary(
            {name: Ranking.total([part.rankings[name] for part in parts], most) for name in first.rankings},
            first.losses and Losses.total([part.losses for part in parts if part.losses]),
            first.opposite,
            first.baseline and ScoreSummary.total([part.baseline for part in parts if part.baseline]),
            {name: PairedRanking.total([part.pairs[name] for part in parts]) for name in first.pairs},
        )

    def ranking(self, name: str) -> Ranking | None:
        if name == self.opposite and self.rankings:
            return next(iter(self.rankings.values())).mirrored()
        return self.rankings.get(name)

    def swapped(self) -> "ScoreSummary | None":
        """The baseline's, with this one as its baseline."""
        pairs = {name: pair.swapped() for name, pair in self.pairs.items()}
        return self.baseline and replace(self.baseline, baseline=replace(self, baseline=None, pairs={}), pairs=pairs)
