"""Where one model would read a row otherwise than another does."""

from collections.abc import Iterator
from typing import Any

from alphatree_engine.columns import cells
from alphatree_engine.columns.binding import Binder
from alphatree_engine.columns.data import Column, Spelling
from alphatree_engine.errors import quote

_REFUSED = object()
_DATES_IN_DOUBT = ("01/06/2024", "01/06/24")


def misreadings(old: Binder, new: Binder) -> Iterator[str]:
    """What `new` does with rows that were written for `old`, in words. A cell that `old` refuses is in no such row."""
    olds = {cells.simplify(name): column for name, column in old.required.items()}
    markers = sorted({*old.spelling.missing} ^ {*new.spelling.missing})
    for name, column in new.required.items():
        before, after = _reader(column, old.spelling), _reader(column, new.spelling)
        if (other := olds.get(cells.simplify(name))) and (change := _change_of_kind(other, column, after)):
            yield change
        for cell in (*markers, *_DATES_IN_DOUBT * (column.type == "date")):
            was, now = _read(before, cell), _read(after, cell)
            if was not in (now, _REFUSED, cells.UNSEEN):
                yield f"{_words(column, cell, now)}, where it was {_value(column, was)}"
    is_comma = new.spelling.decimal == ","
    if is_comma != (old.spelling.decimal == ",") and any(each.type == "number" for each in new.required.values()):
        yield f"takes the {'comma' if is_comma else 'point'} for the decimal mark"


def _change_of_kind(old: Column, new: Column, reader: cells.Feature) -> str | None:
    known = [_read(reader, level) not in (cells.UNSEEN, _REFUSED) for level in old.levels or ()]
    # Yes and no are the same cells, whether they are held as text or as booleans.
    if old.type != new.type and not ({old.type, new.type} == {"boolean", "text"} and all(known)):
        return f"reads {quote(new.name)} as {new.type}, not {old.type}"
    if old.levels and not any(known):
        return f"knows none of the present levels of {quote(new.name)}, such as {quote(old.levels[0])}"
    return None


def _reader(column: Column, spelling: Spelling) -> cells.Feature:
    return cells.Feature(column.type, column.levels, spelling.missing, spelling.decimal, spelling.date_order)


def _read(reader: cells.Feature, cell: Any) -> Any:
    try:
        return reader.read(cell)
    except ValueError:
        return _REFUSED


def _words(column: Column, cell: str, value: Any) -> str:
    place = f"{quote(cell)} in {quote(column.name)}"
    return f"refuses {place}" if value is _REFUSED else f"reads {place} as {_value(column, value)}"


def _value(column: Column, value: Any) -> str:
    if value is None or value is cells.UNSEEN:
        return "missing" if value is None else "an unseen level"
    return f"the level {quote(value)}" if column.is_categorical else cells.spell(column.show(value))
