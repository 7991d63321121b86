"""What the command says when it cannot start."""

import socket
import subprocess
import sys

import pytest

from tests.servers import Server


def failure(server):
    assert server.start(wait=False).process.wait(60) == 1
    server.api.close()
    assert "Traceback" not in server.log()
    return server.log()


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"max_rows": "many"}, "ALPHATREE_MAX_ROWS"),
        ({"database_url": "mysql://me:secret@localhost/trees"}, "postgresql://"),
        ({"database_url": "sqlite:///.."}, "ALPHATREE_DATABASE_URL"),
        ({"alias_keys": "secret="}, "ALIAS=KEY"),
    ],
    ids=["bad number", "other database", "a folder", "a key without an alias"],
)
def test_a_bad_setting_is_named(tmp_path, settings, named):
    message = failure(Server(tmp_path, **settings))
    assert named in message
    assert "secret" not in message


def test_a_database_that_does_not_exist(tmp_path, postgres):
    url = postgres.new_database().replace("postgres@", "postgres:secret@") + "_absent"
    message = failure(Server(tmp_path, url, command=["worker"]))
    assert "does not exist" in message
    assert "secret" not in message


def test_a_port_in_use(tmp_path):
    server = Server(tmp_path)
    with socket.create_server(("127.0.0.1", server.port)):
        assert "--port" in failure(server)


def pretending(folder, statements):
    """What makes a new Python run some statements first."""
    (folder / "sitecustomize.py").write_text(statements)
    return ["env", f"PYTHONPATH={folder}"]


def test_an_old_sqlite(tmp_path):
    old = pretending(tmp_path, "import sqlite3; sqlite3.sqlite_version_info = 3, 31, 1")
    assert "3.35 or later" in failure(Server(tmp_path, through=old))


@pytest.mark.parametrize(("argument", "status"), [("--help", 0), ("serve", 1)])
def test_windows_is_told_what_is_supported(tmp_path, argument, status):
    windows = pretending(tmp_path, "import sys, typer.rich_utils; sys.platform = 'win32'; sys.modules['fcntl'] = None")
    command = [*windows, sys.executable, "-m", "alphatree_service", argument]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, "WSL" in result.stdout + result.stderr) == (status, True)
