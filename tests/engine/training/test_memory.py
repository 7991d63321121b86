"""Training stays within the memory that was estimated for it."""

import numpy as np
import pytest

from alphatree_engine import Size, as_data, estimate_memory, resolve, train
from alphatree_engine.training import memory
from tests.engine.cases import peak_of_training
from tests.engine.training.test_large_jobs import job_of


@pytest.mark.parametrize("n_classes", [0, 2, 10])
def test_folds_of_pure_noise_stay_within_the_estimate(n_classes):
    """One feature and unequal weights give the most leaves and steps."""
    random = np.random.default_rng(0)
    y = random.integers(0, n_classes, 30_000) if n_classes else random.normal(size=30_000)
    task, weights = "classification" if n_classes else "regression", random.uniform(0.5, 2, len(y))
    data = as_data(random.normal(size=(len(y), 1)), y, task=task, weights=weights)
    params = resolve(data, folds=3, max_depth=None)
    limit = estimate_memory(Size(len(y), 1, n_classes), params)
    assert peak_of_training(data, params, memory=limit) <= limit


def test_a_fold_is_scored_while_the_next_grows_where_two_cannot_grow():
    data, params, *_ = job_of("classes", 20_000, folds=4)
    alone = train(data, params, threads=1)
    size = memory.size_of(data, params)._replace(n_leaves=int(alone.tree.is_leaf.sum()))
    limits = range(least := estimate_memory(size, params), 2 * least, 10_000)
    limit = next(each for each in limits if memory.folds_at_once(each, size, params) == (1, 1))
    assert peak_of_training(data, params, threads=2, memory=limit) <= limit
    assert train(data, params, threads=2, memory=limit).steps() == alone.steps()
