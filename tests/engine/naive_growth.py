"""A slow, obvious twin of growth: at each node, list every split that the definitions allow, and score it afresh.

Nothing says which of two equally good subsets of one category wins, so the twin checks the engine's choice at each
node and then follows it. The rows of a node are a dict from row number to fraction.
"""

import itertools
import math
from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal

from pytest import approx  # noqa: PT013

from tests.engine import naive_trees


@dataclass
class Split:
    feature: str
    parts: list
    """The rows of each branch, without those that are left out of the score."""
    threshold: object = None
    due: bool = True
    """Whether the search must try it. Where levels are ordered, only the cuts of that order are."""
    gain: float = 0.0


def entropy_sum(weights):
    return sum(weight * math.log2(sum(weights) / weight) for weight in weights if weight > 0)


def count(rows):
    return sum(rows.values()) + 1e-6


def joined(parts):
    return {i: fraction for part in parts for i, fraction in part.items()}


def divide(case, weights, node, rows, multiway):
    """The rows of each child. Those that no test places are spread in the shares of the others' weights."""
    shares = {i: naive_trees.shares(node, case.rows[i], multiway) for i in rows}
    placed = [{i: rows[i] for i in rows if shares[i] and shares[i][b]} for b in range(len(node["children"]))]
    sizes = [sum(weights[i] * fraction for i, fraction in part.items()) for part in placed]
    return [
        part | {i: rows[i] * size / sum(sizes) for i in rows if shares[i] is None}
        for part, size in zip(placed, sizes, strict=True)
    ]


class Twin:
    def __init__(self, case, params):
        self.case, self.params, self.features = case, params, list(case.rows[0])
        self.weights = naive_trees.weighted(case, naive_trees.class_factors(case))
        self.classes = sorted(set(case.y)) if params.task == "classification" else None
        self.multiway = params.algorithm != "cart"
        self.importance = Counter()
        self.all_rows = dict.fromkeys(range(len(case.y)), 1.0)
        self.observed = {name: {row[name] for row in case.rows} - {None} for name in self.features}

    def weight(self, rows):
        return sum(self.weights[i] * fraction for i, fraction in rows.items())

    def value(self, rows):
        y, total = self.case.y, self.weight(rows)
        if self.classes is None:
            return [sum(self.weights[i] * rows[i] * y[i] for i in rows) / total]
        return [sum(self.weights[i] * rows[i] for i in rows if y[i] == each) / total for each in self.classes]

    def spread(self, rows):
        """Weight × impurity."""
        value = self.value(rows)
        if self.classes is None:
            return sum(self.weights[i] * rows[i] * (self.case.y[i] - value[0]) ** 2 for i in rows)
        impurity = entropy_sum(value) if self.params.criterion == "entropy" else 1 - sum(p * p for p in value)
        return self.weight(rows) * impurity

    def groups(self, rows, feature):
        """The rows of each known value, in order, and the rows that have none."""
        cells = {i: self.case.rows[i][feature] for i in rows}
        known = sorted({cell for cell in cells.values() if cell is not None})
        by_value = {value: {i: rows[i] for i in rows if cells[i] == value} for value in [*known, None]}
        return by_value, by_value.pop(None)

    def threshold(self, feature, low, high):
        if isinstance(low, date):
            middle = low + timedelta((high - low).days // 2)
        else:
            digits = 14 - Decimal(max(abs(low), abs(high))).adjusted()
            middle = round((low + high) / 2, digits)
        if self.params.thresholds == "midpoint":
            return middle
        return max(value for value in self.observed[feature] if value <= middle)

    def every_split(self, rows, feature):
        """Lowest threshold first."""
        groups, missing = self.groups(rows, feature)
        values, parts = list(groups), list(groups.values())
        learns = missing and self.params.missing == "learn"
        if not values:
            return
        if isinstance(values[0], str) and self.multiway:
            yield Split(feature, parts)
        elif isinstance(values[0], str) and self.params.categorical_splits == "subset":
            yield from self.subsets(feature, [*parts, missing] if learns else parts)
        else:
            for k in range(len(parts)):
                if isinstance(values[0], str):
                    left, right, threshold = parts[k], joined(parts[:k] + parts[k + 1 :]), None
                else:
                    left, right = joined(parts[: k + 1]), joined(parts[k + 1 :])
                    threshold = self.threshold(feature, *values[k : k + 2]) if right else None
                for sides in [[left, right | missing], [left | missing, right]] if learns else [[left, right]]:
                    if right:
                        yield Split(feature, sides, threshold)
            if learns:
                yield Split(feature, [joined(parts), missing])

    def subsets(self, feature, parts):
        """With a binding leaf minimum, ordering two-class or regression levels need not find the best subset."""
        all_due = len(self.classes or ()) > 2 or min(map(count, parts)) >= self.params.min_samples_leaf
        for sides in itertools.product([0, 1], repeat=len(parts) - 1):
            halves = [[part for part, side in zip(parts, (0, *sides), strict=True) if side == b] for b in (0, 1)]
            if halves[1]:
                a, b = ([self.value(part)[0] for part in half] for half in halves)
                is_cut = max(a) < min(b) - 1e-9 or max(b) < min(a) - 1e-9
                yield Split(feature, list(map(joined, halves)), due=all_due or is_cut)

    def admissible(self, rows, feature):
        splits = []
        for split in self.every_split(rows, feature):
            least, scored = self.params.min_samples_leaf, joined(split.parts)
            if self.params.guards and split.threshold is not None:
                least = max(least, min(25, 0.1 * sum(scored.values()) / len(self.classes)))
            if sum(count(part) >= least for part in split.parts) >= 2:
                split.gain = (self.spread(scored) - sum(map(self.spread, split.parts))) / self.weight(rows)
                splits.append(split)
        return splits

    def split_info(self, rows, split):
        left_out = self.weight({i: rows[i] for i in rows.keys() - joined(split.parts).keys()})
        return entropy_sum([*map(self.weight, split.parts), left_out]) / self.weight(rows)

    def winners(self, rows, depth):
        """The splits that may be chosen, with None if the node may stay a leaf."""
        params = self.params
        pure = len({self.case.y[i] for i in rows}) == 1
        if pure or depth == params.max_depth or count(rows) < params.min_samples_split:
            return [None]
        by_feature = [self.admissible(rows, feature) for feature in self.features]
        if params.algorithm == "c45":
            return [self.highest_ratio(rows, by_feature)]
        tie = 1e-10 * self.spread(rows) / self.weight(rows) + 1e-12
        least = max(params.min_gain - tie, tie if self.multiway else -tie)
        splits = [split for own in by_feature for split in own if split.gain >= least]
        due = [split for split in splits if split.due]
        if not due:
            return [None, *splits]
        most = max(split.gain for split in due)
        first = next(split for split in due if split.gain >= most - tie)
        same_place = [s for s in due if (s.feature, s.threshold) == (first.feature, first.threshold)]
        return [split for split in same_place + [s for s in splits if not s.due] if split.gain >= most - tie]

    def highest_ratio(self, rows, by_feature):
        guards, bests = self.params.guards, []
        tie = 1e-6 if guards else 1e-10
        for splits in filter(None, by_feature):
            best = splits[0]
            for split in splits:
                best = split if split.gain > best.gain + tie else best
            gain = best.gain
            if guards and best.threshold is not None:
                gain -= math.log2(len(splits)) / sum(rows.values())
            if gain > tie or (guards and best.threshold is None):
                bests.append((gain, best))
        if guards:
            usual = [feature for feature in self.features if not self.has_many_levels(feature)] or self.features
            gains = [gain for gain, split in bests if split.feature in usual]
            bests = [each for each in bests if gains and each[0] >= sum(gains) / len(gains) - 0.001]
        highest, chosen = 0.0, None
        for gain, split in bests:
            if gain > tie and (ratio := gain / self.split_info(rows, split)) > highest + tie:
                highest, chosen = ratio, split
        return chosen if highest >= self.params.min_gain else None

    def has_many_levels(self, feature):
        values = list(self.observed[feature])
        return isinstance(values[0], str) and len(values) >= 0.3 * len(self.all_rows)

    def surrogates(self, rows, split):
        """The best five, each as its adjusted agreement, feature, and threshold or levels that go left."""
        left, right = split.parts
        sizes, found = sorted(map(self.weight, split.parts)), []

        def among(side, part):
            return self.weight({i: rows[i] for i in part if i in side})

        for feature in self.features:
            groups, _ = self.groups(rows, feature)
            values, parts, tried = list(groups), list(groups.values()), []
            if feature == split.feature or len(values) < 2:
                continue
            if isinstance(values[0], str):
                leads = {value: among(left, part) - among(right, part) for value, part in groups.items()}
                voted = [value for value in values if groups[value].keys() & (left | right).keys()]
                overall = round(sum(leads.values()), 9)
                go_left = [value for value in voted if (round(leads[value], 9) or overall) > 0]
                tried.append((sum(max(among(left, part), among(right, part)) for part in parts), go_left))
            else:
                for k in range(1, len(values)):
                    low, high = joined(parts[:k]), joined(parts[k:])
                    if min(len(side.keys() & (left | right).keys()) for side in (low, high)) >= 2:
                        threshold = self.threshold(feature, values[k - 1], values[k])
                        tried.append((among(left, low) + among(right, high), ("<=", threshold)))
                        tried.append((among(left, high) + among(right, low), (">", threshold)))
            agreed, test = max(tried, key=lambda each: round(each[0], 9), default=(0, None))
            if agreed > sizes[1] + 1e-9:
                found.append(((agreed - sizes[1]) / sizes[0], feature, test))
        return sorted(found, key=lambda each: -round(each[0], 9))[:5]

    def check(self, node, rows=None, depth=0):
        """Assert that a node, and all below it, is what the definitions give for these rows."""
        rows = rows or self.all_rows
        node["rows"] = rows
        self.check_counts(node, rows)
        winners = self.winners(rows, depth)
        if not node["children"]:
            assert None in winners, f"node {node['id']} is a leaf, but should split as {winners}"
            return
        tests = [child["condition"] for child in node["children"]]
        children = divide(self.case, self.weights, node, rows, self.multiway)
        _, missing = self.groups(rows, tests[0]["feature"])
        learnt = missing and self.params.missing == "learn"
        scored = [{i: part[i] for i in part if learnt or i not in missing} for part in children]
        threshold = naive_trees.threshold_of(tests[0]) if "value" in tests[0] else None
        same = [
            split
            for split in filter(None, winners)
            if (split.feature, split.threshold) == (tests[0]["feature"], threshold)
            and split.parts in (scored, scored[::-1])
        ]
        assert same, f"node {node['id']} splits as {tests}, but should as one of {winners}"
        split = Split(same[0].feature, scored, gain=same[0].gain)

        marked = [b for b, test in enumerate(tests) if test.get("missing")]
        if self.params.missing == "fractional":
            assert marked == []
        elif not learnt:
            assert marked == [int(self.weight(scored[1]) > self.weight(scored[0]) + 1e-9)]
        surrogates = self.surrogates(rows, split) if self.params.missing == "surrogate" else []
        listed = [
            (test["feature"], (test["op"], naive_trees.threshold_of(test)) if "value" in test else test.get("values"))
            for test, _ in node.get("surrogates", ())
        ]
        assert listed == [(feature, test) for _, feature, test in surrogates], f"surrogates of node {node['id']}"
        for agreement, feature, _ in [(1, split.feature, None), *surrogates]:
            self.importance[feature] += agreement * split.gain * self.weight(rows)
        for child, own in zip(node["children"], children, strict=True):
            self.check(child, own, depth + 1)

    def check_counts(self, node, rows):
        weight, value, risk = self.weight(rows), self.value(rows), self.spread(rows)
        expected = [weight, sum(rows.values()), risk / weight, *value]
        assert [node["n"], node["n_rows"], node["impurity"], *naive_trees.value_of(node)] == approx(expected, abs=1e-9)
        if self.classes:
            costs = self.params.loss_matrix
            assert node["prediction"] == naive_trees.label(value, self.classes, costs)
            if self.params.risk == "error":
                mistakes = (naive_trees.cost(costs, self.case.y[i], node["prediction"]) for i in rows)
                risk = sum(self.weights[i] * rows[i] * cost for i, cost in zip(rows, mistakes, strict=True))
        assert node["risk"] == approx(risk, abs=1e-9)
