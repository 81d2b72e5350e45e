"""A table that names image files: which column holds the names, which file each means, and what its labels are."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from holdgate.config.label_sets import label_set, labels_in
from holdgate.config.names import class_name, column_key
from holdgate.errors import InputError
from holdgate.files.cells import as_ids, as_numbers
from holdgate.files.folders import valid_text
from holdgate.files.header import ID_NAMES, TRUTH_NAMES, is_index
from holdgate.files.images import IMAGE, IMAGE_ENDINGS, IMAGE_PATH
from holdgate.files.label_lists import as_label_sets, as_marks, sets_of_marks
from holdgate.files.table import Table
from holdgate.frozen import frozen
from holdgate.phrases import counted, listed, quoted

LABEL = "label"
_USUAL_NAME = re.compile(r"(image|img|photo|picture|file|)_?(file|filename|name|path|id|)s?")


@frozen
class Labelled:
    """Image files, by their paths from a folder, and a row of `cells` for each. `answers` are the labels' columns."""

    files: list[Path]
    cells: pl.DataFrame
    answers: list[str]


class ImageNames:
    """The images in a folder, by every name that a table may give them: with or without folders and ending."""

    def __init__(self, folder: Path, files: Sequence[Path]) -> None:
        self.folder = folder
        self._top = _spelling(folder.resolve().name).lower()
        self._exact = {_spelling(file.as_posix()): file for file in files}
        self._loose: dict[str, list[Path]] = {}
        for name, file in self._exact.items():
            parts = [self._top, *name.lower().split("/")]
            for start in range(len(parts)):
                tail = "/".join(parts[start:])
                self._loose.setdefault(tail, []).append(file)
                self._loose.setdefault(tail.removesuffix(file.suffix.lower()), []).append(file)

    def meant_by(self, cell: str | None) -> list[Path]:
        """Give every file that a cell may mean."""
        name = _spelling(cell or "").removeprefix("./")
        if name in self._exact:
            return [self._exact[name]]
        # A path may start above the folder, also on another machine.
        _, top, below = f"/{name.lower()}".rpartition(f"/{self._top}/")
        return self._loose.get(name.lower()) or self._loose.get(top[1:] + below, [])


def _spelling(name: str) -> str:
    return unicodedata.normalize("NFC", valid_text(name)).replace("\\", "/")


def column_of_names(table: Table, names: ImageNames) -> str | None:
    """Find the column that names the images. Row numbers may fit their names too, so a doubt is an error."""
    label = _label_column(table)
    found: dict[str, list[list[Path]]] = {}
    with_endings = []
    for column in table.head:
        if column.name == label or column.dtype.is_nested() or column.dtype == pl.Binary:
            continue
        cells = as_ids(column).drop_nulls()
        meant = [names.meant_by(cell) for cell in cells]
        is_numbers = not as_numbers(cells).has_nulls()
        if not any(meant) or (is_numbers and not _has_usual_name(column.name)):
            continue
        found[column.name] = meant
        if any(cell.lower().endswith(IMAGE_ENDINGS) for cell in cells):
            with_endings.append(column.name)
    columns = with_endings or list(found)
    if len(columns) > 1:
        columns = [name for name in columns if _has_usual_name(name)] or columns
    if any(found[name] != found[columns[0]] for name in columns):
        raise InputError(
            f"{table.name}: each of {listed([*map(quoted, columns)])} names images in {valid_text(names.folder)}. "
            "Keep only the column of the images that are labelled."
        )
    return next(iter(columns), None)


def _has_usual_name(column: str) -> bool:
    return bool(column) and _USUAL_NAME.fullmatch(column_key(column)) is not None


def read_labelled(table: Table, column: str, names: ImageNames) -> Labelled:
    """Give the file that each row names, with the row's other cells. The images' ids take the place of its own."""
    frame = pl.concat(table.batches(table.head.columns), how="vertical_relaxed")
    cells = as_ids(frame[column])
    files = _files(table, cells, names)
    stated = {table.find(name) for name in table.options.names}
    replaced = [name for name in frame.columns if name in (column, "id", IMAGE, IMAGE_PATH)]
    replaced += [name for name in frame.columns if name not in stated and _is_bookkeeping(frame[name], cells)]
    frame = frame.drop(pl.selectors.by_name(replaced))
    labelled = _with_labels(table, Labelled(files, frame, []))
    if table.options.images.multilabel and len(labelled.answers) == 1 and len(set(files)) < len(files):
        return _with_united_labels(labelled, table.options.images.classes)
    return labelled


def _is_bookkeeping(column: pl.Series, names: pl.Series) -> bool:
    """An id, or the image's name once more, which may show its class."""
    if is_index(column.name) or column_key(column.name) in ID_NAMES:
        return True
    if column.dtype != pl.String or not _has_usual_name(column.name):
        return False
    return all(cell and (cell in name or name in cell) for cell, name in zip(column, names, strict=True))


def _files(table: Table, cells: pl.Series, names: ImageNames) -> list[Path]:
    meant = [names.meant_by(cell) for cell in cells]
    missing = [f"{quoted(cells[row] or '')} in row {row + 1}" for row, files in enumerate(meant) if not files]
    if missing:
        raise InputError(
            f"{table.name}: {quoted(cells.name)} names {counted(len(missing), 'image')} that "
            f"{valid_text(names.folder)} lacks: {listed(missing, 3)}. Fetch them, or remove those rows."
        )
    for row, files in enumerate(meant):
        if len(files) > 1:
            raise InputError(
                f"{table.name}: {quoted(cells[row])} in row {row + 1} may be any of "
                f"{listed([*map(valid_text, files)], 3)}. Write each image's whole path from "
                f"{valid_text(names.folder)}, with its ending."
            )
    return [files[0] for files in meant]


def _label_column(table: Table) -> str | None:
    stated = table.options.images.label
    if stated:
        return table.find(stated)
    return next(filter(None, map(table.find, TRUTH_NAMES)), None)


def _with_labels(table: Table, labelled: Labelled) -> Labelled:
    """Find the labels' column, or make it from a column of 0 and 1 for each class. Without either there is none."""
    options = table.options.images
    label = _label_column(table)
    if label in labelled.cells.columns:
        return replace(labelled, answers=[label])
    declared = [column for column in map(table.find, options.classes) if column in labelled.cells.columns]
    if not declared or len(declared) < len(options.classes):
        stated = {table.find(name) for name in table.options.names}
        columns = [name for name in labelled.cells.columns if name not in stated]
    elif options.multilabel:
        # These are read as in any other table, with what `map` and `ignore` say of their cells.
        return replace(labelled, answers=declared)
    else:
        columns = declared
    marks = pl.DataFrame([as_marks(labelled.cells[name]).cast(pl.Float64) for name in columns])
    if len(columns) < 2 or not all(cells.is_in([0.0, 1.0]).fill_null(False).all() for cells in marks):
        return labelled
    labels = _labels_of_marks(table, marks)
    cells = labelled.cells.drop(pl.selectors.by_name(columns))
    return Labelled(labelled.files, pl.DataFrame([*cells, labels.alias(LABEL)]), [LABEL])


def _labels_of_marks(table: Table, marks: pl.DataFrame) -> pl.Series:
    classes = [class_name(name) for name in marks.columns]
    is_set = marks.to_numpy() == 1
    if table.options.images.multilabel:
        return sets_of_marks(is_set, classes)
    odd = pl.Series(is_set.sum(axis=1) != 1).arg_true() + 1
    if len(odd):
        raise InputError(
            f"{table.name} gives no label, or several, in row {listed(odd)}. If an image may have any number of "
            "labels, give --multilabel. Otherwise correct those rows."
        )
    return pl.Series(classes).gather(is_set.argmax(axis=1))


def _with_united_labels(labelled: Labelled, classes: tuple[str, ...]) -> Labelled:
    """Make one row of each image that has a row for each of its labels."""
    (label,) = labelled.answers
    sets = as_label_sets(labelled.cells[label], classes)
    labels: dict[Path, list[str]] = {}
    first_rows: dict[Path, int] = {}
    for row, file in enumerate(labelled.files):
        labels.setdefault(file, []).extend(labels_in(sets[row]))
        first_rows.setdefault(file, row)
    united = pl.Series(label, [label_set(names) for names in labels.values()])
    return Labelled(list(labels), labelled.cells[list(first_rows.values())].with_columns(united), [label])
