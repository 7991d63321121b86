import secrets
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone
from itertools import pairwise

import pytest

from tests.servers import Api, eventually, ok, refusal
from tests.service.samples import FRUIT, KEEP, STAIRS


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


def test_moves_are_remembered_and_a_repeat_is_none(api, name):
    first, second = (api.grow(FRUIT, folds=0)["model"]["id"] for _ in "12")
    path, start = f"/v1/aliases/{name}", ok(point(api, name, first))
    moved = ok(point(api, name, second))
    assert ok(point(api, name, second)) == moved
    ok(api.delete(path))
    again = ok(point(api, name, first))
    moves = ok(api.get(f"{path}/history"))["items"]
    assert [move["model_id"] for move in moves] == [first, None, second, first]
    for alias in start, moved, again:
        assert ok(api.get(path, params={"as_of": alias["updated_at"]})) == alias
    elsewhere = datetime.fromisoformat(moved["updated_at"]).astimezone(timezone(timedelta(hours=-5)))
    assert ok(api.get(path, params={"as_of": elsewhere.isoformat()})) == moved
    assert ok(api.get(f"{path}?as_of={moved['updated_at'].replace('Z', '+00:00')}")) == moved
    for moment in "2001-01-01", moves[1]["moved_at"]:
        assert "history" in refusal(api.get(path, params={"as_of": moment}), 404)
    assert refusal(api.get(f"{path}-not/history"), 404)


def test_the_previous_model_is_deleted_only_by_force(api, name):
    trees = [api.grow(FRUIT, folds=0) for _ in "12"]
    pruned = ok(api.post(f"/v1/trees/{trees[0]['id']}/prune", json={"method": "pessimistic"}))["id"]
    for previous, path in (pruned, f"/v1/models/{pruned}"), (trees[0]["model"]["id"], f"/v1/trees/{trees[0]['id']}"):
        ok(point(api, name, previous))
        assert "in use" in refusal(api.delete(f"{path}?force=true"), 409)
        ok(point(api, name, trees[1]["model"]["id"]))
        for each in path, f"/v1/trees/{trees[0]['id']}":
            assert "force=true" in refusal(api.delete(each), 409)
        ok(api.delete(f"{path}?force=true"))
        assert ok(api.get(f"/v1/aliases/{name}"))["previous_model_id"] is None


def test_moves_are_checked_against_the_declared_features(api, name):
    tree = api.grow(FRUIT, folds=0)
    full, root = tree["model"]["id"], f"{tree['id']}.{tree['n_steps'] - 1}"
    narrow = api.grow(FRUIT, features=["size"], folds=0)["model"]["id"]
    newer = api.grow([{"ripe": row["y"] == "keep", **row} for row in FRUIT], folds=0)["model"]["id"]
    assert "'colour'" in refusal(point(api, name, full, features=["size"]), 409)
    ok(point(api, name, root))
    assert '"features": "all"' in refusal(point(api, name, full), 409)
    assert ok(point(api, name, root, features="all"))["features"] == "all"
    for model_id in full, narrow, root, full:
        assert ok(point(api, name, model_id))["features"] == "all"
    assert "'ripe'" in refusal(point(api, name, newer, features="all"), 409)
    ok(point(api, name, newer, features=["Size", "colour", "ripe"]))
    ok(point(api, name, full))


def csv_of(cells, target="y", delimiter=","):
    rows = [("x", target), *zip(cells, "ab", strict=True)]
    return "".join(delimiter.join(row) + "\n" for row in rows).encode()


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ((csv_of("12"), {}), (csv_of("12", "z"), {}), "predicts 'z', not 'y'"),
        ((csv_of("12"), {"missing": "-999"}), (csv_of("12"), {}), "'-999' in 'x' as -999, where it was missing"),
        ((csv_of("12"), {}), (csv_of("12"), {"missing": "-999"}), "'-999' in 'x' as missing"),
        ((csv_of("12"), {"missing": "NA"}), (csv_of("34"), {"missing": "gone"}), None),
        ((csv_of(["13/01/2024", "14/02/2024"]), {}), (csv_of(["01/13/2024", "02/14/2024"]), {}), "as 2024-01-06"),
        (
            (csv_of(["13/01/2024", "14/02/2024"]), {}),
            (csv_of(["2024-01-13", "2024-02-14"]), {}),
            "refuses '01/06/2024'",
        ),
        ((csv_of(["2024-01-13", "2024-02-14"]), {}), (csv_of(["13/01/2024", "14/02/2024"]), {}), None),
        ((csv_of(["1.5", "2.5"]), {}), (csv_of(["1,5", "2,5"], delimiter=";"), {}), "comma"),
        ((csv_of(["1.5", "2.5"]), {}), (csv_of("12"), {}), None),
        ((csv_of("12"), {}), (csv_of("pq"), {}), "as text, not number"),
        ((csv_of(["true", "false"]), {}), (csv_of(["Yes", "No"]), {}), None),
        ((csv_of("mf"), {}), (csv_of(["male", "female"]), {}), "none of the present levels"),
        ((csv_of("pq"), {}), (csv_of("Qr"), {}), None),
    ],
)
def test_a_move_must_keep_the_target_and_the_reading_of_cells(sqlite_server, name, old, new, said):
    api, models = sqlite_server.api, []
    for content, options in old, new:
        dataset = api.upload(content, header_row=1, **options)
        models.append(api.grow(dataset["id"], dataset["columns"][1]["name"], folds=0, features=["x"])["model"]["id"])
    ok(point(api, name, models[0], features="all"))
    if said:
        assert said in refusal(point(api, name, models[1]), 409)
    assert ok(point(api, name, models[1], force=bool(said)))["model_id"] == models[1]


def test_a_mean_is_not_swapped_for_a_quantile_or_a_rate(sqlite_server, name):
    api, table = sqlite_server.api, STAIRS | {"years": [1, 2, 1, 2, 1, 2]}
    mean, high, rate = (
        api.grow(table, folds=0, features=["x"], **settings)["model"]["id"]
        for settings in ({}, {"quantile": 0.9}, {"exposure": "years"})
    )
    ok(point(api, name, mean))
    assert "the 0.9 quantile, not numbers" in refusal(point(api, name, high), 409)
    assert "rates for each 'years'" in refusal(point(api, name, rate), 409)


def test_a_threshold_costs_or_an_interval_may_change_but_are_not_dropped(sqlite_server, name):
    api = sqlite_server.api

    def adjusted(model_id, **body):
        return ok(api.post(f"/v1/models/{model_id}/adjust", json=body))["id"]

    plain = api.grow(FRUIT, folds=0)["model"]["id"]
    for model_id in plain, adjusted(plain, threshold=0.2), adjusted(plain, threshold=0):
        ok(point(api, name, model_id))
    assert '{"threshold": 0.0}' in refusal(point(api, name, plain), 409)
    first, second = ok(api.get(f"/v1/models/{plain}"))["classes"]
    ok(point(api, name, costly := adjusted(plain, loss_matrix={first: {second: 5}})))
    assert "no loss matrix" in refusal(point(api, name, plain), 409)
    ok(point(api, name, adjusted(costly, threshold=0.5)))
    assert "no threshold" in refusal(point(api, name, costly), 409)

    mean = api.grow(STAIRS, folds=0)["model"]["id"]
    held = api.upload(b"x,y\n1,2.5\n2,3.5\n5,4.5\n")["id"]
    ok(point(api, name, adjusted(mean, interval=0.5, validation_dataset_id=held), force=True))
    assert "lower and upper" in refusal(point(api, name, mean), 409)
    ok(point(api, name, mean, force=True))


def test_trees_are_found_by_name(api, name):
    trees = [api.grow(FRUIT, folds=0, name=each) for each in (name, f"{name} 2", name)]
    assert ok(api.get("/v1/trees", params={"name": name}))["items"] == [trees[2], trees[0]]
    assert trees[0]["name"] == name
    assert "name" in refusal(api.submit(trees[0]["dataset_id"], name="a\0b"))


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
                ok(api.delete(f"/v1/trees/{old['id']}?force=true"))
                eventually(lambda old=old: replica.api.get(f"/v1/trees/{old['id']}/model").status_code == 404, 3)
        finally:
            done.set()
        traffic.result()
