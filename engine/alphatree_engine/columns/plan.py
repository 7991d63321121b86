"""Decide a tree's task, and which columns it uses in which role."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, get_args

from alphatree_engine.columns import signs
from alphatree_engine.columns.cells import simplify
from alphatree_engine.columns.data import ColumnType, Label, Task
from alphatree_engine.columns.summary import Summary
from alphatree_engine.errors import InputError, Remedy, quote, suggest

MOST_ORDERED = 256
"""A split of an ordered category lists all of its levels."""
_TASKS = get_args(Task)
_UNDO = "Name it in features to use it, or set independent_rows to true."


@dataclass(frozen=True)
class Plan:
    """The columns of a training request, resolved and checked. `categorical` lists every such feature.

    The service stores these fields by name with each tree, so a new one needs a default and none may be renamed.
    """

    target: str
    task: Task
    features: list[str]
    categorical: list[str]
    ignored: list[dict[str, str]]
    weight: str | None
    fold_column: str | None
    group_column: str | None = None
    time_column: str | None = None
    unknown: list[str] = field(default_factory=list)
    """The target's cells that are no class, such as `?`."""
    exposure: str | None = None
    event: str | None = None
    ordered: dict[str, list[Label]] = field(default_factory=dict)
    levels: dict[str, tuple[ColumnType, Sequence[Label]]] = field(default_factory=dict)
    """For a sample: the whole table's type and levels of the features that settings name. It may lack some."""

    def count_classes(self, columns: Mapping[str, Summary]) -> int:
        """At most this many; 0 for regression."""
        return columns[self.target].n_distinct - len(self.unknown) if self.task == "classification" else 0


def plan_training(
    columns: Mapping[str, Summary],
    target: str,
    *,
    task: str | None = None,
    must_classify: bool = False,
    features: Sequence[str] | None = None,
    exclude: Sequence[str] | None = None,
    categorical: Sequence[str] | None = None,
    ordered: Mapping[str, Sequence[Label]] | None = None,
    constrained: Mapping[str, str] | None = None,
    weight: str | None = None,
    exposure: str | None = None,
    event: str | None = None,
    fold_column: str | None = None,
    group_column: str | None = None,
    time_column: str | None = None,
    independent_rows: bool = False,
    table_decides: bool = True,
) -> Plan:
    """Check a request against a table and fill in its defaults.

    `must_classify` is for ID3 and C4.5. Without `table_decides`, the rest of the request has settled the folds.
    `constrained` has the columns that must be features, each with the setting that names it.
    """
    columns, roles = dict(columns), dict[str, str]()
    columns.update({name: signs.as_amounts(column) for name, column in columns.items() if column.type == "text"})

    def assign(name: str, role: str) -> str:
        if (name := find_column(columns, name, role)) in roles:
            both = f"twice in {role}" if roles[name] == role else f"as {roles[name]} and in {role}"
            raise InputError(f"The column {quote(name)} is named {both}. Name it once.")
        roles[name] = role
        return name

    target = assign(target, "target")
    weight = None if weight is None else assign(weight, "weight")
    exposure = None if exposure is None else assign(exposure, "exposure")
    event = None if event is None else assign(event, "event")
    fold_column = None if fold_column is None else assign(fold_column, "fold_column")
    # These two may be features as well, and leaving them out changes nothing.
    keyed = {"group_column": group_column, "time_column": time_column}
    keys = {role: assign(name, role) for role, name in keyed.items() if name is not None}
    roles = {name: role for name, role in roles.items() if role not in keys}
    chosen = [assign(name, "features") for name in features or ()]
    for name in exclude or ():
        assign(name, "exclude")
    as_levels = {find_column(columns, name, "categorical") for name in categorical or ()}
    orders = by_column(columns, ordered, "ordered")
    needed = {find_column(columns, name, setting): setting for name, setting in (constrained or {}).items()}
    needed |= dict.fromkeys(orders, "ordered")
    as_levels.update(name for name, levels in orders.items() if levels)
    named = as_levels | needed.keys()

    ignored = {}
    if features is None:
        others = [name for name in columns if name not in roles and name not in keys.values()]
        ignored = {name: why for name in others if name not in named and (why := signs.why_ignored(columns[name]))}
        chosen = [name for name in others if name not in ignored] or others[-1:]
    if not chosen:
        raise InputError(f"There is no feature to predict {quote(target)} from. A tree needs at least one more column.")
    if table_decides and not (keys or fold_column or independent_rows) and columns[target].n_rows >= signs.ENOUGH_ROWS:
        free = [name for name in columns if roles.get(name, "exclude") == "exclude" and name not in named]
        if found := signs.fold_keys([columns[name] for name in free if [name] != chosen]):
            role, name, why = found
            keys[role], ignored[name] = name, f"{role}: {why}. {_UNDO}"
            chosen = [other for other in chosen if other != name]
    for name in needed.keys() - chosen:
        way = f"It is named in {roles[name]}." if name in roles else "Add it to features."
        raise InputError(f"{needed[name]} names {quote(name)}, which is not a feature. {way}")
    for name in chosen:
        if columns[name].flaw and name not in as_levels:
            otherwise = "leave it out of features, or name it in categorical to use it as text"
            _refuse_flaw(columns[name], otherwise, "exclude", "categorical")
    for role, amount in {"weight": weight, "exposure": exposure}.items():
        if amount is not None:
            _refuse_flaw(columns[amount], f"or choose another {role}")
            if columns[amount].type not in ("number", "boolean"):
                raise InputError(
                    f"The {role} {quote(amount)} must hold numbers, but its type is {columns[amount].type}."
                )
    for role, key in {"fold_column": fold_column, **keys}.items():
        if key is not None and columns[key].n_distinct < 2:
            raise InputError(f"The {role} {quote(key)} needs at least two different values.")
    if (key := keys.get("time_column")) and columns[key].type not in ("number", "date"):
        _refuse_flaw(columns[key], "or choose another time_column")
        raise InputError(f"The time_column {quote(key)} must hold dates or numbers, not {columns[key].type}.")

    task = _task_of_roles(task, exposure, event)
    classifies = _classifies(columns[target], task, must_classify, target in as_levels)
    declared = {name: order for name in chosen if (order := columns[name].order) and len(order) <= MOST_ORDERED}
    has_labels = columns[target].type == "text" and target not in as_levels
    unknown = signs.unknown_labels(list(columns[target].series.cells)) if has_labels else []
    as_levels.update(name for name in chosen if columns[name].categorical or columns[name].type in ("text", "boolean"))
    return Plan(
        target=target,
        task="classification" if classifies else "regression" if event is None else "survival",
        features=chosen,
        categorical=[name for name in chosen if name in as_levels],
        ignored=[
            {"column": name, "reason": ignored[name]} for name in columns if name in ignored and name != chosen[-1]
        ],
        weight=weight,
        fold_column=fold_column,
        unknown=unknown,
        exposure=exposure,
        event=event,
        ordered={name: list(levels) for name, levels in (declared | orders).items() if levels},
        group_column=keys.get("group_column"),
        time_column=keys.get("time_column"),
    )


def find_column(columns: Collection[str], name: str, setting: str) -> str:
    """The column of this name, or the only one whose name differs just in case, spaces or Unicode form."""
    if name in columns:
        return name
    alike = [other for other in columns if simplify(other) == simplify(str(name))]
    if len(alike) != 1:
        raise InputError(f"The table has no column {quote(name)}, given in {setting}. {suggest(name, columns)}")
    return alike[0]


def by_column(columns: Collection[str], given: Mapping[str, Any] | None, setting: str) -> dict[str, Any]:
    """A setting's values, under the names that the table has for its keys."""
    found = dict[str, Any]()
    for key, value in (given or {}).items():
        if (name := find_column(columns, key, setting)) in found:
            raise InputError(f"The column {quote(name)} is named twice in {setting}. Name it once.")
        found[name] = value
    return found


def _refuse_flaw(column: Summary, otherwise: str, *settings: str) -> None:
    """To name the column in one of `settings` is a way out."""
    if column.flaw:
        fixes = [{setting: [column.name]} for setting in settings]
        remedy = Remedy("stray_cells", f"Correct such cells or list them in missing, {otherwise}.", fixes)
        raise InputError(f"The column {quote(column.name)} {column.flaw}.", remedy)


def _task_of_roles(task: str | None, exposure: str | None, event: str | None) -> str | None:
    if task is not None and task not in _TASKS:
        raise InputError(f"task must be {' or '.join(map(repr, _TASKS))}, not {task!r}.")
    for role, column, needed in ("event", event, "survival"), ("exposure", exposure, "regression"):
        if column is not None and (task := task or needed) != needed:
            raise InputError(f"{role} is for {needed}, but the task is {task}. Leave one of them out.")
    if task == "survival" and event is None:
        raise InputError("Survival needs event: a column that is 1 where the time ended in the event, and 0 elsewhere.")
    return task


def _classifies(target: Summary, task: str | None, must_classify: bool, as_levels: bool) -> bool:
    name = quote(target.name)
    of_numbers = task in ("regression", "survival")
    if not target.n_known:
        raise InputError(f"The target {name} is empty in every row. Choose another.")
    if of_numbers or not (as_levels or task or (target.flaw and signs.are_labels(target))):
        _refuse_flaw(target, "or name it in categorical to use its cells as classes", "categorical")
    if of_numbers:
        if must_classify:
            raise InputError(f"ID3 and C4.5 only classify. For {task}, use the algorithm cart.")
        if target.type not in ("number", "boolean") or as_levels:
            kind = "categorical" if as_levels else f"of type {target.type}"
            raise InputError(
                f"{str(task).capitalize()} needs a target of numbers, but {name} is {kind}. "
                f"Set task to classification, and leave out any setting that is for {task}."
            )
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
            f"The target {name} holds {target.n_distinct} whole numbers, which could be classes or amounts.",
            Remedy(
                "ambiguous_task",
                "Set task to classification or regression.",
                [{"task": "classification"}, {"task": "regression"}],
            ),
        )
    return False
