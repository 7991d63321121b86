"""The settings and the rows, in the form that the growth kernels read."""

from typing import NamedTuple, Self

import numpy as np

from alphatree_engine.compute.arrays import Floats, Ints, Records
from alphatree_engine.compute.kernel import inline, kernel
from alphatree_engine.settings.params import Params

GINI, ENTROPY, SQUARED_ERROR = range(3)
LEARN, SURROGATE, FRACTIONAL = range(3)
SUBSET, ONE_VS_REST, MULTIWAY = range(3)

SLACK = 1e-6
"""Fractions of rows add up with rounding, so a count this close to a minimum reaches it."""

ROW = np.dtype(
    [
        ("source", "<i8"),  # the row's number in the table
        ("y", "<f8"),
        ("weight", "<f8"),  # already multiplied by the fraction
        ("fraction", "<f8"),
    ],
    align=True,
)


def make_rows(sources: Ints, y: Floats, weights: Floats | None) -> Records:
    """Whole rows, with the target and weight of each source."""
    rows = np.empty(len(sources), ROW)
    weights = np.empty(0) if weights is None else np.array(weights, np.float64)
    _fill_rows(rows, sources.astype(np.int64), np.array(y, np.float64), weights)
    return rows


class Recipe(NamedTuple):
    """Integer codes stand for the choices, because Numba cannot cache a kernel that takes a function."""

    criterion: int
    missing: int
    categories: int
    needs_gain: bool
    by_ratio: bool
    guards: bool
    error_risk: bool
    max_depth: int
    min_split: float
    min_leaf: float
    min_gain: float
    n_classes: int
    """Of those that the training rows hold; 0 for regression."""

    @classmethod
    def of(cls, params: Params, n_classes: int) -> Self:
        return cls(
            criterion={"gini": GINI, "entropy": ENTROPY, "squared_error": SQUARED_ERROR}[params.criterion],
            missing={"learn": LEARN, "surrogate": SURROGATE, "fractional": FRACTIONAL}[params.missing],
            categories={"subset": SUBSET, "one_vs_rest": ONE_VS_REST, "multiway": MULTIWAY}[params.categorical_splits],
            needs_gain=params.algorithm != "cart",
            by_ratio=params.algorithm == "c45",
            guards=bool(params.guards),
            error_risk=params.risk == "error",
            max_depth=2**31 if params.max_depth is None else params.max_depth,
            min_split=float(max(params.min_samples_split, 2 * params.min_samples_leaf)),
            min_leaf=float(params.min_samples_leaf),
            min_gain=float(params.min_gain),
            n_classes=n_classes,
        )


@inline
def may_split(recipe: Recipe, rows: Records, depth: int) -> bool:
    """Whether a node is shallow, large and mixed enough. Its first few rows usually settle that."""
    if depth < recipe.max_depth:
        count, mixed = 0.0, False
        for row in rows:
            count += row["fraction"]
            mixed |= row["y"] != rows[0]["y"]
            if mixed and count >= recipe.min_split - SLACK:
                return True
    return False


@kernel
def _fill_rows(rows: Records, sources: Ints, y: Floats, weights: Floats) -> None:
    for i in range(len(rows)):
        row = rows[i]
        row["source"], row["y"], row["fraction"] = sources[i], y[i], 1.0
        row["weight"] = weights[i] if len(weights) else 1.0
