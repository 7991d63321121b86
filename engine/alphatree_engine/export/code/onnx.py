"""An ONNX graph in double precision: one input for each feature that the model tests, and a loop that walks the tree.

ONNX's own tree operators know neither surrogates nor a row that stops at an inner node. So the tree is a table of
*states*: one for each split, then one for each node as an end. Every turn of the loop moves all rows one state on.
"""

import json
from typing import Any

import numpy as np

from alphatree_engine.columns.data import UNSEEN
from alphatree_engine.errors import InputError
from alphatree_engine.export.code.onnx_cells import read
from alphatree_engine.export.code.onnx_graph import BOOL, DOUBLE, INT, STRING, Graph, helper
from alphatree_engine.model.prediction import node_bounds, node_predictions
from alphatree_engine.model.pruned import Model
from alphatree_engine.tree.forks import tested_features
from alphatree_engine.tree.structure import Tree

_OPSETS = {"": 20, "ai.onnx.ml": 4}
_OUTPUTS = ("prediction", "leaf", "probabilities")
_MAX_BYTES = 2**31 - 2**27
_MEANINGS = {
    "number": "A number; NaN if missing.",
    "boolean": "1 for true, 0 for false; NaN if missing.",
    "date": "Microseconds since 1970 in UTC; NaN if missing.",
    "text": "Text; empty if missing.",
}


def write(model: Model) -> bytes:
    tree, classes = model.tree, model.target.levels or ()
    if 2 * tree.nbytes > _MAX_BYTES:
        raise InputError("An ONNX file cannot hold more than 2 GB. Pick a smaller model.")
    # A bare root tests nothing, but still has to learn the number of rows.
    tested = tested_features(tree) or {0: tree.features[0]}
    bounds = node_bounds(tree)
    reserved = (*_OUTPUTS, *bounds)
    taken = {*reserved, *(feature.name for feature in tested.values())}
    prefix = _unused("alphatree/", taken)
    graph, inputs, cells = Graph(prefix), [], []
    for feature in tested.values():
        name = _unused(f"{feature.name}_", taken) if feature.name in ("", *reserved) else feature.name
        kind = STRING if feature.type == "text" else DOUBLE
        inputs.append(helper.make_tensor_value_info(name, kind, ["rows"], _MEANINGS[feature.type]))
        cells.append(graph("Unsqueeze", read(graph, name, feature, tree.spelling), [1]))

    places = _walk(graph, tree, list(tested), graph("Concat", *cells, axis=1))
    kind, answers = DOUBLE, graph("Gather", node_predictions(tree), places)
    if tree.classifies:
        labels = np.array(classes, object if isinstance(classes[0], str) else None)
        kind, answers = helper.np_dtype_to_tensor_dtype(labels.dtype), graph("Gather", labels, answers)
    graph("Identity", answers, output="prediction")
    graph("Gather", tree.nodes["id"].astype(np.int64), places, output="leaf")
    outputs = [_tensor("prediction", kind), _tensor("leaf", INT)]
    if tree.classifies:
        graph("Gather", tree.arrays.values, places, output="probabilities")
        outputs.append(_tensor("probabilities", DOUBLE, ["rows", len(classes)]))
    for name, each in bounds.items():
        graph("Gather", each, places, output=name)
        outputs.append(_tensor(name, DOUBLE))
    opsets = [helper.make_opsetid(*each) for each in _OPSETS.items()]
    written = helper.make_model_gen_version(
        graph.finish("tree", inputs, outputs), opset_imports=opsets, producer_name="alphatree"
    )
    if tree.classifies:
        helper.set_model_props(written, {"classes": json.dumps(classes)})
    content: bytes = written.SerializeToString()
    return content


def _walk(graph: Graph, tree: Tree, tested: list[int], cells: str) -> str:
    """The place of the node that answers each row."""
    nodes, splits, levels, owners = tree.nodes, tree.arrays.splits, tree.arrays.levels, tree.split_owners
    n_splits, ends = len(splits), len(splits) + np.arange(len(nodes))
    entry = np.where(tree.is_leaf, ends, nodes["first_split"])
    first_child, is_category = nodes["first_child"][owners], splits["n_levels"] > 0
    is_last = np.arange(n_splits) + 1 == (nodes["first_split"] + nodes["n_splits"])[owners]
    if_missing = np.where(is_last, entry[first_child + nodes["missing"][owners]], np.arange(n_splits) + 1)
    if_unlisted = ends[owners] if tree.multiway else if_missing
    sides = [np.where(is_category, if_unlisted, entry[first_child + (splits["low"] ^ side)]) for side in (0, 1)]

    step = Graph(f"{graph.prefix}step/")
    turn, more, state = (f"{step.prefix}{name}" for name in ("turn", "more", "state"))

    def of_state(at_splits: Any, at_ends: Any) -> str:
        return step("Gather", np.concatenate([at_splits, np.broadcast_to(at_ends, len(nodes))]), state)

    column = step("Unsqueeze", of_state(np.searchsorted(tested, splits["feature"]), 0), [1])
    value = step("Squeeze", step("GatherElements", cells, column, axis=1), [1])
    is_above = step("Greater", value, of_state(splits["threshold"], 0.0))
    moved = step("Where", is_above, of_state(sides[1], ends), of_state(sides[0], ends))
    is_missing = step("IsNaN", value)
    if len(levels):
        # Each pair of a split and a code has a key of its own. No key is listed for the code UNSEEN.
        stride, listing = int(levels["code"].max()) + 3, np.repeat(np.arange(n_splits), splits["n_levels"])
        known = step("Where", step("And", of_state(is_category, False), step("Not", is_missing)), value, float(UNSEEN))
        code = step("Min", step("Cast", known, to=INT), stride - 2)
        key = step("Add", step("Mul", state, stride), code)
        found = step.look_up(key, listing * stride + levels["code"], entry[first_child[listing] + levels["branch"]], -1)
        moved = step("Where", step("Less", found, 0), moved, found)
    moved = step("Where", is_missing, of_state(if_missing, ends), moved)
    goes_on = step("Less", step("ReduceMin", moved, keepdims=0), n_splits)
    body = step.finish(
        "step",
        [_tensor(turn, INT, []), _tensor(more, BOOL, []), _tensor(state, INT)],
        [_tensor(goes_on, BOOL, []), _tensor(moved, INT)],
    )
    start = graph("Expand", 0, graph("Shape", cells, end=1))
    return graph("Sub", graph("Loop", n_splits, True, start, body=body), n_splits)


def _unused(start: str, taken: set[str]) -> str:
    """A text that no taken name starts with."""
    while any(name.startswith(start) for name in taken):
        start += "_"
    return start


def _tensor(name: str, kind: int, shape: list[Any] | None = None) -> Any:
    return helper.make_tensor_value_info(name, kind, ["rows"] if shape is None else shape)
