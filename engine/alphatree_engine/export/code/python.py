"""A module that needs only the standard library. The tree is a flat table, since Python cannot nest 100 deep."""

import re
from importlib.resources import files

from alphatree_engine.columns.data import Label
from alphatree_engine.explain.wording import count, percent
from alphatree_engine.export.code.json import Node, Split, nodes_of
from alphatree_engine.model.pruned import Model
from alphatree_engine.tree.forks import tested_features

_CARRIED = ("columns/cells.py", "export/code/standalone.py")
_CLASSIFIER = '''
def predict(row: dict):
    """The class for one row, given as {column: value}. None is a missing value."""
    return TREE.decide(TREE.answer(row))


def predict_proba(row: dict) -> dict:
    """The probability of each class for one row."""
    return dict(zip(TREE.classes, TREE.answer(row)))
'''
_REGRESSOR = '''
def predict(row: dict) -> float:
    """The predicted number for one row, given as {column: value}. None is a missing value."""
    return TREE.answer(row)[0]
'''
_INTERVAL = '''
def predict_interval(row: dict) -> dict:
    """The `lower` and `upper` bounds for one row, between which {coverage} of rows have their true number."""
    return TREE.bounds(row)
'''


def write(model: Model) -> bytes:
    tree, classes, tested = model.tree, model.target.levels, tested_features(model.tree)
    (threshold, interval, _), nodes = tree.adjustment, list(nodes_of(tree))
    sources = [files("alphatree_engine").joinpath(name).read_text("utf-8").split('"""', 2)[2] for name in _CARRIED]
    code = sources[0] + re.sub(r"(?m)^from (__future__|alphatree_engine).*\n", "", sources[1])
    spelling = {name: getattr(tree.spelling, name) for name in ("missing", "decimal", "date_order")}
    lines = [
        f'"""A decision tree of {count(model.n_leaves, "leaf", "leaves")}, from alphatree. Call predict(row)."""',
        code.removeprefix("\n"),
        _CLASSIFIER if tree.classifies else _REGRESSOR,
        *([_INTERVAL.format(coverage=percent(interval))] if interval else []),
        "",
        f"SPELLING = {spelling}",
        "TREE = Tree(",
        "    features={",
        *(
            f"        {each.name!r}: Feature({each.type!r}, {_labels(each.levels)}, **SPELLING),"
            for each in tested.values()
        ),
        "    },",
        f"    unused={[each.name for i, each in enumerate(tree.features) if i not in tested]!r},",
        f"    classes={_labels(classes)},",
        f"    costs={tree.costs.tolist() or None},",
        f"    unseen_stops={tree.multiway},",
        f"    threshold={threshold},",
        f"    margins={interval and {node.id: node.margin for node in nodes}},",
        "    nodes={",
        *(f"        {_node(node)}," for node in nodes),
        "    },",
        ")\n",
    ]
    return "\n".join(lines).encode()


def _node(node: Node) -> str:
    parts = [repr(node.n), repr(node.probabilities or [node.mean])]
    if node.children:
        splits = ", ".join(_split(split, node.children) for split in node.splits)
        parts += [f"[{splits}]", repr(node.children), repr(None if node.missing == "spread" else node.missing)]
    return f"{node.id}: ({', '.join(parts)})"


def _split(split: Split, children: list[int]) -> str:
    if split.levels:
        pairs = zip(split.levels, children, strict=True)
        return repr((split.feature, {level: child for group, child in pairs for level in group}))
    threshold = repr(split.threshold)
    if isinstance(split.threshold, str):
        threshold = "math.inf" if split.threshold == "known" else f"microseconds({threshold})"
    return f"({split.feature!r}, {threshold}, {children[split.reversed]}, {children[not split.reversed]})"


def _labels(labels: tuple[Label, ...] | None) -> str:
    return repr(None if labels is None else list(labels))
