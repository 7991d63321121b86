"""Grow a queued tree and publish it. This runs in a child process, and may be killed at any line."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict

from sqlalchemy import Update, exc, update

from alphatree_engine import Fit, Params, train
from alphatree_service.database import blobs
from alphatree_service.database.rows import UNFINISHED, TreeRow, fetch
from alphatree_service.logic import tree_data
from alphatree_service.logic.catalog import ServedTree
from alphatree_service.logic.store import Store

PROGRESS_SECONDS = 0.25
SHARE_OF_GROWING = 0.95


def update_unfinished(tree_id: str) -> Update:
    """Every change to a tree is conditional in this way, so of publishing, failing and cancelling only one wins."""
    return update(TreeRow).where(TreeRow.id == tree_id, TreeRow.status.in_(UNFINISHED))


def grow(store: Store, tree_id: str, memory: int) -> None:
    with store.database.read() as session:
        tree = fetch(session, TreeRow, tree_id)
    drawn, validation, others = tree_data.draw(store, tree, "growing"), None, None
    data = tree_data.encoded(tree, drawn)
    if tree_data.is_scored_by_others(tree):
        others = tree_data.other_rows(store, tree, data.features, data.target, drawn)
    if tree.validation_dataset_id is not None:
        validation = tree_data.validation_data(store, tree, tree.validation_dataset_id, data.features, data.target)
    params, progress = Params(**tree.params), _reporter(store, tree_id)
    fit = train(data, params, validation=validation, others=others, memory=memory, progress=progress)
    del data, drawn, validation, others  # Storing the tree needs their room.
    publish(store, tree, fit)


def _reporter(store: Store, tree_id: str) -> Callable[[float], None]:
    due = time.monotonic() + PROGRESS_SECONDS

    def report(share: float) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due, progress = time.monotonic() + PROGRESS_SECONDS, SHARE_OF_GROWING * min(share, 1)
            with suppress(exc.SQLAlchemyError), store.database.write() as session:
                session.execute(update_unfinished(tree_id).where(TreeRow.progress < progress).values(progress=progress))

    return report


def publish(store: Store, tree: TreeRow, fit: Fit) -> None:
    result = {
        "status": "ready",
        "progress": 1.0,
        "params": asdict(fit.params),
        "n_steps": fit.n_steps,
        "warnings": list(dict.fromkeys([*tree.warnings, *fit.warnings])),
        "ensemble_error": fit.ensemble_error,
        "model": ServedTree(tree, fit).select().summary(),
    }
    with blobs.draft(store.database) as blob:
        blob.write(fit.to_bytes())
        _add_steps(blob, fit)
        with store.database.write() as session:
            change = update_unfinished(tree.id).values(**result, blob_id=blob.publish(session))
            if session.scalar(change.returning(TreeRow.id)) is None:
                session.rollback()


def _add_steps(blob: blobs.Draft, fit: Fit) -> None:
    arrays = [getattr(fit.sequence, name) for name in blobs.STEP_COLUMNS[2:]]
    for start in range(0, fit.n_steps, blobs.STEPS_AT_ONCE):
        steps = range(start, min(start + blobs.STEPS_AT_ONCE, fit.n_steps))
        columns = ([None] * len(steps) if array is None else array[start : steps.stop].tolist() for array in arrays)
        blob.add_steps(zip(steps, *columns, strict=True))
