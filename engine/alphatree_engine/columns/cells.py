"""What a cell stands for. Python exports carry a copy, so this imports only the standard library."""

from __future__ import annotations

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


def simplify(text: str) -> str:
    """What spellings have in common that differ only in case, spaces or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def by_simple_form(texts: Any) -> dict[str, str]:
    """Texts by their simple form, without those that share one."""
    groups: dict[str, list[str]] = {}
    for text in texts:
        groups.setdefault(simplify(text), []).append(text)
    return {simple: group[0] for simple, group in groups.items() if len(group) == 1}


def other_spellings(levels: Any) -> dict[str, str]:
    """The level that each simple text stands for. Two levels such as yes and no also answer to true and false."""
    alike = by_simple_form(levels)
    truths = {TRUTHS.get(simple): level for simple, level in alike.items()}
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
        return self.alike.get(simplify(text)) or self.alike.get(re.sub(r"\.0$", "", text), UNSEEN)
