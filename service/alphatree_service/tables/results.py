"""Write predictions as a table: the kept columns, `prediction`, `probability_<class>` for each class, and any more."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import orjson
import polars as pl

from alphatree_engine.columns.data import Column, Label
from alphatree_engine.compute.arrays import Floats, Ints
from alphatree_engine.errors import quote
from alphatree_service.tables.kept import as_list, as_polars
from alphatree_service.tables.options import TableError

Columns = Mapping[str, Any]
"""Each is an array of numbers, a list of cells, or a column of polars."""

_HARMLESS = re.compile(r"[+-]?[0-9]*[.,]?[0-9]+([eE][+-]?[0-9]+)?|[+-]+")
_CELL_START = re.compile(r'(^|[;\t\r\n])([\s"]*+)([=+\-@＝＋－＠]?)')
_NEEDS_QUOTES = re.compile(r'[,"\r\n]|^$')


def write_csv(
    target: Column, predictions: Floats | Ints, probabilities: Floats | None, more: Columns, kept: Columns
) -> bytes:
    """`predictions` are class codes, or values if `target` has no levels. No text can act as a formula."""
    header, classes = _csv_parts(probabilities is not None, tuple(more), tuple(kept), *target.levels or ())
    columns = [
        *map(_cells, kept.values()),
        map(classes.__getitem__, predictions.tolist()) if classes else _number_lines(predictions[:, None]),
    ]
    if probabilities is not None:
        columns.append(_number_lines(probabilities))
    columns += map(_cells, more.values())
    return b"\n".join([header, *map(b",".join, zip(*columns, strict=True)), b""])


def write_arrow(
    target: Column, predictions: Floats | Ints, probabilities: Floats | None, more: Columns, kept: Columns
) -> bytes:
    """The same table as an Arrow stream."""
    answers = pl.Series(predictions)
    if target.levels is not None:
        answers = pl.Series(target.levels, strict=False).gather(answers.cast(pl.UInt32))
    columns = [*kept.values(), answers, *(() if probabilities is None else probabilities.T), *more.values()]
    names = _names(() if probabilities is None else target.levels or (), more, kept)
    frame = pl.DataFrame(dict(zip(names, map(as_polars, columns), strict=True)))
    # The oldest layout of strings is the one that every Arrow library reads.
    return frame.write_ipc_stream(None, compat_level=pl.CompatLevel.oldest()).getvalue()


@lru_cache(maxsize=16, typed=True)  # The class 1 is not the class true.
def _csv_parts(
    has_probabilities: bool, more: tuple[str, ...], kept: tuple[str, ...], *classes: Label
) -> tuple[bytes, list[bytes]]:
    """The header, and each class as a cell."""
    return b",".join(map(_cell, _names(classes if has_probabilities else (), more, kept))), list(map(_cell, classes))


def _names(classes: Sequence[Label], more: Iterable[str], kept: Iterable[str]) -> list[str]:
    probabilities = (f"probability_{str(label).lower() if isinstance(label, bool) else label}" for label in classes)
    names = [*kept, "prediction", *probabilities, *more]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise TableError(f"The answer has a column {quote(name)} of its own. Rename yours, or do not keep it.")
    return names


def _number_lines(matrix: Floats | Ints) -> list[bytes]:
    """Each row's numbers, between commas, as JSON has them."""
    text = orjson.dumps(np.ascontiguousarray(matrix), option=orjson.OPT_SERIALIZE_NUMPY)
    return text[2:-2].split(b"],[") if len(matrix) else []


def _cells(column: Any) -> Iterable[bytes]:
    if isinstance(column, np.ndarray):
        return [b"" if cell == b"null" else cell for cell in _number_lines(column[:, None])]
    return map(lru_cache(2**14, typed=True)(_cell), as_list(column))


def _cell(label: Label | None) -> bytes:
    if not isinstance(label, str):
        return b"" if label is None else str(label).lower().encode()
    if not label.isalnum():
        if not _HARMLESS.fullmatch(label):
            # An apostrophe goes before what a spreadsheet would run, also where it might cut the text into cells.
            label = _CELL_START.sub(lambda found: f"{found[1]}'{found[2]}{found[3]}" if found[3] else found[0], label)
        if _NEEDS_QUOTES.search(label):
            label = '"' + label.replace('"', '""') + '"'
    return label.encode()
