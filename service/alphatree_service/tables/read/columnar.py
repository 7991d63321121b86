"""Read Parquet and Arrow, as any program writes them."""

import base64
import io
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

import polars as pl
from arro3.core import Array, DataType, Table, dictionary_dictionary
from arro3.io import read_ipc, read_ipc_stream, read_parquet

from alphatree_engine.errors import Remedy, quote
from alphatree_service.tables.options import Limits, ReadOptions, TableError
from alphatree_service.tables.read import arrow
from alphatree_service.tables.read.named import Cells, Expected, name_columns
from alphatree_service.tables.read.text import encoding_of

# Times are stored in UTC, so a zone that polars does not know, such as +05:30, changes nothing.
os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")

COLUMNAR = (b"PAR1\x15", b"PAR1\x19", arrow.FILE_MAGIC, arrow.MAGIC)
_PERIODS = {"Y-DEC": "Y", "A-DEC": "Y", "Q-DEC": "3M", "M": "M", "D": "D", "h": "h", "min": "m", "s": "s"}
"""NumPy's unit for a pandas Period. Any other stays its ordinal, which is in the same order."""


def read_columnar(data: arrow.Bytes, options: ReadOptions, limits: Limits, expected: Expected) -> Cells:
    is_parquet, is_file = data[:4] == b"PAR1", data[:8] == arrow.FILE_MAGIC
    kind, is_whole = "Parquet" if is_parquet else "Arrow", data[-6:].endswith((b"PAR1", b"ARROW1"))
    if not is_parquet:
        is_whole = arrow.check_size(data, limits) and (is_whole or not is_file)
    if not is_whole:
        raise TableError(f"The {kind} file is damaged or cut short. Write it again.")
    try:
        columns = _read_parquet(bytes(data), limits) if is_parquet else _read_arrow(data, is_file)
        limits.check_shape(n_rows := max(map(len, columns), default=0), len(columns))
        limits.check_inflated(sum(map(_text_bytes, columns)))
        notes = list[str]()
        plain = [_plain(each, expected, options.encoding, notes) for each in columns]
        cells = name_columns([each.name for each in columns], plain, n_rows, options.spelling())
        cells.notes += notes[:20]
        return cells
    except BaseException as error:
        # arro3 raises plain exceptions, and the panics of Rust libraries are not even those.
        if isinstance(error, TableError | MemoryError | KeyboardInterrupt | SystemExit):
            raise
        remedy = "Write it again with plain types, or as CSV."
        raise TableError(f"The {kind} file cannot be read ({str(error)[:100]}). {remedy}") from None


def _read_arrow(data: arrow.Bytes, is_file: bool) -> list[pl.Series]:
    """polars' own reader refuses the categories of pandas if a value is missing."""
    if not is_file and (numbers := arrow.number_columns(data)):
        return arrow.view_numbers(data, numbers).get_columns()
    table = (read_ipc if is_file else read_ipc_stream)(io.BytesIO(data)).read_all()
    columns = _columns(table)
    for j in arrow.ordered_columns(data):
        columns[j] = _in_order(columns[j], table.column(j).chunks)
    return columns


def _columns(table: Table) -> list[pl.Series]:
    """One at a time, as names may repeat. Decimals that are too wide for polars go as their digits."""
    return [
        pl.Series(name, column.cast(DataType.string()))
        if DataType.is_decimal256(column.type)
        else pl.DataFrame(table.select([j])).to_series()
        for j, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True))
    ]


def _in_order(column: pl.Series, chunks: Iterable[Array]) -> pl.Series:
    """Ordered categories of text as an Enum. polars keeps neither the order of a dictionary nor that it has one."""
    levels = [pl.Series(dictionary_dictionary(chunk)) for chunk in chunks] if column.dtype == pl.Categorical else []
    fullest = max(levels, key=len, default=pl.Series()).cast(pl.String).drop_nulls().unique(maintain_order=True)
    ordered = column.cast(pl.Enum(fullest), strict=False) if levels else column
    return ordered if ordered.null_count() == column.null_count() else column


def _read_parquet(data: bytes, limits: Limits) -> list[pl.Series]:
    try:
        schema = (scan := pl.scan_parquet(data)).collect_schema()
        limits.check_shape(scan.select(pl.len()).collect().item(), len(schema))
        frame = scan.collect()
    except (pl.exceptions.DuplicateError, pl.exceptions.InvalidOperationError):  # For names and for wide decimals.
        batches, n_rows, n_bytes = [], 0, 0
        for batch in read_parquet(io.BytesIO(data)):
            batches.append(batch)
            limits.check_shape(n_rows := n_rows + batch.num_rows, batch.num_columns)
            limits.check_inflated(n_bytes := n_bytes + batch.nbytes)
        return _columns(Table.from_batches(batches)) if batches else []
    # Spark's INT96 times reach past the years that nanoseconds can count, and polars then clamps them.
    for name in (name for name, dtype in schema.items() if dtype == pl.Datetime("ns")):
        if not frame[name].to_physical().is_between(-(2**63) + 2, 2**63 - 2).all():
            again = pl.scan_parquet(data, schema={name: pl.Datetime("us")}, extra_columns="ignore")
            frame = frame.with_columns(again.collect().to_series())
    columns, declared = frame.get_columns(), pl.read_parquet_metadata(io.BytesIO(data)).get("ARROW:schema", "")
    first = cache(lambda: read_parquet(io.BytesIO(data), batch_size=1).read_next_batch())
    for j in arrow.ordered_columns(base64.b64decode(declared)) if frame.height else ():
        # A batch within one group of rows has the dictionary as it was written.
        columns[j] = _in_order(columns[j], [first().column(j)])
    return columns


def _plain(column: pl.Series, expected: Expected, encoding: str | None, notes: list[str]) -> pl.Series:
    """Numbers, booleans, dates or text, for what is stored as something else."""
    if isinstance(dtype := column.dtype, pl.BaseExtension):
        name, column = dtype.ext_name(), column.ext.storage()
        details = json.loads(dtype.ext_metadata() or "{}") if name.startswith("pandas.") else {}
        if name == "pandas.period" and (unit := _PERIODS.get(details.get("freq", ""))):
            starts = column.fill_null(0).to_numpy().view(f"datetime64[{unit}]").astype("datetime64[us]")
            return pl.Series(starts).set(column.is_null(), None)
        if name == "pandas.interval":
            closed, (left, right) = details.get("closed"), (side.cast(pl.String) for side in column.struct.unnest())
            texts = "(["[closed in ("left", "both")] + left + ", " + right + ")]"[closed in ("right", "both")]
            return texts.cast(pl.Enum(texts.gather(column.arg_sort()).drop_nulls().unique(maintain_order=True)))
        if name == "arrow.bool8":
            return column.cast(pl.Boolean)
    if column.dtype == pl.Duration and not (column.name in expected and expected[column.name].type == "text"):
        return column.dt.total_seconds(fractional=True)
    return _decoded(column, encoding, notes) if column.dtype == pl.Binary else column


def _decoded(column: pl.Series, encoding: str | None, notes: list[str]) -> pl.Series:
    """Plain bytes are text, in some encoding, unless they are keys of one length, such as UUIDs and hashes."""
    with suppress(pl.exceptions.PolarsError):
        return column.cast(pl.String)
    name, cells = quote(column.name), column.drop_nulls().unique().sort().to_list()
    if not encoding and len(sizes := set(map(len, cells))) == 1 and sizes <= {8, 12, 16, 20, 32, 64}:
        notes.append(f"Took the bytes in {name} for keys, and spelled them in hexadecimal. For text, set encoding.")
        return column.bin.encode("hex").cast(pl.Categorical)
    try:
        encoding = encoding or encoding_of(b"\n".join(cells))
        texts = [cell.decode(encoding) for cell in cells]
    except (TableError, UnicodeError):
        cause = f"The column {name} holds bytes that are not {encoding or 'UTF-8'} text."
        raise TableError(cause, remedy=Remedy("ambiguous_encoding", "Set encoding, or drop the column.")) from None
    notes.append(f"Read {name} as {encoding}, which gives {quote(texts[-1])}. If that is garbled, set encoding.")
    return column.replace_strict(cells, texts, default=None, return_dtype=pl.String)


def _text_bytes(column: pl.Series) -> int:
    """The size of a column's text once spelled out: one long string, stored once, may stand in every row."""
    if column.dtype in (pl.Categorical, pl.Enum):
        levels, counts = column.alias("level").value_counts()
        return int((levels.cast(pl.String).str.len_bytes().cast(pl.UInt64) * counts).sum())
    return int(column.cast(pl.Binary).bin.size().cast(pl.UInt64).sum()) if column.dtype in (pl.String, pl.Binary) else 0
