"""The rule that leads to a node, with the tests on each feature merged into one: 30 < age ≤ 45."""

import math
from typing import NamedTuple

from alphatree_engine.columns.data import Column
from alphatree_engine.explain.wording import term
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
            text = interval(name, column, above, up_to)
        else:
            if takes_rest and not self.tree.multiway:
                others = frozenset(split.groups[1 - branch])
                levels = levels | others if all_but else levels - others
            else:
                own = frozenset(split.groups[branch])
                levels, all_but = own - levels if all_but else own & levels, False
            text = _membership(name, column, levels, all_but)
        return Clause(above, up_to, levels, all_but, missing and takes_rest, text)


def interval(name: str, column: Column, above: float | None, up_to: float) -> str:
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
