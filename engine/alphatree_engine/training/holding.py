"""Rows that a tree was not grown on, as its scoring takes them."""

import math
import threading
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from alphatree_engine.columns.data import UNSEEN, Data
from alphatree_engine.compute.arrays import Floats, Ints
from alphatree_engine.compute.threads import run_jobs
from alphatree_engine.errors import InputError
from alphatree_engine.growth.recipe import weighted_rows
from alphatree_engine.model.fitted import Fit
from alphatree_engine.model.prediction import Predictor
from alphatree_engine.objectives import MISTAKES, check_target
from alphatree_engine.objectives.sample import Goal, HeldOut
from alphatree_engine.selection.choice import Curves
from alphatree_engine.selection.scoring import Score, Scoring, score_steps
from alphatree_engine.settings.params import Params
from alphatree_engine.settings.weighting import cost_matrix
from alphatree_engine.tree.routing import Matrix
from alphatree_engine.tree.structure import Tree

_CACHED_NODES = 1 << 15


def hold(like: Fit | Data, params: Params, factors: Floats, data: Data, sources: Ints | None = None) -> HeldOut:
    """Some rows, by default all, weighted by class as the training rows were."""
    data.check_encoded_as(like.features, like.target)
    check_target(params.objective, data)
    rows = weighted_rows(data, params, sources, factors)
    if params.classifies:
        rows["y"][rows["y"] >= len(factors)] = UNSEEN
    goal = Goal.of(params.loss_code(), cost_matrix(params, like.target), data.exposure, params.quantile)
    return HeldOut(Matrix.of(data.values), rows, goal)


def held_out(grown: Fit, data: Data, metric: str | None = None) -> HeldOut:
    """Rows to score a tree on, by default in its own metric."""
    params = grown.params if metric is None else replace(grown.params, metric=metric)
    return with_weight(hold(grown, params, grown.class_factors, grown.tree.exposed(data)))


def with_weight(held: HeldOut) -> HeldOut:
    if not len(held.rows):
        raise InputError("class_weights leaves no validation row with any weight. Add rows of the other classes.")
    return held


def score_tree(grown: Fit, parts: Iterable[HeldOut], strengths: Floats) -> Score:
    tree = grown.tree
    steps = np.searchsorted(grown.sequence.alpha, tree.nodes["collapse_alpha"]).astype(np.int32)
    unit = unit_of(grown.params, tree.costs, tree.nodes["impurity"][0])
    return score_steps(tree, steps, map(partial(by_leaf, tree), parts), Scoring(grown.n_steps, strengths, unit))


def by_leaf(tree: Tree, held: HeldOut) -> HeldOut:
    """The rows in the order of their leaves. Scoring them then finds the nodes of a large tree in the cache."""
    if len(tree.nodes) < _CACHED_NODES or not len(held.rows):
        return held
    predictor, parts = (
        Predictor(tree),
        np.array_split(held.rows["source"], 1 + (len(held.rows) * len(tree.features) >> 20)),
    )
    places = [predictor.answer(0.0, held.cells.take(part, len(tree.features)), 1).places for part in parts]
    return held._replace(rows=held.rows[tree.runs(np.concatenate(places))[0]])


def in_order(score: Callable[[int], Score], numbers: range, at_once: int, take: Callable[[Score], object]) -> None:
    """Work out scores on threads. Taken in the order of their numbers, they add up alike on any number of those."""
    waiting: dict[int, Score] = {}
    due, lock = numbers.start, threading.Lock()

    def work(number: int) -> None:
        nonlocal due
        own = score(number)
        with lock:
            waiting[number] = own
            while due in waiting:
                take(waiting.pop(due))
                due += 1

    run_jobs(work, numbers, at_once)


def unit_of(params: Params, costs: Floats, usual_loss: float) -> float:
    """Dividing by a power of two rounds nothing."""
    return float(2.0 ** math.frexp(costs.max(initial=0.0) if params.loss_code() == MISTAKES else usual_loss)[1])


def validate(grown: Fit, validation: Data) -> Fit:
    """The same tree, with the same answers, and with its steps scored on other rows."""
    curves = Curves(grown.sequence, np.zeros(1), grown.tree.classifies)
    curves.add(score_tree(grown, [held_out(grown, validation)], np.zeros(1)))
    return replace(grown, sequence=curves.best()[0])
