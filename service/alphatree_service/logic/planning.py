"""Check a request for a tree and fill in its defaults, so that what is queued can be expected to succeed."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import asdict, replace

from pydantic import ByteSize

from alphatree_engine import Params, Size, estimate_memory, resolve
from alphatree_engine.columns.plan import find_column, plan_training
from alphatree_engine.errors import Remedy
from alphatree_engine.selection.sampling import is_sampled
from alphatree_engine.settings.constraints import constrained
from alphatree_engine.settings.defaults import for_planning
from alphatree_engine.settings.params import ROLES
from alphatree_engine.training.job import check_request, table_warnings
from alphatree_engine.training.memory import count_spread
from alphatree_service.config import Config
from alphatree_service.database.rows import TreeRow, new_id
from alphatree_service.errors import Problem
from alphatree_service.logic import datasets
from alphatree_service.logic.store import Store
from alphatree_service.logic.tree_data import training_data, validation_data
from alphatree_service.schemas.trees import TreeRequest, TreeSettings

LIGHT_ROWS = 200_000
FEWEST_OFFERED = 100


def is_light(store: Store, request: TreeRequest) -> bool:
    """Whether `plan_tree` is quick enough for the server's own process."""
    needs_features = request.given("validation_dataset_id", "monotone", "ordered", "forced")
    return not needs_features and datasets.get(store, request.dataset_id).info["n_rows"] <= LIGHT_ROWS


def plan_tree(store: Store, request: TreeRequest) -> TreeRow:
    """The tree's row, not yet stored."""
    config, table = store.config, datasets.open_table(store, request.dataset_id)
    asked = request.given()
    plan = plan_training(columns := table.summaries(), request.target, **request.given(*ROLES), **for_planning(asked))
    if (n_classes := plan.count_classes(columns)) > config.max_classes:
        remedy = "Choose another target, merge its classes or, if it is a quantity, use regression."
        raise Problem(422, f"{plan.target!r} has {n_classes:,} classes; the limit is {config.max_classes:,}. {remedy}")

    # The defaults depend on the target and the weights alone, so only the features that settings name are loaded.
    named = {find_column(plan.features, name, "features") for name in (*constrained(asked), *(request.ordered or ()))}
    targets = table.encode(replace(plan, features=[name for name in plan.features if name in named]))
    given = request.given(*TreeSettings.model_fields) | {"task": plan.task}
    if plan.fold_column and targets.fold_keys is not None:
        given["folds"] = int(targets.fold_keys.max()) + 1
    elif request.validation_dataset_id is not None:
        given["folds"] = 0
    target, n_rows, scored = targets.target, len(targets.y), request.validation_dataset_id is not None
    params = resolve(targets, scored, **given)
    needs_features = scored or (params.forced and params.missing == "surrogate")
    check_request(targets, replace(params, forced=None) if needs_features else params, scored)
    if params.folds > config.max_folds:
        raise Problem(422, f"{params.folds:,} folds are more than the limit of {config.max_folds:,}. Use fewer.")
    info, categorical = {column.name: column for column in table.info.columns}, set(plan.categorical)
    n_spread = count_spread(
        (info[name].n_distinct * (name in categorical), info[name].n_missing) for name in plan.features
    )
    n_levels = max((info[name].n_distinct for name in categorical), default=0)
    n_ordered = max(map(len, plan.ordered.values()), default=0)
    n_roles = sum(each is not None for each in (targets.weights, targets.fold_keys, target.companion))
    size = Size(n_rows, len(plan.features), n_classes, n_spread, n_levels, n_ordered, n_roles)
    memory = _check_memory(config, size, params, lambda: resolve(targets, scored, **given | {"max_rows": 2}))
    if is_sampled(targets, params):
        plan = replace(plan, levels={each.name: (each.type, each.levels) for each in targets.features if each.levels})

    tree = TreeRow(
        id=new_id("tree"),
        name=request.name,
        request=asked,
        dataset_id=request.dataset_id,
        validation_dataset_id=request.validation_dataset_id,
        plan=asdict(plan),
        params=asdict(params),
        spelling=asdict(table.info.spelling),
        classes=None if target.levels is None else list(target.levels),
        n_rows=min(n_rows, params.max_rows or n_rows),
        memory=memory,
        n_rows_left_out=table.info.n_rows - n_rows,
        warnings=list(targets.warnings),
    )
    if needs_features:
        data, held_id = training_data(store, tree, "planning"), request.validation_dataset_id
        validation = None if held_id is None else validation_data(store, tree, held_id, data.features, target)
        check_request(data, params, True, validation)
        tree.warnings = table_warnings(targets, validation)
    return tree


def _check_memory(config: Config, size: Size, params: Params, if_sampled: Callable[[], Params]) -> int:
    limit, need = int(config.job_memory), estimate_memory(size, params)
    if need <= limit:
        return need
    sampled = replace(if_sampled(), folds=params.folds)

    def most(below: int, job: Callable[[int], tuple[Size, Params]]) -> int:
        return bisect_right(range(1, below), limit, key=lambda count: estimate_memory(*job(count)))

    drawn = most(size.n_rows, lambda count: (size, replace(sampled, max_rows=count)))
    drawn -= drawn % 10 ** max(0, len(str(drawn)) - 2)
    rows = most(size.n_rows, lambda count: (size.with_rows(count), params))
    features = most(size.n_features, lambda count: (size._replace(n_features=count), params))
    fixes = [{"max_rows": drawn}] if drawn >= max(size.n_classes, FEWEST_OFFERED) else []
    fitting = [f"{count:,} {unit}" for count, unit in ((0 if fixes else rows, "rows"), (features, "features")) if count]
    ways = [f"set max_rows to {drawn}, which grows it on a sample"] * len(fixes)
    ways += [f"use at most {' or '.join(fitting)}"] * bool(fitting)
    words = ", or ".join([*ways, "raise ALPHATREE_JOB_MEMORY."])
    raise Problem(
        413,
        f"This tree needs about {ByteSize(need).human_readable(separator=' ')} of memory, "
        f"and a job may use {ByteSize(limit).human_readable(separator=' ')}.",
        Remedy("needs_memory", words[0].upper() + words[1:], fixes),
    )
