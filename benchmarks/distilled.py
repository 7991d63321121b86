"""A distilled tree beside scikit-learn's default random forest on all cores: `python -m benchmarks.distilled`."""

from functools import partial

from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from alphatree_engine import fit, warm_up
from benchmarks.shapes import synthetic
from benchmarks.timing import duration, median_seconds, show, show_header, times

CASES = [(1_000, 20, 10), (5_000, 5, 0), (5_000, 20, 0), (5_000, 100, 0), (50_000, 20, 0)]
"""Rows, features and folds."""


def main() -> None:
    warm_up()
    show_header("Target", "Size", "Folds", "Distilled", "As many forests as folds, or one", "Forests / distilled")
    for n_classes, name in (2, "Two classes"), (10, "Ten classes"), (0, "Regression"):
        for n_rows, n_features, folds in CASES:
            shape = synthetic(n_rows, n_features, n_classes=n_classes)
            task, forest = (
                ("classification", RandomForestClassifier) if n_classes else ("regression", RandomForestRegressor)
            )
            ours = median_seconds(partial(fit, shape.x, shape.y, task=task, algorithm="distilled", folds=folds), 3)
            theirs = max(folds, 1) * median_seconds(partial(forest(n_jobs=-1).fit, shape.x, shape.y), 3)
            show(name, f"{n_rows:,} × {n_features}", str(folds), duration(ours), duration(theirs), times(theirs / ours))


if __name__ == "__main__":
    main()
