"""The settings that name features, `monotone` and `forced`, in the terms of encoded rows."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from alphatree_engine.columns.cells import Feature
from alphatree_engine.columns.data import Column, Label
from alphatree_engine.columns.encoding import levels_named
from alphatree_engine.columns.plan import by_column, find_column
from alphatree_engine.compute.arrays import Ints
from alphatree_engine.errors import InputError, quote
from alphatree_engine.settings.declaring import checked
from alphatree_engine.settings.params import Forced, Params

MOST_FORCED, DEEPEST_FORCED = 256, 32


class ForcedSplit(NamedTuple):
    """`Forced`, encoded. With neither a threshold nor codes, it is the feature's best."""

    feature: int
    threshold: float | None
    codes: list[int] | None
    """The levels of the first branch, of a category that has no order."""
    children: "list[ForcedSplit | None]"
    words: str


def constrained(given: Mapping[str, Any]) -> dict[str, str]:
    """The columns that a request's constraints name, each with the setting that does."""
    monotone, forced = (checked(Params, name, given.get(name)) for name in ("monotone", "forced"))
    return dict.fromkeys(monotone or (), "monotone") | {split["feature"]: "forced" for split, _ in _splits(forced)}


def constrained_features(params: Params, features: Sequence[Column]) -> Ints:
    return np.array(sorted({_index(features, *each) for each in constrained(vars(params)).items()}), np.intp)


def directions(params: Params, features: Sequence[Column]) -> Ints:
    """For each feature: 1 if values may only rise with it, -1 if they may only fall, and otherwise 0."""
    signs = np.zeros(len(features), np.int64)
    if not params.monotone:
        return signs
    names = [feature.name for feature in features]
    for name, sign in by_column(names, params.monotone, "monotone").items():
        index = names.index(name)
        if sign and features[index].is_categorical and not features[index].ordered:
            raise InputError(f"monotone names {quote(name)}, a category with no order. List its levels in ordered.")
        signs[index] = sign
    return signs


def forced_root(params: Params, features: Sequence[Column]) -> ForcedSplit | None:
    return params.forced and _encoded(params.forced, features)


def check_constraints(params: Params, features: Sequence[Column], target: Column) -> None:
    if params.monotone and directions(params, features).any() and (n_classes := len(target.levels or "..")) != 2:
        raise InputError(f"monotone needs a number or two classes, but {quote(target.name)} has {n_classes}.")
    depths = [depth for _, depth in _splits(params.forced)]
    if depths and params.max_depth is not None and max(depths) > params.max_depth:
        raise InputError(f"forced reaches depth {max(depths)}, but max_depth is {params.max_depth}. Raise it.")
    if params.max_leaves is not None and len(depths) >= params.max_leaves:
        raise InputError(f"forced makes {len(depths) + 1} leaves, but max_leaves is {params.max_leaves}. Raise it.")
    forced_root(params, features)


def _splits(forced: Forced | None) -> Iterator[tuple[Forced, int]]:
    """Each forced split, with the depth of its children."""
    listed = [(forced, 1)] if forced else []
    for split, depth in listed:
        listed += [(child, depth + 1) for child in split.get("children") or () if child]
        if len(listed) > MOST_FORCED or depth > DEEPEST_FORCED:
            raise InputError(f"forced can hold {MOST_FORCED} splits, to a depth of {DEEPEST_FORCED}. Force fewer.")
        yield split, depth


def _index(features: Sequence[Column], name: str, setting: str) -> int:
    names = [feature.name for feature in features]
    return names.index(find_column(names, name, setting))


def _encoded(forced: Forced, features: Sequence[Column]) -> ForcedSplit:
    index = _index(features, forced["feature"], "forced")
    feature, threshold, levels = features[index], forced.get("threshold"), forced.get("levels")
    children = [child and _encoded(child, features) for child in forced.get("children") or ()]
    name, known = quote(feature.name), feature.levels or ()
    if (levels if not feature.is_categorical else threshold) is not None:
        kind, usual = ("a category", "levels") if feature.is_categorical else (f"a {feature.type}", "a threshold")
        raise InputError(f"forced splits {name}, which is {kind}. Give it {usual} only.")
    if levels is None:
        at = None if threshold is None else _threshold(feature, threshold)
        return ForcedSplit(index, at, None, children, name if threshold is None else f"{name} at {threshold!r}")
    named = set(levels_named(feature, dict.fromkeys(levels), "forced"))
    codes = [code for code, level in enumerate(known) if level in named]
    words = f"{name} by {', '.join(map(quote, levels[:10])) or 'no levels'}"
    if not feature.ordered:
        return ForcedSplit(index, None, codes, children, words)
    if codes == list(range(len(codes))):
        return ForcedSplit(index, math.inf if len(codes) == len(known) else len(codes) - 0.5, None, children, words)
    if codes == list(range(codes[0], len(known))):
        return ForcedSplit(index, codes[0] - 0.5, None, children[::-1], words)
    raise InputError(f"forced splits {words}, but its levels are ordered. Give the first ones, or the last ones.")


def _threshold(feature: Column, given: Label) -> float:
    try:
        return math.inf if given == "known" else float(Feature(feature.type).read(given))
    except (ValueError, TypeError):
        raise InputError(
            f"forced splits {quote(feature.name)} at {quote(given)}, which is not a {feature.type}."
        ) from None
