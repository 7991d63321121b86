"""The JSON export, and what its reader refuses."""

import copy
import json
import random
from dataclasses import replace

import numpy as np
import pytest

from alphatree_engine import InputError, Model, drift, fit
from alphatree_engine.columns.data import Spelling
from alphatree_engine.export import FORMATS, explanations, export, from_json
from alphatree_engine.tree.structure import SPREAD
from tests.engine.export.cases import MODELS, case, encoded, grown, served


@pytest.mark.parametrize("name", MODELS)
def test_a_model_comes_back_the_same(name):
    model, rows = case(name)
    content = export(model, "json").content
    back = Model.from_bytes(from_json(content).to_bytes())
    assert served(back, rows) == served(model, rows)
    assert explanations(back, encoded(model, rows)) == explanations(model, encoded(model, rows))
    assert (back.summary(), back.features) == (model.summary(), model.features)
    assert drift(back, rows) == drift(model, rows)
    assert back.nodes() == model.nodes()
    assert back.tree.criterion == model.tree.criterion
    assert export(back, "json").content == content


def test_the_order_of_nodes_and_the_encoding_do_not_matter():
    model, rows = case("surrogates")
    document = json.loads(export(model, "json").content)
    document["nodes"].reverse()
    for encoding in ("utf-8-sig", "utf-16"):
        assert served(from_json(json.dumps(document, indent=1).encode(encoding)), rows) == served(model, rows)


def test_a_model_keeps_its_spelling():
    model, spelling = case("pruned")[0], Spelling(";", ",", "dmy", ("-999", "k. A."))
    content = export(Model.of(replace(model.tree, spelling=spelling), model.origin), "json").content
    assert from_json(content).tree.spelling == spelling
    first_version = {**json.loads(content), "version": 1}
    del first_version["spelling"]
    assert from_json(json.dumps(first_version)).tree.spelling == Spelling()


def test_the_document_holds_no_infinity():
    model = fit({"x": [1, 1, np.nan]}, list("aab"), folds=0).model()
    content = export(model, "json").content
    assert json.loads(content, parse_constant=pytest.fail)["nodes"][0]["splits"][0]["threshold"] == "known"
    assert from_json(content).predict([[1e308], [np.nan]]).tolist() == ["a", "b"]
    content = export(fit({"x": [1, np.inf]}, list("ab"), categorical=["x"], folds=0).model(), "json").content
    assert json.loads(content, parse_constant=pytest.fail)["features"][0]["levels"] == ["1", "inf"]


def small():
    table = {"x": [1, 2, 2, 2], "c": ["p", "p", "q", "q"]}
    return json.loads(export(fit(table, ["a", "b", "c", "c"], folds=0).model(), "json").content)


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["format"], "other", "not an exported model"),
        (["version"], 3, "Upgrade"),
        (["threshold"], 0.5, "two classes"),
        (["interval"], 0.5, "margin on every node"),
        (["profile"], [], "an entry for each feature"),
        (["profile", 0, "cuts"], [2, 1], "rising cuts"),
        (["surprise"], 1, "unknown field `surprise`"),
        (["criterion"], "squared_error", "criterion cannot be"),
        (["costs"], [[0, 1], [1, 0]], "for each class"),
        (["target", "levels"], ["b", "a", "c"], "sorted"),
        (["features", 0, "name"], "c", "different names"),
        (["features", 0, "name"], "\ud800", "not a JSON model"),
        (["features", 0, "name"], "a\0", "NUL"),
        (["target", "levels"], [], "0 shares"),
        (["spelling", "decimal"], ";", r"\$.spelling.decimal"),
        (["spelling", "delimiter"], "", "one character"),
        (["nodes", 2, "n"], -1, r">= 0.0 - at `\$.nodes\[2\].n`. Correct it"),
        (["nodes"], [], "include the root"),
        (["nodes", 0, "children"], [1, 0], "another place"),
        (["nodes", 0, "children"], [1, 1], "another place"),
        (["nodes", 0, "children"], [1, 99], "not listed"),
        (["nodes", 0, "missing"], 3, "missing cannot be 3"),
        (["nodes", 0, "n"], 0, "sum of its children"),
        (["nodes", 0, "splits", 0, "feature"], "x", "cannot have 'levels'"),
        (["nodes", 0, "splits", 0, "levels"], [["p"], ["q"], []], "one list for each child"),
        (["nodes", 0, "splits", 0, "levels"], [["p"], ["p"]], "none twice"),
        (["nodes", 0, "splits", 0, "levels"], [["p"], ["z"]], "cannot be 'z'"),
        (["nodes", 1, "splits", 0, "threshold"], float("nan"), r"invalid character \(byte"),
        (["nodes", 1, "splits", 0, "threshold"], "2", "node 1: splits.0. needs a number"),
        (["nodes", 1, "splits", 0, "reversed"], True, "cannot have 'reversed'"),
        (["nodes", 2, "observed"], 0.5, "node 2: observed needs 3 shares"),
        (["nodes", 2, "id"], 1, "repeats"),
        (["nodes", 2, "probabilities"], [0.5, 0.5], "3 shares"),
    ],
)
def test_each_fault_is_named(path, value, message):
    document = small()
    put(document, path, value)
    with pytest.raises(InputError, match=message):
        from_json(json.dumps(document))


@pytest.mark.parametrize("content", [b"", b"\xff\xfe\x00", b"[" * 100_000, b"[]", b"1" * 5000], ids=len)
def test_other_bytes_are_refused(content):
    with pytest.raises(InputError, match="format=json"):
        from_json(content)


def put(document, path, value):
    for key in path[:-1]:
        document = document[key]
    if value is ...:
        del document[path[-1]]
    else:
        document[path[-1]] = value


def paths(value, path=()):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield (*path, key)
        yield from paths(value[key], (*path, key))


@pytest.mark.parametrize(
    "settings", [{"missing": "surrogate"}, {"algorithm": "c45"}, {"labels": None, "shrinkage": 5}], ids=str
)
def test_a_damaged_document_is_refused_or_safe_to_use(settings):
    model = grown(**settings).model(max_leaves=18)
    text, rng = export(model, "json").content, random.Random(0)
    places, n_accepted = list(paths(json.loads(text))), 0
    junk = [..., None, True, -1, 0, 1, 2, 2**31, 10**400, 1e308, "", "spread", "date", "day", "known", [], [[]], {}]
    for _ in range(500):
        document = json.loads(text)
        put(document, rng.choice(places), copy.deepcopy(rng.choice(junk)))
        try:
            back = from_json(json.dumps(document))
        except InputError:
            continue
        n_accepted += 1
        assert_in_bounds(back.tree)
        json.dumps([back.summary(), back.nodes()], allow_nan=False)
        assert np.isfinite(back.answer(np.full((1, len(back.features)), np.nan)).values).all()
        assert export(back, rng.choice(sorted(FORMATS.keys() - {"sql"})), missing="heaviest").content
    assert 0 < n_accepted < 250


def assert_in_bounds(tree):
    nodes, splits, levels, values = tree.arrays
    n_children = nodes["n_children"][tree.split_owners]
    assert (nodes["first_child"] + nodes["n_children"] <= len(nodes)).all()
    assert (nodes["first_child"] > np.arange(len(nodes))).all()
    assert ((nodes["missing"] >= SPREAD) & (nodes["missing"] < np.maximum(nodes["n_children"], 1))).all()
    assert ((splits["feature"] >= 0) & (splits["feature"] < len(tree.features))).all()
    assert (levels["branch"] < np.repeat(n_children, splits["n_levels"])).all()
    assert values.shape == (len(nodes), len(tree.target.levels or [0]))
