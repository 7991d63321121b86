"""Read JSON: rows, columns, or one row on each line."""

import json
from collections.abc import Callable
from typing import Any

import orjson
import polars as pl

from alphatree_service.tables.options import Limits, TableError, quote
from alphatree_service.tables.read.layout import Cells, name_columns

_SHAPES = 'Send {"rows": [{column: value}]}, {"columns": {column: [values]}}, a list of rows, or one row on each line.'
_EXACT: dict[frozenset[type], type[pl.DataType]] = {
    frozenset(): pl.String,
    frozenset([str]): pl.String,
    frozenset([bool]): pl.Boolean,
    frozenset([int]): pl.Int128,
    frozenset([float]): pl.Float64,
    frozenset([int, float]): pl.Float64,
}


def read_json(data: bytes, limits: Limits) -> Cells:
    if len(data) > limits.json_bytes:
        raise TableError(f"JSON is limited to {limits.json_bytes:,} bytes. Send CSV or Parquet instead.", 413)
    cells = _from_document(_parse(data, _loads), limits)
    if any(column.dtype == pl.Float64 and (column.abs() >= 2.0**63).any() for column in cells.frame):
        return _from_document(_parse(data, json.loads), limits)  # orjson rounds whole numbers that long.
    return cells


def _from_document(document: Any, limits: Limits) -> Cells:
    if isinstance(document, dict):
        for key, kind in ("rows", list), ("columns", dict):
            if isinstance(document.get(key), kind) and len(document) > 1:
                extra = next(other for other in document if other != key)
                raise TableError(f"The body has the unknown field {quote(extra)}. Options go in the query. {_SHAPES}")
        if isinstance(document.get("columns"), dict):
            return _from_columns(document["columns"], limits)
        if document.keys() == {"rows"}:
            document = document["rows"]
        elif any(isinstance(value, list | dict) for value in document.values()):
            raise TableError(f"This JSON, with the field {quote(next(iter(document)))}, is not a table. {_SHAPES}")
        else:
            document = [document]
    if not isinstance(document, list):
        raise TableError(f"This JSON is not a table. {_SHAPES}")
    return _from_rows(document, limits)


def _loads(data: bytes) -> Any:
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        # Python's own json module writes NaN for a missing value, and only it reads that back.
        if b"NaN" not in data and b"Infinity" not in data:
            raise
        return json.loads(data)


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
        raise TableError(f"The JSON is nested too deeply, or holds a number without end. {_SHAPES}") from None


def _from_rows(rows: list[Any], limits: Limits) -> Cells:
    keys: dict[str, Any] = {}
    n_filled = 0
    for i, row in enumerate(rows):
        if not isinstance(row, dict):
            raise TableError(f"Row {i + 1} is not an object. {_SHAPES}")
        keys.update(row)
        n_filled += len(row)
    limits.check_filled(len(rows), len(keys), n_filled)
    cells = _from_columns({key: [row.get(key) for row in rows] for key in keys}, limits)
    if not keys:
        cells.frame = pl.DataFrame(height=len(rows))
    elif n_filled < len(rows) * len(keys):
        flat = (key for key in keys if key not in cells.nested)
        for key in flat:
            if (first := next((i for i, row in enumerate(rows) if key not in row), None)) is not None:
                cells.absent[key.strip()] = first
    return cells


def _from_columns(columns: dict[str, Any], limits: Limits) -> Cells:
    series: list[pl.Series] = []
    names, nested, pointed, n_rows = [], [], set[str](), None
    for name, values in columns.items():
        if not isinstance(values, list):
            raise TableError(f"The column {quote(name)} is not a list. {_SHAPES}")
        if n_rows is None:
            limits.check_shape(n_rows := len(values), len(columns))
        if len(values) != n_rows:
            raise TableError(f"The column {quote(name)} has {len(values)} values, but the first has {n_rows}.")
        kinds = frozenset(map(type, values)) - {type(None)}
        if kinds & {list, dict}:
            nested.append(name)
            continue
        try:
            if kinds in _EXACT:
                column = pl.Series(str(len(series)), values, _EXACT[kinds])
            else:
                column = pl.Series(str(len(series)), [_spell(value) for value in values], pl.String)
            name.encode()
        except (TypeError, ValueError, OverflowError):
            raise TableError(f"The column {name!a} holds broken Unicode or a number that is too long.") from None
        pointed |= {column.name} if float in kinds else set()
        series.append(column)
        names.append(name)
    cells = Cells(pl.DataFrame(series), typed=True, pointed=pointed, nested=nested)
    name_columns(cells, names)
    return cells


def _spell(value: str | float | None) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return None if value != value else json.dumps(value).removesuffix(".0")
