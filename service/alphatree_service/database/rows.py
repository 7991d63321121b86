"""The database's tables. A change here needs a migration: `alembic revision --autogenerate --rev-id NEXT`."""

import secrets
from datetime import UTC, datetime, timedelta
from typing import Any, ClassVar, Literal, TypeVar

from sqlalchemy import (
    JSON,
    BigInteger,
    ColumnElement,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    MetaData,
    Select,
    Text,
    TypeDecorator,
    func,
    select,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from alphatree_service.errors import not_found

Status = Literal["queued", "running", "ready", "failed", "cancelled"]
UNFINISHED = ("queued", "running")


def now() -> datetime:
    return datetime.now(UTC)


def new_id(kind: str) -> str:
    return f"{kind}_{secrets.token_hex(10)}"


class Moment(TypeDecorator[datetime]):
    """A time in UTC. SQLite forgets the zone, and Postgres answers in the session's."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


class Row(DeclarativeBase):
    kind: ClassVar[str]
    """What messages call one row."""

    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "ix": "ix_%(table_name)s_%(column_0_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        str: Text,
        Status: Text,
        float: Double,
        datetime: Moment,
        dict[str, Any]: JSON(none_as_null=True),
        list[Any]: JSON(none_as_null=True),
    }


class BlobRow(Row):
    """A large value. `blobs.py` describes its life."""

    __tablename__ = "blobs"
    __table_args__ = ({"sqlite_autoincrement": True},)  # An id is never used twice.

    id: Mapped[int] = mapped_column(primary_key=True)
    state: Mapped[str] = mapped_column(index=True)
    n_chunks: Mapped[int]
    touched_at: Mapped[datetime]


class ChunkRow(Row):
    __tablename__ = "chunks"

    blob_id: Mapped[int] = mapped_column(ForeignKey("blobs.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    content: Mapped[bytes]


class DatasetRow(Row):
    __tablename__ = "datasets"
    kind = "dataset"

    id: Mapped[str] = mapped_column(primary_key=True)
    created_at: Mapped[datetime] = mapped_column(default=now, index=True)
    name: Mapped[str | None]
    info: Mapped[dict[str, Any]]
    blob_id: Mapped[int] = mapped_column(ForeignKey("blobs.id"))


class PartRow(Row):
    """Rows of a joined dataset, which lie in the blob of the dataset that first stored them. That one may be gone."""

    __tablename__ = "parts"

    dataset_id: Mapped[str] = mapped_column(ForeignKey("datasets.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    info: Mapped[dict[str, Any]]
    blob_id: Mapped[int] = mapped_column(ForeignKey("blobs.id"), index=True)


class TreeRow(Row):
    """A request to grow a tree and, once it is ready, the result. Its datasets may be gone by then."""

    __tablename__ = "trees"
    kind = "tree"

    id: Mapped[str] = mapped_column(primary_key=True)
    created_at: Mapped[datetime] = mapped_column(default=now, index=True)
    name: Mapped[str | None] = mapped_column(index=True)
    dataset_id: Mapped[str]
    validation_dataset_id: Mapped[str | None]
    request: Mapped[dict[str, Any] | None]
    plan: Mapped[dict[str, Any]]
    """The columns that it uses, and how."""
    params: Mapped[dict[str, Any]]
    """The engine's settings."""
    spelling: Mapped[dict[str, Any]]
    classes: Mapped[list[Any] | None]
    n_rows: Mapped[int] = mapped_column(BigInteger)
    n_rows_left_out: Mapped[int] = mapped_column(BigInteger)
    warnings: Mapped[list[Any]]
    memory: Mapped[int | None] = mapped_column(BigInteger)
    """The bytes that growing it needs, by its estimate."""

    status: Mapped[Status] = mapped_column(default="queued", index=True)
    progress: Mapped[float] = mapped_column(default=0.0)
    detail: Mapped[str | None]
    attempts: Mapped[int] = mapped_column(default=0)

    n_steps: Mapped[int | None]
    ensemble_error: Mapped[float | None]
    model: Mapped[dict[str, Any] | None]
    blob_id: Mapped[int | None] = mapped_column(ForeignKey("blobs.id"))


class ShareRow(Row):
    """A part of an unfinished tree's job, with its result once a worker has done it. `logic/sharing.py` says more."""

    __tablename__ = "shares"

    tree_id: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    start: Mapped[int]
    stop: Mapped[int]
    """The range of folds, or of stretches, that it scores."""
    attempts: Mapped[int] = mapped_column(default=0)
    seconds: Mapped[float] = mapped_column(default=0.0)
    blob_id: Mapped[int | None] = mapped_column(ForeignKey("blobs.id"))


class StepRow(Row):
    """One subtree of a pruning sequence: `SELECT * FROM trees JOIN steps USING (blob_id)`.

    Steps belong to the blob, so those of an unpublished attempt are never seen and are swept with it.
    There is no foreign key, because Postgres would check it once for each of a million rows.
    """

    __tablename__ = "steps"
    __table_args__ = ({"sqlite_with_rowid": False},)

    blob_id: Mapped[int] = mapped_column(primary_key=True)
    step: Mapped[int] = mapped_column(primary_key=True)
    n_leaves: Mapped[int]
    alpha: Mapped[float]
    ccp_alpha: Mapped[float]
    cp: Mapped[float]
    risk: Mapped[float]
    error: Mapped[float | None]
    error_se: Mapped[float | None]


class ModelRow(Row):
    """A model that was pruned or imported. One that is a step of its tree's sequence needs no blob."""

    __tablename__ = "models"
    kind = "model"

    id: Mapped[str] = mapped_column(primary_key=True)
    created_at: Mapped[datetime] = mapped_column(default=now, index=True)
    tree_id: Mapped[str | None] = mapped_column(ForeignKey("trees.id"), index=True)
    summary: Mapped[dict[str, Any]]
    blob_id: Mapped[int | None] = mapped_column(ForeignKey("blobs.id"))


class AliasRow(Row):
    __tablename__ = "aliases"
    kind = "alias"

    name: Mapped[str] = mapped_column(primary_key=True)
    created_at: Mapped[datetime] = mapped_column(default=now)
    updated_at: Mapped[datetime]
    model_id: Mapped[str]
    previous_model_id: Mapped[str | None]
    tree_id: Mapped[str | None] = mapped_column(ForeignKey("trees.id"))
    features: Mapped[Any] = mapped_column(JSON(none_as_null=True), nullable=True)
    """What its clients send, as that was declared: a list, or "all"."""
    sent: Mapped[list[Any] | None]
    """The names that this stands for."""


class MoveRow(Row):
    """An alias was set or, if there is no model, deleted. This outlives both the alias and the model."""

    __tablename__ = "moves"

    name: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    moved_at: Mapped[datetime]
    model_id: Mapped[str | None]
    previous_model_id: Mapped[str | None]
    features: Mapped[Any] = mapped_column(JSON(none_as_null=True), nullable=True)


class RevisionRow(Row):
    """The one row that counts deletions and moves of aliases, so that each replica knows when its cache is stale."""

    __tablename__ = "revision"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    number: Mapped[int] = mapped_column(BigInteger)


class WorkerRow(Row):
    """A worker's heartbeat, by the database's clock."""

    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    seen_at: Mapped[datetime]


def database_time(session: Session) -> datetime:
    time: datetime = session.execute(select(func.now(type_=Moment))).scalar_one()
    return time


def newest_first(table: type[DatasetRow | TreeRow | ModelRow]) -> Select[Any]:
    return select(table).order_by(table.created_at.desc(), table.id)


def count_rows(session: Session, condition: ColumnElement[bool]) -> int:
    return session.execute(select(func.count()).where(condition)).scalar_one()


def holds_lease(session: Session, seconds: float) -> ColumnElement[bool]:
    return WorkerRow.seen_at >= database_time(session) - timedelta(seconds=seconds)


R = TypeVar("R", bound=Row)


def fetch(session: Session, table: type[R], key: str, *, lock: bool = False) -> R:
    """The row with this key, or a 404. With `lock`, nobody changes it until the transaction ends."""
    row = session.get(table, key, with_for_update=lock or None) if key.isprintable() else None
    if row is None:
        raise not_found(table.kind, key)
    return row
