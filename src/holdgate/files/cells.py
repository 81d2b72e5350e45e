"""What a cell means, whichever type the file gave it: a label, an id or a number."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from holdgate.config.names import class_name
from holdgate.errors import InputError

MISSING_WORDS = frozenset({"na", "n/a", "nan", "none", "null", "<na>", "#n/a"})
# A number whose mark could as well be a decimal one.
THOUSANDS = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"


def as_text(values: pl.Series) -> pl.Series:
    if values.dtype == pl.Boolean:
        return values.replace_strict({True: "True", False: "False"}, return_dtype=pl.String)
    if values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Duration, pl.Object):
        cells = [cell.decode(errors="replace") if isinstance(cell, bytes) else cell for cell in values.to_list()]
        return pl.Series(values.name, [None if cell is None else str(cell) for cell in cells], pl.String)
    return (values.fill_nan(None) if values.dtype.is_float() else values).cast(pl.String)


def as_labels(values: pl.Series, classes: tuple[str, ...] = ()) -> pl.Series:
    """Class names, and null for an empty cell. Integers index `classes`, unless those are integers too."""
    text = as_text(values)
    indexed = _by_index(classes)
    names = {cell: class_name(cell) for cell in text.unique().drop_nulls()}
    changed = {cell: new or None for cell, name in names.items() if (new := indexed.get(name, name)) != cell or not new}
    return text.replace(changed) if changed else text


@lru_cache(maxsize=4)
def _by_index(classes: tuple[str, ...]) -> dict[str, str]:
    if any(name.isdigit() and name == str(int(name)) for name in classes if name.isascii()):
        return {}
    return {str(index): name for index, name in enumerate(classes)}


def as_ids(values: pl.Series) -> pl.Series:
    """Text that is equal for equal ids, so that 17 in Parquet meets `17` or `17.0` in a CSV file."""
    text = as_text(values)
    if values.dtype.is_integer():
        return text
    text = text.str.strip_chars()
    if text.str.ends_with(".0").any():
        text = text.str.replace(r"^(-?[0-9]+)\.0$", "$1")
    return text.replace("", None) if (text == "").any() else text


def as_integer_ids(values: pl.Series) -> pl.Series:
    """Null for any id that is not a whole number in its plainest spelling, so that `007` is never taken for 7."""
    if values.dtype.is_integer():
        return values.cast(pl.Int64, strict=False)
    text = as_text(values)
    numbers = text.cast(pl.Int64, strict=False)
    # A sign, a space and a leading zero all sort before "1".
    odd = text < "1"
    return numbers.set(odd & (text != "0"), None) if odd.any() else numbers


def as_numbers(values: pl.Series, decimal_comma: bool = False) -> pl.Series:
    """Floats, and null for a cell that is not a number."""
    if values.dtype in (pl.Float32, pl.Float64):
        return values
    if values.dtype.is_numeric():
        return values.cast(pl.Float64)
    text = as_text(values).str.strip_chars()
    return (text.str.replace(",", ".", literal=True) if decimal_comma else text).cast(pl.Float64, strict=False)


def is_numeric(values: pl.Series, decimal_comma: bool = False) -> bool:
    """Whether a sample is mostly numbers. A few bad cells are for the contract to report."""
    return values.dtype.is_numeric() or 2 * as_numbers(values, decimal_comma).count() >= len(values)


def is_list(values: pl.Series) -> bool:
    """Whether a sample holds a list of numbers in each row, as a list or as text."""
    if values.dtype == pl.String:
        return bool(2 * values.str.contains(r"^\s*\[[\s\d.,eE+-]+[\s,][\s\d.,eE+-]+\]\s*$").sum() >= len(values))
    return isinstance(values.dtype, pl.List | pl.Array) and values.dtype.inner.is_numeric()


def as_lists(values: pl.Series) -> pl.Series:
    if isinstance(values.dtype, pl.List | pl.Array):
        return values.arr.to_list() if isinstance(values.dtype, pl.Array) else values
    items = as_text(values).str.extract_all(r"[^\s,\[\]]+")
    return items.list.eval(pl.element().cast(pl.Float64, strict=False))


def from_one_hot(values: pl.Series) -> pl.Series:
    """The place of the one 1 in each row's list."""
    lists = as_lists(values).list.eval(pl.element().cast(pl.Float64, strict=False))
    ones, zeros, width = lists.list.count_matches(1.0), lists.list.count_matches(0.0), lists.list.len()
    if not ((ones == 1) & (zeros > 0) & (ones + zeros == width)).fill_null(False).all() or width.n_unique() > 1:
        raise InputError(
            "it has several labels in a row. For multi-label data, give --multilabel. "
            "Otherwise give one label a row, or one 1 among zeros."
        )
    return lists.list.arg_max().alias(values.name)


def decimal_marks(frame: pl.DataFrame) -> set[str]:
    """The marks that are certainly decimal in some cell, as in `0,5` and `1.25` but not in `1,179`."""
    text = [column for column in frame if column.dtype == pl.String]
    cells = pl.concat(text, rechunk=True).str.strip_chars() if text else pl.Series(dtype=pl.String)
    marks = cells.filter(~cells.str.contains(THOUSANDS)).str.extract(r"^[-+]?[0-9]*([.,])[0-9]+([eE][-+]?[0-9]+)?$")
    return set(marks.unique().drop_nulls())


def as_matrix(batch: pl.DataFrame, columns: Sequence[str], width: int, decimal_comma: bool) -> NDArray[np.floating]:
    """Rows by classes, with NaN for a score that is missing or no number, or a list of the wrong length."""
    if len(columns) == width:
        cells = batch[list(columns)]
        if set(cells.dtypes) not in ({pl.Float32()}, {pl.Float64()}):
            cells = pl.DataFrame([as_numbers(column, decimal_comma) for column in cells])
        return cells.to_numpy(order="c")
    values = batch[columns[0]]
    if values.has_nulls() or not (isinstance(values.dtype, pl.Array) and values.dtype.size == width):
        lists = as_lists(values)
        fits = (lists.list.len() == width).fill_null(False)
        items = as_numbers(lists.filter(fits).explode()).to_numpy()[: int(fits.sum()) * width]
        matrix = np.full((len(values), width), np.nan, dtype=items.dtype)
        matrix[fits.to_numpy()] = items.reshape(-1, width)
        return matrix
    return as_numbers(values.explode()).to_numpy().reshape(-1, width)
