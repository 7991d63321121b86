"""Folds of groups and of times."""

from dataclasses import replace

import numpy as np
import pytest

from alphatree_engine import InputError, as_data
from alphatree_engine.selection.folds import make_folds


def folds(role, keys, n_folds):
    data = as_data(np.zeros((len(keys), 1)), np.arange(len(keys)) % 2)
    made = make_folds(replace(data, fold_keys=np.array(keys, float), fold_role=role), n_folds, 0)
    return [(fold.training_rows(len(keys)).tolist(), sorted(fold.held.tolist())) for fold in made]


def test_a_group_stays_in_one_fold_and_a_row_without_one_is_its_own():
    keys = np.append(np.arange(60) % 20, [np.nan] * 10)
    made = folds("group_column", keys, 5)
    assert sorted(row for _, held in made for row in held) == list(range(70))
    assert all(not np.isin(keys[held], keys[training]).any() for training, held in made)
    assert len(made) == 5
    assert sum(np.isnan(keys[held]).any() for _, held in made) > 1


@pytest.mark.parametrize(
    ("times", "n_folds", "expected"),
    [
        ([6, 5, 4, 3, 2, 1], 2, [([4, 5], [2, 3]), ([2, 3, 4, 5], [0, 1])]),
        ([1, 1, 1, 1, 1, 1, 2, 3], 2, [([0, 1, 2, 3, 4, 5], [6]), ([0, 1, 2, 3, 4, 5, 6], [7])]),
        ([1, 2, 3, 3, 3, 3, 3, 3], 2, [([0], [1]), ([0, 1], [2, 3, 4, 5, 6, 7])]),
        ([1, 1, np.nan, 2, 2], 4, [([0, 1], [3, 4])]),
    ],
)
def test_each_block_of_time_is_scored_on_those_before_it(times, n_folds, expected):
    assert folds("time_column", times, n_folds) == expected


def test_one_time_cannot_be_scored_forward():
    with pytest.raises(InputError, match="one time"):
        folds("time_column", [3, 3, 3], 2)
