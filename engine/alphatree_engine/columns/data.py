"""Tables as the engine takes them: every cell is a float64, and a `Column` says what it stands for."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal, Self

import numpy as np

from alphatree_engine.compute.arrays import Floats, Ints, Mask
from alphatree_engine.errors import InputError

Label = str | int | float | bool
ColumnType = Literal["number", "boolean", "date", "text"]

UNSEEN = -1
"""The code of a level or class that training never saw."""

EPOCH = datetime(1970, 1, 1)
SECOND = 1_000_000
DAY = 86_400 * SECOND


@dataclass(frozen=True)
class Spelling:
    """How a table wrote its cells, where it showed. It settles the same doubts in rows sent for prediction."""

    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    missing: tuple[str, ...] = ()
    """Further cells that are missing, in every column."""
    header: tuple[str, ...] = ()
    """The columns of a table from Python, where they are not just the features. A matrix may have all of them."""


@dataclass(frozen=True)
class Column:
    """A feature or the target.

    With `levels` (sorted) it is categorical, and a cell holds the index of its level. Without, a cell holds a
    number, or a date as microseconds since 1970 in UTC. NaN is a missing value in both.
    """

    name: str
    type: ColumnType = "number"
    levels: tuple[Label, ...] | None = None

    @property
    def is_categorical(self) -> bool:
        return self.levels is not None

    def check_codes(self, cells: Floats) -> None:
        """Kernels index arrays by a level's code, and test no bounds."""
        if (
            self.levels is not None
            and ((cells < UNSEEN) | (cells >= len(self.levels)) | (np.floor(cells) < cells)).any()
        ):
            raise InputError(f"{self.name!r} holds a code that none of its levels has. Encode rows with as_data.")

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
    fold_keys: Floats | None = None
    """Each row's cell in the column that sets the folds, encoded so that it sorts as the column does."""
    fold_role: Literal["fold_column", "group_column", "time_column"] | None = None
    fold_name: str | None = None
    kept: Mask | None = None
    """Which rows of the user's table these are, if some were left out."""
    spelling: Spelling = Spelling()
    ignored: tuple[dict[str, str], ...] = ()
    """The `column` and the `reason` of each that the default features leave out."""
    warnings: tuple[str, ...] = ()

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
        if self.values.dtype != np.float64 or self.y.dtype != np.float64:
            raise InputError("Encoded rows and their target are arrays of float64. Encode rows with as_data.")
        self.target.check_codes(self.y)
        for j, feature in enumerate(self.features):
            if feature.is_categorical:
                feature.check_codes(self.values[:, j])

    def check_encoded_as(self, features: tuple[Column, ...], target: Column) -> None:
        """Codes mean nothing to a tree that gave them to other levels. Further classes may follow the tree's own."""
        classes = self.target.levels and self.target.levels[: len(target.levels or ())]
        if self.features != features or classes != target.levels:
            raise InputError("These rows are encoded differently from the tree's. Use as_data(table, y, like=tree).")

    def take(self, rows: Ints) -> Self:
        """A copy of some rows."""
        arrays = {name: getattr(self, name) for name in ("values", "y", "weights", "fold_keys")}
        return replace(self, kept=None, **{name: array[rows] for name, array in arrays.items() if array is not None})
