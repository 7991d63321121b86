"""Clients that send too much, stay silent, compress, or leave."""

import gzip
import json
import resource
import socket
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import psutil
import pytest

from tests.servers import Server, eventually, is_gone, ok, refusal
from tests.service.samples import FRUIT, KEEP, noise, submit_long_job


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    """It starts as on many machines, with leave for 1,024 files, and with a TMPDIR too long to hold a socket."""
    (temporary := tmp_path_factory.mktemp("strict") / ("long" * 30)).mkdir()
    through = ["prlimit", "--nofile=1024:4096", "env", f"TMPDIR={temporary}"]
    with Server(temporary.parent, through=through, client_seconds=1, jobs=1, helpers=1) as server:
        ok(server.api.put("/v1/aliases/fruit", json={"model_id": server.api.grow(FRUIT)["model"]["id"]}))
        yield server


def connect(server, start=""):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=5)
    connection.sendall(start.encode())
    return connection


def head(line, length=0):
    return f"{line} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n"


@contextmanager
def frozen_children(server):
    children = server.children()
    for child in children:
        child.suspend()
    yield children
    for child in children:
        with suppress(psutil.NoSuchProcess):
            child.resume()


def test_huge_headers_are_refused_unread(strict):
    before = strict.peak_bytes()
    with connect(strict, "GET /health/live HTTP/1.1\r\nHost: localhost\r\nX-Pad: ") as connection:
        with suppress(ConnectionError):
            connection.sendall(b"a" * 50_000_000)
        assert connection.recv(100).startswith(b"HTTP/1.1 431")
    assert strict.peak_bytes() < before + 10_000_000


def test_silent_connections_keep_nobody_out_and_are_closed(strict):
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    with ExitStack() as stack:
        silent = [stack.enter_context(connect(strict, start)) for start in ["", "GET / HTTP/1.1\r\n"] * 550]
        with connect(strict, head("GET /v1/aliases")) as connection:
            assert connection.recv(100).startswith(b"HTTP/1.1 200")
        assert {connection.recv(100) for connection in silent} == {b""}


@pytest.mark.parametrize("path", ["/v1/datasets", "/v1/trees", "/v1/models/fruit/predict"])
def test_a_body_that_trickles_is_given_up(strict, path):
    with connect(strict, head(f"POST {path}", 1000)) as connection:
        for _ in range(3):
            connection.sendall(b" ")
            time.sleep(0.3)
        connection.settimeout(0.6)
        assert connection.recv(100).startswith(b"HTTP/1.1 408")


@pytest.mark.parametrize(("encoding", "pack"), [("gzip", gzip.compress), ("deflate", zlib.compress)])
def test_compressed_bodies(strict, encoding, pack):
    def post(path, content, encoding=encoding):
        return strict.api.post(path, content=content, headers={"Content-Encoding": encoding})

    table = noise(20_000)
    dataset = ok(post("/v1/datasets", pack(table[:999]) + pack(table[999:])))
    assert dataset["n_rows"] == 20_000
    assert ok(
        post("/v1/trees", pack(json.dumps({"dataset_id": dataset["id"], "target": "y", "max_depth": 1}).encode()))
    )
    path, rows = "/v1/models/fruit/predict", json.dumps([KEEP]).encode()
    assert ok(post(path, pack(rows)))["predictions"] == ["keep"]
    for broken in rows, pack(rows)[:-6], b"":
        assert "Content-Encoding" in refusal(post(path, broken), 400)
    assert "gzip" in refusal(post(path, rows, "br"), 415)
    assert "unpacks" in refusal(post(path, pack(bytes(2**25))), 413)


def test_a_helper_stops_when_its_client_leaves(strict):
    api = strict.api
    tree, request = api.grow(FRUIT), json.dumps({"method": "pessimistic"})
    for start in (
        head(f"GET /v1/trees/{tree['id']}/nodes/0/splits"),
        head(f"POST /v1/trees/{tree['id']}/prune", len(request)) + request,
        head("POST /v1/models/fruit/predict", 2 * 10**6) + json.dumps([KEEP]).ljust(2 * 10**6),
    ):
        with frozen_children(strict) as children:
            with connect(strict, start), connect(strict, start):
                time.sleep(0.3)
            eventually(lambda children=children: any(map(is_gone, children)), seconds=3)
        assert api.get("/v1/models/fruit/export", timeout=5).status_code == 200


def test_waiting_ends_when_its_client_leaves(strict):
    def n_ended():
        lines = strict.api.get("/metrics").text.splitlines()
        return sum(
            float(line.split()[-1]) for line in lines if 'count{method="GET",route="/v1/trees/{tree_id}"' in line
        )

    path, before = f"/v1/trees/{submit_long_job(strict.api)['id']}", n_ended()
    with ExitStack() as stack:
        for _ in range(100):
            stack.enter_context(connect(strict, head(f"GET {path}?wait=600")))
        time.sleep(0.5)
        assert n_ended() == before
    eventually(lambda: n_ended() == before + 100, seconds=5)
    ok(strict.api.post(f"{path}/cancel"))


def test_a_large_request_keeps_its_model_though_that_is_deleted_meanwhile(strict):
    api, rows = strict.api, json.dumps([KEEP] * 50_000)
    old, new = api.grow(FRUIT), api.grow(FRUIT)
    ok(api.put("/v1/aliases/moving", json={"model_id": old["model"]["id"]}))
    with ThreadPoolExecutor(1) as pool:
        with frozen_children(strict):
            answer = pool.submit(api.post, "/v1/models/moving/predict", content=rows)
            time.sleep(0.3)
            ok(api.put("/v1/aliases/moving", json={"model_id": new["model"]["id"]}))
            ok(api.delete(f"/v1/trees/{old['id']}?force=true"))
        assert ok(answer.result())["model_id"] == old["model"]["id"]
