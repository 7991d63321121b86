"""The pinball loss, whose best answer is a quantile; absolute error is the case of the median.

No tally sums it up. But a node's rows come in the order of their targets, so a row's number is its rank. A scan
takes rows out of a list in that order, one at a time, and moves the quantile along as they go.
"""

from typing import Any

import numpy as np

from alphatree_engine.compute.arrays import Floats, Ints, Records
from alphatree_engine.compute.entries import Entries, differ, is_missing, row_of
from alphatree_engine.compute.kernel import inline, subkernel
from alphatree_engine.objectives.sample import (
    COUNT,
    NO_CUT,
    SUMS,
    TIE,
    WEIGHT,
    Cuts,
    Goal,
    Ledger,
    Objective,
    Sample,
    count_of,
    obeys,
)

_EVEN = 1e-12
"""Where the weight up to a row is this close to the quantile's share of all, the value lies midway to the next."""
_UNEVEN = 16
"""If no weight is under the mean by this factor, the quantile moves past as many rows at most for each that goes."""
_EXACT_LEVELS = 32
"""With more levels than this, a grouping is sought among fewer pairs of values, in proportion."""


@subkernel
def describe(goal: Goal, rows: Records, node: Records, value: Floats) -> None:
    weight, count, risk = 0.0, 0.0, 0.0
    for row in rows:
        weight += row["weight"]
        count += row["fraction"]
    share, at, up_to = goal.under / (goal.under + goal.over), 0, rows[0]["weight"]
    while at + 1 < len(rows) and up_to < (share - _EVEN) * weight:
        at += 1
        up_to += rows[at]["weight"]
    following = min(at + (up_to <= (share + _EVEN) * weight), len(rows) - 1)
    value[0] = rows[at]["y"] + (rows[following]["y"] - rows[at]["y"]) / 2
    for row in rows:
        risk += row["weight"] * loss(goal, value, row)
    node["weight"], node["n_rows"], node["impurity"], node["risk"] = weight, count, risk / weight, risk


@inline
def prepare(goal: Goal, rows: Records, node: Records, value: Floats, ledger: Ledger) -> Sample:
    total, unit = ledger.total[: SUMS + 1], goal.under + goal.over
    total[COUNT], total[WEIGHT], total[SUMS] = node["n_rows"], node["weight"], 0.0
    perfect = node["risk"] / unit
    partial, scales = node["n_rows"] != len(rows), (0.0, unit, perfect, TIE * perfect, value[0], 0.0, goal.under / unit)
    return Sample(goal.code, rows, ledger, total, True, partial, goal.xlogx, *scales)


@subkernel
def add(sample: Sample, entries: Entries, tally: Floats) -> None:
    for entry in entries:
        tally[COUNT] += count_of(sample, row_of(entry))
        tally[WEIGHT] += sample.rows[row_of(entry)]["weight"]


@inline
def purity(sample: Sample, tally: Floats) -> float:
    return 0.0


@subkernel
def scan(sample: Sample, cuts: Cuts, bar: float) -> tuple[float, int]:
    """Each side's risks and values are by the number of rows that have left it."""
    column, first, last, _, _, n_ahead, bounds = cuts
    size, amounts = len(sample.rows) + 1, sample.ledger.amounts
    points, left, right = amounts[: 2 * size], amounts[2 * size : 4 * size], amounts[4 * size : 6 * size]
    for row in range(size - 1):
        points[2 * row] = sample.rows[row]["y"] - sample.origin
        points[2 * row + 1] = sample.rows[row]["weight"] * (len(column) == size - 1)
    points[-2] = points[-1] = 0.0
    for entry in column[: len(column) * (len(column) < size - 1)]:  # Rows outside of the column keep no weight.
        points[2 * row_of(entry) + 1] = sample.rows[row_of(entry)]["weight"]
    n_rest = len(column) - n_ahead
    _sweep(sample, points, column, (n_rest - 1, first - 1, -1), bounds.direction != 0, left)
    _sweep(sample, points, column, (-n_ahead, last, 1), bounds.direction != 0, right)

    gain, best, limit = bar, NO_CUT, bar
    for cut in range(first, last + 1):
        i, j = 2 * (n_rest - cut), 2 * (n_ahead + cut)
        saved = right[0] - left[i] - right[j]
        if saved > limit and differ(column[cut - 1], column[cut]):
            values = sample.origin + left[i + 1], sample.origin + right[j + 1]
            if not bounds.direction or is_missing(column[cut]) or obeys(bounds, *values):
                gain, best, limit = saved, cut, saved + sample.tolerance
    return gain, best


@subkernel
def _sweep(
    sample: Sample, points: Floats, column: Entries, span: tuple[int, int, int], exact: bool, out: Floats
) -> None:
    """Write the risk and the value of all rows with weight, and of those that stay as each entry in the span goes.

    `points` has each row's target and weight side by side. Only an `exact` value lies midway where it should.
    The quantile is at `pivot`; `w_below` and `s_below` are the weight and the weighted targets of the rows before it.
    """
    end, share, links = len(sample.rows), sample.quantile, sample.ledger.slots
    w_all, s_all, lightest = _link(points, links)
    sums, walks = sample.ledger.amounts[3 * len(points) : 4 * len(points)], w_all < _UNEVEN * lightest * len(column)
    if not walks:
        _build_sums(points, sums)
    (at, stop, step), pivot, w_below, s_below, place = span, np.int64(links[2 * end + 1]), 0.0, 0.0, 0
    while True:
        wanted = (share - _EVEN) * w_all
        if walks:
            while (w_below >= wanted or pivot == end) and links[2 * pivot] != end:
                pivot = np.int64(links[2 * pivot])
                w_below -= points[2 * pivot + 1]
                s_below -= points[2 * pivot + 1] * points[2 * pivot]
            while w_below + points[2 * pivot + 1] < wanted and links[2 * pivot + 1] != end:
                w_below += points[2 * pivot + 1]
                s_below += points[2 * pivot + 1] * points[2 * pivot]
                pivot = np.int64(links[2 * pivot + 1])
        else:
            pivot, w_below, s_below = _search_sums(sums, wanted)
        y = points[2 * pivot]
        out[place], out[place + 1] = share * (s_all - y * w_all) + y * w_below - s_below, y
        if exact and w_below + points[2 * pivot + 1] <= (share + _EVEN) * w_all and links[2 * pivot + 1] != end:
            out[place + 1] = y + (points[2 * links[2 * pivot + 1]] - y) / 2
        if at == stop:
            return

        row = np.int64(row_of(column[at]))
        at, place = at + step, place + 2
        weight, amount = points[2 * row + 1], points[2 * row + 1] * points[2 * row]
        before, after = links[2 * row], links[2 * row + 1]
        links[2 * before + 1], links[2 * after] = after, before
        w_all, w_below = w_all - weight, w_below - weight * (row < pivot)
        s_all, s_below = s_all - amount, s_below - amount * (row < pivot)
        pivot = np.int64(after) if row == pivot else pivot
        if not walks:
            _take_from_sums(sums, row, weight, amount)


@inline
def _link(points: Floats, links: Ints) -> tuple[float, float, float]:
    """Give each row with weight the one before and the one after it, in a ring that the last place closes."""
    end = len(points) // 2 - 1
    last, w_all, s_all, lightest = end, 0.0, 0.0, np.inf
    for row in range(end):
        weight = points[2 * row + 1]
        links[2 * row], links[2 * row + 1] = last, end
        if weight > 0:
            links[2 * last + 1], last = row, row
            w_all += weight
            s_all += weight * points[2 * row]
            lightest = min(lightest, weight)
    links[2 * last + 1], links[2 * end] = end, last
    return w_all, s_all, lightest


@subkernel
def _build_sums(points: Floats, sums: Floats) -> None:
    """A binary indexed tree (Fenwick 1994) of weights and weighted targets, which finds any quantile in log n steps."""
    for i in range(2, len(sums), 2):
        sums[i], sums[i + 1] = points[i - 1], points[i - 1] * points[i - 2]
    for i in range(2, len(sums), 2):
        above = i + (i & -i)
        if above < len(sums):
            sums[above] += sums[i]
            sums[above + 1] += sums[i + 1]


@inline
def _take_from_sums(sums: Floats, row: Any, weight: float, amount: float) -> None:
    i = 2 * row + 2
    while i < len(sums):
        sums[i] -= weight
        sums[i + 1] -= amount
        i += i & -i


@inline
def _search_sums(sums: Floats, wanted: float) -> tuple[Any, float, float]:
    i, stride, w_below, s_below = 0, 2, 0.0, 0.0
    while 2 * stride < len(sums):
        stride *= 2
    while stride > 1:
        j = min(i + stride, len(sums) - 2)
        passes = (j < len(sums) - 2) & (w_below + sums[j] < wanted)
        i, w_below, s_below = i + stride * passes, w_below + sums[j] * passes, s_below + sums[j + 1] * passes
        stride >>= 1
    return i // 2, w_below, s_below


@subkernel
def key_levels(sample: Sample, column: Entries, keys: Floats) -> None:
    """Under two values a ≤ b a level prefers a by its mean target within [a, b], so the best pair orders the levels."""
    rows, n_levels = sample.rows, len(keys)
    if n_levels == 2:
        keys[0], keys[1] = 0.0, 1.0
        return
    level_of, weights = sample.ledger.slots[: len(rows)], sample.ledger.amounts[: n_levels + 1]
    for row in range(len(rows)):
        level_of[row] = n_levels  # The rows outside of the column.
    for level in range(n_levels):
        weights[level] = keys[level] = 0.0
    level = 0
    for i in range(len(column)):
        level += i > 0 and differ(column[i - 1], column[i])
        level_of[row_of(column[i])] = level
        weights[level] += rows[row_of(column[i])]["weight"]
    low, high = _best_pair(sample, level_of, weights)
    for row in range(len(rows)):
        if level_of[row] < n_levels and low < high:
            place = (min(max(rows[row]["y"], low), high) - low) / (high - low)
            keys[level_of[row]] += place * rows[row]["weight"] / weights[level_of[row]]
    for level in range(n_levels):
        keys[level] = np.rint(keys[level] * 2.0**36)


@subkernel
def _best_pair(sample: Sample, level_of: Ints, weights: Floats) -> tuple[float, float]:
    """The two targets that lose least if each level takes the one that suits it.

    The best partner of a value rises with that value. So each round finds the partners of the values halfway between
    those that have one, in a single pass over the rows. A level's risk is a line in the value, but for a constant.
    """
    rows, width, stride = sample.rows, len(weights), -((1 - len(weights)) // _EXACT_LEVELS)
    n_values, partners = (len(rows) - 1) // stride + 1, sample.ledger.slots[len(rows) :]
    lines_a, lines_b = sample.ledger.amounts[width : 3 * width], sample.ledger.amounts[3 * width : 5 * width]
    least, pair, gap = np.inf, (0.0, 0.0), 1
    while 2 * gap <= n_values:
        gap *= 2
    while gap:
        for level in range(width):
            lines_a[2 * level] = lines_b[2 * level] = -sample.quantile * weights[level]
            lines_a[2 * level + 1] = lines_b[2 * level + 1] = 0.0
        passed_a, passed_b = 0, 0
        for a in range(gap - 1, n_values, 2 * gap):
            passed_a, own = _pass_rows(sample, level_of, passed_a, a * stride, lines_a), np.inf
            first, last = (
                partners[a - gap] if a >= gap else 0,
                partners[a + gap] if a + gap < n_values else n_values - 1,
            )
            for b in range(max(a, first), last + 1):
                passed_b, risk = _pass_rows(sample, level_of, passed_b, b * stride, lines_b), 0.0
                y_a, y_b = rows[passed_a]["y"] - sample.origin, rows[passed_b]["y"] - sample.origin
                for k in range(0, 2 * width - 2, 2):
                    risk += min(lines_a[k] * y_a - lines_a[k + 1], lines_b[k] * y_b - lines_b[k + 1])
                if risk < own:
                    own, partners[a] = risk, b
                if risk < least:
                    least, pair = risk, (rows[passed_a]["y"], rows[passed_b]["y"])
        gap //= 2
    return pair


@inline
def _pass_rows(sample: Sample, level_of: Ints, start: int, stop: int, lines: Floats) -> int:
    for row in range(start, stop):
        weight = sample.rows[row]["weight"]
        lines[2 * level_of[row]] += weight
        lines[2 * level_of[row] + 1] += weight * (sample.rows[row]["y"] - sample.origin)
    return stop


@inline
def loss(goal: Goal, value: Floats, row: Records) -> float:
    return float(max(goal.under * (row["y"] - value[0]), goal.over * (value[0] - row["y"])))


_PARTS = describe, prepare, add, purity, scan, loss
QUANTILE = Objective(
    "quantile",
    5,
    "regression",
    "quantile",
    "error",
    "Mean pinball loss",
    *_PARTS,
    amounts_per_row=8,
    key_levels=key_levels,
)
ABSOLUTE_ERROR = QUANTILE._replace(name="absolute_error", value_word="median", loss_title="Mean absolute error")
