"""Trees on a sample: `python -m benchmarks.sampling`. At full size it needs 24 GB, and 7 GB of disk."""

import argparse
import tempfile
import time

import numpy as np

from alphatree_engine import fit
from benchmarks import service
from benchmarks.scale import timed_with_peak
from benchmarks.serving import table
from benchmarks.timing import duration, show, show_header
from tests.servers import Server, ok

LEAVES = 100, 1000
PART_ROWS = 2_000_000


def larger_than_memory(n_rows: int, memory: str) -> None:
    """Over HTTP, on joined datasets, with the sample that the refusal offers."""
    with tempfile.TemporaryDirectory() as folder, Server(folder, job_memory=memory) as server:
        sizes = [min(PART_ROWS, n_rows - start) for start in range(0, n_rows, PART_ROWS)]
        ids = [server.api.upload(service.arrow(table(size, seed)))["id"] for seed, size in enumerate(sizes)]
        joined = ok(server.api.post("/v1/datasets/concat", json={"dataset_ids": ids}, timeout=None))
        request = {"dataset_id": joined["id"], "target": "y"}
        (fix,) = server.api.post("/v1/trees", json=request, timeout=None).json()["fixes"]
        seconds, peak = timed_with_peak(server, request | fix)
    show_header("Rows × 20", "Job limit", "`max_rows` offered", "Time", "Peak memory")
    show(f"{n_rows:,}", memory, f"{fix['max_rows']:,}", duration(seconds), f"{peak / 1e9:.2f} GB")


def cost_in_loss(n_rows: int) -> None:
    """In the engine. A sample's other rows choose its shrinkage, and further rows that of the full tree."""
    rows, fresh = table(n_rows, seed=0), table(1_000_000, seed=1000)
    validation = table(n_rows // 10, seed=1001), "y"
    show_header("Grown on", "Time", *(f"Brier score at {count:,} leaves" for count in LEAVES))
    for size in n_rows, n_rows // 10, n_rows // 100:
        start = time.perf_counter()
        grown = fit(rows, "y", max_rows=size, validation=validation if size == n_rows else None)
        seconds, losses = time.perf_counter() - start, []
        for count in LEAVES:
            shares = grown.model(max_leaves=count).predict_proba(fresh)[:, 1]
            losses.append(f"{2 * np.mean((shares - fresh['y'].to_numpy()) ** 2):.4f}")
        show(f"{size:,} rows", duration(seconds), *losses)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=40_000_000, help="of the joined table; 0 leaves it out")
    parser.add_argument("--memory", default="2GB")
    parser.add_argument("--full-rows", type=int, default=10_000_000, help="of the full tree; 0 leaves it out")
    options = parser.parse_args()
    if options.rows:
        larger_than_memory(options.rows, options.memory)
    if options.full_rows:
        cost_in_loss(options.full_rows)


if __name__ == "__main__":
    main()
