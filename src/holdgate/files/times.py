"""Dates and times as people write them. What could be read in two ways is an error."""

import warnings
from datetime import UTC, datetime
from typing import get_args

import polars as pl

from holdgate.config.data import DateOrder
from holdgate.errors import InputError
from holdgate.files.cells import as_numbers, as_text
from holdgate.phrases import counted, quoted

_DATETIME = pl.Datetime("us")
_IN_FIGURES = r"^(\d{1,4})[-/.] ?(\d{1,2})[-/.] ?(\d{1,4})\.?(?:[T, ]+(.*))?$"
_FIGURES_WITHIN = r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}"
_NAIVE = ("%Y-%m-%d", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%d %H:%M", "%Y-%m-%d %I:%M:%S %p", "%Y-%m-%d %I:%M %p")
_ZONED = "%Y-%m-%d %H:%M:%S%.f%#z"
_REWRITTEN = {
    r"^(\d{4}) ?[年년] ?(\d{1,2}) ?[月월] ?(\d{1,2}) ?[日号일]? ?": "${1}-${2}-${3} ",
    r"^(\d{4})(?:[-/]|年)(\d{1,2})月?$": "${1}-${2}-1",
    r"^(\d{1,2})[-/](\d{4})$": "${2}-${1}-1",
    r"^(?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ": "",
}


def read_times(cells: pl.Series, place: str, order: DateOrder | None = None) -> pl.Series:
    """Datetimes, in UTC where they have zones; or numbers, such as years or epoch seconds, as they are."""
    if isinstance(cells.dtype, pl.Datetime | pl.Date):
        zoned = getattr(cells.dtype, "time_zone", None)
        times = (cells.dt.convert_time_zone("UTC").dt.replace_time_zone(None) if zoned else cells).cast(_DATETIME)
    else:
        text = as_text(cells).str.normalize("NFKC").str.strip_chars()
        if text.str.contains(r"^(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d$").all():
            times = text.str.to_datetime("%Y%m%d", time_unit="us", strict=False)
        elif (spelt := _with_separators(text)) is not None:
            times = _dates(spelt, place, order, text)
        elif 2 * (numbers := as_numbers(text).fill_nan(None)).count() > text.count():
            times = numbers
        else:
            written = text.drop_nulls().unique(maintain_order=True)
            times = text.replace_strict(written, _dates(written, place, order), return_dtype=_DATETIME)
    if times.has_nulls():
        first = as_text(cells).filter(times.is_null())[0]
        raise InputError(
            f"{place} has no date or time in {counted(times.null_count(), 'row')} (first: "
            f"{'an empty cell' if first is None else quoted(first)}). Give every row one, such as 2024-03-01 14:30."
        )
    return times


def written(time: object) -> str:
    if isinstance(time, datetime):
        return time.isoformat(" ").removesuffix(" 00:00:00")
    return str(time).removesuffix(".0")


def _with_separators(text: pl.Series) -> pl.Series | None:
    """Dates that would pass for numbers, and sort wrongly: 14032024, 140324, 03.2024. Outer zeros may be lost."""
    if text.str.contains(r"^(0?[1-9]|1[0-2])\.(19\d{0,2}|2|20\d{0,2})$").all():
        month, year = text.str.split_exact(".", 1).struct.unnest()
        return year.str.pad_end(4, "0") + "-" + month + "-1"
    width = text.str.len_chars().max()
    # A running number has more endings than there are years in a data set, or days in a month.
    if (
        width in (6, 7, 8)
        and text.str.contains(r"^\d{5,}$").all()
        and (width != 6 or text.str.tail(2).n_unique() <= 31)
    ):
        year_digits = r"\d\d" if width == 6 else r"(?:19|20)\d\d"
        spelt = text.str.zfill(6 if width == 6 else 8).str.replace(rf"^(\d\d)(\d\d)({year_digits})$", "${1}-${2}-${3}")
        parts = spelt.str.extract_groups(_IN_FIGURES).struct.unnest()
        if any(_days_in_order(parts, order).count() == text.count() for order in ("dmy", "mdy")):
            return spelt
    return None


def _dates(cells: pl.Series, place: str, order: DateOrder | None, typed: pl.Series | None = None) -> pl.Series:
    text = cells
    for pattern, replacement in _REWRITTEN.items():
        text = text.str.replace(pattern, replacement)
    parts = text.str.strip_chars().str.extract_groups(_IN_FIGURES).struct.unnest()
    days = _days(parts, cells if typed is None else typed, place, order).dt.to_string("%Y-%m-%d")
    standard = (days + " " + parts["4"].fill_null("")).str.strip_chars()
    times = pl.Series([None] * len(cells), dtype=_DATETIME)
    for form in _NAIVE:
        if times.has_nulls():
            times = times.fill_null(standard.str.to_datetime(form, time_unit="us", strict=False))
    kinds = {False} if times.count() else set()
    if times.has_nulls():
        zoned = standard.str.to_datetime(_ZONED, time_unit="us", time_zone="UTC", strict=False)
        kinds |= {True} if zoned.count() else set()
        times = times.fill_null(zoned.dt.replace_time_zone(None))
    # dateutil would guess the order of figures anew for each date.
    in_words = text.set(text.str.contains(_FIGURES_WITHIN) | ~text.str.contains("[A-Za-z]{3}"), None)
    left = times.is_null().arg_true()
    parsed = [_in_words(cell) for cell in standard.fill_null(in_words).gather(left)]
    kinds |= {time.tzinfo is not None for time in parsed if time}
    if len(kinds) > 1:
        raise InputError(f"{place} has times with a zone and times without. Give all of them a zone, or none.")
    in_utc = [time.astimezone(UTC).replace(tzinfo=None) if time and time.tzinfo else time for time in parsed]
    return times.scatter(left, pl.Series(in_utc, dtype=_DATETIME)) if parsed else times


def _days(parts: pl.DataFrame, cells: pl.Series, place: str, order: DateOrder | None) -> pl.Series:
    """By the one order of day, month and year that fits the most cells."""
    readings = {one: _days_in_order(parts, one) for one in ([order] if order else get_args(DateOrder))}
    most = max(days.count() for days in readings.values())
    best, *others = (days for days in readings.values() if days.count() == most)
    for other in others:
        if (differs := best.ne_missing(other)).any():
            row = differs.arg_true()[0]
            orders = " or ".join(one for one, days in readings.items() if days.count() == most)
            raise InputError(
                f"{place} has dates such as {quoted(cells[row])}, in which day and month could be swapped. Write "
                f"them as 2024-03-01, or give their order, {orders}, as --date-order (data.date_order in a project)."
            )
    return best


def _days_in_order(parts: pl.DataFrame, order: str) -> pl.Series:
    def reading(order: str) -> pl.Expr:
        year, month, day = (pl.col(str(order.index(letter) + 1)) for letter in "ymd")
        text, digits = pl.concat_str(year, month, day, separator="-"), year.str.len_chars()
        long, short = (text.str.to_date(f"{form}-%m-%d", strict=False) for form in ("%Y", "%y"))
        return pl.when(digits == 4).then(long).when(digits == 2).then(short)

    is_year_first = pl.col("1").str.len_chars() == 4
    return parts.select(pl.when(is_year_first).then(reading("ymd")).otherwise(reading(order))).to_series()


def _in_words(text: str | None) -> datetime | None:
    """None unless the text itself gives the year in full, and a zone that is known if it has any."""
    from dateutil import parser

    try:
        with warnings.catch_warnings(action="error"):
            time = parser.parse(text or "", default=datetime(4, 1, 1))
    except (ValueError, OverflowError, Warning):
        return None
    # In 01-Mar-24 either number could be the year, but spreadsheets write the day first.
    is_certain = f"{time.year:04}" in (text or "") or (text or "").startswith((f"{time.day}-", f"{time.day:02}-"))
    return time if is_certain and time.year > 4 else None
