"""What a SQLite file needs beyond transactions: its settings, its locks, and giving space back to the disk."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from sqlalchemy import Connection, Engine, event

PRAGMAS = (
    "busy_timeout = 60000",
    "foreign_keys = ON",
    "synchronous = FULL",
    # Without a limit, the log keeps the size of the largest upload for as long as the server runs.
    "journal_size_limit = 67108864",
    # Some builds overwrite all that is deleted, through the log, for which a full disk has no room.
    "secure_delete = FAST",
)
PAGES_FREED_AT_ONCE = 128


def watch_over(engine: Engine) -> None:
    @event.listens_for(engine, "connect")
    def configure(connection: Any, _record: object) -> None:
        if sqlite3.sqlite_version_info < (3, 35):
            raise sqlite3.NotSupportedError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and alphatree needs 3.35 or later. "
                "Use a newer Python or system, the container image, or Postgres."
            )
        connection.isolation_level = None  # Transactions are begun below, not by the driver.
        for pragma in PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A reader that turns into a writer fails at once if another wrote meanwhile; one that starts as a writer waits.
        connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN")


def prepare_file(connection: sqlite3.Connection) -> None:
    """Make the settings that are kept in the file. None of them can be changed inside a transaction."""
    connection.executescript("PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
    if connection.execute("PRAGMA auto_vacuum").fetchone() == (0,):
        # A file of 0.1 must be rewritten before it can shrink. If the disk has no room, the next start tries again.
        with suppress(sqlite3.OperationalError):
            connection.execute("VACUUM")
        shrink_file(connection)


def shrink_file(connection: sqlite3.Connection) -> None:
    """Give the free pages back, a few at a time, since moving the others takes room in the log."""
    with suppress(sqlite3.OperationalError):
        (n_free,) = connection.execute("PRAGMA freelist_count").fetchone()
        for _ in range(0, n_free, PAGES_FREED_AT_ONCE):
            connection.executescript(f"PRAGMA wal_checkpoint; PRAGMA incremental_vacuum({PAGES_FREED_AT_ONCE})")
        # Writers wait behind this, so it does not wait for a long reader, such as a backup.
        connection.executescript("PRAGMA busy_timeout = 100; PRAGMA wal_checkpoint(TRUNCATE)")


@contextmanager
def sole_worker(engine: Engine) -> Iterator[bool]:
    """Whether no other worker runs on the file. From the end of the block, this process counts as one until it ends."""
    file = os.open(f"{engine.url.database}.workers", os.O_CREAT | os.O_RDWR, 0o666)
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        is_alone = True
    except BlockingIOError:
        is_alone = False
    yield is_alone
    fcntl.flock(file, fcntl.LOCK_SH)
