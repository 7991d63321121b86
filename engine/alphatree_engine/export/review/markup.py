"""HTML in which every plain string is text."""

import re
from collections.abc import Iterable, Sequence

from alphatree_engine.explain.wording import brief, percent
from alphatree_engine.export.pictures.drawing import escape

_LONGEST_TEXT = 400
ABSENT = "–"


class Html(str):
    """Markup, which is not escaped again."""


def tag(name: str, *children: str, kind: str = "") -> Html:
    inner = "".join(each if isinstance(each, Html) else escape(each) for each in children)
    return Html(f'<{name} class="{kind}">{inner}</{name}>' if kind else f"<{name}>{inner}</{name}>")


def section(title: str, *children: str, kind: str = "") -> Html:
    return Html(tag("section", tag("h2", title), *children, kind=kind) + "\n")


def note(*sentences: str) -> Html:
    return tag("p", " ".join(filter(None, sentences)), kind="note")


def figure(picture: str, caption: str) -> Html:
    return tag("figure", Html(picture), tag("figcaption", caption))


def grid(header: Sequence[str], rows: Iterable[Sequence[str]], kind: str = "") -> Html:
    """A table. The column of a heading that starts with # holds figures."""
    kinds = ["figure" * name.startswith("#") for name in header]

    def line(name: str, cells: Iterable[str]) -> Html:
        return tag("tr", *(tag(name, cell, kind=kind) for cell, kind in zip(cells, kinds, strict=True)))

    head = line("th", (name.removeprefix("#") for name in header))
    return tag("table", tag("thead", head), tag("tbody", *(line("td", row) for row in rows)), kind=kind)


def pairs(facts: Iterable[tuple[str, str]], kind: str = "facts") -> Html:
    return tag("dl", *(tag("div", tag("dt", name), tag("dd", value)) for name, value in facts), kind=kind)


def cut_short(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…"


def number(value: float | None, digits: int = 4) -> str:
    return ABSENT if value is None else brief(value, digits).replace("-", "−")


def score(value: float | None) -> str:
    """One that lies near 0 to 1."""
    return ABSENT if value is None else f"{value:.3f}".replace("-", "−") if abs(value) < 1000 else number(value)


def share(value: float | None) -> str:
    """Always with one decimal, so that a column lines up."""
    return ABSENT if value is None else re.sub(r"^(\d+)%", r"\1.0%", percent(value))
