"""How each database spells values, and reads a cell as a number, a date or a level.

A cell may be stored in its own type or as text. One that is neither a plain value nor missing stops the query, since
SQLite and MySQL would otherwise take it for 0.
"""

import math
import string
import unicodedata
from abc import ABC, abstractmethod
from decimal import Decimal

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect as Syntax

from alphatree_engine.columns.cells import Feature, other_spellings
from alphatree_engine.columns.data import UNSEEN, Column, Label
from alphatree_engine.errors import InputError

_MISSING = "('', 'na', 'n/a', 'nan', 'null', '?')"
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_TRUE, _FALSE = "('true', 't', 'yes', 'y', '1', '1.0')", "('false', 'f', 'no', 'n', '0', '0.0')"


class Dialect(ABC):
    name: str
    max_columns: int
    fence = ""
    """Keeps the planner from copying a subquery's expressions to each place that uses them."""
    double = "DOUBLE"

    def __init__(self) -> None:
        self._generator = Syntax.get_or_raise(self.name).generator()

    def quote(self, name: str) -> str:
        if not name or "\0" in name:
            raise InputError(f"SQL cannot have {name!r} as a name. Rename it, or use format=python.")
        return self._generator.generate(exp.to_identifier(name, quoted=True), copy=False)

    def name_key(self, name: str) -> object:
        """What two names share when the database takes them for one."""
        return name.translate(_ASCII_LOWER)

    def literal(self, value: Label) -> str:
        if isinstance(value, str):
            if "\0" in value:
                raise InputError(f"SQL text cannot hold the NUL in {value!r}. Use format=python.")
            return self._generator.generate(exp.Literal.string(value), copy=False)
        return self.number(value) if isinstance(value, float) else str(value).upper()

    def number(self, value: float) -> str:
        """With an exponent, which makes it a double and not a decimal."""
        text = repr(value)
        return text if "e" in text else f"{text.removesuffix('.0')}e0"

    def moment(self, iso: str) -> str:
        return f"TIMESTAMP '{_in_full(iso)}'"

    def read(self, cell: str, column: Column) -> str:
        """The cell as splits test it: a number, a date or the code of a level, and NULL if it is missing."""
        text = self.trimmed(cell)
        if column.type == "text":
            return self._text_code(cell, [str(level) for level in column.levels or ()])
        if column.type == "boolean":
            value = f"CASE WHEN LOWER({text}) IN {_TRUE} THEN 1 WHEN LOWER({text}) IN {_FALSE} THEN 0"
            value += f" WHEN {cell} IS NOT NULL THEN {self.refuse(text)} END"
        else:
            value = self.as_date(cell, text) if column.type == "date" else self.as_number(cell, text)
        if column.is_categorical:
            known = column.levels or ()
            levels = [self.moment(each) if isinstance(each, str) else self.number(float(each)) for each in known]
            value = _case(value, {level: code for code, level in enumerate(levels)}, str(UNSEEN))
        return f"CASE WHEN LOWER({text}) NOT IN {_MISSING} THEN {value} END"

    def _text_code(self, cell: str, levels: list[str]) -> str:
        """The level that is spelled exactly so, or else the one that differs only in case, spaces or Unicode form."""
        reader, codes = Feature("text", levels), {level: code for code, level in enumerate(levels)}
        # SQL cannot normalise, and LOWER may know only ASCII, so the usual variants are listed.
        spellings = (
            unicodedata.normalize(form, variant).translate(_ASCII_LOWER)
            for simple, level in other_spellings(levels).items()
            for variant in (simple, level, level.lower(), level.upper(), level.title(), f"{simple}.0")
            for form in ("NFC", "NFD")
        )
        loose = {each: codes[level] for each in spellings if (level := _loose_match(reader, each)) in codes}
        text = self.trimmed(cell)
        lowered = f"REPLACE(LOWER({text}), '\xa0', ' ')"
        for run in ("    ", "  ", "  "):
            lowered = f"REPLACE({lowered}, '{run}', ' ')"
        code = _case(self.exactly(lowered), {self.literal(k): v for k, v in loose.items()}, str(UNSEEN))
        code = _case(self.exactly(text), {self.literal(k): v for k, v in codes.items()}, code)
        code = f"CASE WHEN {self.exactly(text)} <> '' THEN {code} END"
        padded = {self.literal(k): v for k, v in codes.items() if not k or k != k.strip()}
        return _case(self.exactly(self.as_text(cell)), padded, code)

    def trimmed(self, cell: str) -> str:
        return f"TRIM({self.as_text(cell)}, ' ' || CHR(9) || CHR(10) || CHR(13) || CHR(160))"

    def as_text(self, cell: str) -> str:
        return f"CAST({cell} AS TEXT)"

    def exactly(self, text: str) -> str:
        """For comparing character by character, whatever the column's collation."""
        return f'{text} COLLATE "C"'

    def as_number(self, cell: str, text: str) -> str:
        # Through text, the 4-byte float 0.1 becomes the double 0.1, as it does in an uploaded file.
        return f"CAST({text} AS {self.double})"

    @abstractmethod
    def as_date(self, cell: str, text: str) -> str:
        """A time in UTC, which compares with those of `moment`."""

    def refuse(self, text: str) -> str:
        """An expression that fails when it is reached."""
        return f"CAST('cannot read ' || {text} AS INTEGER)"


class SQLite(Dialect):
    name, max_columns, fence, double = "sqlite", 2000, "LIMIT -1 OFFSET 0", "REAL"

    def number(self, value: float) -> str:
        """SQLite rounds twice as it parses, so a number is written in a way that leaves it no doubt."""
        if value and not 1e-100 < abs(value) < 1e100:
            fraction, exponent = math.frexp(value)
            factors = [2.0 ** ((exponent + i) // 8) for i in range(8)]
            return f"({' * '.join(map(self.number, [fraction, *factors]))})"
        text = repr(value)
        return (
            text
            if abs(float(Decimal(text) - Decimal(value))) < 0.2 * math.ulp(value) or _is_short(text)
            else f"{value:.17e}"
        )

    def moment(self, iso: str) -> str:
        return f"'{_in_full(iso)}'"

    def trimmed(self, cell: str) -> str:
        return f"TRIM({cell}, CHAR(32, 9, 10, 13, 160))"

    def exactly(self, text: str) -> str:
        return f"{text} COLLATE BINARY"

    def as_number(self, cell: str, text: str) -> str:
        # Comparing with a REAL converts the text only if all of it is a number.
        cast = f"CAST({text} AS REAL)"
        parsed = f"WHEN {cast} = {text} THEN {cast} ELSE {self.refuse(text)}"
        return f"CASE WHEN TYPEOF({cell}) <> 'text' THEN {cell} {parsed} END"

    def as_date(self, cell: str, text: str) -> str:
        # DATETIME moves a time to UTC, but keeps no microseconds, so they go around it.
        seconds = f"DATETIME(SUBSTR({text}, 1, 19) || LTRIM(SUBSTR({text}, 20), '.0123456789'))"
        fraction = f"SUBSTR(PRINTF('%.9f', CASE WHEN SUBSTR({text}, 20, 1) = '.' THEN SUBSTR({text}, 20) END), 2, 7)"
        return f"COALESCE(CASE WHEN {text} LIKE '____-%' THEN {seconds} || {fraction} END, {self.refuse(text)})"

    def refuse(self, text: str) -> str:
        return f"JSON_EXTRACT('{{}}', 'cannot read ' || {text})"


class Postgres(Dialect):
    name, max_columns, fence, double = "postgres", 1600, "OFFSET 0", "DOUBLE PRECISION"

    def name_key(self, name: str) -> object:
        return name.encode()[:63].decode(errors="ignore")

    def trimmed(self, cell: str) -> str:
        return f"B{super().trimmed(cell)}"

    def as_date(self, cell: str, text: str) -> str:
        zoned = f"CAST({text} AS TIMESTAMPTZ) AT TIME ZONE 'UTC'"
        # Left to itself, the database would read 03/04/2020 in the order of its own setting.
        iso = f"CASE WHEN {text} LIKE '____-%' THEN {text} ELSE CAST({self.refuse(text)} AS TEXT) END"
        return f"CASE WHEN {text} ~ '^[0-9]{{4}}-.*:.*[-+Z].*' THEN {zoned} ELSE CAST({iso} AS TIMESTAMP) END"


class DuckDB(Postgres):
    name, max_columns, fence, double = "duckdb", 100_000, "", "DOUBLE"
    name_key, trimmed = Dialect.name_key, Dialect.trimmed


class MySQL(Dialect):
    name, max_columns, fence = "mysql", 4096, "LIMIT 18446744073709551615"

    def name_key(self, name: str) -> object:
        return name.lower()

    def as_text(self, cell: str) -> str:
        return f"CAST({cell} AS CHAR CHARACTER SET utf8mb4)"

    def trimmed(self, cell: str) -> str:
        return f"REGEXP_REPLACE({self.as_text(cell)}, '^[[:space:]]+|[[:space:]]+$', '')"

    def exactly(self, text: str) -> str:
        return f"CAST({text} AS BINARY)"

    def as_number(self, cell: str, text: str) -> str:
        plain = f"{text} REGEXP '^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)(e[-+]?[0-9]+)?$'"
        # Not through text, of which a FLOAT keeps only six digits.
        return f"CASE WHEN {plain} THEN CAST({cell} AS DOUBLE) ELSE {self.refuse(text)} END"

    def as_date(self, cell: str, text: str) -> str:
        plain = f"{text} REGEXP '^[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}([T ][0-9:.]+Z?)?$'"
        moment = f"CASE WHEN {plain} THEN CAST(REPLACE({text}, 'Z', '') AS DATETIME(6)) END"
        return f"CAST(COALESCE({moment}, {self.refuse(text)}) AS DATETIME(6))"

    def refuse(self, text: str) -> str:
        return f"(SELECT LENGTH({text}) UNION ALL SELECT 0)"


DIALECTS: dict[str, type[Dialect]] = {each.name: each for each in (SQLite, Postgres, MySQL, DuckDB)}


def _case(subject: str, results: dict[str, int], otherwise: str) -> str:
    whens = " ".join(f"WHEN {value} THEN {result}" for value, result in results.items())
    return f"CASE {subject} {whens} ELSE {otherwise} END" if results else otherwise


def _loose_match(reader: Feature, lowered: str) -> object:
    """The level that a text matches in any case. One that ends in .0 is a number that some program has retyped."""
    if lowered.endswith(".0") and not lowered.removesuffix(".0").lstrip("-").isdecimal():
        return reader.alike.get(lowered)
    return reader.read(lowered)


def _is_short(text: str) -> bool:
    """Whether one exact division of small whole numbers gives it, which rounds right even when done twice."""
    return "e" not in text and len(text) <= 12 and len(text.partition(".")[2]) <= 4


def _in_full(iso: str) -> str:
    return (iso + "0000-00-00T00:00:00.000000"[len(iso) :]).replace("T", " ")
