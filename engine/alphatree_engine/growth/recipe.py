"""The settings and the rows, in the form that the growth kernels read."""

from typing import NamedTuple, Self

import numpy as np

from alphatree_engine.columns.data import UNSEEN, Column, Data
from alphatree_engine.compute.arrays import Floats, Ints, Records
from alphatree_engine.compute.kernel import inline, kernel
from alphatree_engine.errors import InputError
from alphatree_engine.objectives.sample import ROW, Goal
from alphatree_engine.settings.params import Params
from alphatree_engine.settings.weighting import class_factors, cost_matrix, weigh

LEARN, SURROGATE, FRACTIONAL = range(3)
SUBSET, ONE_VS_REST, MULTIWAY = range(3)

SLACK = 1e-6
"""Fractions of rows add up with rounding, so a count this close to a minimum reaches it."""

GUARDED_TIE = 1e-6
"""C4.5's guards take gains within a millionth of a bit as tied."""


def check_trainable(data: Data) -> None:
    """Rows encoded like another tree's can hold levels and classes that have no code."""
    if not data.features:
        raise InputError("A tree needs at least one feature.")
    coded = [(column, data.values[:, j]) for j, column in enumerate(data.features) if column.levels is not None]
    for column, cells in (*coded, (data.target, data.y)):
        if column.is_categorical and np.count_nonzero(cells == UNSEEN):
            raise InputError(f"{column.name!r} has levels that its encoding lacks. Train on as_data without like.")


def weighted_rows(data: Data, params: Params, sources: Ints | None = None, factors: Floats | None = None) -> Records:
    """Some rows, by default all, without the weightless. Classes get these factors, or else those of the rows alone."""
    y, weights = data.y, data.weights
    if sources is None:
        sources = np.arange(len(y))
    else:
        y, weights = y[sources], None if weights is None else weights[sources]
    weights = weigh(class_factors(params, data.target, y, weights) if factors is None else factors, y, weights)
    rows = np.empty(len(sources), ROW)
    _fill_rows(rows, sources.astype(np.int64), np.array(y, float), np.array(() if weights is None else weights, float))
    return rows if weights is None or np.count_nonzero(weights) == len(rows) else rows[weights > 0]


def goal_of(params: Params, target: Column, exposure: Floats | None = None, n_rows: int = 0) -> Goal:
    """`n_rows` is the size of the largest node that will be searched."""
    goal = Goal.of(params.objective.code, cost_matrix(params, target), exposure, params.quantile)
    rounding, xlogx = GUARDED_TIE if params.guards else 1e-12, goal.xlogx
    if params.objective.tabulates:
        whole = np.arange(n_rows + 1.0)
        xlogx = whole * np.log2(np.maximum(whole, 1))
    return goal._replace(error_risk=params.risk == "error", rounding=rounding, xlogx=xlogx)


class Recipe(NamedTuple):
    """How splits are chosen, and where growth stops."""

    missing: int
    categories: int
    needs_gain: bool
    by_ratio: bool
    guards: bool
    max_depth: int
    min_split: float
    min_leaf: float
    min_gain: float
    n_classes: int
    """Of those that the training rows hold; 0 for regression."""
    ranked: bool
    exposed: bool
    """Whether rows with equal targets can differ in exposure."""
    least_saving: float = 0.0
    """The fall in weight × impurity below which no split is made."""
    insists: bool = False
    """Whether a node is split however deep, small or pure it is."""

    @classmethod
    def of(cls, params: Params, n_classes: int, exposed: bool) -> Self:
        return cls(
            missing={"learn": LEARN, "surrogate": SURROGATE, "fractional": FRACTIONAL}[params.missing],
            categories={"subset": SUBSET, "one_vs_rest": ONE_VS_REST, "multiway": MULTIWAY}[params.categorical_splits],
            # Where many targets equal the quantile, splits that gain nothing would peel off one row at a time.
            needs_gain=params.algorithm != "cart" or params.objective.ranked,
            by_ratio=params.algorithm == "c45",
            guards=bool(params.guards),
            max_depth=2**31 if params.max_depth is None else params.max_depth,
            min_split=float(max(params.min_samples_split, 2 * params.min_samples_leaf)),
            min_leaf=float(params.min_samples_leaf),
            min_gain=float(params.min_gain),
            n_classes=n_classes,
            ranked=params.objective.ranked,
            exposed=exposed,
        )


@inline
def may_split(recipe: Recipe, rows: Records, depth: int) -> bool:
    """Whether a node is shallow, large and mixed enough. Its first few rows usually settle that."""
    if depth < recipe.max_depth:
        count, mixed = 0.0, recipe.exposed
        for row in rows:
            count += row["fraction"]
            mixed |= row["y"] != rows[0]["y"]
            if mixed and count >= recipe.min_split - SLACK:
                return True
    return recipe.insists


@kernel
def _fill_rows(rows: Records, sources: Ints, y: Floats, weights: Floats) -> None:
    for i in range(len(rows)):
        row = rows[i]
        row["source"], row["y"], row["fraction"] = sources[i], y[i], 1.0
        row["weight"] = weights[i] if len(weights) else 1.0
