"""A table as it was given: named columns whose cells are not yet read."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from operator import itemgetter
from typing import Any

from alphatree_engine.columns.data import ColumnType, Spelling
from alphatree_engine.columns.series import Series, as_array, to_series
from alphatree_engine.compute.arrays import Records
from alphatree_engine.errors import InputError

Wanted = Mapping[str, ColumnType | None]
"""Columns by name, each with the type that it must have, or None for the one that it shows."""


@dataclass(kw_only=True)
class RawTable:
    columns: dict[str, Any]
    n_rows: int
    given: Spelling = Spelling()
    """What its sender has said of its spelling, and the delimiter of its file."""
    typed: bool = True
    """Whether it could have held numbers and booleans as such, so that a string was meant as one."""
    lines: Sequence[int] | None = None
    """The line of each row, in a text file or on a sheet."""
    absent: dict[str, int] = field(default_factory=dict)
    """For each key that some row lacks, the first such row."""
    matrix: Records | None = None
    """The columns side by side, if they came so."""

    def series(self, wanted: Wanted, stop: int | None = None) -> Iterable[Series]:
        """Some columns, up to the row `stop`, in any order."""
        return (to_series(name, self.columns[name] if stop is None else self.columns[name][:stop]) for name in wanted)

    def where(self, row: int) -> str:
        return f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"


def row_columns(
    rows: Sequence[Mapping[str, Any]], check_uneven: Callable[[Any], None] | None = None
) -> tuple[dict[str, Any], dict[str, int]]:
    """Rows as columns, and the first row that lacks each key that some row does.

    Rows that differ in their keys can make far more cells than they hold, so they are first given to `check_uneven`.
    """
    if rows and type(keys := rows[0]) is dict and len(keys) > 1:
        pick, cells = itemgetter(*keys), list[Any]()
        try:
            for row in rows:
                if type(row) is not dict or len(row) != len(keys):
                    break
                cells.append(pick(row))
            else:
                return dict(zip(keys, zip(*cells))), {}  # noqa: B905
        except KeyError:
            pass
    if check_uneven:
        check_uneven(rows)
    names = dict.fromkeys(key for row in rows for key in row)
    firsts = {name: next((i for i, row in enumerate(rows) if name not in row), None) for name in names}
    columns = {name: [row.get(name) for row in rows] for name in names}
    return columns, {name: first for name, first in firsts.items() if first is not None}


def as_table(table: Any, *headers: Sequence[str]) -> RawTable:
    """A data frame, a dict of columns, a list of rows as dicts, or a matrix.

    The columns of a matrix take the first of `headers` that is as wide; without any, they are x0, x1 and so on.
    """
    if isinstance(table, RawTable):
        return table
    if isinstance(table, list) and all(isinstance(row, Mapping) for row in table):
        columns, absent = row_columns(table)
        return RawTable(columns=columns, n_rows=len(table), absent=absent)
    if hasattr(table, "items") or hasattr(table, "columns"):
        pairs = list(table.items() if hasattr(table, "items") else ((name, table[name]) for name in table.columns))
        columns, lengths = {str(name): column for name, column in pairs}, {len(column) for _, column in pairs}
        if len(columns) < len(pairs):
            raise InputError("Two columns have the same name. Rename one.")
        if len(lengths) > 1:
            raise InputError(f"The columns must all be of one length, not of lengths {sorted(lengths)}.")
        return RawTable(columns=columns, n_rows=max(lengths, default=len(table)))
    matrix = as_array(table)
    if matrix.ndim != 2:
        raise InputError(
            f"Expected a table of rows × features, but the shape is {matrix.shape}. "
            "Give a dense matrix, a data frame, or a dict with a list for each column."
        )
    n_rows, width = matrix.shape
    names = next((each for each in headers or [_numbered(width)] if len(set(each)) == width), None)
    if names is None or len(names) != width:
        raise InputError(f"Expected {len(set(headers[-1]))} features with different names, but the rows have {width}.")
    return RawTable(columns=dict(zip(names, matrix.T, strict=False)), n_rows=n_rows, matrix=matrix)


@lru_cache(maxsize=4)
def _numbered(width: int) -> tuple[str, ...]:
    return tuple(f"x{j}" for j in range(width))
