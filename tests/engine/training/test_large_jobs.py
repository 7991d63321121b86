"""A job in parts, and a tree on a sample."""

import numba
import numpy as np
import pytest

from alphatree_engine import InputError, Params, Size, as_data, estimate_memory, fit, prune, split_table, train
from alphatree_engine.distilling import more_rows
from alphatree_engine.selection.sampling import draw_sample, rows_between
from alphatree_engine.selection.scoring import Score
from alphatree_engine.training import holding, memory
from alphatree_engine.training.fitting import plan_job
from alphatree_engine.training.job import Training, scored_by

KINDS = {
    "classes": ("label", {"weight": "w", "class_weights": "balanced"}),
    "spread": ("label", {"algorithm": "c45"}),
    "numbers": ("amount", {"forced": {"feature": "b"}}),
    "counts": ("count", {"exposure": "w"}),
    "survival": ("w", {"task": "survival", "event": "seen"}),
    "distilled": ("label", {"algorithm": "distilled", "max_leaves": 4}),
}


@pytest.fixture(autouse=True)
def few_made_up_rows_without_the_compiler(monkeypatch):
    """In plain Python, a distilled tree's usual thousands take minutes."""
    if numba.config.DISABLE_JIT:
        monkeypatch.setattr(more_rows, "count_more_rows", lambda n_rows, _: n_rows)


def table(n_rows):
    random = np.random.default_rng(0)
    a, b, noise = random.normal(size=(3, n_rows))
    return {
        "a": np.where(random.random(n_rows) < 0.1, np.nan, a),
        "b": b,
        "c": random.choice(list("pqrs"), n_rows),
        "w": random.random(n_rows) + 0.1,
        "seen": random.random(n_rows) < 0.7,
        "count": random.poisson(np.exp(a)),
        "amount": np.where(random.random(n_rows) < 0.05, np.nan, a * b + noise),
        "label": np.where(a + noise > 2, "rare", np.where(b > noise, "high", "low")),
    }


def job_of(kind, n_rows, **more):
    target, settings = KINDS[kind]
    return plan_job(table(n_rows), target, features=list("abc"), **settings, **more)


@pytest.mark.parametrize("kind", KINDS)
def test_folds_that_are_grown_apart_give_the_same_bits(kind):
    data, params, *_ = job_of(kind, 300, folds=3)
    scores = []
    for numbers in range(1), range(1, 3):
        Training(data, params).score_folds(numbers, None, scores.append)
    apart = scored_by(Training(data, params).grow()[0], Score.all_in(b"".join(map(Score.to_bytes, scores))))
    whole = train(data, params)
    assert (apart.steps(), apart.params, apart.ensemble_error) == (whole.steps(), whole.params, whole.ensemble_error)
    assert apart.model().nodes() == whole.model().nodes()


@pytest.mark.parametrize("kind", KINDS)
def test_the_other_rows_score_a_sample_as_a_validation_set_would(kind, monkeypatch):
    monkeypatch.setattr(memory, "_PART_CELLS", 500)
    data, params, *_ = job_of(kind, 2000, max_rows=200)
    drawn, grown = draw_sample(data, params), train(data, params)
    twin = train(data.take(drawn), params, validation=data.take(np.setdiff1d(np.arange(len(data.y)), drawn)))
    assert (grown.n_rows, grown.params.folds, grown.params) == (200, 0, twin.params)
    assert grown.model().nodes() == twin.model().nodes()
    for name in "error", "error_se":
        # Squared, since a standard error of 0 is the root of a rounding error.
        assert getattr(grown.sequence, name) ** 2 == pytest.approx(getattr(twin.sequence, name) ** 2, rel=1e-9)
    assert grown.sequence.error_min is None
    assert train(data, params, threads=1, memory=1).steps() == grown.steps()


@pytest.mark.parametrize("kind", ["classes", "spread", "counts", "survival"])
@pytest.mark.parametrize("way", [{"folds": 3}, {"max_rows": 200}], ids=str)
def test_scoring_rows_leaf_by_leaf_changes_only_the_rounding(kind, way, monkeypatch):
    data, params, *_ = job_of(kind, 600, **way)
    plain = train(data, params)
    monkeypatch.setattr(holding, "_CACHED_NODES", 0)
    assert train(data, params).sequence.error == pytest.approx(plain.sequence.error, rel=1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_a_sample_is_stratified(seed):
    random = np.random.default_rng(seed)
    labels = random.permutation(np.arange(5).repeat(counts := random.integers(1, 10 ** random.integers(1, 4, 5))))
    data, size = as_data(labels[:, None], labels, task="classification"), random.integers(5, len(labels) + 1)
    drawn = draw_sample(data, Params(max_rows=int(size), seed=seed))
    assert len(drawn) == size
    assert (np.diff(drawn) > 0).all()
    shares = 1 + (counts - 1) * (size - 5) / max(1, len(labels) - 5)
    assert (abs(np.bincount(labels[drawn]) - shares) < 1).all()
    rest = np.setdiff1d(np.arange(len(labels)), drawn)
    assert (rows_between(drawn, np.arange(len(rest))) == rest).all()


def test_a_sample_of_numbers_has_their_spread_and_follows_the_seed():
    y = np.random.default_rng(0).exponential(size=50_000) * (np.arange(50_000) % 2)
    first, second = (draw_sample(as_data(y[:, None], y), Params(max_rows=2000, seed=seed)) for seed in (0, 1))
    shares = [0.4, 0.6, 0.75, 0.9]
    assert np.quantile(y[first], shares) == pytest.approx(np.quantile(y, shares), abs=0.03)
    assert len(np.intersect1d(first, second)) < 200


@pytest.mark.parametrize("share", [0.01, 0.6])
@pytest.mark.parametrize(("target", "role"), [("seen", {"exposure": "time"}), ("time", {"event": "seen"})])
def test_the_smallest_sample_has_an_event(share, target, role):
    x, time, lot = np.random.default_rng(0).random((3, 500))
    rows = {"x": x, "time": time, "seen": 1.0 * (lot < share)}
    for seed, size in enumerate([2, 2, 2, 2, 3, 5, 19, 20]):
        data, params, *_ = plan_job(rows, target, **role, max_rows=size, seed=seed)
        assert set(data.y[draw_sample(data, params)]) == {0, 1}
        assert train(data, params).n_rows == size
    with pytest.raises(InputError, match="max_rows=1 cannot"):
        fit(rows, target, **role, max_rows=1)


def test_what_scores_a_sample():
    rows = table(1000) | {"patient_id": np.arange(1000) // 5}

    def folds(**settings):
        grown = fit(rows, "label", features=list("abc"), **{"max_rows": 300, "independent_rows": True} | settings)
        return grown.n_rows, grown.params.folds

    assert folds() == (300, 0)
    assert folds(folds=4) == (300, 4)
    assert folds(independent_rows=None) == (300, 10)  # The other rows of a patient would flatter the tree.
    assert folds(max_rows=990) == (990, 10)
    assert folds(max_rows=5000) == (1000, 10)
    with pytest.raises(InputError, match="3 classes"):
        folds(max_rows=2)


def test_what_needs_the_training_rows_finds_the_sample():
    data, params, *_ = job_of("spread", 1000, max_rows=200)
    grown, sample = train(data, params), data.take(draw_sample(data, params))
    assert split_table(grown, data, 0) == split_table(grown, sample, 0)
    assert prune(grown, "error_based", data=data).nodes() == prune(grown, "error_based", data=sample).nodes()


def test_a_sample_of_forty_million_rows_is_estimated_to_fit():
    size, params = Size(40_000_000, 20, 2), Params(folds=0, shrinkage="auto", max_rows=1_000_000)
    assert estimate_memory(size, params) < 2e9 < estimate_memory(size, Params())
