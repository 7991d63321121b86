"""Use a model on rows. Every route that predicts ends here."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import orjson

from alphatree_engine.compute.arrays import Floats
from alphatree_engine.model.prediction import Prediction
from alphatree_service.errors import Problem
from alphatree_service.logic import datasets
from alphatree_service.logic.catalog import Served
from alphatree_service.logic.outputs import outputs
from alphatree_service.logic.room import (
    BYTES_PER_CELL,
    CELLS_PER_NUMBER,
    CHARACTERS_PER_CELL,
    NoRoom,
    Room,
    check_cells,
    limits_within,
)
from alphatree_service.logic.store import Store
from alphatree_service.schemas.predictions import PredictQuery
from alphatree_service.tables import Source, StoredTable, read_rows, write_arrow, write_csv
from alphatree_service.tables.kept import as_json, n_characters

JSON = "application/json"
CSV = "text/csv"
ARROW = "application/vnd.apache.arrow.stream"
REFERENCE_BYTES = 2**13


@dataclass(frozen=True)
class DatasetReference:
    """The body `{"dataset_id": ...}`."""

    id: str


Input = Source | DatasetReference


@lru_cache(maxsize=64)
def negotiate(accept: bytes) -> str:
    """The media type of an answer: the one that the client likes best, and JSON if it names none of ours."""
    best, best_quality = JSON, 0.0
    for entry in accept.decode("latin-1").lower().replace(" ", "").split(","):
        media_type, _, quality = entry.partition(";q=")
        media_type = media_type.partition(";")[0]
        weight = float(quality) if quality.replace(".", "", 1).isdecimal() else 1.0
        if media_type in (JSON, CSV, ARROW) and weight > best_quality:
            best, best_quality = media_type, weight
    return best


def referred_dataset(source: Source) -> DatasetReference | None:
    if isinstance(source, bytes) and len(source) <= REFERENCE_BYTES and b'"dataset_id"' in source:
        with suppress(orjson.JSONDecodeError):
            body = orjson.loads(source)
            if isinstance(body, dict) and list(body) == ["dataset_id"]:
                if not isinstance(body["dataset_id"], str):
                    raise Problem(422, "dataset_id must be a string: the `id` of a dataset.")
                return DatasetReference(body["dataset_id"])
    return None


def predict(
    store: Store, served: Served, source: Input, room: Room, query: PredictQuery, media_type: str
) -> tuple[bytes, list[str]]:
    """The answer's content, and its warnings."""
    model = served.model
    values, warnings, kept = read_rows(model.binder, open_input(store, source), query, limits_within(room, store))
    if kept:
        each = (CELLS_PER_NUMBER * len(values) + n_characters(column) / CHARACTERS_PER_CELL for column in kept.values())
        check_cells(sum(each), room.cells, len(values), "kept cells")
    result = answer(store, served, values, room)
    more = outputs(served, values, result, query, room)
    if media_type != JSON:
        write = write_csv if media_type == CSV else write_arrow
        columns = {name: column for output in more for name, column in output.columns.items()}
        return write(model.target, result.values, result.probabilities, columns, kept), warnings
    body = {
        "model_id": served.id,
        "predictions": labels(served, result),
        "classes": model.target.levels,
        "probabilities": result.probabilities,
        "warnings": warnings,
    }
    if kept:
        body["kept"] = {name: as_json(column) for name, column in kept.items()}
    for output in more:
        body[output.field] = output.as_json()
    return to_json(body), warnings


def answer(store: Store, served: Served, values: Floats, room: Room) -> Prediction:
    check_answers(store, served, values, room)
    return served.model.answer(values)


def labels(served: Served, result: Prediction) -> Any:
    """Each row's class. Numbers stay an array, which orjson writes by itself."""
    classes = served.model.target.levels
    return [classes[code] for code in result.values.tolist()] if classes else np.ascontiguousarray(result.values)


def to_json(body: dict[str, Any]) -> bytes:
    return orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY)


def open_input(store: Store, source: Input) -> Source | StoredTable:
    return datasets.open_table(store, source.id) if isinstance(source, DatasetReference) else source


def check_answers(store: Store, served: Served, values: Floats, room: Room) -> None:
    n_rows, (spreads, width, longest_class) = len(values), served.shape
    n_cells = n_rows * (CELLS_PER_NUMBER * width + longest_class / CHARACTERS_PER_CELL)
    check_cells(n_cells, min(room.cells, store.config.job_memory // BYTES_PER_CELL), n_rows, "answers")
    # A row that lacks a value may be spread over all leaves.
    steps = spreads and served.n_leaves * (2 + width / 8)
    if n_rows * steps > room.steps and np.isnan(values[:, served.model.required]).any(1).sum() * steps > room.steps:
        raise NoRoom(413, "These rows lack too many values.")
