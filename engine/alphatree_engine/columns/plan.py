"""Decide a tree's task, and which columns it uses in which role."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from alphatree_engine.columns.cells import simplify
from alphatree_engine.columns.summary import RARE, Summary
from alphatree_engine.errors import InputError, quote, suggest

_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|idx|index|key|no\.?|nr)|id[\W_].*|row[\W_]?(names?|num(ber)?)?)"
    r"|Unnamed: \d+|__index_level_\d+__|.*[a-z]I[dD]|[A-Z]ID|[pu]id"
    r"|(?i:user|customer|row|order|record)id|#|.*(编号|序号)"
)


@dataclass(frozen=True)
class Plan:
    """The columns of a training request, resolved and checked. `categorical` lists every such feature."""

    target: str
    task: Literal["classification", "regression"]
    features: list[str]
    categorical: list[str]
    ignored: list[dict[str, str]]
    weight: str | None
    fold_column: str | None
    n_classes: int
    """At most this many; 0 for regression."""


def plan_training(
    columns: Mapping[str, Summary],
    target: str,
    *,
    task: str | None = None,
    must_classify: bool = False,
    features: Sequence[str] | None = None,
    exclude: Sequence[str] | None = None,
    categorical: Sequence[str] | None = None,
    weight: str | None = None,
    fold_column: str | None = None,
) -> Plan:
    """Check a request against a table and fill in its defaults. `must_classify` is for ID3 and C4.5."""
    roles: dict[str, str] = {}

    def assign(name: str, role: str) -> str:
        if (name := find_column(columns, name, role)) in roles:
            both = f"twice in {role}" if roles[name] == role else f"as {roles[name]} and in {role}"
            raise InputError(f"The column {quote(name)} is named {both}. Name it once.")
        roles[name] = role
        return name

    target = assign(target, "target")
    weight = None if weight is None else assign(weight, "weight")
    fold_column = None if fold_column is None else assign(fold_column, "fold_column")
    chosen = [assign(name, "features") for name in features or ()]
    for name in exclude or ():
        assign(name, "exclude")
    as_levels = {find_column(columns, name, "categorical") for name in categorical or ()}

    ignored = {}
    if features is None:
        others = [name for name in columns if name not in roles]
        ignored = {name: why for name in others if name not in as_levels and (why := _why_ignored(columns[name]))}
        chosen = [name for name in others if name not in ignored] or others[-1:]
    if not chosen:
        raise InputError(f"There is no feature to predict {quote(target)} from. A tree needs at least one more column.")
    for name in chosen:
        if name not in as_levels:
            _refuse_flaw(columns[name], "leave it out of features, or name it in categorical to use it as text")
    if weight is not None:
        _refuse_flaw(columns[weight], "or choose another weight")
        if columns[weight].type not in ("number", "boolean"):
            raise InputError(f"The weight {quote(weight)} must hold numbers, but its type is {columns[weight].type}.")
    if fold_column is not None and columns[fold_column].n_distinct < 2:
        raise InputError(f"The fold_column {quote(fold_column)} needs at least two different values.")

    classifies = _classifies(columns[target], task, must_classify, target in as_levels)
    as_levels.update(name for name in chosen if columns[name].categorical or columns[name].type in ("text", "boolean"))
    return Plan(
        target=target,
        task="classification" if classifies else "regression",
        features=chosen,
        categorical=[name for name in chosen if name in as_levels],
        ignored=[{"column": name, "reason": why} for name, why in ignored.items() if name != chosen[-1]],
        weight=weight,
        fold_column=fold_column,
        n_classes=columns[target].n_distinct if classifies else 0,
    )


def find_column(columns: Collection[str], name: str, field: str) -> str:
    """The column of this name, or the only one whose name differs just in case, spaces or Unicode form."""
    if name in columns:
        return name
    alike = [other for other in columns if simplify(other) == simplify(str(name))]
    if len(alike) != 1:
        raise InputError(f"The table has no column {quote(name)}, given in {field}. {suggest(name, columns)}")
    return alike[0]


def _why_ignored(column: Summary) -> str | None:
    """Why a tree could only memorise rows by this column. One with a typo is kept, so that the typo is reported."""
    if (column.unnamed or _ID_NAME.fullmatch(column.name)) and column.whole and column.n_distinct == column.n_known > 1:
        return "identifier: a different whole number in each row"
    if column.n_rows >= 50 and column.counts_up:
        return "identifier: it counts the rows"
    if column.type == "text" and not column.flaw and column.n_distinct >= 20:
        if column.n_distinct == column.n_known:
            return "sparse text: different in each row"
        if column.n_distinct > 32 and (share := column.n_rare / column.n_known) > 0.1:
            return f"sparse text: {column.n_distinct} levels, and {share:.0%} of its values occur under {RARE} times"
    return None


def _refuse_flaw(column: Summary, otherwise: str) -> None:
    if column.flaw:
        raise InputError(
            f"The column {quote(column.name)} {column.flaw}. Correct such cells or list them in missing, {otherwise}."
        )


def _classifies(target: Summary, task: str | None, must_classify: bool, as_levels: bool) -> bool:
    name = quote(target.name)
    if task not in (None, "classification", "regression"):
        raise InputError(f"task must be 'classification' or 'regression', not {task!r}.")
    if not target.n_known:
        raise InputError(f"The target {name} is empty in every row. Choose another.")
    if task == "regression" or not (as_levels or task):
        _refuse_flaw(target, "or name it in categorical to use its cells as classes")
    if task == "regression":
        if must_classify:
            raise InputError("ID3 and C4.5 only classify. For the task regression, use the algorithm cart.")
        if target.type not in ("number", "boolean") or as_levels:
            kind = "categorical" if as_levels else f"of type {target.type}"
            raise InputError(f"Regression needs a target of numbers, but {name} is {kind}. Set task to classification.")
        return False
    if task or must_classify or as_levels or target.categorical or target.type in ("text", "boolean"):
        return True
    if target.n_distinct == 2:
        return True
    if target.type == "date":
        raise InputError(f"The target {name} holds dates. Set task to classification, or predict a number of days.")
    if target.n_distinct <= 20 and target.n_distinct < target.n_known and target.whole:
        if target.quoted or target.n_distinct == 1:
            return True
        raise InputError(
            f"The target {name} holds {target.n_distinct} whole numbers, which could be classes or amounts. "
            "Set task to classification or regression."
        )
    return False
