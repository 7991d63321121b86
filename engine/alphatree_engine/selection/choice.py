"""Held-out curves and the choice of a step."""

import math
from dataclasses import replace

import numpy as np

from alphatree_engine.compute.arrays import Floats, Ints
from alphatree_engine.compute.kernel import kernel
from alphatree_engine.errors import InputError
from alphatree_engine.pruning.weakest_link import Sequence
from alphatree_engine.selection.scoring import LOSS, SQUARED_LOSS, SQUARED_WEIGHT_LOSS, WRONG, Score
from alphatree_engine.settings.choosing import MARGINS

_TIE = 1e-9


def _middles(sequence: Sequence) -> Floats:
    """The `ccp_alpha` at the middle of each step's range, at which a fold's tree stands in for it."""
    # Scaling by a power of two is exact, and keeps the product from overflowing.
    _, exponent = np.frexp(sequence.ccp_alpha[-1])
    scaled = np.ldexp(sequence.ccp_alpha, -exponent)
    return np.append(np.ldexp(np.sqrt(scaled[:-1] * scaled[1:]), exponent), np.inf)


class Curves:
    """The held-out scores of each step under each strength of shrinkage, added up fold by fold."""

    def __init__(self, sequence: Sequence, strengths: Floats, classifies: bool) -> None:
        self._sequence, self._strengths, shape = sequence, strengths, (len(sequence), len(strengths))
        self._middles = _middles(sequence)
        self._sums = np.zeros((*shape, WRONG + classifies))
        self._extremes = np.full((*shape, 2), (np.inf, -np.inf))
        self._weight = self._squared_weight = 0.0
        self._n_folds, self._unit = 0, 1.0
        self._ensemble_losses: list[float] = []

    def add(self, score: Score) -> None:
        """All scores must be in one unit. Added in the same order, they round alike."""
        steps = self._middles.searchsorted(score.steps) if score.is_fold else score.steps.astype(np.intp)
        _accumulate(score.changes, steps, score.weight, np.zeros(self._sums.shape[1:]), self._sums, self._extremes)
        self._weight += score.weight
        self._squared_weight += score.squared_weight
        self._n_folds, self._unit = self._n_folds + score.is_fold, score.unit
        if score.ensemble_loss is not None:
            self._ensemble_losses.append(score.ensemble_loss)

    @property
    def ensemble_error(self) -> float | None:
        return math.fsum(self._ensemble_losses) / self._weight if self._ensemble_losses else None

    def best(self, repeats: float = 1) -> tuple[Sequence, float]:
        """The sequence with its scores under the strength that has the least loss at any step, and that strength.

        A row that is held out again tells little that is new, so the mean number of `repeats` widens the spread.
        """
        if not self._weight:
            raise InputError("class_weights leaves no held-out row with any weight. Add rows of the other classes.")
        least = np.maximum(self._sums[:, :, LOSS].min(axis=0), 0)
        chosen = int(np.flatnonzero(least <= least.min() * (1 + _TIE))[0])
        sums, total, unit = self._sums[:, chosen].T, self._weight, self._unit
        error = np.maximum(sums[LOSS], 0) / total
        squares = sums[SQUARED_LOSS] - 2 * error * sums[SQUARED_WEIGHT_LOSS] + error**2 * self._squared_weight
        scores = {"error": error * unit, "error_se": np.sqrt(np.maximum(squares, 0) * repeats) / total * unit}
        if len(sums) > WRONG:
            scores["error_rate"] = (sums[WRONG] / total).clip(0, 1)
        if self._n_folds > 1:
            low, high = self._extremes[:, chosen].T
            scores |= {"error_min": np.maximum(low, 0) * unit, "error_max": np.maximum(high, 0) * unit}
        return replace(self._sequence, **scores), float(self._strengths[chosen])


@kernel
def _accumulate(changes: Floats, steps: Ints, weight: float, total: Floats, sums: Floats, extremes: Floats) -> None:
    """Add to each step the `total` of the changes up to it. `steps` says at which one each is made."""
    made = 0
    for step in range(len(sums)):
        while made < len(steps) and steps[made] <= step:
            for i in range(len(total)):
                for kind in range(total.shape[1]):
                    total[i, kind] += changes[made, i, kind]
            made += 1
        for i in range(len(total)):
            for kind in range(total.shape[1]):
                sums[step, i, kind] += total[i, kind]
            error = total[i, LOSS] / weight
            extremes[step, i, 0], extremes[step, i, 1] = (
                min(extremes[step, i, 0], error),
                max(extremes[step, i, 1], error),
            )


def chosen_steps(error: Floats, error_se: Floats) -> dict[str, int]:
    """The smallest tree of least loss, and the smallest within each margin of that."""

    def last_within(limit: float) -> int:
        return int((error <= limit * (1 + _TIE)).nonzero()[0][-1])

    best = last_within(error.min())
    least, spread = error.item(best), error_se.item(best)
    return {name: last_within(least + margin * spread) if margin else best for name, margin in MARGINS.items()}
