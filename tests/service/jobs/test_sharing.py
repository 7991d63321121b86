"""One job on several workers, and tables that are larger than a job's memory."""

import io
import math
import signal

import numpy as np
import polars as pl
import pytest
from sqlalchemy import func, select, text

from alphatree_engine import fit
from alphatree_engine.compute.threads import usable_threads
from alphatree_service.config import Config
from alphatree_service.database.connections import Database
from alphatree_service.database.rows import BlobRow, DatasetRow, ShareRow, TreeRow
from alphatree_service.jobs.children import _Child
from alphatree_service.jobs.worker import HandedBack
from tests.servers import Server, eventually, ok, refusal
from tests.service.samples import noise

CORES = usable_threads(None, 10**9)
SETTINGS = {"jobs": 1, "lease_seconds": 3, "shared_cells": 4000 // CORES}
KEEP_WORKFLOWS = """
    CREATE FUNCTION keep() RETURNS trigger AS 'BEGIN RETURN NULL; END' LANGUAGE plpgsql;
    CREATE TRIGGER keep BEFORE DELETE ON dbos.workflow_status FOR EACH ROW EXECUTE FUNCTION keep()
"""
"""The tests read their records, which workers would tidy away."""


def count_shares(n_parts):
    return n_parts and 1 + math.ceil(n_parts / min(CORES, math.ceil(n_parts / 2)))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, postgres):
    """A server that grows trees, and a second worker."""
    folder, url = tmp_path_factory.mktemp("cluster"), postgres.new_database()
    worker = Server(folder, url, command=["worker"], **SETTINGS).start(wait=False)
    try:
        with Server(folder, url, **SETTINGS) as server:
            with (database := Database(url)).write() as session:
                session.execute(text(KEEP_WORKFLOWS))
            yield server.api, worker.wait_until_ready(), database
        database.engine.dispose()
    finally:
        worker.__exit__()


def result(api, tree):
    """All of a tree that does not hold its id."""
    tree = api.tree(tree, wait=100)
    steps = ok(api.get(f"/v1/trees/{tree['id']}/sequence?limit=10000"))["items"]
    nodes = ok(api.get(f"/v1/trees/{tree['id']}/model?max_leaves=50"))["nodes"]
    return [step | {"model_id": None} for step in steps], nodes, tree["params"] | {"dataset_id": None}


def workers_of(database, tree):
    """Who did each share."""
    query = (
        "SELECT executor_id FROM dbos.workflow_status WHERE workflow_uuid LIKE %s AND parent_workflow_id IS NOT NULL"
    )
    with database.read() as session:
        return session.connection().exec_driver_sql(query, (f"{tree['id']}/%",)).scalars().all()


def shares(database):
    with database.read() as session:
        return session.scalars(select(ShareRow).order_by(ShareRow.number)).all()


def nothing_is_left(database):
    with database.read() as session:
        owners = (select(func.count(table.blob_id)) for table in (DatasetRow, TreeRow, ShareRow))
        n_datasets, n_trees, n_shares = map(session.scalar, owners)
        return not n_shares and session.scalar(select(func.count(BlobRow.id))) == n_datasets + n_trees


def mixed(n_rows, seed):
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, n_rows)).round(3)
    labels = pl.Series(np.where(a * b + random.normal(size=n_rows) > 0, "up", "down")).scatter([3, n_rows - 1], None)
    levels = [f"k{level}" for level in random.zipf(2, n_rows).clip(0, 40 + seed)]
    return pl.DataFrame({"a": a, "b": b, "c": levels, "shop": random.integers(0, 3, n_rows), "y": labels})


def parquet(frame):
    frame.write_parquet(file := io.BytesIO())
    return file.getvalue()


def test_shared_folds_give_the_same_bits_and_a_small_job_is_not_shared(cluster, sqlite_server):
    api, _, database = cluster
    table = parquet(mixed(2000, 0))
    for settings, n_folds in ({}, 10), ({"group_column": "shop", "folds": 5}, 5), ({"max_rows": 200, "folds": 5}, 0):
        tree = api.grow(table, **settings)
        assert result(api, tree) == result(sqlite_server.api, sqlite_server.api.grow(table, **settings))
        assert len(workers_of(database, tree)) == count_shares(n_folds)
    eventually(lambda: nothing_is_left(database))


def test_a_sample_of_joined_datasets_is_scored_by_all_workers_as_in_python(cluster, sqlite_server):
    frames, results = [mixed(200_000, seed) for seed in (1, 2)], []
    for api in cluster[0], sqlite_server.api:
        ids = [api.upload(parquet(frame))["id"] for frame in frames]
        tree = api.grow(ok(api.post("/v1/datasets/concat", json={"dataset_ids": ids}))["id"], max_rows=500)
        assert (tree["n_rows"], tree["n_rows_left_out"], tree["params"]["folds"]) == (500, 4, 0)
        assert len(workers_of(cluster[2], tree)) == (count_shares(2) if api is cluster[0] else 0)
        assert ok(api.get(f"/v1/trees/{tree['id']}/nodes/0/splits"))["items"][0]["chosen"]
        results.append(result(api, tree))
    assert results[0] == results[1]
    grown = fit(pl.concat(frames), "y", max_rows=500)
    assert results[0][:2] == ([step | {"model_id": None} for step in grown.steps()], grown.model(max_leaves=50).nodes())


def test_a_cancel_ends_every_share(cluster):
    api, _, database = cluster
    tree = ok(api.submit(noise(20_000, 4), folds=30))
    eventually(lambda: api.tree(tree)["progress"] > 0)
    ok(api.post(f"/v1/trees/{tree['id']}/cancel"))
    eventually(lambda: nothing_is_left(database))


def test_a_dead_workers_fold_is_redone_alone(cluster, sqlite_server):
    api, worker, database = cluster
    table = noise(20_000, 4)
    tree = ok(api.submit(table, folds=8))

    def is_caught_in_a_fold():
        """With its child frozen, it stays in the fold that it takes next, and the other worker does the rest."""
        for child in worker.children():
            child.suspend()
        return [share.attempts for share in shares(database) if share.blob_id is None] == [1]

    eventually(lambda: len(set(workers_of(database, tree)) - {None}) == 2, pause=0.01)
    eventually(is_caught_in_a_fold, seconds=60)
    assert sum(share.blob_id is not None for share in shares(database)) == count_shares(8) - 1
    worker.signal(signal.SIGKILL)
    assert result(api, tree) == result(sqlite_server.api, sqlite_server.api.grow(table, folds=8))
    query = "SELECT recovery_attempts FROM dbos.workflow_status WHERE workflow_uuid LIKE %s ORDER BY 1"
    with database.read() as session:
        runs = session.connection().exec_driver_sql(query, (f"{tree['id']}/%",)).scalars().all()
    assert runs == [1] * (count_shares(8) - 1) + [2]


def test_the_refusal_for_memory_offers_a_sample_that_fits(start_server):
    api = start_server(job_memory="250MB").api
    dataset_id = api.upload(noise(300_000, 4))["id"]
    response = api.submit(dataset_id)
    (fix,) = response.json()["fixes"]
    assert f"max_rows to {fix['max_rows']}" in refusal(response, 413)
    assert refusal(api.submit(dataset_id, max_rows=3 * fix["max_rows"]), 413)
    assert api.grow(dataset_id, **fix)["n_rows"] == fix["max_rows"] > 10_000


@pytest.mark.parametrize("missing", ["learn", "surrogate"])
def test_a_forced_split_may_name_a_level_that_the_sample_lacks(sqlite_server, missing):
    api, frame = sqlite_server.api, mixed(2000, 0)
    frame[7, "c"] = "k0"
    dataset_id, forced = api.upload(parquet(frame))["id"], {"feature": "C", "levels": ["k0", "k2"]}
    settings = {"max_rows": 50, "missing": missing, "forced": {"feature": "a", "children": [forced, None]}}
    tree = api.grow(dataset_id, **settings)
    grown = fit(frame, "y", **settings)
    assert result(api, tree)[1] == grown.model(max_leaves=50).nodes()
    assert ok(api.get(f"/v1/trees/{tree['id']}/nodes/1/splits"))["items"][0]["feature"] == "c"
    assert not api.predict(tree["model"]["id"], [frame.row(7, named=True)])["warnings"]


def test_a_share_that_comes_as_its_worker_stops_is_handed_back():
    def watch():
        raise HandedBack

    (never_started := _Child(Config())).kill(for_good=True)
    with pytest.raises(HandedBack):
        never_started.run(print, (), 1, watch)
