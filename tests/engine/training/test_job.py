"""What `train`, `fit` and `prune` accept. Nothing reaches a kernel unchecked."""

from dataclasses import replace

import numpy as np
import pytest

from alphatree_engine import InputError, Params, as_data, fit, prune, resolve, split_table, train

X = {"size": [1.5, 2.5, 3.5, 4.5, 5.5, 6.5], "colour": list("rrrggg")}
CLASSES, AMOUNTS = list("aabbba"), [0.5, 1.5, 700.5, 9000.5, 2.5, 3.5]


@pytest.mark.parametrize(
    ("y", "settings", "cause"),
    [
        (AMOUNTS, {"max_depth": 3}, "encoded for regression"),
        (AMOUNTS, {"task": "regression"}, "'gini' is for classification"),
        (CLASSES, {"criterion": "squared_error"}, "for regression"),
        (CLASSES, {"algorithm": "c45"}, "always uses"),
        (CLASSES, {"group_column": "colour"}, "to as_data too"),
        (CLASSES, {"min_samples_leaf": 0}, "from 1 up"),
    ],
)
def test_settings_made_by_hand_are_checked(y, settings, cause):
    with pytest.raises(InputError, match=cause):
        train(as_data(X, y), Params(**settings))


@pytest.mark.parametrize(("colours", "y"), [("rrrggb", CLASSES), ("rrrggg", list("aabbbc"))])
def test_no_tree_is_grown_on_levels_that_have_no_code(colours, y):
    grown = fit(X, CLASSES, folds=0)
    data = as_data(X | {"colour": list(colours)}, y, like=grown)
    if data.target == grown.target:
        with pytest.raises(InputError, match="without like"):
            train(data, resolve(data))
    with pytest.raises(InputError, match=r"without like|grown on"):
        split_table(grown, data, 0)


@pytest.mark.parametrize(
    ("method", "options"), [("pessimistic", {"alpha": 5}), ("error_based", {"ties": "keep"}), ("bottom_up", {"cp": 1})]
)
def test_an_option_of_another_method_is_refused(method, options):
    with pytest.raises(InputError, match=f"{next(iter(options))} does not apply"):
        prune(fit(X, CLASSES, folds=0), method, **options)


def test_own_folds_count_the_rows_as_they_were_given():
    y = [None, 1.0, 3.0, 10.0, None, 20.5]
    grown = fit(X, y, folds=[([0, 1, 2], [3, 4]), ([1], [4]), ([2, 3], [5])])
    assert grown.params.folds == 2
    assert grown.steps()[-1]["error"] == pytest.approx((8**2 + 14**2) / 2)


def test_holding_rows_out_again_does_not_narrow_the_standard_error():
    halves = [([0, 2, 4], [1, 3, 5]), ([1, 3, 5], [0, 2, 4])]
    once, thrice = (fit(X, AMOUNTS, folds=halves * times).steps()[0] for times in (1, 3))
    assert (thrice["error"], thrice["error_se"]) == pytest.approx((once["error"], once["error_se"]))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"folds": [([0, 1], [1, 2])]}, "twice"),
        ({"folds": [([0, 1], [9])]}, "row numbers"),
        ({"folds": [0, 1, 0, 1, 0, 1]}, "pairs"),
        ({"folds": []}, "No fold"),
        ({"folds": 3, "validation": (X, CLASSES)}, "Give one"),
        ({"validation": X}, "pair"),
        ({"groups": [1, 2]}, "one group for each"),
        ({"groups": [1] * 6}, "one fold"),
    ],
)
def test_bad_ways_to_score_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        fit(X, CLASSES, **options)


def test_fit_takes_a_validation_set():
    grown = fit(X, AMOUNTS, validation=({"size": [1.0, 9.0], "colour": ["r", "g"]}, [0.0, 10.0], [3, 1]))
    assert grown.steps()[-1]["error"] == pytest.approx(
        np.average((np.array([0, 10]) - np.mean(AMOUNTS)) ** 2, weights=[3, 1])
    )


def test_validation_rows_are_weighted_by_the_weight_column():
    table, weights = {**X, "w": [1.0] * 6}, [9.0, 1.0, 1.0, 1.0, 1.0, 4.0]
    by_name = fit(table, CLASSES, weight="w", validation=({**X, "w": weights}, CLASSES))
    by_value = fit(table, CLASSES, weight="w", validation=(X, CLASSES, weights))
    unweighted = fit(table, CLASSES, weight="w", validation=(X, CLASSES))
    assert list(by_name.sequence.error) == list(by_value.sequence.error) != list(unweighted.sequence.error)


@pytest.mark.parametrize("dry_run", [False, True])
def test_the_warnings_of_the_validation_table_are_kept(dry_run):
    grown = fit(X, CLASSES, validation=(X, [*CLASSES[:5], None]), dry_run=dry_run)
    assert sum(warning.startswith("In the validation dataset: ") for warning in grown.warnings) == 1


@pytest.mark.parametrize(("earlier", "time_column"), [(15, None), (150, "day")])
def test_a_date_that_most_rows_share_does_not_set_the_folds(earlier, time_column):
    days = np.datetime64("2024-01-01") + np.minimum(np.arange(200), earlier)
    table = {"day": days, "x": np.sin(np.arange(200))}
    assert fit(table, table["x"] > 0, dry_run=True).params.time_column == time_column


def test_rows_that_never_reach_a_node_make_no_split_table():
    x, y = np.arange(6.0)[:, None], list("aaabbb")
    grown = fit(x, y, folds=0)
    with pytest.raises(InputError, match="reaches node 2"):
        split_table(grown, as_data(np.zeros_like(x), y, like=grown), 2)


@pytest.mark.parametrize("n_keys", [4, 8])
def test_fold_keys_made_by_hand_are_one_for_each_row(n_keys):
    data = as_data(np.arange(6.0)[:, None], list("aaabbb"))
    with pytest.raises(InputError, match="one key"):
        replace(data, fold_keys=np.arange(n_keys) % 2.0, fold_role="fold_column")
