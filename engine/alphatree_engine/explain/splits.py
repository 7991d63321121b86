"""The splits that competed at a node, with the figures of a textbook's worked example."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from alphatree_engine.columns.data import Data
from alphatree_engine.compute.arrays import Floats, Records
from alphatree_engine.compute.kernel import kernel
from alphatree_engine.errors import InputError, suggest
from alphatree_engine.growth.categories import EXHAUSTIVE_LEVELS
from alphatree_engine.growth.grower import grow, lower_thresholds
from alphatree_engine.growth.order import sort_columns
from alphatree_engine.growth.thresholds import between
from alphatree_engine.model.fitted import Fit, training_rows
from alphatree_engine.model.listing import Condition, split_conditions
from alphatree_engine.settings.params import Params
from alphatree_engine.tree.routing import Matrix, Visit, follow
from alphatree_engine.tree.structure import SPREAD, Arrays, Tree


class _Split(NamedTuple):
    threshold: float
    levels: list[tuple[int, int]]
    n_branches: int
    missing: int
    """The branch of the missing rows, or SPREAD if they are left out of the score."""


def split_table(
    fit: Fit, data: Data, node: int, feature: str | None = None, offset: int = 0, limit: int | None = None
) -> tuple[list[dict[str, Any]], int]:
    """A page of the table at a node of the grown tree, and the table's length. `data` is the training data.

    The table has each feature's best split, the chosen one first; or, given a feature, every split of it.
    """
    tree, params, names = fit.tree, fit.params, [each.name for each in fit.features]
    if not 0 <= node < len(tree.nodes):
        raise InputError(f"The tree has no node {node}. Its nodes are 0 to {len(tree.nodes) - 1}.")
    if feature is not None and feature not in names:
        raise InputError(f"The tree has no feature {feature!r}. {suggest(feature, names)}")
    training = training_rows(fit, data)
    rows = _rows_at(tree, int(node), data, training)
    own = None if tree.is_leaf[node] else int(tree.arrays.splits["feature"][tree.nodes["first_split"][node]])
    chosen = None if own is None else _split_of(tree, node, params)
    page = slice(offset, None if limit is None else offset + limit)

    if feature is not None:
        index = names.index(feature)
        column = _NodeColumn(data, index, params, rows, training)
        size, split_at = column.every_split()
        best = column.conditions(chosen) if chosen and index == own else None
        splits = map(split_at, range(size)[page])
        return [column.line(split, column.conditions(split) == best) for split in splits], size
    lines = []
    for index in range(len(names)):
        column = _NodeColumn(data, index, params, rows, training)
        split, allowed = (chosen, True) if index == own else column.best_split()
        lines.append({**column.line(split, index == own), "allowed": allowed})
    score = "gain_ratio" if params.algorithm == "c45" else "gain"
    lines.sort(
        key=lambda line: (not line["chosen"], not line["allowed"], -round(line[score] / (line["impurity"] or 1), 12))
    )
    return lines[page], len(lines)


def _rows_at(tree: Tree, node: int, data: Data, training: Records) -> Records:
    # In the smallest T(α) that has the node, rows go little further than it.
    alpha = math.nextafter(tree.nodes["collapse_alpha"][tree.nodes["parent"][node]], -math.inf) if node else math.inf
    rows = training.copy()
    _keep_shares(tree.arrays, tree.multiway, alpha, node, Matrix.of(data.values), Visit.room_for(tree.arrays), rows)
    return rows[rows["weight"] > 0]


@kernel
def _keep_shares(
    tree: Arrays, multiway: bool, alpha: float, node: int, cells: Matrix, visit: Visit, rows: Records
) -> None:
    for i in range(len(rows)):
        share = 0.0
        for j in range(follow(tree, multiway, alpha, cells, rows[i]["source"], visit)):
            share += visit.shares[j] * (visit.nodes[j] == node)
        rows[i]["fraction"] *= share
        rows[i]["weight"] *= share


def _split_of(tree: Tree, node: int, params: Params) -> _Split:
    record = tree.nodes[node]
    _, _, first, n_levels, threshold, _ = tree.arrays.splits[record["first_split"]].tolist()
    missing = int(record["missing"]) if params.missing == "learn" else SPREAD
    return _Split(threshold, tree.arrays.levels[first : first + n_levels].tolist(), int(record["n_children"]), missing)


class _NodeColumn:
    """One feature among the rows of one node, tallied by distinct value.

    A tally holds the weight of each class; for regression, Σw, Σwy and Σwy².
    """

    def __init__(self, data: Data, index: int, params: Params, rows: Records, training: Records) -> None:
        self.feature, self.params, self.rows, self.training = data.features[index], params, rows, training
        self.data = replace(data, values=np.ascontiguousarray(data.values[:, index])[:, None], features=(self.feature,))
        distinct, groups = np.unique(self.data.values[rows["source"], 0], return_inverse=True)
        weights = rows["weight"]
        if data.target.levels is None:
            centred = rows["y"] - np.average(rows["y"], weights=weights)
            tallies = np.stack([np.bincount(groups, weights * centred**power) for power in range(3)], axis=1)
        else:
            classes, slots = np.unique(rows["y"], return_inverse=True)
            tallies = np.bincount(groups * len(classes) + slots, weights, len(distinct) * len(classes))
            tallies = tallies.reshape(len(distinct), len(classes))
        known = ~np.isnan(distinct)
        self.values, self.tallies, self.missing = distinct[known], tallies[known], tallies[~known].sum(axis=0)
        self.below = np.cumsum(self.tallies, axis=0)

    def best_split(self) -> tuple[_Split | None, bool]:
        """What growth finds for this feature alone or else what gains most, and whether growth allows it."""
        strict = replace(self.params, max_depth=1, min_gain=0.0, min_samples_split=2)
        order = sort_columns(self.data.take(self.rows["source"]), 1)
        for params in (strict, replace(strict, algorithm="cart", guards=False, min_samples_leaf=1)):
            stump = grow(self.data, params, self.rows.copy(), order.copy(), training=self.training)
            if len(stump.nodes) > 1:
                return _split_of(stump, 0, params), params is strict
        return None, False

    def every_split(self) -> tuple[int, Callable[[int], _Split]]:
        """How many splits there are, and a function that gives each."""
        learns = self.params.missing == "learn" and bool(self.missing.any())
        sides = (1, 0) if learns else (SPREAD,)
        n_values = len(self.values)
        if self.feature.levels is not None:
            splits = list(self._groupings(sides))
            return len(splits), splits.__getitem__
        thresholds = np.full(n_values, np.inf)
        _midpoints(self.values, self.feature.type == "date", thresholds)
        if self.params.thresholds == "observed":
            thresholds[:-1] = lower_thresholds(thresholds[:-1], self.data.values[self.training["source"], 0])
        size = max(0, len(sides) * (n_values - 1) + learns)
        return size, lambda i: _Split(float(thresholds[i // len(sides)]), [], 2, sides[i % len(sides)])

    def _groupings(self, sides: tuple[int, ...]) -> Iterator[_Split]:
        codes, kind = [int(code) for code in self.values], self.params.categorical_splits
        if kind == "subset" and len(codes) <= EXHAUSTIVE_LEVELS:
            for subset in range(2, 1 << len(codes), 2):
                levels = [(code, subset >> place & 1) for place, code in enumerate(codes)]
                yield from (_Split(np.inf, levels, 2, side) for side in sides)
        elif kind == "one_vs_rest" and len(codes) > 1:
            for alone in codes:
                yield from (_Split(np.inf, [(code, int(code != alone)) for code in codes], 2, side) for side in sides)
        elif kind == "multiway" and len(codes) > 1:
            yield _Split(np.inf, [(code, branch) for branch, code in enumerate(codes)], len(codes), SPREAD)
        elif kind == "subset":
            # The subsets of so many levels are too many to list.
            yield from filter(None, [self.best_split()[0]])
            return
        if codes and len(sides) == 2:
            yield _Split(np.inf, [(code, 0) for code in codes], 2, 1)

    def conditions(self, split: _Split) -> list[Condition]:
        conditions = split_conditions(self.feature, split.threshold, split.levels, split.n_branches)
        if split.missing != SPREAD and self.missing.any():
            conditions[split.missing]["missing"] = True
        return conditions

    def line(self, split: _Split | None, chosen: bool) -> dict[str, Any]:
        """One line of the table. Rows left out as missing lower the gain, and are one more branch in `split_info`."""
        whole = self.tallies.sum(axis=0) + self.missing
        parts = self._parts(split) if split else whole[None]
        weights, risks = self._weights(parts), self._risks(parts)
        total, scored = float(self._weights(whole)), parts.sum(axis=0)
        gain = max(0.0, float(self._risks(scored) - risks.sum()) / total)
        split_info = float(_entropy_sum(np.append(weights, self._weights(whole - scored)))) / total
        conditions = self.conditions(split) if split else []
        return {
            "feature": self.feature.name,
            "chosen": chosen,
            "condition": conditions[0] if conditions else None,
            "impurity": float(self._risks(whole)) / total,
            "impurity_after": float(risks.sum() / weights.sum()),
            "risk_after": float(risks.sum()),
            "gain": gain,
            "split_info": split_info,
            "gain_ratio": gain / split_info if split_info else 0.0,
            "branches": [
                {"condition": condition, "n": weight, "impurity": risk / weight}
                for condition, weight, risk in zip(conditions, weights.tolist(), risks.tolist(), strict=False)
            ],
        }

    def _parts(self, split: _Split) -> Floats:
        parts = np.zeros((split.n_branches, self.tallies.shape[1]))
        if split.levels:
            codes, branches = np.array(split.levels).T
            np.add.at(parts, branches, self.tallies[np.searchsorted(self.values, codes)])
        else:
            parts[0] = self.below[np.searchsorted(self.values, split.threshold, "right") - 1]
            parts[1] = self.below[-1] - parts[0]
        if split.missing != SPREAD:
            parts[split.missing] += self.missing
        return parts

    def _weights(self, tallies: Floats) -> Floats:
        weights: Floats = tallies[..., 0] if self.params.task == "regression" else tallies.sum(axis=-1)
        return np.maximum(weights, np.finfo(float).tiny)

    def _risks(self, tallies: Floats) -> Floats:
        """Weight × impurity."""
        if self.params.criterion == "entropy":
            return _entropy_sum(tallies)
        weights = self._weights(tallies)
        if self.params.criterion == "gini":
            risks: Floats = weights - np.square(tallies).sum(axis=-1) / weights
        else:
            risks = tallies[..., 2] - tallies[..., 1] ** 2 / weights
        return np.maximum(risks, 0.0)


def _entropy_sum(weights: Floats) -> Floats:
    totals = weights.sum(axis=-1, keepdims=True)
    counted = weights > 1e-12 * totals
    sums: Floats = (weights * np.log2(np.divide(totals, weights, np.ones_like(weights), where=counted))).sum(axis=-1)
    return sums


@kernel
def _midpoints(values: Floats, is_date: bool, out: Floats) -> None:
    for i in range(len(values) - 1):
        out[i] = between(values[i], values[i + 1], is_date)
