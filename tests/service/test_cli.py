"""What the command says when it cannot start."""

import socket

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
    ],
    ids=["bad number", "other database", "a folder"],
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
