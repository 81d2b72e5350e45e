"""A candidate for release: all that can be known of it without scoring, so that a mistake costs no look."""

import os
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from holdgate.columns.source import Source
from holdgate.config.params import Params
from holdgate.errors import InputError, Refusal
from holdgate.evaluation.baselines import Baseline, find_baseline
from holdgate.evaluation.inputs import Submission
from holdgate.evaluation.resolution import largest_known
from holdgate.frozen import frozen
from holdgate.gates.outcome import Outcome
from holdgate.gates.rules import check_classes, gated_top_k
from holdgate.ledger import policy
from holdgate.ledger.accounts import BudgetStatus, History
from holdgate.ledger.branch import Snapshot
from holdgate.ledger.events import Look, PredictionDigests
from holdgate.ledger.overlap import TestRows, find_budget_status
from holdgate.project.project import Project
from holdgate.project.recipe import Recipe, present_recipe
from holdgate.project.split import ProjectSplit, split_with_file, splits_near
from holdgate.release.metadata import Metadata
from holdgate.release.sealed import open_sealed, refuse_system_files
from holdgate.release.test_set import FeaturesAlone, TestSet
from holdgate.release.validation_report import Validation, at_validated_threshold, read_validation
from holdgate.reports.preview import Preview, read_preview
from holdgate.rows.fingerprints import Fingerprints, fingerprint
from holdgate.rows.reading import Reader, Rows
from holdgate.splits.manifest import Manifest


@frozen
class Request:
    """What `holdgate release` was given."""

    params: Params
    predictions: str
    metadata: Metadata
    validation: Path | None = None
    # What a dry run found where the project's stages ran, for a job that has only the key.
    dry_run_report: Path | None = None
    dry_run: bool = False


@frozen
class Candidate:
    """A model's predictions, with the test set and the ledger. It is what every check is given.

    Nothing in it pairs a prediction with a true label.
    """

    request: Request
    project: Project
    test_set: TestSet
    # The project whose test set this is, if any.
    owner: ProjectSplit | None
    validation: Validation | None
    baseline: Baseline
    dry_run_report: Preview | None
    # The opened tables with their resolved params; their rows, validated and joined; and digests of those rows.
    submission: Submission
    rows: Rows
    prints: Fingerprints
    # What the ledger knows the test set by, and what it knows the predictions and the protocol by.
    test_rows: TestRows
    attempt: policy.Attempt
    # The ledger, as last read.
    snapshot: Snapshot

    @property
    def params(self) -> Params:
        return self.submission.params

    @property
    def validation_report(self) -> Outcome | None:
        return self.validation.report if self.validation else None

    @property
    def owner_manifest(self) -> Manifest | None:
        """The manifest of the split that made this test set, if one did."""
        return self.owner.manifest if self.owner else None

    @property
    def predictions(self) -> Source:
        """The table of the model's predictions, with the part that each of its columns plays."""
        return self.submission.layout.sources[0]

    @cached_property
    def history(self) -> History:
        return self.project.ledger.history(self.snapshot)

    @cached_property
    def earlier_look(self) -> Look | None:
        """The look that these predictions have had, which a release would replay."""
        return policy.earlier_look(self.history, self.attempt)

    @property
    def is_new_model(self) -> bool:
        """Whether the ledger has yet to tie these model bytes to a look at these predictions."""
        if self.earlier_look is None:
            return True
        return self.attempt.model is not None and self.attempt.model not in self.history.models_of(self.earlier_look)

    @cached_property
    def budget(self) -> BudgetStatus:
        """The account that a look would draw on. Changing the labels of the same rows earns no new one."""
        status = find_budget_status(self.snapshot, self.history, self.test_rows, self.params.ledger.budget)
        if self.relabelled_look:
            return replace(status, account=self.history.accounts[self.relabelled_look.account], known=1)
        return status

    @cached_property
    def relabelled_look(self) -> Look | None:
        """The last look at these very rows, if it had other labels and none has had these."""
        if self.test_rows.seal or self.history.account_of(self.attempt.test_set):
            return None
        looks = [look for look in self.history.of_kind(Look) if not look.seal]
        same_predictions = [look for look in looks if look.candidate.predictions == self.attempt.candidate.predictions]
        same_ids = [look for look in looks if self.test_rows.has_ids_of(look)]
        matching = same_predictions or same_ids
        if matching:
            return matching[-1]
        return None

    @property
    def is_rescoring(self) -> bool:
        """Whether these predictions had their look before the labels were changed."""
        return self.relabelled_look is not None and self.relabelled_look.candidate == self.attempt.candidate

    @cached_property
    def recipe(self) -> Recipe | None:
        """How the project's release stage makes these predictions from this model, if it does."""
        if self.owner_manifest is None or not self.params.model:
            return None
        recipe = present_recipe(self.project, self.owner_manifest)
        if recipe is None:
            return None
        stage_model = self.project.root / recipe.model
        if stage_model.resolve() != Path(self.params.model).resolve():
            return None
        return recipe

    @cached_property
    def cost(self) -> int:
        """How many looks a release would spend."""
        if self.earlier_look:
            return 0
        account = self.budget.account
        if account.is_running:
            # Whatever the baseline, a look in a run shows only whether it passed.
            return 1
        looks = 0
        if not self.is_rescoring:
            looks += 1
        if self.baseline.live is None and not policy.is_free_baseline(self.history, account, self.attempt):
            looks += 1
        return looks

    @cached_property
    def was_just_predicted(self) -> bool:
        """Whether this run made the predictions from the model. DVC deletes a stage's outs before it runs it."""
        if self.dry_run_report:
            return self.dry_run_report.just_predicted
        running = _stage_name(os.environ.get("DVC_STAGE", ""))
        files = self.predictions.table.files
        if not running or not self.params.model or not files:
            return False
        model = Path(self.params.model).resolve()
        stages = [stage for stage in self.project.stages if _stage_name(stage.name) == running]
        return any(stage.reads(model) and stage.writes(files[0].resolve()) for stage in stages)

    def at(self, snapshot: Snapshot) -> "Candidate":
        """Give the same candidate against a ledger that may have moved on. If it has not, this is the same object."""
        if snapshot.lines.keys() == self.snapshot.lines.keys():
            return self
        return replace(self, snapshot=snapshot)


def read_candidate(request: Request, reader: Reader) -> Candidate:
    """Resolve the protocol, validate the rows, and read the ledger. Nothing is scored, and no look is recorded."""
    stated = request.params
    baseline_file = stated.baseline
    if baseline_file:
        baseline_file = baseline_file.replace("{split}", "test")
    refuse_system_files(request.predictions, baseline_file)

    # What the params leave out comes from validation and from the test set.
    test_set = _find_test_set(request)
    validation = None
    validated_protocol = None
    if request.validation:
        validation = read_validation(request.validation)
        validated_protocol = validation.protocol
    params = test_set.resolve(stated, validated_protocol)
    largest = largest_known(params, test_set.manifest, test_set.least_protocol, validated_protocol)
    baseline = find_baseline(params.baseline, params, "test", test_set.split)
    submission = test_set.open(params, request.predictions, baseline.file)
    submission = replace(submission, known=largest | baseline.in_protocol)
    submission = at_validated_threshold(validation, submission)

    # Validate and join the rows, and take their digests.
    rows = test_set.read(submission, reader)
    submission.require_unchanged()
    check_classes(params, params.classes or rows.findings.met)
    gated_depth = max(gated_top_k(params), default=0)
    shown_depth = max(params.top_k, default=0)
    prints = fingerprint(rows, [gated_depth, shown_depth], params.gated_columns())

    # Find the project, and describe the attempt as its ledger will know it.
    owner = test_set.owner(submission, prints)
    project = Project(owner.root, params) if owner else Project.find(params)
    test_rows = test_set.known_by(rows, prints, owner)
    baseline_digests = None
    if submission.protocol.baseline:
        baseline_digests = _digests(prints, "baseline", shown_depth)
    attempt = policy.Attempt(
        test_set=test_rows.fingerprint,
        candidate=_digests(prints, "predictions", gated_depth),
        shown=_digests(prints, "predictions", shown_depth).ranking,
        baseline=baseline_digests,
        model=submission.model,
        protocol=submission.protocol,
        validated=validation is not None,
        conditions=prints.conditions,
    )
    return Candidate(
        request=request,
        project=project,
        test_set=test_set,
        owner=owner,
        validation=validation,
        baseline=baseline,
        dry_run_report=_dry_run_report(request.dry_run_report, attempt),
        submission=submission,
        rows=rows,
        prints=prints,
        test_rows=test_rows,
        attempt=attempt,
        snapshot=_read_ledger(project, dry_run=request.dry_run),
    )


def _read_ledger(project: Project, *, dry_run: bool) -> Snapshot:
    branch = project.ledger.branch
    if dry_run:
        return branch.read()
    return branch.share()


def _find_test_set(request: Request) -> TestSet:
    """Open the kind of test set that --labels names. In a sealed project, its test split leads to its seal."""
    params = request.params
    if params.labels is None:
        raise InputError("A release needs the test labels. Name their file with --labels.")
    split = split_with_file(params.labels, "test")
    if split and split.manifest and split.manifest.seal:
        sealed = open_sealed(params.folder / (params.data.test or params.labels), split)
        if sealed is None or sealed.text != split.manifest.seal:
            stage = "holdgate_split" if params.data.adopted else "prepare"
            raise Refusal(f"data.test is not the sealed test set that was split. Run `dvc repro --force {stage}`.")
        return sealed
    sealed = open_sealed(params.labels)
    if sealed:
        nearby = splits_near([Path(params.labels), params.folder, Path()])
        owners = [project for project in nearby if project.manifest and project.manifest.seal == sealed.text]
        return replace(sealed, split=owners[0] if owners else None)
    if split and request.dry_run and not Path(params.labels).exists():
        return FeaturesAlone(params.labels, split)
    return TestSet(params.labels, split)


def _stage_name(address: str) -> str:
    """Take `score` out of a stage's address, such as `release/dvc.yaml:score`."""
    _, _, name = address.rpartition(":")
    return name


def _digests(prints: Fingerprints, role: str, depth: int) -> PredictionDigests:
    """Give the digests of the predictions or of the baseline, with a ranking that goes to this depth."""
    ranking = None
    if depth:
        ranking = prints.guesses[role, depth]
    return PredictionDigests(prints.guesses[role, 0], ranking, prints.scores.get(role))


def _dry_run_report(path: Path | None, attempt: policy.Attempt) -> Preview | None:
    """Read the output of a dry run, and refuse it unless it is about this model and these predictions."""
    if path is None:
        return None
    preview = read_preview(path)
    if preview.model_sha256 != attempt.model or preview.predictions_sha256 != attempt.candidate.predictions:
        raise Refusal(f"{path} is about another model, or other predictions. Run the dry run again on these.")
    return preview
