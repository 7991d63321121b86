"""One column of a user's table: what type it is, and its cells as float64.

Numbers and dates are ordered; text, booleans and pandas categories are categorical. NaN, NaT, None and pandas' NA
are missing. A NumPy duration is its number of seconds.
"""

from datetime import UTC, date
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from alphatree_engine.columns.data import UNSEEN, Column, ColumnType, Label
from alphatree_engine.compute.arrays import Floats, Ints, Records
from alphatree_engine.errors import InputError

_TYPES: dict[str, ColumnType] = {"f": "number", "i": "number", "u": "number", "b": "boolean", "M": "date"}


def as_array(cells: Any) -> Records:
    if np.ma.is_masked(cells):
        cells = cells.astype(np.float64).filled(np.nan) if cells.dtype.kind in "fiu" else cells.tolist()
    try:
        array = np.asarray(cells)
    except ValueError as error:
        raise InputError("The rows must all be of one length.") from error
    # NumPy turns the numbers of a list into text if any item is text.
    return np.asarray(cells, object) if array.dtype.kind in "US" and not isinstance(cells, np.ndarray) else array


class Series:
    """Anything but a plain array of numbers is read through its distinct values, each of which is looked at once."""

    def __init__(self, name: str, column: Any) -> None:
        self.name = name
        self._categories = getattr(column, "cat", None) if hasattr(column, "iloc") else None
        if self._categories is not None:
            column = self._categories.codes
        elif getattr(getattr(column, "dtype", None), "kind", "") in ("i", "u") and getattr(column, "hasnans", False):
            column = column.astype(object)  # NumPy would turn pandas' whole numbers with gaps into fractions.
        self._cells = as_array(column)
        if self._cells.dtype.kind == "m":
            self._cells = self._cells / np.timedelta64(1, "s")
        if self._cells.ndim != 1:
            raise InputError(f"Expected one value of {name!r} for each row, but the shape is {self._cells.shape}.")

    def describe(self, categorical: bool) -> Column:
        kind = self._type()
        if kind in ("number", "date") and not categorical and self._categories is None:
            return Column(self.name, kind)
        if kind == "text" and not categorical and self._categories is None:
            cells = self._factored[0].tolist()
            words = [cell for cell in cells if isinstance(cell, str)]
            if words and any(isinstance(cell, Real) for cell in cells):
                raise InputError(
                    f"{self.name!r} holds numbers, and text such as {words[0]!r}. "
                    "Make such cells None, or name the column in categorical."
                )
        return Column(self.name, kind, tuple(sorted(set(_labels(self._factored[0], kind)))))

    def encode(self, column: Column) -> Floats:
        if column.levels is None and self._categories is None:
            if column.type == "number" and self._cells.dtype.kind in "fiub":
                return np.asarray(self._cells, np.float64)
            if column.type == "date" and self._cells.dtype.kind == "M":
                return _microseconds(self._cells)
        distinct, places = self._factored
        if len(distinct) and (column.type, self._type()) in (("number", "date"), ("date", "number")):
            raise InputError(f"{column.name!r} must hold {column.type}s, as it did in training, not {self._type()}s.")
        try:
            if column.levels is None:
                encoded = _microseconds(distinct) if column.type == "date" else distinct.astype(np.float64)
            else:
                codes = {level: code for code, level in enumerate(column.levels)}
                encoded = np.array([codes.get(label, UNSEEN) for label in _labels(distinct, column.type)], np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"{column.name!r} must hold {column.type}s: {error}.") from error
        return np.append(encoded, np.nan).take(places)

    def _type(self) -> ColumnType:
        cells = self._cells if self._categories is None and self._cells.dtype.kind != "O" else self._factored[0]
        if cells.dtype.kind != "O":
            return _TYPES.get(cells.dtype.kind, "text")
        held = set(map(type, cells.tolist()))
        if held and all(issubclass(each, bool | np.bool_) for each in held):
            return "boolean"
        if all(issubclass(each, Real | Decimal) for each in held):
            return "number"
        return "date" if all(issubclass(each, date) for each in held) else "text"

    @cached_property
    def _factored(self) -> tuple[Records, Ints]:
        """The distinct known values, and the place of each cell among them; -1 if it is missing."""
        distinct, places = _factor(self._cells)
        if self._categories is not None:
            known, distinct = distinct >= 0, np.asarray(self._categories.categories)[distinct[distinct >= 0]]
        else:
            # Only a missing value differs from itself; pandas' NA compares as NA, which is not True either.
            is_known = (cell is not None and (cell == cell) in {True} for cell in distinct)
            known = np.fromiter(is_known, np.bool_, len(distinct))
            distinct = distinct[known]
        return distinct, places if known.all() else np.where(known, np.cumsum(known) - 1, -1).take(places)


def _factor(cells: Records) -> tuple[Records, Ints]:
    if cells.dtype.kind in "OUS":
        listed = cells.tolist()
        try:
            numbers = {cell: place for place, cell in enumerate(dict.fromkeys(listed))}
        except TypeError as error:
            raise InputError(f"Each cell must be a number, a date, a boolean or text: {error}.") from error
        return np.fromiter(numbers, object), np.fromiter(map(numbers.__getitem__, listed), np.intp, len(listed))
    cells = np.ascontiguousarray(cells)
    if cells.dtype.kind in "fiub" and len(cells) and -1 <= cells.min() <= cells.max() < 1 << 20:
        # Small whole numbers, the usual codes, are counted rather than sorted.
        codes = cells.astype(np.intp)
        if cells.dtype.kind != "f" or (codes == cells).all():
            codes += 1
            occurs = np.bincount(codes) > 0
            return (np.flatnonzero(occurs) - 1).astype(cells.dtype), (np.cumsum(occurs) - 1).take(codes)
    return np.unique(cells, return_inverse=True)


def _labels(distinct: Records, kind: ColumnType) -> list[Label]:
    if kind == "date":
        return [Column("", "date").show(moment) for moment in _microseconds(distinct).tolist()]
    cells = [cell.item() if isinstance(cell, np.generic) else cell for cell in distinct.tolist()]
    return [str(cell) for cell in cells] if kind == "text" else cells


def _microseconds(dates: Records) -> Floats:
    if dates.dtype.kind == "O":
        dates = np.array(
            [each.astimezone(UTC).replace(tzinfo=None) if getattr(each, "tzinfo", None) else each for each in dates],
            object,
        )
    moments = dates.astype("datetime64[us]")
    return np.where(np.isnat(moments), np.nan, moments.astype(np.int64))
