"""Slow, obvious twins of prediction and of cost-complexity pruning, on nodes as the API lists them."""

import math
from collections import Counter
from datetime import date


def nested(model):
    """The root of a model. Each node gains a list of `children`."""
    nodes = {node["id"]: node | {"children": []} for node in model.nodes()}
    for node in list(nodes.values())[1:]:
        nodes[node["parent"]]["children"].append(node)
    return nodes[0]


def every_node(node):
    return [node, *(each for child in node["children"] for each in every_node(child))]


def leaves(node):
    return [each for each in every_node(node) if not each["children"]]


def leaf_ids(node):
    return sorted(leaf["id"] for leaf in leaves(node))


def as_leaf(node):
    return node | {"children": []}


def threshold_of(condition):
    value = condition["value"]
    return date.fromisoformat(value) if isinstance(value, str) else value


def holds(condition, value):
    """Whether a known value passes a test."""
    if condition["op"] in ("<=", ">"):
        return (value <= threshold_of(condition)) == (condition["op"] == "<=")
    return condition["op"] == "known" or value in condition.get("values", ())


def shares(node, row, multiway):
    """The row's share of each child. None means that it is spread, and all zeros that it stops."""
    own = [child["condition"] for child in node["children"]]
    for conditions in [own, *node.get("surrogates", ())]:
        value = row[conditions[0]["feature"]]
        if value is not None:
            passed = [float(holds(condition, value)) for condition in conditions]
            if any(passed) or multiway:
                return passed
    marked = [float(condition.get("missing", False)) for condition in own]
    return marked if any(marked) else None


def walk(node, row, multiway, share=1.0):
    """Each node that the row enters, its share of it, and whether it goes no further."""
    parts = shares(node, row, multiway) if node["children"] else []
    if parts is None:
        parts = [child["n"] / node["n"] for child in node["children"]]
    yield node, share, not any(parts)
    for child, part in zip(node["children"], parts, strict=True):
        if part:
            yield from walk(child, row, multiway, share * part)


def value_of(node):
    return node["probabilities"] or [node["prediction"]]


def answer(root, row, multiway):
    """The row's class probabilities, or its number in a list."""
    ends = [[share * each for each in value_of(node)] for node, share, last in walk(root, row, multiway) if last]
    return [sum(column) for column in zip(*ends, strict=True)]


def cost(costs, true, predicted):
    return (costs or {}).get(true, {}).get(predicted, float(true != predicted))


def label(probabilities, classes, costs=None):
    """The first class of least expected cost."""
    expected = [sum(p * cost(costs, a, b) for a, p in zip(classes, probabilities, strict=True)) for b in classes]
    return next(each for each, own in zip(classes, expected, strict=True) if own <= min(expected) + 1e-11)


def loss(value, y, classes, metric="error", costs=None):
    if classes is None:
        return (value[0] - y) ** 2
    if metric == "log_loss":
        return -math.log(max(value[classes.index(y)] if y in classes else 0, 2**-52))
    if metric == "brier":
        return sum((p - (each == y)) ** 2 for each, p in zip(classes, value, strict=True)) + (y not in classes)
    return cost(costs, y, label(value, classes, costs))


def class_factors(case):
    """What `class_weights` multiplies each class by."""
    given, totals = case.settings.get("class_weights"), Counter()
    if given != "balanced":
        return given or {}
    for y, weight in zip(case.y, case.row_weights, strict=True):
        totals[y] += weight
    return {y: totals.total() / len(totals) / total for y, total in totals.items()}


def weighted(case, factors):
    return [weight * factors.get(y, 1) for y, weight in zip(case.y, case.row_weights, strict=True)]


def tree_risk(node):
    return math.fsum(leaf["risk"] for leaf in leaves(node))


def link(node):
    gain = node["risk"] - tree_risk(node)
    return gain / (len(leaves(node)) - 1) if gain > 1e-12 * node["risk"] else 0.0


def cheapest(node, alpha):
    """The smallest subtree of least C(T) + α·|T|."""
    kept = node | {"children": [cheapest(child, alpha) for child in node["children"]]}
    return kept if kept["children"] and link(kept) > alpha * (1 + 1e-9) else as_leaf(node)


def sequence(root):
    """Each α with its tree: cut the weakest links, work out every link again, and repeat."""

    def cut(node, alpha):
        if not node["children"] or link(node) <= alpha * (1 + 1e-9):
            return as_leaf(node)
        return node | {"children": [cut(child, alpha) for child in node["children"]]}

    steps = [(0.0, cut(root, 0.0))]
    while (tree := steps[-1][1])["children"]:
        alpha = min(link(node) for node in every_node(tree) if node["children"])
        steps.append((alpha, cut(tree, alpha)))
    return steps
