"""Logs: one JSON object a line on standard error, never with rows or keys in it."""

import logging
import sys
import traceback
from datetime import UTC, datetime

import orjson

from alphatree_service.errors import Problem

log = logging.getLogger("alphatree")


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC)
        line = {"time": time, "level": record.levelname.lower(), "message": record.getMessage()}
        if record.exc_info and (error := record.exc_info[1]):
            # Its message may quote a user's rows.
            place = f"{type(error).__qualname__} raised at\n{''.join(traceback.format_tb(error.__traceback__))}"
            line["error"] = self.formatException(record.exc_info) if log.isEnabledFor(logging.DEBUG) else place
        return orjson.dumps(line).decode()


def configure_logging(level: str) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    log.setLevel(level.upper())
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # It quotes the bodies that it cannot parse.
    # DBOS adds a handler with a format of its own unless it finds one.
    logging.getLogger("dbos").handlers = [logging.NullHandler()]


def log_fault(error: BaseException, where: str) -> Problem:
    """Record a fault of this program, and return what the client is told of it."""
    log.error("Unexpected error in %s", where, exc_info=error)
    return Problem(500, "alphatree met an error of its own. The server's log shows where.")
