"""A data set whose rows have any number of labels, brought to one column that names each row's set of them."""

from collections import Counter
from dataclasses import replace

import polars as pl

from holdgate.columns.multilabel import as_sets
from holdgate.config.label_sets import labels_in
from holdgate.errors import InputError
from holdgate.files.header import TRUTH_NAMES
from holdgate.files.label_lists import as_marks, sets_of_marks
from holdgate.files.table import Table
from holdgate.phrases import listed, quoted

# What the column is called that is made from a column of 0 and 1 for each label.
MADE = "labels"


def marks_of(table: Table, label: str | None, classes: tuple[str, ...]) -> list[str]:
    """The column for each class, if the table has those in place of a column of lists."""
    columns = [table.find(name) for name in classes]
    has_lists = any(map(table.find, [label] if label else [*TRUTH_NAMES, MADE]))
    return [] if has_lists or not all(columns) else list(filter(None, columns))


def with_label_sets(table: Table, label: str | None, classes: tuple[str, ...]) -> Table:
    if not (columns := marks_of(table, label, classes)):
        return as_sets(table, column, classes) if (column := table.find(label)) else table
    frame = pl.concat(table.batches(table.head.columns), how="vertical_relaxed")
    marks = pl.DataFrame([as_marks(frame[column]).cast(pl.Float32) for column in columns])
    for cells in marks:
        if len(faulty := (~cells.is_in([0.0, 1.0]).fill_null(False)).arg_true() + 1):
            raise InputError(f"{table.name}: {quoted(cells.name)} is not 0 or 1 in row {listed(faulty)}. Correct it.")
    frame = frame.drop(columns).with_columns(sets_of_marks(marks.to_numpy() == 1, classes).alias(label or MADE))
    return replace(table, parts=(frame,), head=frame.head(table.head.height), conversions={})


def count_labels(sets: pl.Series) -> Counter[str]:
    """The rows that have each label."""
    found: Counter[str] = Counter()
    for name, rows in sets.drop_nulls().rename("set").value_counts().iter_rows():
        found.update(dict.fromkeys(labels_in(name), rows))
    return found


def rarest_labels(sets: pl.Series) -> pl.Series:
    """For each row, the label that a split is likeliest to lack. It is empty for a row without any."""
    rows = count_labels(sets)
    rarest = {name: min(labels_in(name), key=rows.__getitem__, default="") for name in sets.unique()}
    return sets.replace_strict(rarest)
