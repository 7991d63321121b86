"""Read one sheet of a workbook."""

import io
import re
import zipfile
import zlib
from typing import Any

import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from alphatree_engine.columns.cells import simplify, spell
from alphatree_engine.errors import quote, suggest
from alphatree_service.tables.options import Limits, ReadOptions, TableError
from alphatree_service.tables.read.grid import Grid, to_cells
from alphatree_service.tables.read.layout import HEAD_ROWS, find_layout
from alphatree_service.tables.read.named import Cells, Expected

_FILLED_CELL = r"""\br=["'][A-Z]{1,4}[0-9]{1,9}["'](?:[^>]*[^>/])?>"""


def read_workbook(data: bytes, options: ReadOptions, limits: Limits, expected: Expected) -> Cells:
    try:
        if data.startswith(b"PK"):
            _check_size(zipfile.ZipFile(io.BytesIO(data)), limits)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        name, rows = _load_sheet(book, options.sheet, limits)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        raise TableError("This workbook is damaged or has a password. Save it again as xlsx.", 415) from None
    head = [list(map(spell, row)) for row in rows[: HEAD_ROWS + (options.header_row or 0)]]
    layout = find_layout(head, options.header_row, expected)
    if others := [quote(other) for other in book.sheet_names if other != name]:
        layout.notes.insert(0, f"Read the sheet {quote(name)}. Set sheet for another: {', '.join(others[:12])}.")
    columns = [
        [cell.strip() if type(cell) is str else cell for cell in column[layout.first :]]
        for column in zip(*rows, strict=True)
    ]
    lines = range(layout.first + 1, len(rows) + 1)
    cells = to_cells(Grid(columns, lines, range(len(lines))), layout, options.spelling())
    limits.check_shape(cells.n_rows, len(cells.columns))
    cells.columns = {name: [None if cell == "" else cell for cell in column] for name, column in cells.columns.items()}
    cells.sheet, cells.sheets = name, book.sheet_names
    return cells


def _load_sheet(book: CalamineWorkbook, wanted: str | None, limits: Limits) -> tuple[str, list[list[Any]]]:
    """The sheet asked for. By default, the first visible one that holds more than a cover page would."""
    sheets = (sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet)
    names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if wanted is not None:
        numbered = {str(number): name for number, name in enumerate(book.sheet_names, 1)}
        found = (numbered | {simplify(name): name for name in book.sheet_names}).get(simplify(wanted))
        if found is None:
            raise TableError(f"The workbook has no sheet {quote(wanted)}. {suggest(wanted, book.sheet_names)}")
        names = [found]
    chosen = None
    for sheet in (book.get_sheet_by_name(name, load_merged_cells=False) for name in names):
        chosen = sheet if sheet.height and (chosen is None or min(sheet.width, sheet.height) > 1) else chosen
        if min(sheet.width, sheet.height) > 1:
            break
    if chosen is None:
        raise TableError("The sheet is empty. Send a header and at least one row.")
    limits.check_shape(chosen.height - HEAD_ROWS, chosen.width)
    return chosen.name, chosen.to_python(skip_empty_area=False)


def _check_size(archive: zipfile.ZipFile, limits: Limits) -> None:
    """A sheet is loaded as a full grid out to its farthest cell, so find that cell first."""
    limits.check_inflated(sum(member.file_size for member in archive.infolist()))
    for member in archive.infolist():
        if not re.search(r"worksheets/[^/]+\.xml$", member.filename):
            continue
        n_rows = n_columns = n_filled = 0
        with archive.open(member) as file:
            rest = b""
            while block := file.read(2**23):
                whole, end, rest = (rest[-1000:] + block).rpartition(b">")
                tags = pl.Series([(whole + end).decode(errors="ignore")]).str.extract_all(_FILLED_CELL)[0]
                addresses = tags.str.slice(3).str.extract("^[A-Z]+[0-9]+", 0)
                letters = addresses.str.strip_chars_end("0123456789").unique()
                rows = addresses.str.strip_chars_start("ABCDEFGHIJKLMNOPQRSTUVWXYZ").cast(pl.Int64).to_numpy()
                n_rows = max(n_rows, int(rows.max(initial=0)))
                n_columns = max([n_columns, *map(_column_number, letters)])
                n_filled += len(addresses)
        limits.check_filled(n_rows - HEAD_ROWS, n_columns, n_filled)


def _column_number(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
