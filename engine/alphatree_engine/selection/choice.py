"""Held-out curves and the choice of a step."""

from dataclasses import replace

import numpy as np

from alphatree_engine.compute.arrays import Floats, Ints
from alphatree_engine.compute.kernel import kernel
from alphatree_engine.pruning.weakest_link import Sequence
from alphatree_engine.selection.scoring import LOSS, SQUARED_LOSS, SQUARED_WEIGHT_LOSS, WRONG, Scoring
from alphatree_engine.settings.choosing import MARGINS

_TIE = 1e-9


def matching_steps(sequence: Sequence, fold: Sequence) -> Ints:
    """For each step of a fold's tree, the first of the whole tree's whose α, at the middle of its range, reaches it.

    One past the last, at which forced nodes are cut, is matched with the same.
    """
    # Scaling by a power of two is exact, and keeps the product from overflowing.
    _, exponent = np.frexp(sequence.ccp_alpha[-1])
    scaled = np.ldexp(sequence.ccp_alpha, -exponent)
    middles = np.append(np.ldexp(np.sqrt(scaled[:-1] * scaled[1:]), exponent), np.inf)
    return np.searchsorted(middles, np.append(fold.ccp_alpha, np.nan)).astype(np.int32)


class Curves:
    """The held-out scores of each step under each strength of shrinkage, added up fold by fold."""

    def __init__(self, scoring: Scoring, classifies: bool) -> None:
        self.scoring, shape = scoring, (scoring.n_steps, len(scoring.strengths))
        self._sums = np.zeros((*shape, WRONG + classifies))
        self._extremes = np.full((*shape, 2), (np.inf, -np.inf))
        self._weight = self._squared_weight = 0.0
        self._n_folds = 0
        self._ensemble_losses: list[float] = []

    def add(self, changes: Floats, weights: Floats, ensemble_loss: float | None = None) -> None:
        """Take in what `loss_changes` gave for rows of these weights."""
        weight = float(weights.sum())
        _accumulate(changes, weight, self._sums, self._extremes)
        self._weight += weight
        self._squared_weight += float(np.square(weights).sum())
        self._n_folds += 1
        if ensemble_loss is not None:
            self._ensemble_losses.append(ensemble_loss)

    @property
    def ensemble_error(self) -> float | None:
        return sum(self._ensemble_losses) / self._weight if self._ensemble_losses else None

    def best(self, sequence: Sequence, repeats: float = 1) -> tuple[Sequence, float]:
        """The sequence with its scores under the strength that has the least loss at any step, and that strength.

        A row that is held out again tells little that is new, so the mean number of `repeats` widens the spread.
        """
        least = np.maximum(self._sums[:, :, LOSS].min(axis=0), 0)
        chosen = int(np.flatnonzero(least <= least.min() * (1 + _TIE))[0])
        sums, total, unit = self._sums[:, chosen].T, self._weight, self.scoring.unit
        error = np.maximum(sums[LOSS], 0) / total
        squares = sums[SQUARED_LOSS] - 2 * error * sums[SQUARED_WEIGHT_LOSS] + error**2 * self._squared_weight
        scores = {"error": error * unit, "error_se": np.sqrt(np.maximum(squares, 0) * repeats) / total * unit}
        if len(sums) > WRONG:
            scores["error_rate"] = (sums[WRONG] / total).clip(0, 1)
        if self._n_folds > 1:
            low, high = self._extremes[:, chosen].T
            scores |= {"error_min": np.maximum(low, 0) * unit, "error_max": np.maximum(high, 0) * unit}
        return replace(sequence, **scores), float(self.scoring.strengths[chosen])


@kernel
def _accumulate(changes: Floats, weight: float, sums: Floats, extremes: Floats) -> None:
    for step in range(len(changes)):
        for i in range(changes.shape[1]):
            for kind in range(changes.shape[2]):
                changes[step, i, kind] += changes[step - 1, i, kind] if step else 0.0
                sums[step, i, kind] += changes[step, i, kind]
            error = changes[step, i, LOSS] / weight
            extremes[step, i, 0], extremes[step, i, 1] = (
                min(extremes[step, i, 0], error),
                max(extremes[step, i, 1], error),
            )


def chosen_steps(error: Floats, error_se: Floats) -> dict[str, int]:
    """The smallest tree of least loss, and the smallest within each margin of that."""
    best = np.flatnonzero(error <= error.min() * (1 + _TIE))[-1]
    limits = {name: (error[best] + margin * error_se[best]) * (1 + _TIE) for name, margin in MARGINS.items()}
    return {name: int(np.flatnonzero(error <= limit)[-1]) for name, limit in limits.items()} | {"best": int(best)}
