"""The code that every Python export carries: all below this docstring is copied into it, above the tree's tables.

So it imports only the standard library and `cells`, which is copied too, and avoids what only recent Pythons have.
"""

from __future__ import annotations

import math
from typing import Any

from alphatree_engine.columns.cells import by_simple_form, simplify

CLASS_TIE = 1e-9


class Tree:
    """A node is (weight, value), or (weight, value, splits, children, the child for missing values).

    A split is (feature, threshold, the child up to it, the child above it) or (feature, {level: child}). Splits after
    the first are surrogates. With no child for missing values, such a row is spread over all of them by weight.
    """

    def __init__(
        self,
        features: Any,
        unused: Any,
        classes: Any,
        costs: Any,
        unseen_stops: bool,
        nodes: Any,
        threshold: Any,
        margins: Any,
    ) -> None:
        self.features, self.names = features, {*features, *unused}
        self.classes, self.costs, self.unseen_stops, self.nodes = classes, costs, unseen_stops, nodes
        self.threshold, self.margins = threshold, margins

    def answer(self, row: Any) -> list[float]:
        """The probability of each class, or the predicted number alone in a list."""
        cells = {name: self._cell(row, name) for name in self.features}
        mixed, visits = [0.0] * len(self.nodes[0][1]), [(0, 1.0)]
        for at, share in visits:
            weight, value, *fork = self.nodes[at]
            children = self._children(cells, *fork) if fork else []
            if len(children) == 1:
                visits.append((children[0], share))
            elif children:
                visits += [(child, share * (self.nodes[child][0] / weight)) for child in children]
            else:
                mixed = [total + share * each for total, each in zip(mixed, value)]  # noqa: B905
        return mixed

    def bounds(self, row: Any) -> dict[str, float]:
        """The predicted number, less and plus the margin of the last node that the row reaches whole."""
        cells, at = {name: self._cell(row, name) for name in self.features}, 0
        while len(self.nodes[at]) > 2:
            children = self._children(cells, *self.nodes[at][2:])
            if len(children) != 1:
                break
            at = children[0]
        value = self.answer(row)[0]
        return {"lower": value - self.margins[at], "upper": value + self.margins[at]}

    def decide(self, shares: list[float]) -> Any:
        """The class of least expected cost, which is the likeliest one without costs; the first of a tie."""
        if self.threshold is not None:
            return self.classes[shares[1] >= self.threshold]
        best, least = 0, math.inf
        for k in range(len(shares)):
            if self.costs:
                cost = 0.0
                for true, share in enumerate(shares):
                    cost += share * self.costs[true][k]
                if cost < least * (1 - CLASS_TIE):
                    best, least = k, cost
            elif shares[k] > shares[best] * (1 + CLASS_TIE):
                best = k
        return self.classes[best]

    def _children(self, cells: dict[str, Any], splits: Any, children: list[int], missing: int | None) -> list[int]:
        for name, test, *sides in splits:
            value = cells[name]
            if value is None:
                continue
            if sides:
                return [sides[value > test]]
            if value in test:
                return [test[value]]
            if self.unseen_stops:
                return []
        return children if missing is None else [missing]

    def _cell(self, row: Any, name: str) -> Any:
        key: Any = name
        if name not in row:
            key = by_simple_form(each for each in row if isinstance(each, str) and each not in self.names).get(
                simplify(name)
            )
            if key is None or simplify(name) not in by_simple_form(self.names.difference(row)):
                raise ValueError(f"The row lacks {name!r}. If it is unknown, give None.")
        feature = self.features[name]
        try:
            return feature.read(row[key])
        except (KeyError, TypeError, ValueError):
            raise ValueError(f"{name!r} takes a {feature.kind} value that leaves no doubt, not {row[key]!r}.") from None
