"""Exceptions to the discipline. Each needs a reason, and every later test report shows it."""

from pathlib import Path

from holdgate.columns.layout import lay_out_labels
from holdgate.config.params import Params
from holdgate.errors import InputError
from holdgate.files.options import read_options
from holdgate.files.table import open_table
from holdgate.ledger.accounts import Account, History
from holdgate.ledger.branch import Addition, Snapshot
from holdgate.ledger.events import Grant, Look, Opening, Restoration, Waiver
from holdgate.ledger.overlap import standing
from holdgate.phrases import listed
from holdgate.rows.fingerprints import read_labelled
from holdgate.splits.manifest import read_manifest
from holdgate.workflow.project import Ledger, SplitProject, split_projects
from holdgate.workflow.submission import with_manifest
from holdgate.workflow.test_sets import owner_of, test_set_of


def grant(ledger: Ledger, looks: int, reason: str, test_set: str | None) -> History:
    """More looks for the named test set, or else for the one that was seen last."""

    def decide(snapshot: Snapshot) -> Addition:
        account = _account(ledger.history(snapshot), test_set)
        return Addition([ledger.event(Grant, account=account.fingerprint, looks=looks, reason=_stated(reason))])

    return ledger.history(ledger.branch.append(decide))


def waive(ledger: Ledger, reason: str, look_id: str | None) -> History:
    """Ship the candidate of the named look, or else of the last, although it did not pass."""

    def decide(snapshot: Snapshot) -> Addition:
        history = ledger.history(snapshot)
        looks = [look for look in history.of_kind(Look) if look.id.startswith(look_id or "")]
        if not looks or history.result_of(looks[-1]) is None:
            raise InputError("There is no such verdict to waive. `holdgate ledger` lists the looks and their results.")
        if history.is_released(looks[-1]):
            raise InputError(f"Look {looks[-1].id[:8]} passed, or is waived already. Name another with --look.")
        return Addition([ledger.event(Waiver, look=looks[-1].id, reason=_stated(reason))])

    return ledger.history(ledger.branch.append(decide))


def open_labels(ledger: Ledger, params: Params, reason: str) -> tuple[History, str]:
    """Record that the test labels are to be read by hand, which uses up their budget. Also gives their path."""
    if params.labels is None:
        project = SplitProject(ledger.root, read_manifest(ledger.root))
        params = with_manifest(params, project).model_copy(update={"labels": str(project.file("test"))})
    table = open_table(params.labels, read_options(params))
    labelled = read_labelled(lay_out_labels(table, params))
    test_set = test_set_of(labelled, owner_of(labelled, table.name, split_projects([table.files[0], Path()])))

    def decide(snapshot: Snapshot) -> Addition:
        account = standing(snapshot, ledger.history(snapshot), test_set, ledger.budget).account
        return Addition([ledger.event(Opening, **test_set.sighting(account), reason=_stated(reason))], test_set.files)

    return ledger.history(ledger.branch.append(decide)), table.name


def restore(ledger: Ledger, reason: str) -> History:
    """Put back the events that this clone has seen and the branch has lost."""
    restoration = Addition([ledger.event(Restoration, reason=_stated(reason))])
    return ledger.history(ledger.branch.append(lambda _: restoration, restoring=True))


def _stated(reason: str) -> str:
    if not reason.strip(". \t\n"):
        raise InputError("--reason is empty. Say why, for those who read the ledger later.")
    return reason.strip()


def _account(history: History, prefix: str | None) -> Account:
    if not history.accounts:
        raise InputError("No test set has had a look yet. Until one has, ledger.budget in params.yaml sets the budget.")
    seen = [event.account for event in history.events if isinstance(event, Look | Opening)]
    if not (matches := [fingerprint for fingerprint in seen if fingerprint.startswith(prefix or "")]):
        known = listed([fingerprint[:8] for fingerprint in history.accounts])
        raise InputError(f"The ledger has no test set {prefix}. Choose from: {known}.")
    return history.accounts[matches[-1]]
