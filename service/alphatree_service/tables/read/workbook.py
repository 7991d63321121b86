"""Read one sheet of a workbook."""

import io
import re
import zipfile
import zlib
from collections.abc import Collection
from typing import Any

import fastexcel
import numpy as np
import polars as pl

from alphatree_engine.columns.cells import simplify
from alphatree_engine.errors import quote, suggest
from alphatree_service.tables.options import Limits, ReadOptions, TableError
from alphatree_service.tables.read.layout import HEAD_ROWS, Cells, Grid, find_layout, trim_rows

_FILLED_CELL = r"""\br=["'][A-Z]{1,4}[0-9]{1,9}["'](?:[^>]*[^>/])?>"""


def read_workbook(data: bytes, options: ReadOptions, limits: Limits, expected: Collection[str]) -> Cells:
    try:
        if data.startswith(b"PK"):
            _check_size(zipfile.ZipFile(io.BytesIO(data)), limits)
        book = fastexcel.read_excel(data)
        name, grid = _load_sheet(book, options.sheet)
        # fastexcel has one type to a column. As floats, text like 007 is parsed too; as booleans, text is null.
        numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
        untyped = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="boolean").to_polars()
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        raise TableError(
            "This is not a workbook that can be read: it is damaged, has a password, or is a zip of other files. "
            "Save it again as xlsx, or send the table itself.",
            415,
        ) from None
    exact = [_true_numbers(*readings) for readings in zip(grid, numbers, untyped, strict=True)]
    # Its own text for a number has nine places at most, and it gives every date a time and every time a date.
    grid = pl.DataFrame(
        [
            values.cast(pl.String)
            .str.strip_suffix(".0")
            .fill_null(text.str.strip_prefix("1899-12-31 ").str.strip_suffix(" 00:00:00"))
            for text, values in zip(grid, exact, strict=True)
        ]
    )
    head = [[(cell or "").strip() for cell in row] for row in grid.head(HEAD_ROWS + (options.header_row or 0)).rows()]
    layout = find_layout(head, options.header_row, expected)
    cells = Grid(grid.slice(layout.first), np.arange(layout.first, grid.height) + 1, notes=layout.notes(head))
    if others := [quote(other) for other in book.sheet_names if other != name]:
        cells.notes.insert(0, f"Read the sheet {quote(name)}. Set sheet for another: {', '.join(others[:12])}.")
    trim_rows(cells)
    columns: list[Any] = []
    for text, sheet_column in zip(cells.frame, exact, strict=True):
        values = sheet_column.gather(cells.lines - 1)
        if values.null_count() == text.null_count():
            columns.append(values)
        elif (values != values.floor()).any():
            columns.append([cell if value is None else value for cell, value in zip(text, values, strict=True)])
        else:
            columns.append(text)
    table = cells.named(layout.header, columns, options.spelling())
    limits.check_shape(table.n_rows, len(table.columns))
    return table


def _load_sheet(book: fastexcel.ExcelReader, wanted: str | None) -> tuple[str, pl.DataFrame]:
    """The sheet asked for, as text. By default, the first visible one that holds more than a cover page would."""
    names = book.sheet_names
    if wanted is not None:
        numbered = {str(number): name for number, name in enumerate(names, 1)}
        found = (numbered | {simplify(name): name for name in names}).get(simplify(wanted))
        if found is None:
            raise TableError(f"The workbook has no sheet {quote(wanted)}. {suggest(wanted, names)}")
        names = [found]
    fallback = None
    for name in names:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if sheet.height and (wanted is not None or sheet.visible == "visible"):
            if sheet.width > 1 and sheet.height > 1:
                return name, sheet.to_polars()
            fallback = fallback or (name, sheet.to_polars())
    if fallback is None:
        raise TableError("The sheet is empty. Send a header and at least one row.")
    return fallback


def _true_numbers(text: pl.Series, as_float: pl.Series, as_boolean: pl.Series) -> pl.Series:
    """The cells that the sheet holds as numbers; null for the others."""
    return as_float.set(as_boolean.is_null() | text.is_in(["true", "false"]).fill_null(True), None)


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
