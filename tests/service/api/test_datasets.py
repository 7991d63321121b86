import gzip
import io

import polars as pl
import psutil
import pytest

from tests.servers import eventually, ok, refusal
from tests.service.samples import FRUIT, noise

CSV = b"size,colour\n1.5,red\n,green\n3.5,red\n"
ROWS = [{"size": 1.5, "colour": "red"}, {"size": None, "colour": "green"}, {"size": 3.5, "colour": "red"}]


def parquet():
    pl.DataFrame(ROWS).write_parquet(content := io.BytesIO())
    return content.getvalue()


BODIES = {
    "multipart": {"files": {"file": ("fruit.csv", CSV)}},
    "as curl --data-binary": {"content": CSV, "headers": {"Content-Type": "application/x-www-form-urlencoded"}},
    "gzip": {"content": gzip.compress(CSV)},
    "parquet, read in a helper": {"content": parquet()},
    "bare rows": {"json": ROWS},
}


@pytest.mark.parametrize("form", BODIES)
def test_each_kind_of_body_stores_the_same_rows(api, form):
    response = api.post("/v1/datasets", **BODIES[form])
    assert response.status_code == 201, response.text
    assert ok(api.get(response.headers["location"] + "/rows")) == {"items": ROWS, "total": 3}


def test_a_dataset_is_described_listed_and_deleted(api):
    dataset = ok(api.post("/v1/datasets", files={"file": ("果.csv", CSV)}))
    path = f"/v1/datasets/{dataset['id']}"
    assert dataset["name"] == "果.csv"
    assert dataset["columns"][0] == {"name": "size", "type": "number", "n_missing": 1, "n_distinct": 2}
    assert ok(api.get(path)) == dataset
    assert ok(api.get("/v1/datasets", params={"limit": 1}))["items"] == [dataset]
    assert api.delete(path).status_code == 204
    assert dataset["id"] in refusal(api.get(path), 404)
    assert dataset["id"] in refusal(api.delete(path), 404)


def test_overrides_reach_the_reader(api):
    dataset = api.upload(b"zip,n\n1000,-9\n2000,3\n", types="zip:text", missing="-9", name="codes")
    assert dataset["name"] == "codes"
    assert ok(api.get(f"/v1/datasets/{dataset['id']}/rows"))["items"][0] == {"zip": "1000", "n": None}


def test_a_table_of_many_transactions_is_paged(api):
    content = noise(300_000)
    dataset = ok(api.post("/v1/datasets", files={"file": ("large.csv", content)}))
    page = ok(api.get(f"/v1/datasets/{dataset['id']}/rows", params={"offset": 299_998}))
    assert page == {"items": pl.read_csv(content).tail(2).to_dicts(), "total": 300_000}


def test_a_form_must_hold_just_the_file(api):
    assert "'data'" in refusal(api.post("/v1/datasets", files={"data": ("a.csv", CSV)}))
    assert "query" in refusal(api.post("/v1/datasets", files={"file": ("a.csv", CSV)}, data={"decimal": ","}))
    broken = api.post("/v1/datasets", content=b"nonsense", headers={"Content-Type": "multipart/form-data; boundary=x"})
    assert refusal(broken, 400)


def test_a_tree_outlives_its_dataset(api):
    tree = api.grow(FRUIT, algorithm="c45")
    ok(api.delete(f"/v1/datasets/{tree['dataset_id']}"))
    path = f"/v1/trees/{tree['id']}"
    assert api.predict(tree["model"]["id"], FRUIT)["predictions"] == [row["y"] for row in FRUIT]
    assert tree["dataset_id"] in refusal(api.get(f"{path}/nodes/0/splits"), 409)
    assert "subtree_raising" in refusal(api.post(f"{path}/prune", json={"method": "error_based"}), 409)
    assert ok(api.post(f"{path}/prune", json={"method": "error_based", "subtree_raising": False}))["n_leaves"] == 3


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="Only Linux limits the files of a running process")
def test_an_upload_with_no_room_is_a_507_and_leaves_nothing(start_server, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    server, content = start_server(), noise(60_000)
    api, unlimited = server.api, psutil.RLIM_INFINITY
    receiver, storers = [psutil.Process(server.process.pid)], server.children()
    for processes in (receiver, storers):
        for process in processes:
            process.rlimit(psutil.RLIMIT_FSIZE, (3_000_000, unlimited))
        assert "disk is full" in refusal(api.post("/v1/datasets", content=content), 507)
        for process in processes:
            process.rlimit(psutil.RLIMIT_FSIZE, (unlimited, unlimited))
    assert ok(api.get("/v1/datasets"))["total"] == 0
    eventually(lambda: not list(tmp_path.glob("alphatree-upload-*")))
    assert api.upload(FRUIT)["n_rows"] == 60


def test_a_broken_form_for_prediction_is_a_400(sqlite_server):
    tree, headers = sqlite_server.api.grow(noise(30)), {"Content-Type": "multipart/form-data; boundary=x"}
    response = sqlite_server.api.post(f"/v1/trees/{tree['id']}/predict", content=b"--x\r\n[]--x--\r\n", headers=headers)
    assert "multipart" in refusal(response, 400)
