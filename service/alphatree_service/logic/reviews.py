"""Judge a model on a table: its scores, and how far the rows have drifted."""

from collections.abc import Callable
from functools import partial

from alphatree_engine import Data, Model
from alphatree_engine.explain.drift import drift_binder, drift_of
from alphatree_engine.explain.evaluation import scores_of
from alphatree_service.logic.catalog import Served
from alphatree_service.logic.predictions import Input, check_answers, open_input, to_json
from alphatree_service.logic.room import NoRoom, Room, check_cells, limits_within
from alphatree_service.logic.store import Store
from alphatree_service.schemas.reviews import EvaluateQuery
from alphatree_service.tables import ReadOptions, read_labelled, read_present

CELLS_PER_LEAF, STEPS_PER_LEAF = 64, 32


def evaluate(store: Store, served: Served, source: Input, room: Room, query: EvaluateQuery) -> bytes:
    """`query.against` is the id of a model that has been found, and so is in the cache of any process but a helper."""
    rival = store.catalog.model(query.against) if query.against else None
    read = _reader(store, served, rival, source, room, query)
    scores = scores_of(served.model, read, query.weight, rival.model if rival else None, query.metric)
    return to_json({"model_id": served.id, **scores, **({"against": rival.id} if rival else {})})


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
