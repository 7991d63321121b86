"""A module that needs only the standard library. The tree is a flat table, since Python cannot nest 100 deep."""

import math
import re
from collections.abc import Iterator
from importlib.resources import files

from alphatree_engine.columns.data import Column, Label
from alphatree_engine.explain.wording import count, percent
from alphatree_engine.model.pruned import Model
from alphatree_engine.tree.forks import Question, fork_at, tested_features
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
_INTERVAL = '''
def predict_interval(row: dict) -> dict:
    """The `lower` and `upper` bounds for one row, between which {coverage} of rows have their true number."""
    return TREE.bounds(row)
'''


def write(model: Model) -> bytes:
    tree, classes, tested = model.tree, model.target.levels, tested_features(model.tree)
    (threshold, interval, margins), ids = tree.adjustment, tree.nodes["id"].tolist()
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
        f"    margins={None if margins is None else dict(zip(ids, margins.tolist(), strict=True))},",
        "    nodes={",
        *_nodes(tree, ids),
        "    },",
        ")\n",
    ]
    return "\n".join(lines).encode()


def _nodes(tree: Tree, ids: list[int]) -> Iterator[str]:
    figures = tree.nodes["weight"].tolist(), tree.arrays.values.tolist(), tree.nodes["n_children"].tolist()
    for place, (weight, values, n_children) in enumerate(zip(*figures, strict=True)):
        tests = ""
        if n_children:
            places, questions, missing = fork_at(tree, place)
            children = ids[places.start : places.stop]
            splits = ", ".join([_split(each, tree.features[each.feature], children) for each in questions])
            tests = f", [{splits}], {children}, {None if missing == SPREAD else children[missing]}"
        yield f"        {ids[place]}: ({weight}, {values}{tests}),"


def _split(question: Question, feature: Column, children: list[int]) -> str:
    if question.groups:
        pairs = zip(question.groups, children, strict=True)
        return repr((feature.name, {feature.show(code): child for group, child in pairs for code in group}))
    threshold = "math.inf" if question.threshold == math.inf else repr(feature.show(question.threshold))
    if feature.type == "date" and question.threshold < math.inf:
        threshold = f"microseconds({threshold})"
    return f"({feature.name!r}, {threshold}, {children[question.low]}, {children[1 - question.low]})"


def _labels(labels: tuple[Label, ...] | None) -> str:
    return repr(None if labels is None else list(labels))
