"""Tables as the engine takes them: every cell is a float64, and a `Column` says what it stands for."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from alphatree_engine.errors import InputError

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Records = NDArray[Any]
Label = str | int | float | bool
ColumnType = Literal["number", "boolean", "date", "text"]

UNSEEN = -1
"""The code of a level or class that training never saw."""

EPOCH = datetime(1970, 1, 1)
SECOND = 1_000_000
DAY = 86_400 * SECOND


@dataclass(frozen=True)
class Column:
    """A feature or the target.

    With `levels` (sorted) it is categorical, and a cell holds the index of its level. Without, a cell holds a
    number, or a date as microseconds since 1970 in UTC. NaN is a missing value in both.
    """

    name: str
    type: ColumnType = "number"
    levels: tuple[Label, ...] | None = None

    def show(self, cell: float) -> Label:
        """The user's value that an encoded cell, or a threshold, stands for."""
        if self.levels is not None:
            return self.levels[int(cell)]
        if self.type == "date":
            moment = EPOCH + timedelta(microseconds=int(cell))
            return (moment if cell % DAY else moment.date()).isoformat()
        return cell


@dataclass(frozen=True)
class Data:
    """Encoded rows with their target. `values` is rows × features, in either memory order."""

    values: Floats
    features: tuple[Column, ...]
    y: Floats
    target: Column
    weights: Floats | None = None

    def __post_init__(self) -> None:
        n_rows = len(self.y)
        if self.y.ndim != 1 or self.values.shape != (n_rows, len(self.features)):
            raise InputError(
                f"Expected one target value for each row of {len(self.features)} features, "
                f"but the shapes are {self.values.shape} and {self.y.shape}."
            )
        if not n_rows:
            raise InputError(f"No row has a value of {self.target.name!r} and a weight above zero.")
        if not np.isfinite(self.y).all():
            raise InputError(f"The target {self.target.name!r} has missing or infinite values. Leave those rows out.")
        if self.weights is not None and not (
            self.weights.shape == self.y.shape and (self.weights > 0).all() and np.isfinite(self.weights).all()
        ):
            raise InputError("Give each row one finite weight above zero. Leave out the rows that have none.")

    def check_encoded_as(self, features: tuple[Column, ...], target: Column) -> None:
        """Codes mean nothing to a tree that gave them to other levels. Further classes may follow the tree's own."""
        classes = self.target.levels and self.target.levels[: len(target.levels or ())]
        if self.features != features or classes != target.levels:
            raise InputError("These rows are encoded differently from the tree's. Use as_data(table, y, like=tree).")

    def take(self, rows: Ints) -> Self:
        """A copy of some rows."""
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, values=self.values[rows], y=self.y[rows], weights=weights)
