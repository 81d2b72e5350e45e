"""Splitting around a test set that is fixed. Rows that would have joined it wait in a reserve, unused."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from holdgate.config.data import Splitting
from holdgate.config.params import Params
from holdgate.files.stored_frame import StoredFrame
from holdgate.frozen import frozen
from holdgate.phrases import counted
from holdgate.rows.hashing import Hashes, row_hashes
from holdgate.splits.assignment import assign_names, joined_splits, row_ids, split_keys, stable
from holdgate.splits.dataset import Dataset
from holdgate.splits.periods import times_of

Mask = NDArray[np.bool_]


@frozen
class FixedTestSet:
    """Hashes of row ids. `used` are rows that were seen or trained on, and that no test set may have again."""

    test: Hashes
    used: Hashes


def test_pool(main: Dataset, given: Mapping[str, Dataset]) -> Dataset:
    """The rows that a test set is taken from."""
    return given.get("test", main)


def id_hashes(rows: Dataset) -> Hashes:
    """Hash the ids that the rows have in a split, as the ledger keeps them."""
    return row_hashes(row_ids(rows))


def with_whole_groups(rows: Dataset, chosen: Mask) -> Mask:
    """The chosen rows, and all others of their groups. Without groups or ids, equal rows are a group."""
    frame = pl.DataFrame({"key": split_keys(rows), "chosen": chosen})
    return frame.select(pl.col("chosen").any().over("key")).to_series().to_numpy()


def drawn_for_test(rows: Dataset, settings: Splitting) -> Mask:
    """The rows that a hash would hold out. Unlike a stratified draw, that does not change as the data grow."""
    return (stable(split_keys(rows), {"test": settings.test}, settings.seed) == "test").to_numpy()


def split_around(
    main: Dataset, given: Mapping[str, Dataset], params: Params, fixed: FixedTestSet
) -> tuple[dict[str, Dataset], list[str]]:
    """All three splits, with just the fixed rows as the test set. With notes of the rows that are left out."""
    pool = test_pool(main, given)
    hashes = id_hashes(pool)
    is_used = with_whole_groups(pool, np.isin(hashes, fixed.used))
    is_test = np.isin(hashes, fixed.test)
    would_join = np.ones_like(is_test)
    if "test" not in given:
        would_join = _would_join(pool, params, is_test)
    if not is_test.any():
        # The data were replaced, so the test set is chosen anew.
        is_test = would_join & ~is_used
    waits = (with_whole_groups(pool, is_test) | (would_join & ~is_used)) & ~is_test
    rest = pool.frame.filter(~is_test & ~waits)

    notes = []
    if waits.any():
        notes.append(
            f"The test set is fixed, so {counted(int(waits.sum()), 'row')} wait in reserve for `holdgate renew`."
        )
    if "test" not in given:
        main = replace(main, frame=rest)
    elif params.data.adopted and rest.height:
        notes.append(f"Left out {counted(rest.height, 'retired row')} of the test file, which you may now train on.")
    elif rest.height:
        main = _with_retired(main, replace(pool, frame=rest))
    given = {**given, "test": pool.only(is_test)}
    names, left_out = _train_or_validation(main, given, params)
    return joined_splits(main, names, given), notes + left_out


def _would_join(pool: Dataset, params: Params, is_test: Mask) -> Mask:
    """Mark the rows that would be test rows, if the test set were not fixed."""
    if params.split.method != "time":
        return drawn_for_test(pool, params.split)
    if not is_test.any():
        return (assign_names(pool, {}, params)[0] == "test").fill_null(False).to_numpy()
    # No model may train on a row that is later than its test set.
    (times,) = times_of([pool], params.data.date_order)
    return (times >= times.filter(is_test).min()).to_numpy()


def _with_retired(main: Dataset, retired: Dataset) -> Dataset:
    """Add a given test file's retired rows to the training data, unless the team has moved them there already."""
    is_new = ~np.isin(id_hashes(retired), id_hashes(main))
    rows = retired.frame.filter(is_new).select(main.frame.columns)
    return replace(main, frame=StoredFrame.concat([main.frame, rows]))


def _train_or_validation(rest: Dataset, given: Mapping[str, Dataset], params: Params) -> tuple[pl.Series, list[str]]:
    """Divide what is not held out, so that validation keeps its share of all rows."""
    settings = params.split
    if params.data.test:
        return assign_names(rest, given, params)
    of_the_rest = settings.model_copy(
        update={"validation": settings.validation / (1 - settings.test), "test_from": None}
    )
    if settings.method != "stable" or "validation" in given:
        return assign_names(rest, given, params.model_copy(update={"split": of_the_rest}))
    # A row stays where the hash has always put it. Only those that it would hold out are drawn again.
    keys = split_keys(rest)
    names = stable(keys, {"test": settings.test, "validation": settings.validation}, settings.seed)
    again = stable("retired " + keys, {"validation": of_the_rest.validation}, settings.seed)
    return again.zip_with(names == "test", names), []
