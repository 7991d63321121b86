"""Decide which columns a tree uses, from their summaries alone, and encode them for the engine."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from pydantic import BaseModel

from alphatree_engine.columns.cells import simplify
from alphatree_engine.columns.data import Column, Data
from alphatree_engine.compute.arrays import Floats, Ints, Mask
from alphatree_engine.errors import suggest
from alphatree_service.tables.columns import DTYPES
from alphatree_service.tables.options import TableError, quote
from alphatree_service.tables.pieces import StoredTable, to_labels
from alphatree_service.tables.table import RARE, ColumnInfo, TableInfo

Task = Literal["classification", "regression"]

_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|idx|index|key|no\.?|nr)|id[\W_].*|row[\W_]?(names?|num(ber)?)?)"
    r"|Unnamed: \d+|__index_level_\d+__|.*[a-z]I[dD]|[A-Z]ID|[pu]id"
    r"|(?i:user|customer|row|order|record)id|#|.*(编号|序号)"
)


class Ignored(BaseModel):
    """A column that is left out of the default features."""

    column: str
    reason: str


class Plan(BaseModel):
    """The columns of a training request, resolved and checked. `categorical` lists every such feature."""

    target: str
    task: Task
    features: list[str]
    categorical: list[str]
    ignored: list[Ignored]
    weight: str | None
    fold_column: str | None
    n_classes: int
    """At most this many; 0 for regression."""


@dataclass(frozen=True)
class Encoded:
    data: Data
    folds: Ints | None
    """Each row's fold, numbered from 0, if the plan has a fold column."""
    n_left_out: int
    warnings: list[str]
    """Says how many rows were left out, and why."""


def plan_training(
    info: TableInfo,
    target: str,
    *,
    task: Task | None = None,
    must_classify: bool = False,
    features: Sequence[str] | None = None,
    exclude: Sequence[str] | None = None,
    categorical: Sequence[str] | None = None,
    weight: str | None = None,
    fold_column: str | None = None,
) -> Plan:
    """Check a request against a table and fill in its defaults. `must_classify` is for ID3 and C4.5."""
    columns = {column.name: column for column in info.columns}
    roles = {_find(columns, target, "target"): "target"}
    weight, fold_column = (
        None if name is None else _find(columns, name, role)
        for name, role in ((weight, "weight"), (fold_column, "fold_column"))
    )
    chosen = [_find(columns, name, "features") for name in features or []]
    listed = [(name, "features") for name in chosen]
    listed += [(_find(columns, name, "exclude"), "exclude") for name in exclude or []]
    for name, role in (weight, "weight"), (fold_column, "fold_column"), *listed:
        if name in roles:
            both = f"twice in {role}" if roles[name] == role else f"as {roles[name]} and in {role}"
            raise TableError(f"The column {quote(name)} is named {both}. Name it once.")
        if name is not None:
            roles[name] = role
    target = next(iter(roles))
    as_levels = {_find(columns, name, "categorical") for name in categorical or []}

    ignored: list[Ignored] = []
    if features is None:
        others = [column for column in info.columns if column.name not in roles]
        reasons = {column.name: _why_ignored(column, info.n_rows) for column in others if column.name not in as_levels}
        chosen = [column.name for column in others if not reasons.get(column.name)] or [c.name for c in others[-1:]]
        ignored = [Ignored(column=name, reason=why) for name, why in reasons.items() if why and name != chosen[-1]]
    if not chosen:
        raise TableError(f"There is no feature to predict {quote(target)} from. A tree needs at least one more column.")
    for name in chosen:
        if name not in as_levels:
            _refuse_flaw(columns[name], "leave it out of features, or name it in categorical to use it as text")
    if weight is not None:
        _check_weight(columns[weight])
    if fold_column is not None and columns[fold_column].n_distinct < 2:
        raise TableError(f"The fold_column {quote(fold_column)} needs at least two different values.")

    task = _resolve_task(columns[target], info.n_rows, task, must_classify, target in as_levels)
    return Plan(
        target=target,
        task=task,
        features=chosen,
        categorical=[name for name in chosen if name in as_levels or columns[name].type in ("text", "boolean")],
        ignored=ignored,
        weight=weight,
        fold_column=fold_column,
        n_classes=columns[target].n_distinct if task == "classification" else 0,
    )


def _find(columns: Mapping[str, ColumnInfo], name: str, field: str) -> str:
    if name in columns:
        return name
    alike = [other for other in columns if simplify(other) == simplify(name)]
    if len(alike) != 1:
        raise TableError(f"The dataset has no column {quote(name)}, given in {field}. {suggest(name, columns)}")
    return alike[0]


def _why_ignored(column: ColumnInfo, n_rows: int) -> str | None:
    """Why a tree could only memorise rows by this column. One with a typo is kept, so that the typo is reported."""
    n_known = n_rows - column.n_missing
    all_different = column.n_distinct == n_known
    if column.whole and all_different and n_known > 1 and (column.unnamed or _ID_NAME.fullmatch(column.name)):
        return "identifier: a different whole number in each row"
    if column.counts_up and n_rows >= 50:
        return "identifier: it counts the rows"
    if column.type == "text" and not column.flaw:
        if all_different and n_known >= 20:
            return "sparse text: different in each row"
        if column.n_distinct > 32 and column.n_rare > 0.1 * n_known:
            share = column.n_rare / n_known
            return f"sparse text: {column.n_distinct} levels, and {share:.0%} of its values occur under {RARE} times"
    return None


def _refuse_flaw(column: ColumnInfo, otherwise: str) -> None:
    if column.flaw:
        raise TableError(
            f"The column {quote(column.name)} {column.flaw}. Correct the file, upload it with such cells listed in "
            f"missing, {otherwise}."
        )


def _check_weight(column: ColumnInfo) -> None:
    _refuse_flaw(column, "or choose another weight")
    if column.type != "number":
        raise TableError(f"The weight {quote(column.name)} must hold numbers, but its type is {column.type}.")
    if column.minimum is not None and column.minimum < 0:
        raise TableError(f"The weight {quote(column.name)} must never be negative, but it holds {column.minimum:g}.")


def _resolve_task(target: ColumnInfo, n_rows: int, task: Task | None, must_classify: bool, as_levels: bool) -> Task:
    name, n_known = quote(target.name), n_rows - target.n_missing
    if not n_known:
        raise TableError(f"The target {name} is empty in every row. Choose another.")
    if task == "regression" or not (as_levels or task):
        _refuse_flaw(target, "or name it in categorical to use its cells as classes")
    if task == "regression":
        if must_classify:
            raise TableError("ID3 and C4.5 only classify. For the task regression, use the algorithm cart.")
        if target.type != "number" or as_levels:
            kind = "categorical" if as_levels else f"of type {target.type}"
            raise TableError(f"Regression needs a target of numbers, but {name} is {kind}. Set task to classification.")
        return task
    if task or must_classify or as_levels or target.type in ("text", "boolean") or target.n_distinct == 2:
        return "classification"
    if target.type == "date":
        raise TableError(f"The target {name} holds dates. Set task to classification, or predict a number of days.")
    if target.whole and target.n_distinct <= 20 and target.n_distinct < n_known:
        if target.quoted or target.n_distinct == 1:
            return "classification"
        raise TableError(
            f"The target {name} holds {target.n_distinct} whole numbers, which could be classes or amounts. "
            "Set task to classification or regression."
        )
    return "regression"


def encode(table: StoredTable, plan: Plan) -> Encoded:
    """Load the plan's columns as the engine takes them, without the rows that have no target or no weight."""
    info = {column.name: column for column in table.info.columns}
    extras = [name for name in (plan.weight, plan.fold_column) if name is not None]
    roles = table.load([plan.target, *extras])
    weights = None if plan.weight is None else roles[plan.weight].to_numpy(writable=True)
    keep, warnings = usable_rows(plan.target, roles[plan.target].is_not_null().to_numpy(), weights)
    n_rows = int(np.count_nonzero(keep))
    mask = pl.Series(keep)
    if warnings:
        roles = {name: column.filter(mask) for name, column in roles.items()}
        weights = None if weights is None else weights[keep]

    values = np.empty((n_rows, len(plan.features)), order="F")
    features = [Column(name, info[name].type) for name in plan.features]
    place, categorical = {name: j for j, name in enumerate(plan.features)}, set(plan.categorical)
    for name, column in table.scan(plan.features):
        j, rows = place[name], column.filter(mask) if warnings else column
        if name in categorical:
            features[j], values[:, j] = _to_levels(rows, info[name])
        else:
            copy_into(values[:, j], rows)

    if plan.task == "classification":
        target, y = _to_levels(roles[plan.target], info[plan.target])
    else:
        target, y = Column(plan.target), roles[plan.target].to_numpy(writable=True)
    folds = None if plan.fold_column is None else _to_folds(roles[plan.fold_column], info[plan.fold_column])
    return Encoded(Data(values, tuple(features), y, target, weights), folds, len(keep) - n_rows, warnings)


def usable_rows(target: str, has_target: Mask, weights: Floats | None) -> tuple[Mask, list[str]]:
    """The rows that have a target and a weight above zero, and a warning that counts the others."""
    keep = has_target if weights is None else has_target & (weights > 0)
    lack = f"no value of {quote(target)}" + ("" if weights is None else ", or no weight above zero")
    if not keep.any():
        raise TableError(f"Every row has {lack}, so none can be used.")
    n_left_out = len(keep) - np.count_nonzero(keep)
    return keep, [f"Left out {n_left_out} row(s) with {lack}."] if n_left_out else []


def copy_into(destination: Floats, column: pl.Series) -> None:
    """Copy numbers or dates, where the column is long by stretches, since joining those would be a second copy."""
    top = 0
    for stretch in column.get_chunks() if len(column) > 2**16 else [column]:
        destination[top : top + len(stretch)] = _as_floats(stretch)
        top += len(stretch)


def _as_floats(column: pl.Series) -> Floats:
    return column.to_physical().cast(pl.Float64).to_numpy()


def _to_levels(column: pl.Series, info: ColumnInfo) -> tuple[Column, Floats]:
    """The levels that occur, sorted, and each cell's index among them."""
    if info.quoted:
        column = column.cast(pl.Int64).cast(pl.String)
    levels = column.drop_nulls().unique().sort()
    if column.dtype == DTYPES["text"]:
        return Column(info.name, "text", tuple(levels)), _as_floats(column.cast(pl.Enum(levels)))
    cells = _as_floats(column)
    codes = np.where(np.isnan(cells), np.nan, np.searchsorted(_as_floats(levels), cells))
    return Column(info.name, info.type, tuple(to_labels(levels))), codes


def _to_folds(column: pl.Series, info: ColumnInfo) -> Ints:
    if column.has_nulls():
        raise TableError(f"The fold_column {quote(info.name)} is empty in {column.null_count()} row(s). Fill them in.")
    return _to_levels(column, info)[1].astype(np.int64)
