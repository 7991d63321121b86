"""From typed columns and a plan to the rows that a tree grows on."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from alphatree_engine.columns.data import Column, ColumnType, Data, Spelling
from alphatree_engine.columns.plan import Plan
from alphatree_engine.columns.series import Series
from alphatree_engine.compute.arrays import Floats, Mask
from alphatree_engine.errors import InputError, quote

FOLD_ROLES: tuple[Any, ...] = ("fold_column", "group_column", "time_column")
Scan = Callable[[Sequence[str]], Iterable[Series]]
"""Yields the named columns, in any order. Few need be in memory at a time."""


def encode(plan: Plan, scan: Scan, spelling: Spelling, matrix: Floats | None = None) -> Data:
    """The plan's columns, without the rows that have no target or no weight.

    `matrix` is the features side by side, if the caller has them so and none is categorical.
    """
    role, key = next(((role, name) for role in FOLD_ROLES if (name := getattr(plan, role)) is not None), (None, None))
    roles = {series.name: series for series in scan([name for name in (plan.target, plan.weight, key) if name])}
    labels = roles[plan.target].tidied(tuple(plan.unknown)) if plan.unknown else roles[plan.target]
    kept, weights, warnings = usable_rows(labels, None if plan.weight is None else roles[plan.weight])
    target, y = _encode(labels.take(kept), plan.task == "classification")
    if plan.unknown:
        marks = ", ".join(map(quote, plan.unknown))
        warnings.append(
            f"Took {marks} in {quote(target.name)} for unknown. To keep such rows, name the target in categorical."
        )
    elif "NA" in (target.levels or ()):
        warnings.append(f"'NA' is a class of {target.name!r}. If it stands for unknown, as in R, list it in missing.")

    features = {name: Column(name) for name in plan.features}
    if matrix is None:
        values = np.empty((len(y), len(features)), order="F")
        place, categorical = {name: j for j, name in enumerate(features)}, set(plan.categorical)
        for each in scan(plan.features):
            features[each.name], values[:, place[each.name]] = _encode(each.take(kept), each.name in categorical)
    else:
        values = matrix if kept is None else matrix[kept]

    keys = None if key is None else _encode(roles[key].take(kept), role != "time_column")[1]
    if keys is not None and role == "fold_column" and (n_empty := np.isnan(keys).sum()):
        raise InputError(f"The fold_column {quote(key)} is empty in {n_empty} row(s). Fill them in.")
    return Data(
        values,
        tuple(features.values()),
        np.asarray(y, np.float64),
        target,
        weights,
        fold_keys=None if keys is None else np.asarray(keys, np.float64),
        fold_role=role,
        fold_name=key,
        kept=kept,
        spelling=spelling,
        ignored=tuple(plan.ignored),
        warnings=tuple(warnings),
    )


def usable_rows(target: Series, weight: Series | None) -> tuple[Mask | None, Floats | None, list[str]]:
    """The rows that have a target and a weight above zero, unless all do; their weights; a count of the others."""
    kept, weights, lack = target.known, None, f"no value of {quote(target.name)}"
    if weight is not None:
        weights, lack = np.asarray(weight.as_numbers().values, np.float64), lack + ", or no weight above zero"
        if (weights < 0).any():
            raise InputError(f"The weight {quote(weight.name)} is negative in row {(weights < 0).argmax() + 1}.")
        kept &= weights > 0
    if not (n_kept := np.count_nonzero(kept)):
        raise InputError(f"No row can be used: each has {lack}.")
    if n_kept == len(kept):
        return None, weights, []
    return kept, None if weights is None else weights[kept], [f"Left out {len(kept) - n_kept} row(s) with {lack}."]


def _encode(series: Series, categorical: bool) -> tuple[Column, Floats]:
    """Numbers and dates as they are, or else the sorted levels and each row's index among them."""
    assert series.type is not None
    if not categorical:
        kind: ColumnType = "date" if series.type == "date" else "number"
        return Column(series.name, kind), series.as_numbers().values
    factored = series.factored()
    as_text = series.quoted or (series.type == "number" and np.isinf(series.values).any())  # JSON has no infinity.
    labels = list(map(str, factored.cells) if as_text else factored.cells)
    codes = {level: float(code) for code, level in enumerate(sorted(labels))}
    column = Column(series.name, "text" if as_text else series.type, tuple(codes))
    return column, factored.spread([codes[label] for label in labels])
