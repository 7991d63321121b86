"""/v2. A model's name is its id or an alias."""

from typing import Annotated, Any

from fastapi import Depends, Request, Response

from alphatree_service import __version__
from alphatree_service.api.bodies import receive_upload
from alphatree_service.api.conventions import Running, Stored, new_router
from alphatree_service.api.routes import operations
from alphatree_service.errors import Problem
from alphatree_service.logic import tensors
from alphatree_service.schemas.inference import InferenceResponse, ModelMetadata, ModelReadiness, ServerMetadata

router = new_router("inference protocol", "/v2")

EXAMPLE = {
    "inputs": [
        {"name": "bill_mm", "datatype": "FP64", "shape": [1], "data": [39.1]},
        {"name": "island", "datatype": "BYTES", "shape": [1], "data": ["Dream"]},
    ]
}
BODY: dict[str, Any] = {"schema": {"$ref": "#/components/schemas/InferenceRequest"}, "example": EXAMPLE}


async def _model_id(name: str, request: Request, runtime: Running) -> str:
    model_id = await runtime.resolve(name)
    if request.path_params.get("version", model_id) != model_id:
        raise Problem(404, f"The one version of {name!r} is {model_id!r}. Ask for that, or for none.")
    return model_id


ModelId = Annotated[str, Depends(_model_id)]


@router.get("", summary="Describe the server")
async def get_server_metadata() -> ServerMetadata:
    return ServerMetadata(name="alphatree", version=__version__, extensions=[])


@router.get("/health/live", summary="Is the server alive?")
async def check_server_live() -> dict[str, bool]:
    return {"live": True}


@router.get("/health/ready", summary="Is the server ready?")
def check_server_ready(store: Stored) -> dict[str, bool]:
    operations.check_ready(store)
    return {"ready": True}


@router.get("/models/{name}/versions/{version}", include_in_schema=False)
@router.get("/models/{name}", summary="Describe a model's inputs and outputs")
def get_model_metadata(name: str, model_id: ModelId, store: Stored) -> ModelMetadata:
    return tensors.metadata(name, store.catalog.model(model_id))


@router.get("/models/{name}/versions/{version}/ready", include_in_schema=False)
@router.get("/models/{name}/ready", summary="Is a model ready?")
async def check_model_ready(name: str, _: ModelId) -> ModelReadiness:
    return ModelReadiness(name=name, ready=True)


@router.post("/models/{name}/versions/{version}/infer", include_in_schema=False)
@router.post(
    "/models/{name}/infer",
    response_model=InferenceResponse,
    summary="Predict from tensors",
    openapi_extra={"requestBody": {"required": True, "content": {"application/json": BODY}}},
)
async def infer(name: str, model_id: ModelId, request: Request, runtime: Running) -> Response:
    """Inputs may also be sent in binary, as Triton's clients do. Outputs are always JSON."""
    length = request.headers.get("inference-header-content-length")
    if length is not None and not (length.isdecimal() and len(length) < 12):
        raise Problem(422, "The header Inference-Header-Content-Length must be a number of bytes.")
    async with receive_upload(request, runtime.config.max_json_bytes) as upload:
        run = runtime.in_thread if isinstance(upload.source, bytes) else runtime.in_helper
        content = await run(tensors.infer, name, model_id, upload.source, None if length is None else int(length))
    return Response(content, media_type="application/json")
