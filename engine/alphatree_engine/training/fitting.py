"""Training on a user's own table."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Number
from typing import Any, Literal, NamedTuple, overload

import numpy as np

from alphatree_engine.columns.data import Column, Data, Spelling
from alphatree_engine.columns.frames import as_data
from alphatree_engine.columns.raw import as_table
from alphatree_engine.errors import InputError
from alphatree_engine.model.fitted import Fit
from alphatree_engine.settings.declaring import checked, declared
from alphatree_engine.settings.defaults import (
    check_one_way_to_score,
    for_planning,
    resolve,
)
from alphatree_engine.settings.params import ROLES, Params, Roles
from alphatree_engine.training.job import check_request, table_warnings, train


class Job(NamedTuple):
    """What `train` is to be given."""

    data: Data
    params: Params
    folds: Iterable[Any] | None
    validation: Data | None

    def run(self, threads: int | None) -> Fit:
        return train(self.data, self.params, folds=self.folds, validation=self.validation, threads=threads)


class DryRun(NamedTuple):
    """What `fit` would grow a tree with. The fields are those of a `Fit`."""

    params: Params
    features: tuple[Column, ...]
    ignored: list[dict[str, str]]
    warnings: list[str]


@overload
def fit(table: Any, y: Any, *, dry_run: Literal[True], **options: Any) -> DryRun: ...
@overload
def fit(table: Any, y: Any, *, threads: int | None = None, **options: Any) -> Fit: ...
def fit(table: Any, y: Any, *, threads: int | None = None, dry_run: bool = False, **options: Any) -> Fit | DryRun:
    """Train on a matrix, a data frame or a dict of columns. The options are those of `plan_job`."""
    data, params, folds, validation = job = plan_job(table, y, **options)
    if not dry_run:
        return job.run(threads)
    check_request(data, params, folds is not None or validation is not None, validation)
    return DryRun(params, data.features, list(data.ignored), table_warnings(data, validation))


def plan_job(
    table: Any,
    y: Any,
    *,
    names: Iterable[str] | None = None,
    weights: Any = None,
    groups: Any = None,
    validation: Any = None,
    spelling: Spelling = Spelling(),
    **settings: Any,
) -> Job:
    """Encode a table and resolve its settings, which are the fields of `Params` and `Roles`.

    `folds` may also be pairs of training and held-out rows. `groups` has a label for each row, and keeps those of one
    label in one fold. `validation` is a table and its target, then if need be its weights, then its exposure or events.
    """
    asked = {**settings, "validation": validation, "groups": groups}
    check_one_way_to_score(asked)
    roles = {name: value for name in ROLES if (value := settings.get(name)) is not None}
    settings = {name: value for name, value in settings.items() if name not in declared(Roles)}
    own = None if isinstance(settings.get("folds"), Number | str | None) else settings.pop("folds")
    roles |= {"ordered": checked(Roles, "ordered", roles.get("ordered")), **for_planning(asked)}
    data = as_data(table, y, names=names, weights=weights, spelling=spelling, **roles)
    if groups is not None:
        data = replace(data, fold_keys=_group_keys(groups, data), fold_role="group_column", fold_name=None)
    if isinstance(validation, tuple | list) and len(validation) in (2, 3, 4):
        validation = _validation_data(data, roles.get("weight"), *validation)
    elif not isinstance(validation, Data | None):
        raise InputError("Give validation as a pair of a table and its target.")
    return Job(data, resolve(data, own is not None or validation is not None, **settings), own, validation)


def _validation_data(
    like: Data, weight: str | None, table: Any, y: Any, weights: Any = None, companion: Any = None
) -> Data:
    """Without weights of their own, the rows take those of the weight column, if they have it."""
    has_column = weights is None and weight is not None and weight in as_table(table).columns
    beside = {"event" if like.target.event else "exposure": companion}
    return as_data(table, y, weights=weights, weight=weight if has_column else None, like=like, **beside)


def _group_keys(groups: Any, data: Data) -> Any:
    n_rows = len(data.y if data.kept is None else data.kept)
    if np.shape(groups) != (n_rows,):
        raise InputError(f"Expected one group for each of {n_rows} rows, but the shape is {np.shape(groups)}.")
    keys = as_data({"groups": groups}, np.zeros(n_rows), task="regression", categorical=["groups"]).values[:, 0]
    return keys if data.kept is None else keys[data.kept]
