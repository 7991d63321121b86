"""Read CSV and its relatives. polars reads a large, regular file; the csv module reads the rest and finds faults."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, zip_longest

import numpy as np
import polars as pl

from alphatree_engine.columns.cells import simplify
from alphatree_engine.columns.data import ColumnType
from alphatree_engine.compute.arrays import Ints
from alphatree_engine.errors import quote
from alphatree_service.tables.options import Limits, ReadOptions, TableError
from alphatree_service.tables.read.layout import (
    HEAD_ROWS,
    Cells,
    Grid,
    Layout,
    drop_repeated_headers,
    find_layout,
    is_footer,
    leave_out,
    trim_rows,
)

csv.field_size_limit(2**31 - 1)

SMALL_FILE = 2**16
"""Below this many bytes the csv module is done before polars has started its threads."""
_SEP_LINE = re.compile(rb'"?sep=([^\r\n"])"?[,;\t]*\r?\n', re.IGNORECASE)
_ESCAPED_QUOTE = re.compile(rb'(?m)(?:^|[,;\t ])"[^"\n]*\\"\w')
"""R's write.table puts a backslash before a quote in a cell. A cell that only ends in one has no letter next."""
_MARKDOWN_RULE = re.compile(rb"(?m)^\|[-:| ]+\|\r?$")
_PLAIN_NUMBER = re.compile(r"-?\d+(\.\d+)?([eE][-+]?\d+)?", re.ASCII)
_SURE_FRACTION = re.compile(r"-?(0\.\d+|\d+\.(\d\d?|\d{4,}))([eE][-+]?\d+)?", re.ASCII)


@dataclass(frozen=True)
class Record:
    line: int
    offset: int
    cells: list[str]


def read_delimited(
    data: bytes, options: ReadOptions, limits: Limits, expected: Mapping[str, ColumnType], notes: list[str]
) -> Cells:
    """Read UTF-8 text. Columns come back as text, but for those that surely hold plain fractions."""
    if b"\r" in data[:SMALL_FILE] and data.count(b"\r") != data.count(b"\r\n"):
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\\" in data and _ESCAPED_QUOTE.search(data):
        data = data.replace(b'\\"', b'""')
    if data.startswith(b"|"):
        data = _MARKDOWN_RULE.sub(b"", data, count=1)
    delimiter = options.delimiter
    if declared := _SEP_LINE.match(data):
        delimiter, data = delimiter or declared[1].decode(), data[declared.end() - 1 :]
    delimiter = delimiter or _find_delimiter(data, options.header_row, expected)
    if delimiter != ",":
        notes.append(f"Cells are separated by {delimiter!r}.")

    head = list(islice(_records(data, delimiter, limits), HEAD_ROWS + (options.header_row or 0)))
    rows = [[cell.strip() for cell in record.cells] for record in head]
    header_row = options.header_row and sum(record.line <= (options.header_row or 0) for record in head)
    layout = find_layout(rows, header_row, expected)
    notes += layout.notes(rows)
    body = [row for row in rows[layout.first :] if any(row)]
    header = _with_index(layout, body, data.startswith(b'"'))
    width = len(header if header is not None else body[0])

    cells = None
    if len(data) > SMALL_FILE and body and (n_fields := len(body[0])) >= width:
        floats = [] if options.decimal == "," or options.missing else _float_columns(header, body, options, expected)
        start = next(record for record in head[layout.first :] if any(record.cells))
        n_skipped = head.index(start) - layout.first
        cells = _read_regular(data, start, n_skipped, delimiter, width, n_fields, floats, limits)
    if cells is None:
        n_needed = width if header is None else max(j for j, name in enumerate(header, 1) if name)
        records = islice(_records(data, delimiter, limits), layout.first, None)
        cells = _read_records(records, width, n_needed, limits)
    cells.notes[:0] = notes
    drop_repeated_headers(cells, header)
    trim_rows(cells)
    table = cells.named(header, cells.frame.get_columns(), options.spelling(delimiter))
    if width == 1 and (tail := re.search(rb'(\n""\r?)+\s*$', data[-SMALL_FILE:])):
        # In a file of one column, "" is how a missing value is written, so those at the end are rows too.
        table.n_trailing = tail[0].count(b'""')
    return table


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


def _find_delimiter(data: bytes, header_row: int | None, expected: Collection[str]) -> str:
    """The character that cuts the most of the first lines into equally many cells."""
    skipped = max(0, (header_row or 0) - 1)
    some = islice(io.BytesIO(data[: 2**20]), skipped, skipped + HEAD_ROWS)
    lines = [line.decode(errors="ignore").replace("\r", "") for line in some if line.strip()]
    if len(lines) > 10:
        lines.pop()  # It may be cut short.
    text = "".join(lines)
    if re.match(r'"[^"\n]*"( "[^"\n]*")+\n', text):
        return " "  # As R's write.table does by default.
    best, top_score = None, (0, 0)
    # A comma is tried last and loses ties, as it also appears in numbers and in prose.
    for delimiter in filter(text.__contains__, "\t;|，,"):
        reader, start, n_quotes = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 0, 0
        n_lines = Counter[int]()
        for row in reader:
            if len(row) > 1 or n_lines:  # Titles do not count.
                n_lines[len(row)] += reader.line_num - start
            start, n_quotes = reader.line_num, n_quotes + "".join(row).count('"')
        n_uncut = n_lines.pop(1, 0)
        score = (max(n_lines.values(), default=0), -n_quotes)
        if score > top_score and n_lines.total() > n_uncut and (score[0] > 1 or delimiter in lines[0]):
            best, top_score = delimiter, score
    if best not in (None, ","):
        return str(best)
    words = [line.split() for line in lines]
    even = best is None and len(words) > 1 and len(set(map(len, words))) == 1 and len(words[0]) > 2
    if even and all(sum(map(bool, map(_PLAIN_NUMBER.fullmatch, each))) > 1 for each in words[1:]):
        return " "
    # One column may have commas in it, so it is read with a delimiter that it lacks.
    is_number = re.compile(r'\s*(-?[\d.]+(,\d+)?|NA|"")\s*').fullmatch
    if "," in text and "," not in lines[0] and ";" not in text:
        is_expected = simplify(lines[0].strip('"\n')) in map(simplify, expected)
        if best is None or is_expected or all(map(is_number, lines[1:])):
            return ";"
    return ","


def _with_index(layout: Layout, body: list[list[str]], quoted: bool) -> list[str] | None:
    """The header, with a place for the row names that R's write.table puts before each row and leaves unnamed."""
    if layout.header is None:
        return None
    header = list(layout.header)
    if len(body) > 1 and all(len(row) == len(header) + 1 for row in body) and any(row[-1] for row in body):
        index = [row[0] for row in body]
        numbered = len(body) >= 10 and index == [str(i + 1) for i in range(len(body))]
        if numbered or (quoted and len(set(index)) == len(index)):
            return ["", *header]
    return header


def _float_columns(
    header: list[str] | None, body: list[list[str]], options: ReadOptions, expected: Mapping[str, ColumnType]
) -> list[int]:
    """The columns that polars may parse itself: their first cells show a decimal point, so they are no codes."""
    textual = {simplify(name) for name, kind in {**options.column_types(), **expected}.items() if kind != "number"}
    found = []
    for j, column in enumerate(zip(*body[:30], strict=False)):
        name = header[j] if header and j < len(header) and header[j] else f"column_{j + 1}"
        known = [cell for cell in column if cell not in ("", "NA")]
        plain = any(map(_SURE_FRACTION.fullmatch, known)) and all(map(_PLAIN_NUMBER.fullmatch, known))
        if plain and simplify(name) not in textual:
            found.append(j)
    return found


def _read_regular(
    data: bytes,
    start: Record,
    n_skipped: int,
    delimiter: str,
    width: int,
    n_fields: int,
    floats: list[int],
    limits: Limits,
) -> Grid | None:
    """Read with polars if every line is full or empty and every quote is in its place; it would guess at the rest."""
    shape = _measure(data, start.offset, ord(delimiter), limits) if delimiter.isascii() and delimiter != " " else None
    if shape is None:
        return None
    n_delimiters, n_empty, ends = shape
    n_rows = len(ends) - n_empty
    if n_delimiters != n_rows * (n_fields - 1):
        return None
    limits.check_shape(n_rows, width)
    for parsed in (set(floats), set()) if floats else (set(),):
        try:
            frame = pl.read_csv(
                data,
                has_header=False,
                separator=delimiter,
                skip_lines=start.line - 1,
                schema={str(j): pl.Float64 if j in parsed else pl.String for j in range(n_fields)},
                null_values={str(j): "NA" for j in parsed} or None,
            )
        except pl.exceptions.PolarsError:
            continue
        if frame.height != len(ends) or any(column.null_count() < len(ends) for column in frame[:, width:]):
            return None
        lines = start.line + np.concatenate([np.zeros(1, np.int64), ends[:-1]])
        return Grid(frame[:, :width], lines, np.arange(n_skipped, n_skipped + len(ends)))
    return None


def _measure(data: bytes, offset: int, delimiter: int, limits: Limits) -> tuple[int, int, Ints] | None:
    """Count the delimiters outside quotes and the empty records, and the lines up to the end of each record.

    None if a quote stands anywhere but around a cell or doubled inside one, or if most records are empty.
    """
    text = np.frombuffer(data, np.uint8)
    borders = np.zeros(256, dtype=bool)
    borders[[delimiter, *b'"\r\n']] = True
    n_delimiters = n_empty = n_lines = n_records = n_quotes = 0
    ends = []
    for start in range(offset, len(text), 2**18):
        block = text[start : start + 2**18]
        breaks, cuts = np.flatnonzero(block == ord("\n")), block == delimiter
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
    return None if n_quotes % 2 else (n_delimiters, n_empty, np.concatenate(ends))


def _read_records(records: Iterator[Record], width: int, n_needed: int, limits: Limits) -> Grid:
    """Read line by line. A line with too few or too many cells is refused: its cells may have shifted."""
    limits.check_shape(0, width)
    frames, rows, lines, slots = [], list[list[str]](), list[int](), list[int]()
    remark, after_gap = None, False

    def flush() -> None:
        limits.check_shape(len(lines), width)
        columns = list(zip_longest(*rows))[:width]
        columns += [(None,) * len(rows)] * (width - len(columns))
        frames.append(pl.DataFrame([pl.Series(str(j), column, pl.String) for j, column in enumerate(columns)]))
        rows.clear()

    for slot, record in enumerate(records):
        row = record.cells
        if not "".join(row).strip():
            limits.check_filled(slot, width, len(lines) * width)
            after_gap = True
            continue
        if len(row) < n_needed and lines and is_footer([cell.strip() for cell in row], after_gap):
            remark = remark or record
            continue
        if remark or len(row) < n_needed or (len(row) > width and "".join(row[width:]).strip()):
            raise _ragged(remark or record, n_needed)
        after_gap = False
        rows.append(row)
        lines.append(record.line)
        slots.append(slot)
        if len(rows) * width >= 1_000_000:
            flush()
    flush()
    cells = Grid(pl.concat(frames), np.array(lines, np.int64), np.array(slots, np.int64))
    if remark:
        leave_out(cells, remark.line, remark.cells)
    return cells


def _ragged(record: Record, width: int) -> TableError:
    long = len(record.cells) > width
    remedy = "Put quotes around cells that hold the delimiter" if long else "Complete the line or delete it"
    return TableError(
        f"Line {record.line} has {len(record.cells)} cell(s), but the table has {width} column(s); it starts with "
        f"{quote(record.cells[0])}. {remedy}, or set delimiter or header_row if the columns are wrong."
    )
