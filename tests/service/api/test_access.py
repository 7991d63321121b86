"""Keys, and the guard that stands in for them."""

import pytest

from alphatree_service.api.access import Guard
from alphatree_service.config import Config
from alphatree_service.errors import Problem
from tests.servers import Api, Server, eventually, ok, refusal
from tests.service.samples import FRUIT, KEEP, submit_long_job


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    keys = {"api_keys": "full-one, full-two", "predict_keys": "only-predicts", "alias_keys": "pear=a2V5=, plum=a2V5="}
    with Server(tmp_path_factory.mktemp("keys"), **keys) as server:
        yield server


def test_a_key_is_needed_but_for_health_and_the_pages(locked):
    with Api(locked.url) as nobody, Api(locked.url, "full-on") as wrong, Api(locked.url, "full-two") as second:
        for path in ("/v1/trees", "/metrics", "/v2", "/nothing"):
            assert "Bearer" in refusal(nobody.get(path), 401)
            assert wrong.get(path).headers["www-authenticate"] == "Bearer"
        for path in ("/health/live", "/health/ready", "/v2/health/ready", "/docs", "/openapi.json"):
            assert nobody.get(path).status_code == 200
        assert second.get("/v1/trees", headers={"Host": "trees.example"}).status_code == 200


def test_a_predict_key_only_predicts(locked):
    tree = locked.api.grow(FRUIT)
    model = f"/v1/models/{tree['model']['id']}"
    with Api(locked.url, "only-predicts") as client, Api(locked.url) as nobody:
        for path in (f"{model}/predict", f"/v1/trees/{tree['id']}/predict"):
            assert ok(client.post(path, json=[KEEP]))["predictions"] == ["keep"]
            assert refusal(nobody.post(path, json=[KEEP]), 401)
            assert "dataset" in refusal(client.post(path, json={"dataset_id": tree["dataset_id"]}), 403)
        assert client.get(f"/v2/models/{tree['model']['id']}").status_code == 200
        reviews = [("POST", f"{model}/{action}") for action in ("evaluate", "adjust", "drift", "report")]
        for method, path in [("GET", model), *reviews, ("DELETE", f"/v1/trees/{tree['id']}")]:
            assert "predict" in refusal(client.request(method, path), 403)


TENSORS = {"inputs": [{"name": "x", "datatype": "FP64", "shape": [1], "data": [1]}]}


def test_a_predict_key_gets_no_larger_model_than_the_chosen_one(locked):
    tree = locked.api.grow({"x": list(range(40)), "y": list("aaaaabaaaaaabaaaaaaabbbbbbabbbbbbbabbbbb")})
    chosen, path, rows = tree["model"], f"/v1/trees/{tree['id']}/predict", [{"x": 1}]
    assert chosen["step"] > 0
    with Api(locked.url, "only-predicts") as client:
        for query in "select=grown", "alpha=0", "step=0", "max_leaves=99":
            assert "alias" in refusal(client.post(f"{path}?{query}", json=rows), 403)
        for step in "grown", "0":
            assert "alias" in refusal(client.post(f"/v1/models/{tree['id']}.{step}/predict", json=rows), 403)
            assert "alias" in refusal(client.post(f"/v2/models/{tree['id']}.{step}/infer", json=TENSORS), 403)
        large, small = (
            ok(locked.api.post(f"/v1/trees/{tree['id']}/prune", json={"method": "bottom_up", "alpha": alpha}))["id"]
            for alpha in (0, 1000)
        )
        assert "alias" in refusal(client.post(f"/v1/models/{large}/predict", json=rows), 403)
        assert ok(client.post(f"/v1/models/{small}/predict", json=rows))
        assert ok(client.post(path, json=rows))["model_id"] == chosen["id"]
        assert ok(client.post(f"{path}?max_leaves=1", json=rows))
        ok(locked.api.put("/v1/aliases/unpruned", json={"model_id": f"{tree['id']}.grown"}))
        assert ok(client.post("/v1/models/unpruned/predict", json=rows))


def test_a_predict_key_is_not_told_why_a_tree_ended(locked):
    tree = submit_long_job(locked.api)
    detail = ok(locked.api.post(f"/v1/trees/{tree['id']}/cancel"))["detail"]
    with Api(locked.url, "only-predicts") as client:
        assert detail not in refusal(client.post(f"/v1/trees/{tree['id']}/predict", json=[{}]), 409)


def test_an_alias_key_has_its_aliases_and_nothing_else(locked):
    tree, rows = locked.api.grow({"x": [1, 2], "y": ["a", "b"]}, folds=0), [{"x": 1}]
    for alias in "pear", "plum", "fig":
        ok(locked.api.put(f"/v1/aliases/{alias}", json={"model_id": tree["model"]["id"]}))
    with Api(locked.url, "a2V5=") as client:
        assert ok(client.post("/v1/models/pear/predict", json=rows))["predictions"] == ["a"]
        assert ok(client.post("/v2/models/plum/infer", json=TENSORS))["outputs"][0]["data"] == ["a"]
        for name in "fig", "absent", tree["model"]["id"]:
            assert "'pear', 'plum'" in refusal(client.post(f"/v1/models/{name}/predict", json=rows), 403)
            assert refusal(client.get(f"/v2/models/{name}"), 403)
        assert refusal(client.post(f"/v1/trees/{tree['id']}/predict", json=rows), 403)
        assert refusal(client.get("/v1/models/pear"), 403)


def test_the_log_has_request_ids_but_no_keys_or_rows(locked):
    response = locked.api.post("/v1/datasets?missing=hidden", json=[{"a": "hidden"}], headers={"X-Request-Id": "r-7"})
    assert response.headers["x-request-id"] == "r-7"
    eventually(lambda: '"request_id":"r-7","method":"POST","path":"/v1/datasets"' in locked.log())
    assert "hidden" not in locked.log()
    assert "full-one" not in locked.log()


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "trees.example"},
        {"Host": "localhost.trees.example"},
        {"Origin": "https://trees.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"},
        *(
            {name: "127.0.0.1"}
            for name in ("Via", "X-Forwarded-For", "X-Forwarded-Host", "CF-Connecting-IP", "X-Real-IP")
        ),
    ],
    ids=str,
)
def test_without_keys_other_sites_are_refused(sqlite_server, headers):
    assert "ALPHATREE_API_KEYS" in refusal(sqlite_server.api.get("/v1/trees", headers=headers), 403)
    assert sqlite_server.api.get("/health/live", headers=headers).status_code == 200


def test_without_keys_this_machines_pages_are_served(sqlite_server):
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    for headers in ({"Origin": sqlite_server.url}, {"Host": "LocalHost:8000"}, {"Host": "[::1]:8000"}, link):
        assert sqlite_server.api.get("/v1/trees", headers=headers).status_code == 200


@pytest.mark.parametrize("client", [("192.0.2.7", 50000), ("::ffff:192.0.2.7", 50000), None])
def test_without_keys_other_machines_are_refused(client):
    guard = Guard(Config(api_keys=[], predict_keys=[]))
    with pytest.raises(Problem, match="only this machine"):
        guard.admit({"path": "/v1/trees", "method": "GET", "client": client}, {b"host": b"localhost"})
