"""Pending nodes with the space that they lie in, as a thread takes them on."""

from typing import NamedTuple, Self

import numpy as np

from alphatree_engine.compute.arrays import Records, copy_of
from alphatree_engine.compute.entries import Entries
from alphatree_engine.growth.loop import PENDING, Space
from alphatree_engine.objectives.sample import ROW
from alphatree_engine.settings.constraints import ForcedSplit


class Chore(NamedTuple):
    space: Space
    pending: Records
    forced: ForcedSplit | None = None
    """The split that is forced on its only node."""

    @classmethod
    def of(
        cls, rows: Records, entries: Entries, depth: int = 0, bounds: tuple[float, float] = (-np.inf, np.inf)
    ) -> Self:
        """One node, whose rows and entries will be overwritten."""
        order = slice(None, None, -1 if depth & 1 else 1)
        space = Space((rows, np.empty_like(rows))[order], (entries, np.empty_like(entries))[order])  # type: ignore[arg-type]
        return cls(space, np.array([(-1, 0, depth, 0, len(rows), *bounds)], PENDING))

    @property
    def n_rows(self) -> int:
        return sum(self.pending["size"].tolist())

    def copy(self) -> Self:
        """The node that is next, with no parent and in a space of its own."""
        rows, entries, depth = self.top()
        return self.of(copy_of(rows), entries.copy(), depth, self.pending.item(-1)[-2:])

    def top(self) -> tuple[Records, Entries, int]:
        """The rows, the entries and the depth of the node that is next."""
        _, _, depth, start, size, _, _ = self.pending.item(-1)
        rows, entries = _part(self.space, start, start + size)
        return rows[depth & 1], entries[depth & 1], depth


def dealt(space: Space, pending: Records) -> list[Chore]:
    """The pending nodes as two chores of about equal size, each with its own part of the space."""
    starts = pending["start"]
    middle = (starts[-1] + pending["size"][-1]) // 2
    cut = 1 + int(np.abs(starts[1:] - middle).argmin())
    border = int(starts[cut])
    starts[cut:] -= border
    return [
        Chore(_part(space, 0, border), pending[:cut]),
        Chore(_part(space, border, len(space.rows[0])), pending[cut:]),
    ]


def apart(space: Space, pending: Records) -> list[Chore]:
    """Each pending node as a chore, with its own part of the space."""
    spans, moved = pending[["start", "size"]].tolist(), pending.copy()
    moved["start"] = 0
    return [Chore(_part(space, start, start + size), moved[i : i + 1]) for i, (start, size) in enumerate(spans)]


def _part(space: Space, start: int, end: int) -> Space:
    (rows, other_rows), (entries, other_entries) = space
    n_features = len(entries) // len(rows)
    span = slice(n_features * start, n_features * end)
    return Space((rows[start:end], other_rows[start:end]), (entries[span], other_entries[span]))


def enlarged(space: Space, pending: Records, n_rows: int) -> Space:
    n_features = len(space.entries[0]) // len(space.rows[0])
    larger = Space(
        (np.empty(n_rows, ROW), np.empty(n_rows, ROW)),
        (np.empty(n_rows * n_features, np.uint64), np.empty(n_rows * n_features, np.uint64)),
    )
    for _, _, depth, start, size, _, _ in pending.tolist():
        old, new = _part(space, start, start + size), _part(larger, start, start + size)
        new.rows[depth & 1][:], new.entries[depth & 1][:] = old.rows[depth & 1], old.entries[depth & 1]
    return larger
