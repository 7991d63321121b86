"""The whole job: sort, grow, find the sequence, and score its steps."""

import functools
import math
import threading
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from alphatree_engine.columns.data import UNSEEN, Data
from alphatree_engine.compute.arrays import Floats, Ints
from alphatree_engine.compute.entries import Entries
from alphatree_engine.compute.threads import run_jobs, usable_threads
from alphatree_engine.errors import InputError
from alphatree_engine.growth.grower import grow
from alphatree_engine.growth.order import keep_rows, sort_columns
from alphatree_engine.growth.recipe import check_trainable, weighted_rows
from alphatree_engine.model.fitted import Fit
from alphatree_engine.objectives import MISTAKES
from alphatree_engine.objectives.sample import HeldOut
from alphatree_engine.pruning.weakest_link import Sequence, weakest_link_sequence
from alphatree_engine.selection.choice import Curves, matching_steps
from alphatree_engine.selection.folds import Fold, make_folds, own_folds
from alphatree_engine.selection.scoring import Scoring, loss_changes
from alphatree_engine.selection.shrinkage import shrunk, strengths
from alphatree_engine.settings.defaults import check_settings
from alphatree_engine.settings.params import Params
from alphatree_engine.settings.weighting import class_factors
from alphatree_engine.training.memory import size_of, trees_at_once
from alphatree_engine.tree.routing import Matrix

Progress = Callable[[float], None]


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
    parts: list[Fold] = []
    if validation is None:
        parts = make_folds(data, params.folds, params.seed) if folds is None else own_folds(folds, kept)
    if params.folds != len(parts):
        params = replace(params, folds=len(parts))
    meter = _Meter(progress, 1 + len(parts))

    order = sort_columns(data, usable_threads(threads, data.values.size))
    tree = grow(data, params, rows, order.copy() if parts else order, usable_threads(threads, order.size), meter.part())
    (sequence, steps), factors = weakest_link_sequence(tree), class_factors(params, data.target, data.y, data.weights)
    grown = Fit(tree, sequence, params, factors, list(data.ignored), list(data.warnings))
    if validation is not None:
        return validate(grown, validation, steps)
    if parts:
        return _cross_validate(grown, data, order, parts, threads, memory, meter)
    return _settled(grown, sequence, strengths(params)[0]) if params.shrinkage else grown


def held_out(grown: Fit, data: Data, metric: str | None = None, sources: Ints | None = None) -> HeldOut:
    """Some rows to score on, by default all of them, weighted by class as the training rows were."""
    data.check_encoded_as(grown.features, grown.target)
    rows = weighted_rows(data, grown.params, sources, grown.class_factors)
    if not len(rows):
        raise InputError("class_weights leaves no validation row with any weight. Add rows of the other classes.")
    if grown.tree.classifies:
        rows["y"][rows["y"] >= len(grown.class_factors)] = UNSEEN
    return HeldOut(Matrix.of(data.values), rows, grown.params.loss_code(metric), grown.tree.costs)


def validate(grown: Fit, validation: Data, steps: Ints | None = None) -> Fit:
    """The same tree, with its steps scored on other rows. `steps` is what `weakest_link_sequence` gave, if at hand."""
    held, scoring = held_out(grown, validation), _scoring(grown)
    if steps is None:
        steps = np.searchsorted(grown.sequence.alpha, grown.tree.nodes["collapse_alpha"]).astype(np.int32)
    if grown.tree.own_values is not None:  # Its values are settled already.
        scoring = scoring._replace(strengths=np.zeros(1))
    curves = Curves(scoring, grown.tree.classifies)
    curves.add(loss_changes(grown.tree, steps, held, scoring), held.rows["weight"])
    return _settled(grown, *curves.best(grown.sequence))


def _settled(grown: Fit, sequence: Sequence, strength: float) -> Fit:
    """The tree with its scores, and with the strength of shrinkage that they were taken under."""
    if grown.tree.own_values is not None:
        return replace(grown, sequence=sequence)
    params = replace(grown.params, shrinkage=strength)
    return replace(grown, tree=shrunk(grown.tree, strength), sequence=sequence, params=params)


def _cross_validate(
    grown: Fit, data: Data, order: Entries, folds: list[Fold], threads: int | None, memory: int | None, meter: "_Meter"
) -> Fit:
    params, scoring = grown.params, _scoring(grown)
    n_threads = usable_threads(threads, order.size * len(folds))
    at_once = min(n_threads, len(folds), trees_at_once(memory, size_of(data, params), params))
    curves = Curves(scoring, grown.tree.classifies)
    waiting: dict[int, tuple[Floats, Floats]] = {}
    n_added, lock = 0, threading.Lock()

    def score(number: int) -> None:
        nonlocal n_added
        kept = folds[number].training_rows(len(data.y))
        # Threads that have no fold left to take help with the last ones.
        last_round = len(folds) % at_once if number >= len(folds) // at_once * at_once else at_once
        share = usable_threads(n_threads // last_round, order.size)
        tree = grow(data, params, weighted_rows(data, params, kept), keep_rows(order, kept), share, meter.part())
        sequence, steps = weakest_link_sequence(tree)
        steps = matching_steps(grown.sequence, sequence).take(steps, mode="clip")
        held = held_out(grown, data, sources=folds[number].held)
        own = loss_changes(tree, steps, held, scoring), held.rows["weight"]
        with lock:
            # Added in the order of the folds, the sums round alike on any number of threads.
            waiting[number] = own
            while n_added in waiting:
                curves.add(*waiting.pop(n_added))
                n_added += 1

    run_jobs(score, range(len(folds)), at_once)
    times_held = np.bincount(np.concatenate([fold.held for fold in folds]))
    return _settled(grown, *curves.best(grown.sequence, float(times_held[times_held > 0].mean())))


def _scoring(grown: Fit) -> Scoring:
    tree = grown.tree
    usual = tree.costs.max(initial=0.0) if grown.params.loss_code() == MISTAKES else tree.nodes["impurity"][0]
    # Dividing by a power of two rounds nothing.
    return Scoring(grown.n_steps, strengths(grown.params), 2.0 ** math.frexp(usual)[1])


class _Meter:
    """The progress of several trees, reported as one figure."""

    def __init__(self, report: Progress | None, n_trees: int) -> None:
        self.report, self.n_trees = report, n_trees
        self.done: dict[object, float] = {}

    def part(self) -> Progress | None:
        return None if self.report is None else functools.partial(self._update, self.report, object())

    def _update(self, report: Progress, tree: object, share: float) -> None:
        self.done[tree] = share
        report(sum(self.done.values()) / self.n_trees)
