"""The sample of `max_rows`."""

from dataclasses import replace

import numpy as np

from alphatree_engine.columns.data import Data
from alphatree_engine.compute.arrays import Floats, Ints
from alphatree_engine.settings.params import Params

_BANDS, _ROWS_FOR_BANDS = 256, 2**16


def is_sampled(data: Data, params: Params) -> bool:
    return params.max_rows is not None and params.max_rows < len(data.y)


def draw_sample(data: Data, params: Params) -> Ints:
    """The rising numbers of `max_rows` rows. Each class, or band of a numeric target, has its share and at least one.

    A class's rows are cut into equal runs, and one is drawn from each, so the sample also spans the whole table.
    """
    size = params.max_rows or len(data.y)
    strata = _strata(data.y, data.target.is_categorical, params.objective.counts, size)
    counts = np.bincount(strata)
    counts, lined_up = counts[counts > 0], strata.argsort(kind="stable")
    spare = np.cumsum(counts - 1)
    quotas = 1 + np.diff(spare * (size - len(counts)) // max(spare[-1], 1), prepend=0)
    start, count, quota, first = (
        each.repeat(quotas) for each in (np.cumsum(counts) - counts, counts, quotas, np.cumsum(quotas) - quotas)
    )
    run = np.arange(size) - first
    drawn = np.random.default_rng(params.seed).integers(run * count // quota, (run + 1) * count // quota)
    return np.sort(lined_up[start + drawn])


def sample_of(data: Data, drawn: Ints) -> Data:
    """The drawn rows, which still know their places in the user's table."""
    kept = np.zeros(len(data.y if data.kept is None else data.kept), np.bool_)
    kept[drawn if data.kept is None else np.flatnonzero(data.kept)[drawn]] = True
    return replace(data.take(drawn), kept=kept)


def rows_between(skipped: Ints, ranks: Ints) -> Ints:
    """The rows that have these ranks once the rising `skipped` ones are passed over."""
    return ranks + np.searchsorted(skipped - np.arange(len(skipped)), ranks, "right")


def _strata(y: Floats, classifies: bool, counts: bool, size: int) -> Ints:
    """In the narrowest type, which NumPy sorts in linear time."""
    if classifies:
        return y.astype(np.min_scalar_type(int(y.max())))
    some, n_bands = np.sort(y[:: 1 + len(y) // _ROWS_FOR_BANDS]), min(_BANDS, 1 + size // 20)
    cuts = some[np.arange(1, n_bands) * len(some) // n_bands]
    if counts:  # Rows without an event are a band of their own, so however small a sample is, it has an event.
        cuts = np.append(0.0, cuts[1:])
    # A value that fills several bands, such as a count of 0, ends the first of them.
    return np.searchsorted(cuts, y).astype(np.uint8)
