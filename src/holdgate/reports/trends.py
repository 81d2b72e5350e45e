"""How each class's recall has moved from release to release. A trend is of one split, and never of both."""

from collections.abc import Sequence

from holdgate.frozen import frozen
from holdgate.gates.outcome import Measure
from holdgate.reports.history import PastRelease

SPLITS = ("test", "validation")


@frozen
class Trend:
    """A class's recall in each release, which is None where the release has no figure for it."""

    name: str
    recalls: list[Measure | None]
    # In the latest release that has figures, and the best in those before it.
    latest: Measure | None
    best: Measure | None

    @property
    def change(self) -> float | None:
        if self.latest is None or self.best is None:
            return None
        return (self.latest.value or 0) - (self.best.value or 0)

    @property
    def has_fallen(self) -> bool:
        """Whether the bounds of the two are apart. Most classes are a little under their best, by luck alone."""
        if self.latest is None or self.best is None or self.latest.high is None or self.best.low is None:
            return False
        return self.latest.high < self.best.low


def splits_shown(releases: Sequence[PastRelease]) -> list[str]:
    """List the splits with figures, test first unless validation reaches a later release or alone has a trend."""

    def reach(split: str) -> tuple[int, bool]:
        places = [place for place, release in enumerate(releases) if release.figures_of(split)]
        return max(places, default=-1), len(places) > 1

    found = [split for split in SPLITS if reach(split)[0] >= 0]
    return sorted(found, key=reach, reverse=True)


def class_trends(releases: Sequence[PastRelease], split: str) -> list[Trend]:
    """Every class, with those that have fallen first, and last those that the latest release no longer has."""
    figures = [release.figures_of(split) for release in releases]
    known = [place for place, one in enumerate(figures) if one]
    *earlier, last = known
    # A candidate that failed may owe its recall of one class to calling everything that.
    rivals = [place for place in earlier if releases[place].released] or earlier

    recalls: dict[str, list[Measure | None]] = {}
    for place, of_release in enumerate(figures):
        if not of_release:
            continue
        for name, scores in of_release.classes.items():
            if scores.recall.value is not None:
                if name not in recalls:
                    recalls[name] = [None] * len(releases)
                recalls[name][place] = scores.recall

    trends = []
    for name, series in recalls.items():
        before = filter(None, (series[place] for place in rivals))
        best = max(before, key=lambda recall: recall.value or 0, default=None)
        trends.append(Trend(name, series, series[last], best))
    return sorted(trends, key=_urgency)


def _urgency(trend: Trend) -> tuple[bool, bool, float, float]:
    recall = trend.latest.value if trend.latest else None
    return trend.latest is None, not trend.has_fallen, trend.change or 0, recall or 0
