"""The whole job: sort, grow, find the sequence, and score its steps."""

import functools
import math
import threading
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from alphatree_engine.columns.data import UNSEEN, Data
from alphatree_engine.columns.frames import as_data
from alphatree_engine.compute.arrays import Floats, Ints
from alphatree_engine.compute.threads import run_jobs, usable_threads
from alphatree_engine.errors import InputError
from alphatree_engine.growth.grower import grow, weighted_rows
from alphatree_engine.growth.order import Entries, keep_rows, sort_columns
from alphatree_engine.growth.recipe import make_rows
from alphatree_engine.model.fitted import Fit
from alphatree_engine.objectives.losses import HeldOut
from alphatree_engine.pruning.weakest_link import weakest_link_sequence
from alphatree_engine.selection.choice import matching_steps, stratified_folds, with_errors
from alphatree_engine.selection.scoring import loss_sums
from alphatree_engine.settings.params import Params, check_scale, resolve, weigh
from alphatree_engine.training.memory import Size, count_spread, trees_at_once
from alphatree_engine.tree.structure import Tree

Progress = Callable[[float], None]


def fit(
    table: Any,
    y: Any,
    *,
    names: Iterable[str] | None = None,
    categorical: Iterable[str | int] = (),
    weights: Any = None,
    threads: int | None = None,
    **settings: Any,
) -> Fit:
    """Train on a matrix, a data frame or a dict of columns. The settings are the fields of `Params`."""
    task = settings.get("task") or (None if settings.get("algorithm", "cart") == "cart" else "classification")
    data = as_data(table, y, task=task, names=names, categorical=categorical, weights=weights)
    return train(data, resolve(data.target, data.y, data.weights, **settings), threads=threads)


def train(
    data: Data,
    params: Params,
    *,
    fold_of: Ints | None = None,
    validation: Data | None = None,
    threads: int | None = None,
    memory: int | None = None,
    progress: Progress | None = None,
) -> Fit:
    """Grow a tree and score its steps: on the validation rows, else on the given folds, else on stratified ones.

    Folds are grown side by side only as far as they fit in `memory` bytes.
    """
    if not data.features:
        raise InputError("A tree needs at least one feature.")
    fold_of = None if fold_of is None else np.asarray(fold_of)
    if fold_of is not None and fold_of.shape != data.y.shape:
        raise InputError(f"Expected one fold for each of {len(data.y)} rows, but the shape is {fold_of.shape}.")
    rows = weighted_rows(data, params)
    if len(rows) < len(data.y):
        data, fold_of = data.take(rows["source"]), None if fold_of is None else fold_of[rows["source"]]
        rows = weighted_rows(data, params)
    check_scale(data.target, data.y, rows["weight"])
    folds = [] if validation is not None else _folds(data, params, fold_of)
    params = replace(params, folds=len(folds))
    meter = _Meter(progress, 1 + len(folds))

    order = sort_columns(data, usable_threads(threads, data.values.size))
    tree = grow(data, params, rows, order.copy() if folds else order, usable_threads(threads, order.size), meter.part())
    factors = params.class_factors(data.target, data.y, data.weights)
    grown = Fit(tree, weakest_link_sequence(tree)[0], params, factors)
    if validation is not None:
        return validate(grown, validation)
    return _cross_validate(grown, data, order, folds, threads, memory, meter) if folds else grown


def held_out(grown: Fit, data: Data, metric: str, sources: Ints | None = None) -> HeldOut:
    """Some rows to score on, by default all of them, weighted by class as the training rows were."""
    data.check_encoded_as(grown.features, grown.target)
    sources = np.arange(len(data.y)) if sources is None else sources
    y = data.y[sources]
    if grown.target.levels is not None:
        y[y >= len(grown.target.levels)] = UNSEEN
    rows = make_rows(sources, y, weigh(grown.class_factors, y, None if data.weights is None else data.weights[sources]))
    if not rows["weight"].any():
        raise InputError("class_weights leaves no validation row with any weight. Add rows of the other classes.")
    return HeldOut.of(grown.tree, data.values, rows, metric)


def validate(grown: Fit, validation: Data) -> Fit:
    """The same tree, with its steps scored on other rows."""
    held, unit = held_out(grown, validation, grown.params.metric), _loss_unit(grown.tree)
    steps = np.searchsorted(grown.sequence.alpha, grown.tree.nodes["collapse_alpha"]).astype(np.int32)
    sums = loss_sums(grown.tree, steps, grown.n_steps, held, unit)
    return replace(grown, sequence=with_errors(grown.sequence, sums, unit, held.rows["weight"]))


def _cross_validate(
    grown: Fit, data: Data, order: Entries, folds: list[Ints], threads: int | None, memory: int | None, meter: "_Meter"
) -> Fit:
    params, unit = grown.params, _loss_unit(grown.tree)
    n_threads = usable_threads(threads, order.size * len(folds))
    at_once = min(n_threads, len(folds), trees_at_once(memory, _size(data, params), params))
    sums = np.zeros((grown.n_steps, 3))
    waiting: dict[int, Floats] = {}
    n_added, lock = 0, threading.Lock()

    def score(fold: int) -> None:
        nonlocal sums, n_added
        kept = np.delete(np.arange(len(data.y)), folds[fold])
        # Threads that have no fold left to take help with the last ones.
        last_round = len(folds) % at_once if fold >= len(folds) // at_once * at_once else at_once
        share = usable_threads(n_threads // last_round, order.size)
        tree = grow(data, params, weighted_rows(data, params, kept), keep_rows(order, kept), share, meter.part())
        sequence, steps = weakest_link_sequence(tree)
        own = loss_sums(tree, steps, len(sequence), held_out(grown, data, params.metric, folds[fold]), unit)
        matched = own[matching_steps(grown.sequence, sequence)]
        with lock:
            # Added in the order of the folds, the sums round alike on any number of threads.
            waiting[fold] = matched
            while n_added in waiting:
                sums += waiting.pop(n_added)
                n_added += 1

    run_jobs(score, range(len(folds)), at_once)
    weights = weigh(grown.class_factors, data.y, data.weights)
    scored = with_errors(grown.sequence, sums, unit, np.ones(len(data.y)) if weights is None else weights)
    return replace(grown, sequence=scored)


def _size(data: Data, params: Params) -> Size:
    columns = zip(data.features, data.values.T, strict=True) if params.missing == "fractional" else ()
    n_spread = count_spread((len(feature.levels or ()), int(np.isnan(cells).sum())) for feature, cells in columns)
    return Size(len(data.y), len(data.features), len(data.target.levels or ()), n_spread)


def _folds(data: Data, params: Params, fold_of: Ints | None) -> list[Ints]:
    """The rows that each fold holds out."""
    if fold_of is None:
        n_folds = min(params.folds, len(data.y))
        if n_folds < 2:
            return []
        fold_of = stratified_folds(data, n_folds, params.seed)
    lined_up = np.argsort(fold_of, kind="stable")
    folds: list[Ints] = np.split(lined_up, 1 + np.flatnonzero(fold_of[lined_up[1:]] != fold_of[lined_up[:-1]]))
    if len(folds) < 2:
        raise InputError("All rows are in one fold, which leaves none to grow on. Use two folds or more.")
    return folds


def _loss_unit(tree: Tree) -> float:
    """A power of two near the usual loss, since dividing by one rounds nothing."""
    usual = tree.nodes["impurity"][0] if tree.target.levels is None else tree.costs.max(initial=0.0)
    return 2.0 ** math.frexp(usual)[1]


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
