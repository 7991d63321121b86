"""/v2, but for `infer`, which is with the predictions. A model's name is its id or an alias."""

from fastapi import Request

from alphatree_service import __version__
from alphatree_service.api.conventions import Stored, new_router
from alphatree_service.api.routes import operations
from alphatree_service.api.rows import find_model
from alphatree_service.logic import tensors
from alphatree_service.schemas.inference import ModelMetadata, ModelReadiness, ServerMetadata

router = new_router("inference protocol", "/v2")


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
async def get_model_metadata(name: str, request: Request) -> ModelMetadata:
    return tensors.metadata(name, await find_model(request, name))


@router.get("/models/{name}/versions/{version}/ready", include_in_schema=False)
@router.get("/models/{name}/ready", summary="Is a model ready?")
async def check_model_ready(name: str, request: Request) -> ModelReadiness:
    await find_model(request, name)
    return ModelReadiness(name=name, ready=True)
