import secrets
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from tests.servers import Api, eventually, ok, refusal
from tests.service.samples import FRUIT, KEEP


@pytest.fixture
def name():
    return f"fruit-{secrets.token_hex(4)}"


def point(api, name, model_id, **fields):
    return api.put(f"/v1/aliases/{name}", json={"model_id": model_id, **fields})


def test_an_alias_stands_for_its_model(api, name):
    first, second = (api.grow(FRUIT)["model"]["id"] for _ in "12")
    assert ok(point(api, name, first))["previous_model_id"] is None
    assert api.predict(name, [KEEP])["model_id"] == first
    alias = ok(point(api, name, second))
    assert (alias["model_id"], alias["previous_model_id"]) == (second, first)
    assert api.predict(name, [KEEP])["model_id"] == ok(api.get(f"/v1/models/{name}"))["id"] == second
    assert ok(api.get(f"/v1/aliases/{name}")) == alias
    assert alias in ok(api.get("/v1/aliases"))["items"]
    ok(api.delete(f"/v1/aliases/{name}"))
    assert name in refusal(api.post(f"/v1/models/{name}/predict", json=[KEEP]), 404)


def test_a_move_that_would_break_clients_needs_force(api, name):
    ok(point(api, name, api.grow(FRUIT, features=["size"], folds=0)["model"]["id"]))
    wider = api.grow(FRUIT)["model"]["id"]
    renamed = api.grow([{**row, "y": row["y"].upper()} for row in FRUIT])["model"]["id"]
    assert "'colour'" in refusal(point(api, name, wider), 409)
    ok(point(api, name, wider, force=True))
    assert "'KEEP'" in refusal(point(api, name, renamed), 409)
    assert ok(api.get(f"/v1/aliases/{name}"))["model_id"] == wider


def test_what_an_alias_needs_is_not_deleted(api, name):
    tree = api.grow(FRUIT)
    model = ok(api.post(f"/v1/trees/{tree['id']}/prune", json={"method": "pessimistic"}))
    ok(point(api, name, model["id"]))
    for path in (f"/v1/trees/{tree['id']}", f"/v1/models/{model['id']}", f"/v1/models/{name}"):
        assert name in refusal(api.delete(path), 409)
    assert api.predict(name, [KEEP])["predictions"] == ["keep"]


def test_bad_names_and_models(api, name):
    model_id = api.grow(FRUIT)["model"]["id"]
    assert "id" in refusal(point(api, model_id, model_id))
    assert "letter" in refusal(point(api, "a b", model_id))
    assert "nothing" in refusal(point(api, name, "nothing"), 404)


def test_replicas_follow_moves_and_deletions_and_fail_no_request(postgres_server, start_server, name):
    api = postgres_server.api
    replica = start_server(postgres_server.database_url, command=["serve", "--no-worker"])
    trees = [api.grow(FRUIT) for _ in range(3)]
    ok(point(api, name, trees[0]["model"]["id"]))
    done = threading.Event()

    def keep_predicting():
        with Api(replica.url) as client:
            while not done.is_set():
                assert client.predict(name, [KEEP])["predictions"] == ["keep"]

    with ThreadPoolExecutor() as pool:
        traffic = pool.submit(keep_predicting)
        try:
            for old, new in pairwise(trees):
                eventually(lambda old=old: replica.api.predict(name, [KEEP])["model_id"] == old["model"]["id"], 3)
                ok(point(api, name, new["model"]["id"]))
                ok(api.delete(f"/v1/trees/{old['id']}"))
                eventually(lambda old=old: replica.api.get(f"/v1/trees/{old['id']}/model").status_code == 404, 3)
        finally:
            done.set()
        traffic.result()
