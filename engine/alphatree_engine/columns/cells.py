"""What one cell stands for. Python exports carry a copy, so this imports only the standard library."""

from __future__ import annotations

import contextlib
import functools
import math
import re
import unicodedata
from datetime import date, datetime, timedelta, timezone
from typing import Any

MISSING_MARKS = {
    *("", "na", "n/a", "n.a.", "n.a", "<na>", "nan", "-nan", "nat", "null", "(null)", "none", "nil", "\\n"),
    *("?", "-", "--", "–", "—", ".", "..", "missing", "(blank)", *("*" * n for n in range(1, 9))),
    *("#n/a", "#na", "#nv", "#div/0!", "#value!", "#wert!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"),
}
TRUTHS = {
    **dict.fromkeys(("true", "yes", "wahr", "vrai", "verdadero", "t", "y"), True),
    **dict.fromkeys(("false", "no", "falsch", "faux", "falso", "f", "n"), False),
}
UNSEEN = object()
DECIMAL_MARKS, DATE_ORDERS = (".", ","), ("dmy", "mdy", "ymd")
LONGEST_EXACT = 2**53
"""Above this, a float64 no longer tells whole numbers apart."""
FIRST_DATE, LAST_DATE = -719_162 * 86_400_000_000, 2_932_897 * 86_400_000_000 - 32
"""The first and the last float64 of the years 1 to 9999, which ISO dates can show."""

_EPOCH = datetime.fromisoformat("1970-01-01T00:00+00:00")
_WIDE = "０１２３４５６７８９．，－＋％／：（）＄￥　\u202f\u2009"
_TO_ASCII = str.maketrans(_WIDE + "−–’", unicodedata.normalize("NFKC", _WIDE) + "--'")
UNIT = re.compile(r"(?:(?:us|r|a|c|hk|nz)?\$|[€£¥₹₩₽₺₪฿元円%]|usd|eur|gbp|chf|cny|jpy|kr\.?|zł)")
_DIGITS = re.compile(r"[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?(?:e[+-]?[0-9]+)?")
_SIGN = r"(?:[$€£¥₹₩₽₺₪฿]|(?:us|r|a|c|hk|nz)\$|(?:usd|eur|gbp|chf|cny|jpy) )"
_AMOUNT = rf"(?:{_SIGN} *)?{_DIGITS.pattern}(?: *{UNIT.pattern})?"
_NUMBER = re.compile(
    rf"(?:\+ ?)?{_AMOUNT}|(- ?{_AMOUNT}|{_SIGN} *-{_DIGITS.pattern}|{_AMOUNT}-|{_SIGN}? *\({_AMOUNT}\))"
)
_INFINITE = {sign + word: float(sign + "inf") for sign in ("", "+", "-") for word in ("inf", "infinity", "∞")}
_POINTED = re.compile(
    r"(?:[0-9]*|[1-9][0-9]{0,2}(?:(?:[,' ][0-9]{3})+|(?:,[0-9]{2})+,[0-9]{3}))(?:\.[0-9]*)?(?:e[+-]?[0-9]+)?"
)
_SWAP_MARKS = str.maketrans(".,", ",.")
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:length]: -i for i, name in enumerate(_MONTH_NAMES.split(), 1) for length in (3, 4, 9)}
"""Negative, so that a named month cannot pass for a day or a year."""
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?([0-9]{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?([-/. 年]) ?"
    r"([0-9]{1,4}|[a-z]{3,9})(?:st|nd|rd|th|月)?(?:(?:[-/.,月] ?| )([0-9]{1,4})日?)?"
    r"(?:(?:t|,? +)([01]?[0-9]|2[0-3]):([0-5][0-9])(?::([0-5][0-9])(?:\.([0-9]+))?)?"
    r" ?([ap]m)? ?(?:z|utc|gmt)?(?:([+-])([0-9]{2}):?([0-9]{2})?)?)?"
)


def spell(cell: Any) -> str:
    """A cell of any type as a CSV file would hold it, without what nobody can see. A missing one is empty."""
    if not isinstance(cell, str):
        # Only NaN, NaT and pandas' NA are not plainly equal to themselves.
        if cell is None or str(cell == cell) != "True":
            return ""
        cell = cell.total_seconds() if isinstance(cell, timedelta) else cell
        text = cell.isoformat() if isinstance(cell, datetime) else str(cell)
        return text.lower() if text in ("True", "False") else re.sub(r"(\.0|T00:00:00)$", "", text)
    if not (cell.isascii() and cell.isprintable()):
        cell = re.sub("[\0\x1a\ufeff\u200b]", "", cell).replace("\xa0", " ").replace("\r\n", "\n")
        cell = unicodedata.normalize("NFC", cell)
    return str(cell.strip())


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
    """The level that each simple text stands for.

    Yes and no also answer to true and false and, where they are the only levels, to 1, 0 and every such word.
    """
    alike = by_simple_form(levels)
    # Release 0.1 took Weka's quotes for a part of the level.
    alike = {**{text[1:-1]: alike[text] for text in alike if re.fullmatch("'.+'", text)}, **alike}
    words = {simple for simple in alike if simple in TRUTHS}
    truths = {TRUTHS[word]: alike[word] for word in words}
    if len(levels) == len(truths) == 2:
        return {word: truths[truth] for word, truth in {**TRUTHS, "1": True, "0": False}.items()}
    if words <= {"yes", "no"} or words <= {"y", "n"}:
        return {**{str(truth).lower(): level for truth, level in truths.items()}, **alike}
    return alike


def narrow(text: str) -> str:
    """Lower case with ASCII digits and signs, which the readings below take. Prose is none of them, and is spared."""
    return "…" if len(text) > 80 else text.lower() if text.isascii() else text.lower().translate(_TO_ASCII)


def truth(text: str) -> float:
    """1 or 0, or NaN."""
    value = float(TRUTHS[text]) if text in TRUTHS else numbers(text)[0]
    return value if value in (0, 1) else math.nan


def numbers(text: str) -> tuple[float, float]:
    """The value under each of DECIMAL_MARKS, or NaN. A percentage is a fraction, as it is in a workbook."""
    if text.isascii() and text.isdigit():
        return float(text), float(text)
    found = None if "/" in text or ":" in text else _NUMBER.fullmatch(text)
    digits = found and _DIGITS.search(text)
    if not (found and digits) or ("%" in text and "e" in text):
        return _INFINITE.get(text, math.nan), _INFINITE.get(text, math.nan)
    # Moving the exponent is exact, where dividing by 100 would round a second time.
    sign, shift = "-" if found[1] else "", "e-2" if "%" in text else ""
    return _pointed(sign, digits[0], shift), _pointed(sign, digits[0].translate(_SWAP_MARKS), shift)


def _pointed(sign: str, digits: str, shift: str) -> float:
    if not _POINTED.fullmatch(digits):
        return math.nan
    return float(sign + digits.replace(",", "").replace("'", "").replace(" ", "") + shift)


def is_code(text: str) -> bool:
    """Whether digits would lose something as a number: leading zeros, or their last places."""
    return bool(
        re.fullmatch("0[0-9]+", text) or (re.fullmatch("-?[0-9]{16,}", text) and abs(int(text)) > LONGEST_EXACT)
    )


def usual_mark(text: str) -> str | None:
    """A point is the decimal mark where nothing speaks against it, as a comma or a euro does."""
    return "." if re.search("[$£¥]", text) or not re.search("[,€]", text) else None


def dates(text: str) -> list[float]:
    """Microseconds since 1970 in UTC under each of DATE_ORDERS, or NaN. What leaves no doubt reads alike under all."""
    found = _DATE.fullmatch(f"{text[:4]}-{text[4:6]}-{text[6:]}" if len(text) == 8 and text.isdigit() else text)
    if not found:
        return [math.nan] * 3
    a, gap, b, c, hour, minute, second, fraction, half, sign, zone_hour, zone_minute = found.groups("")
    clock = 0
    if hour:
        minutes = 60 * (int(hour) % 12 + 12 * (half == "pm") if half else int(hour)) + int(minute)
        minutes -= int(sign + "1") * (60 * int(zone_hour) + int(zone_minute or 0)) if sign else 0
        clock = (60 * minutes + int(second or 0)) * 10**6 + int(fraction[:6].ljust(6, "0"))
    moments = [day + clock for day in _midnights(a, gap, b, c)]
    return [float(min(each, LAST_DATE)) if FIRST_DATE <= each < LAST_DATE + 32 else math.nan for each in moments]


@functools.lru_cache(maxsize=2**14)
def _midnights(a: str, gap: str, b: str, c: str) -> list[float]:
    first, second, third = (int(part) if part.isdigit() else _MONTHS.get(part, 0) for part in (a, b, c))
    named, year_leads, dotted = min(first, second) < 0, len(a) == 4 and first > 0, gap == "."
    # What merely resembles a date: 1.2.10, 2024.10, 1/2, May 12, 10 11 12, 1-2-3.
    if c:
        valid = year_leads or len(c) == 4 or (len(c) == 2 and (not dotted or len(a) == len(b) == 2))
    elif year_leads:
        valid = not dotted and (len(b) == 2 or named or gap == "年")
    else:
        valid = not dotted and len(b) == 4 and (named or len(a) == 2)
    midnights = [math.nan] * 3
    for i, order in enumerate(DATE_ORDERS if valid and (named or gap != " ") else ()):
        if year_leads or (order == "ymd" and len(c) == 2 and first > 0):
            year, month, day = first, second, third if c else 1
        elif not c:
            year, month, day = second, first, 1
        elif first < 0 or (order == "mdy" and second > (12 if dotted else 0)):  # With dots, the day leads if it can.
            year, month, day = third, first, second
        else:
            year, month, day = third, second, first
        year += (2000 if year < 69 else 1900) if len(c) == 2 and not year_leads else 0
        with contextlib.suppress(ValueError):
            midnights[i] = (date(year, abs(month), day) - _EPOCH.date()).days * 86_400_000_000
    return midnights


def microseconds(value: Any) -> float:
    """An ISO date, a date or a datetime as microseconds since 1970. A time without a zone is in UTC."""
    moment = datetime.fromisoformat(str(value).replace("Z", "+00:00"))
    since = moment.replace(tzinfo=moment.tzinfo or timezone(timedelta())) - _EPOCH
    return float(min(since // timedelta(microseconds=1), LAST_DATE))


def missing_cells(kind: str | None, missing: Any) -> set[Any]:
    """The texts that a table's own markers make missing, and the values that they stand for in a column of a type."""
    cells = {*missing, *(f"{marker}.0" for marker in missing)}
    for marker in missing if kind in ("number", "date") else ():
        with contextlib.suppress(ValueError):
            cells.add(float(marker) if kind == "number" else microseconds(marker))
    return cells


class Feature:
    """Reads a cell as the value that splits test: a number, a level, UNSEEN, or None if it is missing.

    `missing`, `decimal` and `date_order` are the spelling of the training table. A cell that cannot be read, or can
    be read in two ways, raises ValueError.
    """

    def __init__(
        self,
        kind: str,
        levels: Any = None,
        missing: Any = (),
        decimal: str | None = None,
        date_order: str | None = None,
    ) -> None:
        self.kind, self.decimal, self.date_order = kind, decimal, date_order
        self.levels = {microseconds(each) if kind == "date" else each: each for each in levels or ()}
        self.is_category = levels is not None
        self.missing = missing_cells(kind, missing)

    @functools.cached_property
    def alike(self) -> dict[str, str]:
        return other_spellings(self.levels)

    def read(self, cell: Any) -> Any:
        if isinstance(cell, (list, dict, bytes)):
            raise ValueError(cell)
        text = spell(cell)
        if text in self.missing:
            return None
        if self.kind == "text":
            return cell if isinstance(cell, str) and cell in self.levels else self._level(text) if text else None
        text = narrow(text)
        if text in MISSING_MARKS:
            return None
        value = self._value(text, isinstance(cell, str))
        if value in self.missing:
            return None
        return self.levels.get(value, UNSEEN) if self.is_category else value

    def _level(self, text: str) -> Any:
        """Other programs retype text on the way: yes becomes true, and 7 becomes 7.0."""
        if text in self.levels:
            return text
        return self.alike.get(simplify(text)) or self.alike.get(re.sub(r"^(-?[0-9]+)\.0$", r"\1", text), UNSEEN)

    def _value(self, text: str, is_text: bool) -> float:
        if self.kind == "date":
            readings, ways = dict(zip(DATE_ORDERS, dates(text))), {self.date_order}  # noqa: B905
            del readings["mdy" if self.date_order == "ymd" else "ymd"]
        elif self.kind == "boolean" or (text in TRUTHS and not is_text):
            readings, ways = {".": truth(text)}, set()
        elif self.is_category and re.fullmatch("-?[0-9]+", text):
            return int(text)
        else:
            readings = dict(zip(DECIMAL_MARKS, numbers(text)))  # noqa: B905
            ways = {self.decimal, usual_mark(text)} if is_text else {"."}
        fits = {way: value for way, value in readings.items() if value == value}
        values = {fits[way] for way in ways if way in fits} or set(fits.values())
        if len(values) != 1:
            raise ValueError(text)
        return values.pop()
