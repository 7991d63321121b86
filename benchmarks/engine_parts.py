"""The sequence, prediction, the pruning methods, memory and start-up: `python -m benchmarks.engine_parts`."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import alphatree_engine as engine
from alphatree_engine.pruning.weakest_link import weakest_link_sequence
from alphatree_engine.settings.choosing import METHODS
from benchmarks import growers, service
from benchmarks.shapes import synthetic
from benchmarks.timing import duration, median_seconds, show, show_header, times


def beside_scikit_learn() -> None:
    from sklearn.tree._tree import ccp_pruning_path

    show_header("On a full tree of 100,000 × 20", "Engine", "scikit-learn", "Ratio")
    unseen = synthetic(200_000).x[100_000:]
    for name, n_classes in ("two classes", 2), ("regression", 0):
        shape = synthetic(100_000, n_classes=n_classes)
        fit, peer = growers.alphatree(shape)(), growers.scikit_learn(shape)()
        model = fit.model(select="grown")
        pairs = {f"Predict 100,000 rows, {name}": (lambda m=model: m.predict(unseen), lambda p=peer: p.predict(unseen))}
        if not n_classes:
            pairs[f"The sequence of {model.n_leaves:,} leaves"] = (
                lambda f=fit: weakest_link_sequence(f.tree),
                lambda p=peer: ccp_pruning_path(p.tree_),
            )
        for label, calls in pairs.items():
            ours, theirs = (median_seconds(call, 15) for call in calls)
            show(label, duration(ours), duration(theirs), times(theirs / ours))


def one_row_of_a_frame() -> None:
    from sklearn.tree import DecisionTreeClassifier

    from alphatree_engine.estimators import TreeClassifier

    shape = synthetic(10_000)
    frame, estimators = shape.frame(), (TreeClassifier(), DecisionTreeClassifier())
    ours, theirs = (median_seconds(partial(each.fit(frame, shape.y).predict, frame[:1]), 999) for each in estimators)
    show("An estimator's `predict` on one row of a data frame", duration(ours), duration(theirs), times(theirs / ours))


def pruning_methods() -> None:
    show_header(
        "Pruning a full tree", "Leaves", *(each for each in METHODS if each != "manual"), "error_based, no raising"
    )
    for n_rows in 10_000, 100_000, 1_000_000:
        shape = synthetic(n_rows * 5 // 4)
        everything = engine.as_data(shape.x, shape.y)
        data, validation = everything.take(range(n_rows)), everything.take(range(n_rows, len(shape.y)))
        fit = engine.train(data, engine.resolve(data, folds=0))
        options = {"cost_complexity": {"validation": validation}, "bottom_up": {"alpha": 2}}
        options |= {"reduced_error": {"validation": validation}, "pessimistic": {}, "error_based": {"data": data}}
        cases = [*options.items(), ("error_based", {"subtree_raising": False})]
        seconds = (median_seconds(lambda f=fit, m=method, o=given: engine.prune(f, m, **o)) for method, given in cases)
        show(f"{n_rows:,} rows", f"{fit.model(select='grown').n_leaves:,}", *map(duration, seconds))


def _memory_of_one_tree(n_classes: int) -> tuple[float, float]:
    def resident(field: str) -> int:
        return 1024 * int(Path("/proc/self/status").read_text().partition(field + ":")[2].split()[0])

    engine.warm_up()
    shape = synthetic(1_000_000, n_classes=n_classes)
    Path("/proc/self/clear_refs").write_text("5")  # Forget the peak so far.
    before = resident("VmRSS")
    tree = growers.alphatree(shape)().tree
    return (resident("VmHWM") - before - tree.nbytes) / shape.x.nbytes, tree.nbytes / shape.x.nbytes


def memory() -> None:
    show_header("One tree on 1,000,000 × 20", "Peak memory added, less the tree / table", "Tree / table")
    for name, n_classes in ("Two classes", 2), ("Regression", 0):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            show(name, *(f"{ratio:.1f}×" for ratio in pool.apply(_memory_of_one_tree, (n_classes,))))


def start_up() -> None:
    show_header("Start-up", "Time")
    with tempfile.TemporaryDirectory() as empty:
        command = [sys.executable, "-c", "import alphatree_engine; alphatree_engine.warm_up()"]
        environment = {**os.environ, "NUMBA_CACHE_DIR": empty}
        show(
            "Compiling the kernels",
            duration(median_seconds(lambda: subprocess.run(command, env=environment, check=True), 1)),
        )
    start = time.perf_counter()
    with service.running():
        show("`alphatree serve` until ready, kernels cached", duration(time.perf_counter() - start))


def main() -> None:
    engine.warm_up()
    beside_scikit_learn()
    one_row_of_a_frame()
    pruning_methods()
    memory()
    start_up()


if __name__ == "__main__":
    main()
