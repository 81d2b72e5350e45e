"""misclassified.csv, which people open in a spreadsheet."""

import polars as pl


def misclassified_csv(rows: pl.DataFrame) -> str:
    return pl.DataFrame([_as_text(column) if column.dtype == pl.String else column for column in rows]).write_csv()


def _as_text(cells: pl.Series) -> pl.Series:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    is_formula = cells.str.contains(r"^\s*[=+\-@]") & ~cells.str.contains(r"^[+-][0-9.]+$")
    return ("'" + cells).zip_with(is_formula.fill_null(False), cells).rename(cells.name)
