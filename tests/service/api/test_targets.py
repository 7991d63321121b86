"""The further targets and the constraints, over HTTP."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from alphatree_engine import evaluate, fit
from tests.servers import ok, refusal

RANDOM = np.random.default_rng(0)
X, YEARS = RANDOM.random(300).round(3), RANDOM.uniform(0.5, 2, 300).round(2)
TABLE = {
    "x": X.tolist(),
    "grade": RANDOM.choice(["low", "mid", "high"], 300).tolist(),
    "years": YEARS.tolist(),
    "seen": (RANDOM.random(300) < 0.7).astype(int).tolist(),
    "y": RANDOM.poisson(YEARS * (1 + 6 * X)).tolist(),
}
ROWS = [dict(zip(TABLE, row, strict=True)) for row in zip(*TABLE.values(), strict=True)]
OBEYING = {
    "task": "regression",
    "monotone": {"x": 1},
    "ordered": {"grade": ["low", "mid", "high"]},
    "forced": {"feature": "grade", "levels": ["high"], "children": [None, {"feature": "x", "threshold": 0.5}]},
}


@pytest.mark.parametrize("settings", [{"exposure": "years"}, {"quantile": 0.9}, {"event": "seen"}, OBEYING], ids=str)
def test_the_service_grows_and_scores_the_tree_that_python_does(sqlite_server, settings):
    api, own = sqlite_server.api, fit(TABLE, "y", **settings)
    tree, dataset = api.grow(TABLE, **settings), api.upload(TABLE)
    assert settings.items() <= tree["params"].items()
    model = f"/v1/models/{tree['model']['id']}"
    assert ok(api.get(model))["nodes"] == own.model().nodes()
    for rows in {"rows": ROWS}, {"dataset_id": dataset["id"]}:
        assert ok(api.post(f"{model}/evaluate", json=rows))["loss"] == approx(evaluate(own.model(), TABLE)["loss"])
    assert ok(api.get(f"/v1/trees/{tree['id']}/nodes/0/splits"))["items"][0]["chosen"]
    assert api.get(f"/v1/trees/{tree['id']}/plot").is_success
    validated = api.grow(TABLE, validation_dataset_id=dataset["id"], **settings)
    assert validated["model"]["error"] < tree["model"]["error"]


def test_survival_at_some_times_comes_in_json_and_in_a_table(sqlite_server):
    api = sqlite_server.api
    path, times = f"/v1/trees/{api.grow(TABLE, event='seen')['id']}/predict", {"times": [2, 5.5]}
    expected = fit(TABLE, "y", event="seen").model().survival(ROWS[:3], times["times"])
    assert ok(api.post(path, json={"rows": ROWS[:3]}, params=times))["survival"] == expected.tolist()
    header, first, *_ = api.post(path, json={"rows": ROWS}, params=times, headers={"Accept": "text/csv"}).text.split()
    assert header.split(",")[-2:] == ["survival_2", "survival_5.5"]
    assert list(map(float, first.split(",")[-2:])) == approx(expected[0])
    other = f"/v1/trees/{api.grow(TABLE, criterion='poisson')['id']}/predict"
    assert "survival tree" in refusal(api.post(other, json={"rows": ROWS[:1]}, params=times))


def test_a_model_is_pruned_by_hand(sqlite_server):
    tree = sqlite_server.api.grow(TABLE, task="regression", max_depth=2, folds=0)
    path = f"/v1/trees/{tree['id']}/prune"
    assert ok(sqlite_server.api.post(path, json={"method": "manual", "nodes": [1], "step": 0}))["n_leaves"] == 3
    assert "needs nodes" in refusal(sqlite_server.api.post(path, json={"method": "manual"}))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"exposure": "seen"}, "'seen' is 0 in row"),
        ({"event": "years"}, "An event is 1"),
        ({"monotone": {"grade": 1}}, "a category with no order"),
        ({"ordered": {"grade": ["low", "high"]}}, "'mid'"),
        ({"forced": {"feature": "x", "threshold": 2}}, "forced splits 'x' at 2"),
        ({"forced": {"feature": "x", "children": [{"feature": "x", "at": 1}, None]}}, "at"),
    ],
)
def test_bad_input_is_refused_before_anything_is_queued(sqlite_server, settings, words):
    api = sqlite_server.api
    request = {"dataset_id": api.upload(TABLE)["id"], "target": "y", **settings}
    assert words in refusal(
        api.post("/v1/trees", json=request | ({} if "event" in settings else {"task": "regression"}))
    )


def test_a_negative_count_among_the_validation_rows_is_refused_at_once(sqlite_server):
    api = sqlite_server.api
    ids = {"dataset_id": api.upload(TABLE)["id"], "validation_dataset_id": api.upload(TABLE | {"y": [-1] * 300})["id"]}
    words = refusal(api.post("/v1/trees", json={"target": "y", "criterion": "poisson", **ids}))
    assert "validation dataset: A count cannot be negative" in words


def test_forced_splits_are_checked_on_the_rows_that_surrogates_bring(sqlite_server):
    api, late = sqlite_server.api, {"feature": "late", "threshold": 0.5}
    table = {"x": [0, 0, 1, 1, 1, None], "twin": [0, 0, 1, 1, 1, 0], "late": [0] * 5 + [1], "y": list("aabbba")}
    settings, top = {"missing": "surrogate", "folds": 0}, {"feature": "x", "threshold": 0.5}
    assert api.grow(table, forced=top | {"children": [late, None]}, **settings)["model"]["n_leaves"] == 3
    request = {"dataset_id": api.upload(table)["id"], "target": "y", "forced": top | {"children": [None, late]}}
    assert "forced splits 'late'" in refusal(api.post("/v1/trees", json=request | settings))
