"""Tables and paragraphs as lines for the terminal. They know nothing of metrics, so that any command can use them."""

from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len
from rich.text import Text

from holdgate.config.caveats import Caveat
from holdgate.frozen import frozen
from holdgate.phrases import printable


@frozen
class Grid:
    """A table of plain text. Its first `words` columns hold words, and the rest numbers."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    words: int = 1
    # Whether the first column holds the user's own words.
    starts_with_names: bool = True
    # For each row, the tone of its standing or of its worst gate.
    tones: Sequence[str] = ()
    note: str = ""
    # How many of its rows a page prints, if not all.
    printed: int | None = None


def caveat_lines(caveats: Iterable[Caveat]) -> list[Text]:
    return [Text.assemble(("Caveat: ", "yellow"), printable(caveat.sentence)) for caveat in caveats]


def warning_lines(warnings: Iterable[str]) -> list[Text]:
    return [Text.assemble(("Warning: ", "yellow"), printable(warning)) for warning in warnings]


def joined(paragraphs: Iterable[Sequence[Text]]) -> Text:
    """Join paragraphs of lines with a blank line between them, and skip the empty ones."""
    return Text("\n\n").join(Text("\n").join(lines) for lines in paragraphs if lines)


def grid_lines(grid: Grid, *, titled: bool = True) -> list[Text]:
    if not grid.rows:
        return []
    # A line that started with a user's `::error::` would be a command to GitHub Actions.
    quoted = [[f"'{row[0]}'", *row[1:]] for row in grid.rows] if grid.starts_with_names else grid.rows
    header, *rows = aligned([grid.header, *quoted], grid.words)
    lines = [Text(header, "dim"), *map(Text, rows)]
    if titled:
        lines.insert(0, Text(grid.title, "bold"))
    return lines


def note_lines(grid: Grid) -> list[Text]:
    return [Text(grid.note, "dim")] if grid.note else []


def aligned(rows: Sequence[Sequence[str]], words: int) -> Iterator[str]:
    """Pad the rows into columns, measured in terminal cells, since a Chinese character takes two."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        pads = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = (cell + pads[place] if place < words else pads[place] + cell for place, cell in enumerate(row))
        yield "  ".join(cells).rstrip()
