"""What the routes have in common: strict requests, the runtime, and pages of rows."""

from collections.abc import Callable, Collection, Coroutine
from typing import Annotated, Any, TypeVar

import orjson
from fastapi import APIRouter, Depends, Path, Query, Request, Response
from fastapi.dependencies.utils import get_flat_params
from fastapi.routing import APIRoute
from pydantic import BaseModel, Field
from sqlalchemy import Select, func, select
from starlette.datastructures import QueryParams

from alphatree_engine.errors import suggest
from alphatree_service.api.bodies import Body, while_connected
from alphatree_service.errors import Problem
from alphatree_service.logic.store import Store
from alphatree_service.runtime import Runtime
from alphatree_service.schemas.common import MAX_INT
from alphatree_service.tables import ReadOptions

R = TypeVar("R")

MAX_FIELDS_BYTES = 16 * 2**20
REPEATABLE = ("missing", "types", "keep", "times")
# A picture is shown by browsers, and holds users' text.
INERT = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'"}


class StrictRoute(APIRoute):
    """A route on which a typo is refused, and whose body is JSON whatever its content type says."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        known = [field.alias for field in get_flat_params(self.dependant) if field.alias not in self.param_convertors]
        reads_body = "requestBody" in (self.openapi_extra or {})

        async def handle_strictly(request: Request) -> Response:
            check_query(request.query_params, known)
            parsed = await _as_json(request, self.body_field.field_info.annotation) if self.body_field else request
            return await while_connected(request, handle(parsed), reads_body)

        return handle_strictly


def check_query(query: QueryParams, known: Collection[str]) -> None:
    for name in query:
        values = query.getlist(name)
        if name not in known:
            remedy = suggest(name[:100], known) if known else "This route takes none."
            raise Problem(422, f"There is no query parameter {name[:100]!r}. {remedy}")
        if len(values) > 1 and name not in REPEATABLE:
            raise Problem(422, f"The query parameter {name!r} is given {len(values)} times. Give it once.")
        if any("\0" in value for value in values):
            raise Problem(422, f"The query parameter {name!r} holds a NUL character. Remove it.")


async def _as_json(request: Request, schema: Any) -> Request:
    content = await Request(request.scope, Body(request, MAX_FIELDS_BYTES)).body() or b"{}"
    try:
        body = orjson.loads(content.removeprefix(b"\xef\xbb\xbf"))
    except orjson.JSONDecodeError as error:
        raise Problem(422, f"The body is not valid JSON: {error}.") from None
    if not isinstance(body, dict):
        raise Problem(422, "The body must be a JSON object.")
    for name in body:
        if name not in schema.model_fields:
            remedy = getattr(schema, "HINTS", {}).get(name) or suggest(name[:100], schema.model_fields)
            raise Problem(422, f"There is no field {name[:100]!r}. {remedy}")
    return _ParsedRequest(request, body)


class _ParsedRequest(Request):
    def __init__(self, request: Request, body: object) -> None:
        super().__init__({**request.scope, "headers": [(b"content-type", b"application/json")]})
        self._parsed = body

    async def body(self) -> bytes:
        return b"parsed"

    async def json(self) -> object:
        return self._parsed


def new_router(tag: str, prefix: str = "") -> APIRouter:
    return APIRouter(prefix=prefix, tags=[tag], route_class=StrictRoute)


async def _runtime(request: Request) -> Runtime:
    runtime: Runtime = request.scope["runtime"]
    return runtime


async def _store(request: Request) -> Store:
    return (await _runtime(request)).store


class PageQuery(BaseModel):
    limit: int = Field(100, ge=0, le=10_000)
    offset: int = Field(0, ge=0, le=MAX_INT)


class ReadQuery(ReadOptions, extra="ignore"):
    """The overrides for reading a table, among a route's other parameters."""


ModelId = Annotated[str, Path(description="A model's id, or an alias.")]
Force = Annotated[bool, Query(description="Delete it even if it is an alias's previous model.")]
Running = Annotated[Runtime, Depends(_runtime)]
Stored = Annotated[Store, Depends(_store)]
Paging = Annotated[PageQuery, Query()]
Reading = Annotated[ReadQuery, Query()]


def page_of(store: Store, query: Select[R], paging: PageQuery, show: Callable[[R], object]) -> dict[str, Any]:
    with store.database.read() as session:
        total = session.scalar(select(func.count()).select_from(query.order_by(None).subquery()))
        rows = session.scalars(query.limit(paging.limit).offset(paging.offset))
        return {"items": [show(row) for row in rows], "total": total}


def json_response(content: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    """Answer with what is too large to pass through its response model in good time."""
    body = orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS | orjson.OPT_UTC_Z)
    return Response(body, status, headers, "application/json")
