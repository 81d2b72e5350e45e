"""The list of checks that come before a look. A release and its dry run both go through it.

A check is a function that takes the candidate and yields findings. It bears the name of their code.
"""

from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto

from holdgate.config.caveats import Caveat, Finding, obstacle_lines, sort_findings
from holdgate.errors import Refusal
from holdgate.files.local_paths import without_local_paths
from holdgate.phrases import counted
from holdgate.release import (
    baselines,
    budget,
    coverage,
    holdout,
    privacy,
    provenance,
    relabelling,
    unshared,
    validated_columns,
    validation,
)
from holdgate.release.candidate import Candidate

Check = Callable[[Candidate], Iterator[Finding]]


class When(Enum):
    """Which releases a check is for. A replay scores nothing new, so it skips the checks for a new look."""

    ALWAYS = auto()
    # A new look, or a replay that ties other model bytes to its verdict.
    NEW_MODEL = auto()
    NEW_LOOK = auto()


CHECKS: tuple[tuple[When, Check], ...] = (
    # What earlier looks have fixed, and what they have left.
    (When.ALWAYS, budget.revoked),
    (When.ALWAYS, budget.fixed_protocol),
    (When.ALWAYS, budget.name_taken),
    (When.ALWAYS, budget.resumed_baseline),
    (When.NEW_LOOK, budget.easier_elsewhere),
    (When.NEW_LOOK, budget.no_budget),
    (When.NEW_LOOK, budget.not_first_look),
    (When.NEW_LOOK, budget.rows_seen_before),
    (When.NEW_LOOK, relabelling.labels_changed),
    (When.NEW_LOOK, budget.other_project),
    (When.NEW_LOOK, budget.local_ledger),
    (When.NEW_LOOK, unshared.unshared_looks),
    # This model passed validation, and is judged as it was there.
    (When.NEW_MODEL, validation.no_validation),
    (When.ALWAYS, validation.not_validated),
    (When.ALWAYS, validation.validated_protocol),
    (When.NEW_MODEL, validation.unknown_protocol),
    (When.ALWAYS, validated_columns.validated_columns),
    (When.NEW_MODEL, validated_columns.other_columns),
    (When.NEW_LOOK, validation.own_subgroups),
    # The baseline is the right one.
    (When.NEW_LOOK, baselines.own_baseline),
    (When.NEW_MODEL, baselines.stale_baseline),
    (When.NEW_LOOK, baselines.untraced_baseline),
    # The rows were held out.
    (When.NEW_LOOK, holdout.copied_labels),
    (When.NEW_LOOK, holdout.outside_split),
    (When.NEW_LOOK, holdout.not_held_out),
    (When.NEW_LOOK, holdout.scored_before),
    (When.NEW_MODEL, holdout.open_to_stage),
    (When.NEW_LOOK, holdout.read_by_stage),
    (When.NEW_LOOK, holdout.near_duplicates),
    (When.NEW_LOOK, holdout.shared_group),
    (When.NEW_LOOK, holdout.label_in_features),
    (When.NEW_LOOK, holdout.no_ids),
    # The ledger will tell nothing of single rows.
    (When.NEW_LOOK, privacy.small_slices),
    (When.NEW_LOOK, privacy.personal_ids),
    # Every gate can be judged.
    (When.NEW_LOOK, coverage.no_bound),
    (When.NEW_LOOK, coverage.cannot_pass),
    (When.NEW_LOOK, coverage.skipped_gate),
    (When.NEW_LOOK, coverage.undeclared_classes),
    # The model, the predictions and the seal are what they are said to be.
    (When.NEW_MODEL, provenance.no_model),
    (When.NEW_MODEL, provenance.tied_by_replay),
    (When.NEW_MODEL, provenance.untraced),
    (When.NEW_MODEL, provenance.found_by_dry_run),
    (When.NEW_MODEL, provenance.uncommitted),
    (When.ALWAYS, provenance.sealed_terms),
    (When.NEW_MODEL, provenance.unpinned),
)


def run_checks(candidate: Candidate) -> list[Caveat]:
    """Run every check that applies, and give the caveats to record. All that stands in the way is refused at once."""
    applies = {
        When.ALWAYS: True,
        When.NEW_MODEL: candidate.is_new_model,
        When.NEW_LOOK: candidate.earlier_look is None,
    }
    findings: list[Finding] = []
    for when, check in CHECKS:
        if applies[when]:
            findings.extend(check(candidate))
    return refuse_or_accept(findings, candidate, "No look was spent")


def refuse_or_accept(findings: Iterable[Finding], candidate: Candidate, consequence: str) -> list[Caveat]:
    """Turn the findings into caveats, or refuse if any stands in the way. `consequence` opens the refusal."""
    obstacles, caveats = sort_findings(findings, candidate.params.accept)
    if obstacles:
        title = f"{consequence}, because of {counted(len(obstacles), 'finding')}:"
        raise Refusal("\n- ".join([title, *obstacle_lines(obstacles)]))
    # Caveats go on the ledger, which must not hold the folders of one machine.
    request = candidate.request
    paths = [*candidate.submission.paths, request.validation, request.dry_run_report, candidate.project.root]
    return [caveat.model_copy(update={"text": without_local_paths(caveat.text, paths)}) for caveat in caveats]
