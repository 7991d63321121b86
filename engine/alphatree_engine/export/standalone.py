"""The code that every Python export carries: all below this docstring is copied into it, above the tree's tables.

So it imports only the standard library, and avoids what only recent versions of Python have. The service
reads tables with the same words and the same `fold`, so that the two answer alike.
"""

from __future__ import annotations

import math
import re
import unicodedata
from datetime import datetime, timedelta, timezone
from typing import Any

MISSING_MARKS = {
    *("", "na", "n/a", "n.a.", "n.a", "<na>", "nan", "-nan", "nat", "null", "(null)", "none", "nil", "\\n"),
    *("?", "-", "--", "–", "—", ".", "..", "missing", "(blank)"),
    *("#n/a", "#na", "#nv", "#div/0!", "#value!", "#wert!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"),
}
TRUTHS = {
    **dict.fromkeys(("true", "yes", "wahr", "vrai", "verdadero", "t", "y"), True),
    **dict.fromkeys(("false", "no", "falsch", "faux", "falso", "f", "n"), False),
}
UNSEEN = object()
CLASS_TIE = 1e-9


def fold(text: str) -> str:
    """What spellings have in common that differ only in case, spaces or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def by_fold(texts: Any) -> dict[str, str]:
    """Texts by their folded form, without those that share one."""
    groups: dict[str, list[str]] = {}
    for text in texts:
        groups.setdefault(fold(text), []).append(text)
    return {folded: group[0] for folded, group in groups.items() if len(group) == 1}


def other_spellings(levels: Any) -> dict[str, str]:
    """The level that each folded text stands for. Two levels such as yes and no also answer to true and false."""
    alike = by_fold(levels)
    truths = {TRUTHS.get(folded): level for folded, level in alike.items()}
    if len(levels) == 2 and truths.keys() == {False, True}:
        return {word: truths[truth] for word, truth in TRUTHS.items()}
    return alike


def microseconds(value: Any) -> float:
    """An ISO date, a date or a datetime as microseconds since 1970. A time without a zone is in UTC."""
    moment = datetime.fromisoformat(str(value).replace("Z", "+00:00"))
    since = moment.replace(tzinfo=moment.tzinfo or timezone(timedelta())) - datetime.fromisoformat(
        "1970-01-01T00:00+00:00"
    )
    return float(since // timedelta(microseconds=1))


class Feature:
    """Reads a cell as the value that splits test: a number, a level, UNSEEN, or None if it is missing."""

    def __init__(self, kind: str, levels: Any = None) -> None:
        self.kind = kind
        self.levels = {microseconds(each) if kind == "date" else each: each for each in levels or ()}
        self.is_category = levels is not None
        self.alike = other_spellings(levels) if kind == "text" else {}

    def read(self, cell: Any) -> Any:
        # Only NaN, NaT and pandas' NA are not plainly equal to themselves.
        if cell is None or str(cell == cell) != "True":
            return None
        text = re.sub("[\0\x1a\ufeff\u200b]", "", str(cell)).replace("\xa0", " ").replace("\r\n", "\n")
        text = unicodedata.normalize("NFC", text).strip()
        if self.kind == "text":
            return self.levels[cell] if cell in self.levels else self._level(text) if text else None
        if text.lower() in MISSING_MARKS:
            return None
        if self.kind == "date":
            value = microseconds(text)
        elif self.kind == "boolean":
            value = TRUTHS[text.lower()] if text.lower() in TRUTHS else {0.0: False, 1.0: True}[float(text)]
        else:
            value = float(text == "True" if text in ("True", "False") else text)
        return self.levels.get(value, UNSEEN) if self.is_category else value

    def _level(self, text: str) -> Any:
        if text in self.levels:
            return text
        return self.alike.get(fold(text)) or self.alike.get(re.sub(r"\.0$", "", text), UNSEEN)


class Tree:
    """A node is (weight, value), or (weight, value, splits, children, the child for missing values).

    A split is (feature, threshold, the child up to it, the child above it) or (feature, {level: child}). Splits after
    the first are surrogates. With no child for missing values, such a row is spread over all of them by weight.
    """

    def __init__(self, features: Any, unused: Any, classes: Any, costs: Any, unseen_stops: bool, nodes: Any) -> None:
        self.features, self.names = features, {*features, *unused}
        self.classes, self.costs, self.unseen_stops, self.nodes = classes, costs, unseen_stops, nodes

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

    def decide(self, shares: list[float]) -> Any:
        """The class of least expected cost, which is the likeliest one without costs; the first of a tie."""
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
            key = by_fold(each for each in row if isinstance(each, str) and each not in self.names).get(fold(name))
            if key is None or fold(name) not in by_fold(self.names.difference(row)):
                raise ValueError(f"The row lacks {name!r}. If it is unknown, give None.")
        feature = self.features[name]
        try:
            return feature.read(row[key])
        except (KeyError, TypeError, ValueError):
            raise ValueError(f"{name!r} takes a plain {feature.kind} value, not {row[key]!r}.") from None
