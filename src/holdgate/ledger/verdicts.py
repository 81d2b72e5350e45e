"""Which of the verdicts on one model's bytes stands, and what must be said beside each."""

from collections.abc import Iterator

from holdgate.config.caveats import Caveat, OtherCode, SeenCode, caveat
from holdgate.config.protocol import loosenings
from holdgate.ledger.accounts import History
from holdgate.ledger.events import Look, Replay
from holdgate.phrases import counted, quoted

# How the sentences begin that a look without `caveats` has in its `warnings`.
_FORMAT_1_CODES: dict[str, SeenCode | OtherCode] = {
    "This look is not guaranteed": "not_first_look",
    "The test set changed": "rows_seen_before",
    "The test set overlaps": "other_project",
    "No --validation": "no_validation",
    "No --model": "no_model",
    "The labels have no ids": "no_ids",
    "The ledger is in this clone only": "local_ledger",
}


def standing_look(history: History, model: str) -> Look | None:
    """The latest look, unless an earlier one did not pass and nothing has made up for it."""
    looks = history.looks_at(model)
    unanswered: list[Look] = []
    for look in looks:
        if history.waiver_of(look):
            # Anyone can waive a look that is not sealed.
            unanswered = [earlier for earlier in unanswered if earlier.seal and not look.seal]
        elif history.is_released(look):
            unanswered = [earlier for earlier in unanswered if not _makes_up_for(look, earlier)]
        elif history.result_of(look):
            unanswered.append(look)
    return next(reversed(unanswered or looks), None)


def caveats_of(history: History, look: Look, model: str | None) -> list[Caveat]:
    """Those recorded with the look, and those that later events add for these model bytes."""
    found = list(_from_warnings(look) if look.caveats is None else look.caveats)
    if model and model != look.model:
        text = "These model bytes were tied to the look afterwards, by giving the same predictions."
        found.append(caveat("tied_by_replay", text))
        ties = [tie for tie in history.of_kind(Replay) if (tie.look, tie.model) == (look.id, model)]
        found += [one for tie in ties for one in tie.caveats if one not in found]
    found += other_verdicts(history, look, model)
    if waiver := history.waiver_of(look):
        found.append(caveat("waived", f"It did not pass, and was waived by {waiver.author}."))
    return found


def _makes_up_for(later: Look, earlier: Look) -> bool:
    is_as_sealed = later.seal is not None or earlier.seal is None
    return is_as_sealed and later.rows >= earlier.rows and not loosenings(earlier.judged_by, later.judged_by)


def other_verdicts(history: History, look: Look | None, model: str | None) -> Iterator[Caveat]:
    """For each other look at these bytes, in any project, that was no PASS."""
    for project in history.projects():
        for other in project.looks_at(model) if model else ():
            result = project.result_of(other)
            if other != look and not (result and result.verdict == "PASS"):
                verdict = f"the verdict {result.verdict}" if result else "no result"
                where = "" if other.project == history.project else f" in the project {quoted(other.project)}"
                yield caveat(
                    "other_verdict",
                    f"The same model has {verdict} from look {other.id[:8]}{where}, on {counted(other.rows, 'row')} "
                    f"({other.when[:10]}).",
                )


def _from_warnings(look: Look) -> Iterator[Caveat]:
    for text in look.warnings:
        yield from (caveat(code, text) for start, code in _FORMAT_1_CODES.items() if text.startswith(start))
    yield caveat(
        "unknown_protocol",
        "The look was recorded without its threshold, classes and group, and without asking whether its rows were "
        "held out or its code committed.",
    )
