"""Values and figures as people read them."""

import json
import math
import re

from alphatree_engine.columns.data import Label

_PUNCTUATED = re.compile(r'[,{}"]|^\s|\s$|^$| AND | THEN | or missing')


def plain(value: Label) -> str:
    """A value in full: a number keeps every digit that it needs to be read back."""
    if isinstance(value, bool):
        return str(value).lower()
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def term(value: Label) -> str:
    """A name or value within a rule: in quotes if it could be taken for the rule's own words, and on one line."""
    text = plain(value)
    if not text.isprintable():
        return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in json.dumps(text, ensure_ascii=False))
    return json.dumps(text, ensure_ascii=False) if _PUNCTUATED.search(text) else text


def brief(number: float, digits: int = 4) -> str:
    """A figure to a few significant digits, though never rounded to tens or hundreds."""
    if 10 ** (digits - 1) <= abs(number) < 1e15:
        return f"{number:,.0f}"
    figure, _, exponent = f"{number:.{digits}g}".partition("e")
    return f"{figure}e{int(exponent)}" if exponent else figure


def within(number: float, spread: float) -> str:
    """A figure among others that differ by `spread`, with the digits that it takes to tell them apart."""
    shared = math.log10(abs(number)) - math.log10(spread) if number and 0 < spread < math.inf else 0
    return brief(number, min(4 + max(0, math.floor(shared)), 15))


def count(number: float, noun: str, plural: str = "") -> str:
    """Such as "1 row", or "12.5 rows"."""
    return f"{brief(number)} {noun if math.isclose(number, 1) else plural or noun + 's'}"


def percent(share: float) -> str:
    """A share that reads 0% or 100% only when it is."""
    text = f"{share:.1%}".replace(".0%", "%")
    return "<0.1%" if text == "0%" and share > 0 else ">99.9%" if text == "100%" and share < 1 - 1e-12 else text
