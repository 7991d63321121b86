"""Failures that a client is told about, each with its HTTP status."""

import errno
import sqlite3
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import exc

from alphatree_engine import InputError
from alphatree_engine.errors import Remedy

MAX_FAULTS_NAMED = 5


class Problem(Exception):
    """A refusal. The detail names the cause and the remedy."""

    def __init__(self, status: int, cause: str, remedy: Remedy | None = None) -> None:
        super().__init__(status, cause)
        self.status, self.cause, self.remedy = status, cause, remedy
        self.detail = remedy.after(cause) if remedy else cause

    def __str__(self) -> str:
        return self.detail


def not_found(kind: str, name: str) -> Problem:
    listing = "aliases" if kind == "alias" else f"{kind}s"
    remedy = Remedy("not_found", f"GET /v1/{listing} lists those that exist.")
    return Problem(404, f"There is no {kind} {name[:200]!r}.", remedy)


def as_problem(error: BaseException) -> Problem | None:
    """What to tell the client about an exception, or None if it is a fault of this program."""
    if isinstance(error, Problem):
        return error
    if isinstance(error, InputError):
        return Problem(422, error.cause, error.remedy)
    if isinstance(error, MemoryError):
        return Problem(413, "The server ran out of memory for this. Use fewer rows or columns.")
    if _is_disk_full(error):
        return Problem(507, "The server's disk is full, and nothing was stored. Free some space, then try again.")
    if isinstance(error, exc.OperationalError | exc.InterfaceError | exc.TimeoutError) or (
        isinstance(error, exc.DBAPIError) and error.connection_invalidated
    ):
        return Problem(503, "The database is not available. Try again in a moment.")
    return None


def _is_disk_full(error: BaseException) -> bool:
    cause = error.orig if isinstance(error, exc.DBAPIError) else error
    if isinstance(cause, OSError):
        return cause.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    # SQLite reports a quota, or no room for the index of its log, as a failed write.
    no_room = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)
    postgres_disk_full = "53100"
    return getattr(cause, "sqlite_errorcode", None) in no_room or getattr(cause, "sqlstate", None) == postgres_disk_full


def describe_faults(faults: Sequence[Mapping[str, Any]]) -> str:
    """Pydantic's list of errors, in words."""
    return " ".join(_describe(fault) for fault in faults[:MAX_FAULTS_NAMED])


def _describe(fault: Mapping[str, Any]) -> str:
    place = [str(part)[:100] for part in fault["loc"]]
    name = ".".join(place[1:] if place[:1] in (["body"], ["query"], ["path"]) else place) or "The body"
    if fault["type"] == "missing":
        return f"{name} is required."
    if fault["type"] == "extra_forbidden":
        return f"There is no field {name!r}."
    given = fault.get("input")
    shown = f", not {repr(given)[:100]}" if isinstance(given, str | int | float) else ""
    if fault["type"] == "value_error":
        return f"{name + ': ' if len(place) > 1 else ''}{str(fault['ctx']['error']).rstrip('.')}."
    return f"{name}: {fault['msg']}{shown}."
