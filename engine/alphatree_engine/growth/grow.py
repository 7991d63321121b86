"""One whole tree, from sorted columns to tests in the user's terms."""

from dataclasses import replace

import numpy as np

from alphatree_engine.columns.data import Data
from alphatree_engine.compute.arrays import Floats, Ints, Records
from alphatree_engine.compute.entries import Entries
from alphatree_engine.growth.chores import Chore
from alphatree_engine.growth.grower import Grower, Progress
from alphatree_engine.growth.monotone import held_monotone
from alphatree_engine.growth.order import keep_rows
from alphatree_engine.settings.params import Params
from alphatree_engine.tree.structure import GROWN, LEVEL, Tree


def grow(
    data: Data,
    params: Params,
    rows: Records,
    order: Entries,
    threads: int = 1,
    progress: Progress | None = None,
    training: Records | None = None,
    bounds: tuple[float, float] = (-np.inf, np.inf),
) -> Tree:
    """Grow a tree on some `rows` of the data, whose sorted columns are in `order`. Both are overwritten.

    To grow one node of a larger tree again, give that tree's rows as `training`, and the `bounds` on the node's value.
    """
    training = rows if training is None else training
    n_classes = int(np.count_nonzero(np.bincount(training["y"].astype(np.intp)))) if params.classifies else 0
    sources = training["source"].copy() if params.thresholds == "observed" else None
    if params.objective.ranked:
        ranking = np.argsort(rows["y"], kind="stable")
        rows, order = rows[ranking], keep_rows(order, ranking)
    grower = Grower(data, params, order, n_classes)
    pieces = grower.pieces(Chore.of(rows, order.ravel(), 0, bounds), threads, progress)
    del rows, training, order  # Putting a large tree in order needs their room.
    return finished(grower.tree(pieces), params, data.values, sources)


def finished(tree: Tree, params: Params, values: Floats, sources: Ints | None) -> Tree:
    """With `sources`, each threshold that was not forced is lowered to a value that one of those rows has."""
    if sources is not None:
        thresholds, tested = tree.arrays.splits["threshold"], tree.arrays.splits["feature"]
        free = np.setdiff1d(np.flatnonzero(np.isfinite(thresholds)), tree.nodes["first_split"][tree.is_forced])
        for feature in np.unique(tested[free]).tolist():
            chosen = free[tested[free] == feature]
            thresholds[chosen] = lower_thresholds(thresholds[chosen], values[sources, feature])
    if any(feature.ordered for feature in tree.features):
        tree = _with_ordered_levels(tree)
    return held_monotone(tree, params)


def lower_thresholds(thresholds: Floats, observed: Floats) -> Floats:
    """For each threshold, the largest observed value that is not above it."""
    observed = np.sort(observed)
    return observed[np.searchsorted(observed, thresholds, "right") - 1]


def _with_ordered_levels(tree: Tree) -> Tree:
    """An ordered category is grown as its codes are, like a number. Its tests then list levels, like any category's."""
    splits = tree.arrays.splits
    sizes = np.array([len(feature.levels or ()) * feature.ordered for feature in tree.features])[splits["feature"]]
    starts, levels = sizes.cumsum() - sizes, np.empty(sizes.sum(), LEVEL)
    levels["code"] = np.arange(len(levels)) - starts.repeat(sizes)
    levels["branch"] = (levels["code"] > splits["threshold"].repeat(sizes)) ^ splits["low"].repeat(sizes)
    written = {"first_level": len(tree.arrays.levels) + starts, "n_levels": sizes, "low": 0, "threshold": np.inf}
    for name, value in written.items():
        splits[name] = np.where(sizes, value, splits[name])
    return replace(tree, arrays=tree.arrays._replace(levels=np.append(tree.arrays.levels, levels))).at(GROWN)
