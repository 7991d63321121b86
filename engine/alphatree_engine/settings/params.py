"""The settings of a tree: their defaults, the presets, and which go together."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any, Literal, get_args, get_origin

import numpy as np

from alphatree_engine.columns.data import Column
from alphatree_engine.compute.arrays import Floats
from alphatree_engine.errors import InputError, suggest

DOMINANT_SHARE = 0.85
"""With one class this heavy, error rate tends to pick the bare root, so steps are scored by Brier score."""


@dataclass(frozen=True)
class Params:
    """Every setting, resolved. The defaults here are CART's for classification; `resolve` applies the others."""

    algorithm: Literal["cart", "id3", "c45"] = "cart"
    task: Literal["classification", "regression"] = "classification"
    criterion: Literal["gini", "entropy", "squared_error"] = "gini"
    max_depth: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    min_gain: float = 0.0
    risk: Literal["impurity", "error"] = "impurity"
    folds: int = 10
    seed: int = 0
    metric: Literal["error", "brier"] = "error"
    select: Literal["best", "one_se"] = "best"
    class_weights: dict[str, float] | Literal["balanced"] | None = None
    loss_matrix: dict[str, dict[str, float]] | None = None
    missing: Literal["learn", "surrogate", "fractional"] = "learn"
    categorical_splits: Literal["subset", "one_vs_rest", "multiway"] = "subset"
    thresholds: Literal["midpoint", "observed"] = "midpoint"
    guards: bool = False
    preset: Literal["textbook", "rpart"] | None = None

    def costs(self, target: Column) -> Floats:
        """The loss matrix, true class × predicted class; empty if there is none."""
        if not self.loss_matrix:
            return np.empty((0, 0))
        costs = 1 - np.eye(len(target.levels or ()))
        codes = _ClassCodes(target, "loss_matrix")
        for true, row in self.loss_matrix.items():
            for predicted, cost in row.items():
                costs[codes[true], codes[predicted]] = cost
        return costs

    def class_factors(self, target: Column, y: Floats, weights: Floats | None) -> Floats:
        """What `class_weights` multiplies each class by, when these are the training rows."""
        factors = np.ones(len(target.levels or ()))
        if self.class_weights == "balanced":
            totals = np.bincount(y.astype(np.intp), weights, len(factors))
            np.divide(totals.sum() / np.count_nonzero(totals), totals, out=factors, where=totals > 0)
        elif self.class_weights:
            codes = _ClassCodes(target, "class_weights")
            for label, factor in self.class_weights.items():
                factors[codes[label]] = factor
        return factors


def weigh(factors: Floats, y: Floats, weights: Floats | None) -> Floats | None:
    """Row weights times the factors of their classes. A class that training never saw has a factor of 1."""
    if (factors == 1).all():
        return weights
    by_row = np.append(factors, 1.0)[y.astype(np.intp)]
    return by_row if weights is None else by_row * weights


def class_key(label: object) -> str:
    """A class as the key of a JSON object."""
    return label if isinstance(label, str) else json.dumps(label.item() if isinstance(label, np.generic) else label)


class _ClassCodes(dict[str, int]):
    def __init__(self, target: Column, setting: str) -> None:
        super().__init__({class_key(label): code for code, label in enumerate(target.levels or ())})
        self.target, self.setting = target, setting

    def __missing__(self, key: str) -> int:
        if self.target.type in ("number", "boolean"):
            for code, label in enumerate(self.target.levels or ()):
                words = ("yes" if label else "no",) if self.target.type == "boolean" else ()
                if key.lower() in (str(label).lower(), str(float(label)), *words):
                    return code
        raise InputError(f"{self.setting} names {key!r}, not a class of {self.target.name!r}. {suggest(key, self)}")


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
_LEAST = {"max_depth": 0, "min_samples_split": 2, "min_samples_leaf": 1, "folds": 0, "seed": 0}
_CHOICES: dict[str, tuple[Any, ...]] = {
    **{field.name: get_args(field.type) for field in fields(Params) if get_origin(field.type) is Literal},
    "preset": ("textbook", "rpart"),
    "guards": (True, False),
}


def resolve(target: Column, y: Floats, weights: Floats | None = None, **given: Any) -> Params:
    """Check the given settings, and fill in the rest from the preset, the algorithm and the target.

    A setting of None is not given, except `max_depth`, where it lifts a preset's limit.
    """
    given = {name: _checked(name, value) for name, value in given.items() if value is not None or name == "max_depth"}
    algorithm = given.get("algorithm", "cart")
    task = "regression" if target.levels is None else "classification"
    params = Params(
        **{
            "task": task,
            "criterion": "squared_error" if task == "regression" else "gini",
            "risk": "error" if given.get("loss_matrix") else "impurity",
            **(_C45 if algorithm == "c45" else {}),
            **_PRESETS[given.get("preset")],
            **_FIXED[algorithm],
            **given,
        }
    )
    _check_together(params, task, target)
    check_scale(target, y, weights)
    params.costs(target)
    folds = min(params.folds, len(y)) if len(y) > 1 else 0
    metric = params.metric
    if task == "classification":
        totals = np.bincount(y.astype(np.intp), weigh(params.class_factors(target, y, weights), y, weights))
        if not totals.any():
            raise InputError("class_weights leaves no row with any weight. Give some class a weight above zero.")
        if "metric" not in given and not params.loss_matrix and totals.max() >= DOMINANT_SHARE * totals.sum():
            metric = "brier"
    return replace(params, folds=folds, metric=metric, guards=params.guards and algorithm == "c45")


def check_scale(target: Column, y: Floats, weights: Floats | None) -> None:
    """Squares of sums must stay within a float64."""
    heaviest = 1.0 if weights is None else float(weights.max())
    if not 1e-30 <= heaviest <= 1e30:
        raise InputError(f"The largest weight is {heaviest:g}. Scale the weights to between 1e-30 and 1e30.")
    span = float(y.max()) - float(y.min())
    if span and not (span * min(heaviest, 1) > 1e-145 and span * max(heaviest, 1) * len(y) < 1e153):
        raise InputError(f"The target {target.name!r} spans {span:g}, which cannot be squared. Rescale it.")


def _checked(name: str, value: Any) -> Any:
    if name in _CHOICES:
        if value not in _CHOICES[name]:
            raise InputError(f"{name} cannot be {value!r}. {suggest(value, _CHOICES[name])}")
        return value
    if name in _LEAST:
        if value is not None and not (isinstance(value, Integral) and _LEAST[name] <= int(value) < 2**63):
            raise InputError(f"{name} must be a whole number from {_LEAST[name]} up, not {value!r}.")
        return None if value is None else int(value)
    if name == "min_gain":
        return _amount(name, value)
    if name == "class_weights":
        return value if value == "balanced" else _amounts(name, value)
    if name == "loss_matrix":
        return {class_key(true): _amounts(name, row) for true, row in _by_class(name, value).items()}
    raise InputError(f"There is no setting {name!r}. {suggest(name, (field.name for field in fields(Params)))}")


def _amount(name: str, value: Any) -> float:
    if not (isinstance(value, Real) and math.isfinite(value) and 0 <= float(value) <= 1e30):
        raise InputError(f"{name} takes numbers from 0 to 1e30, not {value!r}.")
    return float(value)


def _by_class(name: str, value: Any) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"{name} must have classes as its keys, but it holds {value!r}.")
    return value


def _amounts(name: str, value: Any) -> dict[str, float]:
    return {class_key(label): _amount(name, amount) for label, amount in _by_class(name, value).items()}


def _check_together(params: Params, task: str, target: Column) -> None:
    if params.task != task:
        raise InputError(f"task is {params.task!r}, but the target {target.name!r} is encoded for {task}.")
    if params.folds == 1:
        raise InputError("folds=1 leaves no rows to grow on. Use 2 or more, or 0 to skip scoring.")
    if params.algorithm == "cart" and params.categorical_splits == "multiway":
        raise InputError("CART's splits are binary. For categorical_splits='multiway', use algorithm 'id3' or 'c45'.")
    if task == "regression":
        for name, usual in (("algorithm", "cart"), ("criterion", "squared_error"), ("metric", "error")):
            if (value := getattr(params, name)) != usual:
                raise InputError(f"{name}={value!r} is for classification. Use {usual!r}, or task='classification'.")
        for name in ("class_weights", "loss_matrix"):
            if getattr(params, name):
                raise InputError(f"{name} is for classification. Leave it out, or use task='classification'.")
    elif params.criterion == "squared_error":
        raise InputError("criterion='squared_error' is for regression. Use 'gini' or 'entropy', or task='regression'.")
    for name, fixed in _FIXED[params.algorithm].items():
        if (value := getattr(params, name)) != fixed:
            raise InputError(
                f"{name}={value!r} is for CART; {params.algorithm} always uses {fixed!r}. "
                "Leave it out, or use algorithm='cart'."
            )
