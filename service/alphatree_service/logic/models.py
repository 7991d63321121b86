"""Prune, adjust, list, import, export and delete models."""

from bisect import bisect_right
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path
from typing import Any

import orjson

from alphatree_engine import adjust as adjust_model
from alphatree_engine import prune as prune_fit
from alphatree_engine.errors import Remedy
from alphatree_engine.export import FORMATS, from_json
from alphatree_engine.export import export as export_model
from alphatree_engine.settings.choosing import SELECTORS, Pruning
from alphatree_engine.settings.deciding import Adjusting
from alphatree_engine.settings.declaring import declared
from alphatree_engine.training.prune import resolve_pruning
from alphatree_service.database import blobs
from alphatree_service.database.rows import AliasRow, ModelRow, TreeRow, fetch, new_id, now
from alphatree_service.errors import Problem
from alphatree_service.logic import aliases, datasets, tree_data
from alphatree_service.logic.catalog import STEP_ID, Served, advance_revision
from alphatree_service.logic.store import Store
from alphatree_service.schemas.models import AdjustRequest, ExportOptions, PruneRequest
from alphatree_service.tables import ReadOptions, Source, read_labelled

CLASSES_LISTED = 20
"""With more classes than this, fewer nodes are listed in proportion."""


def show(row: ModelRow) -> dict[str, Any]:
    return {"id": row.id, "tree_id": row.tree_id, "created_at": row.created_at, **row.summary}


def with_nodes(store: Store, served: Served, max_depth: int | None) -> dict[str, Any]:
    _check_nodes(served, max_depth, store.config.max_nodes_listed)
    return {**served.summary(), "nodes": served.model.nodes(max_depth)}


def prune(store: Store, tree_id: str, request: PruneRequest) -> str:
    """Store the pruned model, unless the same request already has, and return its id."""
    tree = store.catalog.tree(tree_id)
    if request.method == "cost_complexity" and request.validation_dataset_id is None:
        return _save(store, tree.select(**request.given(*SELECTORS)))

    # With its defaults spelled out, it is still the same request.
    options = request.given(*declared(Pruning))
    usual = asdict(resolve_pruning(tree.fit, **options))
    fields = {name: value for name, value in usual.items() if value is not None} | request.given()
    model_id = _derived_id(tree_id, fields)
    with store.database.read() as session:
        if session.get(ModelRow, model_id):
            return model_id
        row = fetch(session, TreeRow, tree_id)
    if request.validation_dataset_id is not None:
        fit = tree.fit
        options["validation"] = tree_data.validation_data(
            store, row, request.validation_dataset_id, fit.features, fit.target
        )
    if request.method == "error_based" and request.subtree_raising is not False:
        options["data"] = tree_data.training_data(store, row, "subtree_raising")
    model = prune_fit(tree.fit, **options)
    if request.method == "cost_complexity":
        return _save(store, tree.serve(model))
    return _save(store, Served(model_id, tree_id, now(), model))


def adjust(store: Store, served: Served, request: AdjustRequest) -> str:
    """Store the adjusted model, unless the same request already has, and return its id."""
    model, settings, dataset_id = served.model, request.given(*declared(Adjusting)), request.validation_dataset_id
    Adjusting(**settings).check(model.target, dataset_id is not None, "validation_dataset_id")
    model_id = _derived_id(served.id, request.given())
    with store.database.read() as session:
        if session.get(ModelRow, model_id):
            return model_id
        tree = fetch(session, TreeRow, served.tree_id) if served.tree_id else None
    if dataset_id is not None:
        if tree and dataset_id == tree.dataset_id:
            raise Problem(
                422,
                "The tree was grown on this dataset, so intervals from it would be too narrow. Hold out other rows.",
                Remedy("invalid", "POST /v1/datasets/{id}/split does that."),
            )
        table = datasets.open_table(store, dataset_id)
        settings["validation"] = read_labelled(model.binder, table, ReadOptions(), store.config.limits, model.target)
        settings["training"] = tree and tree_data.tested_columns(store, tree, model)
    return _save(store, Served(model_id, served.tree_id, now(), adjust_model(model, **settings)))


def import_json(store: Store, source: Source) -> dict[str, Any]:
    model = from_json(source.read_bytes() if isinstance(source, Path) else source)
    served = Served(new_id("model"), None, now(), model)
    _save(store, served)
    return served.summary()


def export(store: Store, served: Served, options: ExportOptions) -> tuple[bytes, str, str]:
    """The content, its media type and a name for its file."""
    given = options.model_dump(exclude={"format"}, exclude_none=True)
    if "max_nodes" in FORMATS[options.format].options:
        given["max_nodes"] = store.config.max_nodes_drawn
    result = export_model(served.model, options.format, **given)
    stem = "_".join(filter(None, (served.id.replace(".", "_"), options.dialect)))
    return result.content, result.media_type, f"{stem}.{result.suffix}"


def delete(store: Store, name: str, force: bool) -> None:
    with store.database.write() as session:
        advance_revision(session)
        alias = session.get(AliasRow, name) if name.isprintable() else None
        model_id = alias.model_id if alias else name
        if STEP_ID.fullmatch(model_id) and not session.get(ModelRow, model_id):
            fetch(session, TreeRow, model_id.partition(".")[0])
            raise Problem(409, "This model is a step of its tree, and is not stored by itself. Delete the tree.")
        row = fetch(session, ModelRow, model_id)
        aliases.release_model(session, model_id, force)
        session.delete(row)
        blobs.discard(session, [row.blob_id])
    store.catalog.refresh()
    blobs.sweep(store.database)


def _derived_id(source_id: str, fields: dict[str, Any]) -> str:
    return "model_" + sha256(orjson.dumps([source_id, fields], option=orjson.OPT_SORT_KEYS)).hexdigest()[:20]


def _save(store: Store, served: Served) -> str:
    is_step = STEP_ID.fullmatch(served.id)
    row = ModelRow(id=served.id, tree_id=served.tree_id, created_at=served.created_at, summary=served.model.summary())
    with blobs.draft(store.database) as blob:
        if not is_step:
            blob.write(served.model.to_bytes())
        with store.database.write() as session:
            if served.tree_id:  # The lock makes equal requests, and the tree's deletion, take turns.
                fetch(session, TreeRow, served.tree_id, lock=True)
            if session.get(ModelRow, served.id) is None:
                row.blob_id = None if is_step else blob.publish(session)
                session.add(row)
    return served.id


def _check_nodes(served: Served, max_depth: int | None, most_nodes: int) -> None:
    n_nodes, n_classes = served.model.n_nodes(max_depth), len(served.model.target.levels or (None,))
    if n_nodes > (limit := min(most_nodes, most_nodes * CLASSES_LISTED // n_classes)):
        depths = range(served.model.summary()["depth"] + 1)
        deepest = bisect_right(depths, limit, key=served.model.n_nodes) - 1
        raise Problem(
            422 if n_nodes > most_nodes else 413,
            f"Model {served.id} has {n_nodes:,} nodes, and at most {limit:,} are listed.",
            Remedy("too_many_nodes", f"Add max_depth={deepest}.", [{"max_depth": deepest}]),
        )
