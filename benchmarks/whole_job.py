"""Whole jobs on 100,000 rows, beside rpart and J48: `python -m benchmarks.whole_job`. It needs R and Weka."""

import argparse

import alphatree_engine as engine
from benchmarks import growers, peers, service
from benchmarks.shapes import Shape, synthetic
from benchmarks.timing import duration, median_seconds, show, show_header, times
from tests.servers import Server, ok

MINIMUMS = {"min_samples_split": 20, "min_samples_leaf": 7}


def job(shape: Shape) -> list[peers.Job]:
    return [peers.Job(shape.frame().assign(y=shape.y.astype(str) if shape.n_classes else shape.y))]


def report(name: str, in_engine: float, over_http: float, peer: str, theirs: float) -> None:
    ratios = times(theirs / in_engine), times(theirs / over_http)
    show(name, duration(in_engine), duration(over_http), f"{peer}: {duration(theirs)}", *ratios)


def beside_rpart(name: str, shape: Shape, server: Server, control: str, **settings: object) -> None:
    in_engine = median_seconds(growers.alphatree(shape, **MINIMUMS, **settings))
    over_http = median_seconds(service.growing(server, shape, **MINIMUMS, **settings))
    report(name, in_engine, over_http, "rpart", peers.rpart(job(shape), f"cp=0, maxcompete=0, {control}")[0].seconds)


def beside_j48(name: str, shape: Shape, server: Server) -> None:
    data = engine.as_data(shape.x, shape.y, task=shape.task, categorical=shape.categorical)
    grow, post = growers.alphatree(shape, algorithm="c45"), service.growing(server, shape, algorithm="c45", folds=0)
    in_engine = median_seconds(lambda: engine.prune(grow(), "error_based", data=data))
    prune = {"method": "error_based"}
    over_http = median_seconds(lambda: ok(server.api.post(f"/v1/trees/{post()['id']}/prune", json=prune)))
    report(name, in_engine, over_http, "J48", peers.j48(job(shape), warm_ups=1)[0].seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--postgres", action="store_true")
    options = parser.parse_args()
    engine.warm_up()
    show_header("Job", "Engine", "HTTP", "Peer", "Peer / engine", "Peer / HTTP")
    with service.running(options.postgres) as server:
        for name, n_classes in ("two classes", 2), ("regression", 0):
            shape = synthetic(options.rows, n_classes=n_classes)
            beside_rpart(f"Ten folds, {name}", shape, server, "xval=10, maxsurrogate=0", folds=10)
        gappy = synthetic(options.rows, n_levels=6, missing=0.1)
        beside_rpart("Surrogates, mixed, 10% missing", gappy, server, "xval=0", folds=0, missing="surrogate")
        beside_j48("C4.5 and error-based pruning, mixed", synthetic(options.rows, n_levels=6), server)
        beside_j48("The same, 10% missing", gappy, server)


if __name__ == "__main__":
    main()
