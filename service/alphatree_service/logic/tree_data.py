"""Load a tree's datasets as the engine takes them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from alphatree_engine import Column, Data, InputError, Model, Params
from alphatree_engine.columns.binding import Binder
from alphatree_engine.columns.encoding import FOLD_ROLES
from alphatree_engine.columns.plan import Plan
from alphatree_engine.compute.arrays import Ints
from alphatree_engine.selection.sampling import draw_sample, rows_between
from alphatree_engine.training.others import Others
from alphatree_service.database.rows import TreeRow
from alphatree_service.errors import Problem
from alphatree_service.logic import datasets
from alphatree_service.logic.store import Store
from alphatree_service.tables import ReadOptions, StoredTable, TableError, read_labelled, stored_spelling, subset


class Drawn(NamedTuple):
    """A tree's dataset. Under `max_rows`, `sample` numbers the rows to grow on, and `left_out` those of no use."""

    table: StoredTable
    sample: Ints | None = None
    left_out: Ints | None = None


def plan_of(tree: TreeRow, **changes: Any) -> Plan:
    """Older rows also hold `n_classes`. Any other unknown field is a later release's, and raises TypeError."""
    return Plan(**{name: value for name, value in tree.plan.items() if name != "n_classes"} | changes)


def training_data(store: Store, tree: TreeRow, purpose: str) -> Data:
    """The rows that the tree is grown on."""
    return encoded(tree, draw(store, tree, purpose))


def tested_columns(store: Store, tree: TreeRow, model: Model) -> Data | None:
    """The training rows, with just the features that a model tests, unless their dataset was deleted."""
    try:
        drawn = draw(store, tree, "this")
    except Problem:
        return None
    return encoded(tree, drawn, features=[name for name in tree.plan["features"] if name in model.binder.required])


def draw(store: Store, tree: TreeRow, purpose: str) -> Drawn:
    try:
        table = datasets.open_table(store, tree.dataset_id)
    except Problem:
        raise Problem(
            409,
            f"The dataset {tree.dataset_id!r} was deleted, and {purpose} needs its rows. "
            "Upload the table again and grow a new tree.",
        ) from None
    if tree.n_rows + tree.n_rows_left_out == table.info.n_rows:
        return Drawn(table)
    targets = table.encode(plan_of(tree, features=[]))
    sample = draw_sample(targets, Params(**tree.params))
    left_out = np.empty(0, np.intp) if targets.kept is None else np.flatnonzero(~targets.kept)
    return Drawn(table, rows_between(left_out, sample), left_out)


def encoded(tree: TreeRow, drawn: Drawn, **changes: Any) -> Data:
    table = drawn.table if drawn.sample is None else subset(drawn.table, drawn.sample)
    return table.encode(plan_of(tree, **changes))


def is_scored_by_others(tree: TreeRow) -> bool:
    other_ways = (tree.params["folds"], tree.validation_dataset_id, *map(tree.plan.get, FOLD_ROLES))
    return tree.params.get("max_rows") is not None and not any(other_ways)


def other_rows(
    store: Store, tree: TreeRow, features: Sequence[Column], target: Column, drawn: Drawn | None = None
) -> Others | None:
    """Those outside the tree's sample, if there are any."""
    table, sample, left_out = drawn or draw(store, tree, "scoring")
    if sample is None or left_out is None:
        return None
    binder = Binder(features, stored_spelling(tree.spelling))

    def load(rows: Ints) -> Data:
        return read_labelled(
            binder, subset(table, rows), ReadOptions(), store.config.limits, target, tree.plan["weight"]
        )

    return Others(table.info.n_rows, np.sort(np.concatenate([sample, left_out])), load)


def validation_data(store: Store, tree: TreeRow, dataset_id: str, features: Sequence[Column], target: Column) -> Data:
    binder, table = Binder(features, stored_spelling(tree.spelling)), datasets.open_table(store, dataset_id)
    try:
        data = read_labelled(binder, table, ReadOptions(), store.config.limits, target, tree.plan["weight"])
    except (TableError, InputError) as error:
        raise Problem(getattr(error, "status", 422), f"In the validation dataset: {error}") from None
    if target.levels is not None and (data.y >= len(target.levels)).all():
        said = " ".join(data.warnings)
        raise Problem(422, f"The validation dataset has none of the tree's classes. {said} Respell them.")
    return data
