"""One tree on each shape of table, through every interface, beside the peers: `python -m benchmarks.growth`."""

import argparse

from alphatree_engine import warm_up
from benchmarks import growers, service
from benchmarks.shapes import SHAPES, Shape
from benchmarks.timing import duration, median_seconds, show, show_header, times
from tests.servers import Server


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
    parser.add_argument("--rows", type=int, nargs="+", default=[200, 10_000, 100_000, 1_000_000])
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=SHAPES, metavar="SHAPE")
    parser.add_argument("--postgres", action="store_true")
    options = parser.parse_args()
    warm_up()
    seen = set()
    for n_rows in options.rows:
        ratios = (
            "scikit-learn / engine",
            "Fastest exact / engine",
            "Fastest histogram / engine",
            "scikit-learn / HTTP",
        )
        show_header("Shape", "Size", "Engine", "Estimator", "HTTP", *ratios)
        with service.running(options.postgres) as server:
            for name in options.shapes:
                shape = SHAPES[name](n_rows)
                if (name, len(shape.y)) not in seen:  # The wide and the real tables have only so many rows.
                    seen.add((name, len(shape.y)))
                    measure(name, shape, server)


if __name__ == "__main__":
    main()
