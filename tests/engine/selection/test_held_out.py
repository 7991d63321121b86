"""Prediction against a naive walk, and held-out scores against refitting."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from alphatree_engine import prune, train
from alphatree_engine.selection.choice import chosen_steps
from alphatree_engine.selection.folds import stratified
from tests.engine import naive_trees
from tests.engine.cases import FAMILIES, add_costs, random_case, seeded
from tests.engine.naive_trees import nested

families = pytest.mark.parametrize("family", FAMILIES)


def scored_case(rng, family):
    case = random_case(rng, family, limits=False, select=rng.choice(["best", "half_se", "one_se"]))
    if isinstance(case.y[0], str):
        case.settings["metric"] = rng.choice(["error", "brier", "log_loss"])
        if rng.random() < 0.3:
            add_costs(rng, case)
    return case


def losses(model, held, params, classes):
    """Each row's loss. A class that the model was not grown on has a probability of 0."""
    root, own = nested(model), model.target.levels
    for row, y in zip(held.rows, held.y, strict=True):
        value = naive_trees.answer(root, row, params.algorithm != "cart")
        if classes:
            value = [value[own.index(each)] if each in own else 0.0 for each in classes]
        yield naive_trees.loss(value, y, classes, params.metric, params.loss_matrix)


def check_curve(grown, by_step, weights):
    errors = np.average(by_step, axis=1, weights=weights)
    spreads = np.linalg.norm((np.array(by_step) - errors[:, None]) * weights, axis=1) / sum(weights)
    assert [step["error"] for step in grown.steps()] == approx(errors, abs=1e-9)
    assert [step["error_se"] for step in grown.steps()] == approx(spreads, abs=1e-6)
    best = np.flatnonzero(errors <= errors.min() + 1e-10)[-1]
    margins = {"best": 0, "half_se": spreads[best] / 2, "one_se": spreads[best]}
    chosen = {name: np.flatnonzero(errors <= errors[best] + margin + 1e-10)[-1] for name, margin in margins.items()}
    assert {select: grown.model(select=select).step for select in chosen} == chosen
    assert grown.model().step == chosen[grown.params.select]


@pytest.mark.filterwarnings("ignore:Training never saw")
@families
@seeded(30)
def test_prediction_is_a_walk_down_the_listed_nodes(family, rng):
    case = scored_case(rng, family)
    grown, new = case.fit(), case.strangers(rng, 30)
    classes, multiway = grown.target.levels, grown.params.algorithm != "cart"
    for model in (grown.model(select="grown"), grown.model(step=rng.randrange(grown.n_steps))):
        root = nested(model)
        values = np.array([naive_trees.answer(root, row, multiway) for row in new.rows])
        required = {name: new.columns[name] for name in model.summary()["required_features"]} or new.columns
        if classes:
            assert model.predict_proba(required) == approx(values)
            labels = [naive_trees.label(value, classes, grown.params.loss_matrix) for value in values]
            assert model.predict(required).tolist() == labels
        else:
            assert model.predict(required) == approx(values[:, 0])
        walks = [naive_trees.walk(root, row, multiway) for row in new.rows]
        last_whole = [[node["id"] for node, share, _ in walk if share == 1][-1] for walk in walks]
        assert model.answer(new.data(like=grown).values).leaves.tolist() == last_whole


@families
@seeded(30)
def test_cross_validation_is_refitting(family, rng):
    case = scored_case(rng, family)
    fold_of = np.array([0, 7] + [rng.choice([0, 7, 9]) for _ in case.y[2:]])
    if isinstance(case.y[0], str) and case.y.count(case.y[1]) > 1 and rng.random() < 0.4:
        case.y[1] = "a class of one fold"
    case.settings["shrinkage"] = rng.choice([0, "auto"])
    grown = case.fit(folds=[(fold_of != fold, fold_of == fold) for fold in set(fold_of)])
    params, classes = grown.params, grown.target.levels
    ccp_alphas = [step["ccp_alpha"] for step in grown.steps()]
    middles = [*np.sqrt(np.multiply(ccp_alphas[:-1], ccp_alphas[1:])), 1e300]
    by_step = np.zeros((grown.n_steps, len(case.y)))
    for fold in set(fold_of):
        held, rest = np.flatnonzero(fold_of == fold), case.take(np.flatnonzero(fold_of != fold))
        # Encoded like the whole, the rest keeps the classes that its settings name.
        refit = train(rest.data(like=grown), replace(params, folds=0))
        for k, middle in enumerate(middles):
            by_step[k, held] = list(losses(refit.model(ccp_alpha=middle), case.take(held), params, classes))
    weights = np.array(naive_trees.weighted(case, naive_trees.class_factors(case)))
    check_curve(grown, by_step, weights)
    by_fold = [np.average(by_step[:, fold_of == k], axis=1, weights=weights[fold_of == k]) for k in set(fold_of)]
    assert grown.sequence.error_min == approx(np.min(by_fold, axis=0), abs=1e-9)
    assert grown.sequence.error_max == approx(np.max(by_fold, axis=0), abs=1e-9)


@families
@seeded(20)
def test_a_validation_set_scores_each_step(family, rng):
    case = scored_case(rng, family)
    case.settings["shrinkage"] = rng.choice([0, 3])
    unscored, held = case.fit(), case.strangers(rng, 25)
    if unscored.target.levels and rng.random() < 0.4:
        held.y[0] = "a new class"
    grown = case.fit(validation=held.data(like=unscored))
    models = [grown.model(step=k) for k in range(grown.n_steps)]
    by_step = [list(losses(model, held, grown.params, grown.target.levels)) for model in models]
    check_curve(grown, by_step, naive_trees.weighted(held, naive_trees.class_factors(case)))
    if grown.target.levels:
        wrong = [model.predict(held.columns) != np.array(held.y) for model in models]
        weights = naive_trees.weighted(held, naive_trees.class_factors(case))
        assert grown.sequence.error_rate == approx(np.average(wrong, axis=1, weights=weights), abs=1e-9)
    assert prune(unscored, validation=held.data(like=unscored)).step == grown.model().step


def test_exactly_one_standard_error_is_within_it():
    assert chosen_steps(np.array([12 / 18, 14 / 18]), np.array([1 / 9, 0.1])) == {"best": 0, "half_se": 0, "one_se": 1}


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_folds_are_stratified_and_follow_the_seed(task):
    y = np.random.default_rng(0).permutation(np.repeat([0, 1, 2], [70, 23, 10]))
    fold_of = stratified(y, 10, 0, task == "classification")
    assert np.ptp(np.bincount(fold_of)) == 1
    for each in range(3):
        assert np.ptp(np.bincount(fold_of[y == each], minlength=10)) <= (1 if task == "classification" else 2)
    assert (fold_of == stratified(y, 10, 0, task == "classification")).all()
    assert (fold_of != stratified(y, 10, 1, task == "classification")).any()
