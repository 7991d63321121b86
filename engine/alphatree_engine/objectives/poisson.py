"""The Poisson deviance of counts, 2·Σ w·(y·log(y/μ) − y + μ), where μ is the row's exposure times the node's rate.

The one slot of a tally holds events. Its weight is exposure, scaled to add up to the node's weight.
"""

import math

import numpy as np

from alphatree_engine.compute.arrays import Floats, Records
from alphatree_engine.compute.entries import Entries, row_of
from alphatree_engine.compute.kernel import inline, subkernel
from alphatree_engine.objectives.sample import (
    COUNT,
    NO_CUT,
    SUMS,
    TIE,
    WEIGHT,
    Cuts,
    Goal,
    Ledger,
    Objective,
    Sample,
    admits,
    count_of,
)

_NO_EVENTS = 1e-13
"""A smaller share of a node's events is what subtraction leaves of none."""
_LEAST_EXPECTED = 1e-30
"""Only a fold without any event has a rate of 0. This keeps its held-out loss finite."""


@inline
def _exposure(goal: Goal, row: Records) -> float:
    return float(goal.exposure[row["source"]]) if len(goal.exposure) else 1.0


@subkernel
def describe(goal: Goal, rows: Records, node: Records, value: Floats) -> None:
    weight, count, events, exposure, deviance = 0.0, 0.0, 0.0, 0.0, 0.0
    for row in rows:
        weight += row["weight"]
        count += row["fraction"]
        events += row["weight"] * row["y"]
        exposure += row["weight"] * _exposure(goal, row)
    value[0] = events / exposure
    for row in rows:
        deviance += row["weight"] * loss(goal, value, row)
    deviance = deviance if deviance > 1e-15 * events else 0.0
    node["weight"], node["n_rows"], node["impurity"], node["risk"] = weight, count, deviance / weight, deviance


@inline
def prepare(goal: Goal, rows: Records, node: Records, value: Floats, ledger: Ledger) -> Sample:
    events, slope = _fill_ledger(goal, rows, float(node["weight"]), ledger.amounts)
    total, perfect = ledger.total[: SUMS + 1], node["risk"] / 2
    total[COUNT], total[WEIGHT], total[SUMS] = node["n_rows"], node["weight"], events
    partial, scales = node["n_rows"] != len(rows), (0.0, 2.0, perfect, TIE * perfect + 1e-15 * events, 0.0, slope, 0.0)
    return Sample(goal.code, rows, ledger, total, True, partial, goal.xlogx, *scales)


@subkernel
def _fill_ledger(goal: Goal, rows: Records, weight: float, amounts: Floats) -> tuple[float, float]:
    """Write each row's events and exposure side by side. Return all events, and the scale of the exposures."""
    events, exposure = 0.0, 0.0
    for i in range(len(rows)):
        amounts[2 * i] = rows[i]["weight"] * rows[i]["y"]
        amounts[2 * i + 1] = rows[i]["weight"] * _exposure(goal, rows[i])
        events += amounts[2 * i]
        exposure += amounts[2 * i + 1]
    for i in range(len(rows)):
        amounts[2 * i + 1] *= weight / exposure
    return events, weight / exposure


@subkernel
def add(sample: Sample, entries: Entries, tally: Floats) -> None:
    for entry in entries:
        tally[COUNT] += count_of(sample, row_of(entry))
        tally[SUMS] += sample.ledger.amounts[2 * row_of(entry)]
        tally[WEIGHT] += sample.ledger.amounts[2 * row_of(entry) + 1]


@subkernel
def purity(sample: Sample, tally: Floats) -> float:
    """S·log(S/W), measured from the node's own rate. It is −∞ without events, so no split leaves a side so."""
    events, exposure = tally[SUMS] / sample.total[SUMS], tally[WEIGHT] / sample.total[WEIGHT]
    return float(tally[SUMS] * math.log(events / exposure)) if events > _NO_EVENTS and exposure > 0 else -math.inf


@inline
def scan(sample: Sample, cuts: Cuts, bar: float) -> tuple[float, int]:
    """With shares p of the events and q of the exposure on the left, gain = S·(p·log(p/q) + (1−p)·log((1−p)/(1−q))).

    That is at most S·(p − q)² / 2·min(p(1−p), q(1−q)), which spares most cuts their logarithms.
    """
    column, amounts, events = cuts.column, sample.ledger.amounts, cuts.total[SUMS]
    s_left, w_left, per_event, per_weight = cuts.left[SUMS], cuts.left[WEIGHT], 1 / events, 1 / cuts.total[WEIGHT]
    gain, best, limit = bar, NO_CUT, bar * per_event
    for i in range(np.uint64(cuts.first - 1), np.uint64(cuts.last)):
        at = np.uint64(2) * row_of(column[i])
        s_left += amounts[at]
        w_left += amounts[at + np.uint64(1)]
        p, q = s_left * per_event, w_left * per_weight
        may_beat = (p - q) ** 2 > 2 * limit * min(p * (1 - p), q * (1 - q))
        if may_beat & (min(p, 1 - p) > _NO_EVENTS) & (q < 1) and admits(sample, cuts, i, s_left, w_left):
            divergence = p * math.log(p / q) + (1 - p) * math.log((1 - p) / (1 - q))
            if divergence > limit:
                gain, best = divergence * events, int(i) + 1
                limit = (gain + sample.tolerance) * per_event
    return gain, best


@inline
def loss(goal: Goal, value: Floats, row: Records) -> float:
    y, expected = float(row["y"]), float(value[0]) * _exposure(goal, row)
    return 2 * max(0.0, y * math.log(y / max(expected, _LEAST_EXPECTED * y)) - y + expected if y else expected)


_PARTS = describe, prepare, add, purity, scan, loss
POISSON = Objective(
    "poisson", 4, "regression", "rate", "error", "Mean deviance", *_PARTS, amounts_per_row=2, counts=True
)

RELATIVE_RISK = POISSON._replace(name="relative_risk", task="survival", value_word="relative hazard")
"""LeBlanc and Crowley (1992): a row's count is its event, and its exposure the baseline hazard up to its time."""
