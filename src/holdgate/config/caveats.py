"""Findings and caveats: the ways in which the promise of a PASS may be broken. docs/reference.md explains each code.

A check makes a finding. The finding then stops the command, or is recorded with the verdict as a caveat.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from holdgate.frozen import frozen
from holdgate.phrases import counted, recordable

# With one of these, the rows may have been seen before, so the look is not guaranteed.
_SEEN_BEFORE = (
    "not_first_look",
    "unshared_looks",
    "rows_seen_before",
    "other_project",
    "not_held_out",
    "outside_split",
    "read_by_stage",
    "scored_before",
    "labels_changed",
)
# Version 0.1 let these through with no reason. Such a PASS stands again only once it is waived.
_VOID_WITHOUT_REASON = ("not_held_out", "read_by_stage")
# These have a line of their own in every report, so the verdict's line leaves them out.
_SHOWN_ELSEWHERE = ("local_ledger", "waived")
_LONGEST_REASON = 2_000


class Level(Enum):
    """What a finding does to the command that made it."""

    REFUSED = auto()
    REFUSED_UNLESS_ACCEPTED = auto()
    SHOWN = auto()


@frozen
class Finding:
    """What a check found. The text gives the cause, and then the real fix."""

    code: str
    text: str
    level: Level = Level.REFUSED_UNLESS_ACCEPTED
    # A reason that is on record already, in a budget, a grant or a setting. It serves in place of an acceptance.
    reason: str | None = None


class Caveat(BaseModel, frozen=True, defer_build=True):
    """A finding that was let through. It is an exception if somebody gave a reason for that."""

    code: str
    text: str
    accepted: str | None = Field(default=None, exclude_if=lambda reason: reason is None)

    @property
    def sentence(self) -> str:
        """The text, followed by the reason for which it was accepted."""
        if self.accepted is None:
            return self.text
        return f"{self.text} Accepted ({self.code}): {self.accepted}"


def _checked_reason(reason: str) -> str:
    if not reason.strip(". \t\n") or reason in ("null", "~", "REASON"):
        raise ValueError("has no reason. Say why, for those who read the verdict later")
    if len(reason) > _LONGEST_REASON:
        raise ValueError(f"has a reason of over {_LONGEST_REASON:,} characters. Shorten it")
    return recordable(reason)


# By code, the reason for which a finding is accepted.
Acceptances = dict[str, Annotated[str, AfterValidator(_checked_reason)]]


def sort_findings(findings: Iterable[Finding], accept: Mapping[str, str]) -> tuple[list[Finding], list[Caveat]]:
    """Divide findings into those that stop the command, and the caveats that it goes on with."""
    obstacles = []
    caveats = []
    for finding in dict.fromkeys(findings):
        reason = finding.reason
        if finding.level is Level.REFUSED_UNLESS_ACCEPTED:
            reason = reason or accept.get(finding.code)
        if finding.level is Level.SHOWN or reason:
            caveats.append(Caveat(code=finding.code, text=finding.text, accepted=reason))
        elif finding.code in accept:
            obstacles.append(replace(finding, text=f"{finding.text} No reason can excuse this."))
        else:
            obstacles.append(finding)
    return obstacles, list(dict.fromkeys(caveats))


def obstacle_lines(obstacles: Sequence[Finding]) -> list[str]:
    """Word each obstacle under its code, and then say how to accept those that can be."""
    lines = [f"{finding.code}: {finding.text}" for finding in obstacles]
    codes = [finding.code for finding in obstacles if finding.level is Level.REFUSED_UNLESS_ACCEPTED]
    if codes:
        flags = " ".join(f'--accept {code}="REASON"' for code in dict.fromkeys(codes))
        keys = ", ".join(f"{code}: REASON" for code in dict.fromkeys(codes))
        lines.append(
            f"What cannot be mended can be accepted, on the record: give {flags}, or put "
            f"`holdgate: {{accept: {{{keys}}}}}` in params.yaml."
        )
    return lines


def unneeded_acceptances(codes: Iterable[str], caveats: Iterable[Caveat]) -> list[str]:
    """Warn of each acceptance that nothing needs, since it would let a later fault through unnoticed."""
    needed = {caveat.code for caveat in caveats if caveat.accepted}
    return [f"Nothing needs the acceptance of {code}. Remove it." for code in codes if code not in needed]


def with_exceptions(reason: str, caveats: Iterable[Caveat]) -> str:
    """Add to a verdict's line the codes of the exceptions that it rests on."""
    accepted = [caveat.code for caveat in caveats if caveat.accepted]
    codes = [code for code in dict.fromkeys(accepted) if code not in _SHOWN_ELSEWHERE]
    if not codes:
        return reason
    return f"{reason} With {counted(len(codes), 'exception')}: {', '.join(codes)}."


def is_guaranteed(caveats: Iterable[Caveat]) -> bool:
    """Whether no caveat says that the test rows may have been seen before."""
    return not any(caveat.code in _SEEN_BEFORE for caveat in caveats)


def voiding_codes(caveats: Iterable[Caveat]) -> list[str]:
    """List the codes which say that the test rows were used before the look, and for which nobody gave a reason."""
    codes = [caveat.code for caveat in caveats if caveat.code in _VOID_WITHOUT_REASON and not caveat.accepted]
    return list(dict.fromkeys(codes))
