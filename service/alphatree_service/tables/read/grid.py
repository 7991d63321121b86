"""The rows under the header of a sheet or a text file, without the empty ones, the totals and the remarks."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf
from operator import itemgetter
from typing import Any

import numpy as np
import polars as pl

from alphatree_engine.columns.cells import MISSING_MARKS, narrow, numbers, simplify, spell
from alphatree_engine.columns.data import Spelling
from alphatree_engine.errors import quote
from alphatree_service.tables.options import TableError
from alphatree_service.tables.read.layout import VALUE, Layout, Row, has_values
from alphatree_service.tables.read.named import Cells, name_columns

REMARK_ROWS = 10
"""The most lines of remarks under a table."""
_STATISTIC = re.compile(r"average|avg|mean|median|count|min(imum)?|max(imum)?|mittelwert|moyenne|平均值?")
_TOTAL = re.compile(r"(grand |sub)?totals?( général)?|totale|totaal|sum|summe|gesamt(summe)?|合计|总计|合計|總計|итого")
_REMARK = re.compile(
    r"(?i)\(\d+ rows?( affected)?\)$|```|[*†] ?[^\W\d]{4}|[*†#©]+ ?[^\W\d]\w* |注\w?[:：]|\w{0,4}来源[:：]"
    r"|(data )?(sources?|(foot)?notes?|remarks?|quellen?|hinweis|fuente|fonte|nota|источник) ?:"
    r"|\W*end of (data|file|report|table|list)\W*$"
    r"|(report |data |file |last )?(exported|generated|printed|created|downloaded|extracted|retrieved|prepared|"
    r"compiled|updated)(:| (by|on|at|from) )"
)
_END = re.compile(r"(?i)\W*(end|eof|ende|fin)\W*")
_PHRASE = re.compile(r"[^\W\d]{2}\S* +\S+ +\S|[\u3040-\ud7ff]{5}")


@dataclass
class Grid:
    columns: list[Any]
    """Of polars, or else sequences in which an empty cell is ""."""
    lines: Any
    slots: Any
    """Each row's place, if the empty rows are counted too."""
    ragged: float = inf
    """The first line that has too few or too many cells."""

    def row(self, i: int) -> list[str]:
        return [spell(column[i]) for column in self.columns[:50]]

    def without(self, rows: Sequence[int], *, keep_slots: bool) -> "Grid":
        if not len(rows):
            return self
        kept = np.delete(np.arange(len(self.lines)), rows)
        slots = np.asarray(self.slots)[kept] - (0 if keep_slots else np.searchsorted(rows, kept))
        return Grid([_take(column, kept) for column in self.columns], np.asarray(self.lines)[kept], slots, self.ragged)


def to_cells(grid: Grid, layout: Layout, given: Spelling) -> Cells:
    notes, warnings, header = layout.notes, layout.warnings, layout.header
    # Files that were joined end to end repeat their header. A name that is also a level leaves a doubt.
    repeats = _rows_with(grid.columns, header) if header and len(header) > 1 else []
    if len(repeats) and all(
        len(_rows_with([column], [name])) == len(repeats)
        for column, name in zip(grid.columns, header or (), strict=False)
        if name
    ):
        notes.append(f"Skipped {len(repeats)} repeat(s) of the header, from line {grid.lines[repeats[0]]}.")
        grid = grid.without(repeats, keep_slots=False)
    grid = grid.without(_rows_with(grid.columns, [""] * len(grid.columns)), keep_slots=True)
    columns, end = grid.columns, _above_totals(grid, _above_remarks(grid))
    if end < len(grid.lines):
        start = quote(next(filter(None, grid.row(end)), ""))
        warnings.append(f"Skipped the totals or remarks under the table, from {start} on line {grid.lines[end]}.")
        columns = [column[:end] for column in columns]
    if layout.kinds:
        given = replace(given, missing=(*given.missing, "?"))
    cells = name_columns(header, columns, end, given, layout.kinds)
    cells.typed, cells.lines = False, grid.lines
    cells.notes[:0], cells.warnings[:0] = notes + warnings, warnings
    if end and grid.slots[end - 1] >= end:
        cells.slots = np.asarray(grid.slots[:end])
    return cells


def _take(column: Any, rows: Any) -> Any:
    return column.gather(rows) if isinstance(column, pl.Series) else [column[i] for i in rows]


def _rows_with(columns: Sequence[Any], cells: Row) -> Any:
    """The rows that hold just these cells."""
    if columns and type(columns[0]) is tuple and cells[0] not in columns[0]:
        return []
    rows = None
    for column, cell in zip(columns, cells, strict=False):
        some = column if rows is None else _take(column, rows)
        if not isinstance(some, pl.Series):
            found: Any = [i for i, each in enumerate(some) if each == cell] if cell in some else []
        elif some.dtype == pl.String:
            found = (some.str.strip_chars().fill_null("") == cell).arg_true().to_numpy()
        else:
            found = [] if cell else some.is_null().arg_true().to_numpy()
        if not len(rows := found if rows is None else np.take(rows, np.asarray(found, np.intp))):
            break
    return [] if rows is None else rows


def _above_remarks(grid: Grid) -> int:
    """Where the remarks under the table start. A row that may be one of data stays, though it has words for numbers."""
    end = len(grid.lines)
    for i in range(end - 1, max(0, end - 1 - REMARK_ROWS), -1):
        filled = (column for column in grid.columns[:50] if spell(column[i]))
        first = spell(column[i]) if (column := next(filled, None)) is not None else ""
        if VALUE.fullmatch(first) or narrow(first) in MISSING_MARKS:
            break
        is_lone, is_phrase = next(filled, None) is None and len(grid.columns) > 1, bool(_PHRASE.search(first))
        if not (is_lone or is_phrase or _REMARK.match(first)):
            break
        above, is_apart = _cells_above(column, i), grid.slots[i] > grid.slots[i - 1] + 1
        is_ragged = grid.lines[i] >= grid.ragged
        if _REMARK.match(first):
            is_remark = 2 * sum(map(bool, map(_REMARK.match, above))) < max(1, len(above))
        elif not is_lone:
            is_remark = len(grid.columns) > 1 and _misfit(column, i) > 0 < sum(
                _misfit(each, i) for each in grid.columns[:50]
            )
        elif (
            _misfit(column, i) > 0 and re.search(r"[^\W\d]{2}", first) and not re.fullmatch("[+-]?inf.*", narrow(first))
        ):
            is_remark = is_phrase or is_apart or is_ragged or bool(_END.fullmatch(first))
        else:
            is_prose = len(first.split()) > 2 + 2 * max((len(cell.split()) for cell in above), default=9)
            is_remark = is_prose or (is_apart and " " in first) or (is_ragged and bool(_END.fullmatch(first)))
        if not (is_remark or is_lone):
            break
        end = i if is_remark else end
    return end


def _cells_above(column: Any, i: int) -> list[str]:
    return [cell for cell in map(spell, column[: min(i, 30)]) if narrow(cell) not in MISSING_MARKS]


def _misfit(column: Any, i: int) -> int:
    """1 for words under values, -1 for a cell that is like those above it, and 0 where there is no telling."""
    cell, above = spell(column[i]), _cells_above(column, i)
    if above and narrow(cell) not in MISSING_MARKS and all(map(VALUE.fullmatch, above)):
        return -1 if VALUE.fullmatch(cell) else 1
    return -(cell in above)


def _above_totals(grid: Grid, end: int) -> int:
    """Where the data ends, if a total comes before `end`, perhaps with an average and the like under it."""
    if end <= 2 or _is_full_and_unlabelled(grid, end - 1):
        return end
    total = end
    while total > 3 and _STATISTIC.fullmatch(_label(grid, total - 1)):
        total -= 1
    if total > 2 and _label(grid, total - 1).startswith("grand total"):
        for cell, line in zip(grid.columns[0][: total - 1], grid.lines, strict=False):
            if re.search(r"(?i)(^|\s)(sub)?total:?$", spell(cell)):
                raise TableError(f"The table has subtotals among its rows, as on line {line}. Delete them.")
    return total - 1 if total > 2 and _is_total(grid, total - 1) else end


def _is_full_and_unlabelled(grid: Grid, i: int) -> bool:
    """Whether a row has no gap and starts with values, which shows at a glance that it is no total."""
    cells = list(map(str.strip, map(str, map(itemgetter(i), grid.columns[:50]))))
    return type(grid.columns[0]) is tuple and all(cells) and all(map(VALUE.fullmatch, cells[:3]))


def _label(grid: Grid, i: int) -> str:
    return simplify(next(filter(None, (spell(column[i]) for column in grid.columns[:50])), "")).rstrip(": ")


def _is_total(grid: Grid, i: int) -> bool:
    """Whether a row totals those above. A label alone does not show it, since a firm may be called Total."""
    last = grid.row(i)
    filled = [j for j, cell in enumerate(last) if cell]
    label = next((j for j in filled[:3] if _TOTAL.fullmatch(simplify(last[j]).rstrip(": "))), None)
    has_gap = any(not cell and not len(_rows_with([grid.columns[j][:i]], [""])) for j, cell in enumerate(last))
    adding = (VALUE.fullmatch(last[j]) and _adds_up(grid.columns[j][:i], last[j]) for j in filled if j != label)
    if label is None:
        return has_gap and i > 3 and len(filled) > 1 and all(adding)
    if len(_rows_with([grid.columns[label][:i]], [last[label]])):
        return False
    return has_gap or has_values([spell(grid.columns[label][0])]) or any(adding)


def _adds_up(column: Any, total: str) -> bool:
    counts = Counter(column)
    values = np.nan_to_num([numbers(narrow(spell(cell))) for cell in counts]).T
    with np.errstate(over="ignore", invalid="ignore"):
        sums, n_terms = values @ list(counts.values()), (values != 0) @ list(counts.values())
        return bool((np.isclose(sums, numbers(narrow(total)), 1e-4, 0) & (n_terms > 1) & (sums != 0)).any())
