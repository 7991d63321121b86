"""Slow, obvious twins of the other pruning methods. Each takes a nested node and returns a pruned copy."""

import math
from statistics import NormalDist

from tests.engine import naive_trees
from tests.engine.naive_growth import divide
from tests.engine.naive_trees import as_leaf, leaves


def bottom_up(node, alpha):
    children = [bottom_up(child, alpha) for child in node["children"]]
    all_leaves = not any(child["children"] for child in children)
    if all_leaves and node["risk"] + alpha <= sum(child["risk"] + alpha for child in children) + 1e-9:
        return as_leaf(node)
    return node | {"children": children}


def errors(node):
    return node["n"] * (1 - max(node["probabilities"]))


def pessimistic(node):
    charge = sum(errors(leaf) + 0.5 for leaf in leaves(node))
    if errors(node) + 0.5 <= charge + math.sqrt(max(0, charge * (node["n"] - charge) / node["n"])) + 1e-6:
        return as_leaf(node)
    return node | {"children": [pessimistic(child) for child in node["children"]]}


def reduced_error(root, held, weights, grown, prune_ties):
    """A spread row is charged in each leaf by its share."""
    walks = [list(naive_trees.walk(root, row, grown.params.algorithm != "cart")) for row in held.rows]

    def loss(node, ending_only):
        value, costs = naive_trees.value_of(node), grown.params.loss_matrix
        return sum(
            weight * share * naive_trees.loss(value, y, grown.target.levels, costs=costs)
            for walk, y, weight in zip(walks, held.y, weights, strict=True)
            for entered, share, ends in walk
            if entered is node and (ends or not ending_only)
        )

    def pruned(node):
        below = [pruned(child) for child in node["children"]]
        alone, kept = loss(node, False), loss(node, True) + sum(own for _, own in below)
        if alone <= kept + (1e-10 if prune_ties else -1e-10):
            return as_leaf(node), alone
        return node | {"children": [child for child, _ in below]}, kept

    return pruned(root)[0]


def upper_limit(n, e, confidence):
    if e < 1:
        at_none = n * (1 - confidence ** (1 / n))
        return at_none + e * (upper_limit(n, 1, confidence) - at_none)
    if e + 0.5 >= n:
        return max(n, e)
    f, z = (e + 0.5) / n, NormalDist().inv_cdf(1 - confidence)
    return n * (f + z**2 / (2 * n) + z * math.sqrt(f * (1 - f) / n + z**2 / (4 * n**2))) / (1 + z**2 / n)


def collapsed(node):
    if sum(map(errors, leaves(node))) >= errors(node) - 0.001:
        return as_leaf(node)
    return node | {"children": [collapsed(child) for child in node["children"]]}


def recounted(twin, node, rows):
    """The subtree with these rows sent through it. A level that a multiway node lacks gets a leaf."""
    node = node | {"rows": rows, "n": twin.weight(rows), "probabilities": twin.value(rows)}
    if not node["children"]:
        return node
    test = node["children"][0]["condition"]
    if twin.multiway and test["op"] == "in":
        by_level = {child["condition"]["values"][0]: child for child in node["children"]}
        node["children"] = [
            by_level.get(level, {"id": None, "condition": test | {"values": [level]}, "children": []})
            for level in twin.groups(rows, test["feature"])[0]
        ]
    parts = divide(twin.case, twin.weights, node, rows, twin.multiway)
    return node | {"children": [recounted(twin, *pair) for pair in zip(node["children"], parts, strict=True)]}


def error_based(twin, root, confidence, raising):
    def charge(node):
        return sum(upper_limit(leaf["n"], errors(leaf), confidence) for leaf in leaves(node))

    def pruned(node):
        if not node["children"]:
            return node
        node = node | {"children": [pruned(child) for child in node["children"]]}
        heaviest = max(reversed(node["children"]), key=lambda child: round(child["n"], 9))
        raised = recounted(twin, heaviest, node["rows"]) | {"id": node["id"], "condition": node["condition"]}
        as_raised = charge(raised) if raising else math.inf
        if charge(as_leaf(node)) <= min(charge(node), as_raised) + 0.1:
            return as_leaf(node)
        return pruned(raised) if as_raised <= charge(node) + 0.1 else node

    return pruned(recounted(twin, collapsed(root), twin.all_rows))
