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
CODES = {
    401: "key_needed",
    403: "forbidden",
    404: "not_found",
    408: "stalled",
    409: "conflict",
    413: "too_large",
    415: "unreadable",
    429: "queue_full",
    500: "server_fault",
    503: "unavailable",
    507: "disk_full",
}
"""Of problems that have none of their own. Any other is `invalid`."""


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
    remedy = problem.remedy or Remedy(CODES.get(status, "invalid"))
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
