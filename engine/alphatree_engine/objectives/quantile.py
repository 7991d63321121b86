"""The pinball loss, whose best answer is a quantile; absolute error is the case of the median.

No tally sums it up. But a node's rows come in the order of their targets, so a row's number is its rank. A scan
takes rows out of a list in that order, one at a time, and moves the quantile along as they go.
"""

from typing import Any, NamedTuple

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
    Bounds,
    Cuts,
    Goal,
    Ledger,
    Objective,
    Sample,
    clear,
    count_of,
    obeys,
)

_ONE, _TWO = np.uint64(1), np.uint64(2)
_EVEN = 1e-12
"""Where the weight up to a row is this close to the quantile's share of all, the value lies midway to the next."""
_STEPS_PER_ROW = 16
"""Only very uneven weights make the quantile move further than this. It is then searched for, in log n steps."""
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


class _Room(NamedTuple):
    """Scratch space. Each array has two entries side by side for every row, and two more for the list's end."""

    points: Floats
    """A row's target and its weight."""
    links: Ints
    """The places of the rows before and after it. A row's place is twice its number."""
    sums: Floats
    quantile: float
    exact: bool
    """Whether values are wanted, and so must lie midway where they should."""


@inline
def scan(sample: Sample, cuts: Cuts, bar: float) -> tuple[float, int]:
    size, amounts = 2 * len(sample.rows) + 2, sample.ledger.amounts
    room = _Room(
        amounts[:size], sample.ledger.slots, amounts[size : 2 * size], sample.quantile, cuts.bounds.direction != 0
    )
    sides, span = amounts[2 * size : 4 * size], (cuts.first, cuts.last, cuts.n_ahead)
    return _scan(room, sample.rows, cuts.column, span, cuts.bounds, (bar, sample.tolerance, sample.origin), sides)


@subkernel
def _scan(
    room: _Room,
    rows: Records,
    column: Entries,
    span: tuple[int, int, int],
    bounds: Bounds,
    scales: tuple[float, float, float],
    sides: Floats,
) -> tuple[float, int]:
    """Each side's risks and values stand side by side, in the order in which rows have left it."""
    (first, last, n_ahead), (bar, tolerance, origin), points = span, scales, room.points
    for row in range(len(rows)):
        points[2 * row], points[2 * row + 1] = rows[row]["y"] - origin, rows[row]["weight"] * (len(column) == len(rows))
    points[-2] = points[-1] = 0.0
    for entry in column[: len(column) * (len(column) < len(rows))]:  # Rows outside of the column keep no weight.
        points[2 * row_of(entry) + 1] = rows[row_of(entry)]["weight"]
    left, right, n_rest = sides[: len(points)], sides[len(points) :], len(column) - n_ahead
    for side in range(2):
        _sweep(room, column, (-n_ahead, last, 1) if side else (n_rest - 1, first - 1, -1), right if side else left)

    gain, best, limit = bar, NO_CUT, bar
    for cut in range(first, last + 1):
        i, j = np.uint64(2 * (n_rest - cut)), np.uint64(2 * (n_ahead + cut))
        saved = right[0] - left[i] - right[j]
        if saved > limit and differ(column[cut - 1], column[cut]):
            values = origin + left[i + _ONE], origin + right[j + _ONE]
            if not bounds.direction or is_missing(column[cut]) or obeys(bounds, *values):
                gain, best, limit = saved, cut, saved + tolerance
    return gain, best


@inline
def _sweep(room: _Room, column: Entries, span: tuple[int, int, int], out: Floats) -> None:
    """Write the risk and the value of all rows with weight, and of those that stay as each entry in the span goes.

    The quantile is at `pivot`; `w_below` and `s_below` are the weight and the weighted targets of the rows before it.
    """
    (points, links, sums, share, exact), (at, stop, step) = room, span
    end, steps_left, place = np.uint64(len(points) - 2), _STEPS_PER_ROW * len(column), np.uint64(0)
    w_all, s_all = _link(points, links)
    pivot, w_below, s_below = np.uint64(links[end + _ONE]), 0.0, 0.0
    while True:
        wanted = (share - _EVEN) * w_all
        if steps_left > 0:
            while (w_below >= wanted or pivot == end) and links[pivot] != end:
                pivot, steps_left = np.uint64(links[pivot]), steps_left - 1
                w_below -= points[pivot + _ONE]
                s_below -= points[pivot + _ONE] * points[pivot]
            while w_below + points[pivot + _ONE] < wanted and links[pivot + _ONE] != end:
                w_below += points[pivot + _ONE]
                s_below += points[pivot + _ONE] * points[pivot]
                pivot, steps_left = np.uint64(links[pivot + _ONE]), steps_left - 1
            if steps_left <= 0:
                _build_sums(points, links, sums)
        else:
            pivot, w_below, s_below = _search_sums(sums, wanted)
        y = points[pivot]
        out[place], out[place + _ONE] = share * (s_all - y * w_all) + y * w_below - s_below, y
        if exact and w_below + points[pivot + _ONE] <= (share + _EVEN) * w_all and links[pivot + _ONE] != end:
            out[place + _ONE] = y + (points[links[pivot + _ONE]] - y) / 2
        if at == stop:
            return

        gone = _TWO * row_of(column[at])
        at, place = at + step, place + _TWO
        weight, amount = points[gone + _ONE], points[gone + _ONE] * points[gone]
        before, after = np.uint64(links[gone]), np.uint64(links[gone + _ONE])
        links[before + _ONE], links[after] = after, before
        w_all, w_below = w_all - weight, w_below - weight * (gone < pivot)
        s_all, s_below = s_all - amount, s_below - amount * (gone < pivot)
        pivot = after if gone == pivot else pivot
        if steps_left <= 0:
            _take_from_sums(sums, int(np.int64(gone)), weight, amount)


@inline
def _link(points: Floats, links: Ints) -> tuple[float, float]:
    """Join the rows with weight in a ring that the last place closes, and add them up."""
    end = np.uint64(len(points) - 2)
    last, w_all, s_all = end, 0.0, 0.0
    for row in range(end // _TWO):
        place = _TWO * row
        links[place], links[place + _ONE] = last, end
        if points[place + _ONE] > 0:
            links[last + _ONE], last = place, place
            w_all += points[place + _ONE]
            s_all += points[place + _ONE] * points[place]
    links[last + _ONE], links[end] = end, last
    return w_all, s_all


@subkernel
def _build_sums(points: Floats, links: Ints, sums: Floats) -> None:
    """A binary indexed tree (Fenwick 1994) of the weights and the weighted targets that are still in the ring."""
    clear(sums)
    place = np.int64(links[len(points) - 1])
    while place < len(points) - 2:
        sums[place + 2], sums[place + 3] = points[place + 1], points[place + 1] * points[place]
        place = np.int64(links[place + 1])
    for i in range(2, len(sums), 2):
        above = i + (i & -i)
        if above < len(sums):
            sums[above] += sums[i]
            sums[above + 1] += sums[i + 1]


@inline
def _take_from_sums(sums: Floats, place: int, weight: float, amount: float) -> None:
    i = place + 2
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
    return np.uint64(i), w_below, s_below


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
