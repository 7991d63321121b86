"""Tell how a text file marks its cells off, and respell the rarer ways as plain CSV."""

import csv
import io
import re
from collections import Counter
from dataclasses import replace
from itertools import islice

from alphatree_engine.columns.cells import simplify
from alphatree_engine.columns.data import Spelling
from alphatree_service.tables.options import ReadOptions
from alphatree_service.tables.read.layout import HEAD_ROWS
from alphatree_service.tables.read.named import Expected

_SEP_LINE = re.compile(rb'"?sep=([^\r\n"])"?[,;\t]*\r?\n', re.IGNORECASE)
_ESCAPED_QUOTE = re.compile(rb'(?m)(?:^|[,;\t ])"[^"\n]*\\"\w')
"""R's write.table puts a backslash before a quote in a cell. A cell that only ends in one has no letter next."""
_MARKDOWN_RULE = re.compile(rb"(?m)^\|[-:| ]+\|\r?$")
PLAIN_NUMBER = re.compile(r"-?\d+(\.\d+)?([eE][-+]?\d+)?", re.ASCII)
_SINGLE_QUOTED = re.compile(rb"(?<![^,;\t\n]) ?'((?:[^'\\\n]|\\.)*)'(?![^,;\t\r\n])")
_STRAY_QUOTE = re.compile(rb"""(?<![^,;\t\n]) ?["']""")
_ESCAPES = {b"n": b"\n", b"r": b"\r", b"t": b"\t"}
_NUMBERS = re.compile(
    rb"(?<![^\t\n])(?! *[1-9]\d{0,2}( \d{3})+(\.\d+)?\s*(\t|$)) *([-+\d.e?]+|NA)( +([-+\d.e?]+|NA))+ *(?![^\t\r\n])",
    re.M,
)
"""A cell of several numbers, which are not the thousands of one."""
_C45_COMMENT = re.compile(rb"(?m)\.\|[^,\n]*$")


def plain_csv(data: bytes, options: ReadOptions, expected: Expected, notes: list[str]) -> tuple[bytes, Spelling]:
    """The text with one delimiter, double quotes, and lines that end in a line feed."""
    if b"\r" in data[: 2**16] and data.count(b"\r") != data.count(b"\r\n"):
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\\" in data and _ESCAPED_QUOTE.search(data):
        data = data.replace(b'\\"', b'""')
    if data.startswith(b"|"):
        data = _MARKDOWN_RULE.sub(b"|---|", data, count=1)
    delimiter = options.delimiter
    if declared := _SEP_LINE.match(data):
        delimiter, data = delimiter or declared[1].decode(), data[declared.end() - 1 :]
    requoted = _from_single_quotes(data) if b"'" in data else None
    data = requoted or data
    if not (delimiter := delimiter or _delimiter_of_names(data, expected)):
        lines = _first_lines(data, options.header_row)
        delimiter = _find_delimiter(lines, expected)
        if delimiter == "\t" and all(_NUMBERS.search(line.encode()) for line in lines[len(lines) > 1 :]):
            data = _from_spaced_numbers(data) or data
        elif delimiter == "," and all(_C45_COMMENT.search(line.encode()) for line in lines):
            data = _C45_COMMENT.sub(b"", data)
            notes.append("Skipped the comment after '.|' that ends each line, as C4.5 does.")
    if delimiter != ",":
        notes.append(f"Cells are separated by {delimiter!r}.")
    given = options.spelling(delimiter)
    if requoted:
        notes.append("Cells are quoted as Weka does it, so '?' is missing in every column.")
        given = replace(given, missing=(*given.missing, "?"))
    return data.replace(b"\t", b" ") if delimiter == " " else data, given


def _first_lines(data: bytes, header_row: int | None = None) -> list[str]:
    skipped = max(0, (header_row or 0) - 1)
    some = islice(io.BytesIO(data[: 2**20]), skipped, skipped + HEAD_ROWS)
    lines = [line.decode(errors="ignore").replace("\r", "") for line in some if line.strip()]
    return lines[:-1] if len(lines) > 10 else lines  # The last may be cut short.


def _n_widths(lines: list[str], delimiter: str) -> int:
    return len(set(map(len, csv.reader(lines, delimiter=delimiter, skipinitialspace=True))))


def _from_single_quotes(data: bytes) -> bytes | None:
    """Only if every quote that starts a cell is a single one that closes it, so that '80s and O'Brien stay text."""
    stray = _STRAY_QUOTE.search(data)
    if not stray or not _SINGLE_QUOTED.match(data, stray.start()) or _STRAY_QUOTE.search(_SINGLE_QUOTED.sub(b"", data)):
        return None

    def requote(cell: re.Match[bytes]) -> bytes:
        text = re.sub(rb"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), cell[1])
        return b'"' + text.replace(b'"', b'""') + b'"'

    requoted = _SINGLE_QUOTED.sub(requote, data)
    before, after = _first_lines(data), _first_lines(requoted)
    return None if _n_widths(after, mark := _find_delimiter(after, {})) > _n_widths(before, mark) else requoted


def _from_spaced_numbers(data: bytes) -> bytes | None:
    """Tabs for the spaces between numbers, if that leaves a header with a name for each column."""
    first, end, rest = _NUMBERS.sub(lambda cell: b"\t".join(cell[0].split()), data).partition(b"\n")
    forms = (header + end + rest for header in (first, b"\t".join(first.split())))
    return next((form for form in forms if _n_widths(_first_lines(form), "\t") == 1), None)


def _delimiter_of_names(data: bytes, expected: Expected) -> str | None:
    """The one that cuts the first line into all the names that a model looks for."""
    line = io.BytesIO(data).readline().decode().rstrip().replace('"', "") if expected else ""
    for each in ",;\t":
        if each in line and set(line.split(each)).issuperset(expected):
            return each
    return None


def _find_delimiter(lines: list[str], expected: Expected) -> str:
    """The character that cuts the most of the first lines into equally many cells."""
    text = "".join(lines)
    if re.match(r'"[^"\n]*"( "[^"\n]*")+\n', text):
        return " "  # As R's write.table does by default.
    best, top_score, top_width = None, (0, 0), 0
    for delimiter in filter(text.__contains__, "\t;|，,"):
        reader, start, n_quotes = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 0, 0
        n_lines = Counter[int]()
        for row in reader:
            if len(row) > 1 or n_lines:  # Titles do not count.
                n_lines[len(row)] += reader.line_num - start
            start, n_quotes = reader.line_num, n_quotes + "".join(row).count('"')
        n_uncut = n_lines.pop(1, 0)
        width, n_even = max(n_lines.items(), key=lambda pair: pair[1], default=(0, 0))
        # A comma is tried last and loses a tie, unless it cuts more than a decimal comma in each cell would.
        wins = (n_even, -n_quotes) > top_score or ((n_even, -n_quotes) == top_score and width > top_width + 1)
        if wins and n_lines.total() > n_uncut and (n_even > 1 or delimiter in lines[0]):
            best, top_score, top_width = delimiter, (n_even, -n_quotes), width
    if best is None or (best == "\t" and top_score[0] < len(lines)):
        words = list(csv.reader((" ".join(line.split()) for line in lines), delimiter=" "))
        even = len(words) > 1 and len(set(map(len, words))) == 1 and len(words[0]) > 2
        if even and all(sum(map(bool, map(PLAIN_NUMBER.fullmatch, each))) > 1 for each in words[1:]):
            return " "
    if best not in (None, ","):
        return str(best)
    # One column may have commas in it, so it is read with a delimiter that it lacks.
    is_number = re.compile(r'\s*(-?[\d.]+(,\d+)?|NA|"")\s*').fullmatch
    if "," in text and "," not in lines[0] and ";" not in text:
        is_expected = simplify(lines[0].strip('"\n')) in map(simplify, expected)
        if best is None or is_expected or all(map(is_number, lines[1:])):
            return ";"
    return ","
