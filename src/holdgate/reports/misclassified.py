"""misclassified.csv, which people open in a spreadsheet."""

import polars as pl

from holdgate.phrases import printable_lines

_TEXT = (pl.String, pl.Categorical, pl.Enum)


def misclassified_csv(rows: pl.DataFrame) -> str:
    header = _as_text(pl.Series(rows.columns))
    cells = pl.DataFrame([_as_text(column.cast(pl.String)) if column.dtype in _TEXT else column for column in rows])
    first_line = pl.DataFrame([header.to_list()], orient="row").write_csv(include_header=False)
    return first_line + cells.write_csv(include_header=False)


def _printable(cells: pl.Series) -> pl.Series:
    """Spell out control characters, which a terminal would obey."""
    distinct = cells.unique().drop_nulls().to_list()
    changes = {cell: printable_lines(cell) for cell in distinct if printable_lines(cell) != cell}
    if not changes:
        return cells
    return cells.replace(changes)


def _as_text(cells: pl.Series) -> pl.Series:
    """Put an apostrophe before each cell that starts like a formula, so that a spreadsheet does not run it."""
    cells = _printable(cells)
    is_formula = cells.str.contains(r"^\s*[=+\-@]") & ~cells.str.contains(r"^[+-][0-9.]+$")
    return ("'" + cells).zip_with(is_formula.fill_null(False), cells).rename(cells.name)
