"""`holdgate verify`: all that the ledger, or a signed verdict, holds about one model's bytes."""

import os
from collections.abc import Sequence
from pathlib import Path

from holdgate.config import secrets
from holdgate.config.caveats import voiding_codes
from holdgate.config.params import LedgerSettings, Params
from holdgate.errors import InputError, Refusal
from holdgate.files.digests import model_digest, model_hashes
from holdgate.ledger.accounts import History
from holdgate.ledger.branch import NO_REMOTE
from holdgate.ledger.releases import Release, find_releases, live_release, release_on
from holdgate.ledger.verdicts import caveats_of, standing_look
from holdgate.phrases import quoted
from holdgate.project.project import Project, project_params
from holdgate.release.recorded import recorded_result, require_seal
from holdgate.reports.verification import LookRecord, Verification


def verify(model: str | Path, *, params: str | Path | None = None, strict: bool = False) -> Verification:
    """Ask the ledger whether a model may ship. Name its file or folder, or its release.

    The answer is true only if it is `released`. With `strict`, a verdict that has a caveat does not count.
    """
    stated = project_params(Path(params) if params else None)
    digest = model_digest(Path(model)) if os.path.lexists(model) else None
    ledger = Project.find(stated).ledger
    snapshot = ledger.branch.read_and_share()
    history = ledger.history(snapshot)
    named = None
    if digest is None:
        named = _named_release(history, str(model))
        digest = named.model or ""

    standing = standing_look(history, digest)
    # A release that did not pass stays so, whatever its model has done under another name.
    if named and not history.is_released(named.look):
        standing = named.look
    records = []
    outcome = None
    for look in history.looks_at(digest):
        result = None
        if history.result_of(look):
            release = release_on(history, look, digest, named.name if named else None)
            result = recorded_result(snapshot, release, ledger.branch.remote)
        caveats = caveats_of(history, look, digest) if result is None else result.caveats
        records.append(LookRecord.of(look, result, caveats, stands=look == standing))
        if look == standing:
            outcome = result

    obstacle = None
    try:
        history.refuse_revoked(digest)
        if standing is None:
            raise Refusal(
                f"The ledger holds no verdict for {model} (sha256 {digest[:12]}). Use the very file that was "
                "released, or release this one with --model."
            )
        if outcome is None:
            raise Refusal(
                f"The ledger has no result for look {standing.id[:8]}. Release the same candidate to resume it."
            )
        require_seal(standing, stated)
    except Refusal as refusal:
        obstacle = refusal
    live = live_release(history)
    is_live = live is not None and live.model == digest
    return Verification(digest, records, outcome, obstacle, strict, is_live, live.name if live else None)


def verify_signed(model: Path, attestation: Path, keys: Sequence[Path], *, strict: bool) -> Verification:
    """Go by a signed verdict. It needs no git, params or network, but minds a revocation that this clone has seen."""
    from holdgate.ledger.signing import read_public_key
    from holdgate.reports.attestation import read_attestation

    hashes = model_hashes(model)
    digest = hashes.digest
    public = [read_public_key(key) for key in keys]
    pins = secrets.pins()
    records = []
    try:
        record = read_attestation(attestation, public, hashes)
        records.append(record)
        for place in (Path(), model.parent):
            # With no remote named, the ledger as fetched from any remote counts.
            Project(place, Params(ledger=LedgerSettings(remote=NO_REMOTE))).history_known_here().refuse_revoked(digest)
        if (codes := voiding_codes(record.caveats)) and not record.waiver:
            raise Refusal(
                f"This verdict was signed with the caveat {' and '.join(codes)}, and no reason for it. The key's "
                f'holder can run `holdgate ledger waive --look {record.look[:8]} --reason "..."`, and release again '
                "to sign that."
            )
        if pins and record.seal not in pins:
            raise Refusal(f"This verdict is not on the seal in {secrets.PIN}.")
    except Refusal as obstacle:
        return Verification(digest, records, obstacle=obstacle)
    return Verification(digest, records, strict=strict)


def _named_release(history: History, name: str) -> Release:
    releases = find_releases(history, name)
    if not releases:
        raise InputError(
            f"There is no model file {quoted(name)}, and no release of that name. `holdgate history` lists those."
        )
    if releases[-1].model is None:
        raise Refusal(f"{quoted(name)} was released without --model, so no file is tied to its verdict.")
    return releases[-1]
