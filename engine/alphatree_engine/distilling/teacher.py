"""The ensemble: the mean of four boosted models (Friedman 2001), each of which stops by a quarter of the rows.

Two have shallow greedy trees, which find sharp steps, and two have deeper random ones, which follow smooth slopes.
A regression mixes in a forest of random trees, by as much as the rows that were left out speak for it.
No tree is kept: each answers, as soon as it is grown, for all the rows that will be asked about.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from alphatree_engine.columns.data import Column, Data
from alphatree_engine.compute.arrays import Floats, Ints, Records, copy_of
from alphatree_engine.compute.entries import Entries
from alphatree_engine.compute.kernel import kernel
from alphatree_engine.compute.threads import run_jobs
from alphatree_engine.growth.chores import Chore
from alphatree_engine.growth.grower import Grower
from alphatree_engine.growth.order import keep_rows
from alphatree_engine.growth.recipe import weighted_rows
from alphatree_engine.model.prediction import Predictor
from alphatree_engine.selection.folds import stratified
from alphatree_engine.settings.params import Params
from alphatree_engine.tree.structure import GROWN


class _Booster(NamedTuple):
    depth: int
    least_rows: int
    rate: float
    is_random: bool


_BOOSTERS = (_Booster(6, 5, 0.3, is_random=True), _Booster(4, 10, 0.2, is_random=False)) * 2
_MOST_ROUNDS, _PATIENCE = 50, 4
_TREES_PER_FOREST = 6
_CARE_FOR_NUMBERS = 2
"""A regression takes steps that are so many times as short, and as many."""
_DAMPING = 1.0
"""Added to a leaf's curvature, in rows, so that a small leaf takes a short step."""


class Lesson(NamedTuple):
    answers: Floats
    """For each row that was asked about: its class probabilities, or its number."""
    importance: Floats


def teach(
    data: Data, order: Entries, asked: Floats, random: np.random.Generator, threads: int, report: Callable[[], None]
) -> Lesson:
    """Answer the rows in `asked`, the first of which are the data's own. `report` is called as each model is done."""
    if data.fold_role == "group_column" and data.fold_keys is not None:
        groups = np.unique(data.fold_keys, return_inverse=True, equal_nan=False)[1]
        quarters = random.permutation(groups.max() + 1)[groups] % len(_BOOSTERS)
    else:
        quarters = stratified(data.y, len(_BOOSTERS), int(random.integers(2**62)), data.target.is_categorical)
    seeds, lessons = random.integers(1, 2**61, len(_BOOSTERS)).tolist(), {}
    forests: dict[int, Floats] = {}

    def run(number: int) -> None:
        held = quarters == number
        kept = np.flatnonzero(~held | held.all())
        lessons[number] = _boost(data, order, asked, kept, _BOOSTERS[number], seeds[number])
        if not data.target.is_categorical:
            forests[number] = _forest(data, order, asked, kept, seeds[number]) - lessons[number].answers
        report()

    run_jobs(run, range(len(_BOOSTERS)), min(threads, len(_BOOSTERS)))
    # Added in order, the sums round alike on any number of threads.
    answers, importance = zip(*map(lessons.pop, sorted(lessons)), strict=True)
    total = reduce(np.add, answers)
    if forests:
        leads = [forests[number] for number in sorted(forests)]
        total += _share_of_lead(data, quarters, answers, leads) * reduce(np.add, leads)
    return Lesson(total / len(answers), reduce(np.add, importance))


def _forest(data: Data, order: Entries, asked: Floats, kept: Ints, seed: int) -> Floats:
    """The mean answer of some extremely randomised trees (Geurts et al. 2006)."""
    params, order = Params(task="regression", criterion="squared_error", min_samples_leaf=2), keep_rows(order, kept)
    grower, rows, total = Grower(data, params, order), weighted_rows(data, params, kept), np.zeros((len(asked), 1))
    for turn in range(_TREES_PER_FOREST):
        tree = grower.tree(grower.pieces(Chore.of(copy_of(rows), order.flatten()), seed=seed + turn))
        total[:, 0] += Predictor(tree).answer(GROWN, asked, 1).values
    return total / _TREES_PER_FOREST


def _share_of_lead(data: Data, quarters: Ints, answers: Sequence[Floats], leads: Sequence[Floats]) -> float:
    """How far to go from the boosted answers toward the forests': least squares, each model on its own quarter."""
    own, lead = (np.choose(quarters, [each[: len(quarters), 0] for each in part]) for part in (answers, leads))
    spread = np.average(lead * lead, weights=data.weights)
    return float(np.clip(np.average(lead * (data.y - own), weights=data.weights) / spread, 0, 1)) if spread else 0.0


def _boost(data: Data, order: Entries, asked: Floats, kept: Ints, booster: _Booster, seed: int) -> Lesson:
    """Fit trees to what is left unexplained, on the rows that are kept, for as long as the others gain by it."""
    n_classes, weights = len(data.target.levels or ()), np.ones(len(data.y)) if data.weights is None else data.weights
    # Two classes need one score: the log odds of the second.
    truth = data.y[:, None] if n_classes in (0, 2) else (data.y[:, None] == np.arange(n_classes)).astype(float)
    start = np.average(truth, axis=0, weights=weights)
    if n_classes:
        start = np.log(start.clip(1e-300)) - (n_classes == 2) * np.log((1 - start).clip(1e-300))
    least_rows = max(1, min(booster.least_rows, len(kept) // 15))
    params = Params(task="regression", criterion="squared_error", min_samples_leaf=least_rows, max_depth=booster.depth)
    plain, order = replace(data, target=Column("")), keep_rows(order, kept)
    grower, rows = Grower(plain, params, order), weighted_rows(plain, params, kept)
    held_weights, kept_truth = np.where(np.isin(np.arange(len(truth)), kept), 0.0, weights), truth[kept]

    scores, importance = np.tile(start, (len(asked), 1)), np.zeros(len(data.features))
    least, n_worse, care = np.inf, 0, 1 if n_classes else _CARE_FOR_NUMBERS
    for turn in range(care * _MOST_ROUNDS):
        answers = _answers(scores[: len(truth)], n_classes)
        loss = np.einsum("i,ik->", held_weights, np.square(truth - answers))
        least, n_worse = (loss, 0) if loss < least or not loss else (least, n_worse + 1)
        if n_worse > care * _PATIENCE:
            break
        answers, own = answers[kept], copy_of(rows)
        residuals, curvatures = kept_truth - answers, answers * (1 - answers) if n_classes else np.ones_like(answers)
        grower.aim_at(residuals, own)
        tree = grower.tree(grower.pieces(Chore.of(own, order.flatten()), seed=(seed + turn) * booster.is_random))
        leaves, sums = Predictor(tree).answer(GROWN, asked, 1).places, np.zeros((2, *tree.arrays.values.shape))
        _take_step(rows, leaves, (residuals, curvatures), booster.rate / care, sums, scores)
        importance += np.bincount(tree.arrays.splits["feature"], tree.arrays.splits["importance"], len(importance))
    answers = _answers(scores, n_classes)
    return Lesson(np.hstack([1 - answers, answers]) if n_classes == 2 else answers, importance)


def _answers(scores: Floats, n_classes: int) -> Floats:
    if n_classes in (0, 2):
        return 1 / (1 + np.exp(-scores.clip(-700, 700))) if n_classes else scores
    odds: Floats = np.exp(scores - scores.max(axis=1, keepdims=True))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds


@kernel
def _take_step(
    rows: Records, leaves: Ints, slopes: tuple[Floats, Floats], rate: float, sums: Floats, scores: Floats
) -> None:
    """Move every score by its leaf's Newton step, which the training `rows` give."""
    (residuals, curvatures), steps, bends = slopes, sums[0], sums[1]
    for i in range(len(rows)):
        for k in range(scores.shape[1]):
            steps[leaves[rows[i]["source"]], k] += rows[i]["weight"] * residuals[i, k]
            bends[leaves[rows[i]["source"]], k] += rows[i]["weight"] * curvatures[i, k]
    for leaf in range(len(steps)):
        for k in range(scores.shape[1]):
            steps[leaf, k] *= rate / (bends[leaf, k] + _DAMPING)
    for i in range(len(scores)):
        for k in range(scores.shape[1]):
            scores[i, k] += steps[leaves[i], k]
