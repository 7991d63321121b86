"""What a tree minimises. Each objective is one file and its entry in `OBJECTIVES`; `sample` says what it must have."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

from alphatree_engine.columns.data import USABLE, Data, is_unusable
from alphatree_engine.compute.arrays import Floats, Ints, Records
from alphatree_engine.compute.kernel import inline, kernel
from alphatree_engine.objectives.classes import cost_of_mistake
from alphatree_engine.objectives.entropy import ENTROPY
from alphatree_engine.objectives.gini import GINI
from alphatree_engine.objectives.poisson import POISSON, RELATIVE_RISK
from alphatree_engine.objectives.quantile import ABSOLUTE_ERROR, QUANTILE
from alphatree_engine.objectives.sample import Goal, Objective
from alphatree_engine.objectives.squared_error import SQUARED_ERROR
from alphatree_engine.objectives.vectors import VECTORS

OBJECTIVES = {
    each.name: each for each in (GINI, ENTROPY, SQUARED_ERROR, POISSON, ABSOLUTE_ERROR, QUANTILE, RELATIVE_RISK)
}
"""The first of each task is its default."""

MISTAKES = -1
"""In place of the code of an objective's loss: a wrong label costs 1, or what the loss matrix says."""


def default_objective(task: str) -> Objective:
    return next(each for each in OBJECTIVES.values() if each.task == task)


def scored_as(objective: Objective, metric: str) -> Objective | None:
    """The objective whose loss a metric names, for a tree of this one. None where mistakes are counted."""
    for each in (objective, *OBJECTIVES.values()):
        if each.metric == metric and each.task == objective.task:
            return each
    return None


def _by_code(part: str) -> Callable[..., Any]:
    """One kernel that takes the code of an objective, and hands its other arguments to that one's `part`."""

    def before(others: Callable[..., Any], objective: Objective) -> Callable[..., Any]:
        own, own_code = getattr(objective, part), objective.code
        return inline(lambda code, *arguments: own(*arguments) if code == own_code else others(code, *arguments))

    # VECTORS serves distilling, and is no criterion. Objectives with one code share their kernels.
    first, *rest = {each.code: each for each in (VECTORS, *OBJECTIVES.values()) if getattr(each, part)}.values()
    otherwise = getattr(first, part)
    return reduce(before, rest, inline(lambda code, *arguments: otherwise(*arguments)))


_describe, prepare, add, purity, scan, _loss = map(_by_code, ("describe", "prepare", "add", "purity", "scan", "loss"))
key_levels = _by_code("key_levels")


@inline
def describe(goal: Goal, rows: Records, node: Records, value: Floats) -> None:
    """Make `node` a leaf with these rows."""
    _describe(goal.code, goal, rows, node, value)
    node["n_children"] = node["n_splits"] = 0
    node["collapse_alpha"] = -math.inf


@kernel
def describe_runs(goal: Goal, rows: Records, runs: Ints, nodes: Records, values: Floats) -> None:
    """Describe a node by each run of the rows. A run is a start and a stop, and is not empty."""
    for t in range(len(nodes)):
        describe(goal, rows[runs[t, 0] : runs[t, 1]], nodes[t], values[t])


@inline
def loss(goal: Goal, value: Floats, row: Records) -> float:
    return (
        cost_of_mistake(value, float(row["y"]), goal.costs)
        if goal.code == MISTAKES
        else float(_loss(goal.code, goal, value, row))
    )


def check_target(objective: Objective, data: Data) -> None:
    if objective.counts:
        data.refuse_any(data.y < 0, data.y, data.target.name, "A count cannot be negative")
        data.refuse_any(is_unusable(data.y), data.y, data.target.name, f"A count must be 0, or {USABLE}")
