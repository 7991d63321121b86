"""Judge a model on a table: its scores, a report of them, and how far the rows have drifted."""

from collections.abc import Callable
from functools import partial

from sqlalchemy import select
from sqlalchemy.orm import Session

from alphatree_engine import Data, Model
from alphatree_engine.explain.drift import drift_binder, drift_of
from alphatree_engine.explain.evaluation import scores_of
from alphatree_engine.export.review.report import report_of
from alphatree_service.database.rows import DatasetRow, TreeRow, fetch
from alphatree_service.logic.catalog import Served
from alphatree_service.logic.predictions import DatasetReference, Input, check_answers, open_input, to_json
from alphatree_service.logic.room import NoRoom, Room, check_cells, limits_within
from alphatree_service.logic.store import Store
from alphatree_service.logic.tree_data import tested_columns
from alphatree_service.schemas.reviews import EvaluateQuery
from alphatree_service.tables import ReadOptions, read_labelled, read_present

CELLS_PER_LEAF, STEPS_PER_LEAF = 64, 32


def evaluate(store: Store, served: Served, source: Input, room: Room, query: EvaluateQuery) -> bytes:
    """`query.against` is the id of a model that has been found, and so is in the cache of any process but a helper."""
    rival = store.catalog.model(query.against) if query.against else None
    read = _reader(store, served, rival, source, room, query)
    scores = scores_of(served.model, read, query.weight, rival.model if rival else None, query.metric)
    return to_json({"model_id": served.id, **scores, **({"against": rival.id} if rival else {})})


def report(store: Store, served: Served, source: Input, room: Room, query: EvaluateQuery) -> bytes:
    if room.steps < Room().steps:
        raise NoRoom(413, "A report reads the database and draws, which only a helper may.")
    rival, facts = store.catalog.model(query.against) if query.against else None, {"Model": served.id}
    fit = training = None
    if served.tree_id:
        with store.database.read() as session:
            row = fetch(session, TreeRow, served.tree_id)
            facts |= {"Name": row.name or "", "Training rows": _dataset_name(session, row.dataset_id)}
        facts |= {"Grown": f"{row.created_at:%Y-%m-%d %H:%M} UTC", "Training weights": row.plan["weight"] or ""}
        fit = (served.sequence or store.catalog.tree(served.tree_id)).fit
        training = tested_columns(store, row, served.model)
    if isinstance(source, DatasetReference):
        with store.database.read() as session:
            facts["Test rows"] = _dataset_name(session, source.id)
    facts |= {"Test weights": query.weight or "", "The other model": rival.id if rival else ""}
    read, other = _reader(store, served, rival, source, room, query), rival.model if rival else None
    given = {name: text for name, text in facts.items() if text}
    return report_of(served.model, read, query.weight, other, query.metric, fit, training, given).encode()


def _dataset_name(session: Session, dataset_id: str) -> str:
    name = session.scalar(select(DatasetRow.name).filter_by(id=dataset_id)) if dataset_id.isprintable() else None
    return f"{name} ({dataset_id})" if name else dataset_id


def drift(store: Store, served: Served, source: Input, room: Room, options: ReadOptions) -> bytes:
    model, table = served.model, open_input(store, source)
    if STEPS_PER_LEAF * served.n_leaves > room.steps:
        raise NoRoom(413, "The model has too many leaves.")
    binder, rows = read_present(model.binder, partial(drift_binder, model), table, options, limits_within(room, store))
    check_answers(store, served, rows.values, room)
    return to_json({"model_id": served.id, **drift_of(model, binder, rows)})


def _reader(
    store: Store, served: Served, rival: Served | None, source: Input, room: Room, query: EvaluateQuery
) -> Callable[[Model], Data]:
    table, limits = open_input(store, source), limits_within(room, store)

    def read(model: Model) -> Data:
        owner = rival if rival and model is rival.model else served
        data = read_labelled(model.binder, table, query, limits, model.target, query.weight)
        check_answers(store, owner, data.values, room)
        check_cells(CELLS_PER_LEAF * min(len(data.y), owner.n_leaves), room.cells, len(data.y), "leaves")
        return data

    return read
