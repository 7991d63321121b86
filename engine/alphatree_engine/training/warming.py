"""Compiling the kernels, or loading them from the cache, before anyone waits for them."""

import contextlib

import numpy as np

from alphatree_engine.columns.frames import as_data
from alphatree_engine.compute.kernel import CACHE
from alphatree_engine.explain.contributions import contributions
from alphatree_engine.explain.drift import drift
from alphatree_engine.explain.evaluation import evaluate
from alphatree_engine.explain.splits import split_table
from alphatree_engine.explain.training_errors import training_errors
from alphatree_engine.settings.defaults import resolve
from alphatree_engine.training.job import train
from alphatree_engine.training.prune import prune

_MARK = CACHE / "complete"


def is_compiled() -> bool:
    """Whether `warm_up` will find the kernels in the cache."""
    return _MARK.exists()


def warm_up() -> None:
    """Run every kernel once. Each has one signature, so a tiny table serves for all later ones."""
    x = np.arange(12.0)
    data = as_data(x[:, None], x > 5)
    fit = train(data, resolve(data, folds=2))
    prune(fit, "reduced_error", validation=data)
    model = prune(fit, "error_based", data=data)
    model.answer(data.values)
    model.nodes()
    evaluate(model, data)
    contributions(fit.model(step=0), data.values)
    drift(model, data.values)
    training_errors(fit)
    split_table(fit, data, 0, "x0")
    train(data, resolve(data, algorithm="distilled", max_leaves=2, folds=0), validation=data, threads=1)
    lives = as_data(x[:, None], x, event=x % 2)
    evaluate(train(lives, resolve(lives, monotone={"x0": 1}, folds=0)).model(), lives)
    with contextlib.suppress(OSError):
        _MARK.touch()
