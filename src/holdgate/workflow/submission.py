"""The tables of one `check` or `release`, opened and laid out."""

from dataclasses import dataclass
from pathlib import Path

from holdgate.columns.layout import Layout, lay_out
from holdgate.config.inputs import NO_BASELINE
from holdgate.config.params import Params, Split
from holdgate.errors import InputError
from holdgate.files.digests import files_digest, model_digest
from holdgate.files.options import read_options
from holdgate.files.table import Table, TableLike, open_table
from holdgate.gates.judging import judge, require_verdict
from holdgate.gates.outcome import InputFile, Outcome
from holdgate.gates.rules import check_classes, check_rules, with_needs
from holdgate.ledger.git import Git, real_folder
from holdgate.rows.contracts import Contracts, load_contract
from holdgate.rows.reading import Findings
from holdgate.summary.summary import Summary
from holdgate.workflow.project import SplitProject, split_projects


@dataclass(frozen=True)
class Submission:
    params: Params
    split: Split
    layout: Layout
    # The split projects near the files, and the one whose own split the labels are.
    nearby: list[SplitProject]
    home: SplitProject | None
    model: str | None

    def contracts(self) -> Contracts:
        folder = self.params.folder if self.params.file else None
        return Contracts(load_contract(folder, "predictions"), load_contract(folder, "labels"), self.split == "test")

    def digests(self) -> dict[str, str | None]:
        tables = {source.role: source.table for source in self.layout.sources}
        return {role: files_digest(table.files) if table.files else None for role, table in tables.items()}

    def judged(self, findings: Findings, summary: Summary, digests: dict[str, str | None], budget: int = 1) -> Outcome:
        check_classes(self.params, findings.classes)
        outcome = judge(self.params, summary, split=self.split, budget=budget)
        inputs = {
            source.role: InputFile(
                name=source.table.name, sha256=digests[source.role], rows=rows, columns=source.parts()
            )
            for source, rows in zip(self.layout.sources, findings.heights, strict=True)
        }
        provenance = {
            "inputs": inputs,
            "model_sha256": self.model,
            "commit": Git(real_folder(self.params.folder)).commit_of("HEAD"),
            "warnings": [*self.params.warnings, *outcome.warnings, *findings.warnings],
        }
        return outcome.model_copy(update=provenance)


def submitted(
    params: Params, split: Split, predictions: TableLike, labels: TableLike = None, baseline: TableLike = None
) -> Submission:
    """Check the gates, open the tables and find their columns. `labels` and `baseline` default to the params."""
    params = with_needs(params).model_copy(update={"group": params.group or params.data.group})
    labels = params.labels if labels is None else labels
    baseline = params.baseline if baseline is None else baseline
    check_rules(params, baseline_stated=baseline is not None)
    if isinstance(baseline, str):
        baseline = None if baseline == NO_BASELINE else baseline.replace("{split}", split)
    if params.gates or split == "test":
        require_verdict(params, has_baseline=baseline is not None)

    options = read_options(params)
    ours = open_table(predictions, options, "the table of predictions")
    true, theirs = (
        None if source is None else open_table(source, options, name)
        for source, name in ((labels, "the table of labels"), (baseline, "the baseline"))
    )
    files = [table.files[0] for table in (true, ours, theirs) if table and table.files]
    nearby = split_projects([*files, params.folder, Path()])
    home = next((project for project in nearby if true and _is_split_of(project, true)), None)
    if home:
        params = with_manifest(params, home)
    layout = lay_out(ours, true, theirs, params)
    if home and not layout.by_id:
        raise InputError(
            f"Predictions for a split need its ids, in a column named '{home.manifest.id}', to show that they "
            "cover exactly its rows. Copy that column from the features."
        )
    return Submission(params, split, layout, nearby, home, model_digest(Path(params.model)) if params.model else None)


def _is_split_of(project: SplitProject, labels: Table) -> bool:
    return [file.resolve() for file in labels.files] in ([project.file("validation")], [project.file("test")])


def with_manifest(params: Params, project: SplitProject) -> Params:
    manifest = project.manifest
    data = params.data.model_copy(update={"label": manifest.label, "id": manifest.id})
    known = {"classes": params.classes or tuple(manifest.classes), "group": params.group or manifest.group}
    return params.model_copy(update={"data": data, **known})
