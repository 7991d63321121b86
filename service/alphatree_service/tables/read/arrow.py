"""Look into an Arrow stream without decoding it: for its true size, and to use columns of numbers where they lie.

polars copies a stream as it reads, and trusts the sizes that the stream declares. Every access here is checked by
Python, so a stream of plain numbers, the usual bulk input for prediction, needs neither a copy nor a child process.
The field numbers are those of Message.fbs, Schema.fbs and File.fbs in the Arrow columnar format.
"""

import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from mmap import mmap

import numpy as np
import polars as pl

from alphatree_engine.compute.arrays import Ints
from alphatree_service.tables.options import Limits

MAGIC = b"\xff\xff\xff\xff"
FILE_MAGIC = b"ARROW1\0\0"
_SCHEMA, _DICTIONARY, _BATCH = 1, 2, 3
_INT, _FLOAT = 2, 3
_DAMAGE = (struct.error, ValueError, IndexError, KeyError, TypeError)
Bytes = bytes | mmap


@dataclass(frozen=True)
class _Flat:
    """A FlatBuffers table."""

    data: Bytes
    at: int

    def _get(self, code: str, at: int) -> int:
        return int(struct.unpack_from("<" + code, self.data, at)[0])

    def place(self, field: int) -> int:
        """Where a field lies, or 0 if it is not set."""
        directory = self.at - self._get("i", self.at)
        offset = self._get("H", directory + 4 + 2 * field) if 4 + 2 * field < self._get("H", directory) else 0
        return offset and self.at + offset

    def number(self, field: int, code: str) -> int:
        at = self.place(field)
        return at and self._get(code, at)

    def follow(self, at: int) -> "_Flat":
        return _Flat(self.data, at + self._get("I", at))

    def table(self, field: int) -> "_Flat":
        return self.follow(self.place(field))

    def vector(self, field: int) -> tuple[int, int]:
        """Its start and its length."""
        at = self.place(field) and self.table(field).at
        return at + 4, at and self._get("I", at)

    def pairs(self, field: int) -> Ints:
        start, length = self.vector(field)
        return np.frombuffer(self.data, "<i8", 2 * length, start).reshape(-1, 2)


def _messages(data: Bytes) -> Iterator[tuple[int, _Flat, int]]:
    """The kind, the header and the start of the body of each message. A file's are those that its footer lists."""
    if data[:8] == FILE_MAGIC:
        footer = _Flat(data, 0).follow(len(data) - 10 - struct.unpack_from("<I", data, len(data) - 10)[0])
        yield _SCHEMA, footer.table(1), 0
        for first, count in footer.vector(2), footer.vector(3):
            for at, size in (struct.unpack_from("<QI", data, first + 24 * j) for j in range(count)):
                message = _Flat(data, at).follow(at + (8 if data[at : at + 4] == MAGIC else 4))
                yield message.number(1, "B"), message.table(2), at + size
        return
    at = 0
    while data[at : at + 4] == MAGIC and (size := struct.unpack_from("<I", data, at + 4)[0]):
        message = _Flat(data, at).follow(at + 8)
        body = at + 8 + size
        yield message.number(1, "B"), message.table(2), body
        at = body + message.number(3, "Q")
    if at != len(data) and data[at : at + 8] != MAGIC + bytes(4):
        raise ValueError("The stream is cut short.")


def check_size(data: Bytes, limits: Limits) -> bool:
    """Refuse a stream or file that declares more rows or unpacked bytes than allowed. Say whether it is whole."""
    n_rows, n_bytes, n_columns, is_whole = 0, 0, 0, True
    try:
        for kind, header, body in _messages(data):
            if kind == _SCHEMA:
                n_columns = header.vector(1)[1]
                continue
            batch = header if kind == _BATCH else header.table(1)
            n_rows += batch.number(0, "Q") if kind == _BATCH else 0
            for offset, size in batch.pairs(2).tolist():
                n_bytes += max(0, struct.unpack_from("<q", data, body + offset)[0] if size and batch.place(3) else size)
    except _DAMAGE:
        is_whole = False
    limits.check_shape(n_rows, n_columns)
    limits.check_inflated(n_bytes)
    return is_whole


def ordered_columns(data: Bytes) -> list[int]:
    """The places of the columns whose dictionaries the schema declares to be in order."""
    with suppress(StopIteration, *_DAMAGE):
        _, schema, _ = next(_messages(data))
        first, count = schema.vector(1)
        fields = (schema.follow(first + 4 * j) for j in range(count))
        return [j for j, field in enumerate(fields) if field.place(4) and field.table(4).number(2, "B")]
    return []


def number_columns(data: Bytes, at_most: int = 20_000) -> dict[str, str] | None:
    """The NumPy type of each column, if the stream is whole, not compressed, and at most so many columns of numbers."""
    try:
        messages = _messages(data)
        kind, schema, _ = next(messages, (0, _Flat(data, 0), 0))
        start, count = schema.vector(1)
        if kind != _SCHEMA or schema.number(0, "h") or not 0 < count <= at_most:
            return None
        columns = {}
        for field in (schema.follow(start + 4 * j) for j in range(count)):
            (at, length), kind, details = field.vector(0), field.number(2, "B"), field.table(3)
            if kind not in (_INT, _FLOAT) or field.place(4) or field.vector(6)[1] or length > 1000:
                return None
            if kind == _FLOAT:
                code = {1: "<f4", 2: "<f8"}[details.number(0, "h")]
            else:
                code = "<" + "ui"[details.number(1, "B")] + {8: "1", 16: "2", 32: "4", 64: "8"}[details.number(0, "i")]
            columns[data[at : at + length].decode()] = code
        row_size, total = sum(int(code[2]) for code in columns.values()), 0
        for n_batches, (kind, batch, _) in enumerate(messages):
            total += batch.number(0, "Q") * row_size
            if kind != _BATCH or batch.place(3) or total > len(data) or n_batches * count > 20_000:
                return None
    except _DAMAGE:
        return None
    return columns if len(columns) == count and total else None


def view_numbers(data: Bytes, columns: dict[str, str]) -> pl.DataFrame:
    """The stream that `number_columns` accepted, as a frame over the same memory. ValueError if it is damaged."""
    frames = []
    try:
        for _, batch, body in list(_messages(data))[1:]:
            n_rows, buffers = batch.number(0, "Q"), batch.pairs(2).tolist()
            series = []
            for j, ((name, code), n_missing) in enumerate(zip(columns.items(), batch.pairs(1)[:, 1], strict=True)):
                values = np.frombuffer(data, code, n_rows, body + buffers[2 * j + 1][0])
                column = pl.Series(name, np.require(values, requirements="A"))
                if n_missing:
                    known = np.frombuffer(data, np.uint8, -(-n_rows // 8), body + buffers[2 * j][0])
                    column = column.set(pl.Series(np.unpackbits(known, count=n_rows, bitorder="little") == 0), None)
                series.append(column)
            frames.append(pl.DataFrame(series))
    except _DAMAGE as error:
        raise ValueError("a column lies outside the stream") from error
    return pl.concat(frames, rechunk=False)
