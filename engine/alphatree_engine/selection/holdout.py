"""Part a table into training rows and test rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import compress
from typing import Annotated, Any, NamedTuple

import numpy as np
from annotated_types import Interval

from alphatree_engine.columns import signs
from alphatree_engine.columns.data import Spelling
from alphatree_engine.columns.plan import find_column
from alphatree_engine.columns.raw import as_table
from alphatree_engine.columns.series import Series
from alphatree_engine.columns.summary import Summary
from alphatree_engine.columns.survey import read_columns
from alphatree_engine.compute.arrays import Floats, Ints, Mask
from alphatree_engine.errors import InputError, quote
from alphatree_engine.settings.declaring import Count, checked, setting

_KEYS = "stratify", "group_column", "time_column"


@dataclass(frozen=True)
class Holdout:
    """Which rows to keep for a test. Name at most one column; with none, the table decides as it does for folds."""

    test_share: Annotated[float, Interval(gt=0, le=1)] = setting(0.25, "Test share", "The share of rows to test on.")
    stratify: str | None = setting(None, "Stratify", "A column whose values both sides get in the same proportions.")
    group_column: str | None = setting(None, "Groups", "A column whose equal values stay on one side.")
    time_column: str | None = setting(None, "Time", "A column of dates or numbers. The latest rows are the test.")
    independent_rows: bool = setting(False, "Independent rows", "Draw by lot, even if the table has times or groups.")
    seed: Count = setting(0, "Seed", "The same seed draws the same rows.")


class TrainAndTest(NamedTuple):
    train: Any
    test: Any


def split(
    table: Any, test_share: float | None = None, *, spelling: Spelling = Spelling(), **settings: Any
) -> TrainAndTest:
    """Two tables of the kind that was given, each with its rows in their order. The settings are those of `Holdout`."""
    raw = replace(as_table(table), given=spelling)
    named = [find_column(raw.columns, name, role) for role in _KEYS if (name := settings.get(role))]
    needed = named or ([] if settings.get("independent_rows") or raw.n_rows < signs.ENOUGH_ROWS else list(raw.columns))
    columns = {name: Summary.of(series) for name, series in read_columns(raw, dict.fromkeys(needed))[0].items()}
    is_test, _ = hold_out(columns, raw.n_rows, test_share=test_share, **settings)
    return TrainAndTest(_take(table, ~is_test), _take(table, is_test))


def hold_out(columns: Mapping[str, Summary], n_rows: int, **settings: Any) -> tuple[Mask, str]:
    """Which rows are for the test, and a sentence on how they were chosen."""
    asked = Holdout(**{name: checked(Holdout, name, value) for name, value in settings.items() if value is not None})
    keys = [(role, find_column(columns, name, role), "") for role in _KEYS if (name := getattr(asked, role))]
    if len(keys) > 1:
        raise InputError(f"Give {keys[0][0]} or {keys[1][0]}, not both.")
    if asked.test_share == 1 or n_rows < 2:
        raise InputError("No row would be left to train on. A split needs two rows, and a test_share below 1.")
    if not (keys or asked.independent_rows) and n_rows >= signs.ENOUGH_ROWS:
        undo = " The table chose that column. To draw by lot, set independent_rows to true."
        keys = [(*found[:2], undo)] if (found := signs.fold_keys(columns.values())) else []
    n_test, random = min(max(1, round(asked.test_share * n_rows)), n_rows - 1), np.random.default_rng(asked.seed)
    if not keys:
        return random.permutation(n_rows) < n_test, "The test rows were drawn by lot."
    ((role, name, undo),) = keys
    column, shown = columns[name], quote(name)
    if role == "stratify":
        return _stratified(_ranks(column.series), n_test, random), f"Both sides have the same shares of {shown}."
    if column.n_distinct < 2:
        raise InputError(f"The {role} {shown} needs at least two different values.")
    if role == "group_column":
        return _by_groups(_ranks(column.series), n_test, random), f"No value of {shown} is on both sides.{undo}"
    if column.type not in ("number", "date"):
        raise InputError(f"The time_column {shown} must hold dates or numbers, but it {column.flaw or 'does not'}.")
    timeless = f" The {column.n_missing} row(s) without one are for training." if column.n_missing else ""
    return _latest(column.series.values, n_test), f"The test rows are the latest by {shown}.{timeless}{undo}"


def _ranks(series: Series) -> Floats:
    """Numbers that sort as the cells do, however those were read."""
    return series.values if series.cells is None else series.spread(np.array(series.cells, object).argsort().argsort())


def _stratified(keys: Floats, n_test: int, random: np.random.Generator) -> Mask:
    """Shuffled rows are lined up by their keys and taken at even steps, so each value is within a row of its share."""
    shuffled, is_test = random.permutation(n_rows := len(keys)), np.zeros(len(keys), bool)
    places = (np.arange(n_test) * n_rows + random.integers(n_rows)) // n_test
    is_test[shuffled[keys[shuffled].argsort(kind="stable")[places]]] = True
    return is_test


def _by_groups(keys: Floats, n_test: int, random: np.random.Generator) -> Mask:
    """Groups are drawn while one can bring the test nearer to its size. A row with no key is a group of its own."""
    _, group_of, sizes = np.unique(keys, return_inverse=True, return_counts=True, equal_nan=False)
    left: Ints = random.permutation(len(sizes))
    chosen, lack = np.zeros(len(sizes), bool), n_test
    while len(left := left[sizes[left] < 2 * lack]):
        taken, left = np.split(left, [max(1, int(np.searchsorted(sizes[left].cumsum(), lack, "right")))])
        chosen[taken], lack = True, lack - int(sizes[taken].sum())
    if chosen.all() or not chosen.any():
        chosen[sizes.argmin()] ^= True
    return chosen[group_of]


def _latest(times: Floats, n_test: int) -> Mask:
    """The cut nearest to the size that parts no equal times."""
    distinct, counts = np.unique(times[~np.isnan(times)], return_counts=True)
    n_later = counts.sum() - counts.cumsum()[:-1]
    return np.asarray(times > distinct[np.abs(n_later - n_test).argmin()])


def _take(table: Any, rows: Mask) -> Any:
    if isinstance(table, Mapping):
        return {name: _take(column, rows) for name, column in table.items()}
    if isinstance(table, list | tuple | range):
        return list(compress(table, rows))
    return getattr(table, "iloc", table)[np.flatnonzero(rows)]
