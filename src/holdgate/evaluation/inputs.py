"""The tables of one `check` or `release`, opened and laid out."""

import json
import os
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import field, replace
from functools import cached_property
from pathlib import Path

from holdgate.columns.answers import commonest_unanswered
from holdgate.columns.layout import Layout, Role, Source, lay_out
from holdgate.columns.left_out import refuse_partial_test_set
from holdgate.config.inputs import LIVE_BASELINE, NO_BASELINE
from holdgate.config.params import Params
from holdgate.config.protocol import Protocol
from holdgate.config.rules import Split
from holdgate.config.thresholds import Threshold
from holdgate.errors import InputError, Refusal
from holdgate.evaluation.baselines import find_baseline
from holdgate.evaluation.resolution import largest_known, resolve
from holdgate.files.digests import files_digest, model_digest, model_files
from holdgate.files.local_paths import portable, without_local_paths
from holdgate.files.options import read_options
from holdgate.files.seal import is_sealed, parse_seal
from holdgate.files.table import TableLike, open_table
from holdgate.frozen import frozen
from holdgate.gates.judging import judge
from holdgate.gates.limits import missing_limits
from holdgate.gates.outcome import Answer, InputFile, Outcome, Written
from holdgate.gates.rules import check_classes, check_rules, needs_of, require_verdict
from holdgate.ledger.git import Git, real_folder
from holdgate.phrases import printable
from holdgate.project.split import ProjectSplit, split_with_file, splits_near
from holdgate.rows.contracts import Contracts, load_contract
from holdgate.rows.reading import Findings
from holdgate.summary.summary import Summary

_Digests = dict[str, str | None]


@frozen
class Submission:
    """The opened tables of one evaluation, with its resolved params and what is known of its project."""

    params: Params
    split: Split
    layout: Layout
    # The split projects near the files, and the one whose own split the labels are.
    nearby: list[ProjectSplit]
    home: ProjectSplit | None
    model: str | None
    _stamps: list[tuple[int, int]]
    # The files are hashed while they are parsed.
    _hashing: Future[_Digests]
    # Where the threshold is a rule: what it picked on validation, for each model.
    picked: Mapping[Role, Threshold | None] = field(default_factory=dict)
    # Fields of the protocol that the project knows: its largest group and heaviest row, and its live release.
    known: Mapping[str, object] = field(default_factory=dict)

    def at(self, picked: Mapping[Role, Threshold | None]) -> "Submission":
        """The submission at the thresholds that a rule has picked."""
        return replace(self, layout=self.layout.cut_at(picked), picked=picked)

    @property
    def digests(self) -> _Digests:
        return self._hashing.result()

    @property
    def paths(self) -> list[str | Path | None]:
        """The files and folders that a warning or a finding may name."""
        tables = [source.table.name for source in self.layout.sources]
        shard_folders = {file.parent for file in _files_of(self.layout)}
        projects = [project.root for project in self.nearby]
        return [*tables, *shard_folders, *projects, self.params.labels, self.params.model, self.params.file]

    @cached_property
    def protocol(self) -> Protocol:
        """The resolved params' part in a verdict, with what only the tables' columns could settle."""
        baseline = next((source for source in self.layout.sources if source.role == "baseline"), None)
        # A column for each label declares those labels, so that none can be left out later.
        settled = {"classes": self.layout.classes, "baseline": baseline is not None, **self.known}
        if self.picked:
            settled["threshold"] = self.picked["predictions"]
            settled["threshold_rule"] = self.params.threshold
            settled["baseline_threshold"] = self.picked.get("baseline") if baseline else None
        return Protocol.of(self.params, **settled)

    def contracts(self) -> Contracts:
        folder = self.params.folder if self.params.file else None
        return Contracts(load_contract(folder, "predictions"), load_contract(folder, "labels"), self.split == "test")

    def times_written(self) -> Written | None:
        """When the model and the predictions were written, where both are files."""
        files = self.layout.sources[0].table.files
        if not self.params.model or not files:
            return None
        model = max(file.stat().st_mtime for file in model_files(Path(self.params.model)))
        return Written(model=model, predictions=min(file.stat().st_mtime for file in files))

    def strangers(self, split: Split) -> list[ProjectSplit]:
        """The projects nearby, but for one of which the labels are plainly this split."""
        digest = self.digests[self.layout.labelled.role] if self.home else None
        return [
            project
            for project in self.nearby
            if not (project.manifest and project.manifest.splits[split].sha256 == digest)
        ]

    def require_unchanged(self) -> None:
        """Raise if a file has changed since it was opened, as its digest would then be of other rows."""
        self._hashing.result()
        if _stamps(self.layout) != self._stamps:
            raise InputError("A file changed while it was being read. Wait until it is written, and run this again.")

    def _unanswered(self, source: Source) -> list[Answer]:
        """The commonest answers that named no class. An answer is a row, and so a test report has none."""
        if self.split == "test" or source.role != "predictions":
            return []
        return [Answer(text=text, rows=rows) for text, rows in commonest_unanswered(source)]

    def judge(self, findings: Findings, summary: Summary, protocol: Protocol, budget: int = 1) -> Outcome:
        """Judge the summary, and note which files, model and commit it came from."""
        check_classes(self.params, findings.classes)
        baseline = next((source for source in self.layout.sources if source.role == "baseline"), None)
        baseline_scores: tuple[str, ...] = ()
        if baseline and baseline.scores:
            baseline_scores = baseline.scores.classes
        outcome = judge(
            protocol,
            summary,
            top_k=self.params.top_k,
            asked=self.params.metric,
            split=self.split,
            budget=budget,
            baseline_scores=baseline_scores,
        )
        inputs = {
            source.role: InputFile(
                name=printable(portable(source.table.name)),
                sha256=self.digests[source.role],
                rows=rows,
                columns=source.parts(),
                left_out=dict(source.left_out),
                unknown_cells=findings.unknown_cells if source.truth else 0,
                unanswered=self._unanswered(source),
            )
            for source, rows in zip(self.layout.sources, findings.heights, strict=True)
        }
        warnings = [*self.params.warnings, *outcome.warnings, *findings.warnings]
        paths = self.paths
        provenance = {
            "inputs": inputs,
            "model_sha256": self.model,
            "commit": Git(real_folder(self.params.folder)).commit_of("HEAD"),
            "warnings": [printable(without_local_paths(warning, paths)) for warning in warnings],
        }
        return outcome.model_copy(update=provenance)


def submit(stated: Params, predictions: TableLike, labels: TableLike = None, baseline: TableLike = None) -> Submission:
    """Resolve the params of a validation, and open its tables. `labels` and `baseline` default to the params."""
    if labels is None:
        labels = stated.labels
    if isinstance(labels, str | os.PathLike) and is_sealed(Path(labels)):
        raise Refusal(
            f"{labels} is sealed, and only `holdgate release` scores it, since that records the look. After `holdgate "
            "ledger open`, the key's holder can decrypt its labels.age with `age`, and check against that."
        )
    home = split_with_file(labels, "validation", "test")
    manifest = home.manifest if home else None
    budget = None
    if manifest and manifest.seal:
        budget = parse_seal(manifest.seal).budget
    params = resolve(stated, "validation", manifest=manifest, budget=budget)
    known = largest_known(params, manifest)
    if baseline is None or (isinstance(baseline, str) and baseline == LIVE_BASELINE):
        # Test labels that were opened have the test set's baseline.
        split: Split = "test" if split_with_file(labels, "test") else "validation"
        chosen = find_baseline(baseline or params.baseline, params, split, home)
        baseline = chosen.file
        known |= chosen.in_protocol
    submission = replace(open_tables(params, "validation", home, predictions, labels, baseline), known=known)
    problems = missing_limits(submission.protocol, "validation")
    if problems:
        raise InputError(*problems)
    return submission


def open_tables(
    params: Params,
    split: Split,
    home: ProjectSplit | None,
    predictions: TableLike,
    labels: TableLike,
    baseline: TableLike,
) -> Submission:
    """Check the gates of resolved params, open the tables and find their columns."""
    check_rules(params, baseline_stated=baseline is not None)
    if isinstance(baseline, str):
        baseline = None if baseline == NO_BASELINE else baseline.replace("{split}", split)
    if params.gates or split == "test":
        require_verdict(params, has_baseline=baseline is not None)

    options = read_options(params)
    if params.multilabel:
        predictions, labels, baseline = map(_with_lists_in_cells, (predictions, labels, baseline))
    of_a_model = replace(options, may_be_scores=not (params.pred or params.scores))
    candidate_table = open_table(predictions, of_a_model, "the table of predictions")
    labels_table = None if labels is None else open_table(labels, options, "the table of labels")
    baseline_table = None if baseline is None else open_table(baseline, of_a_model, "the baseline")
    files = [table.files[0] for table in (labels_table, candidate_table, baseline_table) if table and table.files]
    nearby = splits_near([*files, params.folder, Path()])
    layout = lay_out(candidate_table, labels_table, baseline_table, params, needs_of(params))
    if home and split == "test":
        refuse_partial_test_set(layout.labelled)
    if home and not layout.by_id:
        raise InputError(
            f"Predictions for a split need its ids, in a column named '{home.columns.id}', to show that they "
            "cover exactly its rows. Copy that column from the features."
        )
    model = None
    if params.model:
        model = _digest_of_model(Path(params.model))
    stamps = _stamps(layout)
    background = ThreadPoolExecutor(1)
    hashing = background.submit(_digests, layout)
    background.shutdown(wait=False)
    return Submission(params, split, layout, nearby, home, model, stamps, hashing)


def _digest_of_model(path: Path) -> str:
    digest = model_digest(path)
    if not any(file.stat().st_size for file in model_files(path)):
        raise InputError(f"The model {path} is empty, as after a save that failed. Save it again.")
    return digest


def _with_lists_in_cells(source: TableLike) -> TableLike:
    """Write each row's list of labels as JSON, since NumPy makes no array of lists of unequal length."""
    if isinstance(source, dict):
        return {name: _with_lists_in_cells(column) for name, column in source.items()}
    if isinstance(source, list | tuple) and all(isinstance(row, list | tuple | set | frozenset) for row in source):
        return [json.dumps(list(row), default=lambda number: number.item()) for row in source]
    return source


def _files_of(layout: Layout) -> list[Path]:
    return [file for source in layout.sources for file in source.table.files]


def _stamps(layout: Layout) -> list[tuple[int, int]]:
    return [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, _files_of(layout))]


def _digests(layout: Layout) -> _Digests:
    digests: _Digests = {}
    for source in layout.sources:
        files = source.table.files
        digests[source.role] = files_digest(files) if files else None
    return digests
