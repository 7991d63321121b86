"""The whole job: sort, grow, find the sequence, and score its steps."""

import itertools
import threading
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from alphatree_engine.columns.data import Data
from alphatree_engine.compute.arrays import Floats
from alphatree_engine.errors import InputError
from alphatree_engine.growth.forcing import check_obeyed
from alphatree_engine.growth.grow import grow
from alphatree_engine.growth.grower import Progress
from alphatree_engine.growth.monotone import held_monotone
from alphatree_engine.growth.order import keep_rows, sort_columns
from alphatree_engine.growth.recipe import check_trainable, weighted_rows
from alphatree_engine.model.fitted import Fit
from alphatree_engine.pruning.weakest_link import weakest_link_sequence
from alphatree_engine.selection.choice import Curves
from alphatree_engine.selection.folds import Fold, make_folds, own_folds
from alphatree_engine.selection.sampling import draw_sample, is_sampled, sample_of
from alphatree_engine.selection.scoring import Score, Scoring, score_steps
from alphatree_engine.selection.shrinkage import shrunk, strengths
from alphatree_engine.settings.constraints import constrained_features, forced_root
from alphatree_engine.settings.defaults import check_settings, others_score
from alphatree_engine.settings.params import Params
from alphatree_engine.settings.weighting import class_factors, cost_matrix, weigh
from alphatree_engine.training.exits import with_lives
from alphatree_engine.training.holding import by_leaf, hold, in_order, score_tree, unit_of, with_weight
from alphatree_engine.training.memory import folds_at_once, size_of
from alphatree_engine.training.others import Others, count_stretches, score_stretches
from alphatree_engine.training.planter import Planter
from alphatree_engine.tree.lives import Baseline, exits_of
from alphatree_engine.tree.structure import Tree


def train(
    data: Data,
    params: Params,
    *,
    folds: Iterable[Any] | None = None,
    validation: Data | None = None,
    others: Others | None = None,
    threads: int | None = None,
    memory: int | None = None,
    progress: Progress | None = None,
) -> Fit:
    """Grow a tree and score its steps: on the validation rows, else on these `folds`, else on those of the data.

    A fold is a pair of training and held-out rows. They are grown side by side as far as they fit in `memory` bytes.
    A caller who cannot hold the whole table gives the sample of `max_rows` as `data`, and the rest as `others`.
    """
    scored = folds is not None or validation is not None
    if is_sampled(data, params):
        check_settings(params, data, scored)
        drawn = draw_sample(data, params)
        if not scored and others_score(data, params.max_rows, params.folds):
            others = Others(len(data.y), drawn, data.take)
        data = sample_of(data, drawn)
    if others is not None:
        return _train_with_others(data, params, others, threads, memory, progress)
    job = Training(data, params, folds, validation, threads, progress)
    grown, score = job.grow()
    if score is not None:
        return scored_by(grown, [score])
    if not job.folds:
        return replace(grown, tree=_answering(grown.tree, params, strengths(params)[0])) if params.shrinkage else grown
    curves = _curves(grown)
    job.score_folds(range(len(job.folds)), memory, curves.add)
    times_held = np.bincount(np.concatenate([fold.held for fold in job.folds]))
    return _chosen(grown, curves, float(times_held[times_held > 0].mean()))


class Training:
    """The trees of one job. None needs another, so they can be grown in any order, and in different processes."""

    def __init__(
        self,
        data: Data,
        params: Params,
        folds: Iterable[Any] | None = None,
        validation: Data | None = None,
        threads: int | None = None,
        progress: Progress | None = None,
        is_scored: bool = False,
    ) -> None:
        check_trainable(data)
        check_settings(params, data, is_scored or folds is not None or validation is not None)
        self._factors = class_factors(params, data.target, data.y, data.weights)
        data, validation = _exposed(_with_weight(data, self._factors), validation)
        self.folds: list[Fold] = []
        if validation is None:
            self.folds = make_folds(data, params.folds, params.seed) if folds is None else own_folds(folds, data)
        self.data, self._validation, self._threads = data, validation, threads
        self.params = params if params.folds == len(self.folds) else replace(params, folds=len(self.folds))
        self._n_leaves = 0
        self.planter = Planter(data, self.params, threads, progress, 1 + len(self.folds))
        # A loss is of the order of the target's span or of its square, and neither overflows in a unit between them.
        self._unit = unit_of(params, cost_matrix(params, data.target), data.span**1.5)

    def grow(self) -> tuple[Fit, Score | None]:
        """The tree of all rows, neither shrunk nor scored; and what any validation rows say of it."""
        data, params, validation, planter = self.data, self.params, self._validation, self.planter
        held = None if validation is None else with_weight(hold(data, params, self._factors, validation))
        threads = planter.threads(self._threads)
        tree, ensemble_loss = planter.grow(weighted_rows(data, params, None, self._factors), threads, held)
        tree = replace(tree, profile=planter.profile)
        check_obeyed(tree, forced_root(params, data.features), params.min_samples_leaf)
        tree = tree if data.times is None else with_lives(tree, data)
        warnings = table_warnings(data, validation)
        grown = Fit(tree, weakest_link_sequence(tree)[0], params, self._factors, list(data.ignored), warnings)
        self._n_leaves = int(np.count_nonzero(tree.is_leaf))
        return grown, held and score_tree(grown, [held], strengths(params))._replace(ensemble_loss=ensemble_loss)

    def score_folds(self, numbers: range, memory: int | None, take: Callable[[Score], object]) -> None:
        """Grow some folds side by side, as far as they fit in `memory` bytes, and hand their scores on in order."""
        count, n_threads = len(numbers), self.planter.threads(self._threads, len(numbers))
        size = size_of(self.data, self.params)._replace(n_leaves=self._n_leaves)
        fitting, meanwhile = folds_at_once(memory, size, self.params)
        at_once = min(n_threads, count, fitting)
        room = threading.Semaphore(at_once)

        def score(number: int) -> Score:
            # Threads that have no fold left to take help with the last ones.
            last_round = count % at_once if numbers.index(number) >= count // at_once * at_once else at_once
            return self._score_fold(number, n_threads // last_round, room)

        # A root is split on one thread, and a fold is scored on one, so the next fold starts while that goes on.
        in_order(score, numbers, min(n_threads, count, at_once + min(at_once, meanwhile)), take)

    def _score_fold(self, number: int, threads: int, room: threading.Semaphore) -> Score:
        data, params, fold = self.data, self.params, self.folds[number]
        with room:
            held = with_weight(hold(data, params, self._factors, data, fold.held))
            rows = weighted_rows(data, params, fold.training_rows(len(data.y)))
            tree, ensemble_loss = self.planter.grow(rows, self.planter.threads(threads), held)
            del rows
        sequence, steps = weakest_link_sequence(tree)
        score = score_steps(tree, steps, [by_leaf(tree, held)], Scoring(len(sequence), strengths(params), self._unit))
        return score._replace(steps=sequence.ccp_alpha, is_fold=True, ensemble_loss=ensemble_loss)


def _with_weight(data: Data, factors: Floats) -> Data:
    """Without the rows that the factors of their classes leave weightless."""
    weights = weigh(factors, data.y, data.weights)
    return data if weights is None or weights.all() else sample_of(data, np.flatnonzero(weights))


def _exposed(data: Data, validation: Data | None = None) -> tuple[Data, Data | None]:
    """In survival, all rows take their exposure from the baseline hazard of the training rows."""
    if data.times is None:
        return data, validation
    baseline = Baseline.of(exits_of(data))
    return baseline.expose(data), validation and baseline.expose(validation)


def scored_by(grown: Fit, scores: Iterable[Score]) -> Fit:
    """The tree with its steps scored and its shrinkage chosen, from scores in which no row is held out twice."""
    curves = _curves(grown)
    for score in scores:
        curves.add(score)
    return _chosen(grown, curves)


def _chosen(grown: Fit, curves: Curves, repeats: float = 1) -> Fit:
    sequence, strength = curves.best(repeats)
    tree, params = _answering(grown.tree, grown.params, strength), replace(grown.params, shrinkage=strength)
    return replace(grown, tree=tree, sequence=sequence, params=params, ensemble_error=curves.ensemble_error)


def _train_with_others(
    data: Data, params: Params, others: Others, threads: int | None, memory: int | None, progress: Progress | None
) -> Fit:
    report, growing = progress or (lambda _: None), len(data.y) / (len(data.y) + others.n_rows / 3)
    told = progress and (lambda share: report(growing * share))
    grown, _ = Training(data, params, threads=threads, progress=told, is_scored=True).grow()
    curves, count, done = _curves(grown), count_stretches(others.n_rows, len(data.features)), itertools.count(1)

    def add(score: Score) -> None:
        curves.add(score)
        report(growing + (1 - growing) * next(done) / count)

    score_stretches(grown, others, range(count), threads, memory, add)
    return _chosen(grown, curves)


def _curves(grown: Fit) -> Curves:
    return Curves(grown.sequence, strengths(grown.params), grown.tree.classifies)


def _answering(tree: Tree, params: Params, strength: float) -> Tree:
    return held_monotone(shrunk(tree, strength), params) if strength else tree


def check_request(data: Data, params: Params, scored: bool, validation: Data | None = None) -> None:
    """Refuse what `train` would, without its work.

    The data needs only the features that settings name, but for validation rows and for surrogates of forced splits.
    """
    check_settings(params, data, scored)
    if validation is not None:
        try:
            with_weight(hold(data, params, class_factors(params, data.target, data.y, data.weights), validation))
        except InputError as error:
            raise InputError(f"In the validation dataset: {error}") from None
    if is_sampled(data, params):
        check_settings(params, data := data.take(draw_sample(data, params)), True)
    if params.forced:
        if params.missing != "surrogate":
            used = constrained_features(params, data.features)
            data = replace(data, values=data.values[:, used], features=tuple(data.features[i] for i in used))
        data, _ = _exposed(data)
        rows = weighted_rows(data, params)
        top = grow(data, replace(params, max_depth=0), rows, keep_rows(sort_columns(data, 1), rows["source"]))
        check_obeyed(top, forced_root(params, data.features), params.min_samples_leaf)


def table_warnings(data: Data, validation: Data | None) -> list[str]:
    others = () if validation is None else validation.warnings
    return [*data.warnings, *(f"In the validation dataset: {warning}" for warning in others)]
