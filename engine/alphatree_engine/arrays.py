"""Encoding users' arrays: a matrix, a data frame, or a dict of columns.

Numbers and `datetime64` are ordered; text, booleans and pandas categories are categorical. NaN, NaT and None are
missing.
"""

from collections.abc import Collection, Iterable, Mapping
from datetime import date
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alphatree_engine.data import UNSEEN, Column, ColumnType, Data, Floats, Label, Mask
from alphatree_engine.errors import InputError, suggest


def as_data(
    table: Any,
    y: Any,
    *,
    task: str | None = None,
    names: Iterable[str] | None = None,
    categorical: Iterable[str | int] = (),
    weights: Any = None,
    like: Any = None,
) -> Data:
    """Encode a table with its target, leaving out rows that have no target or no weight.

    To encode validation rows, give the fit or model whose columns they must match as `like`.
    """
    labels = _cells(y)
    if like is not None:
        features, target = like.features, like.target
    else:
        features = _describe_features(table, names, list(categorical))
        target = _describe_target(str(getattr(y, "name", None) or "y"), labels, task)
    values, codes = encode_features(table, features, range(len(features))), _encode(labels, target)
    if codes.shape != (len(values),):
        raise InputError(f"Expected one target value for each of {len(values)} rows, but the shape is {codes.shape}.")
    kept = ~np.isnan(codes)
    if weights is not None:
        weights = np.asarray(weights, np.float64)
        if weights.shape != codes.shape or (weights < 0).any():
            raise InputError("Give one weight for each row, none of them negative.")
        kept &= weights > 0
    if kept.all():
        return Data(values, features, codes, target, weights)
    return Data(values[kept], features, codes[kept], target, None if weights is None else weights[kept])


def encode_features(table: Any, features: tuple[Column, ...], required: Collection[int]) -> Floats:
    """Rows × features. Named columns bind by name, and only the required ones need be there."""
    named = _named_columns(table)
    if named is None:
        matrix = _matrix(table)
        if matrix.shape[1] != len(features):
            raise InputError(f"Expected {len(features)} features, but the rows have {matrix.shape[1]}.")
        if matrix.dtype.kind in "fiu" and all(each.levels is None and each.type == "number" for each in features):
            return np.asarray(matrix, np.float64)
        named = {feature.name: column for feature, column in zip(features, matrix.T, strict=True)}
    lengths = {len(column) for column in named.values()}
    if len(lengths) != 1:
        raise InputError(f"Give one or more columns, all of one length, not of lengths {sorted(lengths)}.")
    values = np.full((lengths.pop(), len(features)), np.nan, order="F")
    for index in required:
        name = features[index].name
        if name not in named:
            raise InputError(f"The model needs a column {name!r}. {suggest(name, named)}")
        values[:, index] = _encode(_cells(named[name]), features[index])
    return values


def _named_columns(table: Any) -> dict[str, Any] | None:
    names = table if isinstance(table, Mapping) else getattr(table, "columns", None)
    if names is None:
        return None
    named = {str(name): table[name] for name in names}
    if len(named) < len(names):
        raise InputError("Two columns have the same name. Rename one.")
    return named


def _matrix(table: Any) -> NDArray[Any]:
    matrix = _cells(table)
    if matrix.ndim != 2:
        raise InputError(f"Expected a table of rows × features, but the shape is {matrix.shape}.")
    return matrix


def _cells(column: Any) -> NDArray[Any]:
    cells = np.asarray(column)
    # NumPy turns the numbers of a list into text if any item is text.
    return np.asarray(column, object) if cells.dtype.kind in "US" and not isinstance(column, np.ndarray) else cells


def _describe_features(table: Any, names: Iterable[str] | None, categorical: list[str | int]) -> tuple[Column, ...]:
    named = _named_columns(table)
    if named is None:
        matrix = _matrix(table)
        names = [f"x{i}" for i in range(matrix.shape[1])] if names is None else list(names)
        if not len(names) == len(set(names)) == matrix.shape[1]:
            raise InputError(f"Give {matrix.shape[1]} different names, one for each column.")
        named = dict(zip(names, matrix.T, strict=True))
    for each in categorical:
        if each not in named and each not in range(len(named)):
            raise InputError(f"categorical names {each!r}, which is not a column. {suggest(each, named)}")
    return tuple(
        _describe(name, _cells(column), name in categorical or i in categorical or _is_category(column))
        for i, (name, column) in enumerate(named.items())
    )


def _is_category(column: Any) -> bool:
    return not isinstance(column, np.ndarray) and str(getattr(column, "dtype", "")) == "category"


def _describe_target(name: str, cells: NDArray[Any], task: str | None) -> Column:
    if task == "regression":
        return Column(name)
    target = _describe(name, cells, task == "classification")
    if target.levels is not None:
        return target
    known = _encode(cells, target)
    distinct = np.unique(known[~np.isnan(known)])
    if len(distinct) == 2:
        return _describe(name, cells, True)
    if 3 <= len(distinct) <= 20 and len(distinct) < len(cells) and (distinct % 1 == 0).all():
        raise InputError(f"The {len(distinct)} whole numbers in {name!r} could be classes or amounts. Set task.")
    return target


def _describe(name: str, cells: NDArray[Any], categorical: bool) -> Column:
    kind = _type_of(cells)
    if kind in ("number", "date") and not categorical:
        return Column(name, kind)
    return Column(name, kind, tuple(sorted(set(_labels(_distinct(cells[~_is_missing(cells)]), kind)))))


def _type_of(cells: NDArray[Any]) -> ColumnType:
    if cells.dtype.kind != "O":
        kinds: dict[str, ColumnType] = {"f": "number", "i": "number", "u": "number", "b": "boolean", "M": "date"}
        return kinds.get(cells.dtype.kind, "text")
    held = set(map(type, cells[~_is_missing(cells)].tolist()))
    if held and all(issubclass(each, bool | np.bool_) for each in held):
        return "boolean"
    if all(issubclass(each, Real) for each in held):
        return "number"
    return "date" if all(issubclass(each, date) for each in held) else "text"


def _is_missing(cells: NDArray[Any]) -> Mask:
    if cells.dtype.kind != "O":
        return np.asarray(cells != cells)
    # Only a missing value differs from itself; pandas' NA compares as NA, not as True.
    absent = {cell for cell in set(cells.tolist()) if cell is None or (cell == cell) not in _TRUE}
    return np.fromiter(map(absent.__contains__, cells.tolist()), np.bool_, len(cells))


_TRUE = frozenset([True])


def _distinct(known: NDArray[Any]) -> NDArray[Any]:
    return np.fromiter(set(known.tolist()), object) if known.dtype.kind == "O" else np.unique(known)


def _labels(known: NDArray[Any], kind: ColumnType) -> list[Label]:
    if kind == "date":
        return [Column("", "date").show(moment) for moment in _microseconds(known).tolist()]
    cells = [cell.item() if isinstance(cell, np.generic) else cell for cell in known.tolist()]
    return [str(cell) for cell in cells] if kind == "text" else cells


def _microseconds(known: NDArray[Any]) -> Floats:
    return known.astype("datetime64[us]").astype(np.int64).astype(np.float64)


def _encode(cells: NDArray[Any], column: Column) -> Floats:
    if cells.ndim != 1:
        raise InputError(f"Expected one value of {column.name!r} for each row, but the shape is {cells.shape}.")
    if column.levels is None and column.type == "number" and cells.dtype.kind in "fiub":
        return np.asarray(cells, np.float64)
    values, is_known = np.full(len(cells), np.nan), ~_is_missing(cells)
    known = cells[is_known]
    try:
        if column.levels is None:
            values[is_known] = _microseconds(known) if column.type == "date" else known.astype(np.float64)
            return values
        code_of, distinct = {level: code for code, level in enumerate(column.levels)}, _distinct(known)
        codes = [code_of.get(label, UNSEEN) for label in _labels(distinct, column.type)]
    except (TypeError, ValueError) as error:
        raise InputError(f"{column.name!r} must hold {column.type}s: {error}.") from error
    if known.dtype.kind == "O":
        values[is_known] = list(map(dict(zip(distinct.tolist(), codes, strict=True)).__getitem__, known.tolist()))
    else:
        values[is_known] = np.array(codes, np.float64)[np.searchsorted(distinct, known)]
    return values
