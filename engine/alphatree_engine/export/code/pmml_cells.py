"""A feature as a PMML input, and the derived fields that make of it what splits test."""

import re
from collections.abc import Mapping
from datetime import timedelta
from xml.etree.ElementTree import Element

from alphatree_engine.columns.cells import LONGEST_EXACT, Feature
from alphatree_engine.columns.data import DAY, EPOCH, SECOND, UNSEEN, Column, Label, Spelling
from alphatree_engine.explain.wording import plain
from alphatree_engine.export.code.levels import BLANKS, LevelTables, character_class, markers

_FITS_AN_ARRAY = re.compile(r'[^"\\\s]+( [^"\\\s]+)*')
NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_LOST = re.compile(f"\r|{NOT_XML.pattern}")
_SPACES, _SPACE = " \t\n\r\xa0", "SPACE"
"""What stands for a run of those in a text in lower case. Some evaluators take a blank constant for a missing one."""
_ISO = r"^\s*(\d{4})-(\d\d)-(\d\d)(?:(?:T| )(\d\d):(\d\d)(?::(\d\d(?:\.\d{1,6})?))?Z?)?\s*$"
_DATE_PARTS = {
    "year": (1970, 12 * 31 * DAY),
    "month": (1, 31 * DAY),
    "day": (1, DAY),
    "hour": (0, 3600 * SECOND),
    "minute": (0, 60 * SECOND),
    "second": (0, SECOND),
}


def element(tag: str, /, *children: Element | str, **attributes: Label) -> Element:
    made = Element(tag, {name: plain(value) for name, value in attributes.items()})
    made.extend(each for each in children if not isinstance(each, str))
    made.text = "".join(each for each in children if isinstance(each, str)) or None
    return made


def apply(function: str, *arguments: Element | str, **attributes: Label) -> Element:
    """A plain string is a constant."""
    parts = (element("Constant", each, dataType="string") if isinstance(each, str) else each for each in arguments)
    return element("Apply", *parts, function=function, **attributes)


def ref(name: str) -> Element:
    return element("FieldRef", field=name)


def mapping(name: str, table: dict[str, str], kind: str, **attributes: Label) -> Element:
    rows = (element("row", element("data:in", key), element("data:out", value)) for key, value in table.items())
    pair = element("FieldColumnPair", field=name, column="data:in")
    return element(
        "MapValues", pair, element("InlineTable", *rows), outputColumn="data:out", dataType=kind, **attributes
    )


def data_type(column: Column) -> str:
    """Dates come as text, since PMML has no type for both a day and a moment. So do numbers too long for a double."""
    is_long = any(type(level) is int and abs(level) > LONGEST_EXACT for level in column.levels or ())
    return "string" if is_long else {"number": "double", "boolean": "boolean"}.get(column.type, "string")


def unused_name(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "_"
    taken.add(name)
    return name


class Input:
    """`tested` is the field that predicates name, and `levels` are its values for the feature's codes."""

    def __init__(self, column: Column, spelling: Spelling, taken: set[str]) -> None:
        self.column, self.tested, self.derived, self._taken = column, column.name, list[Element](), taken
        self.levels, self.kind = [plain(level) for level in column.levels or ()], data_type(column)
        reader = Feature(column.type, column.levels, spelling.missing)
        texts, values = markers(reader)
        if column.type == "text":
            self._read_text(LevelTables(reader))
            gaps = []
        else:
            gaps = [*["", "?", "NA"] * (column.type != "boolean"), *texts]
            gaps += [plain(value) for value in values] if column.type == "number" else []
        self.field = element(
            "DataField",
            *(
                element("Value", value=gap, property="missing")
                for gap in dict.fromkeys(gaps)
                if not NOT_XML.search(gap)
            ),
            name=column.name,
            optype="continuous" if self.kind == "double" else "categorical",
            dataType=self.kind,
        )
        self.use = element("MiningField", name=column.name)
        if self.kind == "string":
            self.use.set("invalidValueTreatment", "asIs")
        if column.type == "date":
            self._read_date(list(reader.levels), values)

    def threshold(self, cut: float) -> str:
        return repr(_moment(cut) if self.column.type == "date" else cut)

    def _derive(self, word: str, expression: Element, kind: str = "string", optype: str = "categorical") -> str:
        if expression.tag == "Apply":  # Evaluators refuse a missing argument.
            expression = apply("if", apply("isNotMissing", ref(self.column.name)), expression)
        self.tested = unused_name(f"{word}({self.column.name})", self._taken)
        self.derived.append(element("DerivedField", expression, name=self.tested, optype=optype, dataType=kind))
        return self.tested

    def _read_date(self, levels: list[float], markers: list[float]) -> None:
        """Work out `_moment` by arithmetic, since evaluators differ over PMML's own dates."""
        cell, terms = ref(self.tested), []
        for group, (word, (origin, unit)) in enumerate(_DATE_PARTS.items(), 1):
            digits = apply("if", apply("matches", cell, _ISO), apply("replace", cell, _ISO, f"0${group}"), _failure())
            part = ref(self._derive(word, digits, "double", "continuous"))
            scaled = apply("*", apply("-", part, _number(origin)), _number(unit))
            terms.append(apply("floor", apply("+", scaled, _number(0.5))) if word == "second" else scaled)
        moment = ref(self._derive("moment", apply("sum", *terms), "double", "continuous"))
        if markers:
            is_known = apply("isNotIn", moment, *(_number(_moment(each)) for each in markers))
            self._derive("known", apply("if", is_known, moment), "double", "continuous")
        self.levels, self.kind = [repr(_moment(level)) for level in levels], "double"

    def _read_text(self, tables: LevelTables) -> None:
        """Look a text up as it is, trimmed, and in lower case. One that may be a level in another form is invalid."""
        known, cell = set(self.levels), self.tested
        unseen, gap = (unused_name(word, known) for word in ("(unseen)", "(missing)"))
        self.levels = [
            level if _FITS_AN_ARRAY.fullmatch(level) and level.isprintable() else unused_name(f"(level {code})", known)
            for code, level in enumerate(self.levels)
        ]
        words: dict[int | None, str] = {None: gap, UNSEEN: unseen, **dict(enumerate(self.levels))}

        def look_up(name: str, codes: Mapping[str, int | None]) -> Element:
            # XML cannot hold every character, and its parsers turn a carriage return in text into a line feed.
            table = {text: words[code] for text, code in codes.items() if text and not _LOST.search(text)}
            return mapping(name, table, "string")

        blank = _regex(character_class(BLANKS))
        trimmed = self._derive("trimmed", apply("replace", ref(cell), rf"(?s)^{blank}*(.*?){blank}*\z", "$1"))
        folded = self._derive(
            "folded", apply("replace", apply("lowercase", ref(trimmed)), _regex(f"[{_SPACES}]+"), _SPACE)
        )
        lost = NOT_XML.findall("".join(tables.exact))
        doubts = "|".join([*tables.unsure, character_class({*tables.folds, *lost} - set(_SPACES))])
        is_doubtful = apply("matches", ref(folded), _regex(doubts))
        if tables.unsure_inside:
            is_doubtful = apply(
                "or", is_doubtful, apply("matches", ref(trimmed), _regex(character_class(tables.unsure_inside)))
            )
        found = apply("if", is_doubtful, _failure(), unseen)
        found = apply("if", apply("matches", ref(trimmed), "(?s)."), found, gap)
        for word, name, codes in (
            ("alike", folded, {text.replace(" ", _SPACE): code for text, code in tables.folded.items()}),
            ("near", trimmed, tables.trimmed),
            ("exact", cell, tables.exact),
        ):
            if len((table := look_up(name, codes))[1]):
                level = self._derive(word, table)
                found = apply("if", apply("isMissing", ref(level)), found, ref(level))
        read = self._derive("read", found)
        self._derive("level", apply("if", apply("notEqual", ref(read), gap), ref(read)))


def _moment(microseconds: float) -> float:
    """A date as a number that sorts as dates do: microseconds in a calendar of 31 days to each month."""
    moment = EPOCH + timedelta(microseconds=int(microseconds))
    parts = ((getattr(moment, word) - origin) * unit for word, (origin, unit) in _DATE_PARTS.items())
    return float(sum(parts) + moment.microsecond)


def _number(value: float) -> Element:
    return element("Constant", repr(value), dataType="double")


def _failure() -> Element:
    """PMML cannot raise an error, but a division by zero is one."""
    return apply("/", *(element("Constant", "0", dataType="integer") for _ in range(2)))


def _regex(pattern: str) -> str:
    """In plain ASCII, which no parser alters."""
    return re.sub("[^!-~]", lambda found: f"\\x{{{ord(found[0]):x}}}", pattern)
