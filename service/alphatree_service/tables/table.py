"""A typed table, and what is known of it without its rows."""

from dataclasses import dataclass

import polars as pl
from pydantic import BaseModel

from alphatree_engine.data import ColumnType
from alphatree_service.tables.options import Limits, ReadOptions, Source, Spelling


class ColumnSummary(BaseModel):
    """A column as users see it."""

    name: str
    type: ColumnType
    n_missing: int
    n_distinct: int


class ColumnInfo(ColumnSummary):
    """A summary with the further facts that let a training request be checked without the rows."""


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
    info: TableInfo


def read_table(source: Source, options: ReadOptions, limits: Limits) -> Table:
    """Read a file of any supported format, told from its content, and type its columns."""
    raise NotImplementedError
