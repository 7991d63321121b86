"""A table as its file holds it, which every format's reader gives."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat
from typing import Any

import polars as pl

from alphatree_engine.columns.cells import spell
from alphatree_engine.columns.data import Column, ColumnType, Spelling
from alphatree_engine.columns.raw import RawTable, Wanted
from alphatree_engine.columns.series import Series
from alphatree_engine.compute.arrays import Ints
from alphatree_engine.errors import quote
from alphatree_service.tables.bulk import from_polars

Expected = Mapping[str, Column]
"""The columns that a model will look for."""


@dataclass(kw_only=True)
class Cells(RawTable):
    """A table as its file holds it. A column is a list, or one of polars."""

    slots: Ints | None = None
    """Each row's place, if the empty rows that lay among them are counted too."""
    n_trailing: int = 0
    """Empty rows after the last full one that were written on purpose."""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """Those of the notes that bear on a prediction: rows were left out, or a name could mean several columns."""
    unnamed: Collection[str] = ()
    declared: Mapping[str, ColumnType | None] = field(default_factory=dict)
    """The types that the file gives its columns."""
    sheet: str | None = None
    sheets: Sequence[str] = ()

    def series(self, wanted: Wanted, stop: int | None = None) -> Iterable[Series]:
        in_bulk = {name: column[:stop] for name in wanted if isinstance(column := self.columns[name], pl.Series)}
        yield from super().series({name: kind for name, kind in wanted.items() if name not in in_bulk}, stop)
        yield from from_polars(in_bulk, wanted, self) if in_bulk else ()


def are_tidy(names: Collection[str]) -> bool:
    """Whether it is plain that no name is empty or has anything to trim."""
    line = '"'.join(["", *names, ""])
    return line.isascii() and line.isprintable() and not ('""' in line or '" ' in line or ' "' in line)


def name_columns(
    header: Iterable[str] | None, columns: Collection[Any], n_rows: int, given: Spelling, kinds: Iterable[Any] = ()
) -> Cells:
    """Give the columns tidy, distinct names, and drop those that have neither a name nor a value."""
    names = list(header or ())
    named = dict(zip(names, columns, strict=False))
    if not kinds and len(named) == len(columns) and are_tidy(named):
        return Cells(columns=named, n_rows=n_rows, given=given)
    cells, names = Cells(columns={}, n_rows=n_rows, given=given), list(map(spell, names))
    taken, repeats, unnamed, declared = set(names), dict[str, int](), set(), {}
    for name, column, kind in zip(chain(names, repeat("")), columns, chain(kinds, repeat(None)), strict=False):
        if not (name or any(map(spell, column.unique() if isinstance(column, pl.Series) else column))):
            continue
        own = stem = name or f"column_{len(cells.columns) + 1}"
        while own in cells.columns or (own != name and own in taken):
            repeats[stem] = repeats.get(stem, 1) + 1
            own = f"{stem}_{repeats[stem]}"
        cells.columns[own], declared[own] = column, kind
        unnamed.update([] if name or header is None else [own])
    cells.unnamed, cells.declared = unnamed, declared
    for name, last in list(repeats.items())[:20]:
        cells.warnings.append(f"Numbered the repeats of {quote(name)}, up to {quote(f'{name}_{last}')}.")
    cells.notes += cells.warnings
    return cells
