"""Serve the web page and the API's reference. Their links are relative, so both work under a proxy's prefix."""

from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

WEB = Path(__file__).resolve().parents[2] / "web"
HEADERS = {
    "Cache-Control": "no-cache",  # The browser asks whether a file changed, so an upgrade never mixes two versions.
    "Content-Security-Policy": (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; frame-ancestors 'none'"
    ),
}


class Assets(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(HEADERS)
        return response


assets = Assets(directory=WEB, check_dir=False)
router = APIRouter(include_in_schema=False)


@router.get("/")
async def get_page(request: Request) -> Response:
    return await assets.get_response("index.html", request.scope)


@router.get("/docs")
async def get_reference() -> Response:
    return get_swagger_ui_html(
        openapi_url="docs/openapi.json",
        title="alphatree API",
        swagger_js_url="docs/static/swagger-ui-bundle.js",
        swagger_css_url="docs/static/swagger-ui.css",
        swagger_favicon_url="static/icon.svg",
        swagger_ui_parameters={"validatorUrl": None},
    )


@router.get("/docs/openapi.json")
def get_description(request: Request) -> Response:
    return JSONResponse({**request.app.openapi(), "servers": [{"url": ".."}]})
