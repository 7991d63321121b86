"""What an objective is, and what it works on.

A set of rows is summed up in a *tally*: its count, its weight, and then one sum for each *slot*, such as the weight
of a class. Weight × impurity is a sum over the rows less the tally's *purity*, so a split gains
purity(left) + purity(right) − purity(both).
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from alphatree_engine.columns.data import Task
from alphatree_engine.compute.arrays import Floats, Ints, Records
from alphatree_engine.compute.entries import Entries, differ, is_missing
from alphatree_engine.compute.kernel import inline
from alphatree_engine.tree.routing import Matrix

ROW = np.dtype(
    [
        ("source", "<i8"),  # the row's number in the table
        ("y", "<f8"),
        ("weight", "<f8"),  # already multiplied by the fraction
        ("fraction", "<f8"),
    ],
    align=True,
)

COUNT, WEIGHT, SUMS = range(3)

NO_CUT = 0
"""A *cut* is the number of a column's entries that go left."""

TIE = 1e-10
"""Gains that differ by less than this share of the node's weight × impurity are tied."""


class Goal(NamedTuple):
    """What an objective is told for a whole tree."""

    code: int
    error_risk: bool
    costs: Floats
    rounding: float
    """Where sums are as large as the node's weight, gains within this share of it are tied too."""
    xlogx: Floats
    """A table of x·log2(x) for whole x, which serves when no row is weighted."""
    vectors: Floats
    """Where the targets are vectors, a row's `y` is its place in these."""
    exposure: Floats
    """Of each row of the table; empty if all have 1."""
    under: float
    over: float
    """What it costs to answer one unit too low, and one too high."""

    @classmethod
    def of(cls, code: int, costs: Floats, exposure: Floats | None, quantile: float | None) -> Self:
        """Enough to charge a loss."""
        exposure = np.empty(0) if exposure is None else np.require(exposure, np.float64, ["C", "W"])
        under, over = (1.0, 1.0) if quantile is None else (quantile, 1 - quantile)
        return cls(code, False, costs, 0.0, np.empty(0), np.empty((0, 0)), exposure, under, over)


class Ledger(NamedTuple):
    """Scratch space. `amounts` and `slots` say what each row adds to a tally, and where."""

    amounts: Floats
    slots: Ints
    slot_of_class: Ints
    total: Floats
    terms: Floats

    @classmethod
    def room_for(cls, n_rows: int, n_values: int, amounts_per_row: int = 1) -> Self:
        amounts, slots = np.empty((n_rows + 1) * amounts_per_row), np.empty(2 * (n_rows + 1), np.uint32)
        return cls(amounts, slots, np.empty(n_values, np.uint32), np.empty(SUMS + n_values), np.empty(SUMS + n_values))


class Sample(NamedTuple):
    """The rows of one node, ready for a search by the objective with this `code`."""

    code: int
    rows: Records
    ledger: Ledger
    total: Floats
    weighted: bool
    partial: bool
    """Whether some row counts as less than one."""
    xlogx: Floats
    reach: float
    """The largest size of an amount."""
    unit: float
    """What a gain in purity is worth in weight × impurity."""
    perfect: float
    """The gain of a split into pure children."""
    tolerance: float
    origin: float
    slope: float
    """Rows would have the value origin + slope × the mean of their last slot; of two classes, the last one's share."""
    quantile: float


class Bounds(NamedTuple):
    """A split of a monotone feature needs children with values from `low` to `high`, in this `direction`; 0 is free."""

    low: float
    high: float
    direction: int


class Cuts(NamedTuple):
    """The cuts of a column from `first` to `last`. `left` tallies what is left of all of them but for one entry."""

    column: Entries
    first: int
    last: int
    left: Floats
    total: Floats
    n_ahead: int
    """So many entries from the column's end go left at every cut."""
    bounds: Bounds


class HeldOut(NamedTuple):
    """Rows that a tree was not grown on. The goal's code is that of the loss that its answers for them are charged."""

    cells: Matrix
    rows: Records
    goal: Goal


class Objective(NamedTuple):
    name: str
    code: int
    """Kernels are told this, since Numba cannot cache one that takes a function."""
    task: Task
    value_word: str
    """What a node's value is called."""
    metric: str
    """The name of `loss` as a setting."""
    loss_title: str
    describe: Callable[[Goal, Records, Records, Floats], None]
    """Give a node the weight, count, impurity and risk of some rows, and fill in its value."""
    prepare: Callable[[Goal, Records, Records, Floats, Ledger], Sample]
    """The sample of a node that has been described."""
    add: Callable[[Sample, Entries, Floats], None]
    """Add some rows to a tally."""
    purity: Callable[[Sample, Floats], float]
    scan: Callable[[Sample, Cuts, float], tuple[float, int]]
    """The first of the cuts that gain most, with its gain, if that is above a bar; else the bar and NO_CUT."""
    loss: Callable[[Goal, Floats, Records], float]
    """What answering with a value costs for one row, before its weight."""
    tabulates: bool = False
    """Whether it reads `Goal.xlogx`."""
    amounts_per_row: int = 1
    counts: bool = False
    """Whether the target is a count of events, which is judged against the row's exposure."""
    key_levels: Callable[[Sample, Entries, Floats], None] | None = None
    """Given by an objective that no tally sums up: a key for each level, in whose order the best grouping is a cut.

    Such an objective is *ranked*: it gets each node's rows in the order of their targets, and its `purity` is not used.
    """

    @property
    def ranked(self) -> bool:
        return self.key_levels is not None


@inline
def clear(tally: Floats) -> None:
    if len(tally) == SUMS + 1:  # The loop becomes a call of memset, which costs a small node as much as its scan.
        tally[COUNT] = tally[WEIGHT] = tally[SUMS] = 0.0
    else:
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
    return float(sample.rows[row]["fraction"]) if sample.partial else 1.0


@inline
def xlogx(sample: Sample, x: float) -> float:
    if sample.weighted:
        return x * math.log2(x) if x > 0 else 0.0
    return float(sample.xlogx[np.uint32(x)])


@inline
def obeys(bounds: Bounds, left: float, right: float) -> bool:
    slack = 1e-14 * (abs(left) + abs(right))
    within = bounds.low - slack <= min(left, right) and max(left, right) <= bounds.high + slack
    return within and bounds.direction * (right - left) >= -slack


@inline
def admits(sample: Sample, cuts: Cuts, i: Any, amount: float, weight: float) -> bool:
    """Whether the column may be cut after entry i, where the left side has this in its last slot, and this weight."""
    following = cuts.column[i + np.uint64(1)]
    if not differ(cuts.column[i], following):
        return False
    if not cuts.bounds.direction or is_missing(following):
        return True
    left, right = amount / weight, (cuts.total[-1] - amount) / (cuts.total[WEIGHT] - weight)
    return obeys(cuts.bounds, sample.origin + sample.slope * left, sample.origin + sample.slope * right)
