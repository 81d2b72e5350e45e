"""`holdgate promote`: which release is live, and so is the baseline."""

from holdgate.config.params import Params
from holdgate.errors import Refusal
from holdgate.frozen import frozen
from holdgate.ledger.branch import Addition, Snapshot
from holdgate.ledger.events import Promotion
from holdgate.ledger.releases import Release, find_release, live_release, releases_of
from holdgate.phrases import quoted
from holdgate.project.project import Project
from holdgate.release.recorded import recorded_result, require_seal


@frozen
class Change:
    """The release that is live now, and the one that was."""

    live: Release
    before: Release | None
    is_rollback: bool


def promote(params: Params, wanted: str) -> Change:
    """Record that this release is live. Only one that `verify` lets through can be."""
    ledger = Project.find(params).ledger
    changes = []

    def decide(snapshot: Snapshot) -> Addition:
        history = ledger.history(snapshot)
        release = find_release(history, wanted)
        if release.model is None:
            raise Refusal(f"{quoted(release.name)} was released without --model, so nothing of it can be live.")
        history.refuse_revoked(release.model)
        result = recorded_result(snapshot, release, ledger.branch.remote)
        if result.exit_code:
            raise Refusal(
                f"{quoted(release.name)} did not pass, so it cannot be live. See why with `holdgate ledger show`."
            )
        require_seal(release.look, params)
        before = live_release(history)
        order = releases_of(history)
        changes.append(Change(release, before, before is not None and order.index(release) < order.index(before)))
        return Addition() if release == before else Addition([ledger.event(Promotion, release=release.event.id)])

    ledger.branch.append(decide)
    return changes[-1]
