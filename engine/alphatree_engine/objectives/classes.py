"""What the objectives for classes share. A node's value is its class shares, and a slot is a class that it holds."""

import numpy as np

from alphatree_engine.columns.data import UNSEEN
from alphatree_engine.compute.arrays import Floats, Records
from alphatree_engine.compute.entries import Entries, row_of
from alphatree_engine.compute.kernel import inline
from alphatree_engine.objectives.sample import (
    COUNT,
    SUMS,
    TIE,
    WEIGHT,
    Goal,
    Ledger,
    Sample,
    clear,
    count_of,
    weight_of,
)
from alphatree_engine.tree.routing import decide, expected_cost


@inline
def weigh_classes(rows: Records, node: Records, weights: Floats) -> None:
    clear(weights)
    count, weight = 0.0, 0.0
    for row in rows:
        count += row["fraction"]
        weights[np.uint32(row["y"])] += row["weight"]
    for each in weights:
        weight += each
    node["weight"], node["n_rows"] = weight, count


@inline
def to_shares(goal: Goal, spread: float, node: Records, weights: Floats) -> None:
    """Finish describing a node whose weight × impurity is `spread`."""
    node["impurity"] = spread / node["weight"]
    node["risk"] = expected_cost(weights, goal.costs, decide(weights, goal.costs)) if goal.error_risk else spread
    for k in range(len(weights)):
        weights[k] /= node["weight"]


@inline
def prepare(goal: Goal, rows: Records, node: Records, value: Floats, ledger: Ledger) -> Sample:
    n_slots, weighted = 0, False
    for k in range(len(value)):
        ledger.slot_of_class[k] = n_slots
        n_slots += value[k] > 0
    total = ledger.total[: SUMS + n_slots]
    clear(total)
    for i in range(len(rows)):
        weighted |= rows[i]["weight"] != 1
        ledger.slots[i] = ledger.slot_of_class[np.uint32(rows[i]["y"])]
        total[SUMS + ledger.slots[i]] += rows[i]["weight"]
    total[COUNT], total[WEIGHT] = node["n_rows"], node["weight"]
    perfect = node["weight"] * node["impurity"]
    tolerance = TIE * perfect + goal.rounding * node["weight"]
    partial, scales = node["n_rows"] != len(rows), (0.0, 1.0, perfect, tolerance, 0.0, 1.0 * (value[-1] > 0), 0.0)
    return Sample(goal.code, rows, ledger, total, weighted, partial, goal.xlogx, *scales)


@inline
def add(sample: Sample, entries: Entries, tally: Floats) -> None:
    count, weight = 0.0, 0.0
    for entry in entries:
        row = row_of(entry)
        count += count_of(sample, row)
        weight += weight_of(sample, row)
        tally[SUMS + sample.ledger.slots[row]] += weight_of(sample, row)
    tally[COUNT] += count
    tally[WEIGHT] += weight


@inline
def cost_of_mistake(shares: Floats, y: float, costs: Floats) -> float:
    label = decide(shares, costs)
    return float(costs[int(y), label]) if len(costs) and y != UNSEEN else 1.0 * (label != y)
