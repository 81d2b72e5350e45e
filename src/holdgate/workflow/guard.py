"""`holdgate audit --graph`, the stage that stops any other stage from reading the test set."""

import json
from pathlib import Path

from holdgate.atomic import write_atomically
from holdgate.config.inputs import LIVE_BASELINE
from holdgate.config.params import Params
from holdgate.errors import Refusal
from holdgate.project.graph import graph_problems
from holdgate.project.stage_cache import cached_stages
from holdgate.splits.audit_report import Audit
from holdgate.splits.places import ADOPTED, OWN, TEST_SETS

_LIVE_NOTE = Path("baseline/release.json")


def audit_graph(params: Params) -> Audit:
    """The stages alone, which can be read before any has run."""
    problems = graph_problems(params.folder, params.data, cached_stages)
    renewals = sorted(file.stem for file in (params.folder / TEST_SETS).glob("*renewal.json"))
    found = Audit(rows={}, classes={}, pairs=[], problems=problems, warnings=[], renewals=renewals)
    found.relabelling = params.model_dump(mode="json", include={"map", "ignore"}, exclude_defaults=True)
    return found.without_paths([params.folder])


def note_live_release(params: Params) -> None:
    """Write down which release `baseline: live` stands for.

    DVC cannot follow the ledger. The `baseline` stage depends on this note, and so runs again after a `promote`.
    """
    note = {"release": _live_release_id(params)}
    places = ADOPTED if params.data.adopted else OWN
    write_atomically(params.folder / places.folder / _LIVE_NOTE, json.dumps(note).encode() + b"\n")


def _live_release_id(params: Params) -> str | None:
    if params.baseline != LIVE_BASELINE:
        return None
    from holdgate.ledger.releases import live_release
    from holdgate.project.project import Project

    try:
        ledger = Project(params.folder, params).ledger
        release = live_release(ledger.history(ledger.branch.known_here()))
    except Refusal:
        # Training needs no ledger. The `baseline` stage will run, and say what is wrong.
        return "unknown"
    return release.event.id if release else None
