"""Time each export of a 10,000-leaf tree, and what the estimators add to the engine: `python -m benchmarks.exports`."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np

from alphatree_engine import as_data, fit
from alphatree_engine.estimators import TreeClassifier
from alphatree_engine.export import FORMATS, explanations, export, from_json, plot

N_LEAVES, N_ROWS = 10_000, 100_000


def seconds(work: Callable[[], object]) -> float:
    """The best of three runs."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    random = np.random.default_rng(0)
    numbers, codes = random.normal(size=(N_ROWS, 16)), random.integers(0, 12, (N_ROWS, 4))
    table = {f"x{i}": column for i, column in enumerate(numbers.T)}
    table |= {f"c{i}": np.char.add("level ", column.astype(str)) for i, column in enumerate(codes.T)}
    score = numbers[:, :6].sum(axis=1) + (codes % 3).sum(axis=1) + random.normal(size=N_ROWS)
    classes = np.digitize(score, [3, 5])

    timings: dict[str, list[float]] = {}
    for task, y in (("classification", classes), ("regression", score)):
        tree = fit(table, y, task=task, folds=2)
        model, rows = tree.model(max_leaves=N_LEAVES), as_data(table, y, like=tree).values[:1000]
        print(f"{task}: {model.n_leaves:,} leaves, {tree.n_steps:,} steps")
        jobs: dict[str, Callable[[], object]] = {}
        for name, chosen in FORMATS.items():
            options = {"max_depth": 9} if "max_depth" in chosen.options else {}
            jobs[name + ", max_depth=9" * bool(options)] = partial(export, model, name, **options)
        jobs["from_json"] = partial(from_json, export(model, "json").content)
        jobs["explain 1,000 rows"] = partial(explanations, model, rows)
        jobs["plot"] = partial(plot, tree)
        for name, job in jobs.items():
            timings.setdefault(name, []).append(seconds(job))
    print("\n| Seconds | Three classes | Regression |\n|---|---|---|")
    for name, (first, second) in timings.items():
        print(f"| {name} | {first:.3f} | {second:.3f} |")

    estimator = TreeClassifier(cv=0).fit(numbers, classes)
    pairs = {
        "fit": (
            partial(fit, numbers, classes, task="classification", folds=0),
            partial(estimator.fit, numbers, classes),
        ),
        "predict": (partial(estimator.model_.predict, numbers), partial(estimator.predict, numbers)),
    }
    print(f"\n| Seconds, {N_ROWS:,} × 16 | Engine | Estimator |\n|---|---|---|")
    for name, (engine, wrapped) in pairs.items():
        print(f"| {name} | {seconds(engine):.4f} | {seconds(wrapped):.4f} |")


if __name__ == "__main__":
    main()
