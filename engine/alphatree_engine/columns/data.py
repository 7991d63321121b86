"""Tables as the engine takes them: every cell is a float64, and a `Column` says what it stands for."""

import math
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Literal, Self

import numpy as np

from alphatree_engine.compute.arrays import Floats, Ints, Mask, extremes
from alphatree_engine.errors import InputError

Label = str | int | float | bool
ColumnType = Literal["number", "boolean", "date", "text"]
Task = Literal["classification", "regression", "survival"]

UNSEEN = -1
"""The code of a level or class that training never saw."""

EPOCH = datetime(1970, 1, 1)
SECOND = 1_000_000
DAY = 86_400 * SECOND
_LAST_FLOAT = datetime.max - timedelta(microseconds=31)

USABLE = "between 1e-100 and 1e100"


def is_unusable(amounts: Floats) -> Mask:
    """Of counts, exposures and times, whose ratios and products must stay within a float64."""
    return np.asarray((amounts != 0) & ~((amounts > 1e-100) & (amounts < 1e100)))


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

    With `levels` it is categorical, and a cell holds the index of its level. Without, a cell holds a number, or a
    date as microseconds since 1970 in UTC. NaN is a missing value in both.
    """

    name: str
    type: ColumnType = "number"
    levels: tuple[Label, ...] | None = None
    ordered: bool = False
    """Whether the levels have an order of their own, in which they stand. Any others are sorted."""
    exposure: str | None = None
    event: str | None = None
    """The columns that go with a target of counts, and with one of times."""

    @property
    def task(self) -> Task:
        """Of a target."""
        return "classification" if self.is_categorical else "regression" if self.event is None else "survival"

    @property
    def companion(self) -> "Column | None":
        """The column without which a target's values cannot be judged."""
        if self.event is not None:
            return Column(self.event, "boolean", (False, True))
        return None if self.exposure is None else Column(self.exposure)

    @property
    def is_categorical(self) -> bool:
        return self.levels is not None

    def check_codes(self, cells: Floats) -> None:
        """Kernels index arrays by a level's code, and test no bounds."""
        if self.levels is not None and np.count_nonzero(
            (cells < UNSEEN) | (np.minimum(np.floor(cells), len(self.levels) - 1) < cells)
        ):
            raise InputError(f"{self.name!r} holds a code that none of its levels has. Encode rows with as_data.")

    def show(self, cell: float) -> Label:
        """The user's value that an encoded cell, or a threshold, stands for."""
        if self.levels is not None:
            return self.levels[int(cell)]
        if self.type == "date":
            # Centuries from 1970, a float64 stands for up to 32 microseconds. Of those, the likeliest is shown.
            count, rounded = int(cell), round(int(cell), -3)
            moment = EPOCH + timedelta(microseconds=rounded if float(rounded) == count else count)
            moment = datetime.max if moment >= _LAST_FLOAT else moment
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
    exposure: Floats | None = None
    times: Floats | None = None
    """In survival these are the target. Then `y` is the event, and `exposure` comes from a tree's baseline hazard."""

    def __post_init__(self) -> None:
        n_rows = len(self.y)
        if self.y.ndim != 1 or self.values.shape != (n_rows, len(self.features)):
            raise InputError(
                f"Expected one target value for each row of {len(self.features)} features, "
                f"but the shapes are {self.values.shape} and {self.y.shape}."
            )
        if not n_rows:
            raise InputError(f"No row has a value of {self.target.name!r} and a weight above zero.")
        if not all(map(math.isfinite, extremes(self.y))):
            raise InputError(f"The target {self.target.name!r} has missing or infinite values. Leave those rows out.")
        if self.weights is not None and not (
            self.weights.shape == self.y.shape and all(0 < each < math.inf for each in extremes(self.weights))
        ):
            raise InputError("Give each row one finite weight above zero. Leave out the rows that have none.")
        if self.values.dtype != np.float64 or self.y.dtype != np.float64:
            raise InputError("Encoded rows and their target are arrays of float64. Encode rows with as_data.")
        if self.fold_keys is not None and self.fold_keys.shape != self.y.shape:
            raise InputError("Give each row one key of its fold. Encode rows with as_data.")
        self.target.check_codes(self.y)
        self._check_companions()
        for j, feature in enumerate(self.features):
            if feature.levels is not None:
                feature.check_codes(self.values[:, j])

    @property
    def span(self) -> float:
        """From the least of `y` to the greatest."""
        least, greatest = extremes(self.y)
        return float(greatest - least)

    @cached_property
    def n_levels(self) -> list[int]:
        """Of each feature; -1 where it is no category."""
        return [-1 if feature.levels is None else len(feature.levels) for feature in self.features]

    @cached_property
    def kinds(self) -> tuple[Mask, Mask]:
        """The features that are grown as categories, and those that are grown as dates. Ordered ones are neither."""
        return (
            np.array([feature.levels is not None and not feature.ordered for feature in self.features]),
            np.array([feature.type == "date" and not feature.ordered for feature in self.features]),
        )

    def _check_companions(self) -> None:
        name, exposure, event = self.target.name, self.target.exposure, self.target.event
        as_named = (self.times is None) == (event is None) and (event or (self.exposure is None) == (exposure is None))
        if not as_named or any(each is not None and each.shape != self.y.shape for each in (self.exposure, self.times)):
            raise InputError("Give each row the exposure or the time that the target names. Encode rows with as_data.")
        if self.exposure is not None and exposure:
            unfit = (self.exposure <= 0) | is_unusable(self.exposure)
            self.refuse_any(unfit, self.exposure, exposure, f"An exposure must be above zero, {USABLE}")
            # Beyond this, one row's held-out loss leaves no digits for those of the others.
            dwarfed = self.exposure < 1e-15 * self.exposure.max()
            self.refuse_any(dwarfed, self.exposure, exposure, "An exposure must be at least 1e-15 of the largest")
        if self.times is not None and event:
            self.refuse_any(self.times < 0, self.times, name, "A time runs from 0 up")
            self.refuse_any(is_unusable(self.times), self.times, name, f"A time must be 0, or {USABLE}")
            self.refuse_any((self.y != 0) & (self.y != 1), self.y, event, "An event is 1, or 0 if it was not seen")

    def refuse_any(self, wrong: Mask, cells: Floats, name: str, rule: str) -> None:
        """Name the first cell that breaks a rule, by its row in the user's table."""
        if wrong.any():
            at = int(wrong.argmax())
            row = 1 + (at if self.kept is None else int(np.flatnonzero(self.kept)[at]))
            raise InputError(f"{rule}, but {name!r} is {cells[at]:.15g} in row {row}. Correct it, or leave it out.")

    def check_encoded_as(self, features: tuple[Column, ...], target: Column) -> None:
        """Codes mean nothing to a tree that gave them to other levels. Further classes may follow the tree's own."""
        classes = self.target.levels and self.target.levels[: len(target.levels or ())]
        if self.features != features or classes != target.levels or self.target.companion != target.companion:
            raise InputError("These rows are encoded differently from the tree's. Use as_data(table, y, like=tree).")

    def take(self, rows: Ints) -> Self:
        """A copy of some rows."""
        arrays = {name: getattr(self, name) for name in ("values", "y", "weights", "fold_keys", "exposure", "times")}
        return replace(self, kept=None, **{name: array[rows] for name, array in arrays.items() if array is not None})
