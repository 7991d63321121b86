"""The figures of a split, from the tallies that growth itself works with.

Here a tally has two more entries: the weight of its rows, and their purity taken one by one. Weight × impurity is that
less its own purity. A *measure* of some rows is their weight and their weight × impurity.
"""

import math
from typing import Any

import numpy as np

from alphatree_engine.compute.arrays import Floats, Ints, Mask, Records
from alphatree_engine.compute.entries import Entries, row_of
from alphatree_engine.compute.kernel import inline, kernel
from alphatree_engine.model.listing import Condition
from alphatree_engine.objectives import add, describe, describe_runs, prepare, purity
from alphatree_engine.objectives.sample import Goal, Ledger, Sample, clear, combine
from alphatree_engine.tree.structure import NODE


def figures(measures: Floats, conditions: list[Condition]) -> dict[str, Any]:
    """From the measures of a node, of the rows that are in some branch, and of each branch.

    Rows that are in none, being missing, lower the gain, and are one more branch in `split_info`.
    """
    (total, scored, *weights), (before, unsplit, *after) = measures.T.tolist()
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


def measure_rows(goal: Goal, rows: Records, chosen: Mask | slice) -> tuple[float, float]:
    """For a ranked objective, which has no tallies."""
    own, node = rows[chosen], np.zeros(1, NODE)
    if len(own):
        describe_runs(goal, own, np.array([[0, len(own)]]), node, np.empty((1, 1)))
    return float(node["weight"][0]), float(node["risk"][0])


class Stretches:
    """The rows of a node, tallied in the stretches of a column that lie between some `bounds`."""

    def __init__(self, goal: Goal, ledger: Ledger, rows: Records, column: Entries, bounds: Ints) -> None:
        code, size, *scalars = _prepare(goal, rows, np.empty(1, NODE), np.empty(len(ledger.slot_of_class)), ledger)
        self._sample = Sample(code, rows, ledger, ledger.total[:size], True, True, goal.xlogx, *scalars)
        self.tallies = np.zeros((len(bounds) - 1, size + 2))
        _tally(self._sample, column, bounds, np.empty(size), self.tallies)
        self.whole = self.tallies.sum(axis=0)

    def measures(self, parts: Floats) -> Floats:
        tallies = np.vstack([self.whole, parts.sum(axis=0), parts])
        _find_risks(self._sample, tallies)
        return tallies[:, -2:]


@kernel
def _prepare(goal: Goal, rows: Records, node: Records, value: Floats, ledger: Ledger) -> tuple[Any, ...]:
    """What a sample has besides its arrays, which no kernel can return."""
    describe(goal, rows, node[0], value)
    sample = prepare(goal.code, goal, rows, node[0], value, ledger)
    return (sample.code, len(sample.total), *sample[7:])


@kernel
def _tally(sample: Sample, column: Entries, bounds: Ints, alone: Floats, out: Floats) -> None:
    for stretch in range(len(out)):
        for i in range(bounds[stretch], bounds[stretch + 1]):
            clear(alone)
            add(sample.code, sample, column[i : i + 1], alone)
            combine(out[stretch, :-2], out[stretch], 1.0, alone)
            out[stretch, -2] += sample.rows[row_of(column[i])]["weight"]
            out[stretch, -1] += _purity(sample, alone)


@kernel
def _find_risks(sample: Sample, tallies: Floats) -> None:
    """Put each tally's weight × impurity in place of its last entry."""
    for tally in tallies:
        risk = tally[-1] - _purity(sample, tally[:-2])
        tally[-1] = sample.unit * risk if risk > 1e-14 * sample.perfect and tally[-2] > 0 else 0.0


@inline
def _purity(sample: Sample, tally: Floats) -> float:
    """That of rows without events, which growth refuses, is 0."""
    found: float = purity(sample.code, sample, tally)
    return found if found > -math.inf else 0.0
