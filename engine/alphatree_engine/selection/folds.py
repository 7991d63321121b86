"""Which rows are held out together, and which rows the tree that scores them is grown on."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from alphatree_engine.columns.data import Data
from alphatree_engine.compute.arrays import Floats, Ints
from alphatree_engine.errors import InputError


class Fold(NamedTuple):
    held: Ints
    training: Ints | None = None
    """None stands for all other rows."""

    def training_rows(self, n_rows: int) -> Ints:
        if self.training is not None:
            return np.sort(self.training)
        is_held = np.zeros(n_rows, np.bool_)
        is_held[self.held] = True
        return (~is_held).nonzero()[0]


def make_folds(data: Data, n_folds: int, seed: int) -> list[Fold]:
    """The folds that the data's own keys give, or else stratified ones."""
    if data.fold_keys is None:
        n_folds = min(n_folds, len(data.y))
        return _partition(stratified(data.y, n_folds, seed, data.target.is_categorical)) if n_folds > 1 else []
    if data.fold_role not in ("group_column", "time_column"):
        return _partition(data.fold_keys)
    if not n_folds:
        return []
    if data.fold_role == "time_column":
        return _forward(data.fold_keys, n_folds)
    group_of = np.unique(data.fold_keys, return_inverse=True, equal_nan=False)[1]
    means = np.bincount(group_of, data.y) / np.bincount(group_of)
    return _partition(stratified(means, min(n_folds, len(means)), seed, False)[group_of])


def stratified(y: Floats, n_folds: int, seed: int, classifies: bool) -> Ints:
    """The fold of each row. Rows are shuffled, lined up by target and dealt out, so every fold is like the whole."""
    random = np.random.default_rng(seed)
    shuffled = random.permutation(len(y))
    hands = np.tile(np.arange(n_folds, dtype=np.int32), (-(-len(y) // n_folds), 1))
    if classifies:
        keys = y[shuffled].astype(np.min_scalar_type(int(y.max())))
    else:
        # Distinct numbers line up the same way whatever the seed, so each round is dealt in its own order.
        keys, hands = y[shuffled], random.permuted(hands, axis=1)
    fold_of = np.empty(len(y), np.int32)
    fold_of[shuffled[keys.argsort(kind="stable")]] = hands.ravel()[: len(y)]
    return fold_of


def own_folds(pairs: Iterable[Any], data: Data) -> list[Fold]:
    """A user's pairs of training and held-out rows, among the rows that are kept. A fold left empty is dropped."""
    kept = np.ones(len(data.y), np.bool_) if data.kept is None else data.kept
    everyone, places, folds = np.arange(len(kept)), np.cumsum(kept) - 1, []
    try:
        for pair in pairs:
            training, held = (everyone[np.asarray(rows)] for rows in pair)
            if np.bincount(np.concatenate([training, held])).max() > 1:
                raise InputError("A fold has a row twice, or both trains on a row and holds it out.")
            folds.append(Fold(places[held[kept[held]]], places[training[kept[training]]]))
    except (TypeError, ValueError, IndexError) as error:
        raise InputError(f"Give folds as a number, or as pairs of training and held-out row numbers. {error}") from None
    if not (folds := [fold for fold in folds if len(fold.held) and len(fold.training_rows(0))]):
        raise InputError("No fold has both rows to grow on and rows to hold out.")
    return folds


def _forward(times: Floats, n_folds: int) -> list[Fold]:
    """Blocks of about equal size that part no equal times. A row with no time is in none."""
    lined_up = np.argsort(times, kind="stable")[: np.count_nonzero(~np.isnan(times))]
    changes = 1 + np.flatnonzero(np.diff(times[lined_up]))
    if not len(changes):
        raise InputError("All rows have one time, which leaves no earlier ones to grow on. Leave out time_column.")
    even = np.arange(1, n_folds + 1) * len(lined_up) / (n_folds + 1)
    nearest = np.searchsorted((changes[:-1] + changes[1:]) / 2, even)
    # Where one time fills several blocks, the cuts move on to the next changes, so that there are still enough.
    nearest = np.maximum.accumulate(nearest - np.arange(n_folds)).clip(None, len(changes) - n_folds) + np.arange(
        n_folds
    )
    bounds = [*changes[nearest[nearest >= 0]].tolist(), len(lined_up)]
    return [Fold(lined_up[start:end], lined_up[:start]) for start, end in pairwise(bounds)]


def _partition(keys: Floats | Ints) -> list[Fold]:
    lined_up = np.argsort(keys, kind="stable")
    if not (cuts := (1 + np.flatnonzero(keys[lined_up[1:]] != keys[lined_up[:-1]])).tolist()):
        raise InputError("All rows are in one fold, which leaves none to grow on. Use two folds or more.")
    return [Fold(lined_up[start:end]) for start, end in pairwise([0, *cuts, len(keys)])]
