"""Read Weka's ARFF."""

import io
import re
from dataclasses import replace
from datetime import datetime
from functools import cache
from itertools import islice
from typing import Any

import arff
import polars as pl

from alphatree_engine.columns.data import Spelling
from alphatree_engine.errors import quote
from alphatree_service.tables.options import Limits, TableError
from alphatree_service.tables.read.named import Cells, name_columns

ARFF = re.compile(rb"(?i)(\xef\xbb\xbf)?(\s*+[%#][^\r\n]*+)*+\s*+@relation\b")
_QUOTED = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
_LEVELS = rf"\{{((?:{_QUOTED}|[^}}])*+)\}}"
_ATTRIBUTE = re.compile(
    rf"(?im)^[ \t]*@attribute\s+({_QUOTED}|[^\s{{]+)\s*(?:{_LEVELS}|(\w+)[ \t]*({_QUOTED}|[^\s%]*)).*"
)
_VALUE = re.compile(rf"%.*|({_QUOTED}|[^\s,%]+)")
_SPARSE_REMARK = re.compile(rf"\s*({_LEVELS})\s*%")
_TIDY = re.compile(r"[^\s%]*+(?<!,)\n")
_JAVA_FIELD = re.compile(r"'([^']*)'|([A-Za-z])\2*|%")
_STRPTIME = {"yy": "%y", "MMM": "%b", "MMMM": "%B", "EEEE": "%A", "%": "%%"}
_STRPTIME |= dict(zip("yMdHhmsSaEDZXz", ("%" + code for code in "YmdHIMSfpajzzZ"), strict=True))
_TEXTS, _NUMBERS = ("nominal", "string", "date"), ("numeric", "real", "integer")
_LONG = re.compile(r"[-,\s][0-9]{16}")
_END = re.compile(r"(?i)\n@end[ \t]*(?=\n|$)")
_CHUNK_CELLS = 1_000_000
_CAUSES = {
    arff.BadNominalValue: "has a level that its attribute does not list",
    arff.BadNumericalValue: "has text where a number is declared",
    arff.BadDataFormat: "does not have one value for each attribute",
}


def read_arff(data: bytes, given: Spelling, limits: Limits) -> Cells:
    text = _END.sub("", data.decode().replace("\r\n", "\n").replace("\r", "\n"))
    start = found.start() if (found := re.search(r"(?im)^[ \t]*@data\b", text)) else len(text)
    # The library would round long whole numbers, so where there may be some, it is not told which columns are numbers.
    as_text = _TEXTS + _NUMBERS * bool(_LONG.search(text, start))
    names, kinds, formats = list[str](), list[str](), list[str]()

    def declare(line: re.Match[str]) -> str:
        """The library knows no dates, cuts the fractions off integers, and is strict about names."""
        names.append(_unquoted(line[1]))
        kinds.append(kind := (line[3] or "nominal").lower())
        formats.append(_unquoted(line[4]) if kind == "date" else "")
        if kind not in _TEXTS + _NUMBERS:
            raise TableError(f"The attribute {quote(names[-1])} is of the type {quote(kind)}. Flatten it or drop it.")
        own = f"{{{_with_commas(line[2])}}}" if line[2] else "string" if kind in as_text else "numeric"
        return f"@attribute a{len(names)} {own}" + "\n" * line[0].count("\n")

    header = re.sub(r"(?m)^#", "%", _ATTRIBUTE.sub(declare, text[:start]))
    header = re.sub(r"(?im)^[ \t]*@relation.*", "@relation table", header)
    n_lines = text.count("\n", start)
    limits.check_filled(
        n_lines - 1 - text.count("\n%", start), len(names), n_lines + sum(text.count(gap, start) for gap in ", \t")
    )
    dtypes = {str(j): pl.String if kind in as_text else pl.Float64 for j, kind in enumerate(kinds)}
    frames, n_rows = [pl.DataFrame(schema=dtypes)], 0
    file = io.StringIO(text := header + text[start:])
    try:
        rows = arff.load(map(_strict, file), return_type=arff.DENSE_GEN)["data"]
        while chunk := list(islice(rows, 1 + _CHUNK_CELLS // (1 + len(names)))):
            frames.append(pl.DataFrame(chunk, dtypes, orient="row", strict=False))
            n_rows += len(chunk)
    except (arff.ArffException, ValueError, TypeError) as error:
        read = text[: file.tell()].removesuffix("\n").split("\n")
        cause = _CAUSES.get(type(error), "is not as the format has it")
        raise TableError(f"Line {len(read)} of the ARFF file {cause}: {quote(read[-1])}.") from None
    columns = [_column(*each) for each in zip(pl.concat(frames), names, formats, strict=True)]
    types = [
        "date" if kind == "date" else "text" if kind in _TEXTS else None if _has_long(column) else "number"
        for kind, column in zip(kinds, columns, strict=True)
    ]
    return name_columns(names, columns, n_rows, replace(given, missing=(*given.missing, "?")), types)


def _has_long(column: pl.Series) -> bool:
    return column.dtype == pl.String and column.str.contains(r"^-?[0-9]{16,}$").any()


def _unquoted(word: str) -> str:
    return re.sub(r"\\(.)", r"\1", word[1:-1]) if word.startswith(("'", '"')) else word


def _strict(line: str) -> str:
    """A line as the library takes it."""
    if line.lstrip().startswith(("@", "{")):
        return remarked[1] if "%" in line and (remarked := _SPARSE_REMARK.match(line)) else line
    return line if _TIDY.fullmatch(line) else _with_commas(line)


def _with_commas(values: str) -> str:
    """Weka also parts values by spaces and tabs, and lets a remark follow them."""
    return ",".join(filter(None, _VALUE.findall(values)))


def _column(column: pl.Series, name: str, java_format: str) -> Any:
    if not java_format:
        return column
    pattern = _JAVA_FIELD.sub(
        lambda found: found[1] or _STRPTIME.get(found[0]) or _STRPTIME.get(found[2], ""), java_format
    )
    parse = cache(lambda cell: cell and datetime.strptime(cell, pattern))
    try:
        return list(map(parse, column))
    except (ValueError, re.error) as error:
        raise TableError(
            f"The attribute {quote(name)} has a date that is unlike its format: {str(error)[:200]}."
        ) from None
