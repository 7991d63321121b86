"""Shrinkage against its definition, and the choice of its strength."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from alphatree_engine import Fit, InputError, Model, as_data, fit, prune
from tests.engine.cases import FAMILIES, random_case, seeded

families = pytest.mark.parametrize("family", FAMILIES)


def answer(node):
    return np.array(node["probabilities"] or node["prediction"])


@families
@seeded(10)
def test_values_follow_the_formula_and_nothing_else_changes(family, rng):
    case, strength = random_case(rng, family), rng.choice([0.5, 4, 100])
    plain, grown = case.fit(), replace(case, settings=case.settings | {"shrinkage": strength}).fit()
    assert grown.steps() == plain.steps()
    for selector in {"select": "grown"}, {"step": rng.randrange(grown.n_steps)}:
        model = Model.from_bytes(Fit.from_bytes(grown.to_bytes()).model(**selector).to_bytes())
        nodes = {node["id"]: node for node in model.nodes()}
        for node, unshrunk in zip(nodes.values(), plain.model(**selector).nodes(), strict=True):
            assert node["observed"] == unshrunk["observed"] == answer(unshrunk).tolist()
            parent = nodes.get(node["parent"], node)
            change = np.subtract(node["observed"], parent["observed"]) / (1 + strength / parent["n_rows"])
            assert answer(node) == approx((answer(parent) if node["id"] else node["observed"]) + change, abs=1e-12)


@families
@seeded(4)
def test_auto_takes_the_strength_of_least_loss(family, rng):
    case = random_case(rng, family, folds=3, limits=False)
    grown = case.fit()
    strengths = [0] * (not grown.target.levels) + [1, 2, 4, 8, 16, 32, 64, 128, 256]
    tried = {each: replace(case, settings=case.settings | {"shrinkage": each}).fit() for each in strengths}
    assert grown.sequence.error.min() == approx(min(each.sequence.error.min() for each in tried.values()))
    assert grown.model().nodes() == tried[grown.params.shrinkage].model().nodes()


def test_no_default_probability_is_certain():
    x = np.arange(200.0)[:, None] / 7
    probabilities = fit(x, x[:, 0] > 9).model(select="grown").predict_proba(x)
    assert 0 < probabilities.min() < 0.01


@pytest.mark.parametrize("method", ["bottom_up", "reduced_error", "pessimistic", "error_based"])
def test_the_books_methods_answer_with_what_was_observed(method):
    x = np.random.default_rng(0).random((200, 2))
    y = x[:, 0] + np.sin(50 * x[:, 1]) / 3 > 0.5
    data = as_data(x, y)
    options = {"bottom_up": {"alpha": 1}, "reduced_error": {"validation": data}}.get(method, {})
    one, other = (prune(fit(x, y, folds=0, shrinkage=each), method, data=data, **options) for each in (0, 50))
    assert one.nodes() == other.nodes()


def test_auto_needs_held_out_rows():
    with pytest.raises(InputError, match="held-out"):
        fit([[1], [2]], ["a", "b"], folds=0, shrinkage="auto")
