"""The door that every request passes: it is given an id, admitted or refused, timed and logged.

This is plain ASGI, and keeps its records in batches, because it has only microseconds to spend on a prediction.
"""

import asyncio
import atexit
import itertools
import re
import secrets
import sys
import time
from collections.abc import Awaitable
from datetime import UTC, datetime
from functools import cache
from typing import Any

import orjson
from prometheus_client import Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from alphatree_service.api.access import Guard
from alphatree_service.api.bodies import expect_body
from alphatree_service.api.problems import problem_response
from alphatree_service.errors import Problem
from alphatree_service.runtime import Runtime

DURATIONS = Histogram(
    "alphatree_request_seconds",
    "Time to answer a request.",
    ["method", "route", "status"],
    buckets=(0.0005, 0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60),
)
METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "DELETE"})
REQUEST_ID = re.compile(rb"[\w.:=-]{1,128}")
RECORD_DELAY_SECONDS = 0.01


class Gateway:
    def __init__(self, app: ASGIApp, runtime: Runtime) -> None:
        self._app, self._runtime = app, runtime
        self._guard = Guard(runtime.config)
        self._logs_requests = runtime.config.log_level in ("debug", "info")
        self._answered: list[tuple[Scope, int, float, float]] = []
        self._ids = map(f"{secrets.token_hex(6)}-%d".encode().__mod__, itertools.count(1))
        atexit.register(self._record)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        start, status = time.perf_counter(), 0
        headers = scope["header_values"] = dict(scope["headers"])
        expect_body(scope)
        given = headers.get(b"x-request-id")
        request_id = given if given and REQUEST_ID.fullmatch(given) else next(self._ids)
        scope["request_id"], scope["runtime"] = request_id.decode(), self._runtime

        def send_with_id(message: Message) -> Awaitable[None]:
            nonlocal status
            if not status:
                status = message["status"]
                added = (b"x-request-id", request_id), (b"x-content-type-options", b"nosniff")
                message["headers"] = [*message["headers"], *added]
                if status >= 300 and "unread" in scope:
                    # Granian may drop such a connection. Unless it is told, the client sends its next request there.
                    message["headers"].append((b"connection", b"close"))
            return send(message)

        if scope["path"] == "/metrics":
            self._record()
        try:
            self._guard.admit(scope, headers)
            await self._app(scope, receive, send_with_id)
        except Exception as error:
            if not status:  # Otherwise it has been answered, and logged if it is a fault.
                if not isinstance(error, Problem):
                    raise
                await problem_response(error, scope["path"])(scope, receive, send_with_id)
        finally:
            if not self._answered:
                asyncio.get_running_loop().call_later(RECORD_DELAY_SECONDS, self._record)
            self._answered.append((scope, status or 500, time.perf_counter() - start, time.time()))

    def _record(self) -> None:
        answered, self._answered, lines = self._answered, [], []
        for scope, status, seconds, moment in answered:
            method, route = scope["method"], getattr(scope.get("route"), "path", "other")
            _durations(method if method in METHODS else "other", route, status).observe(seconds)
            if self._logs_requests:
                line = {
                    "time": datetime.fromtimestamp(moment, UTC),
                    "level": "info",
                    "request_id": scope["request_id"],
                    "method": method,
                    "path": scope["path"],  # Not the query, which can hold values from a table.
                    "status": status,
                    "ms": int(seconds * 1e6) / 1e3,
                }
                lines.append(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))
        sys.stderr.buffer.write(b"".join(lines))
        sys.stderr.buffer.flush()


@cache
def _durations(method: str, route: str, status: int) -> Any:
    return DURATIONS.labels(method, route, status)
