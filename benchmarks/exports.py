"""Time each export of a 10,000-leaf tree: `python -m benchmarks.exports`."""

from collections.abc import Callable
from functools import partial

import numpy as np

from alphatree_engine import as_data, fit
from alphatree_engine.export import FORMATS, explanations, export, from_json, plot
from benchmarks.timing import duration, median_seconds, show, show_header

N_LEAVES, N_ROWS = 10_000, 100_000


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
        jobs: dict[str, Callable[[], object]] = {}
        for name, chosen in FORMATS.items():
            options = {"max_depth": 9} if "max_depth" in chosen.options else {}
            jobs[name + ", max_depth=9" * bool(options)] = partial(export, model, name, **options)
        jobs["from_json"] = partial(from_json, export(model, "json").content)
        jobs["explain 1,000 rows"] = partial(explanations, model, rows)
        jobs["plot"] = partial(plot, tree)
        for name, job in jobs.items():
            timings.setdefault(name, []).append(median_seconds(job))
    show_header(f"{N_LEAVES:,} leaves", "Three classes", "Regression")
    for name, seconds in timings.items():
        show(name, *map(duration, seconds))


if __name__ == "__main__":
    main()
