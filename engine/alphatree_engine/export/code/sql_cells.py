"""A cell as splits test it, in SQL: a number, a date or the code of a level, and NULL if it is missing.

A cell may be of its own type, or text. Text is read as `cells.Feature` reads it, or else it stops the query.
"""

import itertools
from collections.abc import Iterable, Mapping

from alphatree_engine.columns.cells import LONGEST_EXACT, MISSING_MARKS, TRUTHS, Feature
from alphatree_engine.columns.data import UNSEEN, Column, Label, Spelling
from alphatree_engine.export.code.levels import LevelTables, markers
from alphatree_engine.export.code.sql_dialects import Dialect

_TRUTHS = {**TRUTHS, "1": True, "1.0": True, "0": False, "0.0": False}


class CellReader:
    """Reads one column in steps, each in a subquery of its own, since each uses the one before it many times."""

    def __init__(self, sql: Dialect, column: Column, spelling: Spelling, alias: str) -> None:
        self.sql, self.column, self.x = sql, column, alias
        self.reader = Feature(column.type, column.levels, spelling.missing, spelling.decimal, spelling.date_order)
        self.marked_texts, values = markers(self.reader)
        self.marked_values = [self._value(Column("", column.type).show(each)) for each in values]

    def steps(self, cell: str) -> list[str]:
        """The first reads the table's cell, and each later one reads the step before it, by the alias."""
        sql, x = self.sql, self.x
        if self.column.type == "text":
            return [sql.as_text(cell), self._text_code()]
        if self.column.type == "date":
            is_iso, moment = sql.as_date(x)
            parsed = self._parsed(f"{x} NOT LIKE '0000%' AND {is_iso}", moment)
            steps = [self._unless_marked(sql.date_text(cell)), *self._year_first(), parsed]
        elif self.column.type == "boolean":
            trues, words = (self._among(sql.lowered(x), each) for each in (filter(_TRUTHS.get, _TRUTHS), _TRUTHS))
            steps = [self._unless_marked(sql.trimmed(sql.as_text(cell))), self._parsed(words, _case({trues: 1}, 0))]
        else:
            steps = [self._pointed(cell), self._parsed(*sql.as_number(x))]
        if self.column.is_categorical:
            steps[-1] = self._code(steps[-1])
        elif self.marked_values:
            steps.append(_case({f"{x} NOT IN ({', '.join(self.marked_values)})": x}))
        return steps

    def _unless_marked(self, text: str, value: str | None = None) -> str:
        value = value or text
        return _case({self._among(text, self.marked_texts): "NULL"}, value) if self.marked_texts else value

    def _pointed(self, cell: str) -> str:
        """A number's text with a decimal point. Where the table had a decimal comma, the text 1.234 is in doubt."""
        sql, text = self.sql, self.sql.number_text(cell)
        if self.reader.decimal != ",":
            return self._unless_marked(text)
        in_doubt = sql.contains(sql.joined(text, "' '"), "[.][0-9][0-9][0-9][^0-9]")
        readings = {
            f"NOT ({sql.is_text(cell)})": text,
            sql.has_decimal_comma(text): f"REPLACE(REPLACE({text}, '.', ''), ',', '.')",
            self._stop(in_doubt, text): "NULL",
        }
        return self._unless_marked(text, _case(readings, text))

    def _year_first(self) -> list[str]:
        """A step that turns 31/1/2024 round, if the table showed its order. With dots, the day always leads."""
        if self.reader.date_order not in ("dmy", "mdy"):
            return []
        sql, x, readings = self.sql, self.x, {}
        for gap, m, n in itertools.product("/.", (1, 2), (1, 2)):
            parts = [(f"'-{'0' * (2 - size)}'", f"SUBSTR({x}, {at}, {size})") for at, size in ((1, m), (m + 2, n))]
            day, month = parts[:: -1 if gap == "/" and self.reader.date_order == "mdy" else 1]
            iso = sql.joined(f"SUBSTR({x}, {m + n + 3}, 4)", *month, *day, f"SUBSTR({x}, {m + n + 7})")
            readings[f"REPLACE({x}, '-', '/') LIKE '{'_' * m}{gap}{'_' * n}{gap}____%'"] = iso
        return [_case(readings, x)]

    def _parsed(self, is_plain: str, value: str) -> str:
        is_unknown = f"NOT {self._among(self.sql.lowered(self.x), sorted(MISSING_MARKS))}"
        return _case({is_plain: value, self._stop(is_unknown, self.x): "NULL"})

    def _code(self, value: str) -> str:
        """The code of a number, a date or a boolean. An id too long for a double is told by its digits."""
        x, levels = self.x, list(enumerate(self.column.levels or ()))
        ids = {str(each): code for code, each in levels if type(each) is int and abs(each) >= LONGEST_EXACT}
        codes: dict[str, object] = {self._value(each): code for code, each in levels if str(each) not in ids}
        codes |= dict.fromkeys(self.marked_values, "NULL")
        code = _case({f"{value} IS NOT NULL": _case(codes, UNSEEN, value)})
        if not ids:
            return code
        is_rounded = (
            f"ABS({value}) >= {LONGEST_EXACT} AND ({self.sql.contains(x, '[.eE+]')} OR {x} LIKE '0%' OR {x} LIKE '-0%')"
        )
        return self._look_up(self.sql.as_text(x), ids, _case({self._stop(is_rounded, x): "NULL"}, code))

    def _value(self, value: Label) -> str:
        return self.sql.moment(value) if isinstance(value, str) else self.sql.number(float(value))

    def _text_code(self) -> str:
        sql, x, tables = self.sql, self.x, LevelTables(self.reader)
        unsure = [sql.contains(x, pattern) for pattern in tables.unsure]
        unsure += [sql.contains(sql.trimmed(x), f"[{tables.unsure_inside}]")] * bool(tables.unsure_inside)
        code = _case({self._stop(" OR ".join(unsure), x): "NULL", f"{x} IS NOT NULL": UNSEEN})
        # Some databases lower İ to i, which it is not. No capitals are left to be taken for the marks of spaces.
        folded = sql.lowered(sql.replaced(x, {**tables.folds, "İ": "İ".casefold()}))
        folded = f"REPLACE(REPLACE(REPLACE(TRIM({folded}), ' ', 'AB'), 'BA', ''), 'AB', ' ')"
        for text, codes in ((folded, tables.folded), (sql.trimmed(x), tables.trimmed), (x, tables.exact)):
            code = self._look_up(text, codes, code)
        return code

    def _look_up(self, text: str, codes: Mapping[str, int | None], otherwise: str) -> str:
        results = {self.sql.literal(key): "NULL" if code is None else code for key, code in codes.items()}
        return _case(results, otherwise, self.sql.exactly(text))

    def _among(self, text: str, texts: Iterable[str]) -> str:
        return f"{self.sql.exactly(text)} IN ({', '.join(map(self.sql.literal, texts))})"

    def _stop(self, condition: str, text: str) -> str:
        """A test that is never true: it stops the query instead. Only a CASE is sure to look at the condition first."""
        words = self.sql.joined(self.sql.literal(f"cannot read {self.column.name}: "), text)
        return f"{_case({condition: self.sql.failure(words)})} = 0"


def _case(results: Mapping[str, object], otherwise: object = "NULL", subject: str = "") -> str:
    whens = (f"WHEN {test} THEN {result}" for test, result in results.items())
    parts = ["CASE", subject, *whens, f"ELSE {otherwise}" * (otherwise != "NULL"), "END"]
    return " ".join(filter(None, parts)) if results else str(otherwise)
