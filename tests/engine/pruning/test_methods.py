"""Each pruning method against its naive twin, on random trees."""

import random

import pytest
from pytest import approx  # noqa: PT013

from alphatree_engine import InputError, Model, prune
from tests.engine import naive_pruning, naive_trees
from tests.engine.cases import FAMILIES, Case, add_costs, random_case, seeded
from tests.engine.naive_growth import Twin
from tests.engine.naive_trees import every_node, leaf_ids, nested

families = pytest.mark.parametrize("family", FAMILIES)


def grow(case):
    grown = case.fit()
    return grown, nested(grown.model(select="grown"))


def large_case(rng, family, **options):
    return random_case(rng, family, most_rows=120, limits=False, **options)


def counted_case(rng, family):
    """A classification whose weights average 1 or more, so that they are read as counts."""
    case = large_case(rng, family, n_classes=rng.randint(2, 4))
    if case.weights and sum(naive_trees.weighted(case, naive_trees.class_factors(case))) < len(case.y):
        case.weights = [10 * weight for weight in case.weights]
    return case


@families
@seeded(20)
def test_bottom_up(family, rng):
    grown, root = grow(large_case(rng, family))
    for alpha in (0, rng.uniform(0, 3), rng.choice(grown.steps())["alpha"]):
        model = prune(grown, "bottom_up", alpha=alpha)
        assert leaf_ids(nested(model)) == leaf_ids(naive_pruning.bottom_up(root, alpha))
        assert model.n_leaves >= grown.model(alpha=alpha).n_leaves


@families
@seeded(20)
def test_pessimistic(family, rng):
    grown, root = grow(counted_case(rng, family))
    assert leaf_ids(nested(prune(grown, "pessimistic"))) == leaf_ids(naive_pruning.pessimistic(root))


@families
@seeded(20)
def test_reduced_error(family, rng):
    case = large_case(rng, family)
    if isinstance(case.y[0], str) and rng.random() < 0.3:
        add_costs(rng, case)
    grown, root = grow(case)
    held = case.strangers(rng, 15)
    weights = naive_trees.weighted(held, naive_trees.class_factors(case))
    for ties in ("prune", "keep"):
        model = prune(grown, "reduced_error", validation=held.data(like=grown), ties=ties)
        expected = naive_pruning.reduced_error(root, held, weights, grown, ties == "prune")
        assert leaf_ids(nested(model)) == leaf_ids(expected)


def check_error_based(case, confidence, raising):
    grown, root = grow(case)
    twin = Twin(case, grown.params)
    model = prune(grown, "error_based", data=case.data(), confidence=confidence, subtree_raising=raising)
    listed = every_node(nested(model))
    expected = every_node(naive_pruning.error_based(twin, root, confidence, raising))
    assert [node["condition"] for node in listed] == [node["condition"] for node in expected]
    for node, other in zip(listed, expected, strict=True):
        twin.check_counts(node, other["rows"])
        assert node["id"] == other["id"] or (other["id"] is None and node["id"] >= len(grown.tree.nodes))
    assert len({node["id"] for node in listed}) == len(listed)
    assert Model.from_bytes(model.to_bytes()).nodes() == model.nodes()
    return model, expected


@families
@seeded(25)
def test_error_based(family, rng):
    case = counted_case(rng, family)
    model, _ = check_error_based(case, rng.choice([0.05, 0.25, 0.5]), rng.random() < 0.8)
    new, root = case.strangers(rng, 10), nested(model)
    for row, shares in zip(new.rows, model.predict_proba(new.columns), strict=True):
        assert shares == approx(naive_trees.answer(root, row, "algorithm" in case.settings))


@pytest.mark.parametrize("method", ["pessimistic", "error_based"])
@seeded(15)
def test_weights_that_sum_to_one_prune_as_no_weights_do(method, rng):
    case, pruned = large_case(rng, "c45", n_classes=2, class_weights=None), []
    for weights in (None, [1 / len(case.y)] * len(case.y)):
        case.weights = weights
        pruned.append(leaf_ids(nested(prune(case.fit(), method, data=case.data()))))
    assert pruned[0] == pruned[1]


def test_raising_gives_a_new_level_a_leaf():
    rng, n_new_leaves = random.Random(0), 0
    for _ in range(40):
        rows, y = [], []
        for _ in range(80):
            level = min(rng.choices("abcdefgh", k=2))
            decoy = "v" if level > "e" or rng.random() < 0.1 else "u"
            rows.append({"decoy": decoy, "level": level if rng.random() < 0.9 else None})
            y.append(dict(zip("abcdefgh", "xyxyxzzy", strict=True))[level] if rng.random() < 0.85 else "x")
        _, nodes = check_error_based(Case(rows, y, None, {"algorithm": "c45", "guards": False}), 0.25, True)
        n_new_leaves += sum(node["id"] is None for node in nodes)
    assert n_new_leaves > 0


@pytest.mark.parametrize(
    ("y", "settings", "method", "options", "cause"),
    [
        ("ab", {}, "pesimistic", {}, "Did you mean 'pessimistic'"),
        ("ab", {}, "bottom_up", {}, "needs alpha"),
        ("ab", {}, "reduced_error", {}, "validation rows"),
        ("ab", {}, "error_based", {}, "training rows"),
        ("ab", {}, "error_based", {"confidence": 0.6}, "at most 0.5"),
        ("ab", {"loss_matrix": {"a": {"b": 2}}}, "pessimistic", {}, "loss_matrix"),
        ([0.5, 1.5], {}, "error_based", {}, "regression"),
    ],
)
def test_a_method_that_does_not_apply_says_why(y, settings, method, options, cause):
    grown = Case([{"x": 0.0}, {"x": 1.0}], list(y), None, settings).fit()
    with pytest.raises(InputError, match=cause):
        prune(grown, method, **options)
