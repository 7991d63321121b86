"""A module that needs only the standard library. The tree is a flat table, since Python cannot nest 100 deep."""

import math
import re
from importlib.resources import files

from alphatree_engine.columns.data import Column, Label
from alphatree_engine.explain.wording import count
from alphatree_engine.model.pruned import Model
from alphatree_engine.tree.forks import Question, forks, tested_features
from alphatree_engine.tree.structure import SPREAD, Tree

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


def write(model: Model) -> bytes:
    tree, classes, tested = model.tree, model.target.levels, tested_features(model.tree)
    sources = [files("alphatree_engine").joinpath(name).read_text("utf-8").split('"""', 2)[2] for name in _CARRIED]
    code = sources[0] + re.sub(r"(?m)^from (__future__|alphatree_engine).*\n", "", sources[1])
    lines = [
        f'"""A decision tree of {count(model.n_leaves, "leaf", "leaves")}, from alphatree. Call predict(row)."""',
        code.removeprefix("\n"),
        _CLASSIFIER if tree.classifies else _REGRESSOR,
        "",
        "TREE = Tree(",
        "    features={",
        *(f"        {each.name!r}: Feature({each.type!r}, {_labels(each.levels)})," for each in tested.values()),
        "    },",
        f"    unused={[each.name for i, each in enumerate(tree.features) if i not in tested]!r},",
        f"    classes={_labels(classes)},",
        f"    costs={tree.costs.tolist() or None},",
        f"    unseen_stops={tree.multiway},",
        "    nodes={",
        *_nodes(tree),
        "    },",
        ")\n",
    ]
    return "\n".join(lines).encode()


def _nodes(tree: Tree) -> list[str]:
    ids, lines = tree.nodes["id"].tolist(), []
    for node, weight, values, fork in zip(
        ids, tree.nodes["weight"].tolist(), tree.arrays.values.tolist(), forks(tree), strict=True
    ):
        rest = ""
        if fork:
            children = ids[fork.children.start : fork.children.stop]
            splits = ", ".join(_split(split, tree.features[split.feature], children) for split in fork.splits)
            rest = f", [{splits}], {children}, {None if fork.missing == SPREAD else children[fork.missing]}"
        lines.append(f"        {node}: ({weight}, {values}{rest}),")
    return lines


def _split(split: Question, feature: Column, children: list[int]) -> str:
    if split.groups:
        pairs = zip(split.groups, children, strict=True)
        levels = ", ".join(f"{feature.show(code)!r}: {child}" for group, child in pairs for code in group)
        return f"({feature.name!r}, {{{levels}}})"
    threshold = "math.inf" if split.threshold == math.inf else repr(feature.show(split.threshold))
    if feature.type == "date" and split.threshold < math.inf:
        threshold = f"microseconds({threshold})"
    return f"({feature.name!r}, {threshold}, {children[split.low]}, {children[1 - split.low]})"


def _labels(labels: tuple[Label, ...] | None) -> str:
    return repr(None if labels is None else list(labels))
