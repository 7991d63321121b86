"""A typed table, and what is known of it without its rows."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from pydantic import BaseModel

from alphatree_engine.columns.data import ColumnType
from alphatree_engine.compute.arrays import Floats
from alphatree_engine.errors import suggest
from alphatree_service.tables.columns import DTYPES, on_threads, type_columns
from alphatree_service.tables.options import Limits, ReadOptions, Source, Spelling, TableError, quote
from alphatree_service.tables.read.formats import read_cells
from alphatree_service.tables.spellings import LONGEST_EXACT
from alphatree_service.tables.survey import Typed

RARE = 10
"""A level is rare if fewer rows than this have it."""


class ColumnSummary(BaseModel):
    """A column as users see it."""

    name: str
    type: ColumnType
    n_missing: int
    n_distinct: int


class ColumnInfo(ColumnSummary):
    """A summary with the further facts that let a training request be checked without the rows."""

    unnamed: bool = False
    whole: bool = False
    """Whether every number is whole."""
    quoted: bool = False
    """Whether those whole numbers came as strings, so that as labels they go back as strings."""
    counts_up: bool = False
    """Whether the column numbers the rows, from 0 or 1."""
    minimum: float | None = None
    n_rare: int = 0
    """The rows in rare levels."""
    flaw: str | None = None
    """Why a column that looks like numbers or dates had to stay text."""


class TableInfo(BaseModel):
    """All of a table but its cells. Store it as JSON beside the pieces: it is needed to load them."""

    version: int = 1
    n_rows: int
    columns: list[ColumnInfo]
    notes: list[str]
    spelling: Spelling


@dataclass(frozen=True)
class Table:
    frame: pl.DataFrame
    """Float64, Boolean, Datetime in microseconds, and String; what is missing is null. Names are in `info`."""
    info: TableInfo


def read_table(source: Source, options: ReadOptions, limits: Limits) -> Table:
    """Read a file of any supported format, told from its content, and type its columns."""
    given = options.column_types()
    cells = read_cells(source, options, limits, {})
    if cells.nested:
        raise TableError(f"The column {quote(cells.nested[0])} holds lists, objects or bytes. Flatten it or drop it.")
    if not cells.frame.height or not cells.columns:
        raise TableError("The table is empty: it has no rows of data. Send a header and at least one row.")
    names = list(cells.columns)
    for name in given.keys() - names:
        raise TableError(f"types names {quote(name)}, but there is no such column. {suggest(name, names)}")
    typed, spelling = type_columns(cells, {name: given.get(name) for name in names}, options, Spelling())

    notes = cells.notes
    if spelling.decimal == ",":
        notes.append("Read the comma as the decimal mark.")
    if spelling.date_order:
        notes.append(f"Read dates in the order {spelling.date_order}.")
    flawed = [(name, column.flaw) for name, column in typed.items() if column.flaw]
    notes += [f"Kept {quote(name)} as text: it {flaw}." for name, flaw in flawed[:20]]

    def finish(name: str) -> tuple[ColumnInfo, pl.Series]:
        return _summarise(name, typed[name], name in cells.unnamed), _to_series(typed[name])

    columns, series = zip(*(on_threads if cells.frame.height > 50_000 else map)(finish, names), strict=True)
    frame = pl.DataFrame([column.alias(str(j)) for j, column in enumerate(series)])
    return Table(frame, TableInfo(n_rows=frame.height, columns=list(columns), notes=notes, spelling=spelling))


def _to_series(column: Typed) -> pl.Series:
    if isinstance(column.values, pl.Series):
        return column.values
    series = pl.Series(column.values, nan_to_null=True)
    return series if column.type == "number" else series.cast(pl.Int64).cast(DTYPES[column.type])


def _summarise(name: str, column: Typed, unnamed: bool) -> ColumnInfo:
    info = ColumnInfo(name=name, type=column.type, n_missing=0, n_distinct=0, unnamed=unnamed)
    if isinstance(column.values, pl.Series):
        assert column.counts is not None
        info.n_missing, info.n_distinct = column.values.null_count(), len(column.counts)
        info.n_rare, info.flaw = int(column.counts[column.counts < RARE].sum()), column.flaw
        return info
    known = np.sort(column.values)
    known = known[: np.searchsorted(known, np.nan)]
    info.n_missing = len(column.values) - len(known)
    if len(known):
        info.n_distinct, info.minimum = int(np.count_nonzero(known[1:] != known[:-1])) + 1, float(known[0])
    if len(known) and column.type == "number":
        info.whole, info.quoted = _is_whole(column.values[:100]) and _is_whole(known), column.quoted
        if info.whole and info.n_distinct == len(column.values) and known[0] in (0, 1):
            info.counts_up = bool((np.diff(column.values) == 1).all())
    return info


def _is_whole(values: Floats) -> bool:
    return not ((np.floor(values) < values) | (np.abs(values) > LONGEST_EXACT)).any()
