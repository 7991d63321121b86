"""The splits that one feature offers at one node, each as a line of the split table."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from alphatree_engine.columns.data import Data
from alphatree_engine.compute.arrays import Floats, Records
from alphatree_engine.compute.entries import RANK
from alphatree_engine.compute.kernel import kernel
from alphatree_engine.explain.figures import Stretches, figures, measure_rows
from alphatree_engine.growth.categories import EXHAUSTIVE_LEVELS
from alphatree_engine.growth.grow import grow, lower_thresholds
from alphatree_engine.growth.order import sort_columns
from alphatree_engine.growth.recipe import goal_of
from alphatree_engine.growth.thresholds import between
from alphatree_engine.model.listing import Condition, split_conditions
from alphatree_engine.objectives.sample import Goal, Ledger
from alphatree_engine.settings.constraints import directions
from alphatree_engine.settings.params import Params
from alphatree_engine.tree.structure import SPREAD, Tree

_RULES: tuple[tuple[str | None, dict[str, Any]], ...] = (
    (None, {}),
    ("It would break the order that a monotone feature asks for.", {"monotone": None}),
    ("A branch would have too few rows.", {"min_samples_leaf": 1}),
    (
        "Under C4.5's guards a branch is too small, or the gain does not pay for choosing a threshold.",
        {"guards": False},
    ),
    ("It gains nothing.", {"algorithm": "cart"}),
)
"""What rules a split out, with the settings that lift the rule."""


class Trial(NamedTuple):
    threshold: float
    levels: list[tuple[int, int]]
    n_branches: int
    missing: int
    """The branch of the missing rows, or SPREAD if they are left out of the score."""

    @classmethod
    def made_at(cls, tree: Tree, place: int, params: Params) -> Self:
        node = tree.nodes[place]
        _, _, first, n_levels, threshold, _ = tree.arrays.splits[node["first_split"]].tolist()
        missing = int(node["missing"]) if params.missing == "learn" else SPREAD
        return cls(threshold, tree.arrays.levels[first : first + n_levels].tolist(), int(node["n_children"]), missing)


class Verdict(NamedTuple):
    """A feature's best split, if it has any."""

    split: Trial | None
    ruled_out: str | None
    """Why growth would not make it."""
    saving: float = 0.0
    """In weight × impurity, as growth counts it."""


class NodeColumn:
    """One feature among the rows of one node. `values` are the distinct known ones, which start at `starts`."""

    def __init__(self, data: Data, index: int, params: Params, rows: Records, training: Records) -> None:
        self.feature, self.params, self.rows, self.training = data.features[index], params, rows, training
        self.data = replace(data, values=np.ascontiguousarray(data.values[:, index])[:, None], features=(self.feature,))
        self.direction = int(directions(params, data.features)[index]) if params.monotone else 0
        own = self.data.take(rows["source"])
        self.order, self.cells = sort_columns(own, 1), own.values[:, 0]
        cells = own.values[self.order[0] & ~RANK, 0]
        self.n_known = int(np.searchsorted(cells, np.nan))
        self.values, self.starts = np.unique(cells[: self.n_known], return_index=True)
        self.has_missing = self.n_known < len(rows)

    def best_split(self, bounds: tuple[float, float] = (-np.inf, np.inf)) -> Verdict:
        """What growth finds for this feature alone, or else what it finds once some of its rules are lifted."""
        monotone: Any = self.params.monotone and {self.feature.name: self.direction}
        params = replace(self.params, max_depth=1, min_gain=0.0, min_samples_split=2, monotone=monotone, forced=None)
        for why, lifted in _RULES:
            if why and all(getattr(params, name) == value for name, value in lifted.items()):
                continue
            params = replace(params, **lifted)
            within = (-np.inf, np.inf) if params.monotone is None else bounds
            stump = grow(self.data, params, self.rows.copy(), self.order.copy(), training=self.training, bounds=within)
            if len(stump.nodes) > 1:
                return Verdict(Trial.made_at(stump, 0, params), why, float(stump.arrays.splits["importance"][0]))
            if len(self.values) + self.has_missing < 2:
                return Verdict(None, "It has one value in this node.")
        return Verdict(None, "No split of it can lower this node's risk.")

    def every_split(self) -> tuple[int, Callable[[int], Trial]]:
        """How many splits there are, and a function that gives each."""
        learns = self.params.missing == "learn" and self.has_missing
        sides = (1, 0) if learns else (SPREAD,)
        n_values = len(self.values)
        is_grouped = self.feature.is_categorical and not self.feature.ordered
        if is_grouped and self.params.categorical_splits == "one_vs_rest" and n_values > 1:
            codes = [int(code) for code in self.values]

            def one_against_rest(i: int) -> Trial:
                place, side = divmod(i, len(sides))
                levels = [(code, int(place < n_values and code != codes[place])) for code in codes]
                return Trial(np.inf, levels, 2, sides[side])

            return len(sides) * n_values + learns, one_against_rest
        if is_grouped:
            splits = list(self._groupings(sides))
            return len(splits), splits.__getitem__
        thresholds = np.full(n_values, np.inf)
        _midpoints(self.values, self.feature.type == "date" and not self.feature.ordered, thresholds)
        if self.params.thresholds == "observed":
            thresholds[:-1] = lower_thresholds(thresholds[:-1], self.data.values[self.training["source"], 0])

        def at_threshold(i: int) -> Trial:
            threshold, codes = float(thresholds[i // len(sides)]), range(len(self.feature.levels or ()))
            return Trial(threshold, [(code, int(code > threshold)) for code in codes], 2, sides[i % len(sides)])

        return max(0, len(sides) * (n_values - 1) + learns), at_threshold

    def _groupings(self, sides: tuple[int, ...]) -> Iterator[Trial]:
        codes, kind = [int(code) for code in self.values], self.params.categorical_splits
        if kind == "subset" and len(codes) <= EXHAUSTIVE_LEVELS:
            for subset in range(2, 1 << len(codes), 2):
                levels = [(code, subset >> place & 1) for place, code in enumerate(codes)]
                yield from (Trial(np.inf, levels, 2, side) for side in sides)
        elif kind == "multiway" and len(codes) > 1:
            yield Trial(np.inf, [(code, branch) for branch, code in enumerate(codes)], len(codes), SPREAD)
        elif kind == "subset":
            # The subsets of so many levels are too many to list.
            yield from filter(None, [self.best_split().split])
            return
        if codes and len(sides) == 2:
            yield Trial(np.inf, [(code, 0) for code in codes], 2, 1)

    def conditions(self, split: Trial) -> list[Condition]:
        conditions = split_conditions(self.feature, split.threshold, split.levels, split.n_branches)
        if split.missing != SPREAD and self.has_missing:
            conditions[split.missing]["missing"] = True
        return conditions

    def lines(self, splits: Sequence[Trial | None], chosen: list[Condition] | None) -> list[dict[str, Any]]:
        goal, lines = goal_of(self.params, self.data.target, self.data.exposure), []
        measures = self._counted if self.params.objective.ranked else self._tallied
        for split, measured in zip(splits, measures(goal, splits), strict=True):
            conditions = self.conditions(split) if split else []
            first = {"feature": self.feature.name, "chosen": conditions == chosen, "condition": [*conditions, None][0]}
            lines.append(first | figures(measured, conditions) | {"forced": _as_forced(conditions, self.params)})
        return lines

    def _tallied(self, goal: Goal, splits: Sequence[Trial | None]) -> Iterator[Floats]:
        """The column is tallied once, in as few stretches as tell these splits apart."""
        firsts = np.arange(len(self.values))
        if not self.feature.is_categorical:
            cuts = np.searchsorted(self.values, [-np.inf, *(split.threshold for split in splits if split)], "right")
            firsts = np.unique(cuts[cuts < len(self.values)])
        bounds, n_values = (
            np.append(self.starts[firsts], [self.n_known, len(self.rows)]),
            len(self.data.target.levels or "."),
        )
        ledger = Ledger.room_for(len(self.rows), n_values, self.params.objective.amounts_per_row)
        stretches = Stretches(goal, ledger, self.rows, self.order[0], bounds)
        values, known, missing = self.values[firsts], stretches.tallies[:-1], stretches.tallies[-1]
        below = np.cumsum(np.vstack([np.zeros_like(missing), known]), axis=0)
        for split in splits:
            yield stretches.measures(_parts(split, values, known, below, missing) if split else stretches.whole[None])

    def _counted(self, goal: Goal, splits: Sequence[Trial | None]) -> Iterator[Floats]:
        """For a ranked objective, each split takes a pass over the rows."""
        ranking = np.argsort(self.rows["y"], kind="stable")
        rows, cells = self.rows[ranking], self.cells[ranking]
        whole, is_missing = measure_rows(goal, rows, slice(None)), np.isnan(cells)
        known = measure_rows(goal, rows, ~is_missing)
        for split in splits:
            if split is None:
                yield np.array([whole] * 3)
                continue
            second = [code for code, branch in split.levels if branch]
            branches = np.where(
                is_missing, split.missing, np.isin(cells, second) if split.levels else cells > split.threshold
            )
            sides = [measure_rows(goal, rows, branches == branch) for branch in (0, 1)]
            yield np.array([whole, known if split.missing == SPREAD else whole, *sides])


def _as_forced(conditions: list[Condition], params: Params) -> dict[str, Any] | None:
    """The value of `forced` that makes this split."""
    if not conditions:
        return None
    first = conditions[0]
    if "values" not in first:
        return {"feature": first["feature"], "threshold": first.get("value", "known")}
    each_alone = params.categorical_splits == "multiway" and all(len(each["values"]) == 1 for each in conditions)
    return {"feature": first["feature"]} | ({} if each_alone else {"levels": first["values"]})


def _parts(split: Trial, values: Floats, known: Floats, below: Floats, missing: Floats) -> Floats:
    """The tally of each branch, from those of the stretches that start at `values`, and their running sums."""
    parts = np.zeros((split.n_branches, len(missing)))
    if split.levels:
        codes, branches = np.array(split.levels).T
        held = np.isin(codes, values)  # A distilled tree lists the levels of its made-up rows too.
        codes, branches = codes[held], branches[held]
        np.add.at(parts, branches, known[np.searchsorted(values, codes)])
    else:
        parts[0] = below[np.searchsorted(values, split.threshold, "right")]
        parts[1] = below[-1] - parts[0]
    if split.missing != SPREAD:
        parts[split.missing] += missing
    return parts


@kernel
def _midpoints(values: Floats, is_date: bool, out: Floats) -> None:
    for i in range(len(values) - 1):
        out[i] = between(values[i], values[i + 1], is_date)
