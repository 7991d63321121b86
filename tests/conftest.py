"""Fixtures that start real servers. Nothing is started, or imported, for a test that asks for none."""

from contextlib import ExitStack

import pytest

pytest.register_assert_rewrite("tests.servers")

DATABASES = ["sqlite", "postgres"]


@pytest.fixture(scope="session")
def postgres():
    """A running Postgres, shared by all tests. One that stops it should make a `Postgres` of its own."""
    from tests.servers import Postgres

    if Postgres.programs() is None:
        pytest.skip("Postgres is not installed: initdb was not found")
    with Postgres() as cluster:
        yield cluster


@pytest.fixture(scope="session")
def mysql(tmp_path_factory):
    """A running MySQL, in which the SQL export is tested."""
    from tests.servers import MySQL

    if MySQL.program() is None:
        pytest.skip("MySQL is not installed: micromamba create -p ./.mysql -c conda-forge mysql-server")
    with MySQL(tmp_path_factory.mktemp("mysql")) as server:
        yield server


@pytest.fixture(scope="session")
def sqlite_server(tmp_path_factory):
    """A server with default settings, shared by all tests, for those to which the database makes no difference."""
    from tests.servers import Server

    with Server(tmp_path_factory.mktemp("sqlite")) as server:
        yield server


@pytest.fixture(scope="session")
def postgres_server(tmp_path_factory, postgres):
    from tests.servers import Server

    with Server(tmp_path_factory.mktemp("postgres"), postgres.new_database()) as server:
        yield server


@pytest.fixture(params=DATABASES)
def server(request):
    """The shared server on each database in turn."""
    return request.getfixturevalue(f"{request.param}_server")


@pytest.fixture
def api(server):
    """A client of the shared server on each database in turn."""
    return server.api


@pytest.fixture(params=DATABASES)
def database_url(request, tmp_path):
    """An empty database of each kind in turn."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'alphatree.db'}"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def start_server(tmp_path):
    """Start a server for this test alone: `start_server(database_url, command=["worker"], job_seconds=1)`.

    With no URL it gets a new SQLite file. With `wait=False` it may not be ready yet.
    """
    from tests.servers import Server

    with ExitStack() as stack:

        def start(database_url=None, wait=True, **options):
            server = Server(tmp_path, database_url, **options).start(wait=False)
            stack.push(server)
            return server.wait_until_ready() if wait else server

        yield start
