"""The engine's one exception."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Data or settings that cannot be used. The message names the cause and the remedy."""


def suggest(name: object, known: Iterable[object]) -> str:
    """A sentence that offers the closest of the `known` names, or lists the first few."""
    names = [str(each) for each in known]
    if close := difflib.get_close_matches(str(name), names, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from {', '.join(map(repr, names[:12]))}{', …' if len(names) > 12 else ''}."


def quote(cell: object) -> str:
    """A user's cell, short enough for a message."""
    text = str(cell)
    return repr(text if len(text) <= 60 else text[:60] + "…")
