"""Write predictions as a table: `prediction`, then `probability_<class>` for each class, then any extra columns."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

import numpy as np
import orjson
import polars as pl

from alphatree_engine.columns.data import Column, Label
from alphatree_engine.compute.arrays import Floats, Ints

Extra = Mapping[str, Sequence[Label]]

_HARMLESS = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?|[+-]+")
_CELL_START = re.compile(r'(^|[;\t\r\n])([\s"]*+)([=+\-@＝＋－＠]?)')
_NEEDS_QUOTES = re.compile(r'[,"\r\n]|^$')


def write_csv(
    target: Column, predictions: Floats | Ints, probabilities: Floats | None = None, extra: Extra | None = None
) -> bytes:
    """`predictions` are class codes, or values if `target` has no levels. No text can act as a formula."""
    header, classes = _csv_parts(probabilities is not None, tuple(extra or ()), *target.levels or ())
    columns: list[Iterable[bytes]] = [
        map(classes.__getitem__, predictions.tolist()) if classes else _number_lines(predictions[:, None])
    ]
    if probabilities is not None:
        columns.append(_number_lines(probabilities))
    for labels in extra.values() if extra else ():
        columns.append(map({label: _cell(label) for label in set(labels)}.__getitem__, labels))
    return b"\n".join([header, *map(b",".join, zip(*columns, strict=True)), b""])


def write_arrow(
    target: Column, predictions: Floats | Ints, probabilities: Floats | None = None, extra: Extra | None = None
) -> bytes:
    """The same table as an Arrow stream."""
    columns = [pl.Series("prediction", predictions)]
    if target.levels is not None:
        columns = [pl.Series("prediction", target.levels, strict=False).gather(columns[0].cast(pl.UInt32))]
    if probabilities is not None:
        columns += map(pl.Series, _probability_names(target.levels or ()), probabilities.T)
    columns += [pl.Series(name, values) for name, values in (extra or {}).items()]
    # The oldest layout of strings is the one that every Arrow library reads.
    return pl.DataFrame(columns).write_ipc_stream(None, compat_level=pl.CompatLevel.oldest()).getvalue()


@lru_cache(maxsize=16, typed=True)  # The class 1 is not the class true.
def _csv_parts(has_probabilities: bool, extra: tuple[str, ...], *classes: Label) -> tuple[bytes, list[bytes]]:
    """The header, and each class as a cell."""
    names = ["prediction", *(_probability_names(classes) if has_probabilities else ()), *extra]
    return b",".join(map(_cell, names)), list(map(_cell, classes))


def _probability_names(classes: Sequence[Label]) -> list[str]:
    return [f"probability_{str(label).lower() if isinstance(label, bool) else label}" for label in classes]


def _number_lines(matrix: Floats | Ints) -> list[bytes]:
    """Each row's numbers, between commas, as JSON has them."""
    text = orjson.dumps(np.ascontiguousarray(matrix), option=orjson.OPT_SERIALIZE_NUMPY)
    return text[2:-2].split(b"],[") if len(matrix) else []


def _cell(label: Label) -> bytes:
    if not isinstance(label, str):
        return str(label).lower().encode()
    if not (label.isidentifier() or _HARMLESS.fullmatch(label)):
        # An apostrophe goes before what a spreadsheet would run, also where it might cut the text into cells.
        label = _CELL_START.sub(lambda found: f"{found[1]}'{found[2]}{found[3]}" if found[3] else found[0], label)
        if _NEEDS_QUOTES.search(label):
            label = '"' + label.replace('"', '""') + '"'
    return label.encode()
