"""How well labels and probabilities fit the true classes."""

from typing import Any

import numpy as np

from alphatree_engine.columns.data import UNSEEN, Column, Data
from alphatree_engine.columns.series import factor
from alphatree_engine.compute.arrays import Floats, Ints, Mask
from alphatree_engine.explain.groups import Groups, as_rows
from alphatree_engine.model.prediction import Prediction
from alphatree_engine.settings.declaring import class_key

UNSEEN_CLASS = "(not seen in training)"
_MOST_THRESHOLDS, _CALIBRATION_BINS = 200, 10


def class_scores(answer: Prediction, data: Data, leaves: Groups) -> dict[str, Any]:
    assert answer.probabilities is not None
    names, truth = [*map(class_key, data.target.levels or ()), UNSEEN_CLASS], _truth(data)
    shares, labels, weights = answer.probabilities, answer.values.astype(np.intp), data.weights
    # Rows in one leaf have one answer, so only the leaves and the rows that end above them need to be ranked.
    is_mixed = answer.tree.nodes["n_children"][leaves.keys][leaves.index] > 0
    alike = Groups(np.where(is_mixed, len(leaves.keys) + is_mixed.cumsum(), leaves.index), weights)
    distinct, n_classes = shares[alike.any_of(np.arange(len(truth)))], shares.shape[1]
    rankings = {k: _Ranking(distinct[:, k], alike, truth == k) for k in factor(truth)[0].tolist() if k < n_classes}
    areas = [each.auc for each in rankings.values() if each.has_both]
    scores = {
        "accuracy": float(np.average(truth == labels, weights=weights)),
        **_by_class(names, truth, labels, weights),
        "auc": float(np.mean(areas)) if areas else None,
        "cost": float(np.average(mistake_costs(answer.tree.costs, answer.tree.target, answer, data), weights=weights)),
    }
    if n_classes == 2:
        last = rankings.get(1) or _Ranking(distinct[:, 1], alike, truth == 1)
        bins = Groups(last.parts(_CALIBRATION_BINS)[last.ranks][alike.index], weights)
        calibration = as_rows(bins.compare(shares[:, 1], bins.share(truth == 1)))
        scores |= {"ks": last.ks, "calibration": calibration, "thresholds": last.thresholds()}
    # Of two classes it is the last that is watched, and of more the one that the leaf predicts.
    watched = np.ones(len(leaves.keys), np.intp) if n_classes == 2 else leaves.any_of(labels)
    by_row = watched[leaves.index]
    figures = leaves.compare(shares[np.arange(len(truth)), by_row], leaves.share(truth == by_row))
    return scores | {"leaves": {"class": np.array(answer.tree.target.levels, object)[watched], **figures}}


def mistake_costs(costs: Floats, classes: Column, answer: Prediction, data: Data) -> Floats:
    """What each row's label costs, by the loss matrix of some `classes` where both are among them."""
    truth, labels = _truth(data), answer.values.astype(np.intp)
    if not len(costs):
        return np.asarray(truth != labels, np.float64)
    known = {class_key(label): code for code, label in enumerate(classes.levels or ())}
    codes = np.array([*(known.get(class_key(label), -1) for label in data.target.levels or ()), -1])
    true, given = codes[truth], codes[labels]
    return np.asarray(np.where((true >= 0) & (given >= 0), costs[true, given], truth != labels), np.float64)


def _truth(data: Data) -> Ints:
    return np.where(data.y == UNSEEN, len(data.target.levels or ()), data.y).astype(np.intp)


class _Ranking:
    """The weight of a class's rows, and of all others, at each distinct probability of it, from the lowest."""

    def __init__(self, probabilities: Floats, alike: Groups, is_hit: Mask) -> None:
        self.levels, self.ranks = np.unique(probabilities, return_inverse=True)
        total = alike.n.sum()
        self.hits, self.misses = (np.bincount(self.ranks, alike.sum(each)) / total for each in (is_hit, ~is_hit))
        self.has_both = self.hits.any() and self.misses.any()

    @property
    def auc(self) -> float:
        """The chance that a row of the class scores above one of another, a tie counting half."""
        below = self.misses.cumsum() - self.misses / 2
        return float((self.hits * below).sum() / (self.hits.sum() * self.misses.sum()))

    @property
    def ks(self) -> float | None:
        if not self.has_both:
            return None
        return float(np.abs(self.hits.cumsum() / self.hits.sum() - self.misses.cumsum() / self.misses.sum()).max())

    def parts(self, most: int) -> Ints:
        """For each probability, its place among no more than so many parts of about equal weight."""
        if len(self.levels) <= most:
            return np.arange(len(self.levels))
        weights = self.hits + self.misses
        return np.asarray(np.minimum((weights.cumsum() - weights / 2) * most, most - 1), np.intp)

    def thresholds(self) -> list[dict[str, Any]]:
        """What comes of flagging the rows from a probability up, from the highest."""
        starts = np.flatnonzero(np.diff(self.parts(_MOST_THRESHOLDS), prepend=-1))[::-1]
        hits, misses = (each[::-1].cumsum()[::-1][starts] for each in (self.hits, self.misses))
        flagged = hits + misses
        with np.errstate(invalid="ignore"):
            recall, false_positive_rate = hits / hits[-1], misses / misses[-1]
        return as_rows(
            {
                "threshold": self.levels[starts],
                "flagged": flagged / flagged[-1],
                "precision": hits / flagged,
                "recall": recall,
                "false_positive_rate": false_positive_rate,
                "lift": recall / (flagged / flagged[-1]),
            }
        )


def _by_class(names: list[str], truth: Ints, labels: Ints, weights: Floats | None) -> dict[str, Any]:
    """The confusion matrix and each class's scores, over the classes that occur as truth or prediction."""
    occurring, codes = factor(np.append(truth, labels))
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
    cells, places = factor(truth * size + labels)
    for cell, count in zip(cells.tolist(), np.bincount(places, weights).tolist(), strict=True):
        confusion[names[cell // size]][names[cell % size]] = count
    return {"confusion": confusion, "per_class": per_class}
