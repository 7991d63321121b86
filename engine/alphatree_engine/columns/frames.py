"""Encoding users' tables: a matrix, a data frame, or a dict of columns."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from alphatree_engine.columns.data import Column, Data
from alphatree_engine.columns.series import Series, as_array
from alphatree_engine.compute.arrays import Floats, Records
from alphatree_engine.compute.threads import run_jobs, usable_threads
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
    labels = Series(str(getattr(y, "name", None) or "y"), y)
    if like is not None:
        features, target = like.features, like.target
        values = encode_features(table, features, range(len(features)))
    else:
        table = _named_columns(table) or _matrix(table)
        columns = _series(table, names)
        features, target = _describe_features(columns, categorical), _describe_target(labels, task)
        values = _encode(table, dict(enumerate(columns)), features)
    codes = labels.encode(target)
    if len(codes) != len(values):
        raise InputError(f"Expected one target value for each of {len(values)} rows, but there are {len(codes)}.")
    kept = ~np.isnan(codes)
    if weights is not None:
        weights = np.asarray(weights, np.float64)
        if weights.shape != codes.shape or (weights < 0).any():
            raise InputError("Give one weight for each row, none of them negative.")
        kept &= weights > 0
    if kept.all():
        return Data(values, features, codes, target, weights)
    return Data(values[kept], features, codes[kept], target, None if weights is None else weights[kept], kept=kept)


def encode_features(table: Any, features: tuple[Column, ...], required: Collection[int]) -> Floats:
    """Rows × features. Named columns bind by name, and only the required ones need be there."""
    if named := _named_columns(table):
        for index in required:
            if (name := features[index].name) not in named:
                raise InputError(f"The model needs a column {name!r}. {suggest(name, named)}")
        return _encode(named, {i: Series(features[i].name, named[features[i].name]) for i in required}, features)
    matrix = _matrix(table)
    if matrix.shape[1] != len(features):
        raise InputError(f"Expected {len(features)} features, but the rows have {matrix.shape[1]}.")
    if _is_encoded(matrix, features):
        return np.asarray(matrix, np.float64)
    return _encode(matrix, {i: Series(features[i].name, matrix[:, i]) for i in required}, features)


def _is_encoded(matrix: Records, features: tuple[Column, ...]) -> bool:
    return matrix.dtype.kind in "fiu" and all(each.levels is None and each.type == "number" for each in features)


def _encode(table: dict[str, Any] | Records, columns: dict[int, Series], features: tuple[Column, ...]) -> Floats:
    if not isinstance(table, dict) and _is_encoded(table, features):
        return np.asarray(table, np.float64)
    lengths = {len(column) for column in table.values()} if isinstance(table, dict) else {len(table)}
    if len(lengths) > 1:
        raise InputError(f"The columns must all be of one length, not of lengths {sorted(lengths)}.")
    values = np.empty((lengths.pop(), len(features)), order="F")

    def fill(index: int) -> None:
        values[:, index] = columns[index].encode(features[index]) if index in columns else np.nan

    run_jobs(fill, range(len(features)), usable_threads(None, values.size // 10))
    return values


def _named_columns(table: Any) -> dict[str, Any]:
    names = table if isinstance(table, Mapping) else getattr(table, "columns", ())
    named = {str(name): table[name] for name in names}
    if len(named) < len(names):
        raise InputError("Two columns have the same name. Rename one.")
    return named


def _matrix(table: Any) -> Records:
    matrix = as_array(table)
    if matrix.ndim != 2:
        raise InputError(
            f"Expected a table of rows × features, but the shape is {matrix.shape}. "
            "Give a dense matrix, a data frame, or a dict with a list for each column."
        )
    return matrix


def _series(table: dict[str, Any] | Records, names: Iterable[str] | None) -> list[Series]:
    if isinstance(table, dict):
        return [Series(name, column) for name, column in table.items()]
    names = [f"x{i}" for i in range(table.shape[1])] if names is None else list(names)
    if not len(names) == len(set(names)) == table.shape[1]:
        raise InputError(f"Give {table.shape[1]} different names, one for each column.")
    return [Series(name, column) for name, column in zip(names, table.T, strict=True)]


def _describe_features(columns: list[Series], categorical: Iterable[str | int]) -> tuple[Column, ...]:
    categorical = [categorical] if isinstance(categorical, str) else list(categorical)
    names = [column.name for column in columns]
    if len(categorical) == len(names) and all(isinstance(each, bool | np.bool_) for each in categorical):
        categorical = np.flatnonzero(np.array(categorical)).tolist()
    for each in categorical:
        if isinstance(each, bool | np.bool_) or (each not in range(len(names)) and each not in names):
            raise InputError(f"categorical names {each!r}, which is not a column. {suggest(each, names)}")
    chosen = set(categorical)
    return tuple(column.describe(i in chosen or column.name in chosen) for i, column in enumerate(columns))


def _describe_target(labels: Series, task: str | None) -> Column:
    if task == "regression":
        return Column(labels.name)
    target = labels.describe(task == "classification")
    if target.levels is not None:
        return target
    known = labels.encode(target)
    distinct = np.unique(known[~np.isnan(known)])
    if 3 <= len(distinct) <= 20 and len(distinct) < len(known) and (distinct % 1 == 0).all():
        raise InputError(f"The {len(distinct)} whole numbers in {labels.name!r} could be classes or amounts. Set task.")
    return labels.describe(len(distinct) == 2)
