"""What `holdgate verify` answers, for people and for programs."""

from dataclasses import dataclass

from pydantic_core import to_json
from rich.text import Text

from holdgate.config.caveats import Caveat
from holdgate.errors import Refusal
from holdgate.gates.outcome import Outcome
from holdgate.ledger.events import Look
from holdgate.phrases import counted, printable, shortened
from holdgate.reports import outline
from holdgate.reports.terminal import caveat_lines, joined, verdict_alone, warning_lines


@dataclass(frozen=True)
class Record:
    """A look that was cut off has no outcome."""

    look: Look
    outcome: Outcome | None
    caveats: list[Caveat]

    @property
    def verdict(self) -> str | None:
        return None if self.outcome is None else self.outcome.verdict

    @property
    def warnings(self) -> list[str]:
        return [] if self.outcome is None else outline.plain_warnings(self.outcome)


@dataclass(frozen=True)
class Verification:
    model: str
    sha256: str
    records: list[Record]
    standing: Record | None

    @property
    def outcome(self) -> Outcome | None:
        return self.standing.outcome if self.standing else None

    def exit_code(self) -> int:
        return Refusal.exit_code if self.outcome is None else self.outcome.exit_code

    def refusal(self, *, strict: bool) -> Refusal | None:
        if self.standing is None:
            return Refusal(
                f"The ledger holds no verdict for {self.model} (sha256 {self.sha256[:12]}). Use the very file that "
                "was released, or release this one with --model."
            )
        if self.standing.outcome is None:
            look = self.standing.look.id[:8]
            return Refusal(f"The ledger has no result for look {look}. Release the same candidate to resume it.")
        # Any other verdict that is no PASS is among the caveats of the one that stands.
        if strict and self.standing.caveats:
            codes = ", ".join(dict.fromkeys(caveat.code for caveat in self.standing.caveats))
            return Refusal(f"--strict accepts no caveat, and this verdict has: {codes}.")
        return None


def verification_json(found: Verification) -> str:
    looks = [
        {
            "look": one.look.id,
            "verdict": one.verdict,
            "rows": one.look.rows,
            "stands": one is found.standing,
            "guaranteed": one.outcome is not None and bool(one.outcome.looks and one.outcome.looks.guaranteed),
            "caveats": one.caveats,
            "warnings": one.warnings,
            "waiver": None if one.outcome is None else one.outcome.waiver,
            "protocol": one.look.protocol and one.look.protocol.record(),
            **one.look.model_dump(include={"who", "when", "commit", "test_set"}),
        }
        for one in found.records
    ]
    protocol = found.standing.look.protocol if found.standing else None
    document = {"format": 1, "released": found.exit_code() == 0, "model_sha256": found.sha256}
    return to_json(document | {"threshold": protocol and protocol.threshold, "looks": looks}, indent=1).decode() + "\n"


def verification_sheet(found: Verification) -> Text:
    paragraphs = [[] if found.outcome is None else [verdict_alone(found.outcome, with_caveats=False)]]
    for one in found.records:
        look = one.look
        stands = ", which stands" if one is found.standing and len(found.records) > 1 else ""
        threshold = look.protocol and look.protocol.threshold
        at = "" if threshold is None else f" at the threshold {threshold}"
        title = (
            f"Look {look.id[:8]} by {shortened(look.name)} on {look.when[:10]}: {one.verdict or 'no result'} "
            f"on {counted(look.rows, 'row')}{at}{stands}."
        )
        paragraphs.append([Text(printable(title), "bold"), *caveat_lines(one.caveats), *warning_lines(one.warnings)])
    return joined(paragraphs)
