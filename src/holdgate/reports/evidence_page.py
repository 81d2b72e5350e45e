"""All that the ledger holds about one look, as the tables that its evidence page and its model card share."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from holdgate.files.seal import pin_of
from holdgate.frozen import frozen
from holdgate.gates.outcome import GateResult, Measure, Outcome
from holdgate.ledger.accounts import History
from holdgate.ledger.events import Look
from holdgate.ledger.releases import Release
from holdgate.phrases import counted, figure, listed, printable, quoted, shortened
from holdgate.reports import grids, outline
from holdgate.reports.banner import Banner, banner_of
from holdgate.reports.evidence import Evidence
from holdgate.reports.ledger_table import Headlines, history_grid
from holdgate.reports.lines import Grid
from holdgate.reports.names import ON_A_PAGE, ShortNames
from holdgate.reports.verification import flow

_MOST_ROWS = 200
# Precision and recall, since each takes two columns.
_CLASS_METRICS = 2
_NOT_STORED = "not stored"


@frozen
class EvidencePage:
    """A look of the first version has no `evidence`."""

    release: Release
    outcome: Outcome
    evidence: Evidence | None
    history: History
    headlines: Headlines

    @property
    def look(self) -> Look:
        return self.release.look

    @property
    def title(self) -> str:
        if self.release.event.name:
            return shortened(self.release.name, 200)
        return f"Release {self.release.name}"

    @property
    def validation(self) -> Outcome | None:
        return self.evidence.validation if self.evidence else None

    @property
    def intended_use(self) -> str:
        return (self.evidence and self.evidence.intended_use) or "It was not stated."

    @property
    def banner(self) -> Banner:
        """Add to the report's banner the earlier looks at this test set that did not pass, which the ledger knows."""
        banner = banner_of(self.outcome)
        looks = self.history.accounts[self.look.account].looks
        missed = []
        for look in looks[: [one.id for one in looks].index(self.look.id)]:
            result = self.history.result_of(look)
            if result is None or result.verdict != "PASS":
                verdict = result.verdict if result else "no result"
                missed.append(f"{quoted(Release(look, look).name)} ({verdict})")
        if not missed:
            return banner
        text = f"{counted(len(missed), 'earlier look')} at this test set did not pass: {listed(missed, 3, 80)}."
        return replace(banner, notices=[*banner.notices, ("EARLIER", text)])

    def record(self) -> Grid:
        look = self.look
        looks = self.outcome.looks
        event = self.release.event
        assert looks
        guarantee = "guaranteed" if looks.guaranteed else "not guaranteed"
        facts = {
            "Name": self.release.name,
            "Live": "yes" if self.outcome.release and self.outcome.release.live else "no",
            "Who": event.who,
            "When": event.when,
            "Commit": event.commit or "none",
            "CI run": event.run,
            "Model (SHA-256)": self.release.model or "not named",
            "Baseline": look.protocol.baseline_name,
            "Others on its look": ", ".join(name for name in self.history.names_of(look) if name != event.name),
            "Project": look.project,
            "Look": f"{look.id}, number {looks.number}, {guarantee}",
            "Budget": outline.looks_left(looks),
            "Test set": f"{look.test_set}, {look.rows:,} rows",
            "Seal": look.seal and pin_of(look.seal),
            "Holdgate": self.outcome.version,
        }
        return _facts("The record", facts)

    def grids(self) -> Iterator[Grid]:
        yield from (self._metrics(), self._classes(), self._protocol())
        yield from (self._data(), self._splits(), self._audit())
        yield history_grid(self.history, self.headlines)

    def _protocol(self) -> Grid:
        stated = self.look.protocol.record() if self.look.is_protocol_whole else self.look.protocol.stated()
        facts = {f"gates.{name}": flow(gate) for name, gate in stated.pop("gates", {}).items()}
        facts |= {key: flow(value) for key, value in stated.items() if value not in (None, [], {})}
        if not self.look.is_protocol_whole:
            facts["threshold, classes, group"] = _NOT_STORED
        loosened = self.outcome.looks.loosened if self.outcome.looks else []
        return _facts("Protocol", facts | {"loosened since the look before": listed(loosened, 20, 200)})

    @property
    def _lead(self) -> Outcome:
        """The report whose rows the tables have: the test set's, unless its figures are not disclosed."""
        if self.outcome.withheld:
            return self.validation or self.outcome
        return self.outcome

    def _tested(self, text: str) -> str:
        """A cell of a test column."""
        return "not disclosed" if self.outcome.withheld else text

    def gates(self) -> Grid:
        def key(gate: GateResult) -> tuple[object, ...]:
            return gate.metric, gate.class_, gate.slice, gate.limit

        def reading(outcome: Outcome | None, gate: GateResult | None) -> str:
            if outcome is None or gate is None:
                return self._absent
            return f"{gate.verdict} {_with_bounds(outline.gate_measure(outcome, gate), gate.threshold)}"

        lead = self._lead
        names = ShortNames(lead.classes, ON_A_PAGE)
        earlier = {key(gate): gate for gate in self.validation.gates} if self.validation else {}
        gates = lead.gates_by_urgency()[:_MOST_ROWS]
        rows = []
        for gate in gates:
            before = reading(self.validation, earlier.get(key(gate)))
            subject = shortened(names.subject(gate), 400)
            rows.append([subject, outline.requirement(gate), before, self._tested(reading(lead, gate))])
        tones = [gate.verdict.lower() for gate in gates]
        title = grids.ranked_title("Gates", len(rows), len(lead.gates))
        header = ["Gate", "Limit", "Validation", "Test"]
        note = outline.bounds_note(self.outcome)
        return Grid(title, header, rows, words=4, tones=tones, note=note, printed=grids.printed_rows(tones))

    def _metrics(self) -> Grid:
        lead = self._lead
        earlier = self.validation.metrics if self.validation else {}
        rows = []
        for name, *_ in grids.metrics_grid(lead).rows:
            limits = outline.thresholds_on(self.outcome, name)
            before = _with_bounds(earlier[name], *limits) if name in earlier else self._absent
            rows.append([name, before, self._tested(_with_bounds(lead.metrics[name], *limits))])
        return Grid("Metrics", ["Metric", "Validation", "Test"], rows, words=3)

    def _classes(self) -> Grid:
        lead = self._lead
        names = ShortNames(lead.classes, ON_A_PAGE)
        ranked = grids.ranked_classes(lead)[:_MOST_ROWS]
        splits = {"validation": self.validation.classes if self.validation else {}}
        if not self.outcome.withheld:
            splits["test"] = self.outcome.classes
        metrics = [metric for _, scores, _ in ranked[:1] for metric in scores.measures()][:_CLASS_METRICS]
        limits = {metric: outline.thresholds_on(self.outcome, metric) for metric in metrics}
        rows = []
        for name, _, _ in ranked:
            scores = [classes.get(name) for classes in splits.values()]
            row = [names[name], *(f"{one.support:,}" if one else "" for one in scores)]
            for metric, beside in limits.items():
                row += [figure(one.of(metric).value, *beside) if one else "" for one in scores]
            rows.append(row)
        titles = ["Rows", *(outline.declared(lead, metric).title for metric in metrics)]
        header = ["Class", *(f"{what}, {split}" for what in titles for split in splits)]
        tones = [tone for _, _, tone in ranked]
        title = grids.ranked_title("Classes", len(rows), len(lead.classes))
        return Grid(title, header, rows, tones=tones, printed=grids.printed_rows(tones))

    def _data(self) -> Grid:
        facts = {}
        if self.evidence:
            facts = {f"data.{key}": flow(value) for key, value in self.evidence.data.items()}
        if self.evidence and self.evidence.split:
            facts["split"] = flow(self.evidence.split)
        else:
            facts["split"] = self._unsplit
        if self.evidence:
            facts |= {f"{split} period": " to ".join(ends) for split, ends in self.evidence.periods.items()}
            facts["left out"] = " ".join(self.evidence.left_out)
        for split, outcome in (("validation", self.validation), ("test", self.outcome)):
            if outcome is None:
                continue
            for role, file in outcome.inputs.items():
                facts[f"{split} {role}"] = f"{file.name}, {file.rows:,} rows, SHA-256 {file.sha256 or 'unknown'}"
        if not (self.evidence and self.evidence.audit):
            facts["audit"] = self._unsplit
        return _facts("Data", facts)

    def _splits(self) -> Grid:
        rows = []
        if self.evidence:
            for name, split in self.evidence.splits.items():
                classes = [f"{label} ({count:,})" for label, count in split.classes.items()]
                rows.append([name, f"{split.rows:,}", listed(classes, 12), split.sha256[:16]])
        return Grid("Splits", ["Split", "Rows", "Classes", "SHA-256"], rows, words=4)

    def _audit(self) -> Grid:
        pairs = self.evidence.audit if self.evidence else []
        keys = []
        if pairs:
            keys = [key for key in pairs[0] if key not in ("a", "b")]
        rows = []
        for pair in pairs:
            cells = ["n/a" if pair[key] is None else str(pair[key]) for key in keys]
            rows.append([f"{pair['a']} and {pair['b']}", *cells])
        return Grid("Audit", ["Splits", *(key.replace("_", " ").capitalize() for key in keys)], rows)

    @property
    def _absent(self) -> str:
        if self.evidence or not self.look.validated:
            return "none"
        return _NOT_STORED

    @property
    def _unsplit(self) -> str:
        if self.evidence:
            return "none: the release did not run where `holdgate split` had"
        return _NOT_STORED


def _facts(title: str, facts: Mapping[str, str | None]) -> Grid:
    """Tabulate the facts that have a value. All but the thresholds may be cut: the model needs every one of those."""
    rows = []
    for name, text in facts.items():
        if text:
            rows.append([name, printable(text) if name == "threshold" else shortened(text, 2_000)])
    return Grid(title, ["", ""], rows, words=2)


def _with_bounds(measure: Measure, *beside: float) -> str:
    bounds = outline.span(measure, *beside)
    return figure(measure.value, *beside) + (bounds and f" ({bounds})")
