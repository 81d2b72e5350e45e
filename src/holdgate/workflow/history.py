"""`holdgate history`: every release and what is live, from the ledger alone."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from holdgate.gates.outcome import REPORT_FORMATS, Outcome, Part
from holdgate.ledger.accounts import History
from holdgate.ledger.branch import Snapshot
from holdgate.ledger.events import Look, Promotion
from holdgate.ledger.releases import Release, live_release, releases_of
from holdgate.ledger.verdicts import caveats_of, standing_look
from holdgate.project.project import Project, project_params
from holdgate.release.recorded import note_of
from holdgate.reports.evidence import parsed_evidence
from holdgate.reports.hidden import reveal
from holdgate.reports.history import Figures, PastRelease, Promoted, ReleaseHistory
from holdgate.reports.outline import limits_by_metric
from holdgate.reports.standing import NO_RESULT, WAIVED, standing_word
from holdgate.reports.stored import parsed_report


class _ReportKeys(Figures):
    """The keys of a stored report that the history needs. Its name in the ledger vouches for its content."""

    format: int
    rules: dict[str, Any]
    withheld: bool = False


class _EvidenceKeys(Part):
    format: int
    validation: Figures | None


@dataclass
class _Stored:
    """What the ledger's files hold about one look."""

    validation: Figures | None = None
    test: Figures | None = None
    limits: dict[str, set[float]] = field(default_factory=dict)


def history(*, params: str | Path | None = None) -> ReleaseHistory:
    """Ask the ledger for every release of this project, and for the one that is `live`. It spends no look."""
    ledger = Project.find(project_params(Path(params) if params else None)).ledger
    snapshot = ledger.branch.read_and_share()
    events = ledger.history(snapshot)
    releases = releases_of(events)
    live = live_release(events)
    stored = {look.id: _Stored() for look in events.of_kind(Look)}
    _read_validations(snapshot, events, stored)
    _read_reports(snapshot, events, stored)
    _read_ended_runs(snapshot, events, stored)
    return ReleaseHistory(
        project=events.project,
        live=live.name if live else None,
        releases=[_past_release(events, release, stored[release.look.id], live) for release in releases],
        promotions=_promotions(events, releases),
    )


def _read_validations(snapshot: Snapshot, events: History, stored: dict[str, _Stored]) -> None:
    files = {look.id: look.evidence for look in events.of_kind(Look) if look.evidence}
    for look, content in zip(files, snapshot.read_each(list(files.values())), strict=True):
        try:
            stored[look].validation = _EvidenceKeys.model_validate_json(content).validation
        except ValidationError:
            # The whole parse upgrades it, or says what is wrong with it.
            validation = parsed_evidence(content).validation
            stored[look].validation = _figures(validation) if validation else None


def _read_reports(snapshot: Snapshot, events: History, stored: dict[str, _Stored]) -> None:
    results = {look.id: events.result_of(look) for look in events.of_kind(Look)}
    files = {look: result.report for look, result in results.items() if result}
    for look, content in zip(files, snapshot.read_each(list(files.values())), strict=True):
        report = _report_keys(content)
        stored[look].limits = limits_by_metric(report.rules)
        if not report.withheld:
            stored[look].test = _figures(report)


def _report_keys(content: bytes) -> _ReportKeys | Outcome:
    """Parsing all of a report takes several times as long, and is left for one that is not as expected."""
    try:
        keys = _ReportKeys.model_validate_json(content)
    except ValidationError:
        keys = None
    if keys and keys.format in REPORT_FORMATS:
        return keys
    return parsed_report(content, "A report in the ledger")


def _read_ended_runs(snapshot: Snapshot, events: History, stored: dict[str, _Stored]) -> None:
    """A PASS that was hidden has its figures once the end of its run has published the key."""
    looks = []
    files = []
    for look in events.of_kind(Look):
        result = events.result_of(look)
        if result and result.hidden and events.accounts[look.account].keys:
            looks.append(look)
            files.append(result.hidden)
    for look, content in zip(looks, snapshot.read_each(files), strict=True):
        whole = reveal(content, events.accounts[look.account].keys)
        if whole is not None:
            stored[look.id].test = _figures(whole)


def _figures(report: Figures | Outcome) -> Figures:
    return Figures.model_construct(rows=report.rows, metrics=report.metrics, classes=report.classes)


def _past_release(events: History, release: Release, stored: _Stored, live: Release | None) -> PastRelease:
    look = release.look
    event = release.event
    result = events.result_of(look)
    waiver = events.waiver_of(look)
    revocation = events.revocation_of(release.model)
    verdict = result.verdict if result else None
    standing = standing_word(
        verdict or NO_RESULT,
        revoked=revocation is not None,
        overruled=(verdict == "PASS" or waiver is not None) and not _stands(events, release),
        waived=waiver is not None,
    )
    return PastRelease(
        name=release.name,
        verdict=verdict,
        standing=standing,
        released=standing in ("PASS", WAIVED),
        live=live is not None and event.id == live.event.id,
        model=release.model,
        id=event.id,
        who=event.author,
        when=event.when,
        commit=event.commit,
        run=event.run,
        look=look.id,
        replay_of=None if event is look else Release(look, look).name,
        test_set=look.test_set,
        baseline=look.protocol.baseline_name,
        caveats=caveats_of(events, look, release.model),
        waiver=note_of(waiver) if waiver else None,
        revoked=note_of(revocation) if revocation else None,
        validation=stored.validation,
        test=stored.test,
        limits=stored.limits,
    )


def _stands(events: History, release: Release) -> bool:
    """Whether its own look releases it, and no other look at the same model says otherwise."""
    standing = standing_look(events, release.model) if release.model else None
    return events.is_released(release.look) and events.is_released(standing or release.look)


def _promotions(events: History, releases: list[Release]) -> list[Promoted]:
    places = {release.event.id: place for place, release in enumerate(releases)}
    found = []
    before = -1
    for event in events.of_kind(Promotion):
        if event.release in places:
            place = places[event.release]
            name = releases[place].name
            found.append(Promoted(name=name, who=event.author, when=event.when, rollback=place < before))
            before = place
    return found
