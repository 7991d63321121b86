"""Surrogates: the splits on other features that best mimic a node's own (Breiman et al. 1984, section 5.3).

A row *votes* with its weight: positive if the node's split sends it left, negative if right, zero if it cannot say.
"""

import numpy as np

from alphatree_engine.compute.arrays import Floats, Ints, Records
from alphatree_engine.compute.entries import Entries, column_of, count_known, differ, end_of_run, is_constant, row_of
from alphatree_engine.compute.kernel import inline, subkernel
from alphatree_engine.growth.search import Features
from alphatree_engine.objectives.sample import NO_CUT, TIE

MAX_SURROGATES = 5

NO_VERDICT = -1

MIMIC = np.dtype([("feature", "<i8"), ("cut", "<i8"), ("low", "<i8"), ("agreement", "<f8")], align=True)


@subkernel
def best_surrogates(features: Features, entries: Entries, own: int, votes: Floats, branches: Ints, out: Records) -> int:
    """List the surrogates that beat the heavier side, best first, and return their number.

    The agreement of each is the share of the lighter side's weight by which it does so.
    """
    left, right = 0.0, 0.0
    for vote in votes:
        left += max(vote, 0.0)
        right += max(-vote, 0.0)
    tolerance = TIE * (left + right)
    size = 0
    for feature in range(len(features.categorical)):
        column = column_of(entries, len(votes), feature)
        # Standing in for another feature, a monotone one could move the answer either way.
        if feature == own or features.directions[feature] or is_constant(column):
            continue
        if features.categorical[feature]:
            agreed, cut, low = mimic_by_levels(column, votes, branches), NO_CUT, 0
        else:
            agreed, cut, low = _mimic_by_threshold(column[: count_known(column)], votes, tolerance)
        if agreed <= max(left, right) + tolerance:
            continue
        agreement = (agreed - max(left, right)) / min(left, right)
        place = size
        while place and agreement > out[place - 1]["agreement"] + TIE:
            out[place] = out[place - 1]
            place -= 1
        entry = out[place]
        entry["feature"], entry["cut"], entry["low"], entry["agreement"] = feature, cut, low, agreement
        size = min(size + 1, MAX_SURROGATES)
    return size


@inline
def _mimic_by_threshold(known: Entries, votes: Floats, tolerance: float) -> tuple[float, int, int]:
    """The weight sent the right way by the best cut, that cut, and the branch of its low side."""
    # Each side must hold two rows that vote.
    first, voters = 0, 0
    while first < len(known) and voters < 2:
        voters += votes[row_of(known[first])] != 0
        first += 1
    last, voters = len(known), 0
    while last > 0 and voters < 2:
        last -= 1
        voters += votes[row_of(known[last])] != 0
    lead, turnout = 0.0, 0.0
    most, least, most_at, least_at = -np.inf, np.inf, NO_CUT, NO_CUT
    for i in range(len(known)):
        vote = votes[row_of(known[i])]
        lead += vote
        turnout += abs(vote)
        if first <= i + 1 <= last and differ(known[i], known[i + 1]):
            if lead > most + tolerance:
                most, most_at = lead, i + 1
            if lead < least - tolerance:
                least, least_at = lead, i + 1
    same_way, other_way = (turnout - lead) / 2 + most, (turnout + lead) / 2 - least
    if same_way > other_way + tolerance or (same_way >= other_way - tolerance and most_at <= least_at):
        return same_way, most_at, 0
    return other_way, least_at, 1


@subkernel
def mimic_by_levels(column: Entries, votes: Floats, branches: Ints) -> float:
    """Send each level the way that most of its rows went, and return the weight sent the right way."""
    known = column[: count_known(column)]
    overall, all_votes = _poll(known, votes)
    agreed, level, start = 0.0, 0, 0
    while start < len(known):
        end = end_of_run(known, start)
        lead, turnout = _poll(known[start:end], votes)
        agreed += (turnout + abs(lead)) / 2
        goes_left = overall > TIE * all_votes if abs(lead) <= TIE * turnout else lead > 0
        branches[level] = NO_VERDICT if turnout == 0 else int(not goes_left)
        level, start = level + 1, end
    return agreed


@inline
def _poll(entries: Entries, votes: Floats) -> tuple[float, float]:
    """The lead of the left side among some rows, and the weight of those that vote."""
    lead, turnout = 0.0, 0.0
    for entry in entries:
        lead += votes[row_of(entry)]
        turnout += abs(votes[row_of(entry)])
    return lead, turnout
