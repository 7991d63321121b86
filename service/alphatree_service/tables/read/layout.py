"""Find the header of a sheet or a text file: below its titles, and above its units."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from alphatree_engine.columns.cells import MISSING_MARKS, simplify
from alphatree_engine.columns.data import ColumnType
from alphatree_engine.errors import quote
from alphatree_service.tables.options import TableError
from alphatree_service.tables.read.named import Expected

HEAD_ROWS = 100
"""How many rows are looked at to find the header."""

Row = Sequence[str]
VALUE = re.compile(r"[-+−(]?[$€£¥]? ?\.?\d[-+\d.,/:' TZeE]*[%€)]?|true|false", re.IGNORECASE)
_DATE = re.compile(r"\d{1,4}([-/]\d{1,4}){1,2}|\d{1,2}\.\d{1,2}\.\d{4}")
_UNIT = re.compile(
    r"[(\[].*[)\]]|(in )?(\S*[%°µ$€£¥/²³^]\S*|[kcmnµ]?[gmlsvaw]|[kmg]?(wh?|hz|pa|j|b)|[a-z]{0,3}(mol|cal|bar)|"
    r"h|min|sec|(second|minute|hour|hr|day|week|month|year|yr|met(er|re)|(kilo)?gram|lb|pound|mile|degree|dollar|unit)s?|"
    r"[km]?nm|kn|dba?|ppb|ntu|[km]?ohms?|knots?|acres?|ha|tons?|tonnes?|"
    r"in|inches|ft|feet|oz|mph|mpg|rpm|ppm|psi|hp|mmhg|bpm|deg ?[cf]?|percent|usd|eur|gbp|count|[年岁元米人天]|万元)"
)
_NO_VALUE = re.compile(r"(?i)[(\[]?([<>≤≥].*|[nk][./] ?[acdkrs]\.?|unknown|none|missing|empty|not .*|no data)[)\]]?")
"""What stands in for a number, and may look like a unit."""
_RULE = re.compile(r"(?=.*---)[-+,]*")
"""As Markdown and the shells of databases draw it. Shorter dashes are missing values."""
_ORANGE_NAME = re.compile(r"([cmiw]?[CDST]|[CDST]?[cmiw])#(\S.*)")
_ORANGE_TYPES: dict[str, ColumnType | None] = {
    **dict.fromkeys(["d", "discrete", "s", "string", "text"], "text"),
    **dict.fromkeys(["c", "continuous", "t", "time", ""]),
}
_ORANGE_FLAGS = re.compile(r"((class|meta|ignore|weight|[cmiw]|\S+=\S*)( +|$))*")


class Layout(NamedTuple):
    header: Row | None
    first: int
    """The first row of data."""
    notes: list[str]
    warnings: list[str]
    kinds: Sequence[ColumnType | None] = ()


def find_layout(head: Sequence[Row], header_row: int | None, expected: Expected) -> Layout:
    """Find the header among the first rows, whose cells are trimmed."""
    top, is_header = _find_top(head, header_row, expected)
    above = [next(filter(None, row)) for row in head[:top] if any(row)]
    notes = [f"Skipped {len(above)} line(s) above the table, from {quote(above[0])}."] if above else []
    if not is_header:
        notes.append("The first line is data, so the columns are numbered. If it names them, set header_row.")
        return Layout(None, top, notes, [])
    header, below = head[top], head[top + 1 :]
    marks = [_ORANGE_NAME.fullmatch(name) for name in header] if "#" in "".join(header) else []
    if any(mark and len(mark[1]) > 1 for mark in marks) or sum(map(bool, marks)) > 1:
        # A model that was trained on the names as they stand goes on finding them.
        names = [mark[2] if mark and name not in expected else name for name, mark in zip(header, marks, strict=True)]
        kinds: list[ColumnType | None] = ["text" if mark and {*"DS"} & {*mark[1]} else None for mark in marks]
        return Layout(names, top + 1, [*notes, "Took the types from Orange's marks before the names."], [], kinds)
    if below and _RULE.fullmatch(",".join(below[0])):
        return Layout(header, top + 2, notes, ["Skipped the line of dashes under the header."])
    if len(below) < 2 or has_values(below[0]):
        return Layout(header, top + 1, notes, [])
    if _is_orange(*below[:2]):
        kinds = [_ORANGE_TYPES.get(cell, "text") for cell in below[0]]
        return Layout(header, top + 3, [*notes, "Took the types from Orange's lines under the header."], [], kinds)
    first = next((i for i, row in enumerate(below) if has_values(row)), 0)
    rows = [row for row in below[:first] if any(row)]
    if 0 < len(rows) <= 3 and (unit := _unit_in(rows, below[first:])):
        return Layout(header, top + first + 1, notes, [f"Skipped {len(rows)} row(s) of units, such as {quote(unit)}."])
    return Layout(header, top + 1, notes, [])


def _is_orange(kinds: Row, flags: Row) -> bool:
    """Orange lists each column's type or levels, and then its role."""
    if not (all(cell in _ORANGE_TYPES or " " in cell for cell in kinds) and all(map(_ORANGE_FLAGS.fullmatch, flags))):
        return False
    is_spelled_out = {"discrete", "continuous", "string", "class"} & {*kinds, *flags}
    return any(kinds) and bool(
        is_spelled_out or (not (flags and all(flags)) and all(cell in ("c", "d", "s", "t") for cell in kinds))
    )


def _unit_in(rows: Sequence[Row], body: Sequence[Row]) -> str | None:
    """A unit, if each row has words above columns of numbers, and nothing that is like the other columns' cells."""
    columns = [_known_cells(body, j) for j in range(max(map(len, rows)))]
    is_numeric, found = [bool(cells) and all(map(VALUE.fullmatch, cells)) for cells in columns], None
    for row in rows:
        filled = [(j, cell) for j, cell in enumerate(row) if cell.lower() not in MISSING_MARKS]
        words = [cell for j, cell in filled if is_numeric[j]]
        if not words or any(cell in columns[j] for j, cell in filled) or any(map(_NO_VALUE.fullmatch, words)):
            return None
        units = [word for word in words if _UNIT.fullmatch(word.lower())]
        if units and (2 * len(units) >= len(words) or len(words) == len(filled)):
            found = found or max(units, key=len)
        elif len(set(words)) < len(words):
            return None
    return found


def _known_cells(rows: Sequence[Row], j: int) -> list[str]:
    return [row[j] for row in rows if j < len(row) and row[j].lower() not in MISSING_MARKS]


def _find_top(head: Sequence[Row], header_row: int | None, expected: Expected) -> tuple[int, bool]:
    """The table's first row, and whether that is a header."""
    if expected and header_row is None and head and set(head[0]).issuperset(expected):
        return 0, True
    filled = [i for i, row in enumerate(head) if any(row)]
    if not filled:
        raise TableError("The table is empty. Send a header and at least one row.")
    if header_row == 0:
        return filled[0], False
    if header_row is not None:
        if header_row - 1 not in filled:
            raise TableError("header_row points at an empty line. Lines count from 1.")
        return header_row - 1, True
    if expected:
        wanted = {simplify(name) for name in expected}
        best, most = 0, 0
        for i in filled:
            if (found := len(wanted.intersection(map(simplify, head[i])))) > most:
                best, most = i, found
            if most == len(wanted):
                break
        if most:
            return best, True
    top = _top_row(head, filled)
    if not _is_data(head[top], [head[i] for i in filled if i > top]):
        return top, True
    # Without a header, only a lone phrase is a title: a fuller row is data with gaps.
    return next(i for i in filled if i == top or _count(head[i]) > 1 or has_values(head[i])), False


def _count(row: Row) -> int:
    return len(row) - row.count("")


def has_values(row: Row) -> bool:
    return any(map(VALUE.fullmatch, row))


def _top_row(head: Sequence[Row], filled: list[int]) -> int:
    """The first row of the table proper."""
    usual_length = median_low(len(head[i]) for i in filled[len(filled) // 2 :])
    width = min(usual_length, max(_count(head[i]) for i in filled))
    # A header may leave the index column unnamed.
    wide = [i for i in filled if 2 * _count(head[i]) > width or (width == len(head[i]) == 2 and head[i][1])]
    top = wide[0]
    # Titles, export details and group names can be wide too. A row of names with values under it takes over if
    # nothing that it would skip can be a row of the table: each is shorter, is a remark, or is a title on its own.
    for i, below in pairwise(wide[1:12]):
        above = [head[k] for k in wide if top <= k < i]
        shorter = all(_count(row) + (not row[0]) < _count(head[i]) or _is_remark(row) for row in above)
        alone = len(above) == 1 and not any(head[i - 1]) and _count(above[0]) <= _count(head[i])
        if (shorter or alone) and _are_names(head[i]) and has_values(head[below]):
            top = i
    return top


def _is_remark(row: Row) -> bool:
    return row[0].startswith("# ") or row[0].endswith(":")


def _are_names(row: Row) -> bool:
    return not has_values(row) and not any(cell and cell.lower() in MISSING_MARKS for cell in row)


def _is_data(row: Row, body: Sequence[Row]) -> bool:
    """Whether the top row is like the rows under it, and so no header."""
    if not body:
        return has_values(row) and not any(cell and not VALUE.fullmatch(cell) for cell in row)
    values, recurs, stands_out = [], [], False
    for j, cell in enumerate(row):
        below = _known_cells(body, j)
        if not below or cell.lower() in MISSING_MARKS:
            continue
        if 2 * sum(1 for other in below if VALUE.fullmatch(other)) > len(below):
            if not VALUE.fullmatch(cell) or (_DATE.fullmatch(cell) and not any(map(_DATE.fullmatch, below))):
                return False
            values.append(cell)
        else:
            recurs.append(cell in below)
            stands_out |= cell not in below and len(below) >= 4 and min(Counter(below).values()) > 1
    if not values:
        # A column can be named for one of its levels, but names differ, and one that is no level gives them away.
        could_be_names = len(set(row)) == len(row) and (stands_out or list(row) in map(list, body[:1]))
        return 2 * sum(recurs) > len(recurs) and len(body) >= 5 and not could_be_names
    if any(recurs):
        return True
    # Years, and the 0, 1, 2 that pandas gives to unnamed columns, are names although they are numbers.
    whole = [int(cell) for cell in values if cell.isdecimal() and len(cell) <= 4]
    if len(whole) == len(values) > 1:
        years = whole == sorted(set(whole)) and whole[0] >= 1900 and whole[-1] <= 2100
        if years or (whole == list(range(len(whole))) and (recurs or len(whole) > 2)):
            return False
        stands_out |= whole == [0, 1] and all("." in other[0] for other in body)
        stands_out |= bool(recurs) and len(whole) > 2 and whole == list(range(1, len(whole) + 1))
    if stands_out:
        raise TableError(
            f"The line that starts with {quote(row[0])} could be the header or a row of data. "
            "Set header_row to its number, or to 0 if the table has no header."
        )
    return True
