"""A project's data as `split` reads them, and their division into the three splits."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from holdgate.config.params import Params
from holdgate.errors import InputError
from holdgate.files.image_folders import open_data
from holdgate.files.options import ReadOptions, read_options
from holdgate.files.seal import is_sealed, seal_text_of
from holdgate.files.table import Table, open_table
from holdgate.files.typed_columns import require_typed_columns
from holdgate.frozen import frozen
from holdgate.project.project import Project
from holdgate.project.test_sets import TestSetRecord, last_seen
from holdgate.rows.contracts import load_contract
from holdgate.splits.assignment import assign_splits
from holdgate.splits.columns import Columns
from holdgate.splits.dataset import Dataset
from holdgate.splits.reading import enforce, read_datasets
from holdgate.splits.reserve import drawn_for_test, id_hashes, split_around, test_pool


@frozen
class SourceData:
    """`given` are the labelled splits that come in files of their own. `tables` has a sealed test set too."""

    tables: dict[str, Table]
    main: Dataset
    given: dict[str, Dataset]


def read_source(params: Params, prepared: Path | None) -> SourceData:
    """Read the files that `data` names, or what `prepare` made of them, and hold them to the contract."""
    tables = _tables(params, prepared)
    is_test_sealed = seal_text_of(params) is not None
    labelled = {part: table for part, table in tables.items() if not (is_test_sealed and part == "test")}
    sets = read_datasets(list(labelled.values()), Columns.stated_in(params), params.classes)
    enforce(load_contract(params.folder, "dataset"), sets, params.classes)
    main = sets[0]
    if not main.features and not main.columns.id:
        raise InputError(f"{main.name} has neither features nor ids. Add a column that tells its rows apart.")
    return SourceData(tables, main, dict(zip(list(labelled)[1:], sets[1:], strict=True)))


def divide(project: Project, source: SourceData) -> tuple[dict[str, Dataset], list[str]]:
    """The three splits, with notes of rows left out. A test set that has had a look keeps just the rows it had."""
    params = project.params
    record = TestSetRecord(project.root)
    fixed = record.read()
    seen = last_seen(project)
    if seen is not None and fixed and np.isin(seen, np.append(fixed.test, fixed.used)).any():
        # The record knows of that look already.
        seen = None
    if fixed and seen is None:
        return split_around(source.main, source.given, params, fixed)

    splits, notes = assign_splits(source.main, source.given, params)
    pool = test_pool(source.main, source.given)
    if seen is not None:
        hashes = id_hashes(pool)
        is_seen = np.isin(hashes, seen)
        is_unchanged = np.array_equal(np.sort(id_hashes(splits["test"])), np.sort(hashes[is_seen]))
        if is_seen.any() and (fixed or not is_unchanged):
            # Stratifying may have trained on rows that the hash would now hold back.
            used = drawn_for_test(pool, params.split) & project.trained_rows.holds_ids(pool) & ~is_seen
            fixed = record.add(seen, hashes[used], "look")
    if fixed:
        return split_around(source.main, source.given, params, fixed)
    return splits, notes


def _tables(params: Params, prepared: Path | None) -> dict[str, Table]:
    if params.data.path is None:
        raise InputError(f"{params.place} names no data. Add `data: {{path: FILE, label: COLUMN}}`.")
    tables = {}
    for part, file in params.data.files().items():
        if part != "test" and is_sealed(params.folder / file):
            raise InputError(f"{file} is sealed, so it can only be the test set. Name it as data.test.")
        if prepared:
            table = open_table(prepared / f"{part}.parquet", ReadOptions())
            tables[part] = replace(table, name=f"{file} (as prepared)")
        else:
            tables[part] = open_data(params.folder / file, read_options(params))
    if not prepared:
        require_typed_columns(tables["data"], params.data)
    return tables
