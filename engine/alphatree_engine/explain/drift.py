"""How far new rows have moved from the training rows, by the population stability index. Each row counts once."""

from collections.abc import Collection
from typing import Any

import numpy as np

from alphatree_engine.columns.binding import Binder, Rows
from alphatree_engine.columns.cells import simplify
from alphatree_engine.compute.arrays import Floats, Records
from alphatree_engine.errors import InputError, quote
from alphatree_engine.model.prediction import Predictor
from alphatree_engine.model.pruned import Model
from alphatree_engine.tree.routing import Matrix, Visit, add_arrivals
from alphatree_engine.tree.structure import GROWN

MARKED = 0.25
"""The index from which a shift is commonly called large."""
_MOST_LEVELS, _MOST_NAMED, _TAIL = 50, 10, 10


def drift(model: Model, table: Any) -> dict[str, Any]:
    """Compare a table's rows with the training rows, in the leaves and in each feature that the table has."""
    raw = model.binder.as_table(table)
    binder = drift_binder(model, raw.columns)
    return drift_of(model, binder, binder.bind(raw))


def drift_binder(model: Model, columns: Collection[str]) -> Binder:
    """Reads the features that a model tests, and those of its others that a table has."""
    exact, spare = set(columns), {*map(simplify, set(columns).difference(each.name for each in model.features))}
    present = {i for i, each in enumerate(model.features) if each.name in exact or simplify(each.name) in spare}
    return Binder(model.features, model.tree.spelling).only(sorted(present.union(model.required)))


def drift_of(model: Model, binder: Binder, rows: Rows) -> dict[str, Any]:
    """`drift` for rows that `binder` has encoded."""
    tree, values, said = model.tree, rows.values, list(rows.warnings)
    if not len(values):
        raise InputError("The table has no rows to compare. Send at least one.")
    leaves_psi, leaves_chance = _psi(tree.nodes["n_rows"] * tree.is_leaf, _arrivals(model, values))
    profile, features = tree.profile, list[dict[str, Any]]()
    bounds = [] if profile is None else profile["feature"].searchsorted(range(len(tree.features) + 1)).tolist()
    for i, feature in enumerate(tree.features):
        if feature.name in binder.required:
            bins = None if profile is None else profile[bounds[i] : bounds[i + 1]]
            figures = _feature_drift(bins, feature.is_categorical, values[:, i])
            features.append({"feature": feature.name, **figures, "tested": i in model.required})
    features.sort(key=lambda each: (-(each["psi"] or 0), -each["missing_share"]))

    if _is_marked(leaves_psi, leaves_chance, len(values)):
        said.append(f"The rows fall into other leaves than the training rows did: leaves_psi is {leaves_psi:.2f}.")
    if moved := marked_features(features, len(values)):
        said.append(f"The values of {_some(moved)} have moved far from those in training. Check how they are made.")
    if absent := [each.name for each in tree.features if each.name not in binder.required]:
        said.append(f"The rows lack {_some(absent)}, which the model does not test.")
    if profile is None:
        said.append("This model has no record of its training values, so features have no psi. Grow the tree again.")
    totals = {"n_rows": len(values), "leaves_psi": leaves_psi, "leaves_psi_by_chance": leaves_chance}
    return {**totals, "features": features, "warnings": said}


def _arrivals(model: Model, values: Floats) -> Floats:
    """The rows that end at each node. One that is spread counts in parts, as it did in training."""
    tree, places = model.tree, Predictor(model.tree).answer(GROWN, values).places
    counts: Floats = np.bincount(places, minlength=len(tree.nodes)) * (1.0 * tree.is_leaf)
    rest = values[~tree.is_leaf[places]]
    add_arrivals(tree.arrays, tree.multiway, Matrix.of(rest), len(rest), Visit.room_for(tree.arrays), counts)
    return counts


def _feature_drift(bins: Records | None, is_categorical: bool, cells: Floats) -> dict[str, float | None]:
    missing = {"missing_share": float(np.isnan(cells).mean())}
    if bins is None:
        return {"psi": None, "psi_by_chance": None, **missing, "training_missing_share": None}
    then: Any = bins["n_rows"].astype(np.float64)
    now: Any = np.bincount(bins["up_to"].searchsorted(cells), minlength=len(bins)).astype(np.float64)
    was_missing = float(then[-1] / then.sum())
    if is_categorical and len(bins) - 2 > _MOST_LEVELS:
        # Rare levels share a bin with others as rare. The first bin is for unseen levels, and the last for no value.
        order = 1 + np.argsort(-then[1:-1], kind="stable")
        pools = np.full(len(bins), _MOST_LEVELS + 1)
        pools[order], pools[0] = (then[order].cumsum() - then[order]) * _MOST_LEVELS // then.sum(), _MOST_LEVELS + 2
        then, now = np.bincount(pools, then), np.bincount(pools, now)
    psi, by_chance = _psi(then, now)
    return {"psi": psi, "psi_by_chance": by_chance, **missing, "training_missing_share": was_missing}


def _psi(then: Any, now: Any) -> tuple[float, float]:
    """The index of two sets of counts, and about what two samples of one population give (Yurdakul 2018).

    An empty bin counts as half a row, or as the other side's share if that is less.
    """
    used, half_then, half_now = (then > 0) | (now > 0), 0.5 / (then.sum() or 1), 0.5 / now.sum()
    old, new = 2 * half_then * then[used], 2 * half_now * now[used]
    old, new = np.where(old > 0, old, np.minimum(half_then, new)), np.where(new > 0, new, np.minimum(half_now, old))
    return float(((new - old) * np.log(new / old)).sum()), float(2 * (used.sum() - 1) * (half_then + half_now))


def marked_features(features: list[dict[str, Any]], n_rows: int) -> list[str]:
    return [each["feature"] for each in features if _is_marked(each["psi"], each["psi_by_chance"], n_rows)]


def _is_marked(psi: float | None, by_chance: float, n_rows: int) -> bool:
    """By chance, rows × the index is χ². With few bins, its tail reaches far past twice its mean."""
    return psi is not None and psi > MARKED + 2 * by_chance + _TAIL / n_rows


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(map(quote, names[:_MOST_NAMED])) + more
