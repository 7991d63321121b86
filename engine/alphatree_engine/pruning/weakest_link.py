"""The cost-complexity sequence (Breiman et al. 1984, chapter 3), in O(n log n).

The *link* of an inner node t is g(t) = (C(t) − C(T_t)) / (|T_t| − 1), taken at the moment that t is cut, when the
weaker links below it have gone and the stronger ones still stand. So, children first, each subtree keeps a heap
of its links, and t takes in the strongest of them for as long as they would outlast it.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from alphatree_engine.compute.arrays import Floats, Ints, Mask, Records
from alphatree_engine.compute.kernel import inline, kernel
from alphatree_engine.tree.structure import Tree

LINK_TIE = 1e-9
"""Links within this share of a group's weakest are cut together, so α strictly rises."""

NO_GAIN = 1e-12
"""A gain under this share of its node's risk is rounding, and counts as none."""

SCORES = ("error", "error_se", "error_rate", "error_min", "error_max")
"""What held-out rows tell of a step. The last two are the least and the greatest of the folds' errors."""

_LINK = np.dtype([("g", "<f8"), ("n_cut", "<i4"), ("left", "<i4"), ("right", "<i4")], align=True)
_NONE = -1


@dataclass(frozen=True, eq=False)
class Sequence:
    """The nested subtrees, from α = 0 to the root or the forced tree. Step k holds on [alpha[k], alpha[k + 1])."""

    alpha: Floats
    n_leaves: Ints
    risk: Floats
    pruned: Ints
    """The nodes that become leaves, step after step. Those of step k start at `first_pruned[k]`."""
    first_pruned: Ints
    total_weight: float
    root_risk: float
    error: Floats | None = None
    error_se: Floats | None = None
    error_rate: Floats | None = None
    error_min: Floats | None = None
    error_max: Floats | None = None

    def __len__(self) -> int:
        return len(self.alpha)

    @property
    def units(self) -> tuple[float, float]:
        """What α is divided by on the two other scales."""
        return self.total_weight, self.root_risk or math.inf

    @cached_property
    def ccp_alpha(self) -> Floats:
        """α on scikit-learn's scale."""
        return self.alpha / self.units[0]

    @cached_property
    def cp(self) -> Floats:
        """α on rpart's scale."""
        return self.alpha / self.units[1]


def weakest_link_sequence(tree: Tree) -> tuple[Sequence, Ints]:
    """The sequence, and the step at which each inner node is cut. Writes `collapse_alpha` into the tree.

    A forced node is never cut: its step is one past the last.
    """
    nodes = tree.nodes
    n_nodes = len(nodes)
    links, gains, steps = np.empty(n_nodes, _LINK), np.empty(n_nodes), np.empty(n_nodes, np.int32)
    weakest, strengths = np.empty(n_nodes, np.int32), np.empty(n_nodes)
    _find_links(nodes, tree.is_forced, links, gains)
    n_links = _list_weakest(nodes, links, weakest, strengths)
    weakest = weakest[strengths[:n_links].argsort()]

    alpha = np.zeros(n_links + 1)
    alpha = alpha[: _group_links(links, weakest, steps, alpha)].copy()
    risk, n_leaves = np.zeros(len(alpha)), np.zeros(len(alpha), np.int64)
    first_pruned, pruned = np.zeros(len(alpha) + 2, np.int64), np.empty(n_links, np.int32)
    _sum_steps(nodes, gains, steps, (alpha, n_leaves, risk, pruned, first_pruned))
    pruned, first_pruned = pruned[: first_pruned[-1]], first_pruned[:-1]
    return Sequence(alpha, n_leaves, risk, pruned, first_pruned, nodes["weight"].item(0), nodes["risk"].item(0)), steps


@kernel
def _find_links(nodes: Records, forced: Mask, links: Records, gains: Floats) -> None:
    for t in range(len(nodes) - 1, -1, -1):
        node = nodes[t]
        if node["n_children"] == 0:
            continue
        if forced[t]:
            links[t]["g"] = np.inf
            continue
        gain, heap = node["risk"], _NONE
        for child in range(node["first_child"], node["first_child"] + node["n_children"]):
            gain -= nodes[child]["risk"]
            if nodes[child]["n_children"]:
                heap = _merge(links, heap, child)
        gain = gains[t] = gain if gain > NO_GAIN * node["risk"] else 0.0
        n_cut = node["n_children"] - 1
        while heap != _NONE and links[heap]["g"] * n_cut >= gain:
            strongest = links[heap]
            gain += strongest["g"] * strongest["n_cut"]
            n_cut += strongest["n_cut"]
            heap = _merge(links, strongest["left"], strongest["right"])
        link = links[t]
        link["g"], link["n_cut"], link["left"], link["right"] = gain / n_cut, n_cut, heap, _NONE


@inline
def _merge(links: Records, one: int, other: int) -> int:
    """Merge two skew heaps, strongest link on top: down their right paths, swapping children on the way."""
    a, b = np.int64(one), np.int64(other)
    if a == _NONE or (b != _NONE and links[b]["g"] > links[a]["g"]):
        a, b = b, a
    top = a
    while b != _NONE:
        rest = np.int64(links[a]["right"])
        if rest == _NONE or links[b]["g"] > links[rest]["g"]:
            rest, b = b, rest
        links[a]["right"], links[a]["left"] = links[a]["left"], rest
        a = rest
    return int(top)


@kernel
def _list_weakest(nodes: Records, links: Records, weakest: Ints, strengths: Floats) -> int:
    """List the nodes that are cut before any of their ancestors is."""
    n_links = 0
    for t in range(len(nodes)):
        if nodes[t]["n_children"]:
            above = links[nodes[t]["parent"]]["g"] if t else np.inf
            weakest[n_links], strengths[n_links] = t, links[t]["g"]
            n_links += links[t]["g"] < above
            links[t]["g"] = min(links[t]["g"], above)
    return n_links


@kernel
def _group_links(links: Records, weakest: Ints, steps: Ints, alpha: Floats) -> int:
    step, steps[:] = 0, len(steps)
    for t in weakest:
        if links[t]["g"] > alpha[step] * (1 + LINK_TIE):
            step += 1
            alpha[step] = links[t]["g"]
        steps[t] = step
    return step + 1


@kernel
def _sum_steps(nodes: Records, gains: Floats, steps: Ints, out: tuple[Floats, Ints, Floats, Ints, Ints]) -> None:
    """Cut each node no later than its parent, and add up what every step gives away."""
    alpha, n_leaves, risk, pruned, first_pruned = out
    for t in range(len(nodes)):
        node = nodes[t]
        if node["n_children"] == 0:
            risk[0] += node["risk"]
            n_leaves[0] += 1
            continue
        above = steps[node["parent"]] if t else len(alpha)
        step = steps[t] = min(steps[t], above)
        if step == len(alpha):
            continue
        node["collapse_alpha"] = alpha[step]
        risk[step] += gains[t]
        n_leaves[step] -= node["n_children"] - 1
        first_pruned[step + 2] += step < above
    for step in range(1, len(alpha)):
        risk[step] += risk[step - 1]
        n_leaves[step] += n_leaves[step - 1]
        first_pruned[step + 2] += first_pruned[step + 1]
    if n_leaves[-1] == 1:
        risk[-1] = nodes[0]["risk"]
    # The counts stand one place late, so that each serves as a cursor and ends as the start of the next step.
    for t in range(len(nodes)):
        if nodes[t]["n_children"] and steps[t] < (steps[nodes[t]["parent"]] if t else len(alpha)):
            pruned[first_pruned[steps[t] + 1]] = t
            first_pruned[steps[t] + 1] += 1
