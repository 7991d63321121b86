from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select

from alphatree_engine import split
from alphatree_service.database.connections import Database
from alphatree_service.database.rows import ChunkRow
from tests.servers import ok, refusal

ROWS = [{"zip": f"{i * 7 % 12:02}", "x": i, "y": "ab"[i % 3 == 0]} for i in range(60)]


def rows(api, dataset):
    return ok(api.get(f"/v1/datasets/{dataset['id']}/rows"))["items"]


def concat(api, *datasets, **fields):
    return api.post("/v1/datasets/concat", json={"dataset_ids": [each["id"] for each in datasets], **fields})


@pytest.mark.parametrize("key", [{}, {"stratify": "y"}, {"group_column": "zip"}, {"time_column": "x"}])
def test_a_split_is_that_of_python(sqlite_server, key):
    api = sqlite_server.api
    sides = ok(api.post(f"/v1/datasets/{api.upload(ROWS, name='all')['id']}/split", json={"test_share": 0.3, **key}))
    assert (rows(api, sides["train"]), rows(api, sides["test"])) == split(ROWS, 0.3, **key)
    assert sides["test"]["name"] == "all (test)"


def test_joined_rows_outlive_their_parts_and_go_with_the_last_holder(server):
    api, database = server.api, Database(server.database_url)

    def n_chunks():
        with database.read() as session:
            return session.scalar(select(func.count()).select_from(ChunkRow))

    before, parts = n_chunks(), [api.upload(ROWS[i : i + 20]) for i in (0, 20, 40)]
    stored, two = n_chunks(), ok(concat(api, *parts[:2]))
    three = ok(concat(api, two, parts[2]))
    assert "twice" in refusal(concat(api, three, parts[0]))
    for dataset in parts:
        assert api.delete(f"/v1/datasets/{dataset['id']}").status_code == 204
    assert (n_chunks(), rows(api, three), rows(api, two)) == (stored, ROWS, ROWS[:40])
    with ThreadPoolExecutor() as pool:
        assert {
            each.status_code for each in pool.map(api.delete, (f"/v1/datasets/{d['id']}" for d in (two, three)))
        } == {204}
    assert n_chunks() == before
    database.engine.dispose()


def test_a_joined_dataset_grows_the_tree_of_one_upload(sqlite_server):
    api = sqlite_server.api
    joined = ok(concat(api, api.upload(ROWS[:25]), api.upload(ROWS[25:])))
    trees = [api.grow(dataset["id"], features=["zip", "x"]) for dataset in (joined, api.upload(ROWS))]
    assert len({(tree["model"]["n_leaves"], tree["model"]["error"]) for tree in trees}) == 1


def test_a_lacking_column_is_refused_with_its_fix(sqlite_server):
    api = sqlite_server.api
    parts = api.upload(b"a,b\n1,x\n"), api.upload(b"a\n2\n")
    problem = concat(api, *parts).json()
    assert f"{parts[1]['id']} lacks the column 'b'" in problem["detail"]
    assert rows(api, ok(concat(api, *parts, **problem["fixes"][0]))) == [{"a": 1, "b": "x"}, {"a": 2, "b": None}]
    assert "nothing" in refusal(concat(api, parts[0], {"id": "nothing"}), 404)
