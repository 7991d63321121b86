"""Path-dependent Shapley values (Lundberg et al. 2020), by quadrature.

A feature that is known sends a row where prediction does, and one that is not sends it down every branch by training
weight. Let `own` and `usual` be the shares of the row that a feature's tests on a path let through in those two cases.
If each feature is known with chance t, a leaf is reached with the product over features of t·own + (1 − t)·usual. A
Shapley value is the integral over t of the answer's slope in that feature's chance (Owen 1972). That is a polynomial
of a degree below the number d of features on a path, so Gauss's rule with d / 2 points is exact.

One walk over the tree serves a block of rows, at O(d) for each node and row.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from alphatree_engine.compute.arrays import Floats, Ints, Records
from alphatree_engine.compute.kernel import inline, kernel
from alphatree_engine.compute.threads import run_jobs, usable_threads
from alphatree_engine.tree.routing import Matrix, branch_of
from alphatree_engine.tree.structure import SPREAD, STOP, Arrays, Tree

_BLOCK_ROWS, _SCRATCH_CELLS = 128, 1 << 21
_ROWS_PER_JOB = 16 * _BLOCK_ROWS

_STEP = np.dtype(
    [
        ("node", "<i8"),
        ("branch", "<i8"),  # the next one to take; STOP first, if some row stops here
        ("end", "<i8"),
        ("column", "<i8"),  # of the feature that was tested on the way in
        ("earlier", "<i8"),  # the level at which that feature was last tested, or 0
        ("usual", "<f8"),
    ]
)


class _Walk(NamedTuple):
    """Scratch space, with a place for each level of the path. Level 0 is the root, where nothing has been tested."""

    steps: Records
    latest: Ints
    """The level at which each column was last tested."""
    branches: Ints
    own: Floats
    inverse: Floats
    """Levels × points × rows, like the next two: one over t·own + (1 − t)·usual."""
    reach: Floats
    below: Floats
    """The sum of reach × value over the leaves that have been seen below."""
    sums: Floats


def n_points(tree: Tree, n_tested: int) -> int:
    return (min(int(tree.nodes["depth"][-1]), n_tested) + 1) // 2


def shapley_values(tree: Tree, worth: Floats, tested: tuple[int, ...], values: Floats, threads: int | None) -> Floats:
    """Rows × the `tested` features, for a tree whose nodes answer with `worth`."""
    out = np.zeros((len(values), len(tested)))
    if not out.size:
        return out
    columns = np.zeros(len(tree.features), np.int64)
    columns[list(tested)] = range(len(tested))
    points, n_levels = _gauss(n_points(tree, len(tested))), int(tree.nodes["depth"][-1]) + 1
    height = max(1, min(len(values), _BLOCK_ROWS, _SCRATCH_CELLS // (n_levels * len(points))))
    cells, centred = Matrix.of(values), worth - worth[0]

    def explain(start: int) -> None:
        inverse, reach, below = np.ones((3, n_levels, len(points), height))
        walk = _Walk(
            np.zeros(n_levels, _STEP),
            np.zeros(len(tested), np.int64),
            np.empty((n_levels, height), np.int64),
            np.ones((n_levels, height)),
            inverse,
            reach,
            below,
            np.empty((len(tested), height)),
        )
        _explain(tree.arrays, tree.multiway, centred, columns, points, cells, start, walk, out[start:][:_ROWS_PER_JOB])

    jobs = range(0, len(values), _ROWS_PER_JOB)
    run_jobs(explain, jobs, min(len(jobs), usable_threads(threads, len(values) * len(tree.nodes))))
    return out


@lru_cache(maxsize=32)
def _gauss(size: int) -> Floats:
    """Each point of the rule on 0 to 1, beside its weight."""
    points, weights = np.polynomial.legendre.leggauss(size)
    return np.column_stack([(points + 1) / 2, weights / 2])


@kernel
def _explain(
    tree: Arrays,
    multiway: bool,
    worth: Floats,
    columns: Ints,
    points: Floats,
    cells: Matrix,
    start: int,
    walk: _Walk,
    out: Floats,
) -> None:
    steps, height = walk.steps, walk.own.shape[1]
    for first in range(0, len(out), height):
        n_rows = min(height, len(out) - first)
        _begin(points, walk)
        _route(tree, multiway, cells, start + first, n_rows, walk, 0)
        level = 0
        while level or steps[0]["branch"] < steps[0]["end"]:
            if steps[level]["branch"] < steps[level]["end"]:
                level += 1
                is_end = _step_down(tree, columns, n_rows, walk, level)
                _find_reach(points, worth[steps[level]["node"]] if is_end else 0.0, n_rows, walk, level)
                if not is_end:
                    _route(tree, multiway, cells, start + first, n_rows, walk, level)
            else:
                _step_up(n_rows, walk, level)
                level -= 1
        for row in range(n_rows):
            for column in range(out.shape[1]):
                out[first + row, column] = walk.sums[column, row]


@inline
def _begin(points: Floats, walk: _Walk) -> None:
    walk.steps[0]["usual"] = 1.0
    for row in range(walk.own.shape[1]):
        for q in range(len(points)):
            walk.reach[0, q, row] = points[q, 1]
        for column in range(len(walk.sums)):
            walk.sums[column, row] = 0.0


@inline
def _route(tree: Arrays, multiway: bool, cells: Matrix, first: int, n_rows: int, walk: _Walk, level: int) -> None:
    step, branches = walk.steps[level], walk.branches[level]
    node = tree.nodes[step["node"]]
    step["branch"], step["end"] = 0, node["n_children"]
    for row in range(n_rows):
        branches[row] = branch_of(tree, multiway, node, cells, first + row)
        if branches[row] == STOP:
            step["branch"] = STOP


@inline
def _step_down(tree: Arrays, columns: Ints, n_rows: int, walk: _Walk, level: int) -> bool:
    """Take the next branch, and tell whether it ends there. To stop is a branch that no training row took."""
    above, step = walk.steps[level - 1], walk.steps[level]
    node, branch = tree.nodes[above["node"]], above["branch"]
    above["branch"] = max(branch + 1, 0)
    step["node"] = above["node"] if branch == STOP else node["first_child"] + branch
    weight = 0.0 if branch == STOP else tree.nodes[step["node"]]["weight"]
    share = weight / node["weight"] if weight else 0.0
    column = columns[tree.splits[node["first_split"]]["feature"]]
    step["column"], step["earlier"], step["branch"], step["end"] = column, walk.latest[column], 0, 0
    walk.latest[column] = level
    step["usual"] = walk.steps[step["earlier"]]["usual"] * share
    own, earlier, taken = walk.own[level], walk.own[step["earlier"]], walk.branches[level - 1]
    for row in range(n_rows):
        own[row] = earlier[row] * ((taken[row] == branch) + share * (taken[row] == SPREAD))
    return bool(branch == STOP or tree.nodes[step["node"]]["n_children"] == 0)


@inline
def _find_reach(points: Floats, value: float, n_rows: int, walk: _Walk, level: int) -> None:
    step, own = walk.steps[level], walk.own[level]
    for q in range(len(points)):
        chance, rest = points[q, 0], (1 - points[q, 0]) * step["usual"]
        reach, inverse, below = walk.reach[level, q], walk.inverse[level, q], walk.below[level, q]
        above, earlier = walk.reach[level - 1, q], walk.inverse[step["earlier"], q]
        for row in range(n_rows):
            # The tiny term stands in for a factor of 0, so that it can be divided out again.
            factor = chance * own[row] + rest + 1e-100
            inverse[row] = 1 / factor
            reach[row] = above[row] * earlier[row] * factor
            below[row] = reach[row] * value


@inline
def _step_up(n_rows: int, walk: _Walk, level: int) -> None:
    """Credit the feature with its slope over the leaves below, in place of the one that its earlier test gives."""
    step = walk.steps[level]
    before, sums = step["earlier"], walk.sums[step["column"]]
    own, usual, own_before, usual_before = walk.own[level], step["usual"], walk.own[before], walk.steps[before]["usual"]
    for q in range(walk.below.shape[1]):
        below, above = walk.below[level, q], walk.below[level - 1, q]
        inverse, inverse_before = walk.inverse[level, q], walk.inverse[before, q]
        for row in range(n_rows):
            slope = (own[row] - usual) * inverse[row] - (own_before[row] - usual_before) * inverse_before[row]
            sums[row] += below[row] * slope
            above[row] += below[row]
    walk.latest[step["column"]] = before
