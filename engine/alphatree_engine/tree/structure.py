"""The tree, as flat arrays.

Nodes are in breadth-first order: parents come before children, siblings are adjacent, and the root is node 0.
An inner node owns a run of splits, its own first and then any surrogates. A split on a category owns a run of
levels, sorted by code.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from alphatree_engine.columns.data import Column, Data, Spelling
from alphatree_engine.compute.arrays import Floats, Ints, Mask, Records, copy_of
from alphatree_engine.compute.kernel import kernel
from alphatree_engine.tree.lives import Lives

SPREAD = -1
"""In place of a branch: the row enters every child, in the shares of their weights."""

STOP = -2
"""In place of a branch: the row is answered by the node itself."""

GROWN = -1.0
"""In place of an α: below every `collapse_alpha`, so that nothing is pruned."""

NODE = np.dtype(
    [
        ("id", "<i4"),  # the node's number in the grown tree
        ("parent", "<i4"),  # -1 at the root
        ("depth", "<i4"),
        ("first_child", "<i4"),
        ("n_children", "<i4"),
        ("first_split", "<i4"),
        ("n_splits", "<i4"),
        ("missing", "<i4"),  # where a row goes if no split can place it: a branch, or SPREAD
        ("weight", "<f8"),
        ("n_rows", "<f8"),  # a fractional row counts by its fraction
        ("impurity", "<f8"),
        ("risk", "<f8"),  # of the node as a leaf
        ("collapse_alpha", "<f8"),  # inner in T(α) while α is below this; -inf at leaves, +inf if not known
    ],
    align=True,
)

SPLIT = np.dtype(
    [
        ("feature", "<i4"),
        ("low", "<i4"),  # the branch for values up to the threshold; 1 only in a surrogate
        ("first_level", "<i4"),
        ("n_levels", "<i4"),  # 0 for a threshold
        ("threshold", "<f8"),  # +inf parts known values from missing ones
        ("importance", "<f8"),  # the fall in weight × impurity credited to the feature
    ],
    align=True,
)

LEVEL = np.dtype([("code", "<i4"), ("branch", "<i4")], align=True)

BIN = np.dtype([("feature", "<i4"), ("n_rows", "<u4"), ("up_to", "<f8")], align=True)
"""The training rows above the bin before, and up to a value or code. A feature's last is up to NaN: the missing."""


class Adjustment(NamedTuple):
    """What was set on a finished model. Its tree is never pruned further."""

    threshold: float | None = None
    """The last of two classes is predicted from this probability up, whatever the costs."""
    interval: float | None = None
    """The share of rows that lie within `margins` of their prediction."""
    margins: Floats | None = None
    """One for each node."""


UNADJUSTED = Adjustment()


class Arrays(NamedTuple):
    """What kernels see of a tree. Each row of `values` is what a node answers: class probabilities, or one number."""

    nodes: Records
    splits: Records
    levels: Records
    values: Floats

    @classmethod
    def empty(cls, n_nodes: int, n_splits: int, n_levels: int, n_values: int) -> Self:
        """Room for a tree, not yet filled in."""
        return cls(
            np.empty(n_nodes, NODE), np.empty(n_splits, SPLIT), np.empty(n_levels, LEVEL), np.empty((n_nodes, n_values))
        )


@dataclass(frozen=True, eq=False)
class Tree:
    """A tree and all that is needed to predict with it."""

    arrays: Arrays
    features: tuple[Column, ...]
    target: Column
    costs: Floats
    """The cost of each mistake, true class × predicted class; empty when every mistake costs 1."""
    multiway: bool
    """Whether a category has a branch for each level. If so, a level without a branch stops at the node."""
    spelling: Spelling
    criterion: str
    """The name of its objective."""
    own_values: Floats | None = None
    """What each node's own rows show, if the tree answers with other values."""
    profile: Records | None = None
    """The bins of every feature, in order. Trees of release 0.1 have none."""
    adjustment: Adjustment = UNADJUSTED
    quantile: float | None = None
    forced: tuple[int, ...] = ()
    """The ids of the nodes whose splits the user chose. Pruning spares them."""
    lives: Lives | None = None
    """Of a survival tree."""

    @property
    def nodes(self) -> Records:
        return self.arrays.nodes

    @property
    def observed(self) -> Floats:
        """The class shares, or the mean, of each node's own rows."""
        return self.arrays.values if self.own_values is None else self.own_values

    def answering(self, values: Floats) -> Self:
        """The same nodes with other answers."""
        own = None if values is self.observed else self.observed
        return replace(self, arrays=self.arrays._replace(values=values), own_values=own)

    @property
    def classifies(self) -> bool:
        return self.target.is_categorical

    @property
    def is_leaf(self) -> Mask:
        mask: Mask = self.nodes["n_children"] == 0
        return mask

    @property
    def is_forced(self) -> Mask:
        return np.isin(self.nodes["id"], self.forced) if self.forced else np.zeros(len(self.nodes), np.bool_)

    @property
    def cases_per_weight(self) -> float:
        """For the methods that read weights as counts. Weights that average less than 1 cannot be, so are scaled up."""
        return max(1.0, float(self.nodes["n_rows"][0] / self.nodes["weight"][0]))

    @property
    def mistakes(self) -> Floats:
        """The training cases that each node of a classifier gets wrong as a leaf, whatever the costs."""
        wrong: Floats = self.nodes["weight"] * self.cases_per_weight * (1 - self.observed.max(axis=1))
        return wrong

    @property
    def nbytes(self) -> int:
        others = self.costs, self.own_values, self.profile, self.adjustment.margins
        held = sum(array.nbytes for array in (*self.arrays, *others) if array is not None)
        return held if self.lives is None else held + self.lives.runs.nbytes + 3 * self.lives.exits.nbytes

    @cached_property
    def split_owners(self) -> Ints:
        """The node that owns each split."""
        return np.repeat(np.arange(len(self.nodes), dtype=np.int32), self.nodes["n_splits"])

    def at(self, alpha: float) -> Self:
        """T(α) as a tree of its own, in time proportional to its size."""
        arrays, places = arrange(self.arrays, alpha)
        own_values = None if self.own_values is None else self.own_values[places]
        lives = self.lives and replace(self.lives, runs=self.lives.runs[places])
        return replace(self, arrays=arrays, own_values=own_values, lives=lives)

    def without(self, collapsed: Mask) -> Self:
        """The tree that is left when the marked nodes become leaves, but for those that are forced."""
        nodes = copy_of(self.nodes)
        nodes["collapse_alpha"][collapsed & ~self.is_forced] = -np.inf
        return replace(self, arrays=self.arrays._replace(nodes=nodes)).at(GROWN)

    def runs(self, leaves: Ints) -> tuple[Ints, Ints]:
        """The order that lines rows up by their leaves, from left to right, and each node's run of them."""
        runs = np.zeros((len(self.nodes), 2), np.int64)
        _find_runs(self.nodes, self.subtree_sums(np.bincount(leaves, minlength=len(runs)).astype(float)), runs)
        return np.argsort(runs[leaves, 0], kind="stable"), runs

    def with_exits(self, leaves: Ints, exits: Records) -> Self:
        order, runs = self.runs(leaves)
        return replace(self, lives=Lives(exits[order], runs))

    def exposed(self, data: Data) -> Data:
        """Rows as this tree's loss takes them."""
        return data if self.lives is None else self.lives.baseline.expose(data)

    def subtree_sums(self, amounts: Floats | Mask) -> Floats:
        """For each node, the sum of `amounts` over itself and all below it."""
        sums = np.array(amounts, dtype=np.float64)
        _add_to_parents(self.nodes, sums)
        return sums

    def leaf_sums(self, amounts: Floats | float) -> Floats:
        """For each node, the sum of `amounts` over the leaves of its subtree."""
        return self.subtree_sums(np.where(self.is_leaf, amounts, 0.0))

    def child_sums(self, amounts: Floats) -> Floats:
        """For each node, the sum of `amounts` over its children."""
        return np.bincount(self.nodes["parent"][1:], amounts[1:], len(self.nodes)).astype(np.float64)


def arrange(source: Arrays, alpha: float) -> tuple[Arrays, Ints]:
    """The nodes of T(α), copied out in breadth-first order, and the place that each had."""
    nodes, splits = np.empty(len(source.nodes), np.int32), np.empty(len(source.splits), np.int32)
    n_nodes, n_splits, n_levels = _breadth_first(source, alpha, nodes, splits)
    arranged = Arrays.empty(n_nodes, n_splits, n_levels, source.values.shape[1])
    _gather(source, alpha, nodes, splits, arranged)
    return arranged, nodes[:n_nodes]


@kernel
def _breadth_first(source: Arrays, alpha: float, nodes: Ints, splits: Ints) -> tuple[int, int, int]:
    nodes[0] = 0
    n_nodes, n_splits, n_levels = 1, 0, 0
    done = 0
    while done < n_nodes:
        node = source.nodes[nodes[done]]
        done += 1
        if alpha < node["collapse_alpha"]:
            for child in range(node["first_child"], node["first_child"] + node["n_children"]):
                nodes[n_nodes] = child
                n_nodes += 1
            for split in range(node["first_split"], node["first_split"] + node["n_splits"]):
                splits[n_splits] = split
                n_splits += 1
                n_levels += source.splits[split]["n_levels"]
    return n_nodes, n_splits, n_levels


@kernel
def _gather(source: Arrays, alpha: float, nodes: Ints, splits: Ints, out: Arrays) -> None:
    """Each gathering has a loop of its own, with no branch to keep its waits for memory from overlapping."""
    for i in range(len(out.nodes)):
        out.nodes[i] = source.nodes[nodes[i]]
        for k in range(out.values.shape[1]):
            out.values[i, k] = source.values[nodes[i], k]
    for i in range(len(out.splits)):
        out.splits[i] = source.splits[splits[i]]
    n_nodes, n_splits, n_levels = 1, 0, 0
    out.nodes[0]["parent"], out.nodes[0]["depth"] = -1, 0
    for i in range(len(out.nodes)):
        node = out.nodes[i]
        if not alpha < node["collapse_alpha"]:
            node["n_children"] = node["n_splits"] = node["missing"] = 0
            node["collapse_alpha"] = -np.inf
        node["first_split"], node["first_child"] = n_splits, n_nodes
        n_splits += node["n_splits"]
        for _ in range(node["n_children"]):
            out.nodes[n_nodes]["parent"], out.nodes[n_nodes]["depth"] = i, node["depth"] + 1
            n_nodes += 1
    for split in out.splits:
        first_level, split["first_level"] = split["first_level"], n_levels
        for level in range(first_level, first_level + split["n_levels"]):
            out.levels[n_levels] = source.levels[level]
            n_levels += 1


@kernel
def _add_to_parents(nodes: Records, sums: Floats) -> None:
    for i in range(len(nodes) - 1, 0, -1):
        sums[nodes[i]["parent"]] += sums[i]


@kernel
def _find_runs(nodes: Records, sizes: Floats, runs: Ints) -> None:
    runs[0, 1] = sizes[0]
    for t in range(1, len(nodes)):
        parent = nodes[t]["parent"]
        runs[t, 0] = runs[parent, 0] if t == nodes[parent]["first_child"] else runs[t - 1, 1]
        runs[t, 1] = runs[t, 0] + sizes[t]
