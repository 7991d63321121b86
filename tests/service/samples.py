"""Tables that the service's tests share."""

import numpy as np
import polars as pl

FRUIT = [
    {"size": size + 0.5, "colour": colour, "y": "keep" if colour == "red" and size > 5 else "drop"}
    for size in range(10)
    for colour in ("red", "green")
] * 3
KEEP = {"size": 9, "colour": "red"}
DROP = {"size": 1, "colour": "green"}
STAIRS = {"x": [1, 2, 3, 4, 5, 6], "y": [0.5, 0.75, 4.5, 5.5, 20.25, 24.25]}


def noise(n_rows, n_features=8, seed=0):
    """A CSV with a target that nothing predicts, so that its tree has a leaf for each row."""
    values = np.random.default_rng(seed).normal(size=(n_rows, n_features + 1)).round(6)
    return pl.DataFrame(values, schema=[*(f"x{i}" for i in range(n_features)), "y"], orient="row").write_csv().encode()


def submit_long_job(api):
    """A tree that takes minutes, from a table that is quick to upload."""
    response = api.submit(noise(60_000), folds=1000)
    assert response.status_code == 202, response.text
    return response.json()
