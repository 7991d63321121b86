"""Merging sibling leaves into their parent while the cost does not rise (Li Hang, algorithm 5.4).

It can stop short of T(α): a node with an inner child is never tried, even if it would be cheaper as a leaf.
"""

from alphatree_engine.pruning.weakest_link import LINK_TIE, NO_GAIN
from alphatree_engine.tree.structure import Tree


def bottom_up(tree: Tree, alpha: float) -> Tree:
    risk = tree.nodes["risk"]
    gain = risk - tree.child_sums(risk)
    link = gain / (tree.nodes["n_children"] - 1)
    worth_keeping = ~tree.is_leaf & (gain > NO_GAIN * risk) & (link > alpha * (1 + LINK_TIE))
    return tree.without(tree.subtree_sums(worth_keeping) == 0)
