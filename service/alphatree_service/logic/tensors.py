"""Turn the protocol's tensors into a table, and predictions into tensors."""

import math
from collections.abc import Sequence
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from alphatree_engine import Column, Model
from alphatree_engine.columns.raw import RawTable
from alphatree_engine.errors import quote, suggest
from alphatree_service.errors import Problem, describe_faults
from alphatree_service.logic import predictions
from alphatree_service.logic.catalog import Served
from alphatree_service.logic.predictions import DatasetReference, Input
from alphatree_service.logic.room import Room, limits_within
from alphatree_service.logic.store import Store
from alphatree_service.schemas.inference import Datatype, InferenceRequest, InputTensor, ModelMetadata
from alphatree_service.tables.bulk import shortest

FEATURE_DATATYPES: dict[str, Datatype] = {"number": "FP64", "boolean": "BOOL", "date": "BYTES", "text": "BYTES"}
CLASS_DATATYPES: dict[type, Datatype] = {bool: "BOOL", int: "INT64", str: "BYTES"}
CELL_TYPES = frozenset({bool, int, float, str, type(None)})


def metadata(name: str, served: Served) -> ModelMetadata:
    """It lists all features, so that a matrix means the same for each model of a tree."""
    required = set(served.model.required)
    inputs = [
        {"name": each.name, "datatype": FEATURE_DATATYPES[each.type], "shape": [-1]}
        | {"parameters": {"optional": index not in required}}
        for index, each in enumerate(served.model.features)
    ]
    outputs = list(_outputs(served.model, -1).values())
    return ModelMetadata(name=name, versions=[served.id], platform="alphatree", inputs=inputs, outputs=outputs)


def infer(store: Store, served: Served, source: Input, room: Room, name: str, json_length: int | None) -> bytes:
    """Answer a request. After its first `json_length` bytes come the tensors that it sends in binary."""
    if isinstance(source, DatasetReference):
        raise Problem(
            422, "This protocol takes tensors, as `inputs`. For a stored dataset, use /v1/models/{id}/predict."
        )
    body, model = BytesIO(source.read_bytes() if isinstance(source, Path) else source), served.model
    try:
        request = InferenceRequest.model_validate_json(body.read(json_length))
    except ValidationError as error:
        raise Problem(422, describe_faults(error.errors())) from None

    table = _table(request.inputs, body, model.features)
    limits_within(room, store).check_shape(table.n_rows, len(model.features))
    values, warnings = model.binder.bind(table)
    result = predictions.answer(store, served, values, room)
    outputs = _outputs(model, len(values))
    outputs["prediction"]["data"] = predictions.labels(served, result)
    if result.probabilities is not None:
        outputs["probabilities"]["data"], outputs["classes"]["data"] = result.probabilities.ravel(), model.target.levels
    for bound, data in result.bounds.items():
        outputs[bound]["data"] = data

    wanted = dict.fromkeys(output["name"] for output in request.outputs) if request.outputs else outputs
    if unknown := [output for output in wanted if output not in outputs]:
        raise Problem(422, f"There is no output {quote(unknown[0])}. {suggest(unknown[0][:100], outputs)}")
    return predictions.to_json(
        {
            "model_name": name,
            "model_version": served.id,
            **({} if request.id is None else {"id": request.id}),
            "parameters": {"warnings": " ".join(warnings)} if warnings else {},
            "outputs": [outputs[output] for output in wanted],
        }
    )


def _outputs(model: Model, n_rows: int) -> dict[str, dict[str, Any]]:
    classes = model.target.levels or ()
    types = set(map(type, classes))
    datatype = CLASS_DATATYPES[types.pop()] if types and float not in types else "FP64"
    outputs = [("prediction", datatype, [n_rows])]
    if classes:
        outputs += ("probabilities", "FP64", [n_rows, len(classes)]), ("classes", datatype, [len(classes)])
    if model.interval:
        outputs += ("lower", "FP64", [n_rows]), ("upper", "FP64", [n_rows])
    return {name: {"name": name, "datatype": datatype, "shape": shape} for name, datatype, shape in outputs}


def _table(tensors: list[InputTensor], binary: BytesIO, features: Sequence[Column]) -> RawTable:
    shape, width = tensors[0]["shape"], len(features)
    columns = {tensor["name"]: _cells(tensor, binary) for tensor in tensors}
    if not CELL_TYPES.issuperset(map(type, chain.from_iterable(columns.values()))):
        raise Problem(422, "An input holds objects, or lists within its rows. Send finite numbers, text or booleans.")
    if len(tensors) == 1 and shape[1:] == [width]:
        (cells,) = columns.values()
        columns = {feature.name: cells[j::width] for j, feature in enumerate(features)}
    elif len(columns) < len(tensors) or set(map(len, columns.values())) != {shape[0]}:
        remedy = f"Send one input for each feature, all of shape [rows], or a single one of shape [rows, {width}]."
        raise Problem(422, f"An input is repeated or has the wrong shape. {remedy}")
    return RawTable(columns=columns, n_rows=shape[0])


def _cells(tensor: InputTensor, binary: BytesIO) -> list[Any]:
    """A tensor's elements, row by row."""
    cells, datatype = tensor.get("data"), tensor["datatype"]
    if cells is None:
        try:
            cells = _decode(binary.read((tensor.get("parameters") or {}).get("binary_data_size")), datatype)
        except (TypeError, ValueError, OverflowError):
            raise Problem(422, f"The binary data of {quote(tensor['name'])} is not of type {datatype}.") from None
    elif cells and type(cells[0]) is list:
        cells = [cell for entry in cells for cell in (entry if type(entry) is list else [entry])]
    if len(cells) != math.prod(shape := tensor["shape"]):
        raise Problem(422, f"The input {quote(tensor['name'])} has {len(cells):,} elements, not the shape {shape}.")
    return _as_written(cells, datatype) if datatype in ("FP16", "FP32") else cells


def _as_written(cells: list[Any], datatype: Datatype) -> list[Any]:
    """A narrow float stands for its shortest decimal. A cell that is more exact than its datatype stays."""
    with np.errstate(over="ignore"):
        narrow = np.array([cell if type(cell) is float else 0 for cell in cells], _dtype(datatype))
    short = shortest(narrow).tolist()
    return [
        new if new and held == cell else cell for cell, held, new in zip(cells, narrow.tolist(), short, strict=True)
    ]


def _dtype(datatype: Datatype) -> np.dtype[Any]:
    return np.dtype(datatype.lower().replace("fp", "float")).newbyteorder("<")


def _decode(content: bytes, datatype: Datatype) -> list[Any]:
    if datatype != "BYTES":
        return list(np.frombuffer(content, _dtype(datatype)).tolist())
    # Each element is its length, in four bytes, and then its text.
    cells, position = [], 0
    while position < len(content):
        start = position + 4
        position = start + int.from_bytes(content[position:start], "little")
        if position > len(content):
            raise ValueError
        cells.append(content[start:position].decode())
    return cells
