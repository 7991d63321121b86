"""Harrell's concordance: how often, of two rows, the one whose event came first was given the higher hazard."""

import numpy as np

from alphatree_engine.compute.arrays import Floats, Ints, Records
from alphatree_engine.compute.kernel import kernel


def concordance(hazards: Floats, exits: Records) -> float | None:
    """Equal hazards count half. A row that was censored at the time of an event outlasted it."""
    distinct, ranks = np.unique(hazards, return_inverse=True)
    latest_first = np.lexsort((exits["events"] > 0, -exits["time"]))
    right, pairs = _count_pairs(exits[latest_first], ranks[latest_first], np.zeros(len(distinct) + 1))
    return right / pairs if pairs else None


@kernel
def _count_pairs(exits: Records, ranks: Ints, sums: Floats) -> tuple[float, float]:
    """`sums` is a binary indexed tree, by rank, of the weight of the rows that outlasted the present one."""
    right, pairs, outlasting, n_added = 0.0, 0.0, 0.0, 0
    for i in range(len(exits)):
        if not exits[i]["events"]:
            continue
        while exits[n_added]["time"] > exits[i]["time"] or not exits[n_added]["events"]:
            at = ranks[n_added] + 1
            while at < len(sums):
                sums[at] += exits[n_added]["weight"]
                at += at & -at
            outlasting, n_added = outlasting + exits[n_added]["weight"], n_added + 1
        pairs += exits[i]["weight"] * outlasting
        for at in (ranks[i], ranks[i] + 1):  # Those below it count twice half, and its equals once.
            while at:
                right += exits[i]["weight"] * sums[at] / 2
                at &= at - 1
    return right, pairs
