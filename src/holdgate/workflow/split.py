"""`holdgate split`, and reading a data set for the stages around it."""

import hashlib
import io
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import polars as pl

from holdgate.atomic import write_atomically
from holdgate.columns.layout import find_id
from holdgate.config.params import Params
from holdgate.errors import InputError, Refusal
from holdgate.files.cells import as_numbers
from holdgate.files.header import TRUTH_NAMES
from holdgate.files.options import read_options
from holdgate.files.table import Table, TableLike, open_table
from holdgate.files.whole import read_whole
from holdgate.rows.contracts import load_contract
from holdgate.splits.assignment import assign_splits
from holdgate.splits.dataset import Columns, Dataset, enforce, read_datasets
from holdgate.splits.leakage import Audit, audit
from holdgate.splits.manifest import MANIFEST, SPLIT_FILES, TEST_FEATURES, Manifest, manifest_of
from holdgate.workflow.project import memory_of


def read_table(source: TableLike, params: Params | None = None) -> pl.DataFrame:
    """A table in any form that Holdgate reads. Numbers become numbers, but for the id, label and group."""
    params = params or Params()
    table = open_table(source, read_options(params))
    labels = [params.data.label] if params.data.label else TRUTH_NAMES
    id_column = find_id(table, None, params.data.id)
    return read_whole(table, [id_column, *map(table.find, [*labels, params.data.group])])


def split(params: Params, prepared: Path | None) -> Manifest:
    """Write the three splits and their manifest. If they leak, write nothing."""
    tables = _tables(params, prepared)
    stated = Columns(params.data.label, params.data.id, params.data.group)
    main, *others = sets = read_datasets(list(tables.values()), stated, params.classes)
    enforce(load_contract(params.folder, "dataset"), sets, params.classes)
    if not main.features and not main.columns.id:
        raise InputError(f"{main.name} has neither features nor ids. Add a column that tells its rows apart.")
    splits = assign_splits(main, dict(zip(list(tables)[1:], others, strict=True)), params.split)
    if empty := [name for name, rows in splits.items() if rows.frame.is_empty()]:
        raise InputError(
            f"{main.name} has too few rows or groups: {' and '.join(empty)} would be empty. Add data, or use "
            "`split.method: stratified`."
        )
    found = audit(list(splits.values()), params.split.max_duplicates, params.classes)
    if found.problems:
        raise Refusal(*found.problems)
    if params.split.method == "stable" and _is_numbered_by_row(main):
        found.warnings.append(
            f"The ids in {main.name} look like row numbers. If rows are added, removed or sorted and then numbered "
            "again, test rows drift into training. Use ids that stay with their rows, or drop the column."
        )

    return _write(params, splits, found)


def _tables(params: Params, prepared: Path | None) -> dict[str, Table]:
    if params.data.path is None:
        raise InputError(f"{params.place} names no data. Add `data: {{path: FILE, label: COLUMN}}`.")
    tables = {}
    for part, file in params.data.files().items():
        source = prepared / f"{part}.parquet" if prepared else params.folder / file
        table = open_table(source, read_options(params))
        tables[part] = replace(table, name=f"{file} (as prepared)") if prepared else table
    return tables


def _is_numbered_by_row(rows: Dataset) -> bool:
    if rows.columns.group or (ids := rows.part(rows.columns.id)) is None:
        return False
    numbers = as_numbers(ids)
    return not numbers.has_nulls() and numbers[0] in (0, 1) and bool((numbers.diff() == 1).all())


def _write(params: Params, splits: Mapping[str, Dataset], found: Audit) -> Manifest:
    """However this is cut off, no rows are on disk unremembered, and no test labels without their manifest."""
    test = splits["test"]
    files = {SPLIT_FILES[name]: _parquet(rows.frame) for name, rows in splits.items()}
    files[TEST_FEATURES] = _parquet(test.frame.drop(pl.selectors.by_name(test.columns.label or "")))
    digests = {name: hashlib.sha256(files[SPLIT_FILES[name]]).hexdigest() for name in splits}
    manifest = manifest_of(splits, digests, found)
    if memory := memory_of(params, params.folder):
        memory.remember({digests[name]: rows for name, rows in splits.items() if rows is not test})
    for path in files:
        (params.folder / path).unlink(missing_ok=True)
    for path, content in {MANIFEST: manifest.model_dump_json(indent=1).encode(), **files}.items():
        write_atomically(params.folder / path, content)
    return manifest


def _parquet(frame: pl.DataFrame) -> bytes:
    frame.write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()
