"""One column in bulk: an array of numbers, or its distinct cells with each row's place among them."""

from dataclasses import dataclass, replace
from datetime import UTC, date, timedelta
from decimal import Decimal
from numbers import Integral, Real
from types import NoneType
from typing import Any, Self

import numpy as np

from alphatree_engine.columns.cells import FIRST_DATE, LAST_DATE, LONGEST_EXACT, missing_cells, spell
from alphatree_engine.columns.data import Column, ColumnType, Label
from alphatree_engine.compute.arrays import Floats, Ints, Mask, Records, extremes
from alphatree_engine.errors import InputError, quote

PLAIN_NUMBERS = frozenset([float, int, NoneType])


@dataclass(slots=True)
class Series:
    """Without `cells`, `values` are numbers, booleans or microseconds since 1970, and NaN is missing.

    With them, `values` are places in `cells`, and -1 is missing. Such a column is text, or has no `type` until a
    survey has decided it.
    """

    name: str
    type: ColumnType | None
    values: Records
    cells: Any = None
    """An array of the distinct cells. One of another library will do, so that prose need not become objects."""
    is_tidy: bool = False
    """Whether the cells are already as `spell` would give them."""
    pointed: bool = False
    """Whether true floats are among the cells, so that their decimal mark is a point."""
    categorical: bool = False
    """Whether its table declares it so."""
    order: tuple[Label, ...] | None = None
    """Its levels from first to last, if its table declares an order."""
    mark: str | None = None
    """The decimal mark or the order of dates that its text showed, if it was read in bulk."""
    quoted: bool = False
    """Whether whole numbers came as strings, in a format that could have held them as numbers."""
    flaw: str | None = None
    """Why a column that looks like numbers or dates had to stay text."""

    @property
    def known(self) -> Mask:
        return np.asarray(self.values == self.values if self.cells is None else self.values >= 0)

    def counts(self) -> Ints:
        """The number of rows that hold each cell."""
        return np.bincount(self.values + 1, minlength=len(self.cells) + 1)[1:]

    def spread(self, by_cell: Any, missing: Any = np.nan) -> Records:
        """For each row, the entry of its cell."""
        return np.concatenate([by_cell, [missing]]).take(self.values)

    def take(self, rows: Mask | None) -> Self:
        return self if rows is None else replace(self, values=self.values[rows]).compact()

    def compact(self) -> Self:
        """Without the cells that no row holds."""
        if self.cells is None or (used := self.counts() > 0).all():
            return self
        return replace(self, values=self.spread(np.cumsum(used) - 1, -1), cells=self.cells[np.flatnonzero(used)])

    def factored(self) -> Self:
        """With numbers, booleans and dates too as their distinct cells, in rising order."""
        if self.cells is not None:
            return self
        distinct, places = factor(self.values)
        cells = [to_label(value, self.type) for value in distinct.tolist()]
        return replace(self, values=places, cells=_objects(cells), pointed=self.type == "number")

    def as_numbers(self) -> Self:
        """With text that holds only digits as the numbers that they spell."""
        if self.cells is None:
            return self
        values = self.spread([float(cell) if cell[-1].isdigit() else np.nan for cell in self.cells])
        return replace(self, type="number", values=values, cells=None)

    def tidied(self, missing: tuple[str, ...] = ()) -> Self:
        """As text, in which cells that look alike are one, and those that are empty or listed are missing."""
        if self.is_tidy and not missing:
            return self
        series, gaps = self.factored(), {"", *missing_cells("text", missing)}
        cells, places = list(series.cells), dict[str, int]()
        merged = [-1 if text in gaps else places.setdefault(text, len(places)) for text in map(spell, cells)]
        values = series.values if len(places) == len(cells) else series.spread(merged, -1)
        return replace(series, values=values, cells=_objects(list(places)), is_tidy=True)


def to_label(value: float, kind: ColumnType | None) -> Label:
    """A number, a boolean or a date as users see it."""
    if kind == "number":
        return int(value) if value % 1 == 0 and abs(value) <= LONGEST_EXACT else value
    return bool(value) if kind == "boolean" else Column("", "date").show(value)


def as_array(cells: Any) -> Records:
    if np.ma.is_masked(cells):
        cells = cells.astype(np.float64).filled(np.nan) if cells.dtype.kind in "fiu" else cells.tolist()
    try:
        # NumPy would turn the numbers of a list into text if any item is text, and round long ones beside a fraction.
        return np.asarray(cells, object if isinstance(cells, list | tuple) else None)
    except ValueError as error:
        raise InputError("The rows must all be of one length.") from error


def to_series(name: str, column: Any) -> Series:
    """A list, an array, or a column of pandas or polars. A duration is its number of seconds."""
    if type(column) is np.ndarray and column.dtype.kind == "f" and column.ndim == 1:
        return Series(name, "number", column, None, False, True)
    if isinstance(column, Series):
        return column
    if isinstance(column, list | tuple):
        return _from_objects(name, column)
    dtype = None if isinstance(column, np.ndarray) else getattr(column, "dtype", None)
    if isinstance(dtype, np.dtype):
        return to_series(name, np.asarray(getattr(column, "values", column)))
    if hasattr(dtype, "ordered"):
        levels, codes = to_series(name, dtype.categories).factored(), column.array.codes  # type: ignore[union-attr]
        series = replace(levels, values=np.append(levels.values, -1)[codes], type=levels.type or "text").compact()
        order = tuple(levels.cells[levels.values]) if dtype.ordered else None  # type: ignore[union-attr]
        series = series if series.type == "text" else to_series(name, np.asarray(column))
        return replace(series, categorical=True, order=order)
    array = column if type(column) is np.ndarray else as_array(column)
    if array.ndim != 1:
        raise InputError(f"Expected one value of {name!r} for each row, but the shape is {array.shape}.")
    kind = array.dtype.kind
    if kind == "f" and dtype is not None and "int" in repr(dtype).lower():
        return _from_objects(name, column.to_list())  # Whole numbers with gaps, which NumPy has rounded to floats.
    if kind == "f" or (kind in "iu" and (not len(array) or max(map(abs, extremes(array))) < LONGEST_EXACT)):
        return Series(name, "number", array, pointed=kind == "f")
    if kind == "b":
        return Series(name, "boolean", array)
    if kind == "m":
        return Series(name, "number", array / np.timedelta64(1, "s"))
    if kind == "M":
        moments = array.astype("datetime64[us]")
        return date_series(name, np.where(np.isnat(moments), np.nan, moments.view(np.int64)))
    series = _from_objects(name, array.tolist())
    if type(dtype).__name__ == "Enum":  # This is the ordered kind in polars.
        return replace(series, type="text", order=tuple(dtype.categories))  # type: ignore[union-attr]
    return replace(series, type="text") if type(dtype).__name__ == "Categorical" else series


def date_series(name: str, microseconds: Floats) -> Series:
    if ((microseconds < FIRST_DATE) | (microseconds > LAST_DATE + 32)).any():
        raise InputError(f"The column {quote(name)} has a date outside the years 1 to 9999.")
    return Series(name, "date", np.minimum(microseconds, LAST_DATE))


def not_flat(name: str) -> InputError:
    return InputError(f"The column {quote(name)} holds lists, objects or bytes. Give one plain value in each row.")


def _from_objects(name: str, column: list[Any] | tuple[Any, ...]) -> Series:
    try:
        if column and type(column[0]) is not str and (kinds := set(map(type, column))) <= PLAIN_NUMBERS:
            values = np.array(column, np.float64)
            if not (np.abs(values) >= LONGEST_EXACT).any():
                return Series(name, "number", values, pointed=float in kinds)
        places = dict.fromkeys(column, -1)
        # Only a missing value differs from itself; pandas' NA compares as NA, which is not True either.
        cells = [cell for cell in places if cell is not None and (cell == cell) in {True}]
        places.update(zip(cells, range(len(cells)), strict=True))
        series = Series(name, None, np.fromiter(map(places.__getitem__, column), np.intp, len(column)), _objects(cells))
        kinds = set(map(type, cells))
        if all(issubclass(kind, str) for kind in kinds):
            return series
        if kinds & {bytes, tuple}:
            raise not_flat(name)
        has_floats = any(issubclass(kind, float | np.floating | Decimal) for kind in kinds)
        if all(issubclass(kind, Real | Decimal | np.bool_) for kind in kinds):
            if all(issubclass(kind, Integral) for kind in kinds) and max(map(abs, cells)) >= LONGEST_EXACT:
                return series
            values = series.spread(np.array(cells, np.float64))
            return Series(name, "boolean" if kinds <= {bool, np.bool_} else "number", values, pointed=has_floats)
    except TypeError:
        raise not_flat(name) from None
    except OverflowError:
        raise InputError(f"The column {quote(name)} holds a number that is too long.") from None
    for kind, unit in (date, "datetime64[us]"), (timedelta, "timedelta64[us]"):
        if all(issubclass(each, kind) for each in kinds):
            naive = [c.astimezone(UTC).replace(tzinfo=None) if getattr(c, "tzinfo", None) else c for c in cells]
            distinct = to_series(name, np.array(naive, unit))
            return replace(distinct, values=series.spread(distinct.values))
    return replace(series, pointed=any(isinstance(cell, float | np.floating | Decimal) and cell % 1 for cell in cells))


def _objects(cells: list[Any]) -> Records:
    return np.fromiter(cells, object, len(cells))


def factor(values: Records) -> tuple[Records, Ints]:
    """The distinct known values, and the place of each among them."""
    values = np.ascontiguousarray(values)
    if len(values) and all(0 <= each < 4 * len(values) + 1024 for each in extremes(values)):
        # Small whole numbers, the usual codes, are counted rather than sorted.
        codes = values.astype(np.intp, copy=False)
        if values.dtype.kind != "f" or not np.count_nonzero(codes != values):
            places = np.bincount(codes)
            distinct = places.nonzero()[0]
            places[distinct] = np.arange(len(distinct))
            return distinct, places.take(codes)
    distinct, places = np.unique(values, return_inverse=True)
    n_known = np.count_nonzero(distinct == distinct)
    return distinct[:n_known], np.where(places < n_known, places, -1)
