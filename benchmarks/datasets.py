"""Splitting and joining stored tables over HTTP: `python -m benchmarks.datasets`."""

import argparse

import numpy as np

from benchmarks.service import arrow, running
from benchmarks.timing import duration, median_seconds, show, show_header
from benchmarks.upload import mixed, with_target
from tests.servers import Server, ok


def measure(server: Server, n_rows: int) -> None:
    random = np.random.default_rng(0)
    frame = with_target(mixed(n_rows, random), random)
    content = arrow(frame)
    whole, tonight = (server.api.upload(each)["id"] for each in (content, arrow(frame[: n_rows // 100])))

    def post(path: str, **body: object) -> str:
        return duration(median_seconds(lambda: ok(server.api.post(f"/v1/datasets/{path}", json=body))))

    uploading = duration(median_seconds(lambda: server.api.upload(content)))
    splits = (post(f"{whole}/split", **key) for key in ({"stratify": "y"}, {"group_column": "x1"}))
    show(f"{n_rows:,} × {frame.width}", uploading, *splits, post("concat", dataset_ids=[whole, tonight]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[200, 100_000, 1_000_000])
    parser.add_argument("--postgres", action="store_true")
    arguments = parser.parse_args()
    show_header("Table", "Upload as Arrow", "Split by strata", "Split by groups", "Join 1% more rows")
    with running(arguments.postgres) as server:
        for n_rows in arguments.rows:
            measure(server, n_rows)


if __name__ == "__main__":
    main()
