"""The defaults of a new tree, the presets, and which settings go together."""

from collections.abc import Mapping
from numbers import Integral, Number
from typing import Any

import numpy as np

from alphatree_engine.columns.data import UNSEEN, Data
from alphatree_engine.compute.arrays import extremes
from alphatree_engine.errors import InputError
from alphatree_engine.objectives import OBJECTIVES, check_target, default_objective, scored_as
from alphatree_engine.settings.constraints import check_constraints, constrained
from alphatree_engine.settings.declaring import checked, declared
from alphatree_engine.settings.params import Params
from alphatree_engine.settings.weighting import class_factors, cost_matrix, weigh

DOMINANT_SHARE = 0.85
"""With one class this heavy, error rate tends to pick the bare root, so the Brier score stands in for it."""

ENOUGH_OTHERS = 10_000
"""So many rows outside a sample, or a tenth of its size, score its steps in place of folds."""

_MULTIWAY = {"criterion": "entropy", "missing": "fractional", "categorical_splits": "multiway"}
_FIXED: dict[str, dict[str, Any]] = {
    "cart": {},
    "distilled": {"missing": "learn", "risk": "impurity"},
    "id3": _MULTIWAY,
    "c45": _MULTIWAY,
}
_USUAL: dict[str, dict[str, Any]] = {
    "c45": {"min_samples_split": 4, "min_samples_leaf": 2, "thresholds": "observed", "guards": True},
    "distilled": {"max_leaves": 64},
}
_PRESETS: dict[str | None, dict[str, Any]] = {
    None: {"select": "half_se"},
    "sklearn": {"metric": "error"},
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
_FOR_ONE_TASK = {name: about.task for name, (_, about) in declared(Params).items() if about.task}
_OWN_WAYS = ("fold_column", "validation", "validation_dataset_id")
_KEYED_WAYS = ("group_column", "time_column", "groups")
"""These go with a number of folds."""


def resolve(data: Data, scored: bool = False, **given: Any) -> Params:
    """Fill in the settings that are not given, from the preset, the algorithm and the target.

    A setting of None is not given, except `max_depth`, where it lifts a preset's limit. `scored` says that there
    will be validation rows or folds of the caller's own.
    """
    given = {
        name: checked(Params, name, value) for name, value in given.items() if value is not None or name == "max_depth"
    }
    algorithm, task = given.get("algorithm", "cart"), data.target.task
    usual = {
        "task": task,
        "criterion": _usual_criterion(data, given),
        "risk": "error" if given.get("loss_matrix") else "impurity",
        **_USUAL.get(algorithm, {}),
        **_PRESETS[given.get("preset")],
        **_FIXED[algorithm],
    }
    settings: dict[str, Any] = usual | given
    if settings["criterion"] == "quantile":
        settings.setdefault("quantile", 0.5)
    if data.fold_role:
        settings[data.fold_role] = data.fold_name
    n_rows = min(len(data.y), given.get("max_rows", len(data.y)))
    if len(data.y) - n_rows >= min(n_rows / 10, ENOUGH_OTHERS) and data.fold_role is None:
        settings.setdefault("folds", 0)
    settings["folds"] = min(settings.get("folds", Params.folds), n_rows) if n_rows > 1 else 0
    scored = scored or others_score(data, settings.get("max_rows"), settings["folds"])
    settings["guards"] = settings.get("guards", False) and algorithm == "c45"
    if "preset" not in given and (settings["folds"] or scored or data.fold_role == "fold_column"):
        settings.setdefault("shrinkage", "auto")
    settled = "metric" in settings or task != "classification" or given.get("loss_matrix")
    if not settled and ("preset" not in given or _has_dominant_class(data, Params(**settings))):
        settings["metric"] = "brier"
    return Params(**settings)


def others_score(data: Data, max_rows: int | None, n_folds: int) -> bool:
    """Whether the rows outside the sample may score the steps. Those of its own groups or times would flatter it."""
    return max_rows is not None and max_rows < len(data.y) and not n_folds and data.fold_role is None


def _usual_criterion(data: Data, given: Mapping[str, Any]) -> str:
    if data.target.exposure is not None:
        return "poisson"
    task = data.target.task
    return "quantile" if "quantile" in given and task == "regression" else default_objective(task).name


def _has_dominant_class(data: Data, params: Params) -> bool:
    weights = weigh(class_factors(params, data.target, data.y, data.weights), data.y, data.weights)
    totals = np.bincount(data.y.astype(np.intp) - UNSEEN, weights)
    return bool(totals.max() >= DOMINANT_SHARE * totals.sum())


def for_planning(given: Mapping[str, Any]) -> dict[str, Any]:
    """What a request's settings mean for the roles of its columns, as `plan_training` takes it."""
    objective = OBJECTIVES.get(str(given.get("criterion", "")))
    implied = "regression" if given.get("quantile") is not None else objective and objective.task
    return {
        "task": given.get("task") or (None if implied == "classification" else implied),
        "must_classify": must_classify(given),
        "table_decides": _table_decides(given),
        "constrained": constrained(given),
    }


def _table_decides(given: Mapping[str, Any]) -> bool:
    """Whether a request leaves it to the table to show a column of groups or of times."""
    folds = given.get("folds")
    named = any(given.get(name) is not None for name in (*_OWN_WAYS, *_KEYED_WAYS, "preset"))
    return not (named or given.get("independent_rows")) and isinstance(folds, Integral | None) and folds != 0


def must_classify(given: Mapping[str, Any]) -> bool:
    return given.get("algorithm") in ("id3", "c45")


def check_one_way_to_score(given: Mapping[str, Any]) -> None:
    ways, folds = [name for name in (*_OWN_WAYS, *_KEYED_WAYS) if given.get(name) is not None], given.get("folds")
    if not isinstance(folds, Number | None) or (folds and not set(ways) & set(_KEYED_WAYS)):
        ways.insert(0, "folds")
    if given.get("independent_rows") and set(ways) & set(_KEYED_WAYS):
        ways.append("independent_rows")
    if len(ways) > 1:
        raise InputError(f"{' and '.join(ways)} each say how to score the steps. Give one of them.")


def check_settings(params: Params, data: Data, scored: bool = False) -> None:
    """Refuse settings that do not go with one another, or with the target and the weights. No kernel checks again."""
    _check_together(params, data)
    _check_objective(params, data)
    check_constraints(params, data.features, data.target)
    scored = scored or others_score(data, params.max_rows, params.folds)
    if params.max_rows is not None and params.max_rows < (n_classes := len(data.target.levels or ())):
        raise InputError(f"max_rows={params.max_rows} cannot hold a row of each of the {n_classes} classes. Raise it.")
    if params.max_rows == 1 and params.objective.counts:
        raise InputError("max_rows=1 cannot hold a row with an event and one without. Raise it.")
    if params.shrinkage == "auto" and not (params.folds or scored or data.fold_role == "fold_column"):
        raise InputError("shrinkage='auto' is chosen on held-out rows. Give folds or a validation set, or a number.")
    cost_matrix(params, data.target)
    weights = weigh(class_factors(params, data.target, data.y, data.weights), data.y, data.weights)
    heaviest = 1.0 if weights is None else float(extremes(weights)[1])
    if not heaviest:
        raise InputError("class_weights leaves no row with any weight. Give some class a weight above zero.")
    # Squares of sums must stay within a float64.
    if not 1e-30 <= heaviest <= 1e30:
        raise InputError(f"The largest weight is {heaviest:g}. Scale the weights to between 1e-30 and 1e30.")
    n_rows = len(data.y) * (20_000 if params.algorithm == "distilled" else 1)  # Each has copies.
    if (span := data.span) and not (span * min(heaviest, 1) > 1e-145 and span * max(heaviest, 1) * n_rows < 1e153):
        raise InputError(f"The target {data.target.name!r} spans {span:g}, which cannot be squared. Rescale it.")


def _check_objective(params: Params, data: Data) -> None:
    objective, target = params.objective, data.target
    if target.exposure is not None and not objective.counts:
        raise InputError(f"exposure goes with criterion='poisson', not {params.criterion!r}. Leave one of them out.")
    if (params.quantile is not None) != (params.criterion == "quantile"):
        raise InputError(f"quantile and criterion='quantile' go together, but the criterion is {params.criterion!r}.")
    if params.algorithm == "distilled" and objective.name not in ("gini", "squared_error"):
        raise InputError(f"criterion={objective.name!r} is for CART. Leave it out, or use algorithm='cart'.")
    check_target(objective, data)
    if objective.counts and not data.y.any():
        raise InputError(f"{target.event or target.name!r} is 0 in every row, which leaves no rate to learn.")


def _check_together(params: Params, data: Data) -> None:
    task = data.target.task
    if params.task != task:
        raise InputError(
            f"task is {params.task!r}, but the target {data.target.name!r} is encoded for {task}. "
            "resolve(data, ...) gives settings that suit it."
        )
    for role in ("fold_column", "group_column", "time_column"):
        is_set = data.fold_role == role
        if vars(params)[role] not in (None, is_set and data.fold_name) or (
            is_set and params.independent_rows and role != "fold_column"
        ):
            raise InputError(
                f"The settings and the encoded rows differ on {role}. Give it, or independent_rows, to as_data too."
            )
    if params.folds == 1 and data.fold_role != "time_column":
        raise InputError("folds=1 leaves no rows to grow on. Use 2 or more, or 0 to skip scoring.")
    if (params.algorithm == "distilled") != (params.max_leaves is not None):
        raise InputError(
            "max_leaves goes with algorithm='distilled'. Any other tree holds a model of every size: "
            "grow it, then pick one by the selector max_leaves."
        )
    if not must_classify(vars(params)) and params.categorical_splits == "multiway":
        raise InputError(
            f"{params.algorithm} makes binary splits. For categorical_splits='multiway', use algorithm 'id3' or 'c45'."
        )
    tasks = {
        "algorithm": "classification" if must_classify(vars(params)) else task,
        "criterion": params.objective.task,
        "metric": task if params.metric == "error" or scored_as(params.objective, params.metric) else "classification",
        **{name: needed for name, needed in _FOR_ONE_TASK.items() if getattr(params, name)},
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
