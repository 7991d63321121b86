"""An ONNX graph in double precision: one input for each feature that the model tests, and a loop that walks the tree.

ONNX's own tree operators know neither surrogates nor a row that stops at an inner node. So the tree is a table of
*states*: one for each split, then one for each node as an end. Every turn of the loop moves all rows one state on.
"""

import json
import re
import unicodedata
from typing import Any

import numpy as np

from alphatree_engine.columns.cells import microseconds, other_spellings
from alphatree_engine.columns.data import UNSEEN, Column
from alphatree_engine.errors import InputError
from alphatree_engine.model.prediction import node_predictions
from alphatree_engine.model.pruned import Model
from alphatree_engine.tree.forks import tested_features
from alphatree_engine.tree.structure import Tree

try:
    from onnx import TensorProto, helper, numpy_helper
except ImportError as error:
    raise InputError("format=onnx needs the onnx package. Run `pip install onnx`.") from error

_OPSETS = {"": 20, "ai.onnx.ml": 4}
_OUTPUTS = ("prediction", "leaf", "probabilities")
_SPACE = r"[\s\pZ\x{200b}\x{feff}]"
_LEVELS_PER_PATTERN = 255
_MAX_BYTES = 2**31 - 2**27
_DOUBLE, _INT, _BOOL, _STRING = TensorProto.DOUBLE, TensorProto.INT64, TensorProto.BOOL, TensorProto.STRING
_MEANINGS = {
    "number": "A number; NaN if missing.",
    "boolean": "1 for true, 0 for false; NaN if missing.",
    "date": "Microseconds since 1970 in UTC; NaN if missing.",
    "text": "Text; empty if missing.",
}


class _Graph:
    """Adds operators one by one. An argument that is not a name becomes a constant."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def __call__(self, operator: str, *arguments: Any, output: str = "", **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self.constant(each) for each in arguments]
        output = output or f"{self.prefix}{operator}_{len(self.nodes)}"
        domain = "ai.onnx.ml" if operator == "LabelEncoder" else ""
        self.nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def constant(self, value: Any) -> str:
        name = f"{self.prefix}constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def look_up(self, key: str, keys: Any, values: Any, default: int) -> str:
        if not len(keys):
            return self("Expand", default, self("Shape", key))
        tensors = {"keys_tensor": keys, "values_tensor": np.asarray(values, np.int64), "default_tensor": [default]}
        return self(
            "LabelEncoder", key, **{name: numpy_helper.from_array(np.asarray(each)) for name, each in tensors.items()}
        )

    def finish(self, name: str, inputs: list[Any], outputs: list[Any]) -> Any:
        return helper.make_graph(self.nodes, name, inputs, outputs, self.constants)


def write(model: Model) -> bytes:
    tree, classes = model.tree, model.target.levels or ()
    if 2 * tree.nbytes > _MAX_BYTES:
        raise InputError("An ONNX file cannot hold more than 2 GB. Pick a smaller model.")
    # A bare root tests nothing, but still has to learn the number of rows.
    tested = tested_features(tree) or {0: tree.features[0]}
    taken = {*_OUTPUTS, *(feature.name for feature in tested.values())}
    prefix = _unused("alphatree/", taken)
    graph, inputs, cells = _Graph(prefix), [], []
    for feature in tested.values():
        name = _unused(f"{feature.name}_", taken) if feature.name in ("", *_OUTPUTS) else feature.name
        kind = _STRING if feature.type == "text" else _DOUBLE
        inputs.append(helper.make_tensor_value_info(name, kind, ["rows"], _MEANINGS[feature.type]))
        cells.append(graph("Unsqueeze", _read(graph, name, feature), [1]))

    places = _walk(graph, tree, list(tested), graph("Concat", *cells, axis=1))
    kind, answers = _DOUBLE, graph("Gather", node_predictions(tree), places)
    if tree.classifies:
        labels = np.array(classes, object if isinstance(classes[0], str) else None)
        kind, answers = helper.np_dtype_to_tensor_dtype(labels.dtype), graph("Gather", labels, answers)
    graph("Identity", answers, output="prediction")
    graph("Gather", tree.nodes["id"].astype(np.int64), places, output="leaf")
    outputs = [_tensor("prediction", kind), _tensor("leaf", _INT)]
    if tree.classifies:
        graph("Gather", tree.arrays.values, places, output="probabilities")
        outputs.append(_tensor("probabilities", _DOUBLE, ["rows", len(classes)]))
    opsets = [helper.make_opsetid(*each) for each in _OPSETS.items()]
    written = helper.make_model_gen_version(
        graph.finish("tree", inputs, outputs), opset_imports=opsets, producer_name="alphatree"
    )
    if tree.classifies:
        helper.set_model_props(written, {"classes": json.dumps(classes)})
    content: bytes = written.SerializeToString()
    return content


def _walk(graph: _Graph, tree: Tree, tested: list[int], cells: str) -> str:
    """The place of the node that answers each row."""
    nodes, splits, levels, owners = tree.nodes, tree.arrays.splits, tree.arrays.levels, tree.split_owners
    n_splits, ends = len(splits), len(splits) + np.arange(len(nodes))
    entry = np.where(tree.is_leaf, ends, nodes["first_split"])
    first_child, is_category = nodes["first_child"][owners], splits["n_levels"] > 0
    is_last = np.arange(n_splits) + 1 == (nodes["first_split"] + nodes["n_splits"])[owners]
    if_missing = np.where(is_last, entry[first_child + nodes["missing"][owners]], np.arange(n_splits) + 1)
    if_unlisted = ends[owners] if tree.multiway else if_missing
    sides = [np.where(is_category, if_unlisted, entry[first_child + (splits["low"] ^ side)]) for side in (0, 1)]

    step = _Graph(f"{graph.prefix}step/")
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
        code = step("Min", step("Cast", known, to=_INT), stride - 2)
        key = step("Add", step("Mul", state, stride), code)
        found = step.look_up(key, listing * stride + levels["code"], entry[first_child[listing] + levels["branch"]], -1)
        moved = step("Where", step("Less", found, 0), moved, found)
    moved = step("Where", is_missing, of_state(if_missing, ends), moved)
    goes_on = step("Less", step("ReduceMin", moved, keepdims=0), n_splits)
    body = step.finish(
        "step",
        [_tensor(turn, _INT, []), _tensor(more, _BOOL, []), _tensor(state, _INT)],
        [_tensor(goes_on, _BOOL, []), _tensor(moved, _INT)],
    )
    start = graph("Expand", 0, graph("Shape", cells, end=1))
    return graph("Sub", graph("Loop", n_splits, True, start, body=body), n_splits)


def _read(graph: _Graph, name: str, feature: Column) -> str:
    """An input as splits test it: a number or the code of a level, and NaN if it is missing."""
    if not feature.is_categorical:
        return name
    if feature.type != "text":
        # Bisection finds the last level that is not above the value; NaN pads the levels so that it stays in range.
        known = [microseconds(each) if isinstance(each, str) else float(each) for each in feature.levels or ()]
        order = np.argsort(known)
        padded = np.append(np.array(known)[order], np.full(len(known) + 1, np.nan))
        at = graph("Expand", 0, graph("Shape", name))
        for bit in reversed(range(max(len(known) - 1, 0).bit_length())):
            further = graph("Add", at, 1 << bit)
            at = graph("Where", graph("LessOrEqual", graph("Gather", padded, further), name), further, at)
        is_seen = graph("Equal", graph("Gather", padded, at), name)
        code = graph("Where", is_seen, graph("Gather", np.append(order, 0.0), at), float(UNSEEN))
        return graph("Where", graph("IsNaN", name), np.nan, code)
    levels = [str(level) for level in feature.levels or ()]
    exact = graph.look_up(name, np.array(levels, object), range(len(levels)), UNSEEN)
    loose = graph("Cast", _match_loosely(graph, name, levels), to=_DOUBLE)
    loose = graph("Where", graph("RegexFullMatch", name, pattern=f"{_SPACE}*"), np.nan, loose)
    return graph("Where", graph("Less", exact, 0), loose, graph("Cast", exact, to=_DOUBLE))


def _match_loosely(graph: _Graph, name: str, levels: list[str]) -> str:
    """The code of the level that differs from a text only in spaces, case or Unicode form, or else UNSEEN.

    A pattern only says yes or no. So levels are numbered in batches, and one pattern tells each bit of the number.
    """
    patterns: list[list[str]] = [[] for _ in levels]
    codes = {level: code for code, level in enumerate(levels)}
    for simple, level in other_spellings(levels).items():
        forms = sorted({unicodedata.normalize(form, text) for form in ("NFC", "NFD") for text in (simple, level)})
        spelled = "|".join(f"{_SPACE}+".join(map(_escape, form.split())) for form in forms)
        patterns[codes[level]].append(f"(?i:{spelled})" + r"(?:\.0)?" * simple.lstrip("-").isdecimal())
    code = graph("Expand", UNSEEN, graph("Shape", name))
    for start in range(0, len(levels), _LEVELS_PER_PATTERN):
        batch, number = range(start, min(start + _LEVELS_PER_PATTERN, len(levels))), graph.constant(0)
        for bit in range(len(batch).bit_length()):
            chosen = (patterns[k] or [_escape(levels[k])] for k in batch if (k - start + 1) >> bit & 1)
            pattern = f"{_SPACE}*(?:{'|'.join(each for own in chosen for each in own)}){_SPACE}*"
            number = graph("Add", number, graph("Where", graph("RegexFullMatch", name, pattern=pattern), 1 << bit, 0))
        is_found = graph("And", graph("Greater", number, 0), graph("LessOrEqual", number, len(batch)))
        code = graph("Where", is_found, graph("Add", number, start - 1), code)
    return code


def _escape(text: str) -> str:
    return re.sub(r"[^0-9A-Za-z]", lambda found: f"\\x{{{ord(found[0]):x}}}", text)


def _unused(start: str, taken: set[str]) -> str:
    """A text that no taken name starts with."""
    while any(name.startswith(start) for name in taken):
        start += "_"
    return start


def _tensor(name: str, kind: int, shape: list[Any] | None = None) -> Any:
    return helper.make_tensor_value_info(name, kind, ["rows"] if shape is None else shape)
