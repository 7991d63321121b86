"""The rule that leads to a node, with the tests on each feature merged into one: 30 < age ≤ 45."""

import math
from typing import Any, NamedTuple

from alphatree_engine.columns.data import UNSEEN, Column
from alphatree_engine.compute.arrays import Floats
from alphatree_engine.explain.wording import term
from alphatree_engine.model.pruned import Model
from alphatree_engine.tree.forks import Fork, fork_at
from alphatree_engine.tree.structure import Tree

ALWAYS = "always"
"""The rule of the root."""

_SHORT_LIST = 8


class Clause(NamedTuple):
    """The values of one feature that pass every test on a path."""

    above: float | None = None
    up_to: float = math.inf
    levels: frozenset[int] = frozenset()
    all_but: bool = True
    """Whether `levels` are the ones that fail, which keeps a clause short when a feature has thousands."""
    missing: bool = True
    text: str = ""
    """In words, leaving out missing values; empty if no known value passes."""


Rule = dict[int, Clause]


class RuleBook:
    """Works out the rules of the nodes asked for and of their ancestors, each once."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._rules: dict[int, Rule] = {0: {}}
        self._names: dict[int, str] = {}

    def rule(self, place: int) -> Rule:
        unknown, parents, at = [], self.tree.nodes["parent"], place
        while at not in self._rules:
            at = parents.item(at)
            unknown.append(at)
        for parent in reversed(unknown):
            fork, rule = fork_at(self.tree, parent), self._rules[parent]
            feature = fork.splits[0].feature
            for branch, child in enumerate(fork.children):
                self._rules[child] = {**rule, feature: self._narrow(rule.get(feature, Clause()), fork, branch)}
        return self._rules[place]

    def name(self, feature: int) -> str:
        if feature not in self._names:
            self._names[feature] = term(self.tree.features[feature].name)
        return self._names[feature]

    def words(self, feature: int, clause: Clause, otherwise: str | None) -> str:
        """A clause, with the other way to pass it, if any, such as "missing"."""
        if not clause.text:
            return f"{self.name(feature)} is {otherwise or 'missing'}"
        return f"({clause.text} or {otherwise})" if otherwise else clause.text

    def _narrow(self, clause: Clause, fork: Fork, branch: int) -> Clause:
        above, up_to, levels, all_but, missing, _ = clause
        split = fork.splits[0]
        takes_rest = branch == fork.missing and len(fork.splits) == 1
        name, column = self.name(split.feature), self.tree.features[split.feature]
        if not split.groups:
            if branch == 0:
                up_to = min(up_to, split.threshold)
            else:
                above = split.threshold if above is None else max(above, split.threshold)
            text = _interval(name, column, above, up_to)
        else:
            if takes_rest and not self.tree.multiway:
                others = frozenset(split.groups[1 - branch])
                levels = levels | others if all_but else levels - others
            else:
                own = frozenset(split.groups[branch])
                levels, all_but = own - levels if all_but else own & levels, False
            text = _membership(name, column, levels, all_but)
        return Clause(above, up_to, levels, all_but, missing and takes_rest, text)


def _interval(name: str, column: Column, above: float | None, up_to: float) -> str:
    if above is None:
        return f"{name} is known" if up_to == math.inf else f"{name} ≤ {term(column.show(up_to))}"
    if above >= up_to:
        return ""
    low = term(column.show(above))
    return f"{name} > {low}" if up_to == math.inf else f"{low} < {name} ≤ {term(column.show(up_to))}"


def _membership(name: str, column: Column, levels: frozenset[int], all_but: bool) -> str:
    n_levels = len(column.levels or ())
    if all_but and n_levels - len(levels) <= max(_SHORT_LIST, len(levels)):
        levels, all_but = frozenset(range(n_levels)) - levels, False
    shown = [term(column.show(code)) for code in sorted(levels)]
    if len(shown) == 1:
        return f"{name} {'≠' if all_but else '='} {shown[0]}"
    return f"{name} {'not in' if all_but else 'in'} {{{', '.join(shown)}}}" if shown else ""


def explain(model: Model, table: Any) -> list[dict[str, Any]]:
    """`explanations` for the rows of a matrix, a data frame or a dict of columns."""
    return explanations(model, model.binder.encode(table))


def explanations(model: Model, values: Floats) -> list[dict[str, Any]]:
    """For each encoded row, the id of the node that answers it and the rule that it met on the way there.

    A rule speaks of a missing value or an unseen level only where that is how this row passed.
    """
    result = model.answer(values)
    rules = RuleBook(result.tree)
    # A step of the sequence answers from the grown tree, in which its leaves may have children.
    stops_early = (model.cut < result.tree.nodes["collapse_alpha"][result.places]).tolist()
    texts: dict[tuple[Any, ...], str] = {}
    found = []
    for row, (place, leaf) in enumerate(zip(result.places.tolist(), result.leaves.tolist(), strict=True)):
        rule = rules.rule(place)
        exceptions = [_exception(clause, values.item(row, feature)) for feature, clause in rule.items()]
        ending = _ending(rules, place, values[row]) if stops_early[row] else None
        if (key := (place, ending, *exceptions)) not in texts:
            parts = [rules.words(*each, otherwise) for each, otherwise in zip(rule.items(), exceptions, strict=True)]
            texts[key] = " AND ".join([*parts, ending] if ending else parts) or ALWAYS
        found.append({"leaf": leaf, "rule": texts[key]})
    return found


def _ending(rules: RuleBook, place: int, row: Floats) -> str:
    """Why a row goes no further than an inner node."""
    feature = fork_at(rules.tree, place).splits[0].feature
    is_missing = math.isnan(row[feature])
    outcome = "the branches below are mixed" if is_missing or not rules.tree.multiway else "this node answers"
    return f"{rules.name(feature)} is {'missing' if is_missing else 'unseen here'}, so {outcome}"


def _exception(clause: Clause, value: float) -> str | None:
    if math.isnan(value):
        return "missing"
    is_category = bool(clause.levels) or not clause.all_but
    return "unseen" if is_category and (value == UNSEEN or (value in clause.levels) == clause.all_but) else None
