"""Turn the protocol's tensors into a table, and predictions into tensors."""

import math
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from pydantic import ValidationError

from alphatree_engine import Column
from alphatree_engine.errors import suggest
from alphatree_service.errors import Problem, describe_faults
from alphatree_service.logic import predictions
from alphatree_service.logic.catalog import Served
from alphatree_service.logic.store import Store
from alphatree_service.schemas.inference import Datatype, InferenceRequest, InputTensor, ModelMetadata, TensorMetadata
from alphatree_service.tables import ReadOptions, Source

FEATURE_DATATYPES: dict[str, Datatype] = {"number": "FP64", "boolean": "BOOL", "date": "BYTES", "text": "BYTES"}


def metadata(name: str, served: Served) -> ModelMetadata:
    features = [served.model.features[index] for index in served.model.required]
    inputs = [TensorMetadata(name=each.name, datatype=FEATURE_DATATYPES[each.type], shape=[-1]) for each in features]
    outputs = _outputs(served.model.target, -1)
    return ModelMetadata(name=name, versions=[served.id], platform="alphatree", inputs=inputs, outputs=outputs)


def infer(store: Store, name: str, model_id: str, source: Source, json_length: int | None) -> bytes:
    """Answer a request. After its first `json_length` bytes come the tensors that it sends in binary."""
    served = store.catalog.model(model_id)
    body = BytesIO(source.read_bytes() if isinstance(source, Path) else source)
    try:
        request = InferenceRequest.model_validate_json(body.read(json_length))
    except ValidationError as error:
        raise Problem(422, describe_faults(error.errors())) from None

    table = orjson.dumps({"columns": _columns(request.inputs, body, served.model.features)})  # NaN becomes null.
    rows = predictions.read_rows(store, served, table, ReadOptions())
    answer = predictions.answer(served, rows.values, rows.warnings)
    data = {"prediction": answer["predictions"], "classes": answer["classes"]}
    if answer["probabilities"] is not None:
        data["probabilities"] = answer["probabilities"].ravel()

    outputs = {output.name: output for output in _outputs(served.model.target, len(rows.values))}
    wanted = [output.name for output in request.outputs or ()] or list(outputs)
    if unknown := [output for output in wanted if output not in outputs]:
        raise Problem(422, f"There is no output {unknown[0][:100]!r}. {suggest(unknown[0][:100], outputs)}")
    return predictions.to_json(
        {
            "model_name": name,
            "model_version": served.id,
            **({} if request.id is None else {"id": request.id}),
            "parameters": {"warnings": " ".join(rows.warnings)} if rows.warnings else {},
            "outputs": [{**outputs[output].model_dump(), "data": data[output]} for output in dict.fromkeys(wanted)],
        }
    )


def _outputs(target: Column, n_rows: int) -> list[TensorMetadata]:
    if target.levels is None:
        return [TensorMetadata(name="prediction", datatype="FP64", shape=[n_rows])]
    datatypes: dict[type, Datatype] = {bool: "BOOL", int: "INT64", str: "BYTES"}
    label_types = {type(label) for label in target.levels}
    datatype = "FP64" if float in label_types else datatypes[label_types.pop()]
    return [
        TensorMetadata(name="prediction", datatype=datatype, shape=[n_rows]),
        TensorMetadata(name="probabilities", datatype="FP64", shape=[n_rows, len(target.levels)]),
        TensorMetadata(name="classes", datatype=datatype, shape=[len(target.levels)]),
    ]


def _columns(tensors: list[InputTensor], binary: BytesIO, features: Sequence[Column]) -> dict[str, list[Any]]:
    names, columns = [feature.name for feature in features], {}
    for tensor in tensors:
        cells, width = _cells(tensor, binary), tensor.shape[1] if len(tensor.shape) == 2 else None
        if len(tensors) == 1 and tensor.name not in names and width == len(names):
            return {name: cells[index::width] for index, name in enumerate(names)}
        if width not in (None, 1) or tensor.name in columns:
            raise Problem(
                422,
                f"The input {tensor.name[:100]!r} is repeated or has the wrong shape. Send one input for each feature, "
                f"of shape [rows], or a single one of shape [rows, {len(names)}].",
            )
        columns[tensor.name] = cells
    return columns


def _cells(tensor: InputTensor, binary: BytesIO) -> list[Any]:
    """A tensor's elements, row by row."""
    name, size = tensor.name[:100], (tensor.parameters or {}).get("binary_data_size")
    if tensor.data is not None:
        cells = [cell for entry in tensor.data for cell in (entry if isinstance(entry, list) else [entry])]
    else:
        try:
            cells = _decode(binary.read(size), tensor.datatype)
        except (TypeError, ValueError, OverflowError):
            raise Problem(422, f"The binary data of the input {name!r} is not of type {tensor.datatype}.") from None
    if len(cells) != math.prod(tensor.shape):
        raise Problem(
            422, f"The input {name!r} has {len(cells):,} elements, which do not fill the shape {tensor.shape}."
        )
    for cell in cells:
        if isinstance(cell, list | dict) or (isinstance(cell, int | float) and not _fits_json(cell)):
            raise Problem(422, f"The input {name!r} holds {str(cell)[:50]}. Send finite numbers, text or booleans.")
    return cells


def _fits_json(number: float) -> bool:
    return -(2**63) <= number < 2**64 if isinstance(number, int) else not math.isinf(number)


def _decode(content: bytes, datatype: Datatype) -> list[Any]:
    if datatype != "BYTES":
        dtype = np.dtype(datatype.lower().replace("fp", "float")).newbyteorder("<")
        return list(np.frombuffer(content, dtype).tolist())
    # Each element is its length, in four bytes, and then its text.
    cells, position = [], 0
    while position < len(content):
        start = position + 4
        position = start + int.from_bytes(content[position:start], "little")
        if position > len(content):
            raise ValueError
        cells.append(content[start:position].decode())
    return cells
