"""Rules and explanations say what the tree does."""

import math
import re

import numpy as np
import pytest

from alphatree_engine import InputError, fit
from alphatree_engine.explain.rules import RuleBook
from alphatree_engine.export import explain, explanations, export
from tests.engine.export.cases import MODELS, case, encoded


def reasons(model, table):
    return [each["rule"] for each in explain(model, table)]


def test_conditions_on_one_feature_are_merged():
    model = fit({"age": [20, 25, 35, 40, 50]}, ["no", "no", "yes", "yes", "no"], folds=0).model()
    assert export(model, "rules").content.decode().splitlines() == [
        "# 3 rules for y.",
        "",
        "IF age ≤ 30",
        "THEN y = no  [leaf 1: 2 rows, support 40%; no 100%]",
        "",
        "IF (30 < age ≤ 45 or missing)",
        "THEN y = yes  [leaf 3: 2 rows, support 40%; yes 100%]",
        "",
        "IF age > 45",
        "THEN y = no  [leaf 4: 1 row, support 20%; no 100%]",
    ]
    assert reasons(model, {"age": [45, None]}) == ["30 < age ≤ 45", "(30 < age ≤ 45 or missing)"]


def test_the_classes_that_shrinkage_adds_to_a_leaf_are_summed_up():
    x = np.repeat(np.arange(40), 10)
    model = fit({"x": x}, [f"c{each}" for each in x], features=["x"], shrinkage=2, folds=0).model()
    text = export(model, "rules").content.decode()
    assert "draws on more than the leaf's own rows" in text
    for facts in re.findall(r"; (.*)]", text):
        shares = [float(share) for share in re.findall(r" ([0-9.]+)%", facts)]
        assert len(shares) == facts.count("%") < 6
        assert sum(shares) == pytest.approx(100, abs=0.3)
    assert ", all others " in text


def passes(clause, value):
    if math.isnan(value):
        return clause.missing
    if clause.levels or not clause.all_but:
        return (value in clause.levels) != clause.all_but
    return (clause.above is None or value > clause.above) and value <= clause.up_to


@pytest.mark.parametrize("name", ["pruned", "costs", "textbook", "root"])
def test_a_row_meets_the_rule_of_its_leaf_and_no_other(name):
    model, rows = case(name)
    values, rules = encoded(model, rows[:150]), RuleBook(model.tree)
    by_id = {model.tree.nodes["id"][place]: rules.rule(place) for place in np.flatnonzero(model.tree.is_leaf)}
    for row, leaf in zip(values.tolist(), model.answer(values).leaves, strict=True):
        assert [i for i, rule in by_id.items() if all(passes(c, row[f]) for f, c in rule.items())] == [leaf]


@pytest.mark.parametrize("name", MODELS)
def test_every_leaf_has_a_rule_of_two_lines_and_every_row_an_explanation(name):
    model, rows = case(name)
    lines = [line for line in export(model, "rules").content.decode().splitlines() if line[:1] not in ("", "#")]
    assert [line.split()[0] for line in lines] == ["IF", "THEN"] * model.n_leaves
    values = encoded(model, rows)
    found = explanations(model, values)
    assert [each["leaf"] for each in found] == model.answer(values).leaves.tolist()
    assert found[:20] == [explanations(model, row[None])[0] for row in values[:20]]
    assert explanations(model, values[:0]) == []


def test_an_explanation_says_how_an_odd_row_was_placed():
    table, y = {"sky": ["sun", "sun", "rain", "fog, thick"]}, ["go", "go", "stay", "stay"]
    rows = {"sky": ["rain", "snow", None]}
    assert reasons(fit(table, y, folds=0).model(), rows) == [
        "sky = rain",
        "sky is unseen",
        "sky is missing",
    ]
    assert reasons(fit(table, y, algorithm="id3", folds=0).model(), rows) == [
        "sky = rain",
        "sky is unseen here, so this node answers",
        "sky is missing, so the branches below are mixed",
    ]
    assert reasons(fit(table, y, folds=0).model(max_leaves=1), rows) == ["always"] * 3


def test_a_midpoint_reads_as_people_would_write_it():
    tree = fit({"x": [42.3, 42.4]}, ["a", "b"], folds=0)
    assert reasons(tree.model(), {"x": [1, 42.35]}) == ["x ≤ 42.35", "x ≤ 42.35"]


def test_an_explanation_does_not_copy_the_tree():
    model = fit({"x": [1, 2, 3]}, list("abc"), folds=0).model(alpha=0)
    assert reasons(model, {"x": [3]}) == ["x > 2.5"]
    assert "tree" not in vars(model)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("pyton", {}, "Did you mean 'python'?"),
        ("rules", {"table": "t"}, "no option 'table'"),
        ("sql", {"missing": "drop"}, "Use 'heaviest'"),
    ],
)
def test_unknown_formats_and_options_are_refused(name, options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        export(case("root")[0], name, **options)
