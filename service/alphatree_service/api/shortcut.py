"""Answer a few JSON rows for a cached model on the event loop, with no routing, thread or database.

This only ever succeeds. Whatever is unusual or wrong goes on, unchanged, to the real routes, which answer alike.
"""

import re
from contextlib import suppress
from functools import lru_cache
from types import SimpleNamespace
from typing import Any
from urllib.parse import parse_qsl

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from alphatree_engine import InputError
from alphatree_service.errors import Problem
from alphatree_service.logic import predictions
from alphatree_service.logic.catalog import Catalog, NotCached, Served
from alphatree_service.schemas.models import SelectorQuery
from alphatree_service.tables import Limits, ReadOptions, read_rows

PATH = re.compile(r"/v1/(trees|models)/([^/]+)/predict")
ROUTES = {
    "trees": SimpleNamespace(path="/v1/trees/{tree_id}/predict"),
    "models": SimpleNamespace(path="/v1/models/{model_id}/predict"),
}
MAX_ANSWER_CELLS = 20_000
NO_OPTIONS, SMALL = ReadOptions(), Limits(rows=200)


class Shortcut:
    def __init__(self, app: ASGIApp, catalog: Catalog) -> None:
        self._app, self._catalog = app, catalog

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = PATH.fullmatch(scope["path"]) if scope["method"] == "POST" else None
        served = path and _is_small_json(scope["header_values"]) and self._find(path, scope["query_string"])
        if not (path and served):
            return await self._app(scope, receive, send)

        message = await receive()
        content = message.get("body", b"")
        while message.get("more_body"):
            message = await receive()
            content += message.get("body", b"")
        values, warnings = None, list[str]()
        with suppress(Problem, InputError):
            if content.lstrip().startswith((b"{", b"[")):
                values, warnings = read_rows(served.model.binder, content, NO_OPTIONS, SMALL)
        if values is None or warnings or len(values) * len(served.model.target.levels or ()) > MAX_ANSWER_CELLS:
            return await self._app(scope, _replaying({**message, "body": content}, receive), send)

        scope["route"] = ROUTES[path[1]]  # For the metrics.
        body = predictions.to_json(predictions.answer(served, values, []))
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        return await send({"type": "http.response.body", "body": body})

    def _find(self, path: re.Match[str], query: bytes) -> Served | None:
        try:
            if path[1] == "trees":
                return self._catalog.tree(path[2], load=False).select(**_selector(query))
            return None if query else self._catalog.model(path[2], load=False)
        except (NotCached, Problem, ValueError):
            return None


def _is_small_json(headers: dict[bytes, bytes]) -> bool:
    return (
        0 < int(headers.get(b"content-length", 0)) <= predictions.QUICK_BYTES
        and not headers.get(b"content-type", b"").lower().startswith(b"multipart")
        and predictions.negotiate(headers.get(b"accept", b"")) == predictions.JSON
    )


@lru_cache(maxsize=256)
def _selector(query: bytes) -> dict[str, Any]:
    pairs = parse_qsl(query.decode(), keep_blank_values=True)
    if len(pairs) > 1:
        raise ValueError("more than a selector")
    return dict(SelectorQuery.model_validate(dict(pairs), extra="forbid").selector())


def _replaying(first: Message, receive: Receive) -> Receive:
    pending = [first]

    async def replay() -> Message:
        return pending.pop() if pending else await receive()

    return replay
