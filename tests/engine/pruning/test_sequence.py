"""The weakest-link sequence and its selectors, against the definition, brute force and scikit-learn."""

import itertools
import math

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from alphatree_engine import InputError, fit
from tests.engine import naive_trees
from tests.engine.cases import FAMILIES, add_costs, random_case, seeded
from tests.engine.naive_trees import every_node, leaf_ids, leaves, nested, tree_risk

families = pytest.mark.parametrize("family", FAMILIES)


@families
@seeded(50)
def test_each_step_cuts_the_weakest_links(family, rng):
    case = random_case(rng, family, most_rows=90, limits=rng.random() < 0.3)
    if isinstance(case.y[0], str) and rng.random() < 0.2:
        add_costs(rng, case)
    grown = case.fit()
    root = before = nested(grown.model(select="grown"))
    expected, collapse_alpha = naive_trees.sequence(root), {}
    for step, (alpha, tree) in zip(grown.steps(), expected, strict=True):
        scales = [alpha, alpha / root["n"], alpha and alpha / root["risk"]]
        assert [step["alpha"], step["ccp_alpha"], step["cp"]] == approx(scales, rel=1e-8)
        assert (step["n_leaves"], step["risk"]) == (len(leaves(tree)), approx(tree_risk(tree), abs=1e-9))
        assert sorted(step["pruned_nodes"]) == sorted(set(leaf_ids(tree)) - set(leaf_ids(before)))
        model = grown.model(step=step["step"])
        assert leaf_ids(nested(model)) == leaf_ids(tree)
        assert model.summary()["risk"] == approx(step["risk"], abs=1e-9)
        collapse_alpha |= {node["id"]: step["alpha"] for node in every_node(before) if node["children"]}
        before = tree

    for model in (grown.model(select="grown"), grown.model(step=rng.randrange(grown.n_steps))):
        for node in every_node(nested(model)):
            assert (node["subtree_risk"], node["subtree_leaves"]) == (approx(tree_risk(node)), len(leaves(node)))
            if node["children"]:
                assert node["g"] == approx(naive_trees.link(node), abs=1e-9)
                assert node["collapse_alpha"] == collapse_alpha[node["id"]]
            else:
                assert (node["g"], node["collapse_alpha"], node["is_leaf"]) == (None, None, True)


def every_subtree(node):
    """Each as its list of leaves."""
    below = itertools.product(*map(every_subtree, node["children"])) if node["children"] else []
    return [[node], *([leaf for part in parts for leaf in part] for parts in below)]


@families
@seeded(20)
def test_the_model_for_alpha_is_the_smallest_of_least_cost(family, rng):
    grown = random_case(rng, family, most_rows=25, max_depth=3).fit()
    subtrees = every_subtree(nested(grown.model(select="grown")))
    alphas = [step["alpha"] for step in grown.steps()]
    for alpha in [*alphas, *(rng.uniform(0, 1.2 * alphas[-1]) for _ in range(5))]:
        costs = [sum(leaf["risk"] + alpha for leaf in subtree) for subtree in subtrees]
        least = min(costs) + 1e-10
        best = min((each for each, cost in zip(subtrees, costs, strict=True) if cost <= least), key=len)
        assert leaf_ids(nested(grown.model(alpha=alpha))) == sorted(leaf["id"] for leaf in best)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
@pytest.mark.parametrize("seed", range(3))
def test_the_path_is_scikit_learns(criterion, seed):
    random = np.random.default_rng(seed)
    # scikit-learn reads float32, and breaks ties at random: uneven weights leave none that changes the path.
    x, weights = random.normal(size=(400, 4)).astype(np.float32), random.uniform(0.5, 2, 400)
    y = x[:, 0] + x[:, 1] * x[:, 2] + random.normal(size=400)
    if criterion != "squared_error":
        y = np.array(list("abc"))[np.digitize(y, [-0.5, 0.5])]
    settings = {"criterion": criterion, "min_samples_leaf": 5}
    peer = (DecisionTreeRegressor if criterion == "squared_error" else DecisionTreeClassifier)(**settings)
    path = peer.cost_complexity_pruning_path(x, y, sample_weight=weights)
    grown = fit(x, y, weights=weights, folds=0, **settings)
    last_of_run = np.diff(path.ccp_alphas, append=np.inf) > 1e-12
    assert [step["ccp_alpha"] for step in grown.steps()] == approx(path.ccp_alphas[last_of_run], abs=1e-10)
    assert [step["risk"] / weights.sum() for step in grown.steps()] == approx(path.impurities[last_of_run])
    ccp_alpha = path.ccp_alphas[-9:-7].mean()
    peer.set_params(ccp_alpha=ccp_alpha).fit(x, y, sample_weight=weights)
    assert grown.model(ccp_alpha=ccp_alpha).n_leaves == peer.get_n_leaves()


@seeded(25)
def test_a_printed_value_picks_its_own_step(rng):
    grown = random_case(rng, "learn", most_rows=90, limits=False).fit()
    for step in grown.steps():
        k = step["step"]
        for scale in ("alpha", "ccp_alpha", "cp"):
            assert grown.model(**{scale: step[scale]}).step == k
            assert k == 0 or grown.model(**{scale: math.nextafter(step[scale], 0)}).step == k - 1
        assert grown.model(max_leaves=step["n_leaves"]).step == k
        assert step["n_leaves"] == 1 or grown.model(max_leaves=step["n_leaves"] - 1).step == k + 1
        assert grown.steps(k, 1) == [step]
    assert grown.model(alpha=1e300).n_leaves == 1
    assert grown.model(max_leaves=10**30).step == grown.model().step == 0
    assert grown.steps(grown.n_steps, 5) == []


@pytest.mark.parametrize(
    ("selector", "cause"),
    [
        ({"alpha": -1}, "from 0 up"),
        ({"cp": math.nan}, "finite"),
        ({"step": 2}, "steps 0 to 1"),
        ({"step": 0.5}, "whole number"),
        ({"max_leaves": 0}, "from 1 up"),
        ({"alpha": 1, "step": 0}, "only one"),
        ({"select": "best"}, "held-out"),
        ({"select": "largest"}, "one_se"),
        ({"alhpa": 1}, "'alpha'"),
    ],
)
def test_a_bad_selector_names_its_cause(selector, cause):
    with pytest.raises(InputError, match=cause):
        fit([[1], [2]], ["a", "b"], folds=0).model(**selector)
