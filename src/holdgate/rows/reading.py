"""The way into this package: laid-out tables go in, and validated rows, or their summary, come out."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import field, replace
from functools import partial
from typing import Protocol, TypeVar

import polars as pl

from holdgate.columns.class_names import class_problems, class_warnings, label_problems, natural_order
from holdgate.columns.layout import Layout, Source
from holdgate.config.label_sets import labels_in
from holdgate.config.unknown_labels import is_unknown
from holdgate.errors import InputError
from holdgate.frozen import frozen
from holdgate.rows import matching
from holdgate.rows.codes import EMPTY, Batch, Codebook
from holdgate.rows.contracts import Contracts
from holdgate.rows.mistakes import Kept
from holdgate.rows.names import CONFIDENCE, ID, PREDICTED, TRUTH
from holdgate.rows.own_labels import order_problems
from holdgate.rows.profile import Lookout, TableProfile
from holdgate.rows.scanning import Job, NotIntegers, Progress, Scan, map_in_threads, scan_here
from holdgate.rows.schema import narrowed
from holdgate.rows.source_view import source_problems
from holdgate.rows.spilling import Store
from holdgate.rows.totals import Totals, subtotal
from holdgate.summary.summary import Summary

T = TypeVar("T")
T_contra = TypeVar("T_contra", contravariant=True)


@frozen
class Reader:
    """What the tables are held to, and where they are read."""

    contracts: Contracts = field(default_factory=Contracts)
    scheduler: str | None = None
    progress: Progress | None = None
    lookout: Lookout = field(default_factory=Lookout)
    # Shown the profile of the true labels before any error could tell about them. It may raise.
    inspect: Callable[[TableProfile], None] = lambda _: None


@frozen
class Findings:
    """What validation learnt of the tables. None of it depends on how good the predictions are."""

    heights: list[int]
    labels: TableProfile
    classes: tuple[str, ...]
    # The classes that the labels or the candidate's predictions hold.
    met: frozenset[str]
    warnings: list[str]
    # As a profile has them, from whichever table holds the groups.
    groups: list[int]
    # The true labels as their file has them, before --map, --ignore and --where. Rows are known again by these.
    written: TableProfile
    # With several labels a row: how many true cells are ignored.
    unknown_cells: int = 0


@frozen
class Rows:
    """Validated, joined rows, kept so that a look can be recorded before they are scored."""

    layout: Layout
    findings: Findings
    _held: "_Held"
    _written: "Rows | None" = None

    @property
    def written(self) -> "Rows":
        """The ids and true labels as their file has them, so that no option can make a test set look new."""
        if self._written is None:
            return self
        return self._written

    def __len__(self) -> int:
        return self.findings.labels.rows

    def batches(self) -> Iterator[Batch]:
        """The rows, all in the same codes. Those that were matched by position keep their order."""
        return map(self._held.codebook.batch, self._held.store.frames())

    def summarise(self, labels: pl.DataFrame | None = None) -> Summary:
        """Count the rows.

        `labels`, under the names that the labelled table has, take the place of those that were read.
        """
        totals = Totals()
        batches = self.batches()
        if labels is not None:
            batches = self._relabelled(labels)
        for part in map_in_threads(partial(subtotal, self.layout), batches):
            totals.add(part)
        return _arranged(totals, self.layout, self.findings)

    def _relabelled(self, labels: pl.DataFrame) -> Iterator[Batch]:
        labelled = self.layout.labelled
        codebook = self._held.codebook
        source = Source("labels", labelled.table, labelled.id, labelled.truth)
        conversions = labelled.table.conversions
        labels = labels.with_columns(conversions[name](labels[name]) for name in labels.columns if name in conversions)
        narrow = narrowed(replace(self.layout, integer_ids=True), source, labels)
        true = codebook.adopt(Codebook(self.layout.classes).encode(narrow))
        for frame in self._held.store.frames():
            others = frame.drop(set(true.columns) - {ID})
            yield codebook.batch(others.join(true.cast({ID: frame[ID].dtype}), on=ID))


def read_rows(layout: Layout, reader: Reader) -> Rows:
    """Read, validate and join the tables, and keep their rows unscored."""
    written = None
    if layout.as_written:
        _, scan, held = _scan(layout.as_written, reader, _without_confidence, _Held)
        profile = scan.profiles[0]
        reader.inspect(profile)
        written = Rows(layout.as_written, Findings([profile.rows], profile, (), frozenset(), [], [], profile), held)
    keyed, scan, held = _scan(layout, reader, _without_confidence, _Held)
    findings = _validate(keyed, reader, scan)
    if written is not None:
        findings = replace(findings, written=written.findings.labels)
    return Rows(layout, findings, held, written)


def stream_rows(
    layout: Layout, reader: Reader, mistakes: Kept = "none"
) -> tuple[Findings, Summary, pl.DataFrame | None]:
    """Read, validate and summarise the tables, keeping no row that the join does not need."""
    written = None
    if layout.as_written:
        _, scan, _ = _scan(layout.as_written, reader, _nothing, _Nowhere)
        written = scan.profiles[0]
        reader.inspect(written)
    keyed, scan, totals = _scan(layout, reader, partial(subtotal, layout, mistakes=mistakes), Totals)
    findings = _validate(keyed, reader, scan)
    findings = replace(findings, written=written or findings.labels)
    return findings, _arranged(totals, layout, findings), totals.mistakes.frame()


def _arranged(totals: Totals, layout: Layout, findings: Findings) -> Summary:
    multilabel = layout.labelled.multilabel
    return totals.summary().arranged(findings.classes, len(layout.classes), layout.abstain, multilabel=multilabel)


class _Collector(Protocol[T_contra]):
    def add(self, result: T_contra, /) -> None: ...


C = TypeVar("C", bound=_Collector)  # type: ignore[type-arg]


class _Held:
    def __init__(self) -> None:
        self.codebook = Codebook()
        self.store = Store()

    def add(self, batch: Batch) -> None:
        self.store.add(self.codebook.adopt(batch))


class _Nowhere:
    def add(self, _: None) -> None:
        """Keep nothing, where only the profile is wanted."""


def _nothing(_: Batch) -> None:
    return None


def _without_confidence(batch: Batch) -> Batch:
    return Batch(batch.frame.drop(CONFIDENCE, strict=False), batch.names)


def _scan(
    layout: Layout, reader: Reader, step: Callable[[Batch], T], collector: Callable[[], C]
) -> tuple[Layout, Scan, C]:
    """Read the tables once, and collect what `step` makes of each batch. Also gives the layout that was used.

    Ids are read as integers if they look like it. The scan starts again with text if one turns out not to be.
    """

    def attempt(keyed: Layout) -> tuple[Layout, Scan, C]:
        lookout = reader.lookout
        if keyed.integer_ids:
            lookout = lookout.with_integer_ids()
        job = Job(keyed, lookout, step)
        collected = collector()
        if reader.scheduler is None:
            return keyed, scan_here(job, collected.add, reader.progress), collected
        from holdgate.rows.cluster import scan_on_cluster

        return keyed, scan_on_cluster(reader.scheduler, job, collected.add, reader.progress), collected

    try:
        return attempt(layout.guessing_integer_ids())
    except NotIntegers:
        return attempt(layout)


def _classes_in(layout: Layout, rows: Counter[str]) -> Counter[str]:
    """The rows of each class; with several labels a row, of each label in the sets."""
    if not layout.labelled.multilabel:
        return rows
    by_label: Counter[str] = Counter()
    for name, times in rows.items():
        by_label.update({label: times for label in labels_in(name) if not is_unknown(label)})
    return by_label


def _validate(layout: Layout, reader: Reader, scan: Scan) -> Findings:
    """Raise with every problem that the scan shows, or else return what it learnt."""
    sources = list(zip(layout.sources, scan.profiles, strict=True))
    labels = scan.profiles[layout.sources.index(layout.labelled)]
    heights = [profile.rows for profile in scan.profiles]
    reader.inspect(labels)
    true = _classes_in(layout, labels.labels(TRUTH))
    models = {source.role: profile for source, profile in sources if source.role in PREDICTED}
    guessed: dict[str, Counter[str]] = {}
    for role, profile in models.items():
        guessed[role] = _classes_in(layout, profile.labels(PREDICTED[role]))
        del guessed[role][layout.abstain or EMPTY]

    problems = []
    for source, profile in sources:
        problems += source_problems(layout, source, profile, reader.contracts)
    problems += matching.id_problems(layout, heights, scan.matches)
    problems += class_problems(layout, true, guessed)
    if layout.labelled.multilabel:
        problems += label_problems(layout, labels.labels(TRUTH), true, guessed)
    if not problems:
        problems = list(order_problems(layout, [match.own_labels for match in scan.matches]))
    if problems:
        raise InputError(*dict.fromkeys(problems))
    predicted = {}
    for role, profile in models.items():
        first_guesses = _classes_in(layout, profile.values[PREDICTED[role]])
        predicted[role] = first_guesses.keys() - {layout.abstain}
    classes = layout.classes or tuple(natural_order(set(true).union(*predicted.values())))
    warnings = [*layout.warnings, *class_warnings(layout, true, predicted["predictions"])]
    groups = max((profile.groups for profile in scan.profiles), key=len)
    met = frozenset(true).union(predicted["predictions"])
    return Findings(heights, labels, classes, met, warnings, groups, labels, _count_unknown_cells(layout, labels))


def _count_unknown_cells(layout: Layout, labels: TableProfile) -> int:
    if not (layout.ignored and layout.labelled.multilabel):
        return 0
    return sum(rows for name, rows in labels.labels(TRUTH).items() for item in labels_in(name) if is_unknown(item))
