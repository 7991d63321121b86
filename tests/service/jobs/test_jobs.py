"""The queue, its workers and their children, through cancels, kills and restarts."""

import signal
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from sqlalchemy import text, update

from alphatree_service.database.connections import Database
from alphatree_service.database.rows import TreeRow
from tests.servers import Postgres, eventually, is_gone, ok, refusal
from tests.service.samples import FRUIT, KEEP, noise, submit_long_job

SECONDS_LONG = {"table": noise(20_000, 4), "folds": 80}


def under_way(api, tree):
    eventually(lambda: api.tree(tree)["progress"] > 0)
    return tree


def busiest_child(server):
    children = server.children()
    for child in children:
        child.cpu_percent()
    return eventually(lambda: next((child for child in children if child.cpu_percent() > 20), None), pause=0.3)


def sequence(api, tree):
    return [(step["alpha"], step["error"]) for step in ok(api.get(f"/v1/trees/{tree['id']}/sequence"))["items"]]


def test_cancel_kills_the_work(server):
    api = server.api
    tree = under_way(api, submit_long_job(api))
    path, child = f"/v1/trees/{tree['id']}", busiest_child(server)
    assert "running" in refusal(api.get(f"{path}/model"), 409)
    assert tree["id"] in refusal(api.delete(f"/v1/datasets/{tree['dataset_id']}"), 409)
    assert ok(api.post(f"{path}/cancel"))["status"] == "cancelled"
    eventually(lambda: is_gone(child), seconds=3)
    assert ok(api.post(f"{path}/cancel"))["status"] == "cancelled"
    ok(api.delete(f"/v1/datasets/{tree['dataset_id']}"))
    assert "ready" in refusal(api.post(f"/v1/trees/{api.grow(FRUIT)['id']}/cancel"), 409)


def test_a_killed_child_fails_its_job_alone(start_server):
    server = start_server(jobs=1)
    api = server.api
    model_id = api.grow(FRUIT)["model"]["id"]
    tree = under_way(api, submit_long_job(api))
    busiest_child(server).kill()
    failed = api.tree(tree, wait=10)
    assert (failed["status"], "memory" in failed["detail"]) == ("failed", True)
    assert api.predict(model_id, [KEEP])["predictions"] == ["keep"]
    assert api.grow(FRUIT)["model"]["n_leaves"] == 3


def test_a_cancel_kills_the_work_though_the_template_has_died(start_server):
    server = start_server(jobs=1)
    tree = under_way(server.api, submit_long_job(server.api))
    child = busiest_child(server)
    child.parent().kill()
    ok(server.api.post(f"/v1/trees/{tree['id']}/cancel"))
    eventually(lambda: is_gone(child), seconds=3)
    assert server.api.grow(FRUIT)["model"]["n_leaves"] == 3


def test_a_second_server_on_one_file_leaves_the_firsts_tree_alone(start_server):
    first = start_server(jobs=1, lease_seconds=2)
    tree = under_way(first.api, submit_long_job(first.api))
    busiest_child(first).suspend()  # It would only slow the second's start.
    second = start_server(first.database_url, jobs=1, lease_seconds=2)
    assert "alphatree_workers 2.0" in second.api.get("/metrics").text
    assert second.api.grow(FRUIT)["model"]["n_leaves"] == 3
    with closing(sqlite3.connect(first.folder / "alphatree.db")) as connection:
        assert connection.execute("SELECT attempts FROM trees WHERE id = ?", [tree["id"]]).fetchone() == (1,)
    assert "Taking over" not in second.log()


def test_the_time_limit(start_server):
    api = start_server(jobs=1, job_seconds=0.5).api
    tree = api.tree(submit_long_job(api), wait=20)
    assert (tree["status"], "time limit" in tree["detail"]) == ("failed", True)


def test_the_queue_is_bounded_and_waits_for_a_worker(start_server, database_url):
    api = start_server(database_url, command=["serve", "--no-worker"], max_queued_jobs=2, lease_seconds=2).api
    first, second = (ok(api.submit(FRUIT, wait=0.1)) for _ in "12")
    assert first["status"] == second["status"] == "queued"
    assert "queue is full" in refusal(api.submit(FRUIT), 429)
    ok(api.post(f"/v1/trees/{first['id']}/cancel"))
    worker = start_server(database_url, command=["worker"], jobs=1, lease_seconds=2)
    assert api.tree(second, wait=30)["status"] == "ready"
    assert api.tree(first)["status"] == "cancelled"
    assert "alphatree_workers 1.0" in api.get("/metrics").text
    worker.kill()
    eventually(lambda: "alphatree_workers 0.0" in api.get("/metrics").text, seconds=5)


def test_a_tree_with_unknown_settings_waits_for_a_worker_that_knows_them(start_server, postgres):
    url = postgres.new_database()
    api = start_server(url, command=["serve", "--no-worker"]).api
    novelties = [
        ("params", {"moon": 1}),
        ("plan", {"moon": 1}),
        ("plan", {"task": "moon"}),
        ("params", {"risk": "moon"}),
    ]
    trees, database = [ok(api.submit(FRUIT)) for _ in novelties], Database(url)
    with database.write() as session:
        rows = [session.get(TreeRow, tree["id"]) for tree in trees]
        usual = {"params": rows[0].params, "plan": rows[0].plan}
        for row, (column, novelty) in zip(rows, novelties, strict=True):
            setattr(row, column, usual[column] | novelty)

    worker = start_server(url, command=["worker"], jobs=1, lease_seconds=2)
    api.grow(FRUIT)  # It stood behind them in the queue.
    with database.write() as session:
        left = session.execute(update(TreeRow).filter_by(status="queued", attempts=0).values(usual))
        assert left.rowcount == len(trees)
    assert {api.tree(tree, wait=20)["status"] for tree in trees} == {"ready"}
    assert worker.stop() == 0
    database.engine.dispose()


def test_many_trees_at_once(api):
    with ThreadPoolExecutor(20) as pool:
        trees = list(pool.map(lambda _: api.grow(FRUIT), range(20)))
    assert {tree["model"]["n_leaves"] for tree in trees} == {3}


def test_a_restart_loses_nothing_and_finishes_the_job(start_server, database_url):
    server = start_server(database_url, jobs=1)
    api = server.api
    tree = api.grow(FRUIT)
    pruned = ok(api.post(f"/v1/trees/{tree['id']}/prune", json={"method": "pessimistic"}))
    ok(api.put("/v1/aliases/fruit", json={"model_id": pruned["id"]}))
    paths = [f"/v1/datasets/{tree['dataset_id']}/rows", f"/v1/trees/{tree['id']}/sequence", "/v1/models/fruit"]
    before = [ok(api.get(path)) for path in paths]
    unfinished = under_way(api, ok(api.submit(**SECONDS_LONG)))

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(api.tree, unfinished, wait=60)
        eventually(lambda: ok(api.get("/v1/trees?status=running"))["total"])
        api.get("/health/ready")
        assert server.stop() == 0
        assert waiting.result()["status"] == "running"
    assert "error" not in server.log().lower()

    server.start()
    assert [ok(api.get(path)) for path in paths] == before
    assert api.tree(unfinished, wait=60)["status"] == "ready"


def test_a_killed_servers_children_end_and_its_job_is_resumed(start_server):
    server = start_server(jobs=1)
    tree = under_way(server.api, ok(server.api.submit(**SECONDS_LONG)))
    children = server.children()
    server.kill()
    eventually(lambda: all(map(is_gone, children)), seconds=5)
    assert server.start().api.tree(tree, wait=25)["status"] == "ready"  # Sooner than the lease would allow.


def test_a_frozen_workers_job_is_taken_over_and_published_once(start_server, postgres):
    url = postgres.new_database()
    server = start_server(url, wait=False, command=["serve", "--no-worker"])
    frozen = start_server(url, command=["worker"], jobs=1, lease_seconds=3)  # The two migrate together.
    api = server.wait_until_ready().api
    tree = under_way(api, ok(api.submit(**SECONDS_LONG)))
    frozen.signal(signal.SIGSTOP)
    start_server(url, command=["worker"], jobs=1, lease_seconds=3)
    assert api.tree(tree, wait=60)["status"] == "ready"
    frozen.signal(signal.SIGCONT)

    assert sequence(api, tree) == sequence(api, api.grow(**SECONDS_LONG))
    database = Database(url)
    with database.read() as session:
        assert session.scalar(text("SELECT count(*) FROM blobs WHERE state = 'published'")) == 2 + 2
    database.engine.dispose()


def test_postgres_goes_away_comes_back_and_freezes(start_server, postgres):
    with Postgres() as own:
        server = start_server(own.new_database(), jobs=1)
        api = server.api
        model_id = api.grow(FRUIT)["model"]["id"]
        api.predict(model_id, [KEEP])
        tree = under_way(api, ok(api.submit(**SECONDS_LONG)))
        own.stop()
        for response in (api.get("/v1/trees"), api.get("/health/ready"), api.post("/v1/datasets", json=FRUIT)):
            assert "database" in refusal(response, 503)
        for n_rows in 1, 50_000:  # On the event loop, and in a helper.
            assert api.predict(model_id, [KEEP] * n_rows)["predictions"] == ["keep"] * n_rows
        own.start()
        assert api.tree(tree, wait=60)["status"] == "ready"
        assert api.grow(FRUIT)["model"]["n_leaves"] == 3

        with own.frozen(), ThreadPoolExecutor(80) as pool:
            listings = [pool.submit(api.get, "/v1/trees", timeout=15) for _ in range(80)]
            time.sleep(0.5)
            for n_rows in 1, 5000, 50_000:
                assert ok(api.post(f"/v1/models/{model_id}/predict", json=[KEEP] * n_rows, timeout=2))
            assert {listing.result().status_code for listing in listings} == {503}
            assert server.stop() == 0


def test_a_prune_that_never_ends_does_not_hold_up_a_shutdown(start_server):
    server = start_server()
    path = f"/v1/trees/{server.api.grow(FRUIT)['id']}/prune"
    for child in server.children():
        child.suspend()
    with ThreadPoolExecutor(1) as pool:
        pruning = pool.submit(server.api.post, path, json={"method": "pessimistic"})
        time.sleep(1)
        assert not pruning.done()
        assert server.stop() == 0
