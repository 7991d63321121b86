"""One tree from each Python library, grown on a `Shape` with the same limits and on two threads.

Each function takes the shape and returns the call to be timed, so that copying the table into a data frame is
not counted. Sorting or binning it is.
"""

from collections.abc import Callable

import numpy as np

import alphatree_engine
from benchmarks.shapes import Shape

Call = Callable[[], object]
THREADS = 2


def alphatree(shape: Shape, **settings: object) -> Call:
    """Encoding the arrays, growing, and the whole pruning sequence."""
    options = {"task": shape.task, "folds": 0, "threads": THREADS, **shape.settings, **settings}
    return lambda: alphatree_engine.fit(
        shape.x, shape.y, categorical=shape.categorical, weights=shape.weights, **options
    )


def estimator(shape: Shape) -> Call:
    from alphatree_engine.estimators import TreeClassifier, TreeRegressor

    tree = (TreeClassifier if shape.n_classes else TreeRegressor)(cv=0, **shape.settings)
    table = shape.frame() if shape.categorical else shape.x
    return lambda: tree.fit(table, shape.y, sample_weight=shape.weights)


def scikit_learn(shape: Shape) -> Call:
    """It has no categorical splits, and takes the codes as numbers."""
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    tree = (DecisionTreeClassifier if shape.n_classes else DecisionTreeRegressor)(random_state=0, **shape.settings)
    return lambda: tree.fit(shape.x, shape.y, sample_weight=shape.weights)


def ydf_cart(shape: Shape) -> Call:
    import ydf

    frame = {name: column.to_numpy() for name, column in shape.frame().items()} | {"y": shape.y}
    frame |= {f"x{i}": np.where(np.isnan(shape.x[:, i]), "", frame[f"x{i}"]).astype("S") for i in shape.categorical}
    if shape.weights is not None:
        frame["w"] = shape.weights
    learner = ydf.CartLearner(
        label="y",
        task=ydf.Task.CLASSIFICATION if shape.n_classes else ydf.Task.REGRESSION,
        weights=None if shape.weights is None else "w",
        max_depth=shape.settings.get("max_depth", -2) + 1,
        min_examples=1,
        min_vocab_frequency=1,
        validation_ratio=0.0,
        num_threads=THREADS,
    )
    return lambda: learner.train(frame, verbose=0)


def _xgboost(shape: Shape, method: str) -> Call | None:
    """One unregularised tree on squared error, which for two classes picks Gini's splits."""
    import xgboost

    if shape.n_classes > 2 or "criterion" in shape.settings or (shape.categorical and method == "exact"):
        return None
    options = {"tree_method": method, "max_depth": shape.settings.get("max_depth", 1000), "nthread": THREADS}
    options |= {"eta": 1, "lambda": 0, "min_child_weight": 0, "base_score": 0.5}

    def grow() -> object:
        matrix = xgboost.QuantileDMatrix if method == "hist" else xgboost.DMatrix
        return xgboost.train(options, matrix(shape.x, shape.y, weight=shape.weights, nthread=THREADS), 1)

    return grow


def xgboost_exact(shape: Shape) -> Call | None:
    return _xgboost(shape, "exact")


def xgboost_histogram(shape: Shape) -> Call | None:
    return _xgboost(shape, "hist")


def lightgbm_histogram(shape: Shape) -> Call:
    import lightgbm

    depth = shape.settings["max_depth"]
    options = {"max_depth": depth, "num_leaves": 2**depth, "min_data_in_leaf": 1, "num_threads": THREADS, "verbose": -1}
    return lambda: lightgbm.train(options, lightgbm.Dataset(shape.x, shape.y, weight=shape.weights), 1)


EXACT = {"scikit-learn": scikit_learn, "YDF": ydf_cart, "XGBoost exact": xgboost_exact}
HISTOGRAM = {"LightGBM": lightgbm_histogram, "XGBoost hist": xgboost_histogram}
