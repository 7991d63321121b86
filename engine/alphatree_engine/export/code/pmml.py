"""A PMML 4.4 `TreeModel`. Each predicate says by itself where missing values and unseen levels go.

A row takes the first child whose predicate is true, and stays where none is. Evaluators recurse, so past `_DEEPEST`
levels a node's deepest branch is not nested: its own children follow those of the node, as in the SQL export.
"""

import math
import re
from xml.etree.ElementTree import Element, indent, tostring
from xml.sax.saxutils import unescape

from alphatree_engine.errors import InputError, quote
from alphatree_engine.explain.wording import plain
from alphatree_engine.export.code.pmml_cells import NOT_XML, Input, data_type, element, mapping, unused_name
from alphatree_engine.model.prediction import node_bounds, node_predictions
from alphatree_engine.model.pruned import Model
from alphatree_engine.tree.forks import Fork, Question, forks, nesting, tested_features
from alphatree_engine.tree.structure import Tree

_NAMESPACES = {"xmlns": "http://www.dmg.org/PMML-4_4", "xmlns:data": "http://jpmml.org/jpmml-model/InlineTable"}
_DEEPEST, _MAX_ANSWERS = 40, 2_000_000
_IN_PIECES = re.compile(r"(?<=>)[^<&\]]*+[&\]][^<]*+")
"""Text that parsers hand on in several pieces, of which PMML4S keeps only the last."""


def write(model: Model) -> bytes:
    tree, tested, classes = model.tree, tested_features(model.tree), list(map(plain, model.target.levels or ()))
    if tree.arrays.values.size > _MAX_ANSWERS:
        raise InputError("This model is too large for one PMML file. Pick a smaller one, or use format=python.")
    taken = {feature.name for feature in tested.values()}
    target = unused_name(tree.target.name, taken)
    if bad := next(filter(NOT_XML.search, [*sorted(taken), *classes]), None):
        raise InputError(f"XML cannot hold a control character, as in {quote(bad)}. Rename it, or use format=python.")
    inputs = {i: Input(feature, tree.spelling, taken) for i, feature in tested.items()}
    kind, optype = (_class_type(tree), "categorical") if classes else ("double", "continuous")
    values = (element("Value", value=each) for each in classes)
    fields = [
        element("DataField", *values, name=target, optype=optype, dataType=kind),
        *(x.field for x in inputs.values()),
    ]
    uses = (each.use for each in inputs.values())
    derived = [field for each in inputs.values() for field in each.derived]
    tree_model = element(
        "TreeModel",
        element("MiningSchema", element("MiningField", name=target, usageType="target"), *uses),
        element("Output", *_outputs(tree, kind, optype, taken)),
        *[element("LocalTransformations", *derived)] * bool(derived),
        _Nodes(tree, inputs).node(0, element("True"), 0),
        functionName="classification" if classes else "regression",
        missingValueStrategy="none",
        noTrueChildStrategy="returnLastPrediction",
        splitCharacteristic="multiSplit" if tree.multiway or tree.nodes["depth"][-1] > _DEEPEST else "binarySplit",
    )
    header = element("Header", element("Application", name="alphatree"))
    dictionary = element("DataDictionary", *fields, numberOfFields=len(fields))
    indent(document := element("PMML", header, dictionary, tree_model, version="4.4", **_NAMESPACES), " ")
    text = _IN_PIECES.sub(_in_one_piece, tostring(document, "unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'.encode()


def _in_one_piece(found: re.Match[str]) -> str:
    return found[0] if "]]&gt;" in found[0] else f"<![CDATA[{unescape(found[0])}]]>"


def _class_type(tree: Tree) -> str:
    kind = data_type(tree.target)
    is_whole = all(type(label) is int and abs(label) < 2**31 for label in tree.target.levels or ())
    return "integer" if is_whole else kind


def _outputs(tree: Tree, kind: str, optype: str, taken: set[str]) -> list[Element]:
    """Under the names that the SQL export gives its columns."""

    def output(name: str, *children: Element, kind: str = "double", optype: str = "continuous", **more: str) -> Element:
        return element("OutputField", *children, name=unused_name(name, taken), optype=optype, dataType=kind, **more)

    outputs = [
        output("prediction", kind=kind, optype=optype, feature="predictedValue"),
        leaf := output("leaf", kind="string", optype="categorical", feature="entityId"),
    ]
    for label in map(plain, tree.target.levels or ()):
        outputs.append(output(f"probability_{label}", feature="probability", value=label))
    for name, bounds in node_bounds(tree).items():
        table = dict(zip(map(str, tree.nodes["id"].tolist()), map(repr, bounds.tolist()), strict=True))
        outputs.append(output(name, mapping(leaf.attrib["name"], table, "double"), feature="transformedValue"))
    return outputs


class _Nodes:
    def __init__(self, tree: Tree, inputs: dict[int, Input]) -> None:
        self.tree, self.inputs, self.forks = tree, inputs, forks(tree)
        self.nesting, self.answers = nesting(self.forks), node_predictions(tree).tolist()
        self.figures, self.classes = tree.nodes[["id", "weight"]].tolist(), list(map(plain, tree.target.levels or ()))

    def node(self, place: int, predicate: Element, depth: int) -> Element:
        made, at = self._bare(place, predicate), place
        while fork := self.forks[at]:
            deepest = max(reversed(fork.children), key=self.nesting.__getitem__)
            carries_on = depth >= _DEEPEST and self.forks[deepest] is not None
            if self.tree.multiway and fork.splits[0].groups and (carries_on or at != place):
                made.append(self._bare(at, self._unlisted(fork.splits[0])))
            for branch, child in enumerate(fork.children):
                if not (carries_on and child == deepest):
                    made.append(self.node(child, self._takes(fork, branch), depth + 1))
            if not carries_on:
                break
            if at == place and self.tree.multiway and fork.splits[0].groups:
                made.set("id", f"above {made.attrib['id']}")  # Its rows that stop have a node of their own.
            at = deepest
        return made

    def _bare(self, place: int, predicate: Element) -> Element:
        (node_id, weight), answer = self.figures[place], self.answers[place]
        pairs = zip(self.classes, self.tree.arrays.values[place].tolist(), strict=False)
        shares = (element("ScoreDistribution", value=each, recordCount=p * weight, probability=p) for each, p in pairs)
        score = self.classes[answer] if self.classes else repr(answer)
        return element("Node", predicate, *shares, id=node_id, score=score, recordCount=weight)

    def _takes(self, fork: Fork, branch: int) -> Element:
        """True for the rows that take a branch; false or unknown for the others."""
        taken = element("True") if branch == fork.missing else None
        for split in reversed(fork.splits):
            tests = [self._test(split, branch)]
            if taken is not None:
                unplaced = self._simple(split, "isMissing")
                if split.groups and not self.tree.multiway:
                    unplaced = _join("or", [unplaced, self._unlisted(split)])
                tests.append(unplaced if taken.tag == "True" else _join("and", [unplaced, taken]))
            taken = _join("or", tests)
        assert taken is not None
        return taken

    def _test(self, split: Question, branch: int) -> Element:
        if split.groups:
            return self._among(split, "isIn", split.groups[branch])
        if split.threshold == math.inf:
            return self._simple(split, "isNotMissing") if branch == split.low else element("False")
        value = self.inputs[split.feature].threshold(split.threshold)
        return self._simple(split, "lessOrEqual" if branch == split.low else "greaterThan", value=value)

    def _unlisted(self, split: Question) -> Element:
        return self._among(split, "isNotIn", sorted(code for group in split.groups for code in group))

    def _among(self, split: Question, operator: str, codes: list[int]) -> Element:
        own = self.inputs[split.feature]
        levels = [own.levels[code] for code in codes]
        if len(levels) < 2 or own.kind == "boolean":
            each, joint = ("equal", "or") if operator == "isIn" else ("notEqual", "and")
            return _join(joint, [self._simple(split, each, value=level) for level in levels])
        is_text = own.kind == "string"
        text = " ".join(f'"{level}"' if is_text else level for level in levels)
        array = element("Array", text, type="string" if is_text else "real", n=len(levels))
        return element("SimpleSetPredicate", array, field=own.tested, booleanOperator=operator)

    def _simple(self, split: Question, operator: str, **value: str) -> Element:
        return element("SimplePredicate", field=self.inputs[split.feature].tested, operator=operator, **value)


def _join(operator: str, predicates: list[Element]) -> Element:
    parts = [part for each in predicates for part in (each if each.get("booleanOperator") == operator else [each])]
    parts = [each for each in parts if (each.tag, operator) != ("False", "or")] or [element("False")]
    return parts[0] if len(parts) == 1 else element("CompoundPredicate", *parts, booleanOperator=operator)
