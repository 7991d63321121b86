"""Shapley values, against their definition and against the shap package."""

import itertools
import math

import numpy as np
import pytest

from alphatree_engine import InputError, contributions, fit
from tests.engine.cases import FAMILIES, random_case, seeded
from tests.engine.export.cases import chain

approx = pytest.approx


def shares_taken(node, children, row, multiway):
    """The share of a row that each child gets, read off the listed nodes. All are 0 if it stops."""
    for tests in ([child["condition"] for child in children], *node.get("surrogates", ())):
        cell = row[tests[0]["feature"]]
        if cell is None:
            continue
        cell = cell.isoformat() if hasattr(cell, "isoformat") else cell
        cut = tests[0].get("value", cell)
        passes = {"<=": cell <= cut, ">": cell > cut, "known": True}
        taken = [passes.get(test["op"], cell in test.get("values", ())) for test in tests]
        if any(taken) or multiway:
            return taken
    taken = [child["condition"].get("missing", False) for child in children]
    return taken if any(taken) else [child["n"] / node["n"] for child in children]


def naive_values(model, row, code):
    nodes, names = model.nodes(), [feature.name for feature in model.features]

    def worth(known, node=nodes[0]):
        own = node["probabilities"][code] if node["probabilities"] else node["prediction"]
        if not (children := [each for each in nodes if each["parent"] == node["id"]]):
            return own
        shares = [child["n"] / node["n"] for child in children]
        if children[0]["condition"]["feature"] in known:
            shares = shares_taken(node, children, row, model.tree.multiway)
        parts = [share * worth(known, child) for share, child in zip(shares, children, strict=True) if share]
        return sum(parts) if parts else own

    sets = {frozenset(each) for size in range(len(names) + 1) for each in itertools.combinations(names, size)}
    worths, values = {known: worth(known) for known in sets}, dict.fromkeys(names, 0.0)
    for known in sets:
        for name in set(names) - known:
            values[name] += (
                (worths[known | {name}] - worths[known]) / len(names) / math.comb(len(names) - 1, len(known))
            )
    return worths[frozenset()], values


@pytest.mark.parametrize("family", FAMILIES)
@seeded(12)
def test_they_are_the_shapley_values_and_add_up_to_the_answer(family, rng):
    case = random_case(rng, family, limits=False, shrinkage=rng.choice([0, 7]))
    tree, others = case.fit(), case.strangers(rng, 4)
    model = tree.model(step=rng.randrange(min(3, tree.n_steps)))
    code = rng.randrange(len(model.target.levels or [0]))
    found = contributions(model, others.columns, model.target.levels and model.target.levels[code])
    answers = model.predict_proba(others.columns)[:, code] if model.target.levels else model.predict(others.columns)
    assert found.baseline + found.values.sum(axis=1) == approx(answers, abs=1e-10)
    for row, own in zip(others.rows, found.contributions, strict=True):
        baseline, values = naive_values(model, row, code)
        assert found.baseline == approx(baseline)
        assert dict.fromkeys(values, 0) | own == approx(values, abs=1e-10)
        assert list(map(abs, own.values())) == sorted(map(abs, own.values()), reverse=True)


def test_they_are_those_of_the_shap_package():
    import shap

    from benchmarks.decisions import as_shap_tree

    random = np.random.default_rng(0)
    x = random.normal(size=(4200, 25)).astype(np.float32).astype(float)
    y = x[:, :12].sum(axis=1) + x[:, 0] * x[:, 20]
    x[random.random(x.shape) < 0.05] = np.nan
    model = fit(x[:2000], y[:2000], weights=random.uniform(0.5, 2, 2000), shrinkage=4, folds=0).model(max_leaves=150)
    peer, found = shap.TreeExplainer(as_shap_tree(model)), contributions(model, x[2000:], threads=2)
    assert found.values == approx(peer.shap_values(x[2000:])[:, model.required], abs=1e-10)
    assert found.baseline == approx(np.ravel(peer.expected_value)[0])


def test_a_very_deep_tree():
    model, x = chain(3000), np.arange(0.5, 3000, 100)[:, None]
    found = contributions(model, x)
    assert found.baseline + found.values[:, 0] == approx(model.predict(x))


def test_the_class_must_be_one_of_the_models():
    with pytest.raises(InputError, match="not a class"):
        contributions(fit([[0], [1]], ["a", "b"], folds=0).model(), [[0]], "c")
    with pytest.raises(InputError, match="is a number"):
        contributions(fit([[0], [1]], [0.5, 1.5], task="regression", folds=0).model(), [[0]], "c")
