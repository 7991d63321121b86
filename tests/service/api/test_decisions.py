"""Adjusting, explaining and reviewing a model over HTTP."""

import numpy as np
import polars as pl
import pytest

from tests.servers import ok, refusal
from tests.service.samples import noise

approx = pytest.approx


def loans(n_rows, seed):
    random = np.random.default_rng(seed)
    debt, age = random.random((2, n_rows)).round(4)
    loss = 4 * debt + age + random.normal(size=n_rows) * debt
    columns = {"debt": debt, "age": age, "branch": random.choice(["007", "x"], n_rows), "w": np.arange(n_rows) % 3}
    return pl.DataFrame({**columns, "loss": loss, "y": np.where(loss > 3.5, "late", "fine")})


def csv(table):
    return table.write_csv().encode()


def grow(api, target="y"):
    return api.grow(csv(loans(600, 0)), target, features=["debt", "age", "branch"])


def post(api, model, action, table, **query):
    return api.post(f"/v1/models/{model['id']}/{action}", content=csv(table), params=query)


def adjust(api, model, **fields):
    return api.post(f"/v1/models/{model['id']}/adjust", json=fields)


@pytest.fixture(scope="module")
def client(sqlite_server):
    return sqlite_server.api


@pytest.fixture(scope="module")
def model(client):
    return grow(client)["model"]


def test_a_threshold_is_stored_once_and_goes_with_its_tree(api):
    tree, rows = grow(api), loans(200, 1)
    first, again = (ok(adjust(api, tree["model"], threshold=0.1)) for _ in "12")
    assert first == again == ok(api.get(f"/v1/models/{first['id']}"))
    assert (first["threshold"], first["tree_id"]) == (0.1, tree["id"])
    answer = ok(post(api, first, "predict", rows))
    assert answer["predictions"] == ["late" if p >= 0.1 else "fine" for _, p in answer["probabilities"]]
    assert "at most 1" in refusal(adjust(api, first, threshold=17)).replace("less than or equal to", "at most")
    ok(api.delete(f"/v1/trees/{tree['id']}"))
    refusal(api.get(f"/v1/models/{first['id']}"), 404)


def test_an_interval_needs_new_rows_and_is_in_every_answer(client):
    tree, rows = grow(client, "loss"), loans(2000, 2)
    assert "validation_dataset_id" in refusal(adjust(client, tree["model"], interval=0.9))
    assert "grown on" in refusal(adjust(client, tree["model"], interval=0.9, validation_dataset_id=tree["dataset_id"]))
    held = client.upload(csv(loans(1000, 3)))["id"]
    ranged = ok(adjust(client, tree["model"], interval=0.9, validation_dataset_id=held))
    answer = ok(post(client, ranged, "predict", rows))
    covered = rows["loss"].is_between(pl.Series(answer["lower"]), pl.Series(answer["upper"])).mean()
    assert ok(post(client, ranged, "evaluate", rows))["coverage"] == approx(covered) == approx(0.9, abs=0.03)
    table = client.post(f"/v1/models/{ranged['id']}/predict", content=csv(rows), headers={"Accept": "text/csv"})
    assert pl.read_csv(table.content)["upper"].to_list() == answer["upper"]
    inputs = [
        {"name": name, "datatype": "BYTES" if name == "branch" else "FP64", "shape": [1], "data": [rows[0, name]]}
        for name in ranged["required_features"]
    ]
    outputs = ok(client.post(f"/v2/models/{ranged['id']}/infer", json={"inputs": inputs}))["outputs"]
    assert [each["data"] for each in outputs] == [answer[name][:1] for name in ("predictions", "lower", "upper")]


def test_rows_that_the_tree_has_seen_give_no_interval_and_a_caution_in_the_report(client):
    whole = client.upload(csv(loans(600, 5)))["id"]
    train, test = (part["id"] for part in ok(client.post(f"/v1/datasets/{whole}/split", json={})).values())
    model = ok(client.post("/v1/trees?wait=60", json={"dataset_id": train, "target": "loss", "folds": 0}))["model"]
    assert "450 of these 600" in refusal(adjust(client, model, interval=0.9, validation_dataset_id=whole))
    pages = (client.post(f"/v1/models/{model['id']}/report", json={"dataset_id": each}) for each in (whole, test))
    assert ["repeat training rows" in page.text for page in pages] == [True, False]
    ok(client.delete(f"/v1/datasets/{train}"))
    ok(adjust(client, model, interval=0.9, validation_dataset_id=test))


def test_contributions_add_up_in_json_and_in_a_table(client, model):
    rows = loans(20, 4)
    answer = ok(post(client, model, "predict", rows, contributions=True, **{"class": "fine"}))
    sums = [answer["baseline"] + sum(each.values()) for each in answer["contributions"]]
    assert sums == approx([fine for fine, _ in answer["probabilities"]])
    path, accept = f"/v1/models/{model['id']}/predict?contributions=true", {"Accept": "text/csv"}
    table = pl.read_csv(client.post(path, content=csv(rows), headers=accept).content)
    assert table.select("^(baseline|contribution_.*)$").sum_horizontal().to_list() == approx(table["probability_late"])
    assert "contributions=true" in refusal(post(client, model, "predict", rows, **{"class": "fine"}))
    assert ok(post(client, model, "predict", rows[:0], contributions=True))["contributions"] == []


def test_contributions_that_would_take_minutes_are_refused(client):
    tree = client.grow(noise(30_000), folds=0)
    response = client.post(f"/v1/models/{tree['id']}.grown/predict?contributions=true", content=noise(100_000))
    assert "rows at a time" in refusal(response, 413)


def test_evaluate_takes_weights_and_a_rival(client, model):
    rows = loans(300, 5)
    repeated = ok(post(client, model, "evaluate", rows[np.repeat(np.arange(300), rows["w"])]))
    path, stored = f"/v1/models/{model['id']}/evaluate", {"dataset_id": client.upload(csv(rows))["id"]}
    root = ok(client.get(f"/v1/trees/{model['tree_id']}/model?max_leaves=1"))["id"]
    ok(client.put("/v1/aliases/bare-root", json={"model_id": root}))
    query = {"weight": "w", "against": "bare-root"}
    sent = ok(post(client, model, "evaluate", rows, **query))
    assert sent == ok(client.post(path, json=stored, params=query))
    assert (sent["log_loss"], sent["ks"], sent["against"]) == (
        approx(repeated["log_loss"]),
        approx(repeated["ks"]),
        root,
    )
    assert sent["difference"] < -3 * sent["difference_se"]
    assert "'size'" in refusal(post(client, model, "evaluate", rows, weight="size"))
    refusal(post(client, model, "evaluate", rows, against="nobody"), 404)


def test_drift_needs_neither_the_target_nor_the_training_dataset(api):
    tree, rows = grow(api), loans(400, 6).with_columns(pl.col("age") * 30, branch=pl.lit("007"))
    stump = ok(api.get(f"/v1/trees/{tree['id']}/model?max_leaves=2"))
    ok(api.delete(f"/v1/datasets/{tree['dataset_id']}"))
    found = ok(post(api, stump, "drift", rows.drop("y")))
    assert [each["feature"] for each in found["features"]] == ["age", "branch", "debt"]
    assert found["leaves_psi"] < 0.1
    stored = {"dataset_id": api.upload(csv(rows))["id"]}
    assert ok(api.post(f"/v1/models/{stump['id']}/drift", json=stored)) == found
    assert len(ok(post(api, stump, "drift", rows.select("debt")))["features"]) == 1
    assert "'debt'" in refusal(post(api, stump, "drift", rows.select("age")))


def test_the_report_names_what_it_is_about(api):
    tree, rows = grow(api), loans(200, 7)
    strict, held = ok(adjust(api, tree["model"], threshold=0.2)), api.upload(csv(rows), name="<May>")["id"]
    query = {"against": tree["model"]["id"], "weight": "w"}
    page = api.post(f"/v1/models/{strict['id']}/report", json={"dataset_id": held}, params=query)
    assert page.headers["content-type"] == "text/html; charset=utf-8"
    assert "default-src 'none'" in page.headers["content-security-policy"]
    for text in (strict["id"], tree["dataset_id"], f"&lt;May&gt; ({held})", "Settings of the tree", "0.2 or more"):
        assert text in page.text
    imported = ok(api.post("/v1/models", content=api.get(f"/v1/models/{strict['id']}/export?format=json").content))
    assert "Settings of the tree" not in post(api, imported, "report", rows).raise_for_status().text
    assert "'y'" in refusal(post(api, imported, "report", rows.drop("y")))
