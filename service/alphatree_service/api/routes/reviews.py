"""The routes that judge a model on a table."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from alphatree_service.api.bodies import receive_upload
from alphatree_service.api.conventions import INERT, ModelId
from alphatree_service.api.direct import Answer, DirectRoute
from alphatree_service.api.openapi import EXAMPLE_ROWS, table_body
from alphatree_service.api.rows import find_model, work_on
from alphatree_service.logic import reviews
from alphatree_service.schemas.reviews import Drift, EvaluateQuery, Evaluation
from alphatree_service.tables import ReadOptions

router = APIRouter(prefix="/v1/models/{model_id}", tags=["models"], route_class=DirectRoute)

TABLE = table_body(EXAMPLE_ROWS, or_dataset=True)


@router.post("/evaluate", response_model=Evaluation, summary="Score a model on a table", openapi_extra=TABLE)
async def evaluate(model_id: ModelId, request: Request, query: Annotated[EvaluateQuery, Query()]) -> Response:
    """The rows must have the target."""
    return Answer(await _review(request, model_id, reviews.evaluate, await _with_rival(request, query)))


@router.post("/drift", response_model=Drift, summary="Compare rows with the training rows", openapi_extra=TABLE)
async def drift(model_id: ModelId, request: Request, query: Annotated[ReadOptions, Query()]) -> Response:
    """The rows need no target, and the training dataset may have been deleted."""
    return Answer(await _review(request, model_id, reviews.drift, query))


@router.post(
    "/report",
    response_class=Response,
    responses={200: {"content": {"text/html": {"schema": {"type": "string"}}}}},
    summary="Write a report for a reviewer",
    openapi_extra=TABLE,
)
async def report(model_id: ModelId, request: Request, query: Annotated[EvaluateQuery, Query()]) -> Response:
    """One HTML file, with the data, the settings, the tree, its rules and all of `evaluate`. It works offline."""
    page = await _review(request, model_id, reviews.report, await _with_rival(request, query))
    return Response(page, 200, {"Content-Disposition": 'inline; filename="report.html"', **INERT}, "text/html")


async def _with_rival(request: Request, query: EvaluateQuery) -> EvaluateQuery:
    """Only this process follows aliases and deletions, so the work is told the other model's id."""
    if query.against is None:
        return query
    return query.model_copy(update={"against": (await find_model(request, query.against)).id})


async def _review(request: Request, model_id: str, task: Callable[..., bytes], query: ReadOptions) -> bytes:
    served = await find_model(request, model_id)
    async with receive_upload(request, request.scope["runtime"].config.max_upload_bytes) as upload:
        return await work_on(request, served, upload, task, query)
