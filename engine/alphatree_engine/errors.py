"""The engine's one exception."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple


class Remedy(NamedTuple):
    """What to do about an error, in a form that a program can act on."""

    code: str
    """Names the kind of error."""
    words: str = ""
    """The message's end, which speaks of settings and routes. A form shows its own controls instead."""
    fixes: Sequence[Mapping[str, Any]] = ()
    """Settings, of which any one set settles it. A list is to be added to what was given."""

    def after(self, cause: str) -> str:
        return f"{cause} {self.words}" if self.words else cause


class InputError(ValueError):
    """Data or settings that cannot be used. The message names the cause and the remedy."""

    def __init__(self, cause: str, remedy: Remedy | None = None) -> None:
        super().__init__(remedy.after(cause) if remedy else cause)
        self.cause, self.remedy = cause, remedy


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
