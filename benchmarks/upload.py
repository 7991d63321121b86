"""From a CSV file on disk to the first prediction, beside pandas and scikit-learn: `python -m benchmarks.upload`."""

import argparse
import http.client
import json
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import psutil
from sklearn.tree import DecisionTreeClassifier

from benchmarks.service import grow, running
from benchmarks.timing import duration, median_seconds, show, show_header, times
from tests.servers import Server, ok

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


def with_target(frame: pl.DataFrame, random: np.random.Generator) -> pl.DataFrame:
    """Two classes that follow the first three columns, with noise."""
    score = sum(column.rank().to_numpy() for column in frame[:, :3]) / len(frame) + random.normal(0, 0.3, len(frame))
    return frame.with_columns(y=np.where(score > 1.5, "high", "low"))


def write(shape: Shape, n_bytes: int, path: Path) -> None:
    random = np.random.default_rng(0)
    row_size = len(with_target(shape(500, random), random).write_csv(include_header=False)) / 500
    with_target(shape(round(n_bytes / row_size), random), random).write_csv(path)


def upload(server: Server, path: Path) -> str:
    with closing(http.client.HTTPConnection("127.0.0.1", server.port, blocksize=2**20)) as connection:
        with path.open("rb") as file:
            connection.request("POST", "/v1/datasets", file, {"Content-Length": str(path.stat().st_size)})
        response = connection.getresponse()
        assert response.status == 201, response.read()
        return json.load(response)["id"]


def first_prediction(server: Server, path: Path, **settings: object) -> None:
    tree = grow(server, {"dataset_id": upload(server, path), "target": "y", **settings})
    with path.open("rb") as file:
        ok(server.api.post(f"/v1/trees/{tree['id']}/predict", content=file.readline() + file.readline()))


def peers_first_prediction(path: Path) -> None:
    """Text becomes codes, and the remark, which alphatree leaves out, is dropped."""
    frame = pd.read_csv(path).drop(columns="remark", errors="ignore")
    y = frame.pop("y")
    frame = frame.assign(
        **{name: frame[name].factorize(sort=True)[0] for name in frame.select_dtypes(exclude="number")}
    )
    DecisionTreeClassifier().fit(frame, y).predict(frame[:1])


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
        first_prediction(server, small, folds=0)
        tenth = median_seconds(lambda: first_prediction(server, small, folds=0))
        memory = added_memory(server, large) / large.stat().st_size
        stored = median_seconds(lambda: upload(server, large))
        ours = median_seconds(lambda: first_prediction(server, large, folds=0), patience=6)
        default = median_seconds(lambda: first_prediction(server, large))
        theirs = median_seconds(lambda: peers_first_prediction(large))
    durations = map(duration, (stored, ours, default, theirs))
    show(name, *durations, times(theirs / ours), times(ours / tenth), times(memory))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=200)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("shapes", nargs="*", default=list(SHAPES), help="by default, all")
    arguments = parser.parse_args()
    durations = "Upload", "With one tree", "With ten folds too", "pandas and scikit-learn"
    ratios = "Peer / one tree", "One tree / a tenth of the rows", "Upload's memory / file"
    show_header(f"{arguments.megabytes} MB of CSV", *durations, *ratios)
    for name in arguments.shapes:
        measure(name, arguments.megabytes * 10**6, arguments.postgres)


if __name__ == "__main__":
    main()
