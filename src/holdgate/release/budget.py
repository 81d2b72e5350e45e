"""Checks against the ledger: what earlier looks have fixed, and whether the test set has a look left."""

from collections.abc import Iterator

from holdgate.config.budget import UNTIL_FAIL, Budget, looks_sharing_risk
from holdgate.config.caveats import Finding, Level
from holdgate.config.protocol import loosenings
from holdgate.files.seal import parse_seal, pin_of
from holdgate.ledger.accounts import Account, why_revoked
from holdgate.ledger.branch import NO_REMOTE
from holdgate.ledger.events import Grant, Look, TestSetAccess
from holdgate.ledger.overlap import knew_rows
from holdgate.ledger.releases import releases_of
from holdgate.phrases import counted, listed, quoted, share
from holdgate.release.candidate import Candidate

_OTHER_CONDITIONS = "other weights, groups or slices of the rows"
_WAIVE = '`holdgate ledger waive --reason "..."`'


def revoked(candidate: Candidate) -> Iterator[Finding]:
    """Refuse a revoked model, also when it is saved again as other bytes that predict the same."""
    attempt = candidate.attempt
    models = {attempt.model}
    if candidate.is_new_model or attempt.model is None:
        for history in candidate.history.projects():
            for look in history.of_kind(Look):
                if attempt.has_predictions_of(look):
                    models |= history.models_of(look)
    if candidate.relabelled_look and candidate.is_rescoring:
        models |= candidate.history.models_of(candidate.relabelled_look)
    for model in models:
        revocation = candidate.history.revocation_of(model)
        if revocation:
            subject = "This model" if model == attempt.model else "The model that made these very predictions"
            yield Finding("revoked", f"{subject} {why_revoked(revocation)}", Level.REFUSED)


def fixed_protocol(candidate: Candidate) -> Iterator[Finding]:
    """Refuse predictions that had their look under another protocol, so that no gate can be lowered after a FAIL."""
    attempt = candidate.attempt
    look = _look_that_fixed_protocol(candidate)
    if look is None:
        return
    if not look.protocol.has_same_rules(attempt.protocol):
        rules = str(look.protocol.stated()).replace("'", "")
        differences = [f"other gates, costs or evidence: {rules}"]
    elif look.is_protocol_whole:
        differences = look.protocol.differences(attempt.protocol)
    else:
        differences = []
    if not differences and not attempt.has_conditions_of(look):
        differences = [_OTHER_CONDITIONS]
    if differences:
        text = (
            f"These predictions had their look at this test set on {look.when[:10]}, under "
            f"{' and '.join(differences)}. A candidate's protocol is fixed by its look, so put that back as it was. "
            f"To ship one that did not pass, run {_WAIVE}."
        )
        yield Finding("fixed_protocol", text, Level.REFUSED)


def name_taken(candidate: Candidate) -> Iterator[Finding]:
    """Refuse the name of another release. A name stands for one verdict, to be verified, promoted and revoked by."""
    name = candidate.request.metadata.name
    if not name:
        return
    looks = [release.look for release in releases_of(candidate.history) if release.event.name == name]
    if looks and candidate.earlier_look not in looks:
        text = (
            f"The name {quoted(name)} is that of another release, of {looks[-1].when[:10]}. Give this one its own, "
            "with --name, HOLDGATE_NAME or a new tag."
        )
        yield Finding("name_taken", text, Level.REFUSED)


def resumed_baseline(candidate: Candidate) -> Iterator[Finding]:
    """Refuse to resume a look that was cut off with another baseline, since scoring that would be a free look."""
    look = candidate.earlier_look
    if look and candidate.history.result_of(look) is None and not candidate.attempt.has_baseline_of(look):
        text = (
            f"Look {look.id[:8]} was cut off, and can resume only with the baseline and the --top-k that it began with."
        )
        yield Finding("resumed_baseline", text, Level.REFUSED)


def easier_elsewhere(candidate: Candidate) -> Iterator[Finding]:
    """Refuse predictions that had their look in another project, where more was asked of them than here.

    Another folder has a budget of its own, but is no way to easier gates.
    """
    attempt = candidate.attempt
    budget = candidate.budget.account.sharing_risk
    for look in candidate.history.all_events:
        if not isinstance(look, Look) or look.project == candidate.project.name:
            continue
        if not attempt.has_predictions_of(look) and not attempt.has_scores_of(look):
            continue
        easier = loosenings(look.protocol, attempt.protocol)
        if not easier and not attempt.has_conditions_of(look):
            easier.append(_OTHER_CONDITIONS)
        if look.protocol.confidence_on("test") and budget < look.budget:
            easier.append(f"the budget, over which the confidence is shared, went from {look.budget} to {budget}")
        if easier:
            text = (
                f"These predictions had their look at this test set in the project {quoted(look.project)}, and "
                f"here less is asked of them: {listed(easier, 3, width=200)}. A candidate's protocol is fixed by "
                f"its look. To ship one that did not pass, run {_WAIVE} in that project."
            )
            yield Finding("easier_elsewhere", text, Level.REFUSED)


def no_budget(candidate: Candidate) -> Iterator[Finding]:
    """Refuse a look that the test set's budget cannot pay for."""
    if not _can_pay(candidate):
        text = " ".join([*_why_no_budget(candidate), *_ways_forward(candidate)])
        yield Finding("no_budget", text, Level.REFUSED)


def not_first_look(candidate: Candidate) -> Iterator[Finding]:
    """Show that the test set had been seen before, with the budget or the grant that allows this look."""
    account = candidate.budget.account
    if not account.accesses or account.is_running or _is_still_blind(candidate):
        return
    grant = paying_grant(candidate)
    if not candidate.cost:
        reason = "The same predictions are scored again, on changed labels."
    elif grant:
        reason = grant.reason
    else:
        reason = f"The test set has a budget of {counted(account.budget, 'look')}."
    text = (
        "The test set had been seen before this look, so the candidate may have been chosen with that knowledge, "
        "which no bound allows for."
    )
    yield Finding("not_first_look", text, Level.SHOWN, reason)


def rows_seen_before(candidate: Candidate) -> Iterator[Finding]:
    """Find a changed test set of which an earlier look knew some rows. A grant for those rows settles it."""
    known = candidate.budget.known
    if not known or _was_test_set_seen(candidate):
        return
    if candidate.relabelled_look or not _can_pay(candidate):
        # Those are `labels_changed` and `no_budget`, which say more.
        return
    grant = paying_grant(candidate) or _recent_grant(candidate)
    text = (
        f"The test set changed since an earlier look, which knew {share(known)} of its rows. Release on rows that "
        "are all new."
    )
    yield Finding("rows_seen_before", text, reason=grant.reason if grant else None)


def other_project(candidate: Candidate) -> Iterator[Finding]:
    """Find test rows that another project has looked at.

    Budgets are per project, so a folder that was moved or copied would otherwise start afresh on the same rows.
    """
    others = candidate.budget.other_projects
    if others:
        names = listed([quoted(name) for name in others])
        yield Finding(
            "other_project",
            f"Another project in this repository has looked at rows of this test set: {names}. If that is "
            f"this project under an earlier path, set `ledger.project: {quoted(others[0])}` to keep its looks. "
            "Otherwise release on rows of this project's own.",
        )


def local_ledger(candidate: Candidate) -> Iterator[Finding]:
    """Show that the ledger is shared with no other clone."""
    if candidate.project.ledger.branch.remote:
        return
    text = "The ledger had no remote for this look, so looks made in other clones and in CI were not counted."
    if candidate.params.ledger.remote == NO_REMOTE:
        yield Finding("local_ledger", text, Level.SHOWN, "ledger.remote is none.")
    else:
        yield Finding("local_ledger", f"{text} A git remote shares it for later looks.", Level.SHOWN)


def paying_grant(candidate: Candidate) -> Grant | None:
    """Find the grant that pays for this look, where the budget of the first look is used up."""
    account = candidate.budget.account
    grants = [grant for grant in candidate.history.of_kind(Grant) if grant.account == account.fingerprint]
    needed = account.used + candidate.cost
    allowed = account.budget - sum(grant.looks for grant in grants)
    if needed <= allowed:
        return None
    for grant in grants:
        allowed += grant.looks
        if needed <= allowed:
            return grant
    return None


def _look_that_fixed_protocol(candidate: Candidate) -> Look | None:
    """Find the first look at these predictions, on these labels or else before they were changed."""
    for look in candidate.history.of_kind(Look):
        if candidate.attempt.has_predictions_of(look):
            return look
    if candidate.is_rescoring:
        return candidate.relabelled_look
    return None


def _can_pay(candidate: Candidate) -> bool:
    return candidate.cost <= candidate.budget.account.left


def _was_test_set_seen(candidate: Candidate) -> bool:
    """Whether the project has seen this very test set, and not only some of its rows."""
    return candidate.history.account_of(candidate.attempt.test_set) is not None


def _recent_grant(candidate: Candidate) -> Grant | None:
    """Find a grant that was made since the project's last look, for a test set that knew these rows."""
    for event in reversed(candidate.history.events):
        if isinstance(event, TestSetAccess):
            return None
        if isinstance(event, Grant):
            account = candidate.history.accounts.get(event.account)
            if account and knew_rows(candidate.snapshot, account, candidate.test_rows):
                return event
    return None


def _is_still_blind(candidate: Candidate) -> bool:
    """Whether the earlier looks at this sealed test set told only "not passed", and its budget covers this one.

    Such looks leave tuning a single path, for which dividing α among the seal's looks allows.
    """
    account = candidate.budget.account
    for earlier in account.accesses:
        if not isinstance(earlier, Look) or earlier.test_set != candidate.attempt.test_set or earlier.seal is None:
            return False
        seal = parse_seal(earlier.seal)
        result = candidate.history.result_of(earlier)
        if seal.disclose != "verdict" or account.used + candidate.cost > looks_sharing_risk(seal.budget):
            return False
        if result and not result.withheld:
            return False
    return True


def _first_budget(account: Account) -> Budget:
    first = account.accesses[0]
    if first.until_fail:
        return UNTIL_FAIL
    return first.budget


def _is_resealed(candidate: Candidate) -> bool:
    """Whether the test set is new, although all of its rows were in a sealed one before."""
    if _was_test_set_seen(candidate):
        return False
    status = candidate.budget
    return status.known == 1 and status.account.accesses[-1].seal is not None


def _why_no_budget(candidate: Candidate) -> Iterator[str]:
    """Yield the sentences that say why no look is left."""
    account = candidate.budget.account
    latest = account.accesses[-1]
    yield (
        f"The test set has no look left for this candidate: {account.used:,} of {account.budget:,} used, the last "
        f"by {latest.author} on {latest.when[:10]}."
    )
    if candidate.cost > 1:
        yield (
            "It needs 2 looks, since its baseline, lower guesses and gated scores included, is neither that of the "
            "first look nor a candidate released on these rows. With one of those as the baseline it needs 1."
        )
    if _is_resealed(candidate):
        yield "These rows were sealed before, and sealing them again earns no looks."
    elif not _was_test_set_seen(candidate):
        yield (
            f"The test set has changed, but {share(candidate.budget.known)} of its rows were known at an earlier "
            "look, so it shares that budget."
        )
    if latest.seal:
        yield "Its budget is set by the seal of its first look, and a grant or a waiver needs the custodian's key."
    elif candidate.params.ledger.budget != _first_budget(account):
        yield "The budget was fixed by the first look; ledger.budget in params.yaml does not change it."


def _ways_forward(candidate: Candidate) -> Iterator[str]:
    """Yield the sentences that say what can be done instead."""
    history = candidate.history
    account = candidate.budget.account
    if account.is_running:
        yield "That look has no result yet. Wait for it, or release the same candidate again to resume it."
        return
    if candidate.owner and not candidate.test_rows.seal:
        yield "Run `holdgate renew`, which makes the next test set from the rows that nobody has used."
    else:
        yield "Keep tuning on validation, and bring a test set of new rows, which has a budget of its own."
    if _is_resealed(candidate):
        pin = pin_of(account.accesses[-1].seal or "")
        yield f"Or put back the sealed folder {pin[:12]} and its pin, whose verdicts replay for free."
    elif account.looks:
        last_look = account.looks[-1]
        result = history.result_of(last_look)
        if history.is_released(last_look):
            yield "Or ship the candidate that had the last look."
        elif result:
            yield f"Or ship the candidate that had the last look despite its {result.verdict}, with {_WAIVE}."
    which = f" --test-set {account.fingerprint[:8]}" if len(history.accounts) > 1 else ""
    needed = candidate.cost - account.left
    yield f'Or allow more, on the record: `holdgate ledger grant {needed}{which} --reason "..."`.'
