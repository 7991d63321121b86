"""Reviewing trees of counts, quantiles and survival."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

from alphatree_engine import InputError, adjust, as_data, contributions, drift, evaluate, fit
from alphatree_engine.export import report

approx = pytest.approx

TARGETS = {
    "poisson": ("claims", {"criterion": "poisson", "exposure": "years"}),
    "lumpy counts": ("visits", {"criterion": "poisson"}),
    "median": ("cost", {"criterion": "absolute_error"}),
    "quantile": ("cost", {"quantile": 0.8}),
    "survival": ("time", {"event": "died"}),
}


def policies(n_rows, seed):
    random = np.random.default_rng(seed)
    x, years = random.integers(0, 40, n_rows), random.uniform(0.1, 3, n_rows)
    rate, life = 0.5 + x / 10, random.exponential(size=n_rows)
    columns = {"x": x, "years": years, "claims": random.poisson(rate * years), "visits": random.poisson(rate * life)}
    columns |= {"cost": life * rate, "time": np.minimum(life / rate, years), "died": life / rate < years}
    return pd.DataFrame(columns).assign(w=random.integers(1, 4, n_rows))


def grown(name, n_rows=2000, n_leaves=4):
    target, settings = TARGETS[name]
    return fit(policies(n_rows, 0), target, features=["x"], folds=0, **settings).model(max_leaves=n_leaves)


@pytest.mark.parametrize("name", TARGETS)
def test_the_training_rows_show_what_each_leaf_expects(name):
    model, rows = grown(name), policies(2000, 0)
    leaves = evaluate(model, rows)["leaves"]
    assert [leaf["observed"] for leaf in leaves] == approx([leaf["expected"] for leaf in leaves])
    found = contributions(model, rows)
    assert found.baseline + found.values[:, 0] == approx(model.predict(rows))
    assert drift(model, rows[["x"]])["leaves_psi"] == approx(0)
    assert "flatters" in report(model, rows, against=model)


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("name", TARGETS)
def test_the_leaves_intervals_cover(name, weight):
    model = grown(name, 20_000, 40)
    truth = {leaf["leaf"]: leaf["observed"] for leaf in evaluate(model, policies(100_000, 1))["leaves"]}
    leaves = [leaf for seed in range(2, 17) for leaf in evaluate(model, policies(3000, seed), weight=weight)["leaves"]]
    assert (
        0.925 < np.mean([each["low"] <= truth[each["leaf"]] <= each["high"] for each in leaves if each["high"]]) < 0.99
    )


def test_counts_are_compared_with_rate_times_exposure():
    model, rows = grown("poisson"), policies(500, 1)
    scores, expected = evaluate(model, rows, weight="w"), model.predict(rows) * rows.years
    peers = metrics.root_mean_squared_error, metrics.mean_poisson_deviance
    assert [scores["rmse"], scores["loss"]] == approx(
        [peer(rows.claims, expected, sample_weight=rows.w) for peer in peers]
    )
    (leaf,) = evaluate(model, {"x": [0, 0], "years": [1, 3], "claims": [0, 0]})["leaves"]
    assert [leaf["observed"], leaf["low"], leaf["high"]] == approx([0, 0, stats.gamma.ppf(0.975, 1) / 4], rel=0.01)
    assert "rmse" not in evaluate(grown("survival"), rows)
    with pytest.raises(InputError, match="same exposure"):
        evaluate(model, rows, against=fit(rows, "claims", features=["x"], task="regression", folds=0).model())


@pytest.mark.parametrize("name", TARGETS)
def test_prediction_intervals_cover_or_are_refused(name):
    model = grown(name)
    validation = as_data(policies(4000, 1), model.target.name, like=model)
    if name in ("poisson", "survival"):
        with pytest.raises(InputError, match="predicts a rate"):
            adjust(model, interval=0.9, validation=validation)
        return
    ranged = adjust(model, interval=0.9, validation=validation)
    assert evaluate(ranged, policies(8000, 2))["coverage"] == approx(0.905, abs=0.02)
    narrow, wide = np.subtract(*ranged.predict_interval({"x": [0, 39]}).values())
    assert wide / narrow > 2
