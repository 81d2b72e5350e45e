"""What a reader must see first: the standing, why, about which model, what weighs on it, and what to do next."""

import shlex

from holdgate.frozen import frozen
from holdgate.gates.outcome import OPENED, Outcome
from holdgate.phrases import listed, printable, quoted, shortened
from holdgate.reports import outline
from holdgate.reports.names import ShortNames
from holdgate.reports.standing import (
    NO_VERDICT,
    NOT_RELEASED,
    REVOKED,
    WAIVED,
    Standing,
    exception_codes,
    standing_word,
)

# A notice is a pointer. The whole of it stands further down.
_NOTICE = 240
_LONGEST_NAME_IN_A_COMMAND = 40


@frozen
class Banner:
    """Each notice is a word and a sentence."""

    standing: Standing
    reason: str
    about: str
    next_step: str
    notices: list[tuple[str, str]]


def banner_of(outcome: Outcome) -> Banner:
    standing = standing_of(outcome)
    reason = reason_line(outcome)
    notices = [*overrides(outcome), *_doubts(outcome)]
    if standing.word in (REVOKED, NOT_RELEASED):
        # The reason for a PASS that no longer stands must not be what is read first.
        (_, reason), *notices = notices
        notices.append((f"WAS {outcome.verdict}", reason_line(outcome)))
    return Banner(standing, reason, about_line(outcome), next_step(outcome), notices)


def reason_line(outcome: Outcome) -> str:
    """The verdict's reason, with its class told apart from any other whose long name starts alike."""
    for gate in outcome.gates_by_urgency()[:1]:
        return outcome.reason.replace(gate.subject, ShortNames(outcome.classes).subject(gate), 1)
    return outcome.reason


def standing_of(outcome: Outcome) -> Standing:
    word = standing_word(
        outcome.verdict or NO_VERDICT,
        revoked=outcome.revoked is not None,
        overruled=outcome.overruled is not None,
        waived=outcome.waiver is not None,
    )
    return Standing(word, outcome.verdict, exception_codes(outcome.caveats))


def overrides(outcome: Outcome) -> list[tuple[str, str]]:
    """Whatever makes the model's standing other than its verdict, the weightiest first."""
    found = []
    if outcome.revoked:
        found.append((REVOKED, outline.note_line(outcome.revoked)))
    if outcome.overruled:
        found.append((NOT_RELEASED, outline.overruled_line(outcome.overruled)))
    if outcome.waiver:
        found.append((WAIVED, outline.note_line(outcome.waiver)))
    return found


def _doubts(outcome: Outcome) -> list[tuple[str, str]]:
    found = []
    if outcome.looks and outcome.looks.loosened:
        found.append(("LOOSENED", f"Since the look before: {listed(outcome.looks.loosened, 3, 100)}."))
    others = [caveat.text for caveat in outcome.caveats if caveat.code == "other_verdict"]
    if others and not outcome.overruled:
        found.append(("OTHER VERDICT", shortened(" ".join(others), _NOTICE)))
    reasons = {caveat.code: caveat.accepted for caveat in outcome.caveats if caveat.accepted}
    for code in exception_codes(outcome.caveats):
        found.append(("EXCEPTION", shortened(f"{code}: {reasons[code]}", _NOTICE)))
    return found


def about_line(outcome: Outcome) -> str:
    """Say which release this is, or else which model and predictions."""
    model = f"model {outcome.model_sha256[:12]}" if outcome.model_sha256 else "a model that was not named"
    release = outcome.release
    if release is None:
        file = outcome.inputs.get("predictions")
        source = f"Predictions in {quoted(file.name)}" if file and file.sha256 else "Predictions given in Python"
        if outcome.model_sha256:
            return f"{source}, of {model}."
        return f"{source}."
    live = ", which is live" if release.live else ""
    when = release.when[:16].replace("T", " ")
    line = f"Release {quoted(release.name)}{live}: {model}, by {shortened(release.who)} on {when} UTC."
    if outcome.looks and outcome.looks.look not in (None, release.id):
        line += " It is a replay of an earlier release's look."
    if release.baseline:
        line += f" Its baseline is {quoted(release.baseline)}."
    return line


def next_step(outcome: Outcome) -> str:
    if outcome.verdict is None:
        return ""
    if OPENED in outcome.warnings:
        return "This is the opened test set, and no verdict for a release. The next release needs new test rows."
    if outcome.split != "test":
        return _after_validation(outcome)
    release = outcome.release
    if outcome.exit_code and release and release.live:
        return "Take it out of use, and once another release stands in its place, run `holdgate promote NAME`."
    if outcome.revoked:
        return "Do not ship it. A revocation is for good, so release another model."
    if outcome.overruled:
        return f"Do not ship it. `holdgate verify {_typed_name(outcome)}` lists every verdict on this model."
    if outcome.exit_code:
        return f"Do not ship it. {_after_a_miss(outcome)}"
    if outcome.model_sha256 is None:
        return "It may ship, but no file is tied to this verdict: give `--model` for `holdgate verify` to know it."
    if release and release.live:
        return f"Nothing is left to do. `holdgate verify {_typed_name(outcome)}` says whether it still stands."
    return f"Deploy it behind `holdgate verify MODEL`, and then run `holdgate promote {_typed_name(outcome)}`."


def _after_validation(outcome: Outcome) -> str:
    if outcome.passed:
        return "Validation releases nothing. Once you are done tuning, release the model on the test set."
    if outcome.verdict == "INCONCLUSIVE":
        return "Each undecided gate says what would settle it, which is mostly more rows."
    return "Mend what the failed gates point to, and check again, which costs no look at the test set."


def _after_a_miss(outcome: Outcome) -> str:
    if outcome.withheld:
        return "The key's holder can read the whole report with `holdgate ledger show`."
    if outcome.verdict == "INCONCLUSIVE":
        return "Each undecided gate says how large a fresh test set would settle it."
    return '`holdgate ledger open --reason "..." --out DIR` shows the wrong rows, and uses up any look that is left.'


def _typed_name(outcome: Outcome) -> str:
    """The release in a command. The start of its id serves for a name that would not paste well."""
    if outcome.release is None:
        return "NAME"
    name = outcome.release.name
    if len(name) > _LONGEST_NAME_IN_A_COMMAND or printable(name) != name or "`" in name or name.startswith("-"):
        return outcome.release.id[:8]
    return shlex.quote(name)
