"""Encode a table from Python: a matrix, a data frame, a dict of columns, or a list of rows as dicts."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from alphatree_engine.columns.binding import Binder
from alphatree_engine.columns.data import Column, ColumnType, Data, Spelling
from alphatree_engine.columns.encoding import encode
from alphatree_engine.columns.plan import find_column, plan_training
from alphatree_engine.columns.raw import RawTable, as_table
from alphatree_engine.columns.series import Series, to_series
from alphatree_engine.columns.summary import Summary
from alphatree_engine.columns.survey import read_columns
from alphatree_engine.errors import InputError

Names = Iterable[str | int]


def as_data(
    table: Any,
    y: Any,
    *,
    names: Iterable[str] | None = None,
    weights: Any = None,
    weight: str | None = None,
    exposure: Any = None,
    event: Any = None,
    features: Names | None = None,
    exclude: Names | None = None,
    categorical: Names | None = None,
    spelling: Spelling = Spelling(),
    like: Any = None,
    **request: Any,
) -> Data:
    """Encode a table with its target, leaving out rows that have no target or no weight.

    `y` has a value for each row or names a column; so do `weights` and `weight`, `exposure` and `event`. `spelling`
    overrides what the cells show, and `request` is the rest of what `plan_training` takes. To encode validation rows,
    give the fit or model whose columns they must match as `like`.
    """
    binder = like and Binder(like.features, getattr(like, "tree", like).spelling)
    raw = binder.as_table(table) if binder else as_table(table, *([] if names is None else [list(names)]))
    raw, header = replace(raw, columns=dict(raw.columns), given=spelling), list(raw.columns)
    name, target = (find_column(header, y, "y"),) * 2 if isinstance(y, str) else _beside(raw, y, "y")
    if weights is not None:
        if weight is not None:
            raise InputError("Give weights or weight, not both.")
        weight = _add(raw, "weights", np.full(raw.n_rows, weights) if np.isscalar(weights) else weights)
    companions = {role: cells for role, cells in {"exposure": exposure, "event": event}.items() if cells is not None}
    for role, cells in companions.items():
        request[role] = find_column(header, cells, role) if isinstance(cells, str) else _beside(raw, cells, role)[1]
    if binder:
        for role in companions:
            if (own := getattr(like.target, role)) is None:
                raise InputError(f"The tree was grown with no {role}. Leave it out.")
            raw.columns[own] = replace(to_series(own, raw.columns[request[role]]), name=own)
        return binder.labelled(raw, like.target, target, weight and find_column(raw.columns, weight, "weight"))

    labels = raw.columns[target] = to_series(target, raw.columns[target])
    features, exclude, categorical = (_named(header, each) for each in (features, exclude, categorical))
    classifies = request.get("task") == "classification" or request.get("must_classify")
    words = _words(raw, [*(categorical or ()), *[target] * bool(classifies)])
    columns, spelling = read_columns(raw, dict.fromkeys(raw.columns) | words)
    summaries = {name: Summary.of(series) for name, series in columns.items()}
    plan = plan_training(
        summaries, target, weight=weight, features=features, exclude=exclude, categorical=categorical, **request
    )
    matrix = None
    if plan.features != (others := [each for each in header if each != target]):
        spelling = replace(spelling, header=tuple(others))
    elif (
        raw.matrix is not None
        and others == header
        and raw.matrix.dtype.kind in "fiu"
        and not (plan.categorical or spelling.missing)
    ):
        matrix = np.asarray(raw.matrix, np.float64)
    data = encode(plan, lambda some: map(columns.__getitem__, some), spelling, matrix)
    return _as_given(data, name, labels)


def _words(table: RawTable, names: list[str]) -> dict[str, ColumnType | None]:
    """Strings that are known to be levels are not read as numbers, which would make 1.1 and 1.10 one level."""
    found = {name: to_series(name, table.columns[name]) for name in names if name in table.columns}
    table.columns.update(found)
    return {
        name: "text"
        for name, series in found.items()
        if series.cells is not None and set(map(type, series.cells)) == {str}
    }


def _beside(table: RawTable, cells: Any, usual: str) -> tuple[str, str]:
    """The name of a column that was given apart, and its name in the table. If it was left there, it is that one."""
    name = str(getattr(cells, "name", None) or usual)
    own: Any = table.columns.get(name)
    is_there = hasattr(cells, "equals") and type(own) is type(cells) and cells.equals(own)
    return name, name if is_there else _add(table, name, cells)


def _add(table: RawTable, name: str, column: Any) -> str:
    """Put a column that was given apart among the others, under a name that none of them has."""
    while name in table.columns:
        name += "_"
    series = table.columns[name] = to_series(name, column)
    if len(series.values) != table.n_rows:
        raise InputError(f"Expected one value of {name!r} for each of {table.n_rows} rows, not {len(series.values)}.")
    return name


def _named(header: Sequence[str], chosen: Any) -> list[str] | None:
    """Columns that are given by name, by position or as a mask."""
    if chosen is None:
        return None
    chosen = [chosen] if isinstance(chosen, str) else list(chosen)
    if len(chosen) == len(header) and all(isinstance(each, bool | np.bool_) for each in chosen):
        chosen = np.flatnonzero(chosen).tolist()
    positions = range(len(header))
    return [
        header[each] if each in positions and not isinstance(each, bool | np.bool_) else str(each) for each in chosen
    ]


def _as_given(data: Data, name: str, labels: Series) -> Data:
    """Classes as the caller's own objects, so that predictions compare equal with them: ' a', '1.50', 2.0 or 2**62."""
    target, y = data.target if name == data.target.name else replace(data.target, name=name), data.y
    if target.levels is not None and labels.cells is not None:
        places = np.empty(len(target.levels), np.intp)
        places[y.astype(np.intp)] = labels.values if data.kept is None else labels.values[data.kept]
        given = [cell.item() if isinstance(cell, np.generic) else cell for cell in labels.cells[places]]
        if (kinds := set(map(type, given))) in ({str}, {int}) and given != list(target.levels):
            target = Column(name, "text" if str in kinds else "number", tuple(sorted(given)))
            y = np.argsort(np.argsort(np.array(given, object))).astype(np.float64)[y.astype(np.intp)]
    elif target.levels is not None and target.type == "number" and labels.pointed:
        return replace(data, target=replace(target, levels=tuple(map(float, target.levels))))
    return data if target is data.target else replace(data, target=target, y=y)
