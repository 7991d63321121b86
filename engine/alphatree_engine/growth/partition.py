"""Handing a node's rows and entries down to its children.

Each child's rows are numbered from zero again, so a small subtree works in a small, contiguous piece of memory.
A row that is SPREAD enters every child, after the rows that belong to that child alone.
"""

from typing import NamedTuple, Self

import numpy as np

from alphatree_engine.compute.arrays import Floats, Ints, Records
from alphatree_engine.compute.entries import RANK, Entries, column_of, is_constant, row_of
from alphatree_engine.compute.kernel import inline, subkernel
from alphatree_engine.compute.prefetch import look_ahead
from alphatree_engine.tree.structure import SPREAD

_ONE = np.uint64(1)


class Division(NamedTuple):
    """How a node's rows divide. The first two arrays have a place for each row, the others for each child."""

    branches: Ints
    places: Ints
    """Twice a row's number within its branch, plus the branch's last bit: all that a binary split needs."""
    sizes: Ints
    weights: Floats
    cursors: Ints

    @classmethod
    def room_for(cls, n_rows: int, n_children: int) -> Self:
        return cls(
            np.empty(n_rows, np.int32),
            np.empty(n_rows, np.uint32),
            np.empty(n_children, np.int64),
            np.empty(n_children),
            np.empty(n_children, np.int64),
        )


@subkernel
def measure(rows: Records, n_children: int, division: Division) -> int:
    """Number and weigh the rows of each branch, and return how many are spread. `sizes` leaves those out."""
    n_spread = 0
    for branch in range(n_children):
        division.sizes[branch], division.weights[branch] = 0, 0.0
    for i in range(len(rows)):
        branch = division.branches[i]
        if branch == SPREAD:
            division.places[i] = 2 * n_spread
            n_spread += 1
        else:
            division.places[i] = 2 * division.sizes[branch] + (branch & 1)
            division.sizes[branch] += 1
            division.weights[branch] += rows[i]["weight"]
    return n_spread


@subkernel
def divide_rows(rows: Records, n_children: int, n_spread: int, division: Division, out: Records) -> None:
    """Write the rows of each child after those of the one before."""
    start, known_weight = 0, 0.0
    for branch in range(n_children):
        division.cursors[branch] = start
        start += division.sizes[branch] + n_spread
        known_weight += division.weights[branch]
    for i in range(len(rows)):
        branch, place = division.branches[i], np.int64(division.places[i] >> 1)
        if branch != SPREAD:
            out[np.uint64(division.cursors[np.uint32(branch)] + place)] = rows[i]
            continue
        for child in range(n_children):
            at = division.cursors[child] + division.sizes[child] + place
            out[at] = rows[i]
            out[at]["weight"] *= division.weights[child] / known_weight
            out[at]["fraction"] *= division.weights[child] / known_weight


@subkernel
def divide_entries(
    entries: Entries, n_rows: int, n_children: int, n_spread: int, division: Division, out: Entries
) -> None:
    """Write the columns of each child after those of the one before, each still in order."""
    n_features = len(entries) // n_rows
    sizes, cursors = division.sizes, division.cursors
    for feature in range(n_features):
        column = column_of(entries, n_rows, feature)
        if n_children == 2 and n_spread == 0 and not is_constant(column):
            left, right = feature * sizes[0], n_features * sizes[0] + feature * sizes[1]
            _divide_in_two(column, division.places, np.uint64(left), np.uint64(right), out)
            continue
        start = 0
        for child in range(n_children):
            size = sizes[child] + n_spread
            cursors[child] = start + feature * size
            out[cursors[child]] = out[cursors[child] + size - 1] = 0
            start += n_features * size
        if is_constant(column):
            continue
        for entry in column:
            branch, place = division.branches[row_of(entry)], np.uint64(division.places[row_of(entry)] >> 1)
            if branch != SPREAD:
                out[cursors[branch]] = entry & RANK | place
                cursors[branch] += 1
                continue
            for child in range(n_children):
                out[cursors[child]] = entry & RANK | np.uint64(sizes[child]) + place
                cursors[child] += 1


@inline
def _divide_in_two(column: Entries, places: Ints, left: np.uint64, right: np.uint64, out: Entries) -> None:
    """Arithmetic picks the side, because a branch here would be mispredicted half of the time."""
    for i in range(np.uint64(len(column))):
        look_ahead(places, column, i)
        entry = column[i]
        place = np.uint64(places[row_of(entry)])
        side = place & _ONE
        out[left + ((right - left) & -side)] = entry & RANK | place >> _ONE
        left += _ONE - side
        right += side


@subkernel
def merge_spread(rows: Records, n_own: int, entries: Entries, spare: Records, places: Ints) -> None:
    """Put a child's rows, its own and then the spread ones, back in the order of their targets."""
    own, spread = 0, n_own
    for place in range(len(rows)):
        takes_own = spread == len(rows) or (own < n_own and rows[own]["y"] <= rows[spread]["y"])
        taken = own if takes_own else spread
        spare[place], places[taken] = rows[taken], place
        own, spread = own + takes_own, spread + (not takes_own)
    for place in range(len(rows)):
        rows[place] = spare[place]
    for feature in range(len(entries) // len(rows)):
        column = column_of(entries, len(rows), feature)
        for i in range(0 if is_constant(column) else len(column)):
            column[i] = column[i] & RANK | places[row_of(column[i])]
