"""history.html: the releases, and their figures as lines over time."""

from collections.abc import Sequence
from dataclasses import replace

from holdgate.frozen import frozen
from holdgate.gates.outcome import Measure
from holdgate.phrases import shortened
from holdgate.reports import history_sheet as sheet
from holdgate.reports.grids import printed_rows
from holdgate.reports.history import PastRelease, ReleaseHistory
from holdgate.reports.lines import Grid
from holdgate.reports.names import ON_A_PAGE
from holdgate.reports.outline import note_line
from holdgate.reports.page import axis_around, template
from holdgate.reports.trends import SPLITS, Trend, class_trends, splits_shown

_RELEASES = 1_000
_CLASSES = 2_000
_CHARTED = 60
_PRINTED = 100
_LABELS = 6
_CHARTED_CLASSES = 3


@frozen
class Point:
    """In percent of its chart, from the top left."""

    x: float
    y: float
    tone: str


@frozen
class Timeline:
    """One figure over the releases. Each split has a line of its own, so that no step is from one to the other."""

    title: str
    lines: dict[str, list[Point]]
    start: float
    end: float
    # Where the test set changed, and the numbers of some releases.
    changes: list[float]
    labels: list[tuple[float, int]]


def history_html(history: ReleaseHistory) -> str:
    releases = history.releases
    charts = [_metric_timeline(releases, name) for name in sheet.headline_names(releases)]
    trends = {split: class_trends(releases, split) for split in splits_shown(releases)}
    tables = []
    for split, found in trends.items():
        grid = sheet.trends_grid(releases, found, split, _CLASSES, ON_A_PAGE)
        lines = [_timeline("", releases, {split: trend.recalls}, sheet.LEAST_SPAN) for trend in found[:_CLASSES]]
        tables.append((split, replace(grid, printed=printed_rows(list(grid.tones))), lines))

    falls = ""
    for split in list(trends)[:1]:
        falls = sheet.falls_line(releases, trends[split], split)
        fallen_names = [trend.name for trend in trends[split] if trend.has_fallen]
        charts += [_class_timeline(releases, trends, name) for name in fallen_names[:_CHARTED_CLASSES]]

    grid = sheet.releases_grid(releases, _RELEASES)
    latest_first = replace(grid, rows=grid.rows[::-1], tones=grid.tones[::-1], printed=_PRINTED)
    return template("history.html").render(
        history=history,
        live=sheet.live_in(history),
        live_line=sheet.live_line(history),
        falls=falls,
        charts=[chart for chart in charts if chart.lines],
        releases=replace(latest_first, title="Releases, the latest first"),
        tables=tables,
        events=_events_grid(history),
    )


def _metric_timeline(releases: Sequence[PastRelease], metric: str) -> Timeline:
    series = {}
    for split in SPLITS:
        figures = [release.figures_of(split) for release in releases]
        series[split] = [one.metrics.get(metric) if one else None for one in figures]
    return _timeline(metric, releases, series)


def _class_timeline(releases: Sequence[PastRelease], trends: dict[str, list[Trend]], name: str) -> Timeline:
    series = {split: trend.recalls for split, found in trends.items() for trend in found if trend.name == name}
    return _timeline(f"recall of {shortened(name, 200)}", releases, series)


def _timeline(
    title: str, releases: Sequence[PastRelease], series: dict[str, list[Measure | None]], least_span: float = 0
) -> Timeline:
    places = range(len(releases))[-_CHARTED:]

    def across(place: float) -> float:
        return round(100 * (place - places.start + 0.5) / len(places), 1)

    values: dict[str, dict[int, float]] = {}
    for split, measures in series.items():
        for place in places:
            measure = measures[place]
            if measure and measure.value is not None:
                values.setdefault(split, {})[place] = measure.value
    every = [value for line in values.values() for value in line.values()] or [0]
    start, end = axis_around(min(*every, max(every) - least_span), max(every), is_share=False)
    if max(every) <= 1:
        end = min(end, 1)

    lines = {}
    for split, line in values.items():
        heights = {place: round(100 * (end - value) / (end - start), 1) for place, value in line.items()}
        lines[split] = [Point(across(place), y, _tone(releases[place])) for place, y in heights.items()]
    changes = [across(place - 0.5) for place in places[1:] if sheet.is_on_another_test_set(releases, place)]
    step = -(-len(places) // _LABELS)
    labels = [(across(place), place + 1) for place in places[::-step]]
    return Timeline(title, lines, start, end, changes, labels)


def _tone(release: PastRelease) -> str:
    return "" if release.released else "fail"


def _events_grid(history: ReleaseHistory) -> Grid:
    """The reason for each exception, and each promotion, the latest first."""
    events = []
    for release in history.releases[-_RELEASES:]:
        for caveat in release.caveats:
            if caveat.code in release.today.exceptions and caveat.accepted:
                events.append((release.when, release.name, shortened(caveat.sentence, 2_500)))
        events += [(note.when, release.name, note_line(note)) for note in (release.waiver, release.revoked) if note]
    for promotion in history.promotions[-_RELEASES:]:
        deed = "Went live again, as a rollback" if promotion.rollback else "Went live"
        events.append((promotion.when, promotion.name, f"{deed}, by {shortened(promotion.who)}."))
    events.sort(key=lambda event: event[0])
    rows = [[when[:10], shortened(name), what] for when, name, what in reversed(events)]
    return Grid("Exceptions and promotions", ["Date", "Release", "What"], rows, words=3, printed=_PRINTED)
