"""Migrations and blobs, without a server."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from sqlalchemy import event, func, select, text, update

from alphatree_service.database import blobs
from alphatree_service.database.connections import Database, parse_url
from alphatree_service.database.migrate import UnknownRevision, migrate
from alphatree_service.database.rows import BlobRow, ChunkRow, StepRow, now
from alphatree_service.errors import Problem, as_problem

LARGE = bytes(range(256)) * 70_000
STEPS = [(step, 1, 0.0, 0.0, 0.0, 1.0, None, None) for step in range(blobs.STEPS_AT_ONCE)]


@pytest.fixture
def database(database_url):
    database = Database(database_url)
    migrate(database)
    yield database
    database.engine.dispose()


def counts(database):
    with database.read() as session:
        return [session.scalar(select(func.count()).select_from(table)) for table in (BlobRow, ChunkRow, StepRow)]


def test_the_migrations_match_the_rows(database, database_url):
    result = subprocess.run(
        [sys.executable, "-m", "alembic", "check"],
        cwd=Path(__file__).parents[3],
        env={**os.environ, "ALPHATREE_DATABASE_URL": database_url},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr


def test_a_database_from_a_later_version_is_left_alone(database):
    migrate(database)
    with database.write() as session:
        session.execute(text("UPDATE alphatree_version SET version_num = '9999'"))
    with pytest.raises(UnknownRevision, match="9999"):
        migrate(database)


@pytest.mark.parametrize("theirs", ["0001", "ae1027a6acf"])
def test_another_programs_revision_is_not_ours(database_url, theirs):
    database = Database(database_url)
    with database.write() as session:
        session.execute(text("CREATE TABLE alembic_version (version_num varchar(32))"))
        session.execute(text(f"INSERT INTO alembic_version VALUES ('{theirs}')"))
    for _ in range(2):
        migrate(database)
    assert counts(database) == [0, 0, 0]
    with database.read() as session:
        assert session.scalar(text("SELECT version_num FROM alembic_version")) == theirs
    database.engine.dispose()


def test_a_published_blob_is_read_back_and_can_be_discarded(database):
    with blobs.draft(database) as blob:
        blob.write(LARGE)
        blob.add_steps(STEPS)
        with database.write() as session:
            blob_id = blob.publish(session)
    assert blobs.read(database, blob_id) == LARGE
    with database.write() as session:
        blobs.discard(session, [blob_id])
    blobs.sweep(database)
    assert counts(database) == [0, 0, 0]
    with pytest.raises(Problem, match="deleted"):
        blobs.read(database, blob_id)


def test_a_draft_whose_publishing_is_rolled_back_leaves_nothing(database):
    with blobs.draft(database) as blob:
        blob.write(LARGE)
        assert counts(database)[1] > 0
        with database.write() as session:
            blob.publish(session)
            session.rollback()
    assert counts(database) == [0, 0, 0]


def test_a_stalled_draft_is_swept_and_can_then_not_be_published(database):
    def tidy():
        with database.write() as session:
            blobs.discard_abandoned(session)
        blobs.sweep(database)

    blob = blobs.Draft(database)
    blob.add_steps(STEPS)
    tidy()
    assert counts(database) == [1, 0, len(STEPS)]
    with database.write() as session:
        session.execute(update(BlobRow).values(touched_at=now() - 2 * blobs.ABANDONED_AFTER))
    tidy()
    assert counts(database) == [0, 0, 0]
    with pytest.raises(Problem, match="given up"), database.write() as session:
        blob.publish(session)


def test_a_full_database_is_a_507_and_keeps_nothing(tmp_path):
    database = Database(f"sqlite:///{tmp_path / 'small.db'}")
    migrate(database)
    database.engine.dispose()
    event.listen(database.engine, "connect", lambda connection, _: connection.execute("PRAGMA max_page_count = 1500"))
    with pytest.raises(Exception, match="full") as caught, blobs.draft(database) as blob:
        blob.write(LARGE * 2)
    assert as_problem(caught.value).status == 507
    assert counts(database) == [0, 0, 0]
    database.engine.dispose()


@pytest.mark.parametrize("scheme", ["postgres", "postgresql", "postgresql+psycopg2"])
def test_postgres_urls_as_people_paste_them(scheme):
    url = parse_url(f"{scheme}://me:p%40ss@db:5432/trees?sslmode=require")
    assert (url.drivername, url.password, url.query["sslmode"]) == ("postgresql+psycopg", "p@ss", "require")
