"""How each database spells names and values, and the few operations on text with which `sql_cells` reads a cell."""

import itertools
import math
import string
from abc import ABC, abstractmethod
from decimal import Decimal

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect as Syntax

from alphatree_engine.columns.data import Label
from alphatree_engine.errors import InputError
from alphatree_engine.export.code.levels import BLANKS

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_NUMBER = "^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?$"
_DAY, _TIME = "[0-9]{4}-[0-9][0-9]?-[0-9][0-9]?", "[T ]([01]?[0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?"


class Dialect(ABC):
    name: str
    max_columns: int
    fence = ""
    """Keeps the planner from copying a subquery's expressions to each place that uses them."""
    double = "DOUBLE"

    def __init__(self) -> None:
        self._generator = Syntax.get_or_raise(self.name).generator()
        self._literals: dict[str, str] = {}

    def quote(self, name: str) -> str:
        if not name or "\0" in name:
            raise InputError(f"SQL cannot have {name!r} as a name. Rename it, or use format=python.")
        return self._generator.generate(exp.to_identifier(name, quoted=True), copy=False)

    def name_key(self, name: str) -> object:
        """What two names share when the database takes them for one."""
        return name.translate(_ASCII_LOWER)

    def literal(self, value: Label) -> str:
        if not isinstance(value, str):
            return self.number(value) if isinstance(value, float) else str(value).upper()
        if "\0" in value:
            raise InputError(f"SQL text cannot hold the NUL in {value!r}. Use format=python.")
        if value not in self._literals:  # The markers of missing cells recur for every column.
            self._literals[value] = self._quoted(value) if _is_visible(value) else self._by_code(value)
        return self._literals[value]

    def _quoted(self, text: str) -> str:
        return self._generator.generate(exp.Literal.string(text), copy=False)

    def _by_code(self, text: str) -> str:
        """An editor may change an unseen character, and a backslash means what a setting of the server says."""
        runs = ((visible, "".join(run)) for visible, run in itertools.groupby(text, _is_visible))
        return self.joined(*(self._quoted(run) if visible else self._characters(run) for visible, run in runs))

    def _characters(self, text: str) -> str:
        return " || ".join(f"CHR({ord(each)})" for each in text)

    def number(self, value: float) -> str:
        """With an exponent, which makes it a double and not a decimal."""
        text = repr(value)
        return text if "e" in text else f"{text.removesuffix('.0')}e0"

    def moment(self, iso: str) -> str:
        return f"TIMESTAMP '{_in_full(iso)}'"

    @abstractmethod
    def is_text(self, cell: str) -> str:
        """Whether a cell is text, and not of its own type."""

    def as_text(self, cell: str) -> str:
        # Through text, the 4-byte float 0.1 becomes the double 0.1, as it does in an uploaded file.
        return f"CAST({cell} AS TEXT)"

    def number_text(self, cell: str) -> str:
        """A cell as `as_number` takes it."""
        return self.trimmed(self.as_text(cell))

    def date_text(self, cell: str) -> str:
        """A cell as `as_date` takes it."""
        return self.trimmed(self.as_text(cell))

    def trimmed(self, text: str) -> str:
        return f"TRIM({text}, {self.literal(BLANKS)})"

    def exactly(self, text: str) -> str:
        """For comparing character by character, whatever the column's collation."""
        return f'{text} COLLATE "C"'

    def lowered(self, text: str) -> str:
        """With ASCII, and perhaps more, in lower case."""
        return f"LOWER({text})"

    def joined(self, *texts: str) -> str:
        return f"({' || '.join(texts)})"

    def replaced(self, text: str, changes: dict[str, str]) -> str:
        """With each character in `changes` replaced."""
        short = sorted((old for old, new in changes.items() if len(new) < 2), key=lambda old: not changes[old])
        olds, news = (self.literal("".join(each)) for each in (short, map(changes.__getitem__, short)))
        return self._each_replaced(f"TRANSLATE({text}, {olds}, {news})", {o: n for o, n in changes.items() if n[1:]})

    def _each_replaced(self, text: str, changes: dict[str, str]) -> str:
        rest = (f", {self.literal(old)}, {self.literal(new)})" for old, new in changes.items())
        return "REPLACE(" * len(changes) + text + "".join(rest)

    @abstractmethod
    def contains(self, text: str, pattern: str) -> str:
        """Whether part of a text matches a regular expression. For SQLite, that must be a row of [classes]."""

    def has_decimal_comma(self, text: str) -> str:
        return self.contains(text, "^[-+]?([0-9]*|[1-9][0-9]{0,2}([.][0-9]{3})+),[0-9][^.,]*$")

    def as_number(self, text: str) -> tuple[str, str]:
        """Whether a text is a plain number, and that number. SQLite and MySQL would take any other for 0."""
        return self.contains(text, _NUMBER), f"CAST({text} AS {self.double})"

    @abstractmethod
    def as_date(self, text: str) -> tuple[str, str]:
        """Whether a text is an ISO date, and its time in UTC, which compares with those of `moment`."""

    def failure(self, words: str) -> str:
        """A number whose evaluation stops the query, with the words in the error."""
        return f"CAST({words} AS INTEGER)"


class SQLite(Dialect):
    name, max_columns, fence, double = "sqlite", 2000, "LIMIT -1 OFFSET 0", "REAL"

    def _characters(self, text: str) -> str:
        return f"CHAR({', '.join(str(ord(each)) for each in text)})" if len(text) < 100 else self._quoted(text)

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

    def is_text(self, cell: str) -> str:
        return f"TYPEOF({cell}) IN ('text', 'blob')"

    def number_text(self, cell: str) -> str:
        # As text, a REAL would keep only 15 digits.
        return f"CASE WHEN {self.is_text(cell)} THEN {self.trimmed(cell)} ELSE {cell} END"

    def exactly(self, text: str) -> str:
        return f"{text} COLLATE BINARY"

    def replaced(self, text: str, changes: dict[str, str]) -> str:
        # One character at a time, since the parser cannot nest many calls.
        whens = " ".join(f"WHEN {self.literal(old)} THEN {self.literal(new)}" for old, new in changes.items())
        step = f"SELECT done || CASE SUBSTR(rest, 1, 1) {whens} ELSE SUBSTR(rest, 1, 1) END, SUBSTR(rest, 2) FROM walk"
        walk = f"walk(done, rest) AS (SELECT '', {text} UNION ALL {step} WHERE LENGTH(rest))"
        return f"(WITH RECURSIVE {walk} SELECT done FROM walk WHERE NOT LENGTH(rest))"

    def contains(self, text: str, pattern: str) -> str:
        return f"{text} GLOB {self.literal(f'*{pattern}*')}"

    def has_decimal_comma(self, text: str) -> str:
        grouped = f"REPLACE(PRINTF('%,d', REPLACE({text}, '.', '')), ',', '.') || ',%'"
        return (
            f"{text} GLOB '*,[0-9]*' AND {text} NOT LIKE '%,%.%' AND ({text} NOT LIKE '%.%' OR {text} LIKE {grouped})"
        )

    def as_number(self, text: str) -> tuple[str, str]:
        # Comparing with a NUMERIC converts the text only if all of it is a number.
        return f"CAST({text} AS NUMERIC) = {text}", f"CAST({text} AS REAL)"

    def as_date(self, text: str) -> tuple[str, str]:
        # DATETIME moves a time to UTC, but keeps no microseconds, so they go around it. It would take 30 February.
        seconds = f"DATETIME(SUBSTR({text}, 1, 19) || LTRIM(SUBSTR({text}, 20), '.0123456789'))"
        fraction = f"SUBSTR(PRINTF('%.12f', CASE WHEN SUBSTR({text}, 20, 1) = '.' THEN SUBSTR({text}, 20) END), 2, 7)"
        is_day = f"DATE(SUBSTR({text}, 1, 10), '+0 days') = SUBSTR({text}, 1, 10)"
        is_time = f"SUBSTR({text}, 12, 2) < '24' AND {text} GLOB '*[0-9Z]' AND {seconds} IS NOT NULL"
        return f"{is_day} AND {is_time}", f"{seconds} || {fraction}"

    def failure(self, words: str) -> str:
        return f"JSON_EXTRACT('{{}}', {words})"


class Postgres(Dialect):
    name, max_columns, fence, double = "postgres", 1600, "OFFSET 0", "DOUBLE PRECISION"

    def name_key(self, name: str) -> object:
        return name.encode()[:63].decode(errors="ignore")

    def is_text(self, cell: str) -> str:
        return f"JSON_TYPEOF(TO_JSON({cell})) = 'string'"

    def date_text(self, cell: str) -> str:
        # JSON has ISO dates, whatever the DateStyle.
        return self.trimmed(f"TO_JSON({cell}) #>> '{{}}'")

    def trimmed(self, text: str) -> str:
        return f"B{super().trimmed(text)}"

    def lowered(self, text: str) -> str:
        return super().lowered(self.exactly(text))  # In Turkish, I is not the capital of i.

    def contains(self, text: str, pattern: str) -> str:
        return f"{self.exactly(text)} ~ {self.literal(pattern)}"

    def as_number(self, text: str) -> tuple[str, str]:
        is_plain, number = super().as_number(text)
        return f"{is_plain} OR LOWER({text}) IN ('inf', '-inf', 'infinity', '-infinity')", number

    def as_date(self, text: str) -> tuple[str, str]:
        zoned = f"CAST({self._to_microseconds(text)} AS TIMESTAMPTZ) AT TIME ZONE 'UTC'"
        local = f"CAST({self._to_microseconds(text)} AS TIMESTAMP)"
        is_iso = self.contains(text, f"^{_DAY}({_TIME}(Z|[-+][0-9][0-9](:?[0-9][0-9])?)?)?$")
        return is_iso, f"CASE WHEN {self.contains(text, ':.*[-+Z]')} THEN {zoned} ELSE {local} END"

    def _to_microseconds(self, text: str) -> str:
        return _cut_to_microseconds(text)


class DuckDB(Postgres):
    name, max_columns, fence, double = "duckdb", 100_000, "", "DOUBLE"
    name_key, trimmed, date_text = Dialect.name_key, Dialect.trimmed, Dialect.date_text

    def is_text(self, cell: str) -> str:
        return f"TYPEOF({cell}) SIMILAR TO '(VARCHAR|ENUM).*'"

    def contains(self, text: str, pattern: str) -> str:
        return f"REGEXP_MATCHES({text}, {self.literal(pattern)})"

    def _to_microseconds(self, text: str) -> str:
        return text


class MySQL(Dialect):
    name, max_columns, fence = "mysql", 4096, "LIMIT 18446744073709551615"

    def name_key(self, name: str) -> object:
        return name.lower()

    def _quoted(self, text: str) -> str:
        return f"_utf8mb4{super()._quoted(text)}"

    def _by_code(self, text: str) -> str:
        return f"_utf8mb4 X'{text.encode().hex()}'"

    def is_text(self, cell: str) -> str:
        return f"{_type_of(cell)} IN ('STRING', 'BLOB', 'OPAQUE')"

    def as_text(self, cell: str) -> str:
        # The text of a BIT is its bytes. MariaDB does not name the type, and only those bytes give it away.
        is_bit = f"CHARSET({cell}) = 'binary' AND COALESCE({_type_of(cell)}, 'BIT') IN ('BIT', 'STRING')"
        is_bit += f" AND CONV(HEX(CONCAT({cell})), 16, 10) = {cell} + 0"
        return f"IF({is_bit}, {_utf8(f'{cell} + 0')}, {_utf8(cell)})"

    def number_text(self, cell: str) -> str:
        # The text of a FLOAT has six digits. Where those do not tell it from its neighbours, all are taken.
        shown = f"CAST({_utf8(cell)} AS DOUBLE)"
        is_cut = f"{_type_of(cell)} IN ('DOUBLE', 'INTEGER') AND {shown} <> {cell} AND CAST({shown} AS FLOAT) <> {cell}"
        return f"IF({is_cut}, {_utf8(f'CAST({cell} AS DOUBLE)')}, {super().number_text(cell)})"

    def trimmed(self, text: str) -> str:
        return f"REGEXP_REPLACE({text}, {self.literal(f'^[{BLANKS}]+|[{BLANKS}]+$')}, '')"

    def exactly(self, text: str) -> str:
        return f"CAST({text} AS BINARY)"

    def joined(self, *texts: str) -> str:
        return f"CONCAT({', '.join(texts)})"

    def replaced(self, text: str, changes: dict[str, str]) -> str:
        return self._each_replaced(text, changes)

    def contains(self, text: str, pattern: str) -> str:
        return f"{text} COLLATE utf8mb4_bin REGEXP {self.literal(pattern)}"

    def as_date(self, text: str) -> tuple[str, str]:
        moment = f"CAST(REPLACE({_cut_to_microseconds(text)}, 'Z', '') AS DATETIME(6))"
        return f"{self.contains(text, f'^{_DAY}({_TIME}Z?)?$')} AND TO_DAYS({moment}) > 0", moment

    def failure(self, words: str) -> str:
        # The call puts the words in the error. MariaDB lacks it, and fails on the two rows.
        return f"(SELECT LENGTH(/*!80000 UUID_TO_BIN*/({words})) UNION ALL SELECT 0)"


DIALECTS: dict[str, type[Dialect]] = {each.name: each for each in (SQLite, Postgres, MySQL, DuckDB)}


def _is_visible(text: str) -> bool:
    return text.isprintable() and "\\" not in text


def _type_of(cell: str) -> str:
    return f"JSON_TYPE(JSON_EXTRACT(JSON_ARRAY({cell}), '$[0]'))"


def _utf8(value: str) -> str:
    return f"CAST({value} AS CHAR CHARACTER SET utf8mb4)"


def _cut_to_microseconds(text: str) -> str:
    """Postgres and MySQL would round further digits."""
    cut = f"REGEXP_REPLACE({text}, '(?<=[.][0-9]{{6}})[0-9]+', '')"
    return f"CASE WHEN {text} LIKE '%._______%' THEN {cut} ELSE {text} END"


def _is_short(text: str) -> bool:
    """Whether one exact division of small whole numbers gives it, which rounds right even when done twice."""
    return "e" not in text and len(text) <= 12 and len(text.partition(".")[2]) <= 4


def _in_full(iso: str) -> str:
    return (iso + "0000-00-00T00:00:00.000000"[len(iso) :]).replace("T", " ")
