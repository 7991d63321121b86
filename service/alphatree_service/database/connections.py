"""Connections and transactions, alike on SQLite and Postgres."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import orjson
from sqlalchemy import URL, Connection, create_engine, event, make_url
from sqlalchemy.orm import Session

SQLITE_PRAGMAS = (
    "busy_timeout = 60000",
    "foreign_keys = ON",
    "synchronous = FULL",
    # Without a limit, the log keeps the size of the largest upload for as long as the server runs.
    "journal_size_limit = 67108864",
)


def parse_url(text: str) -> URL:
    """A database URL as users paste it, on the driver that is installed."""
    url = make_url(text)
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise ValueError("use sqlite:///FILE or postgresql://USER:PASSWORD@HOST/DATABASE")
    return url


class Database:
    """A pool of connections. Each process has one."""

    def __init__(self, url: str) -> None:
        self.url = parse_url(url)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.engine = create_engine(
            self.url,
            connect_args={} if self.is_sqlite else {"connect_timeout": 5},
            pool_size=8,
            max_overflow=40 if self.is_sqlite else 8,
            pool_pre_ping=not self.is_sqlite,
            hide_parameters=True,
            json_serializer=lambda value: orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode(),
            json_deserializer=orjson.loads,
        )
        self._writer = self.engine.execution_options(writes=True)
        if self.is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)
            event.listen(self.engine, "begin", _begin_sqlite)
        else:
            event.listen(self.engine, "connect", _configure_postgres)

    @property
    def full_url(self) -> str:
        """The URL with its password, for libraries that connect by themselves."""
        return self.url.render_as_string(hide_password=False)

    def read(self) -> Session:
        """A session that only reads, and so never waits for a writer."""
        return Session(self.engine)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A transaction that commits on leaving. SQLite has one writer at a time, so keep it short."""
        with Session(self._writer, expire_on_commit=False) as session, session.begin():
            yield session


def _configure_sqlite(connection: Any, _record: object) -> None:
    connection.isolation_level = None  # Transactions are begun by `_begin_sqlite`, not by the driver.
    for pragma in SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _begin_sqlite(connection: Connection) -> None:
    # A reader that turns into a writer fails at once if another wrote meanwhile; one that starts as a writer waits.
    connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN")


def _configure_postgres(connection: Any, _record: object) -> None:
    # A frozen process must not hold its row locks for ever.
    connection.execute("SET idle_in_transaction_session_timeout = '30s'")
    connection.commit()
