"""Which way a row goes at a node, and which class a set of probabilities picks."""

from typing import NamedTuple, Self

import numpy as np

from alphatree_engine.compute.arrays import Floats, Ints, Records
from alphatree_engine.compute.kernel import inline, kernel, subkernel
from alphatree_engine.tree.structure import GROWN, SPREAD, STOP, Arrays

CLASS_TIE = 1e-9
"""Classes this close, relatively, are tied, so that rounding in sums of weights never picks the label."""


class Matrix(NamedTuple):
    """A matrix in either memory order, as one type, so that kernels compile once and copy nothing."""

    flat: Floats
    row_step: int
    column_step: int

    @classmethod
    def of(cls, values: Floats) -> Self:
        values = np.asarray(values, np.float64)
        n_rows, n_columns = values.shape
        by_column = values.flags.f_contiguous
        flat = values.ravel("F" if by_column else "C")
        flat.setflags(write=False)
        return cls(flat, 1, n_rows) if by_column else cls(flat, n_columns, 1)

    def take(self, rows: Ints, n_columns: int) -> Floats:
        return np.asarray(self.flat[rows[:, None] * self.row_step + np.arange(n_columns) * self.column_step])


@inline
def cell(cells: Matrix, row: int, column: int) -> float:
    value: float = cells.flat[np.uint64(np.int64(row) * cells.row_step + column * cells.column_step)]
    return value


@inline
def copy_column(cells: Matrix, first_row: int, column: int, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = cell(cells, first_row + i, column) + 0.0  # -0.0 becomes 0.0.


@inline
def verdict(split: Records, levels: Records, value: float) -> int:
    """The branch that one split gives a known value, or STOP for a level that it does not list."""
    if split["n_levels"] == 0:
        return int(split["low"]) ^ int(value > split["threshold"])
    at, size = np.int64(split["first_level"]), np.int64(split["n_levels"])
    while size > 1:
        half = size >> 1
        at += half * (levels[np.uint64(at + half)]["code"] <= value)
        size -= half
    return int(levels[at]["branch"]) if levels[at]["code"] == value else STOP


@inline
def branch_of(tree: Arrays, multiway: bool, node: Records, cells: Matrix, row: int) -> int:
    """The branch that a row takes at an inner node, or SPREAD, or STOP."""
    for i in range(node["first_split"], node["first_split"] + node["n_splits"]):
        split = tree.splits[i]
        value = cell(cells, row, split["feature"])
        if not np.isnan(value):
            branch = verdict(split, tree.levels, value)
            if branch != STOP or multiway:
                return branch
    return int(node["missing"])


class Visit(NamedTuple):
    """The nodes that one row enters, parents first: its share of each, and whether it goes no further."""

    nodes: Ints
    shares: Floats
    ends: Ints

    @classmethod
    def room_for(cls, tree: Arrays) -> Self:
        size = len(tree.nodes)
        return cls(np.empty(size, np.int32), np.empty(size), np.empty(size, np.int8))


@subkernel
def follow(tree: Arrays, multiway: bool, alpha: float, cells: Matrix, row: int, visit: Visit) -> int:
    """Fill in where a row goes in T(α), and return how many nodes it enters."""
    visit.nodes[0], visit.shares[0] = 0, 1.0
    done, size = 0, 1
    while done < size:
        node, share = tree.nodes[visit.nodes[done]], visit.shares[done]
        branch = branch_of(tree, multiway, node, cells, row) if alpha < node["collapse_alpha"] else STOP
        visit.ends[done] = branch == STOP
        done += 1
        if branch == SPREAD:
            for child in range(node["first_child"], node["first_child"] + node["n_children"]):
                visit.nodes[size], visit.shares[size] = child, share * (tree.nodes[child]["weight"] / node["weight"])
                size += 1
        elif branch != STOP:
            visit.nodes[size], visit.shares[size] = node["first_child"] + branch, share
            size += 1
    return size


@kernel
def add_arrivals(tree: Arrays, multiway: bool, cells: Matrix, n_rows: int, visit: Visit, counts: Floats) -> None:
    """Add each row's shares to the nodes at which they end."""
    for row in range(n_rows):
        for j in range(follow(tree, multiway, GROWN, cells, row, visit)):
            counts[visit.nodes[j]] += visit.shares[j] * visit.ends[j]


@inline
def expected_cost(shares: Floats, costs: Floats, label: int) -> float:
    """The cost of giving one label to classes in these shares."""
    cost = 0.0
    for k in range(len(shares)):
        cost += shares[k] * (costs[k, label] if len(costs) else k != label)
    return cost


@inline
def decide(shares: Floats, costs: Floats) -> int:
    """The class of least expected cost, which is the likeliest one without `costs`; the first of a tie."""
    label = 0
    if len(costs):
        least = expected_cost(shares, costs, 0)
        for k in range(1, len(shares)):
            cost = expected_cost(shares, costs, k)
            if cost < least * (1 - CLASS_TIE):
                label, least = k, cost
    else:
        most = shares[0]
        for k in range(1, len(shares)):
            if shares[k] > most * (1 + CLASS_TIE):
                label, most = k, shares[k]
    return label
