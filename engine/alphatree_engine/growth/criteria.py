"""Impurity, and the sums that it is computed from.

A set of rows is summed up in a *tally*: its count, its weight, and then one sum per *slot*. In general a slot is
a class that the node holds, and its sum is that class's weight. Squared error needs one slot, the weighted sum of
the centred target. So does Gini with two classes, being twice the variance of a 0/1 target.

Weight × impurity is a constant less the tally's `purity`, so a split gains purity(left) + purity(right) −
purity(both).
"""

import math
from typing import NamedTuple

import numpy as np

from alphatree_engine.compute.arrays import Floats, Ints, Records
from alphatree_engine.compute.kernel import inline, subkernel
from alphatree_engine.growth.recipe import ENTROPY, GINI, SQUARED_ERROR, Recipe
from alphatree_engine.tree.routing import decide, expected_cost

COUNT, WEIGHT, SUMS = range(3)

TIE = 1e-10
"""Gains that differ by less than this share of the node's weight × impurity are tied."""

ROUNDING = 1e-12
"""The same, as a share of the node's weight, for the criteria whose sums are as large as that."""

GUARDED_TIE = 1e-6
"""C4.5's guards take gains within a millionth of a bit as tied."""


class Sample(NamedTuple):
    """The rows of one node, ready for a search. `amounts` and `slots` say what each row adds, and where."""

    rows: Records
    amounts: Floats
    slots: Ints
    reach: float
    """The largest size of an amount."""
    total: Floats
    weighted: bool
    entropy: bool
    xlogx: Floats
    """A table of x·log2(x) for whole x, which serves when no row is weighted."""
    unit: float
    """What a gain in purity is worth in weight × impurity."""
    perfect: float
    """The gain of a split into pure children."""
    tolerance: float


@subkernel
def describe(recipe: Recipe, costs: Floats, rows: Records, node: Records, value: Floats) -> None:
    """Make `node` a leaf with these rows, and `value` its class probabilities or its mean."""
    weight, count, spread = 0.0, 0.0, 0.0
    if recipe.criterion == SQUARED_ERROR:
        # Measured from the first row, a constant target has an exact mean and a shifted one loses no digits.
        origin, offset = rows[0]["y"], 0.0
        for row in rows:
            weight += row["weight"]
            count += row["fraction"]
            offset += row["weight"] * (row["y"] - origin)
        offset /= weight
        for row in rows:
            spread += row["weight"] * (row["y"] - origin - offset) ** 2
        value[0] = origin + offset
        node["risk"] = spread
    else:
        clear(value)
        for row in rows:
            count += row["fraction"]
            value[np.uint32(row["y"])] += row["weight"]
        for share in value:
            weight += share
        for share in value:
            if share > 0:
                spread += share * ((weight - share) / weight if recipe.criterion == GINI else math.log2(weight / share))
        node["risk"] = expected_cost(value, costs, decide(value, costs)) if recipe.error_risk else spread
        for k in range(len(value)):
            value[k] /= weight
    node["weight"], node["n_rows"], node["impurity"] = weight, count, spread / weight
    node["n_children"] = node["n_splits"] = 0
    node["collapse_alpha"] = -np.inf


@inline
def prepare(
    recipe: Recipe,
    rows: Records,
    node: Records,
    value: Floats,
    xlogx: Floats,
    amounts: Floats,
    slots: Ints,
    slot_of_class: Ints,
    total: Floats,
) -> Sample:
    """The sample of a node that `describe` has filled in. The last four arguments are scratch space."""
    n_slots, rarest = 0, -1
    if recipe.criterion != SQUARED_ERROR:
        for k in range(len(value)):
            slot_of_class[k] = n_slots
            if value[k] > 0:
                n_slots += 1
                rarest = k if rarest < 0 or value[k] < value[rarest] else rarest
    two_class_gini = recipe.criterion == GINI and n_slots == 2
    one_slot = two_class_gini or recipe.criterion == SQUARED_ERROR
    total = total[: SUMS + (1 if one_slot else n_slots)]
    clear(total)
    weighted, first_sum, reach, mean = False, 0.0, 0.0, value[0]
    for i in range(len(rows)):
        y, weight = rows[i]["y"], rows[i]["weight"]
        weighted |= (weight != 1) | (rows[i]["fraction"] != 1)
        if one_slot:
            amounts[i] = weight * (np.float64(y == rarest) if two_class_gini else y - mean)
            first_sum += amounts[i]
            reach = max(reach, abs(amounts[i]))
        else:
            amounts[i], slots[i] = weight, slot_of_class[np.uint32(y)]
            total[SUMS + slots[i]] += weight
    total[COUNT], total[WEIGHT] = node["n_rows"], node["weight"]
    total[SUMS] += first_sum
    unit = 2.0 if two_class_gini else 1.0
    perfect = node["weight"] * node["impurity"] / unit
    tolerance = TIE * perfect + (0 if one_slot else GUARDED_TIE if recipe.guards else ROUNDING) * node["weight"]
    return Sample(
        rows, amounts, slots, reach, total, weighted, recipe.criterion == ENTROPY, xlogx, unit, perfect, tolerance
    )


@inline
def clear(tally: Floats) -> None:
    for k in range(len(tally)):
        tally[k] = 0.0


@inline
def combine(out: Floats, tally: Floats, sign: float, other: Floats) -> None:
    """out = tally + sign × other."""
    for k in range(len(out)):
        out[k] = tally[k] + sign * other[k]


@inline
def weight_of(sample: Sample, row: np.uint32) -> float:
    return float(sample.rows[row]["weight"]) if sample.weighted else 1.0


@inline
def count_of(sample: Sample, row: np.uint32) -> float:
    return float(sample.rows[row]["fraction"]) if sample.weighted else 1.0


@inline
def xlogx(sample: Sample, x: float) -> float:
    if sample.weighted:
        return x * math.log2(x) if x > 0 else 0.0
    return float(sample.xlogx[np.uint32(x)])


@inline
def purity(sample: Sample, tally: Floats) -> float:
    terms = 0.0
    if sample.entropy:
        for k in range(SUMS, len(tally)):
            terms += xlogx(sample, tally[k])
        return terms - xlogx(sample, tally[WEIGHT])
    for k in range(SUMS, len(tally)):
        terms += tally[k] * tally[k]
    # A tally made by subtraction can have lost all of its weight to rounding.
    return float(terms / max(tally[WEIGHT], sample.total[WEIGHT] * 1e-15))
