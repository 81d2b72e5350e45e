"""`holdgate verify`: all that the ledger holds about one model's bytes."""

from pathlib import Path

from holdgate.config.params import Params
from holdgate.files.digests import model_digest
from holdgate.ledger.verdicts import caveats_of, standing_look
from holdgate.reports.verification import Record, Verification
from holdgate.workflow.looks import recorded_result
from holdgate.workflow.project import open_ledger


def verify(model: Path, params: Params) -> Verification:
    digest, ledger = model_digest(model), open_ledger(params)
    snapshot = ledger.branch.read()
    history = ledger.history(snapshot)
    records = []
    for look in history.looks_at(digest):
        result = recorded_result(snapshot, look, ledger.branch.remote, digest) if history.result_of(look) else None
        records.append(Record(look, result, caveats_of(history, look, digest) if result is None else result.caveats))
    standing = standing_look(history, digest)
    return Verification(str(model), digest, records, next((one for one in records if one.look == standing), None))
