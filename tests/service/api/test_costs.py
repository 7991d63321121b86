"""Small requests that stand for much work. Each ends in a cheap answer or a quick refusal, under a cap on memory."""

import gzip
import json
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import psutil
import pytest

from tests.servers import Server, ok, refusal

MB = 10**6


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    through = ["prlimit", f"--data={3000 * MB}"]
    with Server(tmp_path_factory.mktemp("capped"), through=through, cache_bytes="50MB") as server:
        yield server


@pytest.fixture
def api(server):
    yield server.api
    assert server.peak_bytes() < 750 * MB  # An idle server has 320.


def path_of(api, table, **settings):
    return f"/v1/models/{api.grow(table, **{'folds': 0, **settings})['model']['id']}"


def test_the_cache_counts_levels(server, api):
    table = {"x": [0, 1] * 15_000, "who": [f"customer {i:040}" for i in range(30_000)], "y": ["a", "b"] * 15_000}
    dataset_id, sizes = api.upload(table)["id"], []
    for _ in range(16):
        path = path_of(api, dataset_id, features=["x", "who"], max_depth=1, categorical_splits="one_vs_rest")
        ok(api.post(f"{path}/predict", json=[{"x": 1, "who": "nobody"}]))
        sizes.append(psutil.Process(server.process.pid).memory_info().rss)
    assert sizes[-1] - sizes[0] < 60 * MB


def test_one_column_for_a_tree_of_thousands(api):
    path = path_of(api, {**{f"x{j}": [1, 2] for j in range(5000)}, "y": ["a", "b"]})
    tensor = {"name": "x0", "datatype": "FP64", "shape": [190_000], "data": [2] * 190_000}
    for route, content in (
        (f"{path}/predict", "x0\n" + "2\n" * 190_000),
        (f"{path}/evaluate", "x0,y\n" + "2,b\n" * 95_000),
        (f"{path.replace('v1', 'v2')}/infer", json.dumps({"inputs": [tensor]})),
    ):
        assert "rows at a time" in refusal(api.post(route, content=content), 413)
    assert ok(api.post(f"{path}/predict", content="x0\n" + "2\n" * 5000))["predictions"] == ["b"] * 5000


def test_thousands_of_unseen_labels(api):
    path = path_of(api, {"x": [1, 2], "y": ["a", "b"]})
    scores = ok(api.post(f"{path}/evaluate", content="x,y\n" + "".join(f"2,c{i}\n" for i in range(30_000))))
    assert (len(scores["per_class"]), scores["confusion"]["c7"]) == (30_001, {"b": 1})


def test_a_thousand_classes(api):
    x = np.random.default_rng(0).random(4000)
    path = path_of(api, {"x": x.tolist(), "y": [f"c{i % 1000}" for i in range(4000)]})
    depth = refusal(api.get(path), 413).rpartition("max_depth=")[2].rstrip(".")
    assert len(ok(api.get(path, params={"max_depth": min(int(depth), 9)}))["nodes"][0]["probabilities"]) == 1000
    assert "rows at a time" in refusal(api.post(f"{path}/predict", content="x\n" + "1\n" * 100_000), 413)
    packed = gzip.compress(b"x\n" + (b"1" + 150 * b" " + b"\n") * 20_000)
    assert refusal(api.post(f"{path}/predict", content=packed, headers={"Content-Encoding": "gzip"}), 413)


def test_long_labels_and_names(api):
    path = path_of(api, {"x": [1, 2], "y": ["a" * 50_000, "b"]})
    assert "rows at a time" in refusal(api.post(f"{path}/predict", content="x\n" + "1\n" * 30_000), 413)
    path = path_of(api, {"x" * 50_000: [1, 2], "y": ["a", "b"]})
    rows = {"columns": {"x" * 50_000: [1] * 30_000}}
    assert "explanations" in refusal(api.post(f"{path}/predict?explain=true", json=rows), 413)


def test_an_explanation_names_one_level_of_thousands(api):
    table = {"who": [f"person{i}" for i in range(4000)], "y": ["a", "b"] * 2000}
    path = path_of(api, table, features=["who"])
    answer = ok(api.post(f"{path}/predict?explain=true", content="who\n" + "person7\nnobody\n" * 2500))
    assert {each["rule"] for each in answer["explanations"]} == {"who = person7", "who is unseen"}


def test_rows_that_spread_over_a_large_tree_do_not_stall_the_others(api):
    random = np.random.default_rng(0)
    table = pl.DataFrame({name: random.integers(0, 16, 100_000) for name in "abcdy"})
    path = path_of(api, table.write_csv().encode(), algorithm="id3", categorical=list("abcd"))
    ok(api.post(f"{path}/predict", json=[dict.fromkeys("abcd", 1)]))
    with ThreadPoolExecutor(1) as pool:
        start, waits = time.perf_counter(), []
        spread = pool.submit(api.post, f"{path}/predict", json=[dict.fromkeys("abcd")] * 800)
        while not spread.done():
            waits.append(api.get("/health/live").elapsed.total_seconds())
    assert len(ok(spread.result())["predictions"]) == 800
    assert max(waits) < (time.perf_counter() - start) / 2


def test_a_long_page_of_splits_and_one_line_of_thousands_of_levels(api):
    rows = np.arange(200_000)
    table = pl.DataFrame({"a": rows + 0.5, "b": rows % 5000, "y": np.sin(rows)}).write_csv().encode()
    settings = {"features": ["a", "b"], "categorical": ["b"], "categorical_splits": "one_vs_rest"}
    path = f"/v1/trees/{api.grow(table, max_depth=1, folds=0, **settings)['id']}/nodes/0/splits"
    for feature, limit, total in ("a", 10_000, 199_999), ("b", 1, 5000):
        page = ok(api.get(path, params={"feature": feature, "limit": limit}, timeout=60))
        assert (len(page["items"]), page["total"]) == (limit, total)
