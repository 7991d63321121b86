import numpy as np
import pandas as pd
import polars as pl
import pytest

from alphatree_engine import InputError, Spelling, split

ROWS = [{"x": i, "y": "abb"[i % 3]} for i in range(30)]


@pytest.mark.parametrize(
    "make", [list, pl.DataFrame, lambda rows: pd.DataFrame(rows, index=range(99, 69, -1))], ids=["list", "pl", "pd"]
)
def test_each_kind_of_table_comes_back_with_the_same_rows(make):
    columns = split(pl.DataFrame(ROWS).to_dict(as_series=False), 0.3, stratify="y")
    for side, expected in zip(split(table := make(ROWS), 0.3, stratify="y"), columns, strict=True):
        assert type(side) is type(table)
        assert pl.DataFrame(side).to_dict(as_series=False) == expected
    assert sorted(columns.train["x"] + columns.test["x"]) == list(range(30))
    assert columns.test["x"] == sorted(columns.test["x"])


def test_the_seed_decides_the_lot():
    matrix = np.arange(40.0).reshape(20, 2)
    assert split(matrix).test.shape == (5, 2)
    assert split(matrix).test.tolist() == split(matrix).test.tolist() != split(matrix, seed=1).test.tolist()


@pytest.mark.parametrize("seed", range(40))
def test_strata_groups_and_times_against_plain_counting(seed):
    random = np.random.default_rng(seed)
    n_rows, share = int(random.integers(10, 300)), random.uniform(0.05, 0.95)
    keys = np.append(random.geometric(random.uniform(0.05, 0.7), n_rows - 3), [1, 2, np.nan])
    table, n_test = pd.DataFrame({"key": keys}), min(max(1, round(share * n_rows)), n_rows - 1)

    test = split(table, share, stratify="key", seed=seed).test
    assert len(test) == n_test
    for value, count in table.key.value_counts().items():
        assert abs((test.key == value).sum() - count * n_test / n_rows) < 1

    train, test = split(table, share, group_column="key", seed=seed)
    assert len(train) * len(test)
    assert not set(train.key.dropna()) & set(test.key.dropna())
    assert abs(len(test) - n_test) <= table.key.value_counts().max()

    train, test = split(table, share, time_column="key")
    assert train.key.max() < test.key.min()
    assert test.key.notna().all()
    assert abs(len(test) - n_test) == min(abs((keys > cut).sum() - n_test) for cut in np.unique(keys)[:-2])


def test_one_vast_group_does_not_swallow_the_test():
    table = {"shop": ["big"] * 60 + [f"s{i // 2}" for i in range(40)]}
    assert {len(split(table, 0.2, group_column="shop", seed=seed).test["shop"]) for seed in range(10)} == {20}


def test_the_table_chooses_its_time_unless_rows_are_independent():
    table = {"day": [str(np.datetime64("2024-01-01") + i) for i in range(120)], "x": list(range(120))}
    assert split(table).test["x"] == list(range(90, 120)) != split(table, independent_rows=True).test["x"]


def test_only_the_named_column_is_read():
    table = {"day": ["02/01/2024", "01/02/2024"], "tags": [["a"], []]}
    assert split(table, time_column="day", spelling=Spelling(date_order="dmy")).test["tags"] == [[]]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"test_share": 0}, "above 0"),
        ({"test_share": 1}, "below 1"),
        ({"stratify": "y", "group_column": "x"}, "not both"),
        ({"stratify": "yy"}, "Did you mean 'y'"),
        ({"time_column": "y"}, "dates or numbers"),
        ({"groups": "y"}, "no setting"),
    ],
)
def test_refusals(settings, words):
    with pytest.raises(InputError, match=words):
        split(ROWS, **settings)
