"""Load a tree's datasets as the engine takes them."""

from collections.abc import Sequence

from alphatree_engine import Column, Data
from alphatree_service.database.rows import TreeRow
from alphatree_service.errors import Problem
from alphatree_service.logic import datasets
from alphatree_service.logic.store import Store
from alphatree_service.tables import Binder, Encoded, Plan, ReadOptions, Spelling, TableError, encode


def training_data(store: Store, tree: TreeRow, purpose: str) -> Encoded:
    try:
        table = datasets.open_table(store, tree.dataset_id)
    except Problem:
        raise Problem(
            409,
            f"The dataset {tree.dataset_id!r} was deleted, and {purpose} needs its rows. "
            "Upload the table again and grow a new tree.",
        ) from None
    return encode(table, Plan(**tree.plan))


def validation_data(
    store: Store, tree: TreeRow, dataset_id: str, features: Sequence[Column], target: Column
) -> tuple[Data, list[str]]:
    binder, table = Binder(features, None, Spelling(**tree.spelling)), datasets.open_table(store, dataset_id)
    try:
        data, warnings = binder.read_labelled(table, ReadOptions(), store.config.limits, target, tree.plan["weight"])
    except TableError as error:
        raise Problem(error.status, f"In the validation dataset: {error.detail}") from None
    if target.levels is not None and (data.y >= len(target.levels)).all():
        raise Problem(422, f"The validation dataset has none of the tree's classes. {' '.join(warnings)} Respell them.")
    return data, warnings
