"""Pieces of plain English that messages and reports share."""

import difflib
import re
import shlex
from collections.abc import Collection, Iterable
from itertools import islice

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_ALLOWED_IN_JSON = re.compile("[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def counted(number: int, noun: str) -> str:
    """A number with its noun: `1 row`, `1,200 rows`, `3 classes`."""
    if number == 1:
        return f"{number:,} {noun}"
    if noun.endswith("s"):
        return f"{number:,} {noun}es"
    return f"{number:,} {noun}s"


def printable(text: object) -> str:
    """Users' text with control characters spelt out, so that it cannot move a cursor or break a line."""
    escaped = str(text)
    if not escaped.isprintable():
        escaped = _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], escaped)
    # GitHub Actions takes `##[` anywhere in a line for a command.
    return escaped.replace("##[", "##\\[")


def printable_lines(text: str) -> str:
    """Like `printable`, for text that keeps its line breaks and tabs, as in a page or a quoted cell."""
    if text.isprintable():
        return printable(text)
    parts = re.split(r"(\r?\n|\t)", text)
    # The separators are at the odd places.
    parts[::2] = map(printable, parts[::2])
    return "".join(parts)


def printable_json(document: str) -> str:
    """The same JSON, with escapes for the control characters that JSON itself allows in a string."""
    if document.isascii() and "\x7f" not in document:
        return document
    return _ALLOWED_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", document)


def shortened(text: object, width: int = 60) -> str:
    """Printable text of at most `width` characters, ending in dots if it was cut."""
    whole = printable(text)
    if len(whole) <= width:
        return whole
    return whole[: width - 3] + "..."


def quoted(text: object) -> str:
    return f"'{shortened(text)}'"


def named(label: object) -> str:
    """A class in a sentence, where a bare number would read as a count."""
    name = shortened(label)
    return f"class {name}" if name.lstrip("-").isdigit() else name


def listed(values: Collection[object], most: int = 5, width: int = 60) -> str:
    """The first few values, and a count of the rest: `a, b, c and 4 more`."""
    shown = ", ".join(shortened(value, width) for value in islice(values, most))
    if len(values) <= most:
        return shown
    return f"{shown} and {len(values) - most:,} more"


def share(fraction: float) -> str:
    """A whole percentage that is never rounded to none or to all."""
    if 0 < fraction < 0.01:
        return "under 1%"
    if 0.99 < fraction < 1:
        return "over 99%"
    return f"{fraction:.0%}"


def suggestion(typed: str, choices: Iterable[str], most: int = 20) -> str:
    """The nearest valid name, or else the valid names."""
    names = list(dict.fromkeys(choices))
    by_lower_case = {name.lower(): name for name in names}
    nearest = difflib.get_close_matches(typed.lower(), by_lower_case, n=1)
    if nearest:
        return f"Did you mean {quoted(by_lower_case[nearest[0]])}?"
    return f"Choose from: {listed(names, most)}."


def figure(value: float | None, *beside: float | None) -> str:
    """Three decimals, or as many more as it takes not to round a value onto or past a threshold."""
    if value is None:
        return "n/a"
    # A model with errors must not show as perfect, with or without a gate. Rounding reaches no mark that is far off.
    marks = [mark for mark in (1.0, *beside) if mark is not None and abs(value - mark) < 0.01]
    if not marks:
        return f"{round(value, 3) + 0.0:.3f}"
    # Two equal values show as equal with any number of digits.
    marks = [mark for mark in marks if mark != value or round(mark, 6) == mark]
    is_near = any(0 < abs(value - mark) < 0.00099 for mark in marks)
    fewest_digits = 4 if is_near else 3
    for digits in range(fewest_digits, 17):
        shown = round(value, digits)
        if all((shown > mark, shown < mark) == (value > mark, value < mark) for mark in marks):
            # Adding 0 makes -0 into 0.
            return f"{shown + 0.0:.{digits}f}"
    return repr(value)


def as_typed(number: float) -> str:
    """A threshold with all of its digits, and at least two decimals."""
    short = f"{number:.2f}"
    return short if float(short) == number else repr(number)


def recordable(text: str) -> str:
    """Text that can be stored. Bytes that are not UTF-8 arrive as lone surrogates, which JSON cannot hold."""
    return text.strip().encode(errors="backslashreplace").decode()


def shell_word(text: str) -> str:
    """Text as one word of a command. It gets double quotes, which Windows knows too, unless sh reads into those."""
    if shlex.quote(text) == text:
        return text
    # DVC fills in a ${...} before any shell sees it.
    if re.search(r'`|\$(?!\{)|\\([\\"$\n]|\Z)', text):
        return shlex.quote(text)
    return '"' + text.replace('"', '\\"') + '"'
