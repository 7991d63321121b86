"""One job on several workers of one core each, on Postgres: `python -m benchmarks.sharing`. It needs taskset."""

import argparse
import os
import tempfile
import threading
import time
from contextlib import ExitStack

from sqlalchemy import select

from alphatree_service.database.connections import Database
from alphatree_service.database.rows import ShareRow
from benchmarks import service
from benchmarks.shapes import synthetic
from benchmarks.timing import duration, show, show_header
from tests.servers import Postgres, Server


def timed(server: Server, request: dict[str, object]) -> tuple[float, dict[int, float], float]:
    """The seconds of the job, of each share, and from the end of the last share to that of the job."""
    database, shares, start = Database(server.database_url), dict[int, float](), time.perf_counter()
    (job := threading.Thread(target=service.grow, args=(server, request))).start()
    last = start
    while job.is_alive():
        with database.read() as session:
            done = session.execute(select(ShareRow.number, ShareRow.seconds).where(ShareRow.blob_id.is_not(None))).all()
        if len(done) > len(shares):
            shares, last = dict(done), time.perf_counter()
        job.join(0.1)
    database.engine.dispose()
    assert server.api.get("/v1/trees").json()["items"][0]["status"] == "ready"
    return time.perf_counter() - start, shares, time.perf_counter() - last


def compare(name: str, n_rows: int, n_classes: int, **settings: object) -> None:
    with ExitStack() as stack:
        url, folder = stack.enter_context(Postgres()).new_database(), stack.enter_context(tempfile.TemporaryDirectory())
        server = stack.enter_context(Server(folder, url, command=["serve", "--no-worker"]))
        request, runs = service.upload(server, synthetic(n_rows, n_classes=n_classes)) | settings, []
        for core in sorted(os.sched_getaffinity(0))[:2]:
            stack.enter_context(Server(folder, url, command=["worker"], through=["taskset", "-c", str(core)]))
            runs.append(timed(server, request))
    (alone, _, _), (together, shares, publishing) = runs
    # With a machine for each share, all start at once and each loads the table, as the first two did here.
    estimate = max(shares[0], shares[1]) + publishing
    cells = *map(duration, (alone, together)), f"{alone / together:.2f}×", duration(estimate - publishing)
    show(f"{name}, {n_rows:,} × 20", *cells, duration(publishing), f"{alone / estimate:.1f}×")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=4_000_000, help="a distilled tree gets a fortieth of them")
    parser.add_argument("--classes", type=int, default=2, help="0 for regression")
    options = parser.parse_args()
    show_header("Job", "One worker", "Two", "Gain", "First share", "Publishing", "Gain on eleven, estimated")
    compare("CART", options.rows, options.classes)
    compare("Distilled", options.rows // 40, options.classes, algorithm="distilled")


if __name__ == "__main__":
    main()
