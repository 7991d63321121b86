"""Kill a busy server with SIGKILL at random moments, and check what its clients find afterwards.

python -m benchmarks.crashes [--kills 50] [--postgres]
"""

import argparse
import random
import signal
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx2
from sqlalchemy import text

from alphatree_service.database.connections import Database
from tests.servers import Api, Postgres, Server, ok
from tests.service.samples import noise

# Rows and settings. The large table, and the sequence of the deep tree, are each stored over several transactions.
JOBS = {"small": (200, {}), "deep": (45_000, {"folds": 0}), "large": (280_000, {"folds": 0, "max_depth": 3})}


class Clients:
    """Users who upload tables and ask for trees, and remember what the server acknowledged."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.tables = {name: noise(n_rows) for name, (n_rows, _) in JOBS.items()}
        self.datasets: set[str] = set()
        self.trees: set[str] = set()

    def submit(self, api: Api, name: str) -> dict:
        dataset_id = api.upload(self.tables[name], name=name)["id"]
        self.datasets.add(dataset_id)
        tree = ok(api.submit(dataset_id, **JOBS[name][1]))
        self.trees.add(tree["id"])
        return tree

    def work_until_cut_off(self, name: str, killed: threading.Event) -> None:
        with Api(self.server.url) as api, suppress(httpx2.TransportError):
            while not killed.is_set():
                # A child can be seen to die just before its server does. No such refusal acknowledges anything.
                try:
                    api.tree(self.submit(api, name), wait=10)
                except AssertionError:
                    if not killed.is_set():
                        raise


def last_page(api: Api, path: str) -> tuple[int, list[dict]]:
    total = ok(api.get(path, params={"limit": 1}))["total"]
    items = ok(api.get(path, params={"offset": max(0, total - 100)}))["items"]
    return total, [{key: value for key, value in item.items() if key != "model_id"} for item in items]


def check(clients: Clients, undisturbed: dict[str, dict]) -> Counter[str]:
    """All that was acknowledged is there, all that is there is whole, and every tree ends."""
    api = clients.server.api
    names = {dataset["id"]: dataset["name"] for dataset in ok(api.get("/v1/datasets?limit=10000"))["items"]}
    trees = [api.tree(tree, wait=100) for tree in ok(api.get("/v1/trees?limit=10000"))["items"]]
    assert clients.datasets <= names.keys()
    assert clients.trees <= {tree["id"] for tree in trees}

    rows = {name: last_page(api, f"/v1/datasets/{tree['dataset_id']}/rows") for name, tree in undisturbed.items()}
    steps = {name: last_page(api, f"/v1/trees/{tree['id']}/sequence") for name, tree in undisturbed.items()}
    for dataset_id, name in names.items():
        assert last_page(api, f"/v1/datasets/{dataset_id}/rows") == rows[name]
    for tree in trees:
        if tree["status"] == "ready":
            assert last_page(api, f"/v1/trees/{tree['id']}/sequence") == steps[names[tree["dataset_id"]]]
            api.predict(tree["model"]["id"], rows["small"][1])
        else:
            assert tree["status"] == "failed", tree
            assert "cut off" in tree["detail"], tree

    counts = Counter(f"trees {tree['status']}" for tree in trees)
    database = Database(clients.server.database_url)
    with database.read() as session:
        published = session.scalar(text("SELECT count(*) FROM blobs WHERE state = 'published'"))
        counts["trees resumed"] = session.scalar(text("SELECT count(*) FROM trees WHERE attempts > 1"))
        counts["writes cut short"] = session.scalar(text("SELECT count(*) FROM blobs WHERE state = 'draft'"))
    database.engine.dispose()
    assert published == len(names) + counts["trees ready"]
    counts["datasets"] = len(names)
    return counts


def crash_repeatedly(folder: str, database_url: str | None, kills: int, seed: int = 0) -> Counter[str]:
    chance = random.Random(seed)
    with Server(folder, database_url, lease_seconds=2) as server:
        clients, start = Clients(server), time.monotonic()
        undisturbed = {name: server.api.tree(clients.submit(server.api, name), wait=100) for name in JOBS}
        whole_round = time.monotonic() - start  # So that kills fall in every phase, however fast the machine is.
        for _ in range(kills):
            killed = threading.Event()
            with ThreadPoolExecutor() as pool:
                users = [pool.submit(clients.work_until_cut_off, name, killed) for name in JOBS]
                time.sleep(chance.uniform(0, whole_round))
                killed.set()
                if chance.random() < 0.5:  # As when the container goes. Otherwise the children outlive it for a moment.
                    server.signal(signal.SIGKILL)
                server.kill()
            for user in users:
                user.result()
            server.start()
        return check(clients, undisturbed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--postgres", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        url = stack.enter_context(Postgres()).new_database() if options.postgres else None
        counts = crash_repeatedly(stack.enter_context(tempfile.TemporaryDirectory()), url, options.kills, options.seed)
    print(f"After {options.kills} kills nothing is lost or half written:", dict(counts))


if __name__ == "__main__":
    main()
