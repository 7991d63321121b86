"""The report's small charts. Their styles are in the report's own sheet."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Self

from alphatree_engine.explain.wording import percent
from alphatree_engine.export.pictures.drawing import escape, label, text_width
from alphatree_engine.export.review.markup import Html, number

_WIDTH, _HEIGHT, _TOP, _BOTTOM, _RIGHT = 340, 250, 10, 208, 322
_STRIP = 120
_FARTHEST = 1e300
"""A figure past this is drawn at the edge, since the length of its axis could overflow."""

Point = tuple[float, float]


class Scale(NamedTuple):
    """An axis, from its first tick to its last."""

    ticks: list[float]
    word: Callable[[float], str]

    @classmethod
    def around(cls, values: Iterable[float | None], is_share: bool = False) -> Self:
        known = [each for each in values if each is not None and abs(each) < _FARTHEST]
        low, high = min(known, default=0.0), max(known, default=1.0)
        span = span if (span := max(high - low, 1e-9 * abs(high))) > 1 / _FARTHEST else 1.0
        unit = 10.0 ** math.floor(math.log10(span / 5))
        stride = next(unit * factor for factor in (1, 2, 5, 10, 20) if span / (unit * factor) <= 5.001)
        first = math.floor(low / stride + 1e-9)
        ticks = [stride * i for i in range(first, max(math.ceil(high / stride - 1e-9), first + 1) + 1)]
        digits = 2 + math.ceil(math.log10(max(map(abs, ticks)) / stride))
        return cls(ticks, percent if is_share else lambda tick: number(tick, max(digits, 4)))

    def place(self, value: float, start: float, end: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return start + (end - start) * min(max(share, 0), 1)


SHARES = Scale.around([0, 1], is_share=True)


class Chart:
    def __init__(self, x_title: str, x: Scale, y_title: str, y: Scale) -> None:
        self._title, self._x, self._y = f"{y_title} against {x_title.lower()}", x, y
        self._left = 28 + max(text_width(y.word(tick), 10) for tick in y.ticks)
        turned = f'<g transform="translate(12 {(_TOP + _BOTTOM) / 2}) rotate(-90)">{label(0, 0, y_title)}</g>'
        self._parts = [turned, label((self._left + _RIGHT) / 2, _HEIGHT - 6, x_title)]
        for tick in y.ticks:
            self.line([(x.ticks[0], tick), (x.ticks[-1], tick)], "grid")
            self._parts.append(label(self._left - 6, self._at(x.ticks[0], tick)[1] + 3, y.word(tick), "tick", "end"))
        is_crowded = sum(text_width(x.word(tick), 10) + 8 for tick in x.ticks) > _RIGHT - self._left
        for tick in x.ticks[:: 1 + is_crowded]:
            self.line([(tick, y.ticks[0]), (tick, y.ticks[-1])], "grid")
            self._parts.append(label(self._at(tick, y.ticks[0])[0], _BOTTOM + 15, x.word(tick), "tick"))

    def _at(self, x: float, y: float) -> Point:
        return self._x.place(x, self._left, _RIGHT), self._y.place(y, _BOTTOM, _TOP)

    def line(self, points: Iterable[Point], kind: str = "line") -> Self:
        path = "L".join("{:.1f} {:.1f}".format(*self._at(*point)) for point in points)
        self._parts.append(f'<path class="{kind}" d="M{path}"/>')
        return self

    def dot(self, point: Point, kind: str = "dot") -> Self:
        self._parts.append('<circle class="{}" cx="{:.1f}" cy="{:.1f}" r="3.5"/>'.format(kind, *self._at(*point)))
        return self

    def svg(self) -> str:
        return _picture("chart", _WIDTH, _HEIGHT, self._title, self._parts)


def agreement(groups: Sequence[dict[str, Any]], what: str, is_share: bool) -> str:
    """What was observed in some groups, with its interval, against what was expected."""
    ends = ("expected", "observed", *(("low", "high") if is_share else ()))
    scale = Scale.around([*[0.0] * is_share, *(group[key] for group in groups for key in ends)], is_share)
    chart = Chart(f"Expected {what}", scale, f"Observed {what}", scale)
    chart.line([(scale.ticks[0],) * 2, (scale.ticks[-1],) * 2], "ideal")
    for group in groups:
        if group["low"] is not None:
            chart.line([(group["expected"], group["low"]), (group["expected"], group["high"])], "range")
    for group in groups:
        if group["observed"] is not None:
            chart.dot((group["expected"], group["observed"]), "dot off" if is_off(group) else "dot")
    return chart.svg()


def is_off(group: dict[str, Any]) -> bool:
    return group["low"] is not None and not group["low"] <= group["expected"] <= group["high"]


def strip(group: dict[str, Any], scale: Scale) -> Html:
    """One group's interval, as a cell of a table."""
    known = (key for key in ("expected", "observed", "low", "high") if group[key] is not None)
    x = {key: scale.place(group[key], 4, _STRIP - 4) for key in known}
    parts = [f'<path class="grid" d="M4 7H{_STRIP - 4}"/>']
    if "low" in x:
        parts.append(f'<path class="range" d="M{x["low"]:.1f} 7H{x["high"]:.1f}"/>')
    if "observed" in x:
        parts.append(f'<circle class="dot{" off" * is_off(group)}" cx="{x["observed"]:.1f}" cy="7" r="3.5"/>')
    parts.append(f'<path class="mark" d="M{x["expected"]:.1f} 0v14"/>')
    return Html(_picture("strip", _STRIP, 14, "Observed beside expected", parts))


def bar(share: float) -> Html:
    return Html(_picture("strip", _STRIP, 9, percent(share), [f'<rect width="{share * _STRIP:.1f}" height="9"/>']))


def _picture(kind: str, width: int, height: int, title: str, parts: list[str]) -> str:
    opening = f'<svg class="{kind}" viewBox="0 0 {width} {height}" role="img" aria-label="{escape(title)}">'
    return "".join([opening, *parts, "</svg>"])
