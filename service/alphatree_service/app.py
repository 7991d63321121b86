"""Put the application together."""

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp

from alphatree_service import __version__
from alphatree_service.aliases import routes as aliases
from alphatree_service.datasets import routes as datasets
from alphatree_service.http import openapi, operations, page, problems
from alphatree_service.http.gateway import Gateway
from alphatree_service.inference import routes as inference
from alphatree_service.models import routes as models
from alphatree_service.models.shortcut import Shortcut
from alphatree_service.runtime import Runtime
from alphatree_service.trees import routes as trees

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
        redoc_url=None,
        static_url="/docs/static",
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=problems.HANDLERS,
        swagger_ui_parameters={"validatorUrl": None},
    )
    for feature in (datasets, trees, models, aliases, inference, operations, page):
        api.include_router(feature.router)
    api.mount("/static", page.assets)
    openapi.complete(api)
    return api


def create_app(runtime: Runtime) -> ASGIApp:
    """The application. A request passes the gateway, then the shortcut for small predictions, then FastAPI."""
    api = create_api()
    api.state.runtime = runtime
    return Gateway(Shortcut(api, runtime.store.catalog), runtime.settings)
