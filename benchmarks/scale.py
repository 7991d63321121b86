"""The whole job with ten folds, up to 10,000,000 × 20, over HTTP: `python -m benchmarks.scale`. It needs 24 GB."""

import argparse
import threading
import time
from contextlib import suppress

import psutil

from alphatree_engine import Params, Size, estimate_memory
from benchmarks import service
from benchmarks.shapes import synthetic
from benchmarks.timing import duration, show, show_header, times
from tests.servers import Server


def timed_with_peak(server: Server, request: dict[str, object]) -> tuple[float, int]:
    """The job's seconds, and the most memory that it added to any one of the server's processes."""
    before = {child: child.memory_info().rss for child in server.children()}
    peak, start = 0, time.perf_counter()
    (job := threading.Thread(target=service.grow, args=(server, request))).start()
    while job.is_alive():
        for child, resident in before.items():
            with suppress(psutil.Error):
                peak = max(peak, child.memory_info().rss - resident)
        job.join(0.02)
    assert server.api.get("/v1/trees").json()["items"][0]["status"] == "ready"
    return time.perf_counter() - start, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000, 10_000_000])
    parser.add_argument("--classes", type=int, default=2, help="0 for regression")
    parser.add_argument("--memory", help="the limit of a job, in place of the default")
    options = parser.parse_args()
    show_header("Rows", "Time", "Time / the row above", "Peak memory", "Estimate, one fold at a time")
    params = Params(shrinkage="auto", **{} if options.classes else {"task": "regression", "criterion": "squared_error"})
    previous = None
    for n_rows in options.rows:
        with service.running(**{"job_memory": options.memory} if options.memory else {}) as server:
            request = service.upload(server, synthetic(n_rows, n_classes=options.classes))
            seconds, peak = timed_with_peak(server, request)
        estimate = estimate_memory(Size(n_rows, 20, options.classes), params)
        growth = times(seconds / previous) if previous else ""
        show(f"{n_rows:,}", duration(seconds), growth, f"{peak / 1e9:.2f} GB", f"{estimate / 1e9:.2f} GB")
        previous = seconds


if __name__ == "__main__":
    main()
