"""Connections to Postgres that never wait for ever.

libpq's own settings notice a lost network, but not a frozen server, whose kernel still answers.
"""

import time
from typing import Any

import psycopg
from psycopg.errors import _WaitTimeout
from sqlalchemy import Engine, event, exc

GREETING_SECONDS = 3
"""The time to answer the trivial query that comes before every transaction."""
STATEMENT_SECONDS = 40
LOCK_SECONDS = 30
"""How long a frozen client may keep its row locks."""
LIBPQ_DEFAULTS = {"connect_timeout": "5", "keepalives_idle": "10", "tcp_user_timeout": "30000"}


class Connection(psycopg.Connection[Any]):
    patience: float | None = STATEMENT_SECONDS

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        if timeout is not None:
            return super().wait(gen, interval, timeout)
        try:
            return super().wait(gen, interval, self.patience)
        except _WaitTimeout:
            self.close()
            raise psycopg.errors.ConnectionTimeout("Postgres does not answer") from None


def watch_over(engine: Engine) -> None:
    """Once Postgres has been silent, connecting fails at once for a while, so that requests do not queue up for it."""
    retry_at = 0.0

    def rest_if_silent(error: psycopg.Error) -> None:
        nonlocal retry_at
        if isinstance(error, psycopg.errors.ConnectionTimeout):
            retry_at = time.monotonic() + 1

    @event.listens_for(engine, "do_connect")
    def connect(_dialect: object, _record: object, arguments: list[Any], options: dict[str, Any]) -> Connection:
        if time.monotonic() < retry_at:
            raise psycopg.OperationalError("Postgres does not answer")
        try:
            connection = Connection.connect(*arguments, **options)
        except psycopg.Error as error:
            rest_if_silent(error)
            raise
        connection.execute(f"SET idle_in_transaction_session_timeout = '{LOCK_SECONDS}s'")
        connection.commit()
        return connection

    @event.listens_for(engine, "checkout")
    def greet(connection: Any, *_: object) -> None:
        connection.patience = GREETING_SECONDS
        try:
            engine.dialect.do_ping(connection)
        except psycopg.Error as error:
            rest_if_silent(error)
            raise exc.InvalidatePoolError from error
        connection.patience = STATEMENT_SECONDS
