"""A data set read whole, with numbers as numbers, for splitting and training."""

from collections.abc import Collection

import polars as pl

from holdgate.files.cells import MISSING_WORDS, THOUSANDS, as_numbers, decimal_marks
from holdgate.files.header import is_index
from holdgate.files.table import Table, refuse_unused_options


def read_whole(table: Table, as_written: Collection[str | None] = ()) -> pl.DataFrame:
    """Every column but a row index. Those in `as_written`, such as the id and the label, are not retyped."""
    if table.header:
        refuse_unused_options([table])
    columns = [name for name in table.head.columns if name in as_written or not is_index(name)]
    frame = pl.concat(table.batches(columns), how="vertical_relaxed", rechunk=True)
    text = [column for column in frame if column.dtype == pl.String and column.name not in as_written]
    if table.separator in (None, ","):
        return frame.with_columns(_retyped(column, decimal_comma=False) for column in text)
    marks = {column.name: decimal_marks(column.to_frame()) for column in text}
    return frame.with_columns(_retyped(column, _has_decimal_comma(column, marks, table.separator)) for column in text)


def _has_decimal_comma(cells: pl.Series, marks: dict[str, set[str]], separator: str | None) -> bool | None:
    """None where a mark may stand for thousands, as in `1,179` beside `0.5`. `marks` are each column's certain ones."""
    text, own = cells.str.strip_chars(), marks[cells.name]
    unclear = set(text.filter(text.str.contains(THOUSANDS)).str.extract("([.,])").unique())
    if not unclear:
        return "," in own
    # Semicolons are what spreadsheets write where the comma is decimal.
    decimal = own or set().union(*marks.values()) or (unclear if separator == ";" else {"."})
    return None if unclear != (decimal if len(decimal) == 1 else {"."}) else "," in own | unclear


def _retyped(cells: pl.Series, decimal_comma: bool | None) -> pl.Series:
    text = cells.str.strip_chars().replace("", None)
    if decimal_comma is None:
        return text
    present = text.filter(~text.str.to_lowercase().is_in(list(MISSING_WORDS)))
    # A postcode keeps its leading zero, and a long serial number its last digits.
    if as_numbers(present, decimal_comma).has_nulls() or present.str.contains(r"^(0[0-9]|-?[0-9]{16})").any():
        return text
    if present.str.contains(r"^-?[0-9]+$").all():
        return text.cast(pl.Int64, strict=False)
    return as_numbers(text, decimal_comma).fill_nan(None)
