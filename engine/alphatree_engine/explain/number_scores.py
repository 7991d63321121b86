"""How well means, quantiles, rates and hazards fit what came about."""

from typing import Any

import numpy as np

from alphatree_engine.columns.data import Data
from alphatree_engine.compute.arrays import Floats
from alphatree_engine.explain.concordance import concordance
from alphatree_engine.explain.groups import Estimate, Groups
from alphatree_engine.model.prediction import Prediction
from alphatree_engine.model.pruned import Model
from alphatree_engine.objectives import OBJECTIVES
from alphatree_engine.objectives.quantile import QUANTILE
from alphatree_engine.tree.lives import exits_of


def number_scores(model: Model, answer: Prediction, data: Data, leaves: Groups) -> dict[str, Any]:
    values = np.asarray(answer.values, np.float64)
    weights = np.ones(len(data.y)) if data.weights is None else data.weights
    table = leaves.compare(values, observe(model, data, leaves))
    if data.exposure is not None:
        table["expected"] = Groups(leaves.index, weights * data.exposure).centre(values)
    if data.times is not None:
        return {"concordance": concordance(values, exits_of(data)), "leaves": table}
    scores = _error_scores((values if data.exposure is None else values * data.exposure) - data.y, data.y, weights)
    if bounds := answer.bounds:
        is_covered = (bounds["lower"] <= data.y) & (data.y <= bounds["upper"])
        scores["coverage"] = float(np.average(is_covered, weights=weights))
    return {**scores, "leaves": table}


def observe(model: Model, data: Data, groups: Groups) -> Estimate:
    """What a node of this model would answer, if it held just the rows of a group."""
    objective = OBJECTIVES[model.criterion]
    if objective.counts:
        return groups.rate(data.y, np.ones(len(data.y)) if data.exposure is None else data.exposure)
    return groups.quantile(data.y, model.quantile or 0.5) if objective.code == QUANTILE.code else groups.average(data.y)


def _error_scores(errors: Floats, y: Floats, weights: Floats) -> dict[str, float | None]:
    unit = float(np.abs(np.append(errors, y - y[0])).max()) or 1.0
    squared = float(np.average(np.square(errors / unit), weights=weights))
    shifted = (y - y[0]) / unit
    variance = float(np.average(np.square(shifted - np.average(shifted, weights=weights)), weights=weights))
    return {
        "rmse": squared**0.5 * unit,
        "mae": float(np.average(np.abs(errors / unit), weights=weights)) * unit,
        "r2": 1 - squared / variance if variance > 1e-300 else None,
    }
