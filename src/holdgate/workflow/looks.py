"""What a report says of the ledger: the budget, and every exception made."""

from holdgate.config.params import Params, Rules
from holdgate.errors import Refusal
from holdgate.gates.outcome import Looks, Note
from holdgate.gates.rules import loosenings
from holdgate.ledger.accounts import History
from holdgate.ledger.branch import Snapshot
from holdgate.ledger.events import Grant, Look, Opening, Restoration, Waiver
from holdgate.ledger.overlap import standing
from holdgate.reports.result import Result
from holdgate.reports.stored import parsed_report
from holdgate.workflow.project import SplitProject, open_ledger
from holdgate.workflow.test_sets import unopened_test_set


def looks_known_here(params: Params, project: SplitProject) -> Looks:
    """As far as this clone has seen: the daily loop never waits for the network."""
    ledger = open_ledger(params, project.root)
    snapshot, test_set = ledger.branch.known_here(), unopened_test_set(project)
    account = standing(snapshot, ledger.history(snapshot), test_set, ledger.budget).account
    return Looks(budget=account.budget, used=account.used, remote=ledger.branch.remote, test_set=test_set.fingerprint)


def recorded_result(snapshot: Snapshot, look: Look, remote: str | None, *, replayed: bool = False) -> Result:
    """The report that the ledger holds for a look, with the ledger as it stands now."""
    history = History(snapshot.events, look.project)
    if (scored := history.result_of(look)) is None:
        raise Refusal(f"The ledger has no result for look {look.id[:8]}. Release the same candidate to resume it.")
    outcome = parsed_report(snapshot.read(scored.report), "The report in the ledger")
    account, waiver = history.accounts[look.account], history.waiver_of(look)
    everywhere = history.of_kind(Look)
    rules = Rules.model_validate(look.rules)
    earlier = [Rules.model_validate(one.rules) for one in everywhere[: everywhere.index(look)]]
    looks = Looks(
        budget=account.budget,
        used=account.used,
        remote=remote,
        test_set=look.test_set,
        look=look.id,
        number=account.looks.index(look) + 1,
        replayed=replayed,
        guaranteed=account.sightings[0] == look,
        notes=[_note(event) for event in history.events if isinstance(event, Grant | Waiver | Opening | Restoration)],
        loosened=list(dict.fromkeys(change for was in earlier for change in loosenings(was, rules))),
    )
    return Result.model_construct(**{**dict(outcome), "looks": looks, "waiver": _note(waiver) if waiver else None})


def _note(event: Grant | Waiver | Opening | Restoration) -> Note:
    return Note.model_validate(event.model_dump(include=set(Note.model_fields)) | {"who": event.name})
