"""The one sheet of an .xlsx file that holds a table."""

import io
import zipfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

import polars as pl

from holdgate.errors import InputError
from holdgate.files.delimited import refuse_totals, without_blank_rows
from holdgate.files.grid import count_filled
from holdgate.files.header import find_header, named_row
from holdgate.files.options import ReadOptions
from holdgate.files.shard import Shard, in_memory, sample_rows
from holdgate.phrases import counted, listed


def read_workbook(path: Path, options: ReadOptions) -> Shard:
    from python_calamine import CalamineError, CalamineWorkbook

    content = path.read_bytes()
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {
            name: _grid(book.get_sheet_by_name(name).to_python(skip_empty_area=False)) for name in book.sheet_names
        }
    except CalamineError as error:
        raise InputError(f"it is not a workbook that can be read ({error}). Save it again.") from error
    sample = sample_rows(options)
    tables = [name for name, grid in sheets.items() if named_row(grid[:sample], options.names) is not None]
    tables = tables or [name for name, grid in sheets.items() if grid] or list(sheets)[:1]
    if len(tables) > 1:
        raise InputError(f"several sheets could be the table ({listed(tables)}). Save that sheet on its own.")
    grid = sheets[tables[0]]
    header = find_header(grid[:sample], options)
    lost = {
        row: fault
        for row, fault in _failed_rows(content, tables[0]).items()
        if row > header.first_row and (row > len(grid) or not count_filled(grid[row - 1]))
    }
    if lost:
        raise InputError(
            f"there is only {listed(sorted({*lost.values()}))} in {counted(len(lost), 'row')} (first: row "
            f"{listed(lost)} of the sheet). Mend the formulas and save it again; no row is ever dropped."
        )
    frame = pl.DataFrame(grid[header.first_row :], schema=dict.fromkeys(header.columns, pl.String), orient="row")
    frame = without_blank_rows(frame)
    refuse_totals(frame)
    return in_memory(frame, header)


def _grid(rows: Sequence[Sequence[object]]) -> list[list[str]]:
    """Rows keep their numbers, for --header, but the table may start in any column."""
    # A spreadsheet keeps every number as a float, ids and classes too.
    grid = [[str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell) for cell in row] for row in rows]
    margin = next((place for place, column in enumerate(zip(*grid, strict=True)) if any(column)), 0)
    return [row[margin:] for row in grid] if margin else grid


def _failed_rows(content: bytes, sheet: str) -> dict[int, str]:
    """The rows in which a formula failed or was never worked out. calamine gives those cells as empty."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as book:
            listing = ElementTree.fromstring(book.read("xl/workbook.xml")).iterfind(".//{*}sheet")
            entry = next(entry for entry in listing if entry.get("name") == sheet)
            link = next(value for key, value in entry.items() if key.endswith("}id"))
            links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
            target = next(entry.attrib["Target"] for entry in links if entry.get("Id") == link)
            xml = book.read(str(PurePosixPath("xl", target)).lstrip("/"))
        rows = ElementTree.fromstring(xml).iterfind(".//{*}row") if any(mark in xml for mark in (b">#", b"f>")) else ()
    except (KeyError, StopIteration, zipfile.BadZipFile, ElementTree.ParseError) as error:
        raise InputError("it is not a workbook in the .xlsx format. Save it again as one.") from error
    failed, number = {}, 0
    for row in rows:
        number = int(row.get("r", number + 1))
        for cell in row:
            value = cell.findtext("{*}v")
            if cell.get("t") == "e" or (cell.find("{*}f") is not None and not value and cell.get("t") != "str"):
                failed[number] = value or "a formula with no value"
    return failed
