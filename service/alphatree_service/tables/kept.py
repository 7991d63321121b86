"""Columns that pass through a prediction. No cell is read or typed, so that 007 stays 007."""

from math import isfinite
from types import NoneType
from typing import Any

import numpy as np
import orjson
import polars as pl

from alphatree_engine.columns.cells import LONGEST_EXACT, spell
from alphatree_engine.columns.data import Label
from alphatree_engine.columns.series import not_flat
from alphatree_engine.compute.arrays import Ints
from alphatree_service.tables.bulk import shortest

_PLAIN = frozenset({str, bool, int, NoneType})


def as_sent(name: str, column: Any, is_typed: bool) -> Any:
    """A file's column as a list of plain cells, or as one of polars. Without types, an empty cell is null."""
    if isinstance(column, pl.Series):
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
            raise not_flat(name)
        return column.replace("", None) if column.dtype == pl.String and not is_typed else column
    if not _PLAIN.issuperset(map(type, column)):
        column = [_plain(name, cell, is_typed) for cell in column]
    return list(column) if is_typed else [None if cell == "" else cell for cell in column]


def _plain(name: str, cell: Any, is_typed: bool) -> Label | None:
    if isinstance(cell, list | dict | bytes):
        raise not_flat(name)
    if isinstance(cell, float) and isfinite(cell):
        # A sheet holds whole numbers as floats.
        return int(cell) if not is_typed and cell.is_integer() and abs(cell) <= LONGEST_EXACT else cell
    return cell if type(cell) in _PLAIN else spell(cell) or None


def with_gaps(column: Any, slots: Ints, n_rows: int) -> Any:
    """The cells in these places of a longer column."""
    places = np.full(n_rows, len(column))
    places[slots] = np.arange(len(column))
    if isinstance(column, pl.Series):
        return column.extend_constant(None, 1).gather(places)
    return list(map([*column, None].__getitem__, places.tolist()))


def as_list(column: Any) -> list[Any]:
    """Plain cells. What JSON has no type for, such as a date, a decimal or an infinity, is text."""
    if not isinstance(column, pl.Series):
        return list(column)
    if column.dtype.is_float():
        numbers = column if column.dtype == pl.Float64 else pl.Series(shortest(column.to_numpy()))
        return as_sent("", numbers.to_list(), True)  # type: ignore[no-any-return]
    if column.dtype.is_temporal():
        return column.dt.to_string("iso:strict").str.replace(r"\.0+($|[+-])", "$1").to_list()
    return (column if column.dtype.is_integer() or column.dtype == pl.Boolean else column.cast(pl.String)).to_list()


def as_json(column: Any) -> orjson.Fragment:
    cells = as_list(column)
    try:
        return orjson.Fragment(orjson.dumps(cells))
    except TypeError:  # orjson writes no whole number beyond 64 bits.
        return orjson.Fragment(orjson.dumps([orjson.Fragment(str(c)) if type(c) is int else c for c in cells]))


def as_polars(column: Any) -> pl.Series:
    """Cells that no one type holds exactly become text."""
    if not isinstance(column, list):
        return pl.Series(column)
    kinds = set(map(type, column)) - {NoneType}
    longest = max((abs(cell) for cell in column if type(cell) is int), default=0) if int in kinds else 0
    if kinds == {int, float} and longest <= LONGEST_EXACT:
        return pl.Series(column, dtype=pl.Float64, strict=False)
    if len(kinds) > 1 or longest >= 2**63:
        column = [cell if cell is None or type(cell) is str else str(cell).lower() for cell in column]
    return pl.Series(column, dtype=None if kinds else pl.String)


def n_characters(column: Any) -> int:
    """About the length of its cells. In a file, one long text can stand for many rows."""
    if not isinstance(column, pl.Series):
        return sum(len(cell) for cell in column if type(cell) is str)
    is_text = column.dtype in (pl.String, pl.Categorical, pl.Enum)
    return int(column.cast(pl.String).str.len_bytes().cast(pl.UInt64).sum()) if is_text else 0
