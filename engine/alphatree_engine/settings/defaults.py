"""The defaults of a new tree, the presets, and which settings go together."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from alphatree_engine.columns.data import Data
from alphatree_engine.errors import InputError
from alphatree_engine.objectives import default_objective, scored_as
from alphatree_engine.settings.declaring import checked, declared
from alphatree_engine.settings.params import Params
from alphatree_engine.settings.weighting import class_factors, cost_matrix, weigh

DOMINANT_SHARE = 0.85
"""With one class this heavy, error rate tends to pick the bare root, so steps are scored by Brier score."""

_MULTIWAY = {"criterion": "entropy", "missing": "fractional", "categorical_splits": "multiway"}
_FIXED: dict[str, dict[str, Any]] = {"cart": {}, "id3": _MULTIWAY, "c45": _MULTIWAY}
_C45 = {"min_samples_split": 4, "min_samples_leaf": 2, "thresholds": "observed", "guards": True}
_PRESETS: dict[str | None, dict[str, Any]] = {
    None: {},
    "textbook": {
        "guards": False,
        "min_samples_split": 2,
        "min_samples_leaf": 1,
        "categorical_splits": "one_vs_rest",
        "thresholds": "observed",
        "folds": 0,
    },
    "rpart": {"risk": "error", "missing": "surrogate", "min_samples_split": 20, "min_samples_leaf": 7, "max_depth": 30},
}


def resolve(data: Data, **given: Any) -> Params:
    """Fill in the settings that are not given, from the preset, the algorithm and the target.

    A setting of None is not given, except `max_depth`, where it lifts a preset's limit.
    """
    given = {
        name: checked(Params, name, value) for name, value in given.items() if value is not None or name == "max_depth"
    }
    algorithm, task = given.get("algorithm", "cart"), _task_of(data)
    usual = {
        "task": task,
        "criterion": default_objective(task).name,
        "risk": "error" if given.get("loss_matrix") else "impurity",
        **(_C45 if algorithm == "c45" else {}),
        **_PRESETS[given.get("preset")],
        **_FIXED[algorithm],
    }
    params = Params(**usual | given)
    metric = params.metric
    if task == "classification" and "metric" not in given and not params.loss_matrix:
        factors = class_factors(params, data.target, data.y, data.weights)
        totals = np.bincount(data.y.astype(np.intp) + 1, weigh(factors, data.y, data.weights))
        metric = "brier" if totals.max() >= DOMINANT_SHARE * totals.sum() else metric
    folds = min(params.folds, len(data.y)) if len(data.y) > 1 else 0
    return replace(params, folds=folds, metric=metric, guards=params.guards and algorithm == "c45")


def must_classify(given: Mapping[str, Any]) -> bool:
    return given.get("algorithm") in ("id3", "c45")


def check_one_way_to_score(given: Mapping[str, Any]) -> None:
    names = ("folds", "fold_column", "validation", "validation_dataset_id")
    ways = [
        name for name in names if (value := given.get(name)) is not None and not (np.isscalar(value) and value == 0)
    ]
    if len(ways) > 1:
        raise InputError(f"{' and '.join(ways)} each say how to score the steps. Give one of them.")


def check_settings(params: Params, data: Data) -> None:
    """Refuse settings that do not go with one another, or with the target and the weights. No kernel checks again."""
    _check_together(params, data)
    cost_matrix(params, data.target)
    weights = weigh(class_factors(params, data.target, data.y, data.weights), data.y, data.weights)
    heaviest = 1.0 if weights is None else float(weights.max())
    if not heaviest:
        raise InputError("class_weights leaves no row with any weight. Give some class a weight above zero.")
    # Squares of sums must stay within a float64.
    if not 1e-30 <= heaviest <= 1e30:
        raise InputError(f"The largest weight is {heaviest:g}. Scale the weights to between 1e-30 and 1e30.")
    span = float(data.y.max()) - float(data.y.min())
    if span and not (span * min(heaviest, 1) > 1e-145 and span * max(heaviest, 1) * len(data.y) < 1e153):
        raise InputError(f"The target {data.target.name!r} spans {span:g}, which cannot be squared. Rescale it.")


def _task_of(data: Data) -> str:
    return "classification" if data.target.is_categorical else "regression"


def _check_together(params: Params, data: Data) -> None:
    task = _task_of(data)
    if params.task != task:
        raise InputError(
            f"task is {params.task!r}, but the target {data.target.name!r} is encoded for {task}. "
            "resolve(data, ...) gives settings that suit it."
        )
    if params.folds == 1 and data.fold_role != "time_column":
        raise InputError("folds=1 leaves no rows to grow on. Use 2 or more, or 0 to skip scoring.")
    if params.algorithm == "cart" and params.categorical_splits == "multiway":
        raise InputError("CART's splits are binary. For categorical_splits='multiway', use algorithm 'id3' or 'c45'.")
    tasks = {
        "algorithm": "classification" if must_classify(vars(params)) else task,
        "criterion": params.objective.task,
        "metric": task if params.metric == "error" or scored_as(params.objective, params.metric) else "classification",
        **{name: about.task for name, (_, about) in declared(Params).items() if about.task and vars(params)[name]},
    }
    for name, needed in tasks.items():
        if needed != task:
            raise InputError(f"{name}={vars(params)[name]!r} is for {needed}. Leave it out, or use task={needed!r}.")
    for name, fixed in _FIXED[params.algorithm].items():
        if (value := getattr(params, name)) != fixed:
            raise InputError(
                f"{name}={value!r} is for CART; {params.algorithm} always uses {fixed!r}. "
                "Leave it out, or use algorithm='cart'."
            )
