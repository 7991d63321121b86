"""Load a tree's datasets as the engine takes them."""

from collections.abc import Sequence

from alphatree_engine import Column, Data
from alphatree_service.datasets import logic as datasets
from alphatree_service.errors import Problem
from alphatree_service.storage.rows import TreeRow
from alphatree_service.store import Store
from alphatree_service.tables import Binder, Encoded, Plan, ReadOptions, Spelling, encode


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


def validation_data(store: Store, tree: TreeRow, dataset_id: str, features: Sequence[Column], target: Column) -> Data:
    binder, table = Binder(features, None, Spelling(**tree.spelling)), datasets.open_table(store, dataset_id)
    return binder.read_labelled(table, ReadOptions(), store.settings.limits, target, tree.plan["weight"])[0]
