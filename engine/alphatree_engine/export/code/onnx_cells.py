"""An ONNX input as splits test it: a number or the code of a level, and NaN if it is missing."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache

import numpy as np

from alphatree_engine.columns.cells import LONGEST_EXACT, Feature
from alphatree_engine.columns.data import UNSEEN, Column, Spelling
from alphatree_engine.errors import InputError
from alphatree_engine.export.code.levels import BLANKS, Codes, LevelTables, character_class, markers
from alphatree_engine.export.code.onnx_graph import DOUBLE, Graph

_MISSING, _UNSURE = -2, -3
_PATTERN_LENGTH = 20_000
"""RE2 matches slowly, and logs an error for each row, once a pattern outgrows its memory."""
_LONGEST_FOLDED = 500
_BLANK = character_class(BLANKS)


def read(graph: Graph, name: str, column: Column, spelling: Spelling) -> str:
    reader = Feature(column.type, column.levels, spelling.missing)
    cannot_read = f"cannot read {column.name}"
    if column.type == "text":
        code = graph("Cast", _text_code(graph, name, LevelTables(reader)), to=DOUBLE)
        code = graph.unless(graph("Equal", code, float(_UNSURE)), code, cannot_read)
        return graph("Where", graph("Equal", code, float(_MISSING)), np.nan, code)
    if any(type(level) is int and abs(level) > LONGEST_EXACT for level in column.levels or ()):
        raise InputError(
            f"ONNX takes {column.name!r} as float64, which cannot tell its levels apart. "
            "Train with that column as text, or use format=python or format=sql."
        )
    value, marked = name, markers(Feature("number", None, spelling.missing) if column.type == "boolean" else reader)[1]
    for marker in marked:
        value = graph("Where", graph("Equal", value, marker), np.nan, value)
    if column.type == "boolean":
        is_other = graph("Greater", graph("Abs", graph("Mul", value, graph("Sub", value, 1.0))), 0.0)
        value = graph.unless(is_other, value, cannot_read)
    return _value_code(graph, value, list(map(float, reader.levels))) if column.is_categorical else value


def _value_code(graph: Graph, name: str, known: list[float]) -> str:
    # Bisection finds the last level that is not above the value; NaN pads the levels so that it stays in range.
    order = np.argsort(known)
    padded = np.append(np.array(known)[order], np.full(len(known) + 1, np.nan))
    at = graph("Expand", 0, graph("Shape", name))
    for bit in reversed(range(max(len(known) - 1, 0).bit_length())):
        further = graph("Add", at, 1 << bit)
        at = graph("Where", graph("LessOrEqual", graph("Gather", padded, further), name), further, at)
    is_seen = graph("Equal", graph("Gather", padded, at), name)
    code = graph("Where", is_seen, graph("Gather", np.append(order, 0.0), at), float(UNSEEN))
    return graph("Where", graph("IsNaN", name), np.nan, code)


def _text_code(graph: Graph, name: str, tables: LevelTables) -> str:
    """The code of a level, UNSEEN, _MISSING or _UNSURE."""
    exact = _numbered(tables.exact)
    code = graph.look_up(name, np.array(list(exact), object), list(exact.values()), UNSEEN)
    is_exact = graph("Not", graph("Equal", code, UNSEEN))
    text = graph("Where", is_exact, np.array("", object), name)  # Spares the patterns the usual rows.
    trimmed = {_escaped(key): each for key, each in _numbered(tables.trimmed).items()}
    folded, missed = _folded_patterns(tables)
    inside, not_blank = character_class({*tables.unsure_inside, *missed}), f"[^{_BLANK[1:]}"
    unsure = [f".*{each}.*" for each in tables.unsure] + [f".*{not_blank}.*{inside}.*{not_blank}.*"]
    for patterns in (trimmed, folded, {"|".join(unsure): _UNSURE}):
        for batch in _batches(patterns):
            code = graph("Where", graph("Equal", code, UNSEEN), _match(graph, text, batch), code)
    return code


def _numbered(codes: Codes) -> dict[str, int]:
    return {text: _MISSING if code is None else code for text, code in codes.items()}


def _folded_patterns(tables: LevelTables) -> tuple[dict[str, int], set[str]]:
    """A pattern for the texts that fold into each key, with its code; and the characters that these may miss."""
    sources: dict[str, list[str]] = {}
    for old, new in tables.folds.items():
        sources.setdefault(new, []).append(old)
    runs = sorted((new for new in sources if len(new) > 1), key=len, reverse=True)
    split, n_found = re.compile("|".join([*map(re.escape, runs), "."])).findall, Counter[str]()

    @cache
    def pattern(part: str) -> str:
        if len(part) > 1:
            return f"(?:{''.join(map(pattern, part))}|{character_class(sources[part])})"
        forms = {part, part.upper() if part.isascii() else part, *sources.get(part, ())}
        return f"[{_escaped(''.join(sorted(forms)))}]" + "+" * (part == " ")

    patterns: dict[str, int] = {}
    keys = list(filter(tables.folds.keys().isdisjoint, tables.folded))  # No text may match two patterns.
    for key in keys:
        n_found.update(parts := split(key))
        start = "".join(map(pattern, parts[:_LONGEST_FOLDED]))
        patterns |= {start: tables.folded[key]} if len(parts) < _LONGEST_FOLDED else {f"{start}.*": _UNSURE}
    # The ß in "sss" may be either pair, and a pattern has only the first.
    overlapping = (run for run in runs if len(re.findall(f"(?={re.escape(run)})", "\n".join(keys))) > n_found[run])
    return patterns, {old for new in ("", *overlapping) for old in sources[new]}


def _batches(patterns: dict[str, int]) -> Iterator[dict[str, int]]:
    batch: dict[str, int] = {}
    length = 0
    for pattern, code in patterns.items():
        if batch and length + len(pattern) > _PATTERN_LENGTH:
            yield batch
            batch, length = {}, 0
        batch[pattern], length = code, length + len(pattern)
    yield from filter(None, [batch])


def _match(graph: Graph, text: str, batch: dict[str, int]) -> str:
    """The code of the pattern that each text matches, or UNSEEN.

    A pattern only says yes or no. So they are numbered, and one union of them tells each bit of the number.
    """
    blanks, number = f"{_BLANK}*", graph.constant(0)
    for bit in range(len(batch).bit_length()):
        union = "|".join(pattern for k, pattern in enumerate(batch, 1) if k >> bit & 1)
        is_set = graph("RegexFullMatch", text, pattern=f"(?s){blanks}(?:{union}){blanks}")
        number = graph("Add", number, graph("Where", is_set, 1 << bit, 0))
    return graph("Gather", [UNSEEN, *batch.values()], number)


def _escaped(text: str) -> str:
    return re.sub(r"[!-/:-@[-`{-~]", r"\\\g<0>", text)
