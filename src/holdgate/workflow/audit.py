"""`holdgate audit`, on any files or on a project's own splits."""

from collections.abc import Sequence
from dataclasses import replace

from holdgate.config.params import Params
from holdgate.errors import InputError
from holdgate.files.digests import files_digest
from holdgate.files.shard import ReadOptions
from holdgate.files.table import open_table
from holdgate.splits.dataset import Columns, read_datasets, with_shared_features
from holdgate.splits.graph import graph_problems
from holdgate.splits.leakage import Audit, audit
from holdgate.splits.manifest import SPLIT_FILES, read_manifest


def audit_files(files: Sequence[str], columns: Columns, max_duplicates: float, encoding: str) -> Audit:
    """Each file against those before it, so the training set comes first."""
    if len(set(files)) < max(2, len(files)):
        raise InputError("Name two or more different files to compare, the training set first.")
    options = ReadOptions(encoding, tuple(filter(None, vars(columns).values())))
    sets = read_datasets([open_table(file, options) for file in files], columns)
    return audit(with_shared_features(sets), max_duplicates)


def audit_project(params: Params) -> Audit:
    """The splits as they are on disk, and the stages that could reach them."""
    manifest = read_manifest(params.folder)
    tables = [replace(open_table(params.folder / file, ReadOptions()), name=name) for name, file in SPLIT_FILES.items()]
    sets = read_datasets(tables, Columns(manifest.label, manifest.id, manifest.group))
    found = audit(sets, params.split.max_duplicates, manifest.classes)
    found.problems += [
        f"{table.files[0]} was changed after the split. Run `dvc repro -f split`."
        for table in tables
        if files_digest(table.files) != manifest.splits[table.name].sha256
    ]
    found.problems += graph_problems(params.folder, params.data)
    return found


def audit_graph(params: Params) -> Audit:
    """The stages alone, which can be read before any has run."""
    return Audit(rows={}, classes={}, pairs=[], problems=graph_problems(params.folder, params.data), warnings=[])
