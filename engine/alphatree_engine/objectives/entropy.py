"""Entropy, −Σ p·log2(p), which is the log loss of a node's own rows, in bits."""

import math

import numpy as np

from alphatree_engine.columns.data import UNSEEN
from alphatree_engine.compute.arrays import Floats, Records
from alphatree_engine.compute.entries import row_of
from alphatree_engine.compute.kernel import inline, subkernel
from alphatree_engine.objectives import classes
from alphatree_engine.objectives.sample import (
    NO_CUT,
    SUMS,
    WEIGHT,
    Cuts,
    Goal,
    Objective,
    Sample,
    admits,
    weight_of,
    xlogx,
)

LEAST_PROBABILITY = 2.0**-52
"""Log loss takes no probability as lower, so that one certain mistake leaves a mean finite."""


@subkernel
def describe(goal: Goal, rows: Records, node: Records, value: Floats) -> None:
    classes.weigh_classes(rows, node, value)
    spread = 0.0
    for weight in value:
        if weight > 0:
            spread += weight * math.log2(node["weight"] / weight)
    classes.to_shares(goal, spread, node, value)


@inline
def purity(sample: Sample, tally: Floats) -> float:
    terms = 0.0
    for k in range(SUMS, len(tally)):
        terms += xlogx(sample, tally[k])
    return terms - xlogx(sample, tally[WEIGHT])


@subkernel
def scan(sample: Sample, cuts: Cuts, bar: float) -> tuple[float, int]:
    """Each side's purity is Σ sum·log sum − W·log W; `terms` holds what each class adds to the two together."""
    column, first, last, left, total, _, _ = cuts
    w_left, w_all = left[WEIGHT], total[WEIGHT]
    terms, all_terms = sample.ledger.terms, 0.0
    for k in range(SUMS, len(total)):
        terms[k] = xlogx(sample, left[k]) + xlogx(sample, total[k] - left[k])
        all_terms += terms[k]
    whole = purity(sample, total)
    limit = bar + whole
    gain, best = bar, NO_CUT
    for i in range(np.uint64(first - 1), np.uint64(last)):
        row = row_of(column[i])
        slot, weight = np.uint64(SUMS + sample.ledger.slots[row]), weight_of(sample, row)
        left[slot] += weight
        w_left += weight
        term = xlogx(sample, left[slot]) + xlogx(sample, total[slot] - left[slot])
        all_terms += term - terms[slot]
        terms[slot] = term
        both = all_terms - xlogx(sample, w_left) - xlogx(sample, w_all - w_left)
        if both > limit and admits(sample, cuts, i, left[-1], w_left):
            gain, best, limit = both - whole, int(i) + 1, both + sample.tolerance
    return gain, best


@inline
def loss(goal: Goal, value: Floats, row: Records) -> float:
    y = row["y"]
    return -math.log(max(0.0 if y == UNSEEN else value[int(y)], LEAST_PROBABILITY))


ENTROPY = Objective(
    "entropy",
    2,
    "classification",
    "probabilities",
    "log_loss",
    "Log loss",
    describe,
    classes.prepare,
    classes.add,
    purity,
    scan,
    loss,
    tabulates=True,
)
