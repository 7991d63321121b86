"""Uploading and storing a CSV file, beside pandas reading it: `python -m benchmarks.upload [--megabytes 200]`."""

import argparse
import http.client
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import psutil

from benchmarks.service import running
from benchmarks.timing import duration, median_seconds, show, show_header, times
from tests.servers import Server

WORDS = np.array([f"word {i}, and more" if i % 10 == 0 else f"word {i}" for i in range(5000)])


def numbers(n_rows: int, random: np.random.Generator) -> pl.DataFrame:
    return pl.DataFrame(random.normal(size=(n_rows, 20)).round(7))


def mixed(n_rows: int, random: np.random.Generator, n_columns: int = 21) -> pl.DataFrame:
    kinds = [
        lambda: random.normal(size=n_rows).round(5),
        lambda: random.integers(0, 1000, n_rows),
        lambda: WORDS[random.integers(1, 6, n_rows)],
    ]
    return pl.DataFrame({f"x{j}": kinds[j % 3]() for j in range(n_columns)})


def text(n_rows: int, random: np.random.Generator) -> pl.DataFrame:
    """Categories of 5 to 5,000 levels, a remark that never repeats, and a time."""
    return pl.DataFrame(
        {f"x{j}": WORDS[random.integers(0, 5 * 10 ** (j % 4), n_rows)] for j in range(8)}
        | {
            "remark": "A longer remark on case " + pl.Series(random.permutation(n_rows)).cast(pl.String),
            "time": np.datetime64("2020-01-01", "ms") + random.integers(0, 10**11, n_rows).astype("timedelta64[ms]"),
        }
    )


Shape = Callable[[int, np.random.Generator], pl.DataFrame]
SHAPES: dict[str, Shape] = {
    "20 numbers": numbers,
    "21 mixed": mixed,
    "text-heavy": text,
    "5,000 mixed": lambda n_rows, random: mixed(n_rows, random, 5000),
}


def write(shape: Shape, n_bytes: int, path: Path) -> None:
    random = np.random.default_rng(0)
    row_size = len(shape(500, random).write_csv(include_header=False)) / 500
    shape(round(n_bytes / row_size), random).write_csv(path)


def upload(server: Server, path: Path) -> None:
    with closing(http.client.HTTPConnection("127.0.0.1", server.port, blocksize=2**20)) as connection:
        with path.open("rb") as file:
            connection.request("POST", "/v1/datasets", file, {"Content-Length": str(path.stat().st_size)})
        response = connection.getresponse()
        assert response.status == 201, response.read()
        response.read()


def added_memory(server: Server, path: Path) -> int:
    """The most resident memory that an upload adds to the server and its children, sampled every 5 ms."""
    main = psutil.Process(server.process.pid)

    def resident() -> int:
        total = 0
        for process in main, *main.children(recursive=True):
            with suppress(psutil.Error):
                total += process.memory_info().rss
        return total

    before = peak = resident()
    (sender := threading.Thread(target=upload, args=(server, path))).start()
    while sender.is_alive():
        peak = max(peak, resident())
        time.sleep(0.005)
    return peak - before


def measure(name: str, n_bytes: int, postgres: bool) -> None:
    """Each shape gets a new server, so that it finds no memory left over from the last."""
    with running(postgres) as server:
        large, small = server.folder / "large.csv", server.folder / "small.csv"
        write(SHAPES[name], n_bytes, large)
        write(SHAPES[name], n_bytes // 10, small)
        upload(server, small)
        tenth = median_seconds(lambda: upload(server, small))
        memory = added_memory(server, large) / large.stat().st_size
        ours = median_seconds(lambda: upload(server, large))
        theirs = median_seconds(lambda: pd.read_csv(large))
    show(name, duration(ours), duration(theirs), times(ours / theirs), times(memory), times(ours / tenth))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=200)
    parser.add_argument("--postgres", action="store_true")
    arguments = parser.parse_args()
    ratios = "Time / pandas", "Memory / file", "Time / a tenth of the rows"
    show_header(f"{arguments.megabytes} MB of CSV", "Upload and store", "pandas.read_csv", *ratios)
    for name in SHAPES:
        measure(name, arguments.megabytes * 10**6, arguments.postgres)


if __name__ == "__main__":
    main()
