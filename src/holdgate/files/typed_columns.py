"""A data set with its numbers as numbers, for splitting and training.

A column's type follows from all its cells. So one that may hold numbers is read whole, while the others wait on disk.
"""

from collections.abc import Collection, Iterable
from functools import cached_property

import polars as pl

from holdgate.config.data import AS_NUMBER, Data
from holdgate.errors import InputError
from holdgate.files.cells import MISSING_WORDS, THOUSANDS, as_numbers, as_text, decimal_marks
from holdgate.files.header import is_index
from holdgate.files.image_pointers import as_pointers
from holdgate.files.numbers import KEPT_DIGITS, Reading, are_words, read_numbers
from holdgate.files.stored_frame import StoredFrame
from holdgate.files.table import Table, refuse_unused_options
from holdgate.frozen import frozen
from holdgate.phrases import quoted

_AS_TEXT = "data.text_columns (--text-column)"
_AS_NUMBERS = "data.number_columns (--number-column)"


def read_typed(
    table: Table, as_written: Collection[str | None] = (), data: Data | None = None, *, has_ids: bool = True
) -> StoredFrame:
    """Read every column but a row index. Those in `as_written`, such as the id and the label, are not retyped.

    With `data`, which says what the user knows of the columns, no column of numbers is silently left as text.
    """
    if table.header:
        refuse_unused_options([table])
    columns = [name for name in table.head.columns if name in as_written or not is_index(name)]
    frame = StoredFrame.of(map(as_pointers, table.batches(columns)))
    strings = [name for name in columns if frame.schema[name] == pl.String and name not in as_written]
    typist = _Typist(table, frame.select(strings), data, has_ids)
    text = [name for name in columns if name in typist.stated_text and name not in as_written]
    text += [name for name in strings if name not in text and typist.holds_words(name)]
    typed = frame.with_columns(typist.typed(name) for name in strings if name not in text)
    return typed.converting(dict.fromkeys(text, _as_trimmed_text))


def require_typed_columns(table: Table, data: Data) -> None:
    """Raise an error if a column that is said to be text, or numbers, is not in the data."""
    for name in data.text_columns:
        table.require(name, _AS_TEXT)
    for name in data.number_columns:
        table.require(name, _AS_NUMBERS)


@frozen
class _Typist:
    """Finds the type of each column of `written`, which has the cells that the file gave as text."""

    table: Table
    written: StoredFrame
    data: Data | None
    has_ids: bool

    @cached_property
    def stated_text(self) -> set[str | None]:
        """The columns that are text because the user says so, or because a stated format will read them as times."""
        if self.data is None:
            return set()
        names = {self.table.find(name) for name in self.data.text_columns}
        time = self.table.find(self.data.time)
        if self.data.time_format not in (None, AS_NUMBER) and time in self.written.columns:
            names.add(time)
        return names

    def holds_words(self, name: str) -> bool:
        """Whether a column is certainly text, which can be seen without holding it whole."""
        return not self._is_declared(name) and are_words(self.written.cells(name))

    def typed(self, name: str) -> pl.Series:
        """Read a whole column as numbers, if it holds those."""
        cells = self.written[name]
        decimal_comma: bool | None = False
        if self.table.separator not in (None, ","):
            decimal_comma = _has_decimal_comma(cells, self._marks_by_column, self.table.separator)
        column = _retyped(cells, decimal_comma)
        if self.data is None or column.dtype != pl.String or name == self.table.find(self.data.time):
            return column
        return self._mended(column, self.data)

    def _is_declared(self, name: str) -> bool:
        return self.data is not None and name in map(self.table.find, self.data.number_columns)

    @cached_property
    def _marks_by_column(self) -> dict[str, set[str]]:
        """Each column's certain decimal marks."""
        return {name: _marks_in(self.written.cells(name)) for name in self.written.columns}

    def _mended(self, column: pl.Series, data: Data) -> pl.Series:
        """Read a feature that a plain cast left as text, if it holds numbers such as `−5` or `1,234.5`."""
        is_declared = self._is_declared(column.name)
        # An adopted pipeline's own scripts read its files, and must be handed the cells that they know.
        if not is_declared and (data.adopted or not _may_be_numbers(column)):
            return column
        reading = read_numbers(column, lambda: self._marks(column.name, data), is_declared=is_declared)
        if reading is None:
            return column
        if reading.doubt:
            raise InputError(
                f"{self._place(column, reading)}, which {reading.doubt}. Correct it; or name the column in "
                f"{_AS_NUMBERS}, where a cell without digits is empty and 1,179 is over a thousand; "
                f"or in {_AS_TEXT}."
            )
        if data.path and not self.has_ids and not is_declared:
            raise InputError(
                f"{self._place(column, reading)}. These rows have no ids, so reading such cells as numbers can move "
                f"them to another split. Name the column in {_AS_NUMBERS} to do so, or in {_AS_TEXT} to keep "
                "the split that an earlier version made."
            )
        return _whole_if_all_are(reading.numbers)

    def _marks(self, name: str, data: Data) -> set[str]:
        """The decimal marks that the file's features show. Between commas, a column's own commas are no proof."""
        left_out = {*self.stated_text, self.table.find(data.time)}
        if self.table.separator in (None, ","):
            left_out.add(name)
        marks: set[str] = set()
        for column, own in self._marks_by_column.items():
            if column not in left_out:
                marks |= own
        if not marks and self.table.separator == ";":
            return {","}
        return marks

    def _place(self, column: pl.Series, reading: Reading) -> str:
        cell = quoted(column[reading.row])
        return f"{self.table.name}: {quoted(column.name)} holds numbers, but row {reading.row + 1} has {cell}"


def _marks_in(batches: Iterable[pl.Series]) -> set[str]:
    return {mark for cells in batches for mark in decimal_marks(cells.to_frame())}


def _may_be_numbers(column: pl.Series) -> bool:
    """A quick look that spares a column without any number the full reading."""
    return bool(column.str.contains(r"^[^\p{L}]*\d(?:[eE]?[^\p{L}])*$").any())


def _whole_if_all_are(numbers: pl.Series) -> pl.Series:
    if ((numbers == numbers.round()) & (numbers.abs() < 2**53)).all():
        return numbers.cast(pl.Int64)
    return numbers


def _as_trimmed_text(cells: pl.Series) -> pl.Series:
    return as_text(cells).str.strip_chars().replace("", None)


def _has_decimal_comma(cells: pl.Series, marks: dict[str, set[str]], separator: str | None) -> bool | None:
    """Whether a column's decimal mark is a comma. `marks` are each column's certain decimal marks.

    It is None where a mark may stand for thousands, as in `1,179` beside `0.5`.
    """
    text = cells.str.strip_chars()
    own = marks[cells.name]
    unclear = set(text.filter(text.str.contains(THOUSANDS)).str.extract("([.,])").unique())
    if not unclear:
        return "," in own
    decimal = own or set().union(*marks.values())
    if not decimal and separator == ";":
        # Semicolons are what spreadsheets write where the comma is decimal.
        decimal = unclear
    if len(decimal) != 1:
        decimal = {"."}
    if unclear != decimal:
        return None
    return "," in own | unclear


def _retyped(cells: pl.Series, decimal_comma: bool | None) -> pl.Series:
    """Turn a column of text into integers or floats, if every cell is plainly a number or missing."""
    text = _as_trimmed_text(cells)
    if decimal_comma is None:
        return text
    present = text.filter(~text.str.to_lowercase().is_in(list(MISSING_WORDS)))
    if as_numbers(present, decimal_comma).has_nulls() or present.str.contains(KEPT_DIGITS).any():
        return text
    if present.str.contains(r"^-?[0-9]+$").all():
        return text.cast(pl.Int64, strict=False)
    return as_numbers(text, decimal_comma).fill_nan(None)
