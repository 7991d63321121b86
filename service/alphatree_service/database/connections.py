"""Connections and transactions, alike on SQLite and Postgres."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from typing import Any

import orjson
from sqlalchemy import URL, create_engine, exc, make_url, text
from sqlalchemy.orm import Session

from alphatree_service.database import postgres, sqlite


def parse_url(pasted: str) -> URL:
    """A database URL as users paste it, on the driver that is installed."""
    url = make_url(pasted)
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg", query={**postgres.LIBPQ_DEFAULTS, **url.query})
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
            pool_size=8,
            max_overflow=40 if self.is_sqlite else 8,
            hide_parameters=True,
            json_serializer=lambda value: orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode(),
            json_deserializer=orjson.loads,
        )
        self._writer = self.engine.execution_options(writes=True)
        (sqlite.watch_over if self.is_sqlite else postgres.watch_over)(self.engine)

    @cached_property
    def queue_schema(self) -> str:
        """Where DBOS keeps its tables. Each installation in one Postgres database has a queue of its own."""
        if self.is_sqlite:
            return "dbos"
        with self.read() as session:
            ours = session.scalar(text("SELECT schemaname FROM pg_stat_all_tables WHERE relid = 'trees'::regclass"))
        return "dbos" if ours == "public" else f"{ours}_dbos"

    @property
    def full_url(self) -> str:
        """The URL with its password, for libraries that connect by themselves."""
        return self.url.render_as_string(hide_password=False)

    def connect_apart(self) -> closing[Any]:
        """A connection of the driver's own, which does not go back to the pool."""
        connection = self.engine.raw_connection()
        connection.detach()
        return closing(connection.dbapi_connection)

    def read(self) -> Session:
        """A session that only reads, and so never waits for a writer."""
        return Session(self.engine)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A transaction that commits on leaving. SQLite has one writer at a time, so keep it short."""
        try:
            with Session(self._writer, expire_on_commit=False) as session, session.begin():
                yield session
        except exc.OperationalError:
            if self.is_sqlite:
                with suppress(sqlite3.Error, exc.SQLAlchemyError), self.connect_apart() as connection:
                    # If the disk is full, the log can then be used again from its start, as by a deletion.
                    connection.execute("PRAGMA wal_checkpoint")
            raise
