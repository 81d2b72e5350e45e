"""A data set read whole, with numbers as numbers, for splitting and training."""

from collections.abc import Collection

import polars as pl

from holdgate.files.cells import MISSING_WORDS, as_numbers
from holdgate.files.header import is_index
from holdgate.files.table import Table


def read_whole(table: Table, as_written: Collection[str | None] = ()) -> pl.DataFrame:
    """Every column but a row index. Those in `as_written`, such as the id and the label, are not retyped."""
    columns = [name for name in table.head.columns if name in as_written or not is_index(name)]
    frame = pl.concat(table.batches(columns), how="vertical_relaxed", rechunk=True)
    text = [column for column in frame if column.dtype == pl.String and column.name not in as_written]
    return frame.with_columns(_retyped(column, table.decimal_comma) for column in text)


def _retyped(cells: pl.Series, decimal_comma: bool) -> pl.Series:
    text = cells.str.strip_chars().replace("", None)
    present = text.filter(~text.str.to_lowercase().is_in(list(MISSING_WORDS)))
    # A postcode keeps its leading zero, and a long serial number its last digits.
    if as_numbers(present, decimal_comma).has_nulls() or present.str.contains(r"^(0[0-9]|-?[0-9]{16})").any():
        return text
    if present.str.contains(r"^-?[0-9]+$").all():
        return text.cast(pl.Int64, strict=False)
    return as_numbers(text, decimal_comma).fill_nan(None)
