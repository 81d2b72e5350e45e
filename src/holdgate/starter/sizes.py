"""How large the test set's classes will be, which decides what the starter gates can ask."""

import math
import os
from collections.abc import Mapping
from pathlib import Path

import polars as pl

from holdgate.config.names import column_key
from holdgate.config.params import Params
from holdgate.errors import InputError
from holdgate.files.cells import as_numbers, as_text
from holdgate.files.image_folders import open_data
from holdgate.files.options import read_options
from holdgate.files.seal import is_sealed, parse_seal, read_seal_text
from holdgate.frozen import frozen
from holdgate.splits.columns import Columns
from holdgate.splits.dataset import Dataset
from holdgate.splits.reading import read_datasets

# With fewer, a good model too often misses the bound on one class's recall, or on the average over all classes.
_ENOUGH_FOR_A_FLOOR = 50
_ENOUGH_FOR_AN_AVERAGE = 100
_TOLERATED_RISK = 0.05


@frozen
class ClassSizes:
    """The test rows of each class: counted if `is_exact`, and otherwise expected of a random split."""

    rows: Mapping[str, float]
    is_exact: bool = True
    # A bound adds one wrong group, or one heavy wrong row, and so this many average rows count as one.
    rows_per_unit: float = 1

    @property
    def can_bound_each_class(self) -> bool:
        return min(self.rows.values()) / self.rows_per_unit >= _ENOUGH_FOR_A_FLOOR

    @property
    def can_bound_average(self) -> bool:
        """Macro F1 needs two rows of every class, and is as uncertain as its thinnest classes make it."""
        sizes = self.rows.values()
        if min(sizes) < 2:
            return False
        # The Poisson chance that a class gets no row or one.
        risk = sum(math.exp(-size) * (1 + size) for size in sizes)
        if not self.is_exact and risk > _TOLERATED_RISK:
            return False
        as_if_even = len(sizes) ** 2 / sum(1 / size for size in sizes)
        return as_if_even / self.rows_per_unit >= _ENOUGH_FOR_AN_AVERAGE


def expected_class_sizes(stated: Params, folder: Path) -> ClassSizes | None:
    """From the files in `stated.data`, whose paths start from `folder`. None where they are not there to be read."""
    paths = {part: Path(os.path.normpath(folder.absolute() / file)) for part, file in stated.data.files().items()}
    test = paths.get("test")
    if test is None:
        return _sizes(_read(paths.get("data"), stated), stated, stated.split.test)
    if not is_sealed(test):
        return _sizes(_read(test, stated), stated, share=None)
    rows = _read(paths.get("data"), stated)
    seal = parse_seal(read_seal_text(test))
    if rows is None or rows.frame.is_empty():
        return ClassSizes(dict.fromkeys(seal.classes, seal.rows / len(seal.classes)), is_exact=False)
    # A seal hides its classes' sizes, so they are taken to be in the proportions of the team's own rows.
    return _sizes(rows, stated, seal.rows / rows.frame.height)


def _read(path: Path | None, stated: Params) -> Dataset | None:
    if path is None or not path.exists():
        return None
    try:
        (rows,) = read_datasets([open_data(path, read_options(stated))], Columns.stated_in(stated), stated.classes)
    except InputError:
        # The project is still worth writing. Its `split` reads the same file, and names the fault.
        return None
    return rows


def _sizes(rows: Dataset | None, stated: Params, share: float | None) -> ClassSizes | None:
    """`share` is the test set's size as a multiple of these rows, or None where they are the test set."""
    if rows is None:
        return None
    counted = rows.class_sizes()
    if not counted:
        return None
    sizes = {label: size * (share or 1) for label, size in counted.items()}
    return ClassSizes(sizes, is_exact=share is None, rows_per_unit=_rows_per_unit(rows, stated))


def _rows_per_unit(rows: Dataset, stated: Params) -> float:
    """The rows of the largest group, or the most that a row outweighs the average row of its class."""
    groups = rows.part(rows.columns.group)
    if groups is not None:
        return float(groups.unique_counts().to_numpy().max())
    names = {column_key(name): name for name in rows.frame.columns}
    if not stated.weight or column_key(stated.weight) not in names:
        return 1
    weights = rows.frame[names[column_key(stated.weight)]]
    weighed = pl.DataFrame({"label": rows.part(rows.columns.label), "weight": as_numbers(as_text(weights))})
    ratios = weighed.group_by("label").agg(ratio=pl.col("weight").max() / pl.col("weight").mean())
    return float(ratios["ratio"].fill_nan(1).fill_null(1).to_numpy().max())
