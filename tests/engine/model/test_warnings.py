"""What a fitted tree warns of."""

import numpy as np
import pytest

from alphatree_engine import fit

RANDOM = np.random.default_rng(0)
TABLE = {"a": RANDOM.random(400), "b": RANDOM.random(400)}
AMOUNT = TABLE["a"] + RANDOM.random(400)


@pytest.mark.parametrize("folds", [0, 10])
@pytest.mark.parametrize(("y", "leak"), [(AMOUNT > 1, AMOUNT > 1), (AMOUNT, 1.19 * AMOUNT)], ids=["classes", "amounts"])
def test_a_feature_that_gives_the_target_away_is_named(y, leak, folds):
    assert "'refund' alone predicts" in fit(TABLE | {"refund": leak}, y, folds=folds).warnings[0]
    assert fit(TABLE, y, folds=folds).warnings == []
    assert fit({"a": TABLE["a"]}, y, folds=folds).warnings == []


def test_a_class_that_is_never_predicted_calls_for_a_threshold():
    rare = np.arange(400) % np.where(TABLE["a"] > 0.5, 4, 99) == 0
    (warning,) = fit(TABLE, rare, max_depth=1).warnings
    assert "threshold" in warning
    assert "class_weights" not in warning
