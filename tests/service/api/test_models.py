import io
import json
import re

import polars as pl
import pytest

from tests.servers import ok, refusal
from tests.service.samples import DROP, FRUIT, KEEP, STAIRS, noise

ARROW = "application/vnd.apache.arrow.stream"


@pytest.fixture
def tree(api):
    return api.grow(FRUIT, shrinkage=0)


def test_every_way_to_send_rows_gets_the_same_answer(api, tree):
    path, rows = f"/v1/models/{tree['model']['id']}/predict", [KEEP, DROP]
    expected = {
        "model_id": tree["model"]["id"],
        "predictions": ["keep", "drop"],
        "classes": ["drop", "keep"],
        "probabilities": [[0, 1], [1, 0]],
        "warnings": [],
    }
    frame = pl.DataFrame(rows)
    bodies = [
        {"json": {"rows": rows}},  # It loads the tree.
        {"json": {"rows": rows}},
        {"content": json.dumps(rows) + " " * 100_000},  # For a thread.
        {"content": json.dumps(rows) + " " * 2_000_000},  # For a helper.
        {"json": {"columns": frame.to_dict(as_series=False)}},
        {"content": frame.write_csv()},
        {"files": {"file": ("rows.arrow", frame.write_ipc_stream(None).getvalue())}},
        {"json": {"dataset_id": api.upload(rows)["id"]}},
    ]
    for body in bodies:
        assert ok(api.post(path, **body)) == expected, body
        assert ok(api.post(f"/v1/trees/{tree['id']}/predict", **body)) == expected, body


def test_predictions_follow_selectors(api):
    path = f"/v1/trees/{api.grow(STAIRS, folds=0)['id']}/predict"
    for query, expected in [("", 24.25), ("alpha=10", 22.25), ("max_leaves=3", 22.25), ("select=grown", 24.25)]:
        assert ok(api.post(f"{path}?{query}", json=[{"x": 6}]))["predictions"] == [expected]
    for query in ("alpha=-1", "alpha=nan", "alpha=", "alhpa=1", "alpha=1&alpha=2", "alpha=1&cp=1", "select=best"):
        assert refusal(api.post(f"{path}?{query}", json=[{"x": 6}]))
    assert "x" in refusal(api.post(path, json=[{"z": 6}]))


@pytest.mark.parametrize(
    ("classes", "cells"),
    [([False, True], "false true"), ([0, 1], "0 1"), (["+", "=1"], "+ '=1"), (["a,b", 'c"'], '"a,b" "c"""')],
)
def test_classes_in_a_csv_answer(sqlite_server, classes, cells):
    api, csv = sqlite_server.api, {"Accept": "text/csv"}
    path = f"/v1/trees/{api.grow({'x': [1, 2], 'y': classes}, task='classification', folds=0)['id']}/predict"
    header, *lines = api.post(path, content="x\n1\n2\n", headers=csv).text.splitlines()
    assert [line.rsplit(",", 2)[0] for line in lines] == cells.split()
    assert api.post(path, content="x\n", headers=csv).text == f"{header}\n"


def test_answers_as_tables(api, tree):
    path, rows = f"/v1/models/{tree['model']['id']}/predict", [KEEP, {"size": 1, "colour": "紫"}]
    as_csv = api.post(path, json=rows, headers={"Accept": "application/json;q=0.5, text/csv"})
    as_arrow = api.post(path, json=rows, headers={"Accept": ARROW})
    assert pl.read_csv(as_csv.content)["prediction"].to_list() == ["keep", "drop"]
    assert pl.read_ipc_stream(io.BytesIO(as_arrow.content))["prediction"].to_list() == ["keep", "drop"]
    assert as_arrow.headers["alphatree-model-id"] == tree["model"]["id"]
    assert "紫" in json.loads(as_csv.headers["alphatree-warnings"])[0]


def test_a_large_file_is_answered_row_for_row(api):
    content = noise(20_000)
    path = f"/v1/trees/{api.grow(content, folds=0)['id']}/predict?select=grown"
    assert ok(api.post(path, content=content))["predictions"] == pytest.approx(pl.read_csv(content)["y"].to_list())


def test_explanations(api, tree):
    (explanation,) = api.predict(tree["model"]["id"], [KEEP], explain=True)["explanations"]
    assert "red" in explanation["rule"]
    table = api.post(f"/v1/trees/{tree['id']}/predict?explain=true", json=[KEEP], headers={"Accept": "text/csv"})
    assert pl.read_csv(table.content).select("leaf", "rule").to_dicts() == [explanation]


def test_evaluate(api, tree):
    path = f"/v1/models/{tree['model']['id']}/evaluate"
    scores = ok(api.post(path, json=[{**KEEP, "y": "keep"}, {**DROP, "y": "keep"}]))
    assert (scores["accuracy"], scores["confusion"]["keep"]) == (0.5, {"drop": 1, "keep": 1})
    assert ok(api.post(path, json={"dataset_id": tree["dataset_id"]}))["accuracy"] == 1
    assert "'y'" in refusal(api.post(path, json=[KEEP]))


@pytest.mark.parametrize("method", ["bottom_up", "reduced_error", "pessimistic", "error_based"])
def test_a_pruned_model_is_stored_once_and_can_be_deleted(api, tree, method):
    fields = {"bottom_up": {"alpha": 1}, "reduced_error": {"validation_dataset_id": tree["dataset_id"]}}.get(method, {})
    first, again = (ok(api.post(f"/v1/trees/{tree['id']}/prune", json={"method": method, **fields})) for _ in "12")
    path = f"/v1/models/{first['id']}"
    assert first == again == ok(api.get(path))
    assert (first["method"], first["tree_id"]) == (method, tree["id"])
    assert ok(api.get("/v1/models?limit=1"))["items"] == [{key: first[key] for key in first if key != "nodes"}]
    assert api.predict(first["id"], [KEEP, DROP])["predictions"] == ["keep", "drop"]
    ok(api.delete(path))
    assert refusal(api.get(path), 404)


def test_a_step_is_listed_only_once_it_is_pruned_to(api, tree):
    def listed():
        return [model["id"] for model in ok(api.get("/v1/models?limit=1"))["items"]]

    root = ok(api.get(f"/v1/trees/{tree['id']}/model?max_leaves=1"))
    assert listed() != [root["id"]]
    assert "tree" in refusal(api.delete(f"/v1/models/{root['id']}"), 409)
    assert ok(api.post(f"/v1/trees/{tree['id']}/prune", json={"alpha": 1000})) == root
    assert listed() == [root["id"]]
    assert refusal(api.get(f"/v1/models/{tree['id']}.99"), 404)


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"method": "bottom_up"}, "alpha"),
        ({"method": "reduced_error"}, "validation_dataset_id"),
        ({"method": "pessimistic", "alpha": 1}, "alpha"),
        ({"alpha": 1, "cp": 0.1}, "cp"),
        ({"method": "error_based", "confidence": 2}, "confidence"),
    ],
)
def test_a_field_that_the_method_would_ignore_or_lacks_is_refused(sqlite_server, body, named):
    api = sqlite_server.api
    assert named in refusal(api.post(f"/v1/trees/{api.grow(FRUIT)['id']}/prune", json=body))


def test_an_export_is_imported_again(api, tree):
    path = f"/v1/models/{tree['model']['id']}/export"
    response = api.post("/v1/models", content=api.get(path, params={"format": "json"}).content)
    imported = ok(response)
    assert (response.status_code, imported["tree_id"]) == (201, None)
    assert api.predict(imported["id"], FRUIT)["predictions"] == [row["y"] for row in FRUIT]
    assert refusal(api.post("/v1/models", json={"nodes": []}))
    assert "dialect" in refusal(api.get(path, params={"format": "python", "dialect": "mysql"}))
    query = api.get(path, params={"format": "sql", "table": "fruit", "keep": ["crate", "shelf"]}).text
    assert all(name in query for name in ("fruit", "crate", "shelf"))


def test_a_path_holds_the_listed_nodes_from_the_root_down(sqlite_server):
    api = sqlite_server.api
    model = ok(api.get(f"/v1/trees/{api.grow(noise(60), folds=0)['id']}/model", params={"max_leaves": 12}))
    paths = {None: []}
    for node in model["nodes"]:
        paths[node["id"]] = [*paths[node["parent"]], node]
        assert ok(api.get(f"/v1/models/{model['id']}/nodes/{node['id']}/path"))["items"] == paths[node["id"]]
    pruned = min(set(range(119)) - set(paths))
    assert f"no node {pruned}" in refusal(api.get(f"/v1/models/{model['id']}/nodes/{pruned}/path"))


def test_a_picture_can_start_at_any_node(sqlite_server):
    api = sqlite_server.api
    path = f"/v1/models/{api.grow(noise(1500), folds=0)['model']['id']}/export"
    assert "max_depth=" in refusal(api.get(path, params={"format": "svg"}))
    picture = api.get(path, params={"format": "svg", "root": 2, "max_depth": 0}).text
    assert re.findall(r'data-node="(\d+)"', picture) == ["2"]
    assert "format=svg" in refusal(api.get(path, params={"format": "rules", "root": 2}))


@pytest.mark.parametrize(("classes", "new"), [(["a", "b"], "c"), ([0, 5], 3)])
def test_a_class_that_training_never_saw_is_a_mistake_under_its_own_name(api, classes, new):
    training = {"x": [1, 2, 3, 4], "y": [classes[0]] * 2 + [classes[1]] * 2}
    held = api.upload({"x": [1, 4], "y": [classes[0], new]})["id"]
    tree = api.grow(training, validation_dataset_id=held, loss_matrix={str(classes[0]): {str(classes[1]): 7}})
    scores = ok(api.post(f"/v1/models/{tree['model']['id']}/evaluate", json={"dataset_id": held}))
    assert tree["model"]["error"] == scores["cost"] == scores["accuracy"] == 0.5
    assert sum(scores["confusion"][str(new)].values()) == 1


def test_the_missing_override_of_training_holds_for_prediction(api):
    content = b"x,y\n1,a\n2,a\n3,b\n4,b\n-999,b\n-999,b\n"
    model = api.grow(api.upload(content, missing="-999")["id"], folds=0)["model"]["id"]
    assert ok(api.post(f"/v1/models/{model}/evaluate", content=content))["accuracy"] == 1
    assert api.predict(model, [{"x": -999}, {"x": 1}])["predictions"] == ["b", "a"]


@pytest.mark.parametrize("levels", [["Yes", "No"], ["True", "FALSE"]])
def test_a_dataset_keeps_levels_that_say_yes_and_no(api, levels):
    training = "c,y\n" + "".join(f"{level},class {level}\n" for level in [*levels, "few", "many", "some", "all"])
    path = f"/v1/models/{api.grow(training.encode(), folds=0)['model']['id']}/predict"
    dataset = api.upload("\n".join(["c", *levels]).encode())
    assert ok(api.post(path, json={"dataset_id": dataset["id"]}))["predictions"] == [f"class {each}" for each in levels]


@pytest.mark.parametrize("levels", [["None", "1", "2"], ["1.10", "1.1"], ["01/13/2020", "01/14/2020"]])
def test_a_dataset_that_lost_a_level_is_not_answered(api, levels):
    training = "c,y\n" + "".join(f"{level},class {level}\n" for level in [*levels, "few", "many", "some", "all"])
    path = f"/v1/models/{api.grow(training.encode(), folds=0)['model']['id']}/predict"
    rows = "\n".join(["c", *levels]).encode()
    assert "types=c:text" in refusal(api.post(path, json={"dataset_id": api.upload(rows)["id"]}))
    answer = ok(api.post(path, json={"dataset_id": api.upload(rows, types="c:text")["id"]}))
    assert answer["predictions"] == [f"class {level}" for level in levels]


def test_a_validation_set_of_other_classes_is_refused(api):
    held = api.upload({"x": [1, 2], "y": ["p", "q"]})["id"]
    assert "'p'" in refusal(api.submit({"x": [1, 2], "y": ["a", "b"]}, validation_dataset_id=held))


def test_spelling_out_a_default_gives_the_same_model(api):
    path = f"/v1/trees/{api.grow({'x': [1, 2, 3, 4], 'y': list('aabb')}, folds=0)['id']}/prune"
    bodies = ({}, {"confidence": 0.25, "subtree_raising": True}, {"confidence": 0.1})
    plain, spelled, other = (ok(api.post(path, json={"method": "error_based", **body}))["id"] for body in bodies)
    assert plain == spelled != other


def test_a_split_that_the_leaf_minimum_forbids_is_marked(api):
    table = {"rare": list("pqqqqq"), "even": list("llllrr"), "y": list("abbbbb")}
    tree = api.grow(table, min_samples_leaf=2, folds=0)
    lines = ok(api.get(f"/v1/trees/{tree['id']}/nodes/0/splits"))["items"]
    assert [(line["feature"], line["allowed"]) for line in lines] == [("even", True), ("rare", False)]
    assert lines[1]["gain"] > lines[0]["gain"]


def test_a_few_rows_are_evaluated_on_a_model_that_tests_only_some_features(sqlite_server):
    rows = [{"x": x + 0.5, "colour": "red", "y": "ab"[x > 2]} for x in range(6)]
    model = sqlite_server.api.grow(rows, features=["x", "colour"], folds=0)["model"]
    assert model["required_features"] == ["x"]
    assert ok(sqlite_server.api.post(f"/v1/models/{model['id']}/evaluate", json=rows))["accuracy"] == 1
