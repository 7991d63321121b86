"""The whole job: sort, grow, find the sequence, and score its steps."""

import math
import threading
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from alphatree_engine.columns.data import UNSEEN, Data
from alphatree_engine.compute.arrays import Floats, Ints
from alphatree_engine.compute.threads import run_jobs
from alphatree_engine.errors import InputError
from alphatree_engine.growth.forcing import check_obeyed
from alphatree_engine.growth.grow import grow
from alphatree_engine.growth.grower import Progress
from alphatree_engine.growth.monotone import held_monotone
from alphatree_engine.growth.order import keep_rows, sort_columns
from alphatree_engine.growth.recipe import check_trainable, weighted_rows
from alphatree_engine.model.fitted import Fit
from alphatree_engine.objectives import MISTAKES, check_target
from alphatree_engine.objectives.sample import Goal, HeldOut
from alphatree_engine.pruning.weakest_link import weakest_link_sequence
from alphatree_engine.selection.choice import Curves, matching_steps
from alphatree_engine.selection.folds import Fold, make_folds, own_folds
from alphatree_engine.selection.scoring import Scoring, loss_changes
from alphatree_engine.selection.shrinkage import shrunk, strengths
from alphatree_engine.settings.constraints import constrained_features, first_order
from alphatree_engine.settings.defaults import check_settings
from alphatree_engine.settings.params import Params
from alphatree_engine.settings.weighting import class_factors, cost_matrix
from alphatree_engine.training.exits import with_lives
from alphatree_engine.training.memory import size_of, trees_at_once
from alphatree_engine.training.planter import Planter
from alphatree_engine.tree.lives import Baseline, exits_of
from alphatree_engine.tree.routing import Matrix
from alphatree_engine.tree.structure import Tree


def train(
    data: Data,
    params: Params,
    *,
    folds: Iterable[Any] | None = None,
    validation: Data | None = None,
    threads: int | None = None,
    memory: int | None = None,
    progress: Progress | None = None,
) -> Fit:
    """Grow a tree and score its steps: on the validation rows, else on these `folds`, else on those of the data.

    A fold is a pair of training and held-out rows. They are grown side by side as far as they fit in `memory` bytes.
    """
    check_trainable(data)
    check_settings(params, data, scored=folds is not None or validation is not None)
    rows, kept = weighted_rows(data, params), np.ones(len(data.y), np.bool_) if data.kept is None else data.kept.copy()
    if len(rows) < len(data.y):
        kept[kept] = np.isin(np.arange(len(data.y)), rows["source"])
        data = data.take(rows["source"])
        rows = weighted_rows(data, params)
    if data.times is not None:
        baseline = Baseline.of(exits_of(data))
        data, validation = baseline.expose(data), validation and baseline.expose(validation)
    parts: list[Fold] = []
    if validation is None:
        parts = make_folds(data, params.folds, params.seed) if folds is None else own_folds(folds, kept)
    if params.folds != len(parts):
        params = replace(params, folds=len(parts))
    planter = Planter(data, params, threads, progress, 1 + len(parts))
    factors = class_factors(params, data.target, data.y, data.weights)
    held = None if validation is None else _held_out(data, params, factors, validation)
    tree, ensemble_loss = planter.grow(rows, planter.threads(threads), held)
    tree = replace(tree, profile=planter.profile)
    del rows
    check_obeyed(tree, first_order(params, data.features), params.min_samples_leaf)
    tree = tree if data.times is None else with_lives(tree, data)
    sequence, steps = weakest_link_sequence(tree)
    grown = Fit(tree, sequence, params, factors, list(data.ignored), table_warnings(data, validation))
    scoring = _scoring(grown, strengths(params))
    curves = Curves(scoring, tree.classifies)
    if held is not None:
        curves.add(loss_changes(tree, steps, held, scoring), held.rows["weight"], ensemble_loss)
    elif parts:
        _cross_validate(grown, planter, parts, curves, threads, memory)
    else:
        return replace(grown, tree=_answering(tree, params, strengths(params)[0]))
    times_held = np.bincount(np.concatenate([fold.held for fold in parts] or [np.arange(1)]))
    sequence, strength = curves.best(sequence, float(times_held[times_held > 0].mean()))
    tree, params = _answering(tree, params, strength), replace(params, shrinkage=strength)
    return replace(grown, tree=tree, sequence=sequence, params=params, ensemble_error=curves.ensemble_error)


def _answering(tree: Tree, params: Params, strength: float) -> Tree:
    return held_monotone(shrunk(tree, strength), params) if strength else tree


def check_request(data: Data, params: Params, scored: bool) -> None:
    """Refuse what `train` would, without its work. Of the features, the data needs only those that settings name."""
    check_settings(params, data, scored)
    if params.forced:
        used = constrained_features(params, data.features)
        data = replace(data, values=data.values[:, used], features=tuple(data.features[i] for i in used))
        data = data if data.times is None else Baseline.of(exits_of(data)).expose(data)
        rows = weighted_rows(data, params)
        top = grow(data, replace(params, max_depth=0), rows, keep_rows(sort_columns(data, 1), rows["source"]))
        check_obeyed(top, first_order(params, data.features), params.min_samples_leaf)


def table_warnings(data: Data, validation: Data | None) -> list[str]:
    others = () if validation is None else validation.warnings
    return [*data.warnings, *(f"In the validation dataset: {warning}" for warning in others)]


def held_out(grown: Fit, data: Data, metric: str | None = None) -> HeldOut:
    """Rows to score a tree on, by default in its own metric."""
    params = grown.params if metric is None else replace(grown.params, metric=metric)
    return _held_out(grown, params, grown.class_factors, grown.tree.exposed(data))


def validate(grown: Fit, validation: Data) -> Fit:
    """The same tree, with the same answers, and with its steps scored on other rows."""
    held, scoring = held_out(grown, validation), _scoring(grown, np.zeros(1))
    steps = np.searchsorted(grown.sequence.alpha, grown.tree.nodes["collapse_alpha"]).astype(np.int32)
    curves = Curves(scoring, grown.tree.classifies)
    curves.add(loss_changes(grown.tree, steps, held, scoring), held.rows["weight"])
    return replace(grown, sequence=curves.best(grown.sequence)[0])


def _held_out(like: Fit | Data, params: Params, factors: Floats, data: Data, sources: Ints | None = None) -> HeldOut:
    """Some rows, by default all, weighted by class as the training rows were."""
    data.check_encoded_as(like.features, like.target)
    check_target(params.objective, data)
    rows = weighted_rows(data, params, sources, factors)
    if not len(rows):
        raise InputError("class_weights leaves no validation row with any weight. Add rows of the other classes.")
    if params.classifies:
        rows["y"][rows["y"] >= len(factors)] = UNSEEN
    goal = Goal.of(params.loss_code(), cost_matrix(params, like.target), data.exposure, params.quantile)
    return HeldOut(Matrix.of(data.values), rows, goal)


def _cross_validate(
    grown: Fit, planter: Planter, folds: list[Fold], curves: Curves, threads: int | None, memory: int | None
) -> None:
    data, params, n_threads = planter.data, grown.params, planter.threads(threads, len(folds))
    at_once = min(n_threads, len(folds), trees_at_once(memory, size_of(data, params), params))
    waiting: dict[int, tuple[Floats, Floats, float | None]] = {}
    n_added, lock = 0, threading.Lock()

    def score(number: int) -> None:
        nonlocal n_added
        held = _held_out(data, params, grown.class_factors, data, folds[number].held)
        # Threads that have no fold left to take help with the last ones.
        last_round = len(folds) % at_once if number >= len(folds) // at_once * at_once else at_once
        tree, ensemble_loss = planter.grow(
            weighted_rows(data, params, folds[number].training_rows(len(data.y))),
            planter.threads(n_threads // last_round),
            held,
        )
        sequence, steps = weakest_link_sequence(tree)
        steps = matching_steps(grown.sequence, sequence).take(steps, mode="clip")
        own = loss_changes(tree, steps, held, curves.scoring), held.rows["weight"], ensemble_loss
        with lock:
            # Added in the order of the folds, the sums round alike on any number of threads.
            waiting[number] = own
            while n_added in waiting:
                curves.add(*waiting.pop(n_added))
                n_added += 1

    run_jobs(score, range(len(folds)), at_once)


def _scoring(grown: Fit, choices: Floats) -> Scoring:
    tree = grown.tree
    usual = tree.costs.max(initial=0.0) if grown.params.loss_code() == MISTAKES else tree.nodes["impurity"][0]
    # Dividing by a power of two rounds nothing.
    return Scoring(grown.n_steps, choices, 2.0 ** math.frexp(usual)[1])
