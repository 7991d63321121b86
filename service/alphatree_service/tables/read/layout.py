"""Find the table on a sheet or in a text file: below its titles, above its totals and footnotes."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise, repeat
from statistics import median_low
from typing import Any

import numpy as np
import polars as pl

from alphatree_engine.columns.cells import MISSING_MARKS, narrow, numbers, simplify, spell
from alphatree_engine.columns.data import Spelling
from alphatree_engine.columns.raw import RawTable, Wanted
from alphatree_engine.columns.series import Series
from alphatree_engine.compute.arrays import Ints
from alphatree_engine.errors import quote
from alphatree_service.tables.bulk import from_polars
from alphatree_service.tables.options import TableError

HEAD_ROWS = 100
"""How many rows are looked at to find the header."""

Row = Sequence[str]
_VALUE = re.compile(r"[-+−(]?[$€£¥]? ?\.?\d[-+\d.,/:' TZeE]*[%€)]?|true|false", re.IGNORECASE)
_DATE = re.compile(r"\d{1,4}([-/]\d{1,4}){1,2}|\d{1,2}\.\d{1,2}\.\d{4}")
_STATISTIC = re.compile(r"average|avg|mean|median|count|min(imum)?|max(imum)?|mittelwert|moyenne|平均值?")
_TOTAL = re.compile(r"(grand |sub)?totals?( général)?|totale|totaal|sum|summe|gesamt(summe)?|合计|总计|合計|總計|итого")
_FOOTER = re.compile(r"\(\d+ rows?( affected)?\)|```")


@dataclass(kw_only=True)
class Cells(RawTable):
    """A table as its file holds it. A column is a list, or one of polars."""

    slots: Ints | None = None
    """Each row's place, if the empty rows that lay among them are counted too."""
    n_trailing: int = 0
    """Empty rows after the last full one that were written on purpose."""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """Those of the notes that tell of rows left out."""
    unnamed: Collection[str] = ()

    def series(self, wanted: Wanted, stop: int | None = None) -> Iterable[Series]:
        in_bulk = {name: column[:stop] for name in wanted if isinstance(column := self.columns[name], pl.Series)}
        yield from super().series({name: kind for name, kind in wanted.items() if name not in in_bulk}, stop)
        yield from from_polars(in_bulk, wanted, self) if in_bulk else ()


@dataclass
class Grid:
    """The cells of a text file or a sheet, while the table is still being found among them."""

    frame: pl.DataFrame
    """polars takes names like ^a$ for patterns, so its columns have numbers."""
    lines: Ints
    slots: Ints | None = None
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def where(self, row: int) -> str:
        return f"line {self.lines[row]}"

    def named(self, header: Row | None, columns: Sequence[Any], given: Spelling) -> Cells:
        cells = name_columns(header, columns, self.frame.height, given)
        return replace(cells, typed=False, lines=self.lines, slots=self.slots, notes=self.notes, warnings=self.warnings)


@dataclass(frozen=True)
class Layout:
    header: Row | None
    first: int
    """The first row after the header, or the first row of data if there is none."""

    def notes(self, head: Sequence[Row]) -> list[str]:
        above = [next(filter(None, row)) for row in head[: self.first - (self.header is not None)] if any(row)]
        notes = [f"Skipped {len(above)} line(s) above the table, from {quote(above[0])}."] if above else []
        if self.header is None:
            notes.append("The first line is data, so the columns are numbered. If it names them, set header_row.")
        return notes


def find_layout(head: Sequence[Row], header_row: int | None, expected: Collection[str]) -> Layout:
    """Find the header among the first rows, whose cells are trimmed. A model's features are `expected` in it."""
    filled = [i for i, row in enumerate(head) if any(row)]
    if not filled:
        raise TableError("The table is empty. Send a header and at least one row.")
    if header_row == 0:
        return Layout(None, filled[0])
    if header_row is not None:
        if header_row - 1 not in filled:
            raise TableError("header_row points at an empty line. Lines count from 1.")
        return Layout(head[header_row - 1], header_row)
    if expected:
        wanted = {simplify(name) for name in expected}
        best, most = 0, 0
        for i in filled:
            if (found := len(wanted.intersection(map(simplify, head[i])))) > most:
                best, most = i, found
            if most == len(wanted):
                break
        if most:
            return Layout(head[best], best + 1)
    top = _top_row(head, filled)
    if not _is_data(head[top], [head[i] for i in filled if i > top]):
        return Layout(head[top], top + 1)
    # Without a header, only a lone phrase is a title: a fuller row is data with gaps.
    return Layout(None, next(i for i in filled if i == top or _count(head[i]) > 1 or _has_values(head[i])))


def _count(row: Row) -> int:
    return len(row) - row.count("")


def _has_values(row: Row) -> bool:
    return any(map(_VALUE.fullmatch, row))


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
        if (shorter or alone) and _are_names(head[i]) and _has_values(head[below]):
            top = i
    return top


def _is_remark(row: Row) -> bool:
    return row[0].startswith("# ") or row[0].endswith(":")


def _are_names(row: Row) -> bool:
    return not _has_values(row) and not any(cell and cell.lower() in MISSING_MARKS for cell in row)


def _is_data(row: Row, body: Sequence[Row]) -> bool:
    """Whether the top row is like the rows under it, and so no header."""
    if not body:
        return _has_values(row) and not any(cell and not _VALUE.fullmatch(cell) for cell in row)
    values, recurs, stands_out = [], [], False
    for j, cell in enumerate(row):
        below = [other[j] for other in body if j < len(other) and other[j].lower() not in MISSING_MARKS]
        if not below or cell.lower() in MISSING_MARKS:
            continue
        if 2 * sum(1 for other in below if _VALUE.fullmatch(other)) > len(below):
            if not _VALUE.fullmatch(cell) or (_DATE.fullmatch(cell) and not any(map(_DATE.fullmatch, below))):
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


def is_footer(row: Row, after_gap: bool) -> bool:
    """Whether a row that comes after all the data is a remark."""
    lone = _count(row) == 1 and bool(row[0])
    return lone and (bool(_FOOTER.fullmatch(row[0])) or (after_gap and " " in row[0] and not _has_values(row)))


def name_columns(header: Iterable[str] | None, columns: Collection[Any], n_rows: int, given: Spelling) -> Cells:
    """Give the columns tidy, distinct names, and drop those that have neither a name nor a value."""
    named, unnamed = dict[str, Any](), set()
    for name, column in zip(chain(map(spell, header or ()), repeat("")), columns, strict=False):
        if not name:
            if _is_blank(column).all() if isinstance(column, pl.Series) else not any(map(spell, column)):
                continue
            unnamed.add(name := f"column_{len(named) + 1}")
        if name in named:
            raise TableError(f"Two columns are named {quote(name)}. Rename them, or set header_row.")
        named[name] = column
    return Cells(columns=named, n_rows=n_rows, given=given, unnamed=() if header is None else unnamed)


def _is_blank(column: pl.Series) -> pl.Series:
    return column.str.strip_chars().fill_null("") == "" if column.dtype == pl.String else column.is_null()


def trim_rows(cells: Grid) -> None:
    """Take out the empty rows, and the totals and remarks under the table."""
    slots = np.arange(cells.frame.height) if cells.slots is None else cells.slots
    blank = np.arange(cells.frame.height)
    for column in cells.frame:
        if not len(blank):
            break
        blank = blank[_is_blank(column if len(blank) == len(column) else column.gather(blank)).to_numpy()]
    if len(blank):
        keep = np.ones(cells.frame.height, dtype=bool)
        keep[blank] = False
        cells.frame, cells.lines, slots = cells.frame.filter(keep), cells.lines[keep], slots[keep]

    end = cells.frame.height
    if cells.frame.width > 1:
        for row in range(end - 1, max(0, end - 10), -1):
            if not is_footer(_row_text(cells.frame, row), after_gap=True):
                break
            if slots[row] > slots[row - 1] + 1 or is_footer(_row_text(cells.frame, row), after_gap=False):
                end = row
        end = _above_totals(cells, end)
    if end < cells.frame.height:
        leave_out(cells, cells.lines[end], _row_text(cells.frame, end))
        cells.frame, cells.lines, slots = cells.frame.head(end), cells.lines[:end], slots[:end]
    cells.slots = slots if end and slots[-1] >= end else None


def _above_totals(cells: Grid, end: int) -> int:
    """Where the data ends, if a total comes before `end`, perhaps with an average and the like under it."""
    frame, total = cells.frame[:, :50], end
    while total > 3 and _STATISTIC.fullmatch(_label(frame, total - 1)):
        total -= 1
    if total > 2 and _label(frame, total - 1).startswith("grand total"):
        first = frame.to_series(0).cast(pl.String).head(total - 1).str.to_lowercase()
        if len(subtotals := first.str.contains(r"(^|\s)(sub)?total:?\s*$").arg_true()):
            raise TableError(f"The table has subtotals among its rows, as on {cells.where(subtotals[0])}. Delete them.")
    return total - 1 if total > 2 and _is_total(frame.head(total)) else end


def _label(frame: pl.DataFrame, row: int) -> str:
    return simplify(next(filter(None, _row_text(frame, row)), "")).rstrip(": ")


def drop_repeated_headers(cells: Grid, header: Row | None) -> None:
    """Take out the header lines of files that were joined end to end. A name that is also a level leaves a doubt."""
    columns = list(zip(cells.frame, header or (), strict=False))[:50]
    if len(columns) < 2 or any(column.dtype != pl.String for column, _ in columns):
        return
    repeats = columns[0][0].eq_missing(columns[0][1])
    if repeats.any() and all(column.eq_missing(name).equals(repeats) for column, name in columns):
        keep = ~repeats.to_numpy()
        cells.notes.append(
            f"Skipped {repeats.sum()} repeat(s) of the header, from {cells.where(repeats.arg_true()[0])}."
        )
        slots = np.arange(len(keep)) if cells.slots is None else cells.slots
        cells.frame, cells.lines, cells.slots = (
            cells.frame.filter(keep),
            cells.lines[keep],
            (slots - np.cumsum(~keep))[keep],
        )


def leave_out(cells: Grid, line: int, row: Row) -> None:
    note = f"Skipped the totals or remarks under the table, from {quote(next(filter(None, row)))} on line {line}."
    cells.notes.append(note)
    cells.warnings.append(note)


def _row_text(frame: pl.DataFrame, row: int) -> list[str]:
    return ["" if cell is None else str(cell).strip() for cell in frame.row(row)]


def _is_total(frame: pl.DataFrame) -> bool:
    """Whether the last row totals the others. A label alone does not show it, since a firm may be called Total."""
    last, above = _row_text(frame, frame.height - 1), frame.head(-1)
    filled = [j for j, cell in enumerate(last) if cell]
    label = next((j for j in filled[:3] if _TOTAL.fullmatch(simplify(last[j]).rstrip(": "))), None)
    has_gap = any(not cell and not _is_blank(above.to_series(j)).any() for j, cell in enumerate(last))
    if label is None:
        return has_gap and len(above) > 3 and len(filled) > 1 and all(_adds_up(frame.to_series(j)) for j in filled)
    if (above.to_series(label).cast(pl.String).str.strip_chars() == last[label]).any():
        return False
    among_values = _has_values([_row_text(above, 0)[label]])
    return has_gap or among_values or any(_adds_up(frame.to_series(j)) for j in filled if j != label)


def _adds_up(column: pl.Series) -> bool:
    if not _VALUE.fullmatch(str(column[-1]).strip()):
        return False
    for values in np.array([numbers(narrow(spell(cell))) for cell in column]).T:
        with np.errstate(over="ignore", invalid="ignore"):
            if np.count_nonzero(np.nan_to_num(values)) > 2 and np.isclose(np.nansum(values[:-1]), values[-1], 1e-4, 0):
                return True
    return False
