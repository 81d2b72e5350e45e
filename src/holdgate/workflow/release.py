"""`holdgate release`: the one way to a score on the test set, and its dry run."""

import os
from collections.abc import Callable

from holdgate.config.caveats import Caveat, is_guaranteed, unneeded_acceptances
from holdgate.config.secrets import SIGNING_KEY
from holdgate.gates.chance import Chance, chance_of_pass
from holdgate.ledger.releases import release_on
from holdgate.ledger.verdicts import caveats_of, other_verdicts
from holdgate.release.attest import attest, verdict_signer
from holdgate.release.candidate import Candidate
from holdgate.release.checks import run_checks
from holdgate.release.record import record_look, record_name, record_result
from holdgate.release.recorded import recorded_result
from holdgate.release.relabelling import keep_labels
from holdgate.release.scoring import score
from holdgate.release.unshared import note_if_unshared
from holdgate.reports.evidence import gather_evidence
from holdgate.reports.preview import Preview
from holdgate.reports.result import Result

# It is shown what a new look would cost, and raises unless the answer is yes.
Confirm = Callable[[Callable[[], Preview]], None]


def release(candidate: Candidate, confirm: Confirm | None) -> Result:
    """Run the checks, refuse or record the look, score, record the result, and sign it."""
    signer = verdict_signer()
    # A sealed test set gives the key with which its custodian vouches for the look.
    custodian = candidate.test_set.unlock(dry_run=False)
    ledger = candidate.project.ledger.signed_by(custodian, signer)
    caveats = run_checks(candidate)
    if confirm and candidate.earlier_look is None:
        confirm(lambda: _preview(candidate, caveats))

    candidate = record_look(ledger, candidate, caveats)
    look = candidate.earlier_look
    assert look is not None
    note_if_unshared(candidate, look)
    scored = None
    warnings: list[str] = []
    if candidate.history.result_of(look):
        candidate, warnings = record_name(ledger, candidate, look)
    else:
        scored = score(candidate, look)
        candidate = record_result(ledger, candidate, look, scored)
        keep_labels(candidate)

    recorded_release = release_on(candidate.history, look, candidate.attempt.model, candidate.request.metadata.name)
    result = recorded_result(candidate.snapshot, recorded_release, ledger.branch.remote, replayed=scored is None)
    attestation = None
    if signer and not result.exit_code:
        attestation = attest(result, candidate, look, signer, scored)
    elif SIGNING_KEY in os.environ and not result.exit_code:
        warnings.append(f"{SIGNING_KEY} is empty, so this verdict is not signed. Set it, and release again for free.")
    if scored is not None:
        warnings += unneeded_acceptances(candidate.params.accept, result.caveats)
    return Result.of(result, attestation=attestation, warnings=[*result.warnings, *warnings])


def dry_run(candidate: Candidate) -> Preview:
    """Take every step before the look, and none after. It raises whatever the release would."""
    verdict_signer()
    candidate.test_set.unlock(dry_run=True)
    return _preview(candidate, run_checks(candidate))


def _preview(candidate: Candidate, checked_caveats: list[Caveat]) -> Preview:
    """Say what a release would cost and show, given the caveats that the checks have found."""
    history = candidate.history
    look = candidate.earlier_look
    model = candidate.attempt.model
    warnings = list(candidate.params.warnings)
    chance = Chance(value=None, threats=[], left_out=[], draws=0)
    if look:
        account = history.accounts[look.account]
        caveats = [*caveats_of(history, look, model), *checked_caveats]
    else:
        account = candidate.budget.account
        caveats = [*checked_caveats, *other_verdicts(history, None, model)]
        warnings += unneeded_acceptances(candidate.params.accept, caveats)
        if candidate.validation:
            report = candidate.validation.report
            chance = chance_of_pass(candidate.attempt.protocol, report, len(candidate.rows), account.sharing_risk)
    split = None
    if candidate.owner and candidate.owner.manifest:
        split = gather_evidence(candidate.params, None, candidate.owner.manifest)
    return Preview(
        cost=candidate.cost,
        left=account.left,
        until_fail=account.is_running,
        is_first=not account.accesses,
        replay=look.id if look else None,
        guaranteed=is_guaranteed(caveats),
        caveats=list(dict.fromkeys(caveats)),
        chance=chance.value,
        threats=chance.threats,
        chance_without=chance.left_out,
        warnings=warnings,
        unchecked=candidate.test_set.unchecked(),
        model_sha256=model,
        predictions_sha256=candidate.attempt.candidate.predictions,
        just_predicted=candidate.was_just_predicted,
        split=split,
    )
