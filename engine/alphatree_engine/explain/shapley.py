"""Path-dependent Shapley values (Lundberg et al. 2020), by quadrature.

A feature that is known sends a row where prediction does, and one that is not sends it down every branch by training
weight. Let `own` and `usual` be the shares of the row that a feature's tests on a path let through in those two cases.
If each feature is known with chance t, a leaf is reached with the product over features of t·own + (1 − t)·usual. A
Shapley value is the integral over t of the answer's slope in that feature's chance (Owen 1972). That is a polynomial
of a degree below the number d of features on a path, so Gauss's rule with d / 2 points is exact.

One walk over the tree serves a block of rows, at O(d) for each node and row. A *lane* is one row at one point.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from alphatree_engine.compute.arrays import Floats, Ints, Records
from alphatree_engine.compute.kernel import allocating_kernel, inline, subkernel
from alphatree_engine.compute.threads import run_jobs, usable_threads
from alphatree_engine.tree.routing import Matrix, branch_of
from alphatree_engine.tree.structure import SPREAD, STOP, Arrays, Tree

_LANES, _SCRATCH_CELLS, _ROWS_PER_JOB = 384, 1 << 21, 2048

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
    columns: Ints
    """Each feature's place among those that are tested."""
    latest: Ints
    """The level at which each column was last tested."""
    chances: Floats
    """The t of each lane."""
    sums: Floats
    """Columns × lanes."""
    branches: Floats
    """Levels × lanes, like all that follow."""
    own: Floats
    inverse: Floats
    """One over t·own + (1 − t)·usual."""
    reach: Floats
    below: Floats
    """The sum of reach × value over the leaves that have been seen below."""


def n_points(tree: Tree, n_tested: int) -> int:
    return max(1, (min(int(tree.nodes[-1]["depth"]), n_tested) + 1) // 2)


def shapley_values(
    tree: Tree, code: int, tested: tuple[int, ...], values: Floats, threads: int | None
) -> tuple[float, Floats]:
    """The baseline of one of the nodes' values, and rows × the `tested` features."""
    out, baselines = np.zeros((len(values), len(tested))), list[float]()
    # Plain tuples, because Numba takes microseconds to find the type of a named one.
    task = tree.multiway, code, np.array(tested, np.int64), _gauss(n_points(tree, len(tested)))
    arguments = (*tree.arrays,), task, (*Matrix.of(values),)

    def explain(start: int) -> None:
        baselines.append(_explain(*arguments, start, out[start : start + _ROWS_PER_JOB]))

    if len(values) <= _ROWS_PER_JOB:
        explain(0)
    else:
        jobs = range(0, len(values), _ROWS_PER_JOB)
        run_jobs(explain, jobs, min(len(jobs), usable_threads(threads, len(values) * len(tree.nodes))))
    return baselines[0], out


@lru_cache(maxsize=32)
def _gauss(size: int) -> Floats:
    """Each point of the rule on 0 to 1, beside its weight."""
    points, weights = np.polynomial.legendre.leggauss(size)
    return np.column_stack([(points + 1) / 2, weights / 2])


@allocating_kernel
def _explain(arrays: Any, task: Any, matrix: Any, start: int, out: Floats) -> float:
    tree, cells, (multiway, code, tested, points) = Arrays(*arrays), Matrix(*matrix), task
    n_levels, size = tree.nodes[-1]["depth"] + 1, len(points)
    height = max(1, min(len(out), min(_LANES, _SCRATCH_CELLS // (n_levels + len(tested))) // size))
    if len(tested):
        room, by_column = np.empty((5, n_levels, height * size)), np.empty((len(tested) + 1, height * size))
        places = np.empty(tested[-1] + 1, np.int64), np.empty(len(tested), np.int64)
        walk = _Walk(
            np.empty(n_levels, _STEP), *places, by_column[0], by_column[1:], room[0], room[1], room[2], room[3], room[4]
        )
        for first in range(0, len(out), height):
            _begin(tested, points, min(height, len(out) - first), walk)
            _walk(tree, multiway, code, size, cells, start + first, walk, out[first : first + height])
    return _baseline(tree, code)


@subkernel
def _baseline(tree: Arrays, code: int) -> float:
    gap = 0.0
    for t in range(len(tree.nodes)):
        if not tree.nodes[t]["n_children"]:
            gap += tree.nodes[t]["weight"] / tree.nodes[0]["weight"] * (tree.values[t, code] - tree.values[0, code])
    return float(tree.values[0, code] + gap)


@subkernel
def _begin(tested: Ints, points: Floats, n_rows: int, walk: _Walk) -> None:
    walk.steps[0]["node"], walk.steps[0]["usual"] = 0, 1.0
    for point in range(len(points)):
        lanes = slice(point * n_rows, (point + 1) * n_rows)
        _fill(walk.chances[lanes], points[point, 0])
        _fill(walk.reach[0][lanes], points[point, 1])
    _fill(walk.own[0], 1.0)
    _fill(walk.inverse[0], 1.0)
    _fill(walk.below[0], 0.0)
    for column in range(len(tested)):
        walk.columns[tested[column]], walk.latest[column] = column, 0
        _fill(walk.sums[column], 0.0)


@inline
def _fill(lanes: Floats, value: float) -> None:
    for lane in range(len(lanes)):
        lanes[lane] = value


@subkernel
def _walk(
    tree: Arrays, multiway: bool, code: int, size: int, cells: Matrix, first: int, walk: _Walk, out: Floats
) -> None:
    steps, level, n_lanes = walk.steps, 0, np.uint64(size * len(out))
    _route(tree, multiway, cells, first, len(out), size, walk, 0)
    while level or steps[0]["branch"] < steps[0]["end"]:
        if steps[level]["branch"] < steps[level]["end"]:
            level += 1
            if not _step_down(tree, code, n_lanes, walk, level):
                _route(tree, multiway, cells, first, len(out), size, walk, level)
        else:
            _step_up(n_lanes, walk, level)
            level -= 1
    for column in range(out.shape[1]):
        for point in range(size):
            sums = walk.sums[column, point * len(out) :]
            for row in range(np.uint64(len(out))):
                out[row, column] += sums[row]


@inline
def _route(
    tree: Arrays, multiway: bool, cells: Matrix, first: int, n_rows: int, size: int, walk: _Walk, level: int
) -> None:
    step, branches = walk.steps[level], walk.branches[level]
    node = tree.nodes[step["node"]]
    step["branch"], step["end"] = 0, node["n_children"]
    for row in range(n_rows):
        branches[row] = branch_of(tree, multiway, node, cells, first + row)
        if branches[row] == STOP:
            step["branch"] = STOP
    later = branches[n_rows:]
    for lane in range(np.uint64((size - 1) * n_rows)):
        later[lane] = branches[lane]


@inline
def _step_down(tree: Arrays, code: int, n_lanes: np.uint64, walk: _Walk, level: int) -> bool:
    """Take the next branch, and tell whether it ends there. To stop is a branch that no training row took."""
    above, step = walk.steps[level - 1], walk.steps[level]
    node, branch = tree.nodes[above["node"]], above["branch"]
    above["branch"] = max(branch + 1, 0)
    place = step["node"] = above["node"] if branch == STOP else node["first_child"] + branch
    is_end = branch == STOP or tree.nodes[place]["n_children"] == 0
    value = tree.values[place, code] - tree.values[0, code] if is_end else 0.0
    weight = 0.0 if branch == STOP else tree.nodes[place]["weight"]
    share = weight / node["weight"] if weight else 0.0
    column = walk.columns[tree.splits[node["first_split"]]["feature"]]
    earlier, walk.latest[column] = walk.latest[column], level
    usual = step["usual"] = walk.steps[earlier]["usual"] * share
    step["column"], step["earlier"], step["branch"], step["end"] = column, earlier, 0, 0
    own, own_before, taken, chances = walk.own[level], walk.own[earlier], walk.branches[level - 1], walk.chances
    reach, inverse, below = walk.reach[level], walk.inverse[level], walk.below[level]
    reach_above, inverse_before = walk.reach[level - 1], walk.inverse[earlier]
    for lane in range(n_lanes):
        own[lane] = own_before[lane] * (1.0 if taken[lane] == branch else share if taken[lane] == SPREAD else 0.0)
    for lane in range(n_lanes):
        # The tiny term stands in for a factor of 0, so that it can be divided out again.
        factor = chances[lane] * own[lane] + (1 - chances[lane]) * usual + 1e-100
        reached = reach_above[lane] * inverse_before[lane] * factor
        inverse[lane], reach[lane], below[lane] = 1 / factor, reached, reached * value
    return bool(is_end)


@inline
def _step_up(n_lanes: np.uint64, walk: _Walk, level: int) -> None:
    """Credit the feature with its slope over the leaves below, in place of the one that its earlier test gives."""
    step = walk.steps[level]
    before, sums, below, above = step["earlier"], walk.sums[step["column"]], walk.below[level], walk.below[level - 1]
    own, usual, inverse = walk.own[level], step["usual"], walk.inverse[level]
    own_before, usual_before, inverse_before = walk.own[before], walk.steps[before]["usual"], walk.inverse[before]
    for lane in range(n_lanes):
        slope = (own[lane] - usual) * inverse[lane] - (own_before[lane] - usual_before) * inverse_before[lane]
        sums[lane] += below[lane] * slope
        above[lane] += below[lane]
    walk.latest[step["column"]] = before
