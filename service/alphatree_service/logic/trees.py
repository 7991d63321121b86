"""Queue, show, cancel and delete trees."""

from typing import Any

from sqlalchemy import delete as delete_rows

from alphatree_engine import split_table
from alphatree_engine.errors import Remedy
from alphatree_engine.settings.declaring import declared
from alphatree_engine.settings.params import Roles
from alphatree_service.database import blobs
from alphatree_service.database.queue import Queue
from alphatree_service.database.rows import DatasetRow, ModelRow, TreeRow, count_rows, fetch
from alphatree_service.errors import Problem
from alphatree_service.logic import aliases
from alphatree_service.logic.catalog import advance_revision, step_id
from alphatree_service.logic.growing import update_unfinished
from alphatree_service.logic.store import Store
from alphatree_service.logic.tree_data import training_data
from alphatree_service.schemas.trees import DryRun, Tree

PLAN_PARAMS = ("target", "fold_column", *(name for name in declared(Roles) if name != "exclude"))


def show(row: TreeRow) -> Tree:
    return Tree(**_fields(row, Tree))


def show_plan(row: TreeRow) -> DryRun:
    return DryRun(**_fields(row, DryRun))


def _fields(row: TreeRow, schema: type[DryRun]) -> dict[str, Any]:
    datasets = {"dataset_id": row.dataset_id, "validation_dataset_id": row.validation_dataset_id}
    params = {"name": row.name, **datasets, **row.params, **{name: row.plan.get(name) for name in PLAN_PARAMS}}
    derived = {"params": params, "features": row.plan["features"], "ignored": row.plan["ignored"]}
    return {name: getattr(row, name) for name in schema.model_fields.keys() - derived.keys()} | derived


def get(store: Store, tree_id: str) -> TreeRow:
    with store.database.read() as session:
        return fetch(session, TreeRow, tree_id)


def enqueue(store: Store, queue: Queue, tree: TreeRow) -> None:
    with store.database.write() as session:
        # The locks keep the datasets from being deleted until the tree that needs them can be seen.
        for dataset_id in sorted(filter(None, (tree.dataset_id, tree.validation_dataset_id))):
            fetch(session, DatasetRow, dataset_id, lock=True)
        if (n_queued := count_rows(session, TreeRow.status == "queued")) >= store.config.max_queued_jobs:
            raise Problem(429, f"The queue is full, with {n_queued:,} trees. Try again later, or add a worker.")
        session.add(tree)
        queue.add(session, tree.id)
    queue.announce(tree.id)


def cancel(store: Store, queue: Queue, tree_id: str) -> Tree:
    with store.database.write() as session:
        row = fetch(session, TreeRow, tree_id, lock=True)
        session.execute(update_unfinished(tree_id).values(status="cancelled", detail="It was cancelled on request."))
        if row.status != "cancelled":
            remedy = Remedy("finished", "DELETE removes it.")
            raise Problem(409, f"The tree is already {row.status}, so there is nothing to cancel.", remedy)
    queue.announce(tree_id)
    return show(row)


def delete(store: Store, queue: Queue, tree_id: str, force: bool) -> None:
    with store.database.write() as session:
        advance_revision(session)
        row = fetch(session, TreeRow, tree_id, lock=True)
        aliases.release_tree(session, tree_id, force)
        models = session.scalars(delete_rows(ModelRow).filter_by(tree_id=tree_id).returning(ModelRow.blob_id)).all()
        session.delete(row)
        blobs.discard(session, [row.blob_id, *models])
    queue.announce(tree_id)
    store.catalog.refresh()
    blobs.sweep(store.database)


def steps(store: Store, tree_id: str, offset: int, limit: int) -> dict[str, Any]:
    fit = store.catalog.tree(tree_id).fit
    items = [{"model_id": step_id(tree_id, step["step"]), **step} for step in fit.steps(offset, limit)]
    return {"items": items, "total": fit.n_steps}


def splits(
    store: Store, tree_id: str, node: int, feature: str | None, offset: int, limit: int, model_id: str | None = None
) -> dict[str, Any]:
    row, fit = get(store, tree_id), store.catalog.tree(tree_id).fit
    data = training_data(store, row, "the table of splits")
    served = store.catalog.model(model_id) if model_id else None
    if served and served.tree_id != tree_id:
        raise Problem(422, f"The model {served.id} is not one of this tree's. Leave model out.")
    items, total = split_table(fit, data, node, feature, offset, limit, served.model if served else None)
    return {"items": items, "total": total}
