"""A long job as shares that any worker can do: share 0 grows the tree, and each other one scores some parts.

A part is a fold, which needs nothing from the tree, or else a stretch of the rows outside its sample, which has
to wait for it. Every result is stored as a blob, and whoever stores the last one publishes the tree.
"""

import math
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from alphatree_engine import Fit, Params
from alphatree_engine.compute.threads import usable_threads
from alphatree_engine.selection.scoring import Score
from alphatree_engine.training.job import Training, scored_by
from alphatree_engine.training.others import count_stretches, score_stretches
from alphatree_service.config import Config
from alphatree_service.database import blobs
from alphatree_service.database.connections import Database
from alphatree_service.database.rows import UNFINISHED, DatasetRow, ShareRow, TreeRow, WorkerRow, fetch
from alphatree_service.logic import growing, tree_data
from alphatree_service.logic.store import Store

DISTILLING_COST, SCORING_COST = 20, 0.1
"""For a cell, beside that of growing an ordinary tree."""

_loaded: dict[tuple[str, str], Any] = {}
"""In a child process: what one share of a tree has loaded, for the next."""


def share_out(database: Database, tree: TreeRow, config: Config, memory: int) -> list[int]:
    """The shares to queue, or none if one worker is to do it all. Those that an earlier run has done are kept."""
    cores = usable_threads(None, sys.maxsize)
    count = _count_parts(database, tree, config.shared_cells * cores)
    if count < 2:
        return []
    with database.write() as session:
        if session.scalar(growing.update_unfinished(tree.id).values(status="running").returning(TreeRow.id)) is None:
            return []
        if not session.get(ShareRow, (tree.id, 0)):
            n_workers = session.execute(select(func.count()).select_from(WorkerRow)).scalar_one()
            # While trees wait, no worker is idle, and each would only have one more table to load.
            if n_workers < 2 or session.scalar(select(TreeRow.id).filter_by(status="queued").limit(1)):
                session.rollback()
                return []
            # Parts run better side by side than one does on several threads, so a share has up to one for each core.
            size = min(cores, math.ceil(count / n_workers), memory // (tree.memory or memory))
            spans = [(0, 0), *((start, min(start + size, count)) for start in range(0, count, size))]
            session.add_all(ShareRow(tree_id=tree.id, number=i, start=a, stop=b) for i, (a, b) in enumerate(spans))
        return due(session, tree) or [0]


def due(session: Session, tree: TreeRow) -> list[int]:
    """The shares that are not done, and can be started."""
    numbers = select(ShareRow.number).filter_by(tree_id=tree.id, blob_id=None).order_by(ShareRow.number)
    undone = list(session.scalars(numbers))
    return [0] if 0 in undone and scores_wait(tree) else undone


def scores_wait(tree: TreeRow) -> bool:
    return not tree.params["folds"]


def _count_parts(database: Database, tree: TreeRow, least_cells: int) -> int:
    """At most so many, since a table may not fill all its folds. None for a job that is too small to gain."""
    n_features, params = len(tree.plan["features"]), Params(**tree.params)
    if params.folds:
        cost = tree.n_rows * n_features * (DISTILLING_COST if params.algorithm == "distilled" else 1)
        return params.folds if cost >= least_cells else 0
    if not tree_data.is_scored_by_others(tree):
        return 0
    with database.read() as session:
        dataset = session.get(DatasetRow, tree.dataset_id)
    n_others = dataset.info["n_rows"] - tree.n_rows_left_out - tree.n_rows if dataset else 0
    return count_stretches(n_others, n_features) if SCORING_COST * n_others * n_features >= least_cells else 0


def seconds_spent(database: Database, tree_id: str) -> float:
    with database.read() as session:
        return session.scalar(select(func.sum(ShareRow.seconds)).filter_by(tree_id=tree_id)) or 0.0


def do(store: Store, tree_id: str, number: int, memory: int) -> None:
    """This runs in a child process, and may be killed at any line."""
    with store.database.read() as session:
        tree, results = fetch(session, TreeRow, tree_id), _results(session, tree_id)
        share = session.get(ShareRow, (tree_id, number))
    if share and share.blob_id is None:
        start = time.monotonic()
        if number:
            contents = _score(store, tree, range(share.start, share.stop), results[0], memory)
        else:
            contents = [_training(store, tree).grow()[0].to_bytes()]
        with blobs.draft(store.database) as blob:
            while contents:
                blob.write(contents.pop(0))
            results = _store(store, share, blob, time.monotonic() - start)
    if results and None not in results:
        _loaded.clear()
        grown, *others = (partial(blobs.read, store.database, blob_id) for blob_id in results if blob_id)
        scores = (score for read in others for score in Score.all_in(read()))
        growing.publish(store, tree, scored_by(Fit.from_bytes(grown()), scores))


def clear(database: Database) -> None:
    """Remove the shares of trees that have ended, in whatever way."""
    has_ended = ShareRow.tree_id.not_in(select(TreeRow.id).where(TreeRow.status.in_(UNFINISHED)))
    with database.write() as session:
        ids = session.scalars(delete(ShareRow).where(has_ended).returning(ShareRow.blob_id)).all()
        blobs.discard(session, ids)
    if ids:
        blobs.sweep(database)


def _score(store: Store, tree: TreeRow, parts: range, grown_id: int | None, memory: int) -> list[bytes]:
    """Nothing for a fold that the table does not fill."""
    contents = []

    def write(score: Score) -> None:
        contents.append(score.to_bytes())

    if scores_wait(tree):
        assert grown_id is not None
        grown: Fit = _kept(tree, "grown", lambda: Fit.from_bytes(blobs.read(store.database, grown_id)))
        others = _kept(tree, "others", lambda: tree_data.other_rows(store, tree, grown.features, grown.target))
        score_stretches(grown, others, parts, None, memory, write)
    elif filled := range(len((job := _training(store, tree)).folds))[parts.start : parts.stop]:
        job.score_folds(filled, memory, write)
    return contents


def _training(store: Store, tree: TreeRow) -> Training:
    def load() -> Training:
        return Training(tree_data.training_data(store, tree, "growing"), Params(**tree.params), is_scored=True)

    if scores_wait(tree):  # No other share needs the sample.
        _loaded.clear()
        return load()
    job: Training = _kept(tree, "training", load)
    return job


def _kept(tree: TreeRow, name: str, load: Callable[[], Any]) -> Any:
    if any(tree_id != tree.id for tree_id, _ in _loaded):
        _loaded.clear()
    if (tree.id, name) not in _loaded:
        _loaded[tree.id, name] = load()
    return _loaded[tree.id, name]


def _results(session: Session, tree_id: str) -> list[int | None]:
    return list(session.scalars(select(ShareRow.blob_id).filter_by(tree_id=tree_id).order_by(ShareRow.number)))


def _store(store: Store, share: ShareRow, blob: blobs.Draft, seconds: float) -> list[int | None]:
    """Publish a result, unless another run has, and return all that there are by then."""
    with store.database.write() as session:
        fetch(session, TreeRow, share.tree_id, lock=True)  # Of two that end together, the second must see the first.
        change = update(ShareRow).filter_by(tree_id=share.tree_id, number=share.number, blob_id=None)
        change = change.values(blob_id=blob.publish(session), seconds=seconds)
        if session.scalar(change.returning(ShareRow.number)) is None:
            session.rollback()
            return []
        results = _results(session, share.tree_id)
        progress = growing.SHARE_OF_GROWING * (1 - results.count(None) / len(results))
        session.execute(growing.update_unfinished(share.tree_id).values(progress=progress))
    return results
