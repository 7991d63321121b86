"""Slow, obvious twins of the objectives for numbers, and of a search that tries every split."""

import itertools
import math
from typing import NamedTuple

from tests.engine.naive_trees import shares


class Row(NamedTuple):
    cells: dict
    y: float
    weight: float
    exposure: float = 1.0


def quantile(rows, share):
    rows, total, up_to = sorted(rows, key=lambda row: row.y), sum(row.weight for row in rows), 0.0
    for row, following in zip(rows, [*rows[1:], rows[-1]], strict=True):
        up_to += row.weight
        if math.isclose(up_to, share * total, rel_tol=1e-12):
            return (row.y + following.y) / 2
        if up_to > share * total:
            break
    return row.y


def value(rows, params):
    if params.criterion in ("absolute_error", "quantile"):
        return quantile(rows, params.quantile or 0.5)
    return sum(row.weight * row.y for row in rows) / sum(row.weight * row.exposure for row in rows)


def loss(answer, row, params):
    error, expected = row.y - answer, answer * row.exposure
    match params.criterion:
        case "absolute_error":
            return abs(error)
        case "quantile":
            return error * (params.quantile - (error < 0))
        case "squared_error":
            return error**2
    return 2 * ((row.y and row.y * math.log(row.y / expected)) - row.y + expected)


def risk(rows, params):
    answer = value(rows, params)
    return sum(row.weight * loss(answer, row, params) for row in rows)


def with_rows(node, rows):
    """Each node of a nested tree, with the rows that reach it."""
    yield node, rows
    for branch, child in enumerate(node["children"]):
        parts = [(shares(node, row.cells, False) or [child["n"] / node["n"]] * 2)[branch] for row in rows]
        own = [row._replace(weight=row.weight * part) for row, part in zip(rows, parts, strict=True) if part]
        yield from with_rows(child, own)


def every_split(rows, name, params, order=None):
    """The two sides of each split of a feature, and whether they part its known values in their order."""
    known, missing = ([row for row in rows if (row.cells[name] is None) == gap] for gap in (False, True))
    values = sorted({row.cells[name] for row in known}, key=order and order.index)
    in_order = order or not (values and isinstance(values[0], str))
    if in_order:
        groups = [values[:size] for size in range(1, len(values) + 1)]
    else:
        sizes = (1, len(values)) if params.categorical_splits == "one_vs_rest" else range(1, len(values) + 1)
        groups = [group for size in sizes for group in itertools.combinations(values, size)]
    for group in groups:
        left, right = ([row for row in known if (row.cells[name] in group) == side] for side in (True, False))
        for sides in (
            [(left + missing, right), (left, right + missing)] if params.missing == "learn" else [(left, right)]
        ):
            if all(sides):
                yield *sides, bool(in_order and right)


def gain(left, right, params):
    return risk(left + right, params) - risk(left, params) - risk(right, params)


def kaplan_meier(rows, time):
    """Here a row's exposure is its time."""
    survival = 1.0
    for fall in {row.exposure for row in rows if row.y and row.exposure <= time}:
        at_risk = sum(row.weight for row in rows if row.exposure >= fall)
        survival *= 1 - sum(row.weight * row.y for row in rows if row.exposure == fall) / at_risk
    return survival


def baseline(rows, time):
    """The cumulative hazard, whose rate from one time with events to the next is events over time at risk."""
    ends = [*sorted({row.exposure for row in rows if row.y})[:-1], math.inf]
    hazard = 0.0
    for start, end in itertools.pairwise([0.0, *ends]):
        events = sum(row.weight * row.y for row in rows if start < row.exposure <= end)
        lived = sum(row.weight * max(0, min(row.exposure, end) - start) for row in rows)
        hazard += events / lived * max(0, min(time, end) - start)
    return hazard


def concordance(rows, hazards):
    right = pairs = 0.0
    for (one, own), (other, theirs) in itertools.permutations(zip(rows, hazards, strict=True), 2):
        if one.y and (one.exposure < other.exposure or (one.exposure == other.exposure and not other.y)):
            pairs += one.weight * other.weight
            right += one.weight * other.weight * ((own > theirs) + (own == theirs) / 2)
    return right / pairs if pairs else None
