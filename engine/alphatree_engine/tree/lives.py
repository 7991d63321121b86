"""When the training rows of a survival tree left observation, from which any node's Kaplan–Meier curve follows."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from alphatree_engine.columns.data import Data
from alphatree_engine.compute.arrays import Floats, Ints, Records
from alphatree_engine.errors import InputError

EXIT = np.dtype([("time", "<f8"), ("weight", "<f8"), ("events", "<f8")], align=True)
"""Of the weight that left at a time, `events` left by the event, and the rest was censored."""


def exits_of(data: Data) -> Records:
    exits = np.empty(len(data.y), EXIT)
    exits["time"], exits["weight"] = data.times, 1.0 if data.weights is None else data.weights
    exits["events"] = exits["weight"] * data.y
    return exits


def life_table(exits: Records) -> Records:
    """One exit for each time, in rising order."""
    times, places = np.unique(exits["time"], return_inverse=True)
    table = np.empty(len(times), EXIT)
    table["time"] = times
    table["weight"], table["events"] = np.bincount(places, exits["weight"]), np.bincount(places, exits["events"])
    return table


def kaplan_meier(exits: Records) -> tuple[Floats, Floats]:
    """The times of events, and the share that outlasts each."""
    table = life_table(exits)
    fell = table["events"] > 0
    return table["time"][fell], np.cumprod(1 - table["events"][fell] / _at_risk(table)[fell])


def _at_risk(table: Records) -> Floats:
    return np.cumsum(table["weight"][::-1])[::-1]


class Baseline(NamedTuple):
    """The cumulative hazard of all rows, at a constant rate from each time with events to the next.

    The last rate holds for ever. A time of 0 counts as `instant`, since an event needs some exposure.
    """

    times: Floats
    hazards: Floats
    instant: float

    @classmethod
    def of(cls, exits: Records) -> Self:
        table = life_table(exits)
        times = table["time"] / (scale := table["time"][-1] or 1.0)
        instant = times[times > 0].min(initial=1.0) / 2
        times = np.maximum(times, instant)
        ends = np.append(np.flatnonzero(table["events"])[:-1], len(table) - 1)
        starts, knots = np.append(0, ends[:-1] + 1), np.append(0.0, times[ends])
        lived = np.add.reduceat(_at_risk(table) * np.diff(times, prepend=0.0), starts)
        rises = np.add.reduceat(table["events"], starts) * (np.diff(knots) / np.maximum(lived, 1e-300))
        return cls(knots * scale, np.append(0.0, rises.cumsum()), instant * scale)

    def expose(self, data: Data) -> Data:
        """The rows, each with the hazard up to its time as its exposure."""
        if data.times is None:
            raise InputError("These rows have no times and events. Use as_data(table, y, like=tree).")
        times, (start, end), (before, last) = data.times, self.times[-2:], self.hazards[-2:]
        hazards = np.interp(np.where(times > 0, times, self.instant), self.times, self.hazards)
        later = (last - before) * np.maximum(times - end, 0) / max(end - start, 1e-9 * end)
        return replace(data, exposure=(hazards + later).clip(1e-100, 1e100))


@dataclass(frozen=True, eq=False)
class Lives:
    """The exits stand leaf after leaf, so those of any node are one run, and pruning moves none."""

    exits: Records
    runs: Ints
    """For each node, where its exits start and stop."""
    _curves: dict[tuple[int, int], tuple[Floats, Floats]] = field(default_factory=dict)

    @cached_property
    def baseline(self) -> Baseline:
        return Baseline.of(self.exits)

    @cached_property
    def horizon(self) -> float:
        return float(self.exits["time"].max())

    def of_node(self, place: int) -> Records:
        return self.exits[slice(*self.runs[place])]

    def curve(self, place: int) -> tuple[Floats, Floats]:
        """A node's Kaplan–Meier curve. Those of large nodes are kept, up to about the size of the exits."""
        start, stop = run = tuple(self.runs[place].tolist())
        if (curve := self._curves.get(run)) is None:
            curve = kaplan_meier(self.exits[start:stop])
            if stop - start > len(self.exits) / 256:
                if sum(len(times) for times, _ in list(self._curves.values())) > 2 * len(self.exits):
                    self._curves.clear()
                self._curves[run] = curve
        return curve

    def survival(self, places: Ints, times: Floats) -> Floats:
        """For each of some nodes, the share that outlasts each time."""
        distinct, which = np.unique(places, return_inverse=True)
        shares = np.empty((len(distinct), len(times)))
        for own, place in zip(shares, distinct.tolist(), strict=True):
            falls, left = self.curve(place)
            own[:] = np.append(1.0, left)[falls.searchsorted(times, "right")]
        return shares[which]
