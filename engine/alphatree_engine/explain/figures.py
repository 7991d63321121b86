"""The figures of a split, from the tallies that growth itself works with.

Here a tally has one more entry: the purity of its rows taken one by one. Weight × impurity is that less its own purity.
"""

import math
from typing import Any

import numpy as np

from alphatree_engine.columns.data import Column
from alphatree_engine.compute.arrays import Floats, Ints, Records
from alphatree_engine.compute.entries import Entries
from alphatree_engine.compute.kernel import kernel
from alphatree_engine.growth.recipe import goal_of
from alphatree_engine.model.listing import Condition
from alphatree_engine.objectives import add, describe, prepare, purity
from alphatree_engine.objectives.sample import WEIGHT, Goal, Ledger, Sample, clear, combine
from alphatree_engine.settings.params import Params
from alphatree_engine.tree.structure import NODE


class Figures:
    """The rows of a node, tallied in the stretches of a column that lie between some `bounds`."""

    def __init__(self, params: Params, target: Column, rows: Records, column: Entries, bounds: Ints) -> None:
        n_values, goal = len(target.levels or (0,)), goal_of(params, target)
        ledger = Ledger.room_for(len(rows), n_values)
        code, size, *scalars = _prepare(goal, rows, np.empty(1, NODE), np.empty(n_values), ledger)
        self._sample = Sample(code, rows, ledger, ledger.total[:size], True, True, goal.xlogx, *scalars)
        self.tallies = np.zeros((len(bounds) - 1, size + 1))
        _tally(self._sample, column, bounds, np.empty(size), self.tallies)
        self.whole = self.tallies.sum(axis=0)

    def of(self, parts: Floats, conditions: list[Condition]) -> dict[str, Any]:
        """Rows that are in no part, being missing, lower the gain, and are one more branch in `split_info`."""
        tallies = np.vstack([self.whole, parts.sum(axis=0), parts])
        risks = np.empty(len(tallies))
        _risks(self._sample, tallies, risks)
        (total, scored, *weights), (before, unsplit, *after) = tallies[:, WEIGHT].tolist(), risks.tolist()
        gain = max(0.0, (unsplit - sum(after)) / total)
        shares = [weight / total for weight in (*weights, total - scored) if weight > 1e-12 * total]
        split_info = sum(share * math.log2(1 / share) for share in shares)
        return {
            "impurity": before / total,
            "impurity_after": sum(after) / scored,
            "risk_after": sum(after),
            "gain": gain,
            "split_info": split_info,
            "gain_ratio": gain / split_info if split_info else 0.0,
            "branches": [
                {"condition": condition, "n": weight, "impurity": risk and risk / weight}
                for condition, weight, risk in zip(conditions, weights, after, strict=False)
            ],
        }


@kernel
def _prepare(goal: Goal, rows: Records, node: Records, value: Floats, ledger: Ledger) -> tuple[Any, ...]:
    """What a sample has besides its arrays, which no kernel can return."""
    describe(goal, rows, node[0], value)
    sample = prepare(goal.code, goal, rows, node[0], value, ledger)
    return sample.code, len(sample.total), sample.reach, sample.unit, sample.perfect, sample.tolerance


@kernel
def _tally(sample: Sample, column: Entries, bounds: Ints, alone: Floats, out: Floats) -> None:
    for stretch in range(len(out)):
        for i in range(bounds[stretch], bounds[stretch + 1]):
            clear(alone)
            add(sample.code, sample, column[i : i + 1], alone)
            combine(out[stretch, :-1], out[stretch], 1.0, alone)
            out[stretch, -1] += purity(sample.code, sample, alone)


@kernel
def _risks(sample: Sample, tallies: Floats, out: Floats) -> None:
    for i in range(len(out)):
        risk = tallies[i, -1] - purity(sample.code, sample, tallies[i, :-1])
        out[i] = sample.unit * risk if risk > 1e-14 * sample.perfect and tallies[i, WEIGHT] > 0 else 0.0
