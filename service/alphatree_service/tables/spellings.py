"""What a piece of text can stand for: a missing value, a boolean, a number or a date."""

import unicodedata
from functools import cached_property

import numpy as np
import polars as pl

from alphatree_engine.columns.cells import MISSING_MARKS, TRUTHS
from alphatree_engine.columns.data import DAY, SECOND
from alphatree_engine.compute.arrays import Floats, Mask
from alphatree_service.tables.options import DateOrder, DecimalMark

MARKERS = sorted(MISSING_MARKS)
BOOLEANS = {word: float(truth) for word, truth in TRUTHS.items()}
LONGEST_EXACT = 2**53
"""Above this, a float64 no longer tells whole numbers apart."""
FIRST_DATE, LAST_DATE = -719_162 * DAY, 2_932_897 * DAY - SECOND
"""The years 1 to 9999, which ISO dates can show."""

_UNSEEN_MARKS = {"\xa0": " ", "\r\n": "\n", **dict.fromkeys("\0\x1a\ufeff\u200b", "")}
_TO_ASCII = {wide: unicodedata.normalize("NFKC", wide) for wide in "０１２３４５６７８９．，－＋％／：（）＄￥　"}
_TO_ASCII |= {"−": "-", "–": "-", "’": "'", "\u202f": " ", "\u2009": " "}
_UNIT = r"(?:(?:us|r|a|c|hk|nz)?\$|[€£¥₹₩₽₺₪฿元円%]|usd|eur|gbp|chf|cny|jpy|kr\.?|zł)"
_DIGITS = r"[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?(?:e[+-]?[0-9]+)?"
_SIGN = r"(?:[$€£¥₹₩₽₺₪฿]|(?:us|r|a|c|hk|nz)\$|(?:usd|eur|gbp|chf|cny|jpy) )"
_AMOUNT = rf"(?:{_SIGN} *)?{_DIGITS}(?: *{_UNIT})?"
_NUMBER = rf"^(?:(?:[+-] ?)?{_AMOUNT}|{_SIGN} *-{_DIGITS}|{_AMOUNT}-|(?:{_SIGN} *)?\({_AMOUNT}\))$"
_MARKED = {
    mark: rf"^(?:[0-9]*|[1-9][0-9]{{0,2}}(?:(?:[{other}' ][0-9]{{3}})+|(?:[{other}][0-9]{{2}})+[{other}][0-9]{{3}}))"
    rf"(?:[{mark}][0-9]*)?(?:e[+-]?[0-9]+)?$"
    for mark, other in (".,", ",.")
}

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:length]: -i for i, name in enumerate(_MONTH_NAMES.split(), 1) for length in (3, 4, 9)}
"""Negative, so that a named month cannot pass for a day or a year."""
_DATE_START = r"^(?:[0-9]{1,4}(?:st|nd|rd|th)?[-/. 年]|[a-z]{3,9}[-/., ])"
_DATE = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<a>[0-9]{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?P<gap>[-/. 年]) ?"
    r"(?P<b>[0-9]{1,4}|[a-z]{3,9})(?:st|nd|rd|th|月)?(?:(?:[-/.,月] ?| )(?P<c>[0-9]{1,4})日?)?"
    r"(?:(?:t|,? +)(?P<hour>[0-9]{1,2}):(?P<minute>[0-5][0-9])(?::(?P<second>[0-5][0-9](?:\.[0-9]+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt)?(?:(?P<sign>[+-])(?P<zone_hour>[0-9]{2}):?(?P<zone_minute>[0-9]{2})?)?)?$"
)


def tidy(text: pl.Series) -> pl.Series:
    """Remove the differences that nobody can see: outer spaces, Unicode form, kinds of space and of line end."""
    text = text.str.strip_chars()
    odd = text.str.contains(r"[^\x01-\x0c\x0e-\x19\x1b-\x7f]").arg_true()
    if odd.is_empty():
        return text
    plain = text.gather(odd).str.replace_many(_UNSEEN_MARKS)
    return text.scatter(odd, plain.str.normalize("NFC").str.strip_chars())


def as_text(column: pl.Series) -> pl.Series:
    """A column of any flat type as a CSV file would spell it."""
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if column.dtype == pl.Datetime:
        return column.dt.to_string("%Y-%m-%dT%H:%M:%S%.f").str.strip_suffix("T00:00:00")
    return column.cast(pl.String)


class Spellings:
    """The readings of some tidy cells, each worked out when first asked for. NaN marks a cell that has none."""

    def __init__(self, text: pl.Series) -> None:
        self.text = text

    def _subset(self, pattern: str) -> tuple[Mask, pl.Series]:
        found = self._lower.str.contains(pattern)
        return found.to_numpy(), self._lower.filter(found)

    @cached_property
    def _lower(self) -> pl.Series:
        # Prose is none of these things, and is spared the work.
        short = self.text.str.len_bytes() <= 80
        lower = (self.text if short.all() else self.text.set(~short, "…")).str.to_lowercase()
        if (lower.str.len_bytes() == lower.str.len_chars()).all():
            return lower
        return lower.str.replace_many(_TO_ASCII)

    @cached_property
    def empty(self) -> Mask:
        return (self.text == "").to_numpy()

    @cached_property
    def markers(self) -> Mask:
        return self._lower.is_in(MARKERS).to_numpy()

    @cached_property
    def booleans(self) -> Floats:
        values = np.full(len(self.text), np.nan)
        found = self._lower.is_in(list(BOOLEANS))
        values[found.to_numpy()] = [BOOLEANS[word] for word in self._lower.filter(found)]
        return values

    @cached_property
    def infinite(self) -> Mask:
        return self._subset(r"^[+-]?(?:inf|infinity|∞)$")[0]

    @cached_property
    def measures(self) -> Mask:
        """Numbers with a unit typed after them, which no reading takes."""
        return self._subset(r"^-?[0-9][0-9.,]* ?(?:[°µ]?[a-z]{2,5}|[°µ][a-z]?| [a-z]|[a-z]+/[a-z]+)[²³]?$")[0]

    @cached_property
    def codes(self) -> Mask:
        """Digits that would lose something as a number: leading zeros, or their last places."""
        found, digits = self._subset(r"^-?(?:0[0-9]+|[0-9]{16,})$")
        found = found.copy()
        found[found] = [cell[0] == "0" or abs(int(cell)) > LONGEST_EXACT for cell in digits]
        return found

    @cached_property
    def units(self) -> pl.Series:
        return self._lower.str.extract(_UNIT, 0)

    @cached_property
    def numbers(self) -> dict[DecimalMark, Floats]:
        """The value under either decimal mark. A percentage is a fraction, as it is in a workbook."""
        readings: dict[DecimalMark, Floats] = {mark: np.full(len(self.text), np.nan) for mark in (".", ",")}
        found, cells = self._subset(_NUMBER)
        if cells.is_empty():
            return readings
        digits = cells.str.extract(_DIGITS, 0)
        sign = np.where(cells.str.contains(r"^[^0-9]*[-(]|-$").to_numpy(), -1.0, 1.0)
        percent = cells.str.contains("%", literal=True)
        for mark, values in readings.items():
            plain = digits.str.replace_all(f"[^0-9e+{mark}-]", "").str.replace(",", ".", literal=True)
            if percent.any():
                # Moving the exponent is exact, where dividing by 100 would round a second time.
                plain = (plain + "e-2").zip_with(percent, plain)
            parsed = plain.cast(pl.Float64, strict=False).to_numpy()
            valid = digits.str.contains(_MARKED[mark]).to_numpy() & np.isfinite(parsed)
            values[found] = np.where(valid, sign * parsed, np.nan)
        return readings

    @cached_property
    def dates(self) -> dict[DateOrder, Floats]:
        """Microseconds since 1970 under each order. A spelling that leaves no doubt reads alike under all."""
        readings: dict[DateOrder, Floats] = {order: np.full(len(self.text), np.nan) for order in ("dmy", "mdy", "ymd")}
        found, cells = self._subset(_DATE_START)
        if cells.is_empty():
            return readings
        parts = cells.str.extract_groups(_DATE).struct.unnest()
        a, b, c = (_date_part(parts[name]) for name in "abc")
        long_a, long_b, long_c = (parts[name].str.len_bytes().fill_null(0).to_numpy() for name in "abc")
        dotted = parts["gap"].eq_missing(".").to_numpy()
        spaced = parts["gap"].eq_missing(" ").to_numpy()
        month_only, named = long_c == 0, (a < 0) | (b < 0)
        year_leads = (long_a == 4) & (a > 0)
        # What merely resembles a date: 1.2.10, 2024.10, 1/2, May 12, 10 11 12, 1-2-3.
        valid = np.where(
            month_only,
            ~dotted & (year_leads & ((long_b == 2) | (b < 0) | cells.str.ends_with("月").to_numpy()) | (long_b == 4)),
            year_leads | (long_c == 4) | (long_c == 2) & (~dotted | (long_a == 2) & (long_b == 2)),
        )
        valid &= named | ~spaced
        valid &= ~(month_only & ~year_leads & ~named & (long_a != 2))
        clock = _time_of_day(parts)
        for order, values in readings.items():
            ymd = year_leads | (order == "ymd") & (long_c == 2) & (a > 0)
            # Dates with dots are written day first, unless they cannot be.
            mdy = (a < 0) | (order == "mdy") & (b > 0) & (~dotted | (b > 12))
            year = np.where(ymd, a, np.where(month_only, b, c))
            year += np.where(year_leads | month_only | (long_c == 4), 0, np.where(year < 69, 2000, 1900))
            month = np.abs(np.where(~ymd & (mdy | month_only), a, b))
            day = np.where(month_only, 1, np.where(ymd, c, np.where(mdy, b, a)))
            moment = _midnight(year, month, day) + clock
            values[found] = np.where(valid & (moment >= FIRST_DATE) & (moment <= LAST_DATE), moment, np.nan)
        return readings


def _date_part(part: pl.Series) -> Floats:
    values = part.cast(pl.Float64, strict=False)
    if values.null_count() > part.null_count():
        values = values.fill_null(part.replace_strict(_MONTHS, default=None, return_dtype=pl.Float64))
    return values.to_numpy()


def _midnight(year: Floats, month: Floats, day: Floats) -> Floats:
    valid = (year >= 1) & (month >= 1) & (month <= 12) & (day >= 1)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype(np.int64).view("datetime64[M]")
    start, end = (first.astype("datetime64[D]").view(np.int64) for first in (months, months + np.timedelta64(1, "M")))
    return np.where(valid & (day <= end - start), (start + day - 1) * DAY, np.nan)


def _time_of_day(parts: pl.DataFrame) -> Floats:
    """Microseconds from the date's midnight in UTC."""
    if parts["hour"].null_count() == len(parts):
        return np.zeros(len(parts))
    hour, minute, second, zone_hour, zone_minute = (
        np.nan_to_num(parts[name].cast(pl.Float64).to_numpy())
        for name in ("hour", "minute", "second", "zone_hour", "zone_minute")
    )
    am, pm = (parts["half"].eq_missing(half).to_numpy() for half in ("am", "pm"))
    hour = np.where(hour > 23, np.nan, np.where(am | pm, hour % 12 + 12 * pm, hour))
    zone = np.where(parts["sign"].eq_missing("-").to_numpy(), -1, 1) * (zone_hour * 60 + zone_minute)
    return np.asarray((hour * 60 + minute - zone) * 60 * SECOND + np.floor(second * SECOND + 0.01))
