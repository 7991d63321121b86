"""Bring a database up to this version, once, however many processes start together."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from alembic import command
from alembic.config import Config
from dbos import DBOS
from filelock import FileLock
from sqlalchemy import func, select

from alphatree_service.storage.database import Database

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the migrations inside the package; a checkout has them at its top.
MIGRATIONS = PACKAGE / "migrations" if (PACKAGE / "migrations").is_dir() else PACKAGE.parents[1] / "migrations"
POSTGRES_LOCK = int.from_bytes(b"alphatr")


def migrate(database: Database) -> None:
    """Apply the migrations of this program and of its queue."""
    with _sqlite_lock(database) if database.is_sqlite else _postgres_lock(database):
        config = Config()
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        with database.write() as session:
            config.attributes["connection"] = session.connection()
            command.upgrade(config, "head")
        DBOS.migrate(database.full_url)


@contextmanager
def _sqlite_lock(database: Database) -> Iterator[None]:
    with FileLock(f"{database.url.database}.lock"):
        # Both settings are kept in the file, and neither can be changed inside a transaction.
        with closing(database.engine.raw_connection()) as connection:
            connection.cursor().execute("PRAGMA page_size = 16384")
            connection.cursor().execute("PRAGMA journal_mode = WAL")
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
