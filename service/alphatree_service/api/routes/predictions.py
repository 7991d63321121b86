"""The routes that answer rows."""

import json
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from alphatree_service.api.bodies import receive_upload
from alphatree_service.api.conventions import ModelId
from alphatree_service.api.direct import Answer, DirectRoute
from alphatree_service.api.openapi import BINARY, table_body
from alphatree_service.api.rows import find_model, work_on
from alphatree_service.errors import Problem
from alphatree_service.logic import predictions, tensors
from alphatree_service.logic.catalog import Served
from alphatree_service.logic.predictions import ARROW, CSV, JSON
from alphatree_service.schemas.inference import InferenceResponse
from alphatree_service.schemas.models import Predictions
from alphatree_service.schemas.predictions import PredictQuery, TreePredictQuery

# Generated clients name their modules for the tags, so each route has that of its resource.
router = APIRouter(route_class=DirectRoute)

JSON_LENGTH = b"inference-header-content-length"
PREDICTS: dict[str, Any] = {
    "tags": ["models"],
    "response_model": Predictions,
    "responses": {200: {"content": {CSV: {"schema": {"type": "string"}}, ARROW: {"schema": BINARY}}}},
    "openapi_extra": table_body([{"bill_mm": 39.1, "island": "Dream"}], or_dataset=True),
}
TENSORS = {
    "schema": {"$ref": "#/components/schemas/InferenceRequest"},
    "example": {
        "inputs": [
            {"name": "bill_mm", "datatype": "FP64", "shape": [1], "data": [39.1]},
            {"name": "island", "datatype": "BYTES", "shape": [1], "data": ["Dream"]},
        ]
    },
}


@router.post("/v1/models/{model_id}/predict", summary="Predict with a model", **PREDICTS)
async def predict(model_id: ModelId, request: Request, query: Annotated[PredictQuery, Query()]) -> Response:
    """Columns bind by name. `Accept` may ask for CSV or Arrow."""
    return await _predict(request, await find_model(request, model_id), query)


@router.post("/v1/trees/{tree_id}/predict", summary="Predict with a tree at any α", **PREDICTS)
async def predict_with_tree(tree_id: str, request: Request, query: Annotated[TreePredictQuery, Query()]) -> Response:
    """Columns bind by name. `Accept` may ask for CSV or Arrow."""
    return await _predict(request, await find_model(request, tree_id, selector=query.selector), query)


@router.post("/v2/models/{name}/versions/{version}/infer", include_in_schema=False)
@router.post(
    "/v2/models/{name}/infer",
    tags=["inference protocol"],
    response_model=InferenceResponse,
    summary="Predict from tensors",
    openapi_extra={"requestBody": {"required": True, "content": {JSON: TENSORS}}},
)
async def infer(name: str, request: Request) -> Response:
    """Inputs may also be sent in binary, as Triton's clients do. Outputs are always JSON."""
    served, length = await find_model(request, name), request.scope["header_values"].get(JSON_LENGTH)
    if length is not None and not (length.isdigit() and len(length) < 12):
        raise Problem(422, "The header Inference-Header-Content-Length must be a number of bytes.")
    async with receive_upload(request, request.scope["runtime"].config.max_json_bytes) as upload:
        content = await work_on(request, served, upload, tensors.infer, name, None if length is None else int(length))
    return Answer(content)


async def _predict(request: Request, served: Served, query: PredictQuery) -> Response:
    media_type = predictions.negotiate(request.scope["header_values"].get(b"accept", b""))
    async with receive_upload(request, request.scope["runtime"].config.max_upload_bytes) as upload:
        content, warnings = await work_on(request, served, upload, predictions.predict, query, media_type)
    if media_type == JSON:
        return Answer(content)
    # A table has no place for these.
    said = json.dumps([warning[:500] for warning in warnings[:5]]).encode() if warnings else b"[]"
    content_type = b"text/csv; charset=utf-8" if media_type == CSV else media_type.encode()
    return Answer(content, content_type, (b"alphatree-model-id", served.id.encode()), (b"alphatree-warnings", said))
