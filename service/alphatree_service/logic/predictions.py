"""Use a model on rows. Every route that predicts ends here."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import orjson

from alphatree_engine import evaluate as score
from alphatree_engine.columns.binding import Rows
from alphatree_engine.compute.arrays import Floats
from alphatree_engine.export import explanations
from alphatree_service import tables
from alphatree_service.errors import Problem
from alphatree_service.logic import datasets
from alphatree_service.logic.catalog import Served
from alphatree_service.logic.store import Store
from alphatree_service.tables import ReadOptions, Source, StoredTable, write_arrow, write_csv

JSON = "application/json"
CSV = "text/csv"
ARROW = "application/vnd.apache.arrow.stream"
QUICK_BYTES = 2**13
BYTES_PER_PROBABILITY = 64
"""As an array, as text, and in the copies that hand that on."""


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


def parse_small_json(source: Source) -> Any:
    """The parsed body if it is short JSON, and otherwise None."""
    if isinstance(source, bytes) and len(source) <= QUICK_BYTES:
        try:
            return orjson.loads(source)
        except orjson.JSONDecodeError:
            pass
    return None


def answer(served: Served, values: Floats, warnings: list[str], *, explain: bool = False) -> dict[str, Any]:
    """Predictions for encoded rows. Numbers stay arrays, which orjson writes by itself."""
    result, classes = served.model.answer(values), served.model.target.levels
    body = {
        "model_id": served.id,
        "predictions": result.values if classes is None else [classes[code] for code in result.values.tolist()],
        "classes": classes,
        "probabilities": None if result.probabilities is None else np.ascontiguousarray(result.probabilities),
        "warnings": warnings,
    }
    if explain:
        body["explanations"] = explanations(served.model, values)
    return body


def to_json(body: dict[str, Any]) -> bytes:
    return orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY)


def read_rows(store: Store, served: Served, source: Input, options: ReadOptions) -> Rows:
    rows = tables.read_rows(served.model.binder, _open(store, source), options, store.config.limits)
    _check_answer_size(store, served, len(rows.values))
    return rows


def predict(
    store: Store, model_id: str, source: Input, options: ReadOptions, media_type: str, explain: bool
) -> tuple[bytes, list[str]]:
    """The answer's content, and its warnings."""
    served = store.catalog.model(model_id)
    rows = read_rows(store, served, source, options)
    if media_type == JSON:
        return to_json(answer(served, rows.values, rows.warnings, explain=explain)), rows.warnings
    result, extra = served.model.answer(rows.values), {}
    if explain:
        explained = explanations(served.model, rows.values)
        extra = {key: [each[key] for each in explained] for key in ("leaf", "rule")}
    write = write_csv if media_type == CSV else write_arrow
    return write(served.model.target, result.values, result.probabilities, extra), rows.warnings


def evaluate(store: Store, model_id: str, source: Input, options: ReadOptions) -> dict[str, Any]:
    served = store.catalog.model(model_id)
    table, model = _open(store, source), served.model
    data = tables.read_labelled(model.binder, table, options, store.config.limits, model.target)
    _check_answer_size(store, served, len(data.y))
    return {"model_id": served.id, "warnings": data.warnings, **score(model, data)}


def _open(store: Store, source: Input) -> Source | StoredTable:
    return datasets.open_table(store, source.id) if isinstance(source, DatasetReference) else source


def _check_answer_size(store: Store, served: Served, n_rows: int) -> None:
    width = len(served.model.target.levels or (None,))
    if n_rows > (most := store.config.job_memory // (BYTES_PER_PROBABILITY * width)):
        raise Problem(413, f"The answers for {n_rows:,} rows do not fit in memory. Send {most:,} rows at a time.")
