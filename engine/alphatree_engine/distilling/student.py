"""The distilled tree: a teacher labels the rows and many more like them, and a search fits one small tree to that.

Its values and risks are the teacher's. Its counts, and what it has observed, are those of the user's rows alone.
"""

import itertools
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from alphatree_engine.columns.data import Column, Data
from alphatree_engine.compute.arrays import Floats, Records
from alphatree_engine.distilling.more_rows import more_rows
from alphatree_engine.distilling.search import Aim, Searcher
from alphatree_engine.distilling.teacher import teach
from alphatree_engine.growth.grow import finished
from alphatree_engine.growth.grower import Grower, Progress
from alphatree_engine.growth.order import sort_columns
from alphatree_engine.growth.recipe import goal_of, weighted_rows
from alphatree_engine.model.prediction import Predictor
from alphatree_engine.objectives import describe_runs
from alphatree_engine.objectives.sample import Goal
from alphatree_engine.settings.constraints import constrained_features
from alphatree_engine.settings.params import Params
from alphatree_engine.tree.structure import GROWN, NODE, Tree

MOST_FEATURES = 32
"""The search keeps to those that the teacher used most."""
_LEFT_OVER = 1 / 3
"""The share of what a teacher of numbers misses in a real row that is given back to that row and to its copies."""
_ROWS_PER_SAY = 3000
"""A real row counts once more for every so many that there are, since made-up ones are never quite like them."""
_PRICES_FOR_CLASSES = 1.5, 4.0, 10.0, 25.0
"""Held-out rows pick far fewer leaves for classes than the limit, so the search serves the smaller subtrees too."""


def distil(
    data: Data, params: Params, rows: Records, asked: Floats, threads: int, progress: Progress | None
) -> tuple[Tree, Floats]:
    """The tree of some `rows` of the data, and the teacher's answers for the other rows in `asked`."""
    stages = itertools.count(1)

    def report() -> None:
        if progress:
            progress(next(stages) / 6)

    # The usual row weighs 1, as the teacher's damping assumes, however heavy a few others are.
    weights = rows["weight"] / max(np.median(rows["weight"]), 1e-9 * rows["weight"].mean())
    own = replace(data.take(rows["source"]), weights=None if np.ptp(weights) == 0 else weights)
    order, random = sort_columns(own, threads), np.random.default_rng(params.seed)
    originals, made_up = more_rows(own, params, order, random)
    values, n_taught = np.asfortranarray(np.vstack([own.values, made_up, asked])), len(rows) + len(made_up)
    del made_up
    answers, importance = teach(own, order, values, random, threads, report)
    del order

    used = np.argsort(-importance, kind="stable")[: max(1, min(MOST_FEATURES, np.count_nonzero(importance)))]
    used = np.union1d(used, constrained_features(params, data.features))
    features, sources = tuple(data.features[i] for i in used), np.append(np.arange(len(rows)), originals)
    weights, labels = weights[sources], answers[:n_taught]
    weights[: len(rows)] *= 1 + len(rows) // _ROWS_PER_SAY
    if not params.classifies:
        missed = own.y[:, None] - labels[: len(rows)]
        labels = (labels + _LEFT_OVER * missed[sources]).clip(own.y.min(), own.y.max())
    taught = Data(np.asfortranarray(values[:n_taught, used]), features, np.zeros(n_taught), Column(""), weights)
    del values
    tree = _learn(taught, labels, len(rows), params, threads, report)
    tree.arrays.splits["feature"] = used[tree.arrays.splits["feature"]]
    forced = tuple(np.flatnonzero(tree.is_forced).tolist())
    tree.nodes["id"] = np.arange(len(tree.nodes))
    goal = goal_of(params, data.target)
    tree = replace(
        tree,
        features=data.features,
        target=data.target,
        costs=goal.costs,
        spelling=data.spelling,
        criterion=params.criterion,
        forced=forced,
    )
    tree = finished(tree, params, data.values, rows["source"] if params.thresholds == "observed" else None)
    return _recounted(tree, goal, own.values, rows), answers[n_taught:]


def _learn(
    taught: Data, answers: Floats, n_real: int, params: Params, threads: int, report: Callable[[], None]
) -> Tree:
    """A tree of the teacher's answers, with risks in the units of `params.criterion`. Real rows come first."""
    # Gini of two classes is twice the variance of one's probability.
    unit, targets = (2, answers[:, 1:].copy()) if answers.shape[1] == 2 else (1, answers)
    limits = {
        name: getattr(params, name)
        for name in ("max_depth", "min_samples_split", "min_samples_leaf", "categorical_splits", "monotone", "forced")
    }
    numeric = Params(task="regression", criterion="squared_error", min_gain=params.min_gain / unit, **limits)
    order, rows = sort_columns(taught, threads), weighted_rows(taught, numeric)
    rows["fraction"][n_real:] = 0.0  # So the minimums count real rows, and no leaf is without one.
    grower = Grower(taught, numeric, order)
    grower.aim_at(targets, rows)
    aim = Aim(params.max_leaves or 1)
    if params.classifies:
        # No table can show a saving that is smaller than the Brier score expected of one of its rows.
        noise = float(np.einsum("i,ik,ik->", rows["weight"], targets, 1 - targets)) / n_real
        aim = aim._replace(prices=_PRICES_FOR_CLASSES, trifle=noise)
    tree = Searcher(grower, rows, order, targets, threads).find(aim, report)
    tree.nodes["risk"] *= unit
    tree.arrays.splits["importance"] *= unit
    values = tree.arrays.values
    return replace(tree, arrays=tree.arrays._replace(values=np.hstack([1 - values, values]) if unit == 2 else values))


def _recounted(tree: Tree, goal: Goal, values: Floats, rows: Records) -> Tree:
    """The tree with the counts of these rows, whose cells are `values`."""
    nodes, leaves = tree.nodes, Predictor(tree).answer(GROWN, values, 1).places
    counted, observed = np.empty(len(nodes), NODE), np.empty_like(tree.arrays.values)
    order, runs = tree.runs(leaves)
    describe_runs(goal, rows[order], runs, counted, observed)
    # The noise that the teacher leaves unexplained is spread evenly: it moves no link, and gives risks their size.
    scale = counted["weight"][0] / nodes["weight"][0]
    noise = max(0.0, counted["risk"][0] - scale * nodes["risk"][0]) / nodes["weight"][0]
    nodes["risk"] = scale * nodes["risk"] + noise * nodes["weight"]
    tree.arrays.splits["importance"] *= scale
    for name in ("weight", "n_rows", "impurity"):
        nodes[name] = counted[name]
    return replace(tree, own_values=observed)
