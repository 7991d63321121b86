"""Held-out curves and the choice of a step."""

from dataclasses import replace

import numpy as np

from alphatree_engine.compute.arrays import Floats, Ints
from alphatree_engine.pruning.weakest_link import Sequence

_TIE = 1e-9


def matching_steps(sequence: Sequence, fold: Sequence) -> Ints:
    """For each step of a fold's tree, the first of the whole tree's whose α, at the middle of its range, reaches it."""
    # Scaling by a power of two is exact, and keeps the product from overflowing.
    _, exponent = np.frexp(sequence.ccp_alpha[-1])
    scaled = np.ldexp(sequence.ccp_alpha, -exponent)
    middles = np.append(np.ldexp(np.sqrt(scaled[:-1] * scaled[1:]), exponent), np.inf)
    return np.searchsorted(middles, fold.ccp_alpha).astype(np.int32)


def with_errors(sequence: Sequence, sums: Floats, unit: float, weights: Floats, repeats: float = 1) -> Sequence:
    """Add each step's mean loss and its standard error, from `scoring.loss_sums` over rows with these weights.

    A row that is held out again tells little that is new, so the mean number of `repeats` widens the error.
    """
    total = weights.sum()
    error = np.maximum(sums[:, 0], 0) / total
    squares = sums[:, 2] - 2 * error * sums[:, 1] + error**2 * np.square(weights).sum()
    return replace(sequence, error=error * unit, error_se=np.sqrt(np.maximum(squares, 0) * repeats) / total * unit)


def chosen_steps(error: Floats, error_se: Floats) -> dict[str, int]:
    """The smallest tree of least loss, and the smallest within one standard error of that."""
    best = int(np.flatnonzero(error <= error.min() * (1 + _TIE))[-1])
    return {"best": best, "one_se": int(np.flatnonzero(error <= (error[best] + error_se[best]) * (1 + _TIE))[-1])}
