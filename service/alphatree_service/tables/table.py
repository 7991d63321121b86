"""A typed table, and what is known of it without its rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import BaseModel, BeforeValidator

from alphatree_engine.columns.data import ColumnType, Spelling
from alphatree_engine.columns.plan import find_column
from alphatree_engine.columns.series import Series
from alphatree_engine.columns.summary import Summary
from alphatree_engine.columns.survey import read_columns
from alphatree_engine.errors import quote
from alphatree_service.tables.bulk import on_threads
from alphatree_service.tables.options import Limits, ReadOptions, Source, TableError, stored_spelling
from alphatree_service.tables.read.formats import read_cells
from alphatree_service.tables.read.named import Cells


class ColumnSummary(BaseModel):
    """A column as users see it."""

    name: str
    type: ColumnType
    n_missing: int
    n_distinct: int


class ColumnInfo(ColumnSummary):
    """With those further facts of the engine's `Summary` that let most requests be checked without the rows."""

    unnamed: bool = False
    whole: bool = False
    quoted: bool = False
    serial: bool = False
    digits: bool = False
    n_rare: int = 0
    flaw: str | None = None
    order: tuple[str, ...] | None = None


class TableInfo(BaseModel):
    """All of a table but its cells. Store it as JSON beside the pieces: it is needed to load them."""

    version: int = 1
    """1 for a table with pieces of its own, and 2 for one that joins others."""
    n_rows: int
    columns: list[ColumnInfo]
    notes: list[str]
    sheet: str | None = None
    sheets: list[str] = []
    spelling: Annotated[Spelling, BeforeValidator(lambda x: stored_spelling(x) if isinstance(x, dict) else x)]


@dataclass(frozen=True)
class Table:
    columns: list[Series]
    info: TableInfo


def read_table(source: Source, options: ReadOptions, limits: Limits) -> Table:
    """Read a file of any supported format, told from its content, and type its columns."""
    types, cells = options.column_types(), read_cells(source, options, limits, {})
    if not cells.n_rows or not cells.columns:
        raise TableError("The table is empty: it has no rows of data. Send a header and at least one row.")
    return to_table(cells, types)


def to_table(cells: Cells, types: Mapping[str, ColumnType], learned: Spelling = Spelling()) -> Table:
    """Type the columns: as `types` says, or as their file does, or else by what they hold."""
    wanted = {name: cells.declared.get(name) for name in cells.columns}
    wanted |= {find_column(cells.columns, name, "types"): kind for name, kind in types.items()}
    typed, spelling = read_columns(cells, wanted, learned)

    notes = cells.notes
    if spelling.decimal == ",":
        notes.append("Read the comma as the decimal mark.")
    if spelling.date_order:
        notes.append(f"Read dates in the order {spelling.date_order}.")
    flawed = [(name, column.flaw) for name, column in typed.items() if column.flaw]
    notes += [f"Kept {quote(name)} as text: it {flaw}." for name, flaw in flawed[:20]]

    def summarise(series: Series) -> ColumnInfo:
        return describe(series, series.name in cells.unnamed, series.flaw, cells.where)

    columns = list(typed.values())
    summaries = list((on_threads if cells.n_rows > 50_000 else map)(summarise, columns))
    info = TableInfo(n_rows=cells.n_rows, columns=summaries, notes=notes, spelling=spelling)
    info.sheet, info.sheets = cells.sheet, list(cells.sheets)
    return Table(columns, info)


def describe(
    series: Series, unnamed: bool, flaw: str | None, where: Callable[[int], str] = lambda row: f"row {row + 1}"
) -> ColumnInfo:
    if series.type != "text":  # Growing would find an infinity, but only once it is queued.
        infinite = np.isinf(series.values)
        flaw = f"holds an infinite number on {where(int(infinite.argmax()))}" if infinite.any() else None
    return ColumnInfo.model_validate(Summary.of(replace(series, flaw=flaw), unnamed), from_attributes=True)
