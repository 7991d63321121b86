"""The settings that name classes, as arrays."""

import numpy as np

from alphatree_engine.columns.data import Column
from alphatree_engine.compute.arrays import Floats
from alphatree_engine.errors import InputError, suggest
from alphatree_engine.settings.declaring import class_key
from alphatree_engine.settings.params import Params


def cost_matrix(params: Params, target: Column) -> Floats:
    """The loss matrix, true class × predicted class; empty if there is none."""
    if not params.loss_matrix:
        return np.empty((0, 0))
    costs, codes = 1 - np.eye(len(target.levels or ())), ClassCodes(target, "loss_matrix")
    for true, row in params.loss_matrix.items():
        for predicted, cost in row.items():
            costs[codes[true], codes[predicted]] = cost
    return costs


def class_factors(params: Params, target: Column, y: Floats, weights: Floats | None) -> Floats:
    """What `class_weights` multiplies each class by, when these are the training rows."""
    factors = np.array([1.0] * len(target.levels or ()))
    if params.class_weights == "balanced":
        totals = np.bincount(y.astype(np.intp), weights, len(factors))
        np.divide(totals.sum() / np.count_nonzero(totals), totals, out=factors, where=totals > 0)
    elif params.class_weights:
        codes = ClassCodes(target, "class_weights")
        for label, factor in params.class_weights.items():
            factors[codes[label]] = factor
    return factors


def weigh(factors: Floats, y: Floats, weights: Floats | None) -> Floats | None:
    """Row weights times the factors of their classes. A class that training never saw has a factor of 1."""
    if set(factors.tolist()) <= {1.0}:
        return weights
    by_row = np.append(factors, 1.0)[np.minimum(y, len(factors)).astype(np.intp)]
    return by_row if weights is None else by_row * weights


class ClassCodes(dict[str, int]):
    def __init__(self, target: Column, setting: str) -> None:
        super().__init__({class_key(label): code for code, label in enumerate(target.levels or ())})
        self.target, self.setting = target, setting

    def find(self, key: str) -> int | None:
        if key not in self and self.target.type in ("number", "boolean"):
            for code, label in enumerate(self.target.levels or ()):
                words = ("yes" if label else "no",) if self.target.type == "boolean" else ()
                if key.lower() in (str(label).lower(), str(float(label)), *words):
                    return code
        return self.get(key)

    def __missing__(self, key: str) -> int:
        if (code := self.find(key)) is None:
            raise InputError(f"{self.setting} names {key!r}, not a class of {self.target.name!r}. {suggest(key, self)}")
        return code
