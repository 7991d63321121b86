"""Errors as RFC 9457 problems."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import orjson
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from alphatree_engine.errors import Remedy
from alphatree_service.errors import Problem, as_problem, describe_faults
from alphatree_service.logs import log_fault

MEDIA_TYPE = "application/problem+json"
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "5"}, 503: {"Retry-After": "1"}}
STATUSES = {
    400: ("invalid", "The request is malformed."),
    401: ("key_needed", "The key is absent or wrong."),
    403: ("forbidden", "This client or key may not do that."),
    404: ("not_found", "Something that the request names does not exist."),
    408: ("stalled", "The body stalled."),
    409: ("conflict", "The request conflicts with what is stored."),
    413: ("too_large", "The request passes a limit on size."),
    415: ("unreadable", "The body is not a table."),
    422: ("invalid", "The request is not valid."),
    429: ("queue_full", "The queue is full."),
    500: ("server_fault", "The server met an error of its own."),
    503: ("unavailable", "The database is away."),
    507: ("disk_full", "The disk is full."),
}
"""The code of a problem that has none of its own, and what the status means."""


class ProblemDetails(BaseModel):
    """Why a request was refused."""

    type: str
    title: str
    status: int
    detail: str = Field(description="The cause and the remedy.")
    code: str = Field(description="The kind of problem, for programs.")
    cause: str = Field(description="`detail` without its advice on fields and routes, where `code` stands for that.")
    fixes: list[dict[str, Any]] = Field(description="Fields to add to the request. Any one set of them settles this.")


def problem_response(problem: Problem, path: str, headers: Mapping[str, str] | None = None) -> Response:
    status = problem.status
    detail, cause = (text.encode(errors="replace").decode() for text in (problem.detail, problem.cause))
    remedy = problem.remedy or Remedy(STATUSES.get(status, STATUSES[400])[0])
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    body |= {"code": remedy.code, "cause": cause, "fixes": remedy.fixes}
    if path.startswith("/v2"):
        body["error"] = detail  # Where clients of the Open Inference Protocol look.
    return Response(orjson.dumps(body), status, headers or HEADERS.get(status), MEDIA_TYPE)


async def _invalid_request(request: Request, error: RequestValidationError) -> Response:
    return problem_response(Problem(422, describe_faults(error.errors())), request.scope["path"])


async def _http_error(request: Request, error: HTTPException) -> Response:
    path = request.scope["path"]
    detail = {
        404: f"There is nothing at {path[:200]!r}. /docs lists the routes.",
        405: f"{path[:200]!r} does not take {request.method}. /docs lists the routes.",
    }.get(error.status_code, error.detail)
    return problem_response(Problem(error.status_code, detail), path, error.headers)


async def any_error(request: Request, error: Exception) -> Response:
    if isinstance(error, ClientDisconnect):
        problem = Problem(400, "The client left before it was answered.")
    else:
        problem = as_problem(error) or log_fault(error, f"request {request.scope['request_id']}")
    return problem_response(problem, request.scope["path"])


# Starlette raises the exception again after the last of these has answered; the gateway drops it.
HANDLERS: dict[Any, Any] = {RequestValidationError: _invalid_request, HTTPException: _http_error, Exception: any_error}
