"""Alembic's entry point. The server hands it a connection; the `alembic` command uses ALPHATREE_DATABASE_URL."""

from alembic import context
from sqlalchemy import Connection

from alphatree_service.config import Config
from alphatree_service.database.connections import Database
from alphatree_service.database.migrate import VERSION_TABLE
from alphatree_service.database.rows import Row


def is_ours(name: str | None, kind: str, _parents: object) -> bool:
    """On SQLite the queue's tables stand beside ours, and DBOS migrates those itself."""
    return kind != "table" or name in Row.metadata.tables


def run(connection: Connection) -> None:
    context.configure(
        connection=connection,
        target_metadata=Row.metadata,
        version_table=VERSION_TABLE,
        include_name=is_ours,
        render_as_batch=True,
    )
    with context.begin_transaction():
        context.run_migrations()


if given := context.config.attributes.get("connection"):
    run(given)
else:
    with Database(Config().database_url).write() as session:
        run(session.connection())
