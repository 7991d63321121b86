"""From typed columns and a plan to the rows that a tree grows on."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from alphatree_engine.columns.cells import UNSEEN, Feature, narrow, spell, truth
from alphatree_engine.columns.data import Column, Data, Label, Spelling
from alphatree_engine.columns.plan import MOST_ORDERED, Plan
from alphatree_engine.columns.series import Series, to_label
from alphatree_engine.compute.arrays import Floats, Mask
from alphatree_engine.errors import InputError, quote, suggest

FOLD_ROLES: tuple[Any, ...] = ("fold_column", "group_column", "time_column")
Scan = Callable[[Sequence[str]], Iterable[Series]]
"""Yields the named columns, in any order. Few need be in memory at a time."""
_amount = lru_cache(maxsize=2**12)(Column)


def encode(plan: Plan, scan: Scan, spelling: Spelling, matrix: Floats | None = None) -> Data:
    """The plan's columns, without the rows that have no target or no weight.

    `matrix` is the features side by side, if the caller has them so and none is categorical.
    """
    role, key = next(((role, name) for role in FOLD_ROLES if (name := getattr(plan, role)) is not None), (None, None))
    names = [name for name in (plan.target, plan.weight, plan.exposure, plan.event, key) if name]
    roles = {series.name: series for series in scan(names)}
    companion = roles.get(plan.exposure or plan.event or "")
    labels = roles[plan.target].tidied(tuple(plan.unknown)) if plan.unknown else roles[plan.target]
    kept, weights, warnings = usable_rows(labels, roles.get(plan.weight or ""), companion)
    target, y = _encode(labels.take(kept), plan.task == "classification")
    target = replace(target, exposure=plan.exposure, event=plan.event) if companion else target
    if plan.unknown:
        marks = ", ".join(map(quote, plan.unknown))
        warnings.append(
            f"Took {marks} in {quote(target.name)} for unknown. To keep such rows, make the target categorical."
        )
    elif "NA" in (target.levels or ()):
        warnings.append(f"'NA' is a class of {target.name!r}. If it stands for unknown, as in R, list it in missing.")

    features = dict(zip(plan.features, map(_amount, plan.features), strict=True))
    if matrix is None:
        values = np.empty((len(y), len(features)), order="F")
        place, categorical = {name: j for j, name in enumerate(features)}, set(plan.categorical)
        for each in scan(plan.features):
            column, cells = _encode(each.take(kept), each.name in categorical)
            if each.name in plan.ordered:
                column, cells = _in_order(column, cells, plan.ordered[each.name], each.order)
            elif each.name in plan.levels:
                kind, levels = plan.levels[each.name]
                cells = _recoded(cells, map(str, column.levels or ()), map(str, levels))
                column = Column(each.name, kind, tuple(levels))
            features[each.name], values[:, place[each.name]] = column, cells
    else:
        values = matrix if kept is None else matrix[kept]

    keys = None if key is None else _encode(roles[key].take(kept), role != "time_column")[1]
    if keys is not None and role == "fold_column" and (n_empty := np.isnan(keys).sum()):
        raise InputError(f"The fold_column {quote(key)} is empty in {n_empty} row(s). Fill them in.")
    return Data(
        values,
        tuple(features.values()),
        **outcomes(target, np.asarray(y, np.float64), companion and companion.take(kept)),
        weights=weights,
        fold_keys=None if keys is None else np.asarray(keys, np.float64),
        fold_role=role,
        fold_name=key,
        kept=kept,
        spelling=spelling,
        ignored=tuple(plan.ignored),
        warnings=tuple(warnings),
    )


def usable_rows(
    target: Series, weight: Series | None, companion: Series | None = None
) -> tuple[Mask | None, Floats | None, list[str]]:
    """The rows that have a target and a weight above zero, unless all do; their weights; a count of the others."""
    kept, weights, lack = target.known, None, f"no value of {quote(target.name)}"
    if companion is not None:
        kept, lack = kept & companion.known, f"{lack} or {quote(companion.name)}"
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


def outcomes(target: Column, cells: Floats, companion: Series | None) -> dict[str, Any]:
    """The fields of `Data` that a target's cells fill, with those of the column that goes with it."""
    if companion is None:
        return {"target": target, "y": cells}
    if target.event is None:
        return {"target": target, "y": cells, "exposure": np.asarray(companion.as_numbers().values, np.float64)}
    companion, events = companion.factored(), list[float]()
    for cell in companion.cells:
        events.append(float(cell) if isinstance(cell, int | float) else truth(narrow(spell(cell))))
        if np.isnan(events[-1]):
            raise InputError(f"An event is 1 or 0, or true or false, but {quote(target.event)} holds {quote(cell)}.")
    return {"target": target, "y": companion.spread(events), "times": cells}


def _in_order(
    column: Column, cells: Floats, order: Sequence[Label], declared: Sequence[Label] | None
) -> tuple[Column, Floats]:
    """With its levels in a user's order. One that no row holds keeps its place, for the rows that will."""
    if len(order) > MOST_ORDERED:
        raise InputError(f"ordered lists {len(order):,} levels of {quote(column.name)}; the limit is {MOST_ORDERED}.")
    codes, is_declared = dict[Label, float](), list(order) == list(declared or ())
    for label, level in zip(order, levels_named(column, order, "ordered", True), strict=True):
        if is_declared and column.type == "text" and level in order:
            level = label  # A table's own levels may differ in nothing but case.
        if level in codes and not is_declared:
            raise InputError(f"ordered lists {quote(label)} twice for {quote(column.name)}. List each level once.")
        if level is not None:
            codes.setdefault(level, len(codes))
    for level in column.levels or ():
        if level not in codes:
            raise InputError(f"{quote(column.name)} has the level {quote(level)}, which ordered does not list. Add it.")
    return replace(column, levels=tuple(codes), ordered=True), _recoded(cells, column.levels or (), codes)


def _recoded(cells: Floats, old: Iterable[Label], new: Iterable[Label]) -> Floats:
    codes = {level: code for code, level in enumerate(new)}
    return np.array([*map(codes.__getitem__, old), np.nan])[np.nan_to_num(cells, nan=-1).astype(np.intp)]


def levels_named(column: Column, labels: Iterable[Label], setting: str, may_be_new: bool = False) -> list[Label | None]:
    """The levels that a setting means, read as cells would be. Among new ones, a missing cell gives None."""
    known, free = Feature(column.type, column.levels), Feature(column.type)

    def named(label: Label) -> Label | None:
        with suppress(ValueError):
            level: Label | None = known.read(label)
            if level is not UNSEEN and (level is not None or may_be_new):
                return level
            if may_be_new and column.type == "text":
                return spell(label)
            if may_be_new and np.isfinite(value := free.read(label)):
                return to_label(value, column.type)
        hint = suggest(label, column.levels or ())
        raise InputError(f"{setting} names {quote(label)}, which is not a level of {quote(column.name)}. {hint}")

    return list(map(named, labels))


def _encode(series: Series, categorical: bool) -> tuple[Column, Floats]:
    """Numbers and dates as they are, or else the sorted levels and each row's index among them."""
    assert series.type is not None
    if not categorical:
        column = Column(series.name, "date") if series.type == "date" else _amount(series.name)
        return column, series.as_numbers().values
    factored = series.factored()
    labels = list(factored.cells)
    # JSON has no infinity.
    if as_text := series.quoted or (series.type == "number" and (np.inf in labels or -np.inf in labels)):
        labels = list(map(str, labels))
    codes = {level: float(code) for code, level in enumerate(sorted(labels))}
    column = Column(series.name, "text" if as_text else series.type, tuple(codes))
    return column, factored.spread([codes[label] for label in labels])
