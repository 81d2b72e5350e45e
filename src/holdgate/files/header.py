"""Finding the header of a table that may have titles above it, or no header at all."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from holdgate.config.inputs import NO_HEADER
from holdgate.config.names import column_key
from holdgate.errors import InputError
from holdgate.files.options import ReadOptions
from holdgate.files.shard import ONLY_COLUMN
from holdgate.phrases import listed, quoted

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
_USUAL_NAMES = frozenset((*TRUTH_NAMES, *PREDICTION_NAMES, *PROBABILITY_NAMES, *ID_NAMES))

_MAX_TITLE_ROWS = 30

Grid = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Header:
    columns: tuple[str, ...]
    first_row: int


def is_index(column: str) -> bool:
    """Whether this is the row index that pandas or R wrote, or a column with no name."""
    return column.lower().startswith(("unnamed:", "__index_level_")) or column == "rownames"


def usual_width(grid: Grid) -> tuple[int, float]:
    """The commonest number of cells in a row, and the share of the rows that have it."""
    widths = Counter(len(row) for row in grid if _filled(row))
    if not widths:
        return 0, 0
    width = max(widths, key=lambda width: (widths[width], width))
    return width, widths[width] / widths.total()


def named_row(grid: Grid, names: Sequence[str]) -> int | None:
    """The row that names known columns. A class called `target` is told apart by coming again below."""
    known = _USUAL_NAMES | {column_key(name) for name in names}
    width, _ = usual_width(grid)
    best, most = None, 0
    for number, row in enumerate(grid[:_MAX_TITLE_ROWS]):
        found = sum(column_key(cell) in known and not _recurs(grid, number, place) for place, cell in enumerate(row))
        if found > most and len(row) >= width - 1:
            best, most = number, found
    return best


def find_header(grid: Grid, options: ReadOptions, *, header_expected: bool = True) -> Header:
    """The columns of the table whose first rows are `grid`, and the row at which its data start."""
    filled = [number for number, row in enumerate(grid) if _filled(row)]
    if not filled:
        raise InputError("the file is empty. Write it again.")
    width, _ = usual_width(grid)
    if options.header == NO_HEADER:
        return Header(tuple(str(place) for place in range(1, width + 1)), 0)
    if options.header is not None:
        if options.header > len(grid):
            raise InputError(f"it has no row {options.header} (given as --header).")
        return Header(column_names(grid[options.header - 1]), options.header)
    number = named_row(grid, options.names)
    if number is None and width == 1:
        values = ["".join(grid[number]).strip() for number in filled]
        if not (header_expected and _starts_with_title(values)):
            return Header((ONLY_COLUMN,), 0)
        number = filled[0]
    if number is None:
        widest = max(_filled(grid[number]) for number in filled)
        number = next(number for number in filled if _filled(grid[number]) >= max(min(2, widest), widest - 1))
    _refuse_rows_above(grid, number)
    cells = list(grid[number])
    below = [row for row in grid[number + 1 :] if _filled(row)]
    if len(cells) == width - 1 and _are_row_names(below, width):
        cells.insert(0, "")
    return Header(column_names(cells), number + 1)


def column_names(cells: Sequence[str]) -> tuple[str, ...]:
    names = [cell.strip() or f"Unnamed: {place}" for place, cell in enumerate(cells)]
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(
            f"the header ({listed(names, 8)}) has {quoted(repeated[0])} twice. "
            "Start the table with one row that gives each column its own name."
        )
    if patterns := [name for name in names if name.startswith("^") and name.endswith("$")]:
        raise InputError(f"polars would take the column name {quoted(patterns[0])} for a pattern. Rename it.")
    return tuple(names)


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _recurs(grid: Grid, number: int, place: int) -> bool:
    """A whole header that comes again, as in files that were joined, is still the header."""
    row = grid[number]
    below = [other for other in grid[number + 1 :] if other != row or len(set(row)) == 1]
    return any(place < len(other) and other[place] == row[place] for other in below)


def _refuse_rows_above(grid: Grid, number: int) -> None:
    """Titles are passed over, but a row like those under the header must not be."""
    header, below = grid[number], grid[number + 1 :]
    for line, row in enumerate(grid[:number], 1):
        if _filled(row) == _filled(header) > 1 and (
            not below
            or any(
                cell.strip() and cell in other[place : place + 1] for other in below for place, cell in enumerate(row)
            )
        ):
            raise InputError(
                f"line {line} looks like data, but the header is on line {number + 1}. Put the header first."
            )


def _are_row_names(rows: Grid, width: int) -> bool:
    """R's write.table puts no header cell over its row names."""
    firsts = [row[0].strip() for row in rows]
    full = all(len(row) == width and row[-1].strip() for row in rows)
    return full and len(set(firsts)) == len(firsts) and all(first.isdigit() for first in firsts)


def _starts_with_title(values: Sequence[str]) -> bool:
    """Whether a lone column starts with a name that is not among the usual ones."""
    first, rest = values[0], Counter(values[1:])
    if first in rest or not rest:
        return False
    if not first[-1].isdigit() and all(value.lstrip("-").replace(".", "").isdigit() for value in rest):
        return True
    if rest.total() >= 10 and min(rest.values()) > 1:
        raise InputError(
            f"its first line, {quoted(first)}, could be a header or a label. If it is a header, name it with "
            "--truth or --pred; if not, put a line that says `label` above it."
        )
    return False
