"""Load a tree's datasets as the engine takes them."""

from collections.abc import Sequence

from alphatree_engine import Column, Data, InputError
from alphatree_engine.columns.binding import Binder
from alphatree_engine.columns.plan import Plan
from alphatree_service.database.rows import TreeRow
from alphatree_service.errors import Problem
from alphatree_service.logic import datasets
from alphatree_service.logic.store import Store
from alphatree_service.tables import ReadOptions, TableError, read_labelled, stored_spelling


def training_data(store: Store, tree: TreeRow, purpose: str) -> Data:
    try:
        table = datasets.open_table(store, tree.dataset_id)
    except Problem:
        raise Problem(
            409,
            f"The dataset {tree.dataset_id!r} was deleted, and {purpose} needs its rows. "
            "Upload the table again and grow a new tree.",
        ) from None
    return table.encode(Plan(**tree.plan))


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
