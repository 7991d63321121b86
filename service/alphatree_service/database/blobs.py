"""Large values, stored in chunks so that no transaction is long.

A blob is a draft while it is written, and nothing refers to it. The transaction that creates its owner (a dataset,
tree or model) publishes it. Deleting the owner discards it, as does abandoning the draft, and `sweep` then removes
its rows. Every change of state is a conditional update, so a writer and a sweeper cannot both win.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

import psycopg
from sqlalchemy import delete, exc, func, insert, select, update
from sqlalchemy.orm import Session

from alphatree_service.database import sqlite
from alphatree_service.database.connections import Database
from alphatree_service.database.rows import BlobRow, ChunkRow, StepRow, now
from alphatree_service.errors import Problem

CHUNK_BYTES = 2**20
BYTES_AT_ONCE = 16 * 2**20
CHUNKS_SWEPT_AT_ONCE = 16
STEPS_AT_ONCE = 25_000
ABANDONED_AFTER = timedelta(minutes=10)
DELETED = "What this request needs was deleted while it was being read."
STEP_COLUMNS = ("blob_id", "step", "n_leaves", "alpha", "ccp_alpha", "cp", "risk", "error", "error_se")


class Draft:
    """A blob being written. What is small goes in the transaction that publishes it."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._id: int | None = None
        self._n_chunks = 0
        self._chunks: list[dict[str, Any]] = []
        self._steps: list[Sequence[Any]] = []

    def write(self, content: bytes) -> None:
        """Add content that is read back whole."""
        view = memoryview(content)
        self.add_chunks(view[start : start + CHUNK_BYTES] for start in range(0, len(view), CHUNK_BYTES))

    def add_chunks(self, chunks: Iterable[bytes | memoryview]) -> None:
        """Add chunks that are read back by their numbers."""
        pending_bytes = 0
        for chunk in chunks:
            self._chunks.append({"number": self._n_chunks, "content": chunk})
            self._n_chunks += 1
            pending_bytes += len(chunk)
            if pending_bytes >= BYTES_AT_ONCE:
                self._commit()
                pending_bytes = 0

    def add_steps(self, steps: Iterable[Sequence[Any]]) -> None:
        """Add rows of `STEP_COLUMNS`, without the blob's id."""
        self._steps += steps
        if len(self._steps) >= STEPS_AT_ONCE:
            self._commit()

    def publish(self, session: Session) -> int:
        """Complete the blob in the transaction that gives it an owner, and return its id."""
        return self._flush(session, "published")

    def abandon(self) -> None:
        """Remove what was written, unless it was published. What cannot be removed now is left to `sweep`."""
        if self._id is not None:
            with suppress(exc.SQLAlchemyError):
                with self._database.write() as session:
                    session.execute(update(BlobRow).filter_by(id=self._id, state="draft").values(state="discarded"))
                sweep(self._database)

    def _commit(self) -> None:
        with self._database.write() as session:
            blob_id = self._flush(session, "draft")
        self._id = blob_id

    def _flush(self, session: Session, state: str) -> int:
        values = {"state": state, "n_chunks": self._n_chunks, "touched_at": now()}
        change = insert(BlobRow) if self._id is None else update(BlobRow).filter_by(id=self._id, state="draft")
        connection = session.connection()
        blob_id: int | None = connection.scalar(change.values(values).returning(BlobRow.id))
        if blob_id is None:
            raise Problem(503, "Storing stalled for so long that it was given up. Try again.")
        if self._chunks:
            connection.execute(insert(ChunkRow), [{"blob_id": blob_id, **chunk} for chunk in self._chunks])
        if self._steps:
            _insert_steps(session, [(blob_id, *step) for step in self._steps])
        self._chunks, self._steps = [], []
        return blob_id


@contextmanager
def draft(database: Database) -> Iterator[Draft]:
    """A new blob that leaves nothing behind unless it is published."""
    blob = Draft(database)
    try:
        yield blob
    finally:
        blob.abandon()


def _insert_steps(session: Session, rows: list[tuple[Any, ...]]) -> None:
    connection, columns = session.connection(), ", ".join(STEP_COLUMNS)
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql(f"INSERT INTO steps ({columns}) VALUES ({', '.join('?' * len(STEP_COLUMNS))})", rows)
        return
    try:
        with connection.connection.cursor().copy(f"COPY steps ({columns}) FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types(["int4"] * 3 + ["float8"] * 6)
            for row in rows:
                copy.write_row(row)
    except psycopg.OperationalError as error:
        raise exc.OperationalError("COPY steps", None, error) from error


def read(database: Database, blob_id: int) -> bytes:
    """The whole content."""
    with database.read() as session:
        n_chunks = session.scalar(select(BlobRow.n_chunks).filter_by(id=blob_id, state="published"))
    if n_chunks is None:
        raise Problem(404, DELETED)
    batches = (range(start, min(start + 64, n_chunks)) for start in range(0, n_chunks, 64))
    return b"".join(chunk for numbers in batches for chunk in read_chunks(database, blob_id, numbers))


def read_chunks(database: Database, blob_id: int, numbers: Sequence[int]) -> Sequence[bytes]:
    """The chunks with these rising numbers."""
    query = select(ChunkRow.content).where(ChunkRow.blob_id == blob_id, ChunkRow.number.in_(numbers))
    with database.read() as session:
        chunks = session.scalars(query.order_by(ChunkRow.number)).all()
    if len(chunks) != len(numbers):
        raise Problem(404, DELETED)
    return chunks


def discard(session: Session, blob_ids: Iterable[int | None]) -> None:
    """Give up blobs in the transaction that deletes their owners. Call `sweep` after it."""
    session.execute(update(BlobRow).where(BlobRow.id.in_(filter(None, blob_ids))).values(state="discarded"))


def discard_abandoned(session: Session) -> None:
    """Give up the drafts of writers that died."""
    stale = select(BlobRow.id).where(BlobRow.state == "draft", BlobRow.touched_at < now() - ABANDONED_AFTER)
    discard(session, session.scalars(stale.with_for_update(skip_locked=True)).all())


def sweep(database: Database) -> None:
    """Remove the rows of discarded blobs. What a full disk or an absent database prevents is left to the next sweep."""
    with suppress(exc.SQLAlchemyError):
        with database.read() as session:
            discarded = session.scalars(select(BlobRow.id).filter_by(state="discarded")).all()
        for blob_id in discarded:
            _remove(database, blob_id)
        if discarded and database.is_sqlite:
            with database.connect_apart() as connection:
                sqlite.shrink_file(connection)


def _remove(database: Database, blob_id: int) -> None:
    """A short transaction at a time."""
    for table, key, span in (
        (ChunkRow, ChunkRow.number, CHUNKS_SWEPT_AT_ONCE),
        (StepRow, StepRow.step, STEPS_AT_ONCE),
    ):
        with database.read() as session:
            last = session.scalar(select(func.max(key)).where(table.blob_id == blob_id))
        for start in range(0, 0 if last is None else last + 1, span):
            with database.write() as session:
                session.execute(delete(table).where(table.blob_id == blob_id, key < start + span))
    with database.write() as session:
        session.execute(delete(BlobRow).filter_by(id=blob_id))
