"""How well a model does on rows whose target is known."""

from typing import Any

import numpy as np

from alphatree_engine.columns.data import UNSEEN, Data
from alphatree_engine.compute.arrays import Floats, Ints, Mask
from alphatree_engine.model.pruned import Model
from alphatree_engine.settings.declaring import class_key

UNSEEN_CLASS = "(not seen in training)"


def evaluate(model: Model, data: Data) -> dict[str, Any]:
    """Scores over the rows, weighted if they have weights. A score that is not defined on them is None.

    `data.target` may list further classes after the model's own, so that they can be named.
    """
    data.check_encoded_as(model.features, model.target)
    answer = model.answer(data.values)
    weights = np.ones(len(data.y)) if data.weights is None else data.weights
    if answer.probabilities is None:
        return {"n_rows": len(data.y), **_regression_scores(answer.values - data.y, data.y, weights)}
    names = [*map(class_key, data.target.levels or ()), UNSEEN_CLASS]
    truth = np.where(data.y == UNSEEN, len(names) - 1, data.y).astype(np.intp)
    labels, n_classes = answer.values.astype(np.intp), answer.probabilities.shape[1]
    known, costs = truth < n_classes, model.tree.costs
    own_share = np.where(known, answer.probabilities[np.arange(len(truth)), truth * known], 0)
    cost = np.where(known, costs[truth * known, labels], 1) if len(costs) else truth != labels
    areas = [_auc(answer.probabilities[:, k], truth == k, weights) for k in np.unique(truth[known]).tolist()]
    defined = [area for area in areas if area is not None]
    return {
        "n_rows": len(truth),
        "accuracy": float(np.average(truth == labels, weights=weights)),
        **_by_class(names, truth, labels, data.weights),
        "auc": float(np.mean(defined)) if defined else None,
        "brier": float(np.average(np.square(answer.probabilities).sum(axis=1) - 2 * own_share + 1, weights=weights)),
        "cost": float(np.average(cost, weights=weights)),
    }


def _regression_scores(errors: Floats, y: Floats, weights: Floats) -> dict[str, float | None]:
    unit = float(np.abs(np.append(errors, y - y[0])).max()) or 1.0
    squared = float(np.average(np.square(errors / unit), weights=weights))
    shifted = (y - y[0]) / unit
    variance = float(np.average(np.square(shifted - np.average(shifted, weights=weights)), weights=weights))
    return {
        "rmse": squared**0.5 * unit,
        "mae": float(np.average(np.abs(errors / unit), weights=weights)) * unit,
        "r2": 1 - squared / variance if variance > 1e-300 else None,
    }


def _by_class(names: list[str], truth: Ints, labels: Ints, weights: Floats | None) -> dict[str, Any]:
    """The confusion matrix and each class's scores, over the classes that occur as truth or prediction."""
    occurring, codes = np.unique(np.append(truth, labels), return_inverse=True)
    size, names = len(occurring), [names[code] for code in occurring.tolist()]
    truth, labels = codes[: len(truth)], codes[len(truth) :]
    sums = (np.bincount(each, weights, size) for each in (np.where(truth == labels, truth, size), truth, labels))
    per_class = {}
    for name, right, true, predicted in zip(names, *(each[:size].tolist() for each in sums), strict=True):
        per_class[name] = {
            "n": true,
            "precision": right / predicted if predicted else None,
            "recall": right / true if true else None,
            "f1": 2 * right / (true + predicted),
        }
    # With many classes the empty cells would outnumber the rows, so they are left out.
    confusion = {name: dict.fromkeys(names if size <= 100 else (), 0 if weights is None else 0.0) for name in names}
    cells, places = np.unique(truth * size + labels, return_inverse=True)
    for cell, count in zip(cells.tolist(), np.bincount(places, weights).tolist(), strict=True):
        confusion[names[cell // size]][names[cell % size]] = count
    return {"confusion": confusion, "per_class": per_class}


def _auc(scores: Floats, positive: Mask, weights: Floats) -> float | None:
    """The chance that a row of the class scores above one of another, a tie counting half."""
    _, ranks = np.unique(scores, return_inverse=True)
    positives, negatives = np.bincount(ranks, weights * positive), np.bincount(ranks, weights * ~positive)
    pairs = positives.sum() * negatives.sum()
    return float((positives * (np.cumsum(negatives) - negatives / 2)).sum() / pairs) if pairs else None
