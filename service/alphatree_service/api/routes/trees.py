"""/v1/trees. The routes that give or use a tree's models are with the models and the predictions."""

import asyncio
from typing import Annotated, Any

from anyio import move_on_after
from fastapi import Path, Query, Response
from sqlalchemy.exc import SQLAlchemyError

from alphatree_engine.export import plot
from alphatree_service.api.conventions import INERT, Force, Paging, Running, Stored, json_response, new_router, page_of
from alphatree_service.api.openapi import ANY_FILE
from alphatree_service.database.rows import UNFINISHED, Status, TreeRow, newest_first
from alphatree_service.logic import planning, trees
from alphatree_service.runtime import Runtime
from alphatree_service.schemas.common import MAX_INT, Pixels
from alphatree_service.schemas.trees import DryRun, SplitPage, StepPage, Tree, TreePage, TreeRequest

router = new_router("trees", "/v1/trees")

Wait = Annotated[float, Query(ge=0, le=3600, description="The most seconds to wait for the tree to finish.")]
RECHECK_SECONDS = 0.5


@router.post(
    "",
    status_code=201,
    response_model=Tree,
    responses={
        200: {"model": DryRun, "description": "The answer to `dry_run`."},
        202: {"model": Tree, "description": "Accepted but not ready: see its `status`."},
    },
    summary="Grow a tree",
)
async def create_tree(
    body: TreeRequest,
    response: Response,
    runtime: Running,
    wait: Wait = 30,
    dry_run: Annotated[bool, Query(description="Only say what the tree would be grown with.")] = False,
) -> Tree | Response:
    """Grow a tree, build its pruning sequence, score every step and choose one."""
    run = runtime.in_thread if await runtime.in_thread(planning.is_light, body) else runtime.in_helper
    row = await run(planning.plan_tree, body)
    if dry_run:
        return json_response(trees.show_plan(row).model_dump())
    await runtime.in_thread(trees.enqueue, runtime.queue, row)
    if wait:
        row = await _wait_for(runtime, row.id, wait, known=row)
    response.status_code = 201 if row.status == "ready" else 202
    response.headers["Location"] = f"/v1/trees/{row.id}"
    return trees.show(row)


@router.get("", response_model=TreePage, summary="List trees, newest first")
def list_trees(
    store: Stored, paging: Paging, dataset_id: str | None = None, status: Status | None = None, name: str | None = None
) -> dict[str, Any]:
    given = {"dataset_id": dataset_id, "status": status, "name": name}
    filters = {field: value for field, value in given.items() if value is not None}
    return page_of(store, newest_first(TreeRow).filter_by(**filters), paging, trees.show)


@router.get("/{tree_id}", summary="Get a tree")
async def get_tree(tree_id: str, runtime: Running, wait: Wait = 0) -> Tree:
    return trees.show(await _wait_for(runtime, tree_id, wait))


@router.post("/{tree_id}/cancel", summary="Cancel a tree")
def cancel_tree(tree_id: str, runtime: Running) -> Tree:
    return trees.cancel(runtime.store, runtime.queue, tree_id)


@router.delete("/{tree_id}", status_code=204, summary="Delete a tree")
def delete_tree(tree_id: str, runtime: Running, force: Force = False) -> None:
    """Its models go with it. If it is still growing, that stops."""
    trees.delete(runtime.store, runtime.queue, tree_id, force)


@router.get("/{tree_id}/sequence", response_model=StepPage, summary="List the pruning sequence")
def list_steps(tree_id: str, store: Stored, paging: Paging) -> Response:
    """The nested subtrees, from α = 0 to the root alone."""
    return json_response(trees.steps(store, tree_id, paging.offset, paging.limit))


@router.get("/{tree_id}/nodes/{node}/splits", response_model=SplitPage, summary="List the splits considered at a node")
async def list_splits(
    tree_id: str,
    node: Annotated[int, Path(ge=0, le=MAX_INT)],
    runtime: Running,
    paging: Paging,
    feature: Annotated[str | None, Query(description="List every candidate of this feature.")] = None,
    model: Annotated[str | None, Query(description="A model whose subtrees were raised, to count its rows.")] = None,
) -> Response:
    """Each feature's best split, with the chosen one first. It needs the tree's dataset."""
    return json_response(
        await runtime.in_helper(trees.splits, tree_id, node, feature, paging.offset, paging.limit, model)
    )


@router.get(
    "/{tree_id}/plot",
    response_class=Response,
    responses={200: {"content": {"image/svg+xml": {}, **ANY_FILE}}},
    summary="Draw training and held-out error against α",
)
def plot_tree(tree_id: str, store: Stored, width: Pixels = 880, height: Pixels = 340) -> Response:
    return Response(plot(store.catalog.tree(tree_id).fit, width, height), 200, INERT, "image/svg+xml")


async def _wait_for(runtime: Runtime, tree_id: str, seconds: float, known: TreeRow | None = None) -> TreeRow:
    """The tree once it has finished, or as it is when the time is up or the server shuts down."""
    loop, news = asyncio.get_running_loop(), asyncio.Event()
    deadline = loop.time() + seconds

    def listen(changed_id: str) -> None:
        if changed_id == tree_id:
            loop.call_soon_threadsafe(news.set)

    def is_over() -> bool:
        return loop.time() >= deadline or runtime.closing.is_set()

    runtime.queue.listeners.append(listen)
    runtime.queue.awaited.append(tree_id)
    try:
        while True:
            news.clear()
            try:
                known = await runtime.in_thread(trees.get, tree_id)
            except SQLAlchemyError:
                if known is None:  # Otherwise the client should still learn that its tree was accepted.
                    raise
            if known.status not in UNFINISHED or is_over():
                return known
            while not (news.is_set() or is_over()):
                with move_on_after(min(RECHECK_SECONDS, deadline - loop.time())):
                    await news.wait()
    finally:
        runtime.queue.listeners.remove(listen)
        runtime.queue.awaited.remove(tree_id)
