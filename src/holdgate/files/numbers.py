"""A column of numbers that holds cells which a plain cast cannot read: `−5`, `1,234.5` or `#DIV/0!`."""

from collections.abc import Callable, Collection, Iterable

import polars as pl

from holdgate.files.cells import MISSING_WORDS, as_numbers
from holdgate.frozen import frozen

# What a spreadsheet writes where a formula has no value, in any of its languages.
_NO_VALUE = r"^(#[¡¿]?[\p{Lu}/0_.]{2,15}[!?]|#N/?[ADVB]|#NV|#+|Err:\d{3})$"
_MINUS = r"^[−–\u2012\uff0d\ufe63] ?"
# A postcode keeps its leading zero, and a long serial number its last digits.
KEPT_DIGITS = r"^(0[0-9]|-?[0-9]{16})"
# V45, 12345-6789, 1.2.3 and 1,2,3.
_CODE = r"^(\p{L}.*\d.*|\d+([-/:]\d+)+|\d+(\.\d+){2,}|\d+(,\d{1,2}){2,})$"
_NUMBER_AND_LETTER = r"^\d+ ?\p{L}$"
# A number has at most one letter, as in 1e5, unless it is not finite.
_TWO_LETTERS = r"(?s)\p{L}.*\p{L}"
_NOT_FINITE = r"(?i)^\P{L}*(inf|infinity|nan)\P{L}*$"
_MISSING = rf"(?i)^({'|'.join(sorted(MISSING_WORDS))})$"
_LEAST_SHARE_OF_NUMBERS = 0.75
_MOST_CATEGORIES = 10


@frozen
class Reading:
    """A column as numbers, or the first cell that stands in the way."""

    numbers: pl.Series
    # The first row, from 0, that a plain cast cannot read; or that nothing can, if there is a doubt.
    row: int
    doubt: str | None = None


def read_numbers(text: pl.Series, find_marks: Callable[[], Collection[str]], *, is_declared: bool) -> Reading | None:
    """Read a column of text as numbers, or give None if it is honestly text.

    `find_marks` gives the decimal marks that the file shows.
    """
    is_missing = text.str.to_lowercase().is_in(list(MISSING_WORDS))
    cells = text.set((is_missing | text.str.contains(_NO_VALUE)).fill_null(False), None)
    if is_declared:
        cells = cells.set(~cells.str.contains(r"\d").fill_null(True), None)
    cells = _without_currency(cells).str.replace(_MINUS, "-")
    point = _with_decimal_mark(cells, ".")
    comma = _with_decimal_mark(cells, ",")
    is_number = point.is_not_null() | comma.is_not_null()
    is_stray = cells.is_not_null() & ~is_number
    if not is_declared and _is_text(cells.filter(is_number), cells.filter(is_stray)):
        return None
    if is_stray.any():
        return Reading(point, is_stray.arg_true()[0], "is not a number")
    is_odd = text.is_not_null() & ~is_missing & as_numbers(text).is_null()
    first_odd = is_odd.arg_max() or 0
    fitting = [numbers for numbers in (point, comma) if numbers.count() == cells.count()]
    if not fitting:
        fewer = min(point, comma, key=pl.Series.null_count)
        row = (fewer.is_null() & is_number).arg_true()[0]
        return Reading(point, row, "has another decimal mark than the other cells")
    marks = find_marks()
    if len(fitting) == 1 or point.equals(comma):
        if fitting[0] is comma and _may_be_lists(cells, marks) and not is_declared:
            return Reading(point, first_odd, "could be a decimal number or a list")
        return Reading(fitting[0], first_odd)
    # Each mark in the column has three digits after it.
    if set(marks) == {","}:
        return Reading(comma, first_odd)
    if set(marks) == {"."} or is_declared:
        return Reading(point, first_odd)
    if not cells.str.contains(",").any():
        return Reading(point, first_odd)
    return Reading(point, (point != comma).arg_true()[0], "could mean thousands or decimals")


def are_words(batches: Iterable[pl.Series]) -> bool:
    """Whether so many of a column's cells are words that `read_numbers` would take it for text."""
    filled = 0
    words = 0
    for batch in batches:
        filled += batch.count()
        lettered = batch.filter(batch.str.contains(_TWO_LETTERS)).str.strip_chars()
        is_word = ~lettered.str.contains(f"(?:{_NOT_FINITE})|(?:{_MISSING})|(?:{_NO_VALUE})")
        words += int(is_word.sum())
    return filled - words < _LEAST_SHARE_OF_NUMBERS * filled


def _without_currency(cells: pl.Series) -> pl.Series:
    """Take out the currency sign, if there is only one. Amounts in several currencies cannot be compared."""
    if cells.str.extract(r"(\p{Sc})").drop_nulls().n_unique() != 1:
        return cells
    return cells.str.replace(r"\s?\p{Sc}\s?", "")


def _with_decimal_mark(cells: pl.Series, mark: str) -> pl.Series:
    """The numbers that are well formed with this decimal mark, and any other between the thousands."""
    other = "," if mark == "." else "."
    gap = rf"[{other}'\u2019\s]"
    # India groups by hundreds above the first thousand.
    grouped = rf"^[-+]?[1-9]\d{{0,2}}(({gap}\d{{3}})+|(,\d\d)+,\d{{3}})([{mark}]\d+)?$"
    joined = pl.when(cells.str.contains(grouped)).then(cells.str.replace_all(gap, "")).otherwise(cells)
    plain = pl.select(pl.when(~joined.str.contains(other, literal=True)).then(joined)).to_series()
    return as_numbers(plain, decimal_comma=mark == ",").fill_nan(None).rename(cells.name)


def _may_be_lists(cells: pl.Series, marks: Collection[str]) -> bool:
    """Whether cells such as `1,2` may be lists, as they may in a file with no other sign of decimal commas."""
    return "," not in marks and bool(cells.str.contains(r"^\d+(,\d+)?$").all())


def _is_text(numbers: pl.Series, strays: pl.Series) -> bool:
    """Whether these cells are words, codes or categories, and not amounts with a few faults."""
    if numbers.is_empty() or len(numbers) < _LEAST_SHARE_OF_NUMBERS * (len(numbers) + len(strays)):
        return True
    if numbers.str.contains(KEPT_DIGITS).any():
        return True
    if numbers.str.contains(r"^\d{3}( \d{3})+$").all():
        # Postcodes and telephone numbers, such as 110 001.
        return True
    if not numbers.str.contains(r"^\d+(\.\d+|,\d\d?)?$").all():
        return False
    if strays.str.contains(_CODE).any() or strays.filter(strays.str.contains(_NUMBER_AND_LETTER)).n_unique() > 1:
        return True
    # Doors: 2, 3, 4, more.
    has_few_values = numbers.n_unique() <= min(_MOST_CATEGORIES, len(numbers) / 2)
    return has_few_values and bool(strays.str.contains(r"[\p{L}+<>]").any())
