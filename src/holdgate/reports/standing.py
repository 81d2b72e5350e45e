"""Where a model stands today. Every report leads with that, since a verdict can be waived, overruled or revoked."""

from collections.abc import Iterable

from holdgate.config.caveats import Caveat
from holdgate.frozen import frozen
from holdgate.phrases import counted

NO_VERDICT = "NO VERDICT"
NO_RESULT = "NO RESULT"
WAIVED = "WAIVED"
NOT_RELEASED = "NOT RELEASED"
REVOKED = "REVOKED"
# The look of each word: its class on a page, and the key to its colour or mark elsewhere.
_TONES = {
    "PASS": "pass",
    "FAIL": "fail",
    "INCONCLUSIVE": "inconclusive",
    WAIVED: "excepted",
    NOT_RELEASED: "fail",
    REVOKED: "fail",
}
# A waiver has a word of its own, and where the ledger is kept says nothing about a model.
_NOT_COUNTED = ("local_ledger", "waived")


@frozen
class Standing:
    """A word, the verdict that it may have replaced, and the codes of the exceptions that it rests on."""

    word: str
    verdict: str | None
    exceptions: tuple[str, ...] = ()

    @property
    def tone(self) -> str:
        """Only a PASS without an exception is green."""
        if self.word == "PASS" and self.exceptions:
            return "excepted"
        return _TONES.get(self.word, "skipped")

    @property
    def qualifier(self) -> str:
        """What follows the word: `(was FAIL)`, or `with 2 exceptions`."""
        parts = []
        if self.verdict not in (None, self.word):
            parts.append(f"(was {self.verdict})")
        # Beside a FAIL it would read as if a gate had been excused.
        if self.exceptions and self.word not in ("FAIL", "INCONCLUSIVE"):
            parts.append(f"with {counted(len(self.exceptions), 'exception')}")
        return " ".join(parts)

    def __str__(self) -> str:
        return f"{self.word} {self.qualifier}".rstrip()


def standing_word(verdict: str, *, revoked: bool, overruled: bool, waived: bool) -> str:
    """The last word on a model, in the order in which the exit code weighs them."""
    if revoked:
        return REVOKED
    if overruled:
        return NOT_RELEASED
    if waived:
        return WAIVED
    return verdict


def exception_codes(caveats: Iterable[Caveat]) -> tuple[str, ...]:
    """The findings that were let through for a reason that somebody gave."""
    codes = [caveat.code for caveat in caveats if caveat.accepted and caveat.code not in _NOT_COUNTED]
    return tuple(dict.fromkeys(codes))
