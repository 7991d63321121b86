"""Each column, sorted once. A split keeps that order in its children and a fold filters it."""

import math

import numpy as np

from alphatree_engine.columns.data import Data
from alphatree_engine.compute.arrays import Floats, Ints
from alphatree_engine.compute.entries import HALF, RANK, Entries, row_of
from alphatree_engine.compute.kernel import inline, kernel
from alphatree_engine.compute.prefetch import look_ahead
from alphatree_engine.compute.threads import run_jobs
from alphatree_engine.errors import InputError
from alphatree_engine.tree.routing import Matrix, copy_column

_SIGN = np.uint64(1 << 63)
_ALL = np.uint64(2**64 - 1)
_INFINITY = np.float64(np.inf).view(np.uint64)
_GROUP, _CACHED_CELLS = 16, 1 << 14


def sort_columns(data: Data, threads: int) -> Entries:
    """The entries of the whole table, one column to a row."""
    n_rows, n_features = data.values.shape
    order = np.empty((n_features, n_rows), np.uint64)
    cells, together = Matrix.of(data.values), min(n_features, max(1, _CACHED_CELLS // n_rows))
    # Groups of equal width, the same number for each thread, and wide enough to use all of each cache line.
    n_groups = threads * math.ceil(n_features / (threads * max(_GROUP, together)))
    width = math.ceil(n_features / n_groups)

    def sort_group(first: int) -> None:
        group = order[first : first + width]
        _copy_columns(cells, first, group.view(np.float64))
        values, unsure = np.empty((together, n_rows)), np.empty((together, n_rows), np.uint32)
        for start in range(0, len(group), together):
            if (infinite := _sort(group[start : start + together], values, unsure)) >= 0:
                name = data.features[first + start + infinite].name
                raise InputError(f"{name!r} holds an infinite value. Make it finite or missing.")

    run_jobs(sort_group, range(0, n_features, width), threads)
    return order


def _sort(columns: Entries, values: Floats, unsure: Ints) -> int:
    """Turn the bits of some columns' values into their entries. Return the first that holds an infinity, or -1.

    Sorting plain integers is several times faster than an argsort, so the row number takes the place of each
    value's last bits. The few values that only those bits tell apart are put right afterwards.
    """
    row_bits, n_unsure = max(1, (columns.shape[1] - 1).bit_length()), np.empty(len(columns), np.int64)
    infinite, lossless = _pack(columns, row_bits, values.view(np.uint64))
    if infinite >= 0:
        return infinite
    columns.sort()
    _rank_all(columns, row_bits, values, lossless, unsure, n_unsure)
    for j in n_unsure.nonzero()[0].tolist():
        column, own, places = columns[j], values[j], unsure[j, : n_unsure[j]]
        rows = column[places] & ~RANK
        rows = rows[np.argsort(own[rows], kind="stable")]
        ranks = places[np.searchsorted(own[rows], own[rows])]
        column[places] = ranks.astype(np.uint64) << HALF | rows
    return -1


def keep_rows(order: Entries, kept: Ints) -> Entries:
    """The entries of some of the rows, renumbered as if they were the whole table."""
    numbers = np.zeros(order.shape[1], np.uint32)
    numbers[kept] = np.arange(1, len(kept) + 1)
    entries = np.empty(len(order) * len(kept) + 1, np.uint64)
    _keep(order.ravel(), numbers, entries)
    return entries[:-1].reshape(len(order), len(kept))


@kernel
def _copy_columns(cells: Matrix, first: int, out: Floats) -> None:
    width, n_rows = out.shape
    for start in range(0, n_rows, 256):
        for j in range(width):
            copy_column(cells, start, first + j, out[j, start : start + 256])


@kernel
def _pack(columns: Entries, row_bits: int, copies: Entries) -> tuple[int, bool]:
    """Turn values into keys, and keep a copy. Return the first infinite column, and whether the keys lose no bit."""
    row_mask, lost = ~(_ALL << np.uint64(row_bits)), np.uint64(0)
    for j in range(len(columns)):
        column, copy, n_infinite = columns[j], copies[j], 0
        for i in range(len(column)):
            bits = copy[i] = column[i]
            # Flipping these bits makes the integers sort as the floats do.
            key = bits ^ (_ALL if bits >= _SIGN else _SIGN)
            column[i] = (_ALL if bits & ~_SIGN > _INFINITY else key) & ~row_mask | np.uint64(i)
            lost |= bits & row_mask
            n_infinite += bits & ~_SIGN == _INFINITY
        if n_infinite:
            return j, True
    return -1, lost == 0


@kernel
def _rank_all(columns: Entries, row_bits: int, values: Floats, lossless: bool, unsure: Ints, n_unsure: Ints) -> None:
    for j in range(len(columns)):
        n_unsure[j] = _rank(columns[j], ~(_ALL << np.uint64(row_bits)), values[j], lossless, unsure[j])


@inline
def _rank(column: Entries, row_mask: np.uint64, values: Floats, lossless: bool, unsure: Ints) -> int:
    """Turn sorted keys into entries. List the places in each run of equal keys whose values are not equal."""
    n_unsure, start = 0, 0
    while start < len(column):
        key, first_row = column[start] | row_mask, column[start] & row_mask
        rank = RANK if key == _ALL else np.uint64(start) << HALF
        column[start] = rank | first_row
        end, mixed = start + 1, False
        while end < len(column) and column[end] | row_mask == key:
            row = column[end] & row_mask
            column[end] = rank | row
            if not lossless:
                mixed |= values[row] != values[first_row]
            end += 1
        if mixed and rank != RANK:
            for place in range(start, end):
                unsure[n_unsure] = place
                n_unsure += 1
        start = end
    return n_unsure


@kernel
def _keep(order: Entries, numbers: Ints, out: Entries) -> None:
    size = np.uint64(0)
    for i in range(np.uint64(len(order))):
        look_ahead(numbers, order, i)
        entry = order[i]
        number = numbers[row_of(entry)]
        out[size] = (entry & RANK) + number - np.uint64(1)
        size += np.uint64(number > 0)
