"""Finding the header of a table that may have titles above it, or no header at all."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from holdgate.config.inputs import NO_HEADER
from holdgate.config.names import column_key
from holdgate.errors import InputError
from holdgate.files.grid import Grid, column_of, count_filled, is_number, usual_width
from holdgate.files.options import ReadOptions
from holdgate.files.subheader import count_subheaders
from holdgate.frozen import frozen
from holdgate.phrases import counted, listed, quoted

TRUTH_NAMES = (
    *("y_true", "truth", "label", "target", "actual", "obs"),
    *("labels", "true", "true_label", "ground_truth", "y_test", "gold"),
)
PREDICTION_NAMES = (
    *("y_pred", "prediction", "predicted", "pred", "prediction_label"),
    *("predictions", "preds", "predicted_label", "pred_label", "predicted_class", "pred_class"),
)
PROBABILITY_NAMES = ("probability", "prob", "proba", "score", "y_prob", "y_proba", "y_score")
ID_NAMES = ("id", "row_id", "sample_id", "example_id")
# The name given to the one column of a file that has no header.
ONLY_COLUMN = "value"
# Stands between the name of a column that comes again and its place.
REPEAT_MARK = "\0again "
_USUAL_NAMES = frozenset((*TRUTH_NAMES, *PREDICTION_NAMES, *PROBABILITY_NAMES, *ID_NAMES))
# Usual names that classes have too.
_ALSO_CLASSES = frozenset(("true", "truth", "gold", "target", "actual", "obs", "score", "id"))
_OPPOSITES = {"true": "false", "True": "False", "TRUE": "FALSE"}
_COMMENT = re.compile(r"#+(\s|$)")
_WHOLE = re.compile(r"-?[0-9]+(\.0)?")
_MAX_TITLE_ROWS = 30


@frozen
class Header:
    """A table's column names, the row at which its data start, and how those were settled."""

    columns: tuple[str, ...]
    first_row: int
    # `stated` and `numbered` are by --header. `absent` is a guess that a lone column has none.
    basis: Literal["found", "stated", "numbered", "absent"]
    # Whether files of this kind usually have one.
    expected: bool
    # The lines that were passed over, and why.
    notes: tuple[str, ...] = ()


def is_index(column: str) -> bool:
    """Whether this is the row index that pandas or R wrote, or a column with no name."""
    return column.lower().startswith(("unnamed:", "__index_level_")) or column == "rownames"


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def named_row(grid: Grid, names: Sequence[str]) -> int | None:
    """The row that names known columns. A class called `target` is told apart by coming again below."""
    width, _ = usual_width(grid)
    best_row = None
    most_names = 0
    for number, row in enumerate(grid[:_MAX_TITLE_ROWS]):
        name_count = len(_known_names(grid, number, names))
        if name_count > most_names and len(row) >= width - 1:
            best_row = number
            most_names = name_count
    return best_row


def find_header(grid: Grid, options: ReadOptions, *, expected: bool = True) -> Header:
    """The columns of the table whose first rows are `grid`, and the row at which its data start."""
    if not any(map(count_filled, grid)):
        raise InputError("the file is empty. Write it again.")
    is_stated = options.header is not None and not _has_evident_header(grid, options)
    if is_stated:
        number = _stated_row(grid, options)
    elif usual_width(grid[_count_comments(grid) :])[0] == 1 and not _names_several(grid, options.names):
        number = _lone_header(grid, options.names, expected)
    else:
        number = _table_header(grid, options.names)
    if number is None:
        start = _count_comments(grid)
        notes = _passed_over(grid[:start], "at the top", "a comment")
        if not is_stated:
            return Header((ONLY_COLUMN,), start, "absent", expected, notes)
        width, _ = usual_width(grid[start:])
        return Header(tuple(str(place) for place in range(1, width + 1)), start, "numbered", expected, notes)
    start = number + 1 + count_subheaders(grid, number, is_stated=is_stated)
    notes = _passed_over(grid[:number], "above the header", "a title")
    notes += _passed_over(grid[number + 1 : start], "under the header", "types or units")
    columns = _columns(grid, number, start, options.names)
    return Header(columns, start, "stated" if is_stated else "found", expected, notes)


def column_names(cells: Sequence[str]) -> tuple[str, ...]:
    """Name the columns from a header's cells. An empty cell gets a name, and one that comes again a mark."""
    names = [cell.strip() or f"Unnamed: {place}" for place, cell in enumerate(cells)]
    repeated = [name for name, times in Counter(names).items() if times > 1]
    if repeated and (len(set(names)) < 3 or any(map(is_number, repeated))):
        raise InputError(
            f"the header ({listed(names, 8)}) has {quoted(repeated[0])} twice. Start the table with one row that "
            "gives each column its own name, or give --header none if it has no header."
        )
    seen = set()
    for place, name in enumerate(names):
        if name in seen:
            names[place] = f"{name}{REPEAT_MARK}{place}"
        seen.add(name)
    patterns = [name for name in names if name.startswith("^") and name.endswith("$")]
    if patterns:
        raise InputError(f"polars would take the column name {quoted(patterns[0])} for a pattern. Rename it.")
    return tuple(names)


def _columns(grid: Grid, number: int, start: int, names: Sequence[str]) -> tuple[str, ...]:
    cells = list(grid[number])
    # NumPy writes its header as a comment.
    uncommented = _COMMENT.sub("", cells[0], 1)
    if cells[0] not in names and column_key(uncommented) in _known(names):
        cells[0] = uncommented
    below = [row for row in grid[start:] if count_filled(row)]
    if below and _are_row_names(below, len(cells) + 1):
        cells.insert(0, "")
    return column_names(cells)


def _passed_over(rows: Grid, where: str, what: str) -> tuple[str, ...]:
    lines = sum(bool(count_filled(row)) for row in rows)
    if not lines:
        return ()
    return (f"{counted(lines, 'line')} {where} passed over, as {what}.",)


def _known(names: Sequence[str]) -> frozenset[str]:
    # `--pred 2` may mean the second column, and any row of data may hold a 2.
    return _USUAL_NAMES | {column_key(name) for name in names if not is_number(name)}


def _known_names(grid: Grid, number: int, names: Sequence[str]) -> list[str]:
    """List the usual or given column names that this row holds, and that do not come again as cells."""
    known = _known(names)
    row = grid[number]
    keys = list(map(column_key, row))
    if len(row) > 1 and row[0] not in names:
        keys[0] = column_key(_COMMENT.sub("", row[0], 1))
    return [key for place, key in enumerate(keys) if key in known and not _recurs(grid, number, place)]


def _names_several(grid: Grid, names: Sequence[str]) -> bool:
    number = named_row(grid, names)
    return number is not None and len(grid[number]) > 1


def _recurs(grid: Grid, number: int, place: int) -> bool:
    """Whether a cell comes again in its column, or its opposite does, as `false` for a lone `true`.

    A whole header that comes again, as in files that were joined, does not count.
    """
    row = grid[number]
    others = [other for at, other in enumerate(grid) if at != number and (other != row or len(set(row)) == 1)]
    cell = row[place].strip()
    if cell in column_of(others[number:], place):
        return True
    return len(row) == 1 and _OPPOSITES.get(cell) in column_of(others, place)


def _has_evident_header(grid: Grid, options: ReadOptions) -> bool:
    """Whether the first line can only be the header. --header is for all files at once, and spares such a one."""
    first = next(number for number, row in enumerate(grid) if count_filled(row))
    if (
        isinstance(options.header, int)
        and options.header <= len(grid)
        and _known_names(grid, options.header - 1, options.names)
    ):
        return False
    known = _known_names(grid, first, ())
    width, _ = usual_width(grid)
    cannot_be_classes = len(known) > 1 or not _ALSO_CLASSES.issuperset(known)
    return len(grid[first]) >= width - 1 and cannot_be_classes


def _stated_row(grid: Grid, options: ReadOptions) -> int | None:
    if options.header is None or options.header == NO_HEADER:
        return None
    if options.header > len(grid) or not count_filled(grid[options.header - 1]):
        raise InputError(f"it has nothing on line {options.header} (given as --header). Count its lines from 1.")
    return options.header - 1


def _count_comments(grid: Grid) -> int:
    """The lines at the top that start with `# `, unless the labels themselves do."""
    filled = [number for number, row in enumerate(grid) if count_filled(row)]
    comments = [number for number in filled if is_comment(grid[number][0])]
    start = next((number for number in filled if not is_comment(grid[number][0])), 0)
    if comments and comments[-1] < start:
        return start
    return 0


def _lone_header(grid: Grid, names: Sequence[str], expected: bool) -> int | None:
    """Find the header's row in a file of one column, or None if it has no header."""
    filled = [number for number in range(_count_comments(grid), len(grid)) if count_filled(grid[number])]
    values = [" ".join(grid[number]).strip() for number in filled]
    first, *rest = values
    if expected and first in names:
        return filled[0]
    number = named_row(grid, names)
    if number is not None and number in filled:
        above = values[: filled.index(number)]
        if any(values.count(line) > 1 or is_number(line) for line in above):
            return None
        # A title is a phrase, or is set off by a blank line.
        if above and count_filled(grid[number - 1]) and not all(" " in line or "=" in line for line in above):
            raise InputError(
                f"line {number + 1} could be the header, under a title, or a label. "
                f"Give --header {number + 1} or --header none."
            )
        return number
    is_name_of_numbers = rest and not first[-1].isdigit() and all(map(is_number, rest))
    if expected and is_name_of_numbers:
        return filled[0]
    return None


def _table_header(grid: Grid, names: Sequence[str]) -> int:
    """Find the header's row in a table of several columns: by known names, or else the first full row."""
    number = named_row(grid, names)
    if number is None:
        widest = max(map(count_filled, grid))
        least_cells = max(min(2, widest), widest - 1)
        number = next(at for at, row in enumerate(grid) if _count_header_cells(row) >= least_cells)
    _refuse_rows_above(grid, number)
    known = _known_names(grid, number, names)
    is_named = len(known) > 1 or not (_ALSO_CLASSES - {*map(column_key, names)}).issuperset(known)
    if not is_named and _is_like_data(grid, number):
        raise InputError(
            f"line {number + 1} looks like data, not like a header. If there is no header, give --header none, "
            f"and name the columns 1, 2, 3 in --pred and the like. If it is the header, give --header {number + 1}."
        )
    return number


def _count_header_cells(row: Sequence[str]) -> int:
    """Count a row's filled cells, and the empty one that pandas and R leave over their index."""
    if len(row) > 1 and not row[0].strip() and row[-1].strip():
        return count_filled(row) + 1
    return count_filled(row)


def _is_like_data(grid: Grid, number: int) -> bool:
    """Whether some cell is like those below it, and none is a name or a class over numbers."""
    row = [cell.strip() for cell in grid[number]]
    # What pandas calls columns that have no names.
    if not row[0] or row == [str(place) for place in range(len(row))]:
        return False
    numbers = [cell for cell in row if is_number(cell)]
    could_be_classes = len(numbers) == len(set(numbers)) > 1 and all(map(_WHOLE.fullmatch, numbers))
    is_alike = False
    for place, cell in enumerate(row):
        below = column_of(grid[number + 1 :], place)
        is_over_numbers = bool(cell and below) and all(map(is_number, below))
        if is_over_numbers and not is_number(cell):
            return False
        if is_over_numbers and could_be_classes and not all(map(_WHOLE.fullmatch, below)):
            return False
        if is_over_numbers or cell in below:
            is_alike = True
    return is_alike


def _refuse_rows_above(grid: Grid, number: int) -> None:
    """Refuse a row above the header that is like those under it. It would be lost if it were taken for a title."""
    header = grid[number]
    below = grid[number + 1 :]
    for line, row in enumerate(grid[:number], 1):
        is_as_wide = count_filled(row) == count_filled(header) > 1
        if not is_as_wide:
            continue
        if not below or any(cell.strip() in column_of(below, place) for place, cell in enumerate(row)):
            raise InputError(
                f"line {line} looks like data, but the header is on line {number + 1}. Put the header first, or say "
                "where it is with --header."
            )


def _are_row_names(rows: Grid, width: int) -> bool:
    """Whether each row starts with a number of its own, over which R's write.table puts no header cell."""
    firsts = [row[0].strip() for row in rows]
    full = all(len(row) == width and row[-1].strip() for row in rows)
    return full and len(set(firsts)) == len(firsts) and all(first.isdigit() for first in firsts)
