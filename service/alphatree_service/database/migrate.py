"""Bring a database up to this version, once, however many processes start together."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dbos import DBOS
from filelock import FileLock
from sqlalchemy import Connection, func, inspect, select, text

from alphatree_service.database import postgres, sqlite
from alphatree_service.database.connections import Database

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the migrations inside the package; a checkout has them at its top.
MIGRATIONS = PACKAGE / "migrations" if (PACKAGE / "migrations").is_dir() else PACKAGE.parents[1] / "migrations"
VERSION_TABLE = "alphatree_version"
TABLES_OF_0001 = ("blobs", "datasets", "trees", "steps", "revision")
POSTGRES_LOCK = int.from_bytes(b"alphatr")


class UnknownRevision(Exception):
    """The database was migrated by a later version."""


def migrate(database: Database) -> None:
    """Apply the migrations of this program and of its queue."""
    with _sqlite_lock(database) if database.is_sqlite else _postgres_lock(database):
        with database.write() as session:
            # Revisions are numbered from 0001, so most starts are spared the quarter second of importing Alembic.
            latest = f"{len(list(MIGRATIONS.glob('versions/*.py'))):04}"
            if _revisions(session.connection(), VERSION_TABLE) != [latest]:
                _upgrade(session.connection())
        DBOS.migrate(database.full_url, schema=database.queue_schema)


def _revisions(connection: Connection, table: str) -> list[str]:
    exists = inspect(connection).has_table(table)
    return list(connection.scalars(text(f"SELECT version_num FROM {table}"))) if exists else []


def _upgrade(connection: Connection) -> None:
    from alembic import command, config, util

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    if isinstance(driver := connection.connection.driver_connection, postgres.Connection):
        driver.patience = None
    if not _revisions(connection, VERSION_TABLE) and all(map(inspect(connection).has_table, TABLES_OF_0001)):
        # Version 0.1 noted its revision in Alembic's usual table, which other programs take for theirs.
        command.stamp(settings, "0001")
        if _revisions(connection, "alembic_version") == ["0001"]:
            connection.execute(text("DROP TABLE alembic_version"))
    try:
        command.upgrade(settings, "head")
    except util.CommandError as error:
        raise UnknownRevision(error) from error


@contextmanager
def _sqlite_lock(database: Database) -> Iterator[None]:
    with FileLock(f"{database.url.database}.lock"):
        with database.connect_apart() as connection:
            sqlite.prepare_file(connection)
        yield


@contextmanager
def _postgres_lock(database: Database) -> Iterator[None]:
    with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        # Waiting inside a statement would deadlock with the holder's CREATE INDEX CONCURRENTLY, which waits for it.
        while not connection.scalar(select(func.pg_try_advisory_lock(POSTGRES_LOCK))):
            time.sleep(0.1)
        try:
            yield
        finally:
            connection.execute(select(func.pg_advisory_unlock(POSTGRES_LOCK)))
