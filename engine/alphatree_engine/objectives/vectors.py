"""The squared error of a vector, which for a teacher's class probabilities is Gini (Breiman and Shang 1996).

A node's search sees only the few components that vary most in it, one to a slot. Its value and risk have all.
"""

import numpy as np

from alphatree_engine.compute.arrays import Floats, Records
from alphatree_engine.compute.entries import Entries, differ, row_of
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
    clear,
    count_of,
    weight_of,
)
from alphatree_engine.objectives.squared_error import loss, purity

MOST_SLOTS = 5
_NEGLIGIBLE = 0.15
"""A component that varies less than this share of the most varied one gets no slot."""


@subkernel
def describe(goal: Goal, rows: Records, node: Records, value: Floats) -> None:
    clear(value)
    weight, count, spread = 0.0, 0.0, 0.0
    for row in rows:
        weight += row["weight"]
        count += row["fraction"]
        vector = goal.vectors[np.uint32(row["y"])]
        for k in range(len(value)):
            value[k] += row["weight"] * vector[k]
            spread += row["weight"] * vector[k] ** 2
    whole = spread
    for k in range(len(value)):
        spread -= value[k] ** 2 / weight
        value[k] /= weight
    spread = spread if spread > TIE * whole else 0.0
    node["weight"], node["n_rows"], node["impurity"], node["risk"] = weight, count, spread / weight, spread


@inline
def prepare(goal: Goal, rows: Records, node: Records, value: Floats, ledger: Ledger) -> Sample:
    n_slots, weighted = _fill_ledger(goal, rows, value, ledger)
    total, perfect = ledger.total[: SUMS + n_slots], float(node["risk"])
    clear(total)  # The amounts are centred.
    total[COUNT], total[WEIGHT] = node["n_rows"], node["weight"]
    partial, scales = node["n_rows"] != len(rows), (0.0, 1.0, perfect, TIE * perfect, 0.0, 0.0, 0.0)
    return Sample(goal.code, rows, ledger, total, weighted, partial, goal.xlogx, *scales)


@subkernel
def _fill_ledger(goal: Goal, rows: Records, value: Floats, ledger: Ledger) -> tuple[int, bool]:
    spreads, components = ledger.terms[: len(value)], ledger.slot_of_class
    clear(spreads)
    for row in rows:
        vector = goal.vectors[np.uint32(row["y"])]
        for k in range(len(value)):
            spreads[k] += row["weight"] * (vector[k] - value[k]) ** 2
    n_slots, least = 0, 0.0
    while n_slots < MOST_SLOTS:
        most = 0
        for k in range(len(spreads)):
            most = k if spreads[k] > spreads[most] else most
        if spreads[most] <= least:
            break
        components[n_slots], least, spreads[most] = most, max(least, _NEGLIGIBLE * spreads[most]), 0.0
        n_slots += 1
    weighted = False
    for i in range(len(rows)):
        weighted |= rows[i]["weight"] != 1
        vector = goal.vectors[np.uint32(rows[i]["y"])]
        for slot in range(n_slots):
            ledger.amounts[i * n_slots + slot] = rows[i]["weight"] * (
                vector[components[slot]] - value[components[slot]]
            )
    return n_slots, weighted


@subkernel
def add(sample: Sample, entries: Entries, tally: Floats) -> None:
    n_slots = np.uint64(len(tally) - SUMS)
    for entry in entries:
        row = row_of(entry)
        tally[COUNT] += count_of(sample, row)
        tally[WEIGHT] += weight_of(sample, row)
        for slot in range(n_slots):
            tally[np.uint64(SUMS) + slot] += sample.ledger.amounts[row * n_slots + slot]


@subkernel
def scan(sample: Sample, cuts: Cuts, bar: float) -> tuple[float, int]:
    """The amounts of all rows add up to 0, so gain = |S_left|² · W / (W_left·W_right)."""
    column, amounts, sums = cuts.column, sample.ledger.amounts, cuts.left[SUMS:]
    n_slots, w_left, w_all = np.uint64(len(sums)), cuts.left[WEIGHT], cuts.total[WEIGHT]
    gain, best, limit = bar, NO_CUT, bar / w_all
    for i in range(np.uint64(cuts.first - 1), np.uint64(cuts.last)):
        row, squares = row_of(column[i]), 0.0
        w_left += weight_of(sample, row)
        for slot in range(n_slots):
            sums[slot] += amounts[row * n_slots + slot]
            squares += sums[slot] * sums[slot]
        balance = w_left * (w_all - w_left)
        if squares > limit * balance and differ(column[i], column[i + np.uint64(1)]) and w_all - w_left > w_all * 1e-15:
            gain, best = squares * w_all / balance, int(i) + 1
            limit = (gain + sample.tolerance) / w_all
    return gain, best


VECTORS = Objective("vectors", 3, "regression", "mean", "error", "", describe, prepare, add, purity, scan, loss)
