"""Kills, full disks and crowded starts. test_jobs.py has the frozen worker and the restarted Postgres."""

import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest

from benchmarks.crashes import crash_repeatedly
from tests.servers import eventually, ok, refusal
from tests.service.samples import FRUIT, KEEP, noise


def test_kills_at_random_moments_lose_nothing(tmp_path, database_url):
    assert crash_repeatedly(tmp_path, database_url, kills=2)["trees ready"] >= 3


def test_fifty_trainings_at_once_never_find_sqlite_locked(sqlite_server):
    table, logged = noise(2000), len(sqlite_server.log())
    with ThreadPoolExecutor(50) as pool:
        trees = list(pool.map(lambda _: sqlite_server.api.grow(table, folds=2), range(50)))
    assert len({tree["model"]["error"] for tree in trees}) == 1
    assert "not available" not in sqlite_server.log()[logged:]  # A worker says so when it has to try again.


def test_replicas_start_together_on_an_empty_database(start_server, database_url):
    replicas = [start_server(database_url, wait=False, command=["serve", "--no-worker"]) for _ in range(2)]
    first, second = (replica.wait_until_ready().api for replica in replicas)
    assert ok(second.get(f"/v1/datasets/{first.upload(FRUIT)['id']}"))["n_rows"] == len(FRUIT)


def test_two_workers_share_the_queue_and_one_is_killed(start_server, postgres):
    url = postgres.new_database()
    server = start_server(url, wait=False, command=["serve", "--no-worker"])
    workers = [start_server(url, wait=False, command=["worker"], jobs=1, lease_seconds=3) for _ in range(2)]
    for process in (server, *workers):
        process.wait_until_ready()
    api = server.api
    dataset_id = api.upload(noise(20_000, 4))["id"]
    trees = [ok(api.submit(dataset_id, folds=30)) for _ in range(4)]
    eventually(lambda: ok(api.get("/v1/trees?status=running"))["total"] == 2)
    workers[0].kill()

    trees = [api.tree(tree, wait=100) for tree in trees]
    assert {(tree["status"], tree["model"]["error"]) for tree in trees} == {("ready", trees[0]["model"]["error"])}
    with psycopg.connect(url) as connection:
        assert connection.execute("SELECT count(*) FROM blobs WHERE state = 'published'").fetchone() == (1 + 4,)
        assert connection.execute("SELECT max(attempts) FROM trees").fetchone() == (2,)


def test_installations_in_two_schemas_keep_their_own_jobs(start_server, postgres):
    url = postgres.new_database()
    with psycopg.connect(url) as connection:
        connection.execute("CREATE SCHEMA north")
    north_url = f"{url}?options=-c%20search_path%3Dnorth"
    north = start_server(north_url, wait=False, command=["serve", "--no-worker"])
    public = start_server(url).api
    ok(north.wait_until_ready().api.submit(FRUIT))
    assert public.grow(FRUIT)["model"]["n_leaves"] == 3  # Its worker has seen all that was queued before.
    with psycopg.connect(url) as connection:
        listeners = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND query = %s"
        assert connection.execute(listeners, ["LISTEN alphatree"]).fetchone() == (2,)
        assert connection.execute("SELECT status FROM north_dbos.workflow_status").fetchall() == [("ENQUEUED",)]


def test_sqlite_gives_the_space_of_a_deleted_table_back(start_server):
    def size():
        return sum(path.stat().st_size for path in server.folder.glob("alphatree.db*"))

    server = start_server()  # In a shared one, the table would fit in the log that earlier uploads left.
    before, dataset = size(), server.api.upload(noise(150_000))
    assert size() > before + 5_000_000
    ok(server.api.delete(f"/v1/datasets/{dataset['id']}"))
    assert size() < before + 1_000_000


@pytest.fixture
def small_disk():
    with tempfile.TemporaryDirectory() as folder:
        if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", folder], capture_output=True).returncode:
            pytest.skip("Mounting a small disk takes root on Linux")
        yield Path(folder)
        subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.fixture(params=["sqlite", "postgres"])
def url_on_small_disk(request, small_disk):
    if request.param == "sqlite":
        yield f"sqlite:///{small_disk / 'alphatree.db'}"
        return
    postgres = request.getfixturevalue("postgres")
    (space := small_disk / "space").mkdir()
    shutil.chown(space, postgres.folder.owner())
    url = postgres.new_database()
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE TABLESPACE small LOCATION '{space}'")
        connection.execute("CREATE DATABASE cramped TABLESPACE small")
        yield f"{url.rpartition('/')[0]}/cramped"
        connection.execute("DROP DATABASE cramped WITH (FORCE)")
        connection.execute("DROP TABLESPACE small")


def test_a_full_disk_is_a_507_and_damages_nothing(small_disk, url_on_small_disk, start_server):
    server = start_server(url_on_small_disk, jobs=1)
    api, table = server.api, noise(50_000)
    tree, dataset_id = api.grow(FRUIT), api.upload(table)["id"]
    spare_id = api.upload(noise(100_000))["id"]
    ok(api.delete(f"/v1/datasets/{api.upload(FRUIT)['id']}"))  # This leaves no room in SQLite's log.
    (ballast := small_disk / "ballast").write_bytes(bytes(shutil.disk_usage(small_disk).free - 2**19))

    failed = ok(api.submit(dataset_id, folds=0, wait=30))
    assert (failed["status"], "disk is full" in failed["detail"]) == ("failed", True)
    assert "disk is full" in refusal(api.post("/v1/datasets", content=noise(200_000)), 507)
    assert api.predict(tree["model"]["id"], [KEEP])["predictions"] == ["keep"]
    assert ok(api.get("/v1/datasets"))["total"] == 3

    # All but the room for the transaction that deletes.
    with ballast.open("ab") as file:
        file.write(bytes(max(0, shutil.disk_usage(small_disk).free - 2**16)))
    deletion = api.delete(f"/v1/datasets/{spare_id}")
    assert (deletion.status_code, api.get(f"/v1/datasets/{spare_id}").status_code) == (204, 404)

    ballast.unlink()
    assert api.upload(table)["n_rows"] == 50_000
    assert api.grow(dataset_id, folds=0, max_depth=2)["model"]["n_leaves"] == 4
    assert server.stop() == 0
    assert server.start().api.predict(tree["model"]["id"], [KEEP])["predictions"] == ["keep"]
