"""What `holdgate verify` answers, for people and for programs."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic_core import to_json
from rich.text import Text

from holdgate.config.caveats import Caveat
from holdgate.config.protocol import StoredProtocol
from holdgate.errors import Refusal
from holdgate.files.seal import pin_of
from holdgate.frozen import frozen
from holdgate.gates.outcome import Note, Outcome, Part, Verdict
from holdgate.ledger.events import Look
from holdgate.phrases import counted, printable, quoted, shortened
from holdgate.reports import outline
from holdgate.reports.lines import caveat_lines, joined, warning_lines
from holdgate.reports.terminal import COLOURS, verdict_alone


class LookRecord(Part):
    """One look, as `verify --json` and a signed verdict give it. One that was cut off has no verdict."""

    look: str
    verdict: Verdict | None
    reason: str | None
    rows: int
    stands: bool
    guaranteed: bool
    caveats: list[Caveat]
    warnings: list[str]
    waiver: Note | None
    protocol: StoredProtocol | None
    who: str
    when: str
    commit: str | None
    test_set: str
    seal: str | None

    @staticmethod
    def of(look: Look, outcome: Outcome | None, caveats: list[Caveat], *, stands: bool) -> "LookRecord":
        return LookRecord(
            look=look.id,
            verdict=None if outcome is None else outcome.verdict,
            reason=None if outcome is None else outcome.reason,
            rows=look.rows if outcome is None else outcome.rows,
            stands=stands,
            guaranteed=outcome is not None and bool(outcome.looks and outcome.looks.guaranteed),
            caveats=caveats,
            warnings=[] if outcome is None else outcome.warnings,
            waiver=None if outcome is None else outcome.waiver,
            protocol=look.protocol if look.is_protocol_whole else None,
            who=look.who,
            when=look.when,
            commit=look.commit,
            test_set=look.test_set,
            seal=look.seal and pin_of(look.seal),
        )


@frozen
class Verification:
    """`outcome` is the report of the look that stands, where the ledger was read. `obstacle` overrides any verdict."""

    sha256: str
    records: list[LookRecord]
    outcome: Outcome | None = None
    obstacle: Refusal | None = None
    # Whether a caveat keeps a verdict from counting.
    strict: bool = False
    # Whether this model is live, and the name of the release that is. A signed verdict knows neither.
    live: bool | None = None
    live_release: str | None = None

    @property
    def standing(self) -> LookRecord | None:
        return next((record for record in self.records if record.stands), None)

    @property
    def refusal(self) -> Refusal | None:
        # Any other verdict that is no PASS is among the caveats of the one that stands.
        if self.strict and not self.obstacle and self.standing and self.standing.caveats:
            codes = ", ".join(dict.fromkeys(caveat.code for caveat in self.standing.caveats))
            return Refusal(f"--strict accepts no caveat, and this verdict has: {codes}.")
        return self.obstacle

    @property
    def exit_code(self) -> int:
        """Give the code that `holdgate verify` exits with."""
        if self.refusal or self.standing is None:
            return Refusal.exit_code
        if self.outcome is not None:
            return self.outcome.exit_code
        if self.standing.verdict == "PASS" or self.standing.waiver:
            return 0
        return Refusal.exit_code

    @property
    def released(self) -> bool:
        return self.exit_code == 0

    def __bool__(self) -> bool:
        """Be true only for a released model, so that `if holdgate.verify(...)` cannot take a FAIL for a PASS."""
        return self.released

    def __str__(self) -> str:
        return str(self.refusal or verification_sheet(self).plain)

    def to_json(self) -> str:
        protocol = self.standing.protocol if self.standing else None
        release = self.outcome.release if self.outcome is not None else None
        document = {
            "format": 1,
            "released": self.released,
            "name": release.name if release else None,
            "live": self.live,
            "model_sha256": self.sha256,
            "threshold": protocol.record()["threshold"] if protocol else None,
            "positive": protocol.positive_class if protocol else None,
            "looks": self.records,
        }
        return to_json(document, indent=1).decode() + "\n"


def verification_sheet(found: Verification) -> Text:
    paragraphs = []
    if not found.obstacle:
        paragraphs.append(_headline(found))
    for record in found.records:
        paragraphs.append(_look_lines(record, is_one_of_several=len(found.records) > 1))
    return joined(paragraphs)


def _look_lines(record: LookRecord, *, is_one_of_several: bool) -> list[Text]:
    """Describe one look: who took it, its verdict, its protocol, and its caveats and warnings."""
    author = shortened(record.who.partition(" <")[0])
    title = f"Look {record.look[:8]} by {author} on {record.when[:10]}: "
    title += f"{record.verdict or 'no result'} on {counted(record.rows, 'row')}"
    if record.stands and is_one_of_several:
        title += ", which stands"
    terms: list[str] = []
    if record.protocol:
        terms += _terms(record.protocol.record())
    if record.seal:
        terms.append(f"Seal: {record.seal}")
    lines = [Text(printable(f"{title}."), "bold"), *(Text(shortened(term, 1_000)) for term in terms)]
    return [*lines, *caveat_lines(record.caveats), *warning_lines(record.warnings)]


def _headline(found: Verification) -> list[Text]:
    if found.outcome is not None:
        return [verdict_alone(found.outcome, with_caveats=False), Text(_whether_live(found))]
    assert found.standing
    verdict = str(found.standing.verdict)
    waiver = found.standing.waiver
    lines = [Text.assemble((verdict, f"bold {COLOURS[verdict]}"), "  ", (printable(found.standing.reason), "bold"))]
    if waiver:
        lines.append(Text.assemble(("WAIVED", "bold yellow"), "  ", outline.note_line(waiver)))
    lines.append(Text("The signature is good, and is about these model bytes."))
    return lines


def _whether_live(found: Verification) -> str:
    if found.live:
        return f"This model is live, as {quoted(found.live_release)}."
    if found.live_release:
        return f"This model is not live: {quoted(found.live_release)} is."
    return "No release is live yet."


def _terms(protocol: Mapping[str, Any]) -> Iterator[str]:
    for name, gate in protocol.get("gates", {}).items():
        yield f"Gate: {name} {flow(gate)}"
    for key, value in protocol.items():
        is_unset = value in (None, [], {}) or value is False
        if key not in ("gates", "classes", "baseline_live") and not is_unset:
            shown = "yes" if value is True else flow(value)
            yield f"{key.replace('_', ' ').capitalize()}: {shown}"


def flow(value: object) -> str:
    """Write a value on one line, in the flow style of YAML, as params.yaml could have it."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(flow, value)) + "]"
    return str(value)
