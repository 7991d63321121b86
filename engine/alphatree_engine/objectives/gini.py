"""The Gini index, 1 − Σ p², which is the Brier score of a node's own rows."""

import numpy as np

from alphatree_engine.columns.data import UNSEEN
from alphatree_engine.compute.arrays import Floats, Records
from alphatree_engine.compute.entries import differ, row_of
from alphatree_engine.compute.kernel import inline, subkernel
from alphatree_engine.objectives import classes
from alphatree_engine.objectives.sample import (
    NO_CUT,
    SUMS,
    WEIGHT,
    Cuts,
    Goal,
    Ledger,
    Objective,
    Sample,
    weight_of,
)
from alphatree_engine.objectives.squared_error import purity, sample_of_amounts


@subkernel
def describe(goal: Goal, rows: Records, node: Records, value: Floats) -> None:
    classes.weigh_classes(rows, node, value)
    spread = 0.0
    for weight in value:
        spread += weight * ((node["weight"] - weight) / node["weight"])
    classes.to_shares(goal, spread, node, value)


@inline
def prepare(goal: Goal, rows: Records, node: Records, value: Floats, ledger: Ledger) -> Sample:
    """With two classes Gini is twice the variance of a 0/1 target, which squared error scans faster."""
    n_held, rarest = 0, -1
    for k in range(len(value)):
        if value[k] > 0:
            n_held += 1
            rarest = k if rarest < 0 or value[k] < value[rarest] else rarest
    if n_held != 2:
        return classes.prepare(goal, rows, node, value, ledger)
    for i in range(len(rows)):
        ledger.amounts[i] = rows[i]["weight"] * (rows[i]["y"] == rarest)
    return sample_of_amounts(goal, rows, node, ledger, 2.0, (0.0, 1.0) if rarest else (1.0, -1.0))


@subkernel
def scan(sample: Sample, cuts: Cuts, bar: float) -> tuple[float, int]:
    """Each side's purity is Σ sum² / W, and a row that changes sides changes one term of each."""
    column, first, last, left, total, _, _ = cuts
    w_left, w_all = left[WEIGHT], total[WEIGHT]
    squares_left, squares_right = 0.0, 0.0
    for k in range(SUMS, len(total)):
        squares_left += left[k] ** 2
        squares_right += (total[k] - left[k]) ** 2
    whole = purity(sample, total)
    limit = bar + whole
    gain, best = bar, NO_CUT
    for i in range(np.uint64(first - 1), np.uint64(last)):
        row = row_of(column[i])
        slot, weight = np.uint64(SUMS + sample.ledger.slots[row]), weight_of(sample, row)
        squares_left += weight * (2 * left[slot] + weight)
        squares_right -= weight * (2 * (total[slot] - left[slot]) - weight)
        left[slot] += weight
        w_left += weight
        w_right = w_all - w_left
        beats = squares_left * w_right + squares_right * w_left > limit * w_left * w_right
        if beats and w_right > 0 and differ(column[i], column[i + np.uint64(1)]):
            # Purity cannot exceed weight, though rounding may say so of a very light side.
            both = squares_left / w_left + min(squares_right / w_right, w_right)
            if both > limit:
                gain, best, limit = both - whole, int(i) + 1, both + sample.tolerance
    return gain, best


@inline
def loss(goal: Goal, value: Floats, row: Records) -> float:
    y = row["y"]
    squares = 1.0 if y == UNSEEN else 0.0
    for k in range(len(value)):
        squares += (value[k] - (k == y)) ** 2
    return squares


GINI = Objective(
    "gini",
    1,
    "classification",
    "probabilities",
    "brier",
    "Brier score",
    describe,
    prepare,
    classes.add,
    purity,
    scan,
    loss,
)
