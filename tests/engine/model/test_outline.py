"""A model is listed and explained from the grown tree, with the same result as from a copy of its own nodes."""

import numpy as np
import pytest

from alphatree_engine import Model
from alphatree_engine.explain.explanations import explanations
from alphatree_engine.explain.rules import RuleBook
from alphatree_engine.explain.wording import term
from tests.engine.export.cases import encoded, grown, hard_rows


@pytest.mark.parametrize("settings", [{}, {"labels": None}, {"missing": "surrogate"}, {"algorithm": "c45"}], ids=str)
@pytest.mark.parametrize("max_leaves", [1, 9, 1000])
def test_a_step_and_its_copy(settings, max_leaves):
    model = grown(**settings).model(max_leaves=max_leaves)
    tree, nodes = model.tree, model.nodes()
    copy = Model.of(tree, model.origin)
    assert (model.summary(), nodes) == (copy.summary(), copy.nodes())
    assert [node["subtree_risk"] for node in nodes] == tree.leaf_sums(tree.nodes["risk"]).tolist()
    assert [node["subtree_leaves"] for node in nodes] == tree.leaf_sums(1.0).tolist()
    assert model.nodes(2) == [node for node in nodes if node["depth"] <= 2]
    assert model.path(nodes[-1]["id"])[-1] == nodes[-1]
    falls = np.bincount(tree.arrays.splits["feature"], tree.arrays.splits["importance"], len(tree.features))
    assert [model.importance[each.name] * falls.sum() for each in tree.features] == pytest.approx(falls)


def test_an_explanation_is_its_leafs_rule_with_the_rows_own_levels():
    model = grown().model(max_leaves=30)
    values, book = encoded(model, hard_rows(model)), RuleBook(model.tree)
    values = values[(np.nan_to_num(values[:, model.required], nan=-1) != -1).all(axis=1)]
    places = Model.of(model.tree, model.origin).answer(values).places.tolist()
    assert len(set(places)) > 10
    for row, place, found in zip(values, places, explanations(model, values), strict=True):
        clauses = [
            f"{book.name(j)} = {term(model.features[j].show(row[j]))}" if model.features[j].levels else clause.text
            for j, clause in book.rule(place).items()
        ]
        assert found["rule"] == " AND ".join(clauses)
