"""Squared error. A node's value is its mean, and the one slot of a tally is the weighted sum of the centred target."""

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
    weight_of,
)

CODE = 0
_STRIDE = np.uint64(16)
_LONG_SCAN = np.uint64(128)


@subkernel
def describe(goal: Goal, rows: Records, node: Records, value: Floats) -> None:
    # Measured from the first row, a constant target has an exact mean and a shifted one loses no digits.
    origin, offset, weight, count, spread = rows[0]["y"], 0.0, 0.0, 0.0, 0.0
    for row in rows:
        weight += row["weight"]
        count += row["fraction"]
        offset += row["weight"] * (row["y"] - origin)
    offset /= weight
    for row in rows:
        spread += row["weight"] * (row["y"] - origin - offset) ** 2
    value[0] = origin + offset
    node["weight"], node["n_rows"], node["impurity"], node["risk"] = weight, count, spread / weight, spread


@inline
def prepare(goal: Goal, rows: Records, node: Records, value: Floats, ledger: Ledger) -> Sample:
    for i in range(len(rows)):
        ledger.amounts[i] = rows[i]["weight"] * (rows[i]["y"] - value[0])
    return sample_of_amounts(goal, rows, node, ledger, 1.0, (value[0], 1.0))


@inline
def sample_of_amounts(
    goal: Goal, rows: Records, node: Records, ledger: Ledger, unit: float, line: tuple[float, float]
) -> Sample:
    """The sample of a node whose impurity is `unit` times the variance of the amounts. `line` is origin and slope."""
    weighted, amount, reach = False, 0.0, 0.0
    for i in range(len(rows)):
        weighted |= rows[i]["weight"] != 1
        amount += ledger.amounts[i]
        reach = max(reach, abs(ledger.amounts[i]))
    total, perfect = ledger.total[: SUMS + 1], node["weight"] * node["impurity"] / unit
    total[COUNT], total[WEIGHT], total[SUMS] = node["n_rows"], node["weight"], amount
    partial, scales = node["n_rows"] != len(rows), (reach, unit, perfect, TIE * perfect, *line, 0.0)
    return Sample(CODE, rows, ledger, total, weighted, partial, goal.xlogx, *scales)


@inline
def add(sample: Sample, entries: Entries, tally: Floats) -> None:
    count, weight, amount = 0.0, 0.0, 0.0
    for entry in entries:
        count += count_of(sample, row_of(entry))
        weight += weight_of(sample, row_of(entry))
        amount += sample.ledger.amounts[row_of(entry)]
    tally[COUNT] += count
    tally[WEIGHT] += weight
    tally[SUMS] += amount


@inline
def purity(sample: Sample, tally: Floats) -> float:
    """Σ sum² / W. A tally made by subtraction can have lost all of its weight to rounding."""
    squares = 0.0
    for k in range(SUMS, len(tally)):
        squares += tally[k] * tally[k]
    return float(squares / max(tally[WEIGHT], sample.total[WEIGHT] * 1e-15))


@inline
def scan(sample: Sample, cuts: Cuts, bar: float) -> tuple[float, int]:
    """gain = (S_left − W_left·mean)² · W / (W_left·W_right), compared with the bar without dividing."""
    column, amounts = cuts.column, sample.ledger.amounts
    w_left, s_left, w_all = cuts.left[WEIGHT], cuts.left[SUMS], cuts.total[WEIGHT]
    per_weight = 1 / w_all
    mean, limit, tiny = cuts.total[SUMS] * per_weight, bar * per_weight, w_all * 1e-15
    gain, best = bar, NO_CUT
    start, stop = np.uint64(cuts.first - 1), np.uint64(cuts.last)
    while start < stop:
        end = stop
        if stop - start > _LONG_SCAN and not sample.weighted:
            # Within a stride the excess strays only so far from its values at the two ends. If even that
            # cannot reach the bar, the stride's cuts need not be tried one by one.
            end, s_stride = start + _STRIDE, 0.0
            for j in range(_STRIDE):
                s_stride += amounts[row_of(column[start + j])]
            w_end, s_end = w_left + _STRIDE, s_left + s_stride
            most = (abs(s_left - w_left * mean) + abs(s_end - w_end * mean) + _STRIDE * (sample.reach + abs(mean))) / 2
            if most * most < limit * min(w_left * (w_all - w_left), w_end * (w_all - w_end)):
                start, w_left, s_left = end, w_end, s_end
                continue
        for i in range(start, end):
            row = row_of(column[i])
            w_left += weight_of(sample, row)
            s_left += amounts[row]
            excess = s_left - w_left * mean
            balance = w_left * (w_all - w_left)
            beats = excess * excess > limit * balance
            if beats and w_all - w_left > tiny and admits(sample, cuts, i, s_left, w_left):
                gain, best = excess * excess * w_all / balance, int(i) + 1
                limit = (gain + sample.tolerance) * per_weight
        start = end
    return gain, best


@inline
def loss(goal: Goal, value: Floats, row: Records) -> float:
    return float((value[0] - row["y"]) ** 2)


SQUARED_ERROR = Objective(
    "squared_error",
    CODE,
    "regression",
    "mean",
    "error",
    "Mean squared error",
    describe,
    prepare,
    add,
    purity,
    scan,
    loss,
)
