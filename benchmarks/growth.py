"""One tree on each shape of table, through every interface, beside the peers: `python -m benchmarks.growth`."""

import argparse

from alphatree_engine import warm_up
from benchmarks import growers, service
from benchmarks.shapes import SHAPES, Shape
from benchmarks.timing import duration, median_seconds, show, show_header, times
from tests.servers import Server

OTHER_SIZES = [("two classes", 200), ("two classes", 10_000), ("two classes", 1_000_000), ("depth 8", 1_000_000)]


def measure(name: str, shape: Shape, server: Server) -> None:
    def seconds(peers: dict) -> dict[str, float]:
        calls = {peer: prepare(shape) for peer, prepare in peers.items()}
        return {peer: median_seconds(call) for peer, call in calls.items() if call}

    engine, estimator = median_seconds(growers.alphatree(shape), 9), median_seconds(growers.estimator(shape), 9)
    http = median_seconds(service.growing(server, shape, folds=0))
    exact = seconds(growers.EXACT)
    histogram = seconds(growers.HISTOGRAM) if "max_depth" in shape.settings else {}
    show(
        name,
        "{:,} × {}".format(*shape.x.shape),
        *map(duration, (engine, estimator, http)),
        times(exact["scikit-learn"] / engine),
        *(
            f"{times(min(peers.values()) / engine)} {min(peers, key=peers.get)}" if peers else ""
            for peers in (exact, histogram)
        ),
        times(exact["scikit-learn"] / http),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", help="by default 100,000, and other sizes of two shapes")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=SHAPES, metavar="SHAPE")
    parser.add_argument("--postgres", action="store_true")
    options = parser.parse_args()
    cases = [(name, n_rows) for n_rows in options.rows or [100_000] for name in options.shapes]
    warm_up()
    ratios = "scikit-learn / engine", "Fastest exact / engine", "Fastest histogram / engine", "scikit-learn / HTTP"
    show_header("Shape", "Size", "Engine", "Estimator", "HTTP", *ratios)
    with service.running(options.postgres) as server:
        for name, n_rows in cases if options.rows else cases + OTHER_SIZES:
            measure(name, SHAPES[name](n_rows), server)


if __name__ == "__main__":
    main()
