"""Routes that FastAPI describes but does not run, since its layers take longer than a prediction does."""

from collections.abc import Awaitable, Callable, Iterable
from functools import lru_cache
from typing import Any, get_type_hints

from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError
from starlette.datastructures import QueryParams
from starlette.types import ASGIApp, Receive, Scope, Send

from alphatree_service.api.conventions import REPEATABLE, check_query
from alphatree_service.api.problems import any_error
from alphatree_service.errors import Problem, describe_faults

LONGEST_QUERY_KEPT = 500


class Answer(Response):
    """A success, made in a fraction of the usual time."""

    status_code, background = 200, None

    def __init__(
        self, content: bytes, content_type: bytes = b"application/json", *headers: tuple[bytes, bytes]
    ) -> None:
        self.body = content
        self.raw_headers = [(b"content-type", content_type), (b"content-length", b"%d" % len(content)), *headers]


class DirectRoute(APIRoute):
    """A POST whose function takes the `request`, text from the path and, if it likes, one model as its `query`."""

    def __init__(self, path: str, endpoint: Callable[..., Awaitable[Response]], **options: Any) -> None:
        super().__init__(path, endpoint, **options)
        self._query_model: type[BaseModel] | None = get_type_hints(endpoint).get("query")
        self._path_names = [field.name for field in self.dependant.path_params]

    async def answer(self, request: Request) -> Response:
        arguments = {name: request.scope["path_params"][name] for name in self._path_names}
        try:
            text = request.scope["query_string"]
            if query := (_parse if len(text) <= LONGEST_QUERY_KEPT else _parse.__wrapped__)(text, self._query_model):
                arguments["query"] = query
            response: Response = await self.endpoint(request=request, **arguments)
        except Exception as error:
            response = await any_error(request, error)
        return response


@lru_cache(maxsize=2048)
def _parse(text: bytes, model: type[BaseModel] | None) -> BaseModel | None:
    query = QueryParams(text)
    check_query(query, _names(model))
    try:
        given = {name: query.getlist(name) if name in REPEATABLE else value for name, value in query.items()}
        return None if model is None else model.model_validate(given)
    except ValidationError as error:
        faults = [fault | {"loc": ("query", *fault["loc"])} for fault in error.errors()]
        raise Problem(422, describe_faults(faults)) from None


@lru_cache
def _names(model: type[BaseModel] | None) -> tuple[str, ...]:
    return tuple(field.alias or name for name, field in model.model_fields.items()) if model else ()


def direct(routes: Iterable[object], others: ASGIApp) -> ASGIApp:
    """An application that runs the direct routes, and passes all other requests on."""
    ours = [route for route in routes if isinstance(route, DirectRoute)]

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        for route in ours if scope["method"] == "POST" else ():
            if found := route.path_regex.match(scope["path"]):
                scope["route"], scope["path_params"] = route, found.groupdict()
                response = await route.answer(Request(scope, receive))
                return await response(scope, receive, send)
        return await others(scope, receive, send)

    return app
