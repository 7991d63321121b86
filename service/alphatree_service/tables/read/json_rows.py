"""Read JSON: rows, columns, or one row on each line."""

import json
from collections.abc import Callable
from typing import Any

import orjson

from alphatree_engine.columns.cells import spell
from alphatree_engine.columns.raw import row_columns
from alphatree_engine.errors import quote
from alphatree_service.tables.options import Limits, ReadOptions, TableError
from alphatree_service.tables.read.named import Cells, are_tidy, name_columns
from alphatree_service.tables.read.text import to_utf8

_SHAPES = 'Send {"rows": [{column: value}]}, {"columns": {column: [values]}}, a list of rows, or one row on each line.'
_DIGITS = bytes(ord("0") if byte in b"0123456789" else byte if byte == ord(".") else ord(" ") for byte in range(256))
_LONG = b" " + 20 * b"0"
"""orjson rounds whole numbers that long."""


def read_json(data: bytes, options: ReadOptions, limits: Limits, notes: list[str]) -> Cells:
    if len(data) > limits.json_bytes:
        raise TableError(f"JSON is limited to {limits.json_bytes:,} bytes. Send CSV or Parquet instead.", 413)
    loads = _loads_exactly if _LONG in data.translate(_DIGITS) else _loads
    try:
        document = loads(data)
    except (RecursionError, ValueError):
        document = _parse(to_utf8(data.removesuffix(b"\x1a"), None, notes), loads)
    table = _table(document)
    if isinstance(table, list):
        (columns, absent), n_rows = row_columns(table, lambda rows: _check_rows(rows, limits)), len(table)
        limits.check_shape(n_rows, len(columns))
    else:
        columns, absent, n_rows = table, {}, _check_columns(table, limits)
    if are_tidy(columns):
        return Cells(columns=columns, n_rows=n_rows, given=options.spelling(), absent=absent)
    cells = name_columns(columns, columns.values(), n_rows, options.spelling())
    cells.absent = {spell(key): row for key, row in absent.items()}
    return cells


def _table(document: Any) -> list[Any] | dict[str, Any]:
    """Its rows or its columns."""
    if isinstance(document, dict) and len(document) == 1 and "rows" in document:
        document = document["rows"]
    elif isinstance(document, dict):
        for key, kind in ("rows", list), ("columns", dict):
            if isinstance(document.get(key), kind) and len(document) > 1:
                extra = next(other for other in document if other != key)
                raise TableError(f"The body has the unknown field {quote(extra)}. Options go in the query. {_SHAPES}")
        if isinstance(document.get("columns"), dict):
            return dict(document["columns"])
        if any(isinstance(value, list | dict) for value in document.values()):
            raise TableError(f"This JSON, with the field {quote(next(iter(document)))}, is not a table. {_SHAPES}")
        document = [document]
    if not isinstance(document, list):
        raise TableError(f"This JSON is not a table. {_SHAPES}")
    return document


def _loads(data: bytes) -> Any:
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        # Python's own json module writes NaN for a missing value, and only it reads that back.
        if b"NaN" not in data and b"Infinity" not in data:
            raise
        return _loads_exactly(data)


def _loads_exactly(data: bytes) -> Any:
    document = json.loads(data)
    json.dumps(document, ensure_ascii=False).encode()  # Half of a surrogate pair is no text.
    return document


def _parse(data: bytes, loads: Callable[[bytes], Any]) -> Any:
    line = 0
    try:
        try:
            return loads(data)
        except json.JSONDecodeError:
            lines = data.splitlines()
            first = next(filter(bytes.strip, lines)).strip()
            if not (first.startswith(b"{") and first.endswith(b"}")):
                raise
        rows = []
        for line, text in enumerate(lines):  # noqa: B007
            if text.strip():
                rows.append(loads(text))
        return rows
    except json.JSONDecodeError as error:
        place = f"line {line + error.lineno}, column {error.colno}"
        raise TableError(f"The JSON is not valid at {place}: {error.msg}. {_SHAPES}") from None
    except (RecursionError, ValueError):
        raise TableError(
            f"The JSON is nested too deeply, or holds broken Unicode or an endless number. {_SHAPES}"
        ) from None


def _check_rows(rows: list[Any], limits: Limits) -> None:
    if not {dict}.issuperset(map(type, rows)):
        number = next(i for i, row in enumerate(rows, 1) if not isinstance(row, dict))
        raise TableError(f"Row {number} is not an object. {_SHAPES}")
    limits.check_filled(len(rows), len(set[str]().union(*rows)), sum(map(len, rows)))


def _check_columns(columns: dict[str, Any], limits: Limits) -> int:
    n_rows = None
    for name, values in columns.items():
        if not isinstance(values, list):
            raise TableError(f"The column {quote(name)} is not a list. {_SHAPES}")
        if len(values) != (n_rows := len(values) if n_rows is None else n_rows):
            raise TableError(f"The column {quote(name)} has {len(values)} values, but the first has {n_rows}.")
    limits.check_shape(n_rows or 0, len(columns))
    return n_rows or 0
