from xml.etree import ElementTree

import pytest
from sqlalchemy import text

from alphatree_service.database.connections import Database
from tests.servers import ok, refusal
from tests.service.samples import FRUIT, STAIRS, noise


def test_a_ready_tree_shows_what_was_decided(api):
    response = api.submit([*FRUIT, {"size": 1, "colour": "red", "y": None}], wait=30)
    tree = ok(response)
    assert (response.status_code, tree["status"], tree["progress"]) == (201, "ready", 1)
    assert (tree["features"], tree["classes"]) == (["size", "colour"], ["drop", "keep"])
    assert (tree["n_rows"], tree["n_rows_left_out"]) == (60, 1)
    assert {"target": "y", "task": "classification", "criterion": "gini", "folds": 10}.items() <= tree["params"].items()
    assert ok(api.get(response.headers["location"])) == tree
    assert ok(api.get("/v1/trees", params={"dataset_id": tree["dataset_id"]})) == {"items": [tree], "total": 1}
    model = ok(api.get(f"/v1/models/{tree['model']['id']}"))
    assert model == {**tree["model"], "nodes": model["nodes"]}


def test_without_waiting_it_is_accepted_and_then_ready(api):
    response = api.submit(FRUIT, wait=0)
    assert (response.status_code, response.json()["status"], response.json()["model"]) == (202, "queued", None)
    assert api.tree(response.json(), wait=30)["status"] == "ready"


def test_every_printed_value_selects_its_own_step(api):
    path = f"/v1/trees/{api.grow(STAIRS, folds=0)['id']}"
    steps = ok(api.get(f"{path}/sequence"))["items"]
    assert [step["n_leaves"] for step in steps] == [6, 5, 4, 3, 2, 1]
    assert ok(api.get(f"{path}/sequence", params={"offset": 4, "limit": 1})) == {"items": steps[4:5], "total": 6}
    assert ok(api.get(f"{path}/sequence", params={"offset": 9}))["items"] == []
    for step in steps:
        for name, field in [
            *((name, name) for name in ("alpha", "ccp_alpha", "cp", "step")),
            ("max_leaves", "n_leaves"),
        ]:
            assert ok(api.get(f"{path}/model", params={name: step[field]}))["id"] == step["model_id"]
    grown = ok(api.get(f"{path}/model", params={"select": "grown", "max_depth": 1}))
    assert len(grown["nodes"]) == 3
    assert ok(api.get(f"/v1/models/{grown['id']}", params={"max_depth": 1})) == grown


def test_sql_reads_one_row_for_each_subtree_until_the_tree_is_deleted(server):
    api, database = server.api, Database(server.database_url)
    tree = api.grow(noise(50_000, 2), folds=2)
    with database.read() as session:
        query = "SELECT blob_id, step, alpha, n_leaves, error FROM trees JOIN steps USING (blob_id) WHERE id = :id"
        rows = session.execute(text(f"{query} ORDER BY step"), {"id": tree["id"]}).all()
    assert len(rows) == tree["n_steps"] > 25_000
    last = ok(api.get(f"/v1/trees/{tree['id']}/sequence", params={"offset": len(rows) - 100}))["items"]
    assert [row[1:] for row in rows[-100:]] == [(s["step"], s["alpha"], s["n_leaves"], s["error"]) for s in last]

    ok(api.delete(f"/v1/trees/{tree['id']}"))
    with database.read() as session:
        for table in ("steps", "chunks"):
            assert not session.scalar(text(f"SELECT count(*) FROM {table} WHERE blob_id = :id"), {"id": rows[0][0]})
    database.engine.dispose()


def test_a_deleted_tree_takes_its_models_along(api):
    tree = api.grow(FRUIT)
    pruned = ok(api.post(f"/v1/trees/{tree['id']}/prune", json={"method": "pessimistic"}))
    api.predict(pruned["id"], FRUIT[:1])
    ok(api.delete(f"/v1/trees/{tree['id']}"))
    for model in (pruned, tree["model"]):
        assert refusal(api.post(f"/v1/models/{model['id']}/predict", json=FRUIT[:1]), 404)
    assert refusal(api.post(f"/v1/trees/{tree['id']}/prune", json={"method": "pessimistic"}), 404)


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"target": "why"}, "why"),
        ({"max_dept": 2}, "max_depth"),
        ({"max_depth": -1}, "max_depth"),
        ({"max_depth": "2"}, "max_depth"),
        ({"algorithm": "c50"}, "c45"),
        ({"features": ["sise"]}, "size"),
        ({"folds": 5, "fold_column": "size"}, "fold_column"),
        ({"class_weights": {"kep": 2}}, "kep"),
        ({"algorithm": "id3", "missing": "surrogate"}, "surrogate"),
    ],
)
def test_a_bad_request_is_refused_before_it_is_queued(sqlite_server, fields, named):
    api = sqlite_server.api
    dataset_id = api.upload(FRUIT)["id"]
    assert named in refusal(api.submit(dataset_id, **fields))
    assert ok(api.get("/v1/trees", params={"dataset_id": dataset_id}))["total"] == 0


def test_a_validation_set_is_checked_at_once(api):
    assert "colour" in refusal(api.submit(FRUIT, validation_dataset_id=api.upload({"size": [1], "y": ["drop"]})["id"]))
    assert "nothing" in refusal(api.submit(FRUIT, validation_dataset_id="nothing"), 404)
    assert api.grow(FRUIT, validation_dataset_id=api.upload(FRUIT)["id"])["model"]["error_rate"] == 0


def test_splits_of_a_node(api):
    path = f"/v1/trees/{api.grow(FRUIT)['id']}/nodes"
    splits = ok(api.get(f"{path}/0/splits"))["items"]
    assert [(split["feature"], split["chosen"]) for split in splits] == [("size", True), ("colour", False)]
    assert ok(api.get(f"{path}/0/splits", params={"feature": "size", "limit": 2}))["total"] == 9
    assert "99" in refusal(api.get(f"{path}/99/splits"))


def test_the_plot_is_an_inert_picture(sqlite_server):
    response = sqlite_server.api.get(f"/v1/trees/{sqlite_server.api.grow(FRUIT)['id']}/plot")
    assert ElementTree.fromstring(response.content).tag.endswith("svg")
    assert "default-src 'none'" in response.headers["content-security-policy"]


def test_excluding_a_column_keeps_the_other_defaults(sqlite_server):
    api, rows = sqlite_server.api, [{"id": i, **row} for i, row in enumerate(FRUIT)]
    tree = api.grow(rows, exclude=["size"])
    assert (tree["features"], [each["column"] for each in tree["ignored"]]) == (["colour"], ["id"])
    assert "'size'" in refusal(api.submit(rows, exclude=["szie"]))
    assert "exclude" in refusal(api.submit(rows, exclude=["size"], features=["size"]))


def test_a_distilled_tree_shows_its_teachers_error(api):
    tree = api.grow(FRUIT, algorithm="distilled", max_leaves=4, folds=2)
    assert api.tree(tree)["ensemble_error"] == tree["ensemble_error"] > 0
    assert api.predict(tree["model"]["id"], FRUIT)["predictions"] == [row["y"] for row in FRUIT]
    assert api.grow(FRUIT)["ensemble_error"] is None
