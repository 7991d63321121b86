"""What a caller may say about a table, how large it may be, and the error for one that cannot be read."""

import codecs
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, cast, get_args

from pydantic import BaseModel, ConfigDict, Field, field_validator

from alphatree_engine.columns.cells import spell
from alphatree_engine.columns.data import ColumnType, Spelling
from alphatree_engine.errors import Remedy
from alphatree_service.errors import Problem

Source = Path | bytes
DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]

_spelling = lru_cache(maxsize=32)(Spelling)


class TableError(Problem):
    """A table, or a request about one, that is refused. `status` is 413 (too large), 415 (no table) or 422."""

    def __init__(self, cause: str, status: int = 422, remedy: Remedy | None = None) -> None:
        super().__init__(status, cause, remedy)
        self.args = cause, status


@dataclass(frozen=True)
class Limits:
    """The largest table that is read."""

    inflated_bytes: int = 8 * 2**30
    json_bytes: int = 256 * 2**20
    rows: int = 50_000_000
    columns: int = 20_000
    cells: int = 1_000_000_000

    def check_shape(self, n_rows: int, n_columns: int) -> None:
        if n_columns > self.columns or n_rows > self.rows or n_rows * n_columns > self.cells:
            unit = "columns" if n_columns > self.columns else "rows" if n_rows > self.rows else "cells"
            raise TableError(
                f"The table has more than {getattr(self, unit):,} {unit}, the limit. Send a part of it.", 413
            )

    def check_filled(self, n_rows: int, n_columns: int, n_filled: int) -> None:
        """Refuse a few cells scattered over a vast grid: the file is small, but each empty cell would take memory."""
        if n_rows * n_columns > max(10_000_000, 100 * n_filled):
            raise TableError(
                f"The table spans some {n_rows * n_columns:,} cells in {n_columns:,} columns, nearly all empty. "
                "Delete the stray cells and the empty rows.",
                413,
            )
        self.check_shape(n_rows, n_columns)

    def check_inflated(self, n_bytes: int) -> None:
        if n_bytes > self.inflated_bytes:
            raise TableError(
                f"The file unpacks to more than {self.inflated_bytes:,} bytes, the limit. Send a part of it.", 413
            )


def stored_spelling(fields: Mapping[str, Any]) -> Spelling:
    """Release 0.1 stored `missing` as it was sent, with several cells to an entry."""
    return Spelling(**{**fields, "missing": _cells(fields.get("missing", ())), "header": ()})


def _cells(entries: Iterable[str]) -> tuple[str, ...]:
    return tuple(spell(cell) for entry in entries for cell in entry.split(","))


class ReadOptions(BaseModel):
    """Overrides for what is otherwise told from the file."""

    model_config = ConfigDict(extra="forbid")

    encoding: str | None = Field(None, description="The encoding of a text file, such as `cp1252` or `gbk`.")
    delimiter: str | None = Field(None, description="The character between cells; `tab` and `space` name those two.")
    decimal: DecimalMark | None = Field(None, description="The decimal mark. It settles whether 1,234 is above 2.")
    date_order: DateOrder | None = Field(None, description="The order of day, month and year in 01/02/2024.")
    header_row: int | None = Field(
        None, ge=0, le=10_000, description="The line, from 1, that holds the column names; 0 if there is none."
    )
    sheet: str | None = Field(None, description="A workbook's sheet, by name or by number from 1; or a zip's file.")
    missing: list[str] = Field([], description="More cells that mean a missing value, in any column: `NA,-999`.")
    types: list[str] = Field(
        [], description="Columns' types, as `zip:text,day:date`. A type is `number`, `boolean`, `date` or `text`."
    )

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        if name is None:
            return None
        try:
            "a".encode(name)
        except (LookupError, ValueError):
            raise ValueError(f"{name!r} is not an encoding. Try utf-8, utf-16, cp1252 or gbk") from None
        if (name := codecs.lookup(name).name) in ("punycode", "idna", "unicode-escape", "raw-unicode-escape"):
            raise ValueError(f"{name!r} is not an encoding of files")
        return name

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, text: str | None) -> str | None:
        if text is None:
            return None
        text = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}.get(text, text)
        if len(text) != 1 or text in '"\r\n\0':
            raise ValueError("give one character that is no quote or line break, or `tab` or `space`")
        return text

    def spelling(self, delimiter: str | None = None) -> Spelling:
        return _spelling(delimiter, self.decimal, self.date_order, _cells(self.missing) if self.missing else ())

    def kept_columns(self) -> Sequence[str]:
        """Those whose cells are wanted as they were sent."""
        return ()

    def column_types(self) -> dict[str, ColumnType]:
        """`types` by column name. A name may hold commas and colons, as a pair ends only at a type."""
        found: dict[str, ColumnType] = {}
        for entry in self.types:
            pair = ""
            for part in entry.split(","):
                name, colon, kind = (pair + part).rpartition(":")
                if colon and kind.strip() in get_args(ColumnType):
                    found[name.strip()], pair = cast(ColumnType, kind.strip()), ""
                else:
                    pair += part + ","
            if pair:
                raise TableError(f"types={entry!r} is not like zip:text. The types are number, boolean, date and text.")
        return found
