"""Folds, held-out curves and the choice of a step."""

from dataclasses import replace

import numpy as np

from alphatree_engine.columns.data import Data
from alphatree_engine.compute.arrays import Floats, Ints
from alphatree_engine.pruning.weakest_link import Sequence

_TIE = 1e-9


def stratified_folds(data: Data, n_folds: int, seed: int) -> Ints:
    """The fold of each row. Rows are shuffled, lined up by target and dealt out, so every fold is like the whole."""
    random, n_rows = np.random.default_rng(seed), len(data.y)
    shuffled = random.permutation(n_rows)
    hands = np.tile(np.arange(n_folds, dtype=np.int32), (-(-n_rows // n_folds), 1))
    if data.target.levels is None:
        # Distinct numbers line up the same way whatever the seed, so each round is dealt in its own order.
        keys, hands = data.y[shuffled], random.permuted(hands, axis=1)
    else:
        keys = data.y[shuffled].astype(np.min_scalar_type(len(data.target.levels)))
    fold_of = np.empty(n_rows, np.int32)
    fold_of[shuffled[keys.argsort(kind="stable")]] = hands.ravel()[:n_rows]
    return fold_of


def matching_steps(sequence: Sequence, fold: Sequence) -> Ints:
    """For each step, the step of a fold's tree that stands in for it: the one at the middle of its range of α."""
    # Scaling by a power of two is exact, and keeps the product from overflowing.
    _, exponent = np.frexp(sequence.ccp_alpha[-1])
    scaled = np.ldexp(sequence.ccp_alpha, -exponent)
    middles = np.append(np.ldexp(np.sqrt(scaled[:-1] * scaled[1:]), exponent), np.inf)
    return np.searchsorted(fold.ccp_alpha, middles, "right") - 1


def with_errors(sequence: Sequence, sums: Floats, unit: float, weights: Floats) -> Sequence:
    """Add each step's mean loss and its standard error, from `scoring.loss_sums` over rows with these weights."""
    total = weights.sum()
    error = np.maximum(sums[:, 0], 0) / total
    squares = sums[:, 2] - 2 * error * sums[:, 1] + error**2 * np.square(weights).sum()
    return replace(sequence, error=error * unit, error_se=np.sqrt(np.maximum(squares, 0)) / total * unit)


def chosen_steps(error: Floats, error_se: Floats) -> dict[str, int]:
    """The smallest tree of least loss, and the smallest within one standard error of that."""
    best = int(np.flatnonzero(error <= error.min() * (1 + _TIE))[-1])
    return {"best": best, "one_se": int(np.flatnonzero(error <= (error[best] + error_se[best]) * (1 + _TIE))[-1])}
