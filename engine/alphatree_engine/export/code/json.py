"""A model as a JSON document, one node to a line. `json_reader` takes it back; docs/exports.md defines it."""

import json
import math
from dataclasses import asdict
from typing import Any

from alphatree_engine.columns.data import Column
from alphatree_engine.export.code.json_reader import FORMAT, VERSION
from alphatree_engine.model.pruned import Model
from alphatree_engine.tree.forks import Question, forks
from alphatree_engine.tree.structure import SPREAD, Tree

_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False).encode


def write(model: Model) -> bytes:
    tree = model.tree
    fields = {
        "format": FORMAT,
        "version": VERSION,
        "origin": asdict(model.origin),
        "target": _column(tree.target),
        "unseen_levels": "stop" if tree.multiway else "missing",
        "costs": tree.costs.tolist() or None,
    }
    lists = {"features": [_column(feature) for feature in tree.features], "nodes": _nodes(tree)}
    parts = [f'  "{name}": {_encode(value)}' for name, value in fields.items()]
    parts += [f'  "{name}": [\n    ' + ",\n    ".join(map(_encode, each)) + "\n  ]" for name, each in lists.items()]
    return ("{\n" + ",\n".join(parts) + "\n}\n").encode()


def _column(column: Column) -> dict[str, Any]:
    return {name: value for name, value in vars(column).items() if value is not None}


def _nodes(tree: Tree) -> list[dict[str, Any]]:
    ids, listed = tree.nodes["id"].tolist(), []
    figures = tree.nodes[["id", "weight", "n_rows", "impurity", "risk", "collapse_alpha"]].tolist()
    for (node_id, weight, n_rows, impurity, risk, alpha), values, fork in zip(
        figures, tree.arrays.values.tolist(), forks(tree), strict=True
    ):
        node: dict[str, Any] = {"id": node_id}
        if fork:
            node["splits"] = [_split(split, tree.features[split.feature]) for split in fork.splits]
            node["children"] = ids[fork.children.start : fork.children.stop]
            node["missing"] = "spread" if fork.missing == SPREAD else node["children"][fork.missing]
            node["collapse_alpha"] = alpha if alpha < math.inf else None
        node |= {"mean": values[0]} if tree.target.levels is None else {"probabilities": values}
        node |= {"n": weight, "n_rows": int(n_rows) if n_rows % 1 == 0 else n_rows, "impurity": impurity, "risk": risk}
        listed.append(node)
    return listed


def _split(split: Question, feature: Column) -> dict[str, Any]:
    test: dict[str, Any]
    if split.groups:
        test = {"levels": [[feature.show(code) for code in group] for group in split.groups]}
    else:
        threshold = split.threshold
        shown = feature.show(threshold) if threshold < math.inf else "known"
        test = {"threshold": shown, "reversed": True} if split.low else {"threshold": shown}
    return {"feature": feature.name, **test, "importance": split.importance}
