"""/v1/models, and the routes under /v1/trees that give a model."""

from typing import Annotated

from anyio import to_thread
from fastapi import Path, Query, Request, Response

from alphatree_service.api.bodies import receive_upload
from alphatree_service.api.conventions import (
    INERT,
    Force,
    ModelId,
    Paging,
    Running,
    Stored,
    json_response,
    new_router,
    page_of,
)
from alphatree_service.api.openapi import ANY_FILE
from alphatree_service.database.rows import ModelRow, newest_first
from alphatree_service.logic import models
from alphatree_service.schemas.common import MAX_INT
from alphatree_service.schemas.models import (
    AdjustRequest,
    ExportOptions,
    Model,
    ModelPage,
    ModelSummary,
    NodePage,
    PruneRequest,
    SelectorQuery,
)

router = new_router("models", "/v1")

Selecting = Annotated[SelectorQuery, Query()]
MaxDepth = Annotated[int | None, Query(ge=0, le=MAX_INT, description="List no nodes deeper than this.")]

SCREEN_PIXELS = 4000
EXPORTED = {**ANY_FILE, "*/*": {}}
IMPORTED = {"application/json": {"schema": {"type": "object", "description": "An export with format=json."}}}


@router.get("/trees/{tree_id}/model", response_model=Model, summary="Get a tree's model for any α")
def select_model(tree_id: str, store: Stored, selector: Selecting, max_depth: MaxDepth = None) -> Response:
    """The smallest subtree of least cost at an α, or the model that another selector picks. Nothing is refitted."""
    served = store.catalog.tree(tree_id).select(**selector.selector)
    return json_response(models.with_nodes(store, served, max_depth))


@router.post("/trees/{tree_id}/prune", response_model=Model, summary="Prune a tree")
async def prune_tree(tree_id: str, body: PruneRequest, runtime: Running, max_depth: MaxDepth = None) -> Response:
    """Prune the grown tree by any method, and store the model. The same request gives the same id."""
    is_lookup = body.method == "cost_complexity" and body.validation_dataset_id is None
    await to_thread.run_sync(runtime.store.catalog.tree, tree_id)  # A helper's cache does not see deletions.
    model_id = await (runtime.in_thread if is_lookup else runtime.in_helper)(models.prune, tree_id, body)
    return await to_thread.run_sync(get_model, model_id, runtime.store, max_depth)


@router.post("/models/{model_id}/adjust", response_model=Model, summary="Set a threshold, costs or an interval")
async def adjust_model(
    model_id: ModelId, body: AdjustRequest, runtime: Running, max_depth: MaxDepth = None
) -> Response:
    """Store the same tree with another way to decide. The same request gives the same id."""
    adjusted_id = await runtime.with_model(models.adjust, await runtime.find(model_id), body)
    return await to_thread.run_sync(get_model, adjusted_id, runtime.store, max_depth)


@router.get("/models", response_model=ModelPage, summary="List stored models, newest first")
def list_models(store: Stored, paging: Paging) -> Response:
    """Those that were pruned, adjusted or imported. A tree's sequence lists the ids of its other steps."""
    return json_response(page_of(store, newest_first(ModelRow), paging, models.show))


@router.post(
    "/models",
    status_code=201,
    response_model=ModelSummary,
    summary="Import a model",
    openapi_extra={"requestBody": {"required": True, "content": IMPORTED}},
)
async def import_model(request: Request, runtime: Running) -> Response:
    async with receive_upload(request, runtime.config.max_json_bytes) as upload:
        summary = await runtime.in_helper(models.import_json, upload.source)
    return json_response(summary, 201, {"Location": f"/v1/models/{summary['id']}"})


@router.get("/models/{model_id}", response_model=Model, summary="Get a model")
def get_model(model_id: ModelId, store: Stored, max_depth: MaxDepth = None) -> Response:
    return json_response(models.with_nodes(store, store.catalog.model(model_id), max_depth))


@router.get(
    "/models/{model_id}/nodes/{node}/path", response_model=NodePage, summary="List the nodes that lead to a node"
)
def list_path(model_id: ModelId, node: Annotated[int, Path(ge=0, le=MAX_INT)], store: Stored) -> Response:
    """From the root down to the node itself. It reaches any node of a model that is too large to list."""
    nodes = store.catalog.model(model_id).model.path(node)
    return json_response({"items": nodes, "total": len(nodes)})


@router.delete("/models/{model_id}", status_code=204, summary="Delete a stored model")
def delete_model(model_id: ModelId, store: Stored, force: Force = False) -> None:
    """A step of a sequence leaves the list, but is served for as long as its tree is."""
    models.delete(store, model_id, force)


@router.get(
    "/models/{model_id}/export",
    response_class=Response,
    responses={200: {"content": EXPORTED}},
    summary="Export a model",
)
async def export_model(model_id: ModelId, runtime: Running, options: Annotated[ExportOptions, Query()]) -> Response:
    """Rules to read, code that answers as `predict` does, or a picture."""
    # A picture that fits a screen is quick, and someone who drags α must not wait for a busy helper.
    run = runtime.beside_loop if options.width is not None and options.width <= SCREEN_PIXELS else runtime.with_model
    content, media_type, filename = await run(models.export, await runtime.find(model_id), options)
    return Response(content, 200, {"Content-Disposition": f'inline; filename="{filename}"', **INERT}, media_type)
