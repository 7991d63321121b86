"""Serving speed, beside its yardsticks in one run: `python -m benchmarks.serving [--postgres]`. It needs wrk.

The server has its default settings, so metrics and the request log are on.
"""

import argparse
import csv
import http.client
import itertools
import json
import re
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from fastapi import FastAPI, Request, Response

from alphatree_engine import Column, Data, resolve, train
from benchmarks.service import arrow, running
from benchmarks.timing import median_seconds, show, show_header
from tests.servers import Server, eventually, free_port, ok

NAMES = [f"x{index}" for index in range(20)]
SIZES = 1, 10, 100, 1000
JSON, CSV, ARROW = "application/json", "text/csv", "application/vnd.apache.arrow.stream"

bare = FastAPI()


@bare.post("/predict")
async def parse_and_do_nothing(request: Request) -> Response:
    await request.json()
    return Response(b"{}", media_type=JSON)


@bare.post("/predict.csv")
async def parse_csv_and_do_nothing(request: Request) -> Response:
    _, *lines = csv.reader((await request.body()).decode().splitlines())
    [list(map(float, line)) for line in lines]
    return Response(b"\n", media_type=CSV)


def table(n_rows: int, seed: int) -> pl.DataFrame:
    """Twenty numbers, and two classes that depend noisily on five of them."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(n_rows, len(NAMES)))
    score = x[:, 0] + x[:, 1] * x[:, 2] + np.sin(3 * x[:, 3]) - x[:, 4] ** 2 / 2 + random.normal(size=n_rows)
    return pl.DataFrame(x, schema=NAMES, orient="row").with_columns(y=pl.Series(score > 0))


def post(server: Server, path: str, body: bytes, accept: str = JSON) -> bytes:
    """The standard library's client, which adds the least time of its own."""
    with closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
        connection.request("POST", path, body, {"Accept": accept})
        response = connection.getresponse()
        content = response.read()
    assert response.status < 300, content
    return content


def load(
    url: str, body: str, seconds: int, connections: int = 16, queries: Sequence[str] = ("",)
) -> tuple[float, float]:
    """Requests a second, and the 99th percentile in milliseconds. Each request has the next of the queries."""
    path, media_type = "/" + url.split("/", 3)[3], JSON if body.startswith("{") else CSV
    script = f"""
        local requests, next = {{}}, 0
        function init()
            for index, query in ipairs({{{", ".join(map(repr, queries))}}}) do
                local headers = {{["Content-Type"] = "{media_type}", ["Accept"] = "{media_type}"}}
                requests[index] = wrk.format("POST", "{path}" .. query, headers, [==[{body}]==])
            end
        end
        function request() next = next % #requests + 1; return requests[next] end
        function done(_, latency) print("p99 " .. latency:percentile(99)) end
    """
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as file:
        file.write(script)
        file.flush()
        command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "-s", file.name, url]
        report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "Non-2xx" not in report, report
    assert "Socket errors" not in report, report
    return float(re.findall(r"Requests/sec:\s*(\S+)", report)[0]), float(re.findall(r"p99 (\S+)", report)[0]) / 1000


@contextmanager
def bare_server() -> Iterator[str]:
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", "benchmarks.serving:bare", f"--port={port}", "--log-level=warning"]

    def listens() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command, cwd=Path(__file__).parents[1]) as process:
        try:
            eventually(listens)
            yield f"http://127.0.0.1:{port}/predict"
        finally:
            process.terminate()


def small_requests(server: Server, tree: dict[str, Any], seconds: int, rounds: int) -> None:
    """Every form of request, at every size, as a share of what the bare route does with the same body."""
    model, by_tree = f"models/{tree['model']['id']}", f"{server.url}/v1/trees/{tree['id']}/predict"
    alphas = [f"?alpha={alpha}" for alpha in np.geomspace(0.1, 100, 1000)]
    forms = {
        "JSON": (f"{server.url}/v1/{model}/predict", as_rows, [""]),
        "JSON, 1,000 different α": (by_tree, as_rows, alphas),
        "JSON with `explain`": (by_tree, as_rows, ["?explain=true"]),
        "`/v2`": (f"{server.url}/v2/{model}/infer", as_tensors, [""]),
        "CSV in and out": (by_tree, pl.DataFrame.write_csv, [""]),
        "CSV with `keep`": (by_tree, lambda frame: frame.with_row_index("id").write_csv(), ["?keep=id"]),
    }
    show_header("Requests a second", *(f"{n_rows:,} row{'s' * (n_rows > 1)}" for n_rows in SIZES))
    with bare_server() as bare_url:
        for label, (url, write, queries) in forms.items():
            cells, urls = [], (url, bare_url + ".csv" * label.startswith("CSV"))
            for n_rows in SIZES:
                body = write(table(n_rows, seed=4).drop("y"))
                post(server, url.removeprefix(server.url), body.encode())
                rates = [[load(each, body, seconds, 16, queries)[0] for each in urls] for _ in range(rounds)]
                rate, bare_rate = np.median(rates, axis=0)
                cells.append(f"{rate:,.0f} ({rate / bare_rate:.0%})")
            show(label, *cells)


def as_rows(frame: pl.DataFrame) -> str:
    return json.dumps({"rows": frame.to_dicts()})


def as_tensors(frame: pl.DataFrame) -> str:
    inputs = [{"name": each.name, "datatype": "FP64", "shape": [len(each)], "data": each.to_list()} for each in frame]
    return json.dumps({"inputs": inputs})


def million_rows(server: Server, tree: dict[str, Any], training: pl.DataFrame) -> None:
    from sklearn.tree import DecisionTreeClassifier

    rows = table(1_000_000, seed=1).drop("y")
    body, values = arrow(rows), rows.to_numpy(order="c")
    peer = DecisionTreeClassifier(random_state=0).fit(training.drop("y").to_numpy(), training["y"].to_numpy())
    path = f"/v1/trees/{tree['id']}/predict?select=grown"
    assert pl.read_ipc_stream(post(server, path, body, ARROW)).height == len(rows)
    ours = median_seconds(lambda: post(server, path, body, ARROW), 5)
    theirs = median_seconds(lambda: peer.predict_proba(values), 5)
    yardstick = f"scikit-learn's predict_proba: {theirs:.3f} s"
    show("A million rows, Arrow in and out", f"{ours:.3f} s", yardstick, f"{ours / theirs:.2f}×", "≤ 2×")


def kept_ids(server: Server, tree: dict[str, Any]) -> None:
    rows = table(1_000_000, seed=1).drop("y").with_row_index("id").with_columns(id=pl.format("c{}", "id"))
    body, path = arrow(rows), f"/v1/trees/{tree['id']}/predict"
    kept, plain = (median_seconds(partial(post, server, path + query, body, CSV), 3, 5) for query in ("?keep=id", ""))
    show("A million rows to CSV, with `keep`", f"{kept:.2f} s", f"without: {plain:.2f} s", f"{kept / plain:.2f}×", "")


def alias_moves(server: Server, tree: dict[str, Any]) -> None:
    api, path, steps = server.api, "/v1/aliases/nightly", itertools.cycle(range(2))

    def move() -> None:
        ok(api.put(path, json={"model_id": f"{tree['id']}.{next(steps)}", "features": "all"}))

    first = median_seconds(move, 10) * 1000
    later = median_seconds(move, 500, 10) * 1000
    history = median_seconds(lambda: ok(api.get(f"{path}/history")), 10) * 1000
    show("Moving an alias", f"{first:.1f} ms", f"500 more moves: {later:.1f} ms", f"history: {history:.1f} ms", "")


def small_job(server: Server) -> None:
    """All that the service adds is counted: HTTP, checks, the queue, loading and storing."""
    frame = table(200, seed=2)
    request = json.dumps({"dataset_id": server.api.upload(arrow(frame))["id"], "target": "y"}).encode()
    target = Column("y", "boolean", (False, True))
    data = Data(frame.drop("y").to_numpy(), tuple(map(Column, NAMES)), frame["y"].to_numpy().astype(float), target)
    ours = median_seconds(lambda: post(server, "/v1/trees", request), 30) * 1000
    engine = median_seconds(lambda: train(data, resolve(data)), 30) * 1000
    show(
        "A tree on 200 rows",
        f"{ours:.1f} ms",
        f"the engine alone: {engine:.1f} ms",
        f"+{ours - engine:.1f} ms",
        "≤ 50 ms",
    )


def while_training(server: Server, tree: dict[str, Any], row: str, seconds: int) -> None:
    api, url = server.api, f"{server.url}/v1/trees/{tree['id']}/predict"
    idle = load(url, row, seconds, 4)[1]
    job = ok(api.submit(arrow(table(1_000_000, seed=3)), folds=100))
    eventually(lambda: api.tree(job)["status"] == "running")
    busy = load(url, row, 3 * seconds, 4)[1]
    ok(api.post(f"/v1/trees/{job['id']}/cancel"))  # This is refused unless the job ran all that time.
    show("One row while a large job trains, p99", f"{busy:.2f} ms", f"idle: {idle:.2f} ms", f"{busy:.2f} ms", "< 25 ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true", help="start a Postgres and use it in place of SQLite")
    parser.add_argument("--seconds", type=int, default=1, help="the length of each run of wrk")
    parser.add_argument("--rounds", type=int, default=3, help="the runs of wrk of which the median is taken")
    parser.add_argument("--rows", type=int, default=100_000, help="the rows on which the served tree is grown")
    options = parser.parse_args()
    with running(options.postgres) as server:
        training = table(options.rows, seed=0)
        tree = server.api.grow(arrow(training), folds=0)
        small_requests(server, tree, options.seconds, options.rounds)
        show_header("Case", "alphatree", "Yardstick", "Result", "Aim")
        small_job(server)
        million_rows(server, tree, training)
        kept_ids(server, tree)
        alias_moves(server, tree)
        while_training(server, tree, as_rows(training.drop("y").head(1)), 3 * options.seconds)


if __name__ == "__main__":
    main()
