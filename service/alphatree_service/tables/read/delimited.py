"""Read CSV and its relatives. polars reads a large, regular file; the csv module reads the rest and finds faults."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice, zip_longest
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from alphatree_engine.columns.cells import simplify
from alphatree_engine.compute.arrays import Ints
from alphatree_engine.errors import quote
from alphatree_service.tables.options import Limits, ReadOptions, TableError
from alphatree_service.tables.read.dialect import PLAIN_NUMBER, plain_csv
from alphatree_service.tables.read.grid import REMARK_ROWS, Grid, to_cells
from alphatree_service.tables.read.layout import HEAD_ROWS, Layout, Row, find_layout
from alphatree_service.tables.read.named import Cells, Expected

csv.field_size_limit(2**31 - 1)

SMALL_FILE = 2**16
"""Below this many bytes the csv module is done before polars has started its threads."""
_SURE_FRACTION = re.compile(r"-?(0\.\d+|\d+\.(\d\d?|\d{4,}))([eE][-+]?\d+)?", re.ASCII)
Parsed = dict[int, Any]


class Record(NamedTuple):
    line: int
    offset: int
    cells: list[str]


def read_delimited(data: bytes, options: ReadOptions, limits: Limits, expected: Expected, notes: list[str]) -> Cells:
    """Read UTF-8 text. Columns come back as text, but for those that surely hold plain fractions."""
    data, given = plain_csv(data, options, expected, notes)
    delimiter, n_head, ragged = given.delimiter or ",", HEAD_ROWS + (options.header_row or 0), None
    if rows := _even_rows(data, delimiter):
        limits.check_shape(len(rows) - n_head - REMARK_ROWS, len(rows[0]))
        if len(rows) > 8 and expected and not options.header_row and set(rows[0]).issuperset(expected):
            n_head = 8
        is_trimmed = data.isascii() and b" " not in data and b"\t" not in data
        head_rows = rows[:n_head] if is_trimmed else [list(map(str.strip, row)) for row in rows[:n_head]]
        layout = find_layout(head_rows, options.header_row, expected)
        body, width = rows[layout.first :], len(rows[0])
        lines = range(layout.first + 1, len(rows) + 1)
        grid = Grid(list(zip(*body, strict=True)) or [()] * width, lines, range(len(body)))
    else:
        head = list(islice(_records(data, delimiter, limits), n_head))
        rows = [list(map(str.strip, record.cells)) for record in head]
        header_row = options.header_row and sum(record.line <= (options.header_row or 0) for record in head)
        layout = find_layout(rows, header_row, expected)
        body = [row for row in rows[layout.first :] if any(row)]
        layout = _with_index(layout, body, data.startswith(b'"'))
        header, regular = layout.header, None
        width = len(header or body[0])
        if len(data) > SMALL_FILE and body and (n_fields := len(body[0])) >= width:
            numbers = {} if layout.kinds else _number_columns(header, body, options, expected)
            start = next(record for record in head[layout.first :] if any(record.cells))
            regular = _read_regular(
                data, start, head.index(start) - layout.first, delimiter, width, n_fields, numbers, limits
            )
        n_needed = width if header is None else max(j for j, name in enumerate(header, 1) if name)
        records = islice(_records(data, delimiter, limits), layout.first, None)
        grid, ragged = (regular, None) if regular else _read_records(records, width, n_needed, limits)
    cells = to_cells(grid, layout, given)
    if ragged and cells.lines is not None and ragged.line <= cells.lines[cells.n_rows - 1]:
        raise _ragged(ragged, width)
    limits.check_shape(cells.n_rows, len(cells.columns))
    if width == 1 and (tail := re.search(rb'(\n""\r?)+\s*$', data[-SMALL_FILE:])):
        # In a file of one column, "" is how a missing value is written, so those at the end are rows too.
        cells.n_trailing = tail[0].count(b'""')
    return cells


def _even_rows(data: bytes, delimiter: str) -> list[list[str]]:
    """The rows of a small file in which each is one line, and as long as the others."""
    text = data.decode().replace("\r\n", "\n") if len(data) <= SMALL_FILE else ""
    lines = text.removesuffix("\n").split("\n")
    if "" in lines:
        return []
    try:
        if '"' in text or "\r" in text or " " in text:
            rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
        else:
            rows = [line.split(delimiter) for line in lines]
    except csv.Error:
        return []
    return rows if len(rows) == len(lines) and len(set(map(len, rows))) == 1 else []


def _records(data: bytes, delimiter: str, limits: Limits) -> Iterator[Record]:
    stream, raw = io.BytesIO(data), list[str]()

    def lines() -> Iterator[str]:
        for line in stream:
            if len(line) > limits.columns:
                # Delimiters inside quotes are allowed for generously: this only keeps a vast line from being split.
                limits.check_shape(0, line.count(delimiter.encode()) // (100 if b'"' in line else 1))
            raw.append(line.decode().replace("\r\n", "\n"))
            yield raw[-1]

    line, offset = 1, 0
    try:
        for cells in csv.reader(lines(), delimiter=delimiter, skipinitialspace=True):
            if len(raw) > 1 or (cells and "\n" in cells[-1]):
                # A quote that is left open swallows the lines after it, and only strict parsing notices.
                closed = [re.sub(r'" +', '"', each) if delimiter != " " else each for each in raw]
                next(csv.reader(closed, delimiter=delimiter, skipinitialspace=True, strict=True))
            yield Record(line, offset, cells)
            line, offset = line + len(raw), stream.tell()
            raw.clear()
    except csv.Error:
        raise TableError(
            f'Line {line} has a quote or a line break that does not close. Write a quote inside a cell as "".'
        ) from None


def _with_index(layout: Layout, body: list[list[str]], quoted: bool) -> Layout:
    """With a place in the header for the row names that R's write.table puts before each row and leaves unnamed."""
    header = layout.header
    if header and len(body) > 1 and all(len(row) == len(header) + 1 for row in body) and any(row[-1] for row in body):
        index = [row[0] for row in body]
        numbered = len(body) >= 10 and index == [str(i + 1) for i in range(len(body))]
        if numbered or (quoted and len(set(index)) == len(index)):
            return layout._replace(header=["", *header])
    return layout


def _number_columns(header: Row | None, body: list[list[str]], options: ReadOptions, expected: Expected) -> Parsed:
    """The columns that polars may parse itself: their first cells are whole, or show a decimal point."""
    if options.decimal == "," or options.missing:
        return {}
    kinds = {**options.column_types(), **{name: column.type for name, column in expected.items()}}
    textual = {simplify(name) for name, kind in kinds.items() if kind != "number"}
    textual.update(map(simplify, options.kept_columns()))
    found: Parsed = {}
    for j, column in enumerate(zip(*body[:30], strict=False)):
        name = header[j] if header and j < len(header) and header[j] else f"column_{j + 1}"
        known = [cell for cell in column if cell not in ("", "NA")]
        if known and all(map(PLAIN_NUMBER.fullmatch, known)) and simplify(name) not in textual:
            if any(map(_SURE_FRACTION.fullmatch, known)):
                found[j] = pl.Float64
            elif all(cell.lstrip("-").isdigit() and len(cell) < 16 for cell in known):
                found[j] = pl.Int64
    return found


def _read_regular(
    data: bytes,
    start: Record,
    n_skipped: int,
    delimiter: str,
    width: int,
    n_fields: int,
    numbers: Parsed,
    limits: Limits,
) -> Grid | None:
    """Read with polars if every line is full or empty and every quote is in its place; it would guess at the rest."""
    shape = _measure(data, start.offset, ord(delimiter), limits) if delimiter.isascii() and delimiter != " " else None
    if shape is None:
        return None
    n_delimiters, n_empty, ends, is_padded = shape
    n_rows = len(ends) - n_empty
    if n_delimiters != n_rows * (n_fields - 1):
        return None
    limits.check_shape(n_rows, width)
    # A column that turns out otherwise fails the attempt. Whole numbers are tried only where none would lose a zero.
    attempts = [*[numbers] * (not is_padded), {j: kind for j, kind in numbers.items() if kind == pl.Float64}, {}]
    for parsed in {len(each): each for each in attempts}.values():
        try:
            frame = pl.read_csv(
                data,
                has_header=False,
                separator=delimiter,
                skip_lines=start.line - 1,
                schema={str(j): parsed.get(j, pl.String) for j in range(n_fields)},
                null_values={str(j): "NA" for j in parsed} or None,
            )
        except pl.exceptions.PolarsError:
            continue
        if frame.height != len(ends) or any(column.null_count() < len(ends) for column in frame[:, width:]):
            return None
        lines = start.line + np.concatenate([np.zeros(1, np.int64), ends[:-1]])
        return Grid(frame.get_columns()[:width], lines, np.arange(n_skipped, n_skipped + len(ends)))
    return None


def _measure(data: bytes, offset: int, delimiter: int, limits: Limits) -> tuple[int, int, Ints, bool] | None:
    """Count the delimiters outside quotes and the empty records, and the lines up to the end of each record,
    and say whether some cell starts like 007.

    None if a quote stands anywhere but around a cell or doubled inside one, or if most records are empty.
    """
    text = np.frombuffer(data, np.uint8)
    borders = np.zeros(256, dtype=bool)
    borders[[delimiter, *b'"\r\n']] = True
    n_delimiters = n_empty = n_lines = n_records = n_quotes = 0
    ends, is_padded = [], False
    for start in range(offset, len(text), 2**18):
        block = text[start : start + 2**18]
        breaks, cuts = np.flatnonzero(block == ord("\n")), block == delimiter
        if not is_padded:
            near = np.frombuffer((b"" if start else b"\n") + data[max(0, start - 1) : start + 2**18 + 1], np.uint8)
            opens = (near[:-2] == delimiter) | (near[:-2] <= ord('"'))
            is_padded = bool((opens & (near[1:-1] == ord("0")) & (near[2:] - ord("0") < 10)).any())
        numbers = np.arange(n_lines + 1, n_lines + len(breaks) + 1)
        n_lines += len(breaks)
        if n_quotes % 2 or data.find(b'"', start, start + len(block)) >= 0:
            quotes = np.flatnonzero(block == ord('"')) + start
            opening, closing = quotes[n_quotes % 2 :: 2], quotes[1 - n_quotes % 2 :: 2]
            if not (
                borders[text[np.maximum(opening - 1, 0)]].all() and borders[text.take(closing + 1, mode="clip")].all()
            ):
                return None
            runs = np.diff(quotes, prepend=start, append=start + len(block))
            outside = np.repeat((np.arange(len(runs)) + n_quotes) & 1 == 0, runs)
            cuts &= outside
            breaks, numbers = breaks[outside[breaks]], numbers[outside[breaks]]
            n_quotes += len(quotes)
        n_delimiters += int(np.count_nonzero(cuts))
        before = breaks + (start - 1)
        n_empty += int(np.count_nonzero(text[before - (text[before] == ord("\r"))] == ord("\n")))
        ends.append(numbers)
        n_records += len(numbers)
        limits.check_shape(n_records - n_empty, 1)
        if n_empty > n_records // 2 + 100:
            return None
    if not data.endswith(b"\n"):
        ends.append(np.array([n_lines + 1]))
    return None if n_quotes % 2 else (n_delimiters, n_empty, np.concatenate(ends), is_padded)


def _read_records(records: Iterator[Record], width: int, n_needed: int, limits: Limits) -> tuple[Grid, Record | None]:
    """Read line by line. One with too few or too many cells is refused, as they may have shifted.

    Near the end it may be a remark, so there the first such line is only returned.
    """
    limits.check_shape(0, width)
    frames, rows, lines, slots = [], list[list[str]](), list[int](), list[int]()
    ragged, n_after = None, 0

    def columns() -> list[tuple[str, ...]]:
        limits.check_shape(len(lines) - REMARK_ROWS, width)
        return [*zip_longest(*rows, fillvalue=""), *[("",) * len(rows)] * width][:width]

    def flush() -> None:
        frames.append(
            pl.DataFrame([pl.Series(str(j), each, pl.String).replace("", None) for j, each in enumerate(columns())])
        )
        rows.clear()

    for slot, record in enumerate(records):
        row = record.cells
        if not "".join(row).strip():
            limits.check_filled(slot, width, len(lines) * width)
            continue
        if ragged or len(row) < n_needed or (len(row) > width and "".join(row[width:]).strip()):
            ragged, n_after = ragged or record, n_after + 1
            if n_after > REMARK_ROWS or not lines:
                raise _ragged(ragged, n_needed)
        rows.append(row)
        lines.append(record.line)
        slots.append(slot)
        if len(rows) * width >= 1_000_000:
            flush()
    if frames:
        flush()
    found = pl.concat(frames).get_columns() if frames else columns()
    return Grid(found, np.array(lines), np.array(slots), ragged.line if ragged else np.inf), ragged


def _ragged(record: Record, width: int) -> TableError:
    long = len(record.cells) > width
    remedy = "Put quotes around cells that hold the delimiter" if long else "Complete the line or delete it"
    return TableError(
        f"Line {record.line} has {len(record.cells)} cell(s), but the table has {width} column(s); it starts with "
        f"{quote(record.cells[0])}. {remedy}, or set delimiter or header_row if the columns are wrong."
    )
