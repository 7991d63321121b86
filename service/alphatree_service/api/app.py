"""Put the application together."""

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp

from alphatree_service import __version__
from alphatree_service.api import openapi, problems
from alphatree_service.api.direct import direct
from alphatree_service.api.gateway import Gateway
from alphatree_service.api.routes import (
    aliases,
    datasets,
    inference,
    models,
    operations,
    page,
    predictions,
    reviews,
    trees,
)
from alphatree_service.runtime import Runtime

DESCRIPTION = """
Upload a table as a **dataset**, grow a **tree** on it, and get the **model** for any α from its pruning sequence.

The examples follow one another: run *Upload a table*, put its `id` into *Grow a tree*, and predict with that `id`.
"""


def create_api() -> FastAPI:
    """The routes and their OpenAPI description."""
    api = FastAPIOffline(
        title="alphatree",
        description=DESCRIPTION,
        version=__version__,
        docs_url=None,
        redoc_url=None,
        static_url="/docs/static",
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=problems.HANDLERS,
    )
    for feature in (datasets, trees, models, predictions, reviews, aliases, inference, operations, page):
        api.include_router(feature.router)
    api.mount("/static", page.assets)
    openapi.complete(api)
    return api


def create_app(runtime: Runtime) -> ASGIApp:
    return Gateway(direct([*predictions.router.routes, *reviews.router.routes], create_api()), runtime)
