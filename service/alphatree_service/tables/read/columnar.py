"""Read Parquet and Arrow, as any program writes them."""

import io
import json
import os

import polars as pl
from arro3.io import read_ipc, read_ipc_stream

from alphatree_engine.columns.data import Spelling
from alphatree_service.tables.options import Limits, TableError
from alphatree_service.tables.read import arrow
from alphatree_service.tables.read.named import Cells, Expected, name_columns

# Times are stored in UTC, so a zone that polars does not know, such as +05:30, changes nothing.
os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")

_ARROW_FILE = b"ARROW1\0\0"
COLUMNAR = (b"PAR1\x15", b"PAR1\x19", _ARROW_FILE, arrow.MAGIC)
_PERIODS = {"Y-DEC": "Y", "A-DEC": "Y", "Q-DEC": "3M", "M": "M", "D": "D", "h": "h", "min": "m", "s": "s"}
"""NumPy's unit for a pandas Period. Any other stays its ordinal, which is in the same order."""


def read_columnar(data: arrow.Bytes, given: Spelling, limits: Limits, expected: Expected) -> Cells:
    is_parquet, is_file = data[:4] == b"PAR1", data[:8] == _ARROW_FILE
    kind, is_whole = "Parquet" if is_parquet else "Arrow", data[-6:].endswith((b"PAR1", b"ARROW1"))
    if not is_parquet:
        is_whole = (arrow.check_size(data, 8 * is_file, limits) and not is_file) or is_whole
    if not is_whole:
        raise TableError(f"The {kind} file is damaged or cut short. Write it again.")
    try:
        columns = _read_parquet(bytes(data), limits).get_columns() if is_parquet else _read_arrow(data, is_file)
        limits.check_shape(n_rows := max(map(len, columns), default=0), len(columns))
        limits.check_inflated(sum(map(_text_bytes, columns)))
        return name_columns(
            [each.name for each in columns], [_plain(each, expected) for each in columns], n_rows, given
        )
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
    return [pl.DataFrame(table.select([j])).to_series() for j in range(table.num_columns)]


def _read_parquet(data: bytes, limits: Limits) -> pl.DataFrame:
    scan = pl.scan_parquet(data)
    limits.check_shape(scan.select(pl.len()).collect().item(), len(schema := scan.collect_schema()))
    frame = scan.collect()
    # Spark's INT96 times reach past the years that nanoseconds can count, and polars then clamps them.
    for name in (name for name, dtype in schema.items() if dtype == pl.Datetime("ns")):
        if not frame[name].to_physical().is_between(-(2**63) + 2, 2**63 - 2).all():
            again = pl.scan_parquet(data, schema={name: pl.Datetime("us")}, extra_columns="ignore")
            frame = frame.with_columns(again.collect().to_series())
    return frame


def _plain(column: pl.Series, expected: Expected) -> pl.Series:
    """Numbers, booleans, dates or text, for what is stored as something else."""
    if isinstance(dtype := column.dtype, pl.BaseExtension):
        name, column = dtype.ext_name(), column.ext.storage()
        details = json.loads(dtype.ext_metadata() or "{}") if name.startswith("pandas.") else {}
        if name == "pandas.period" and (unit := _PERIODS.get(details.get("freq", ""))):
            starts = column.fill_null(0).to_numpy().view(f"datetime64[{unit}]").astype("datetime64[us]")
            return pl.Series(starts).set(column.is_null(), None)
        if name == "pandas.interval":
            opens, closes = (
                "(["[details.get("closed") in ("left", "both")],
                ")]"[details.get("closed") in ("right", "both")],
            )
            left, right = (side.cast(pl.String) for side in column.struct.unnest())
            return (opens + left + ", " + right + closes).cast(pl.Categorical)
        if name == "arrow.bool8":
            return column.cast(pl.Boolean)
    if column.dtype == pl.Duration and not (column.name in expected and expected[column.name].type == "text"):
        return column.dt.total_seconds(fractional=True)
    if column.dtype == pl.Float16:  # As its shortest decimal, which polars does not know.
        return pl.Series(column.to_numpy().astype(str).astype(float))
    if column.dtype == pl.Binary:
        try:
            return column.cast(pl.String)
        except pl.exceptions.PolarsError:  # Such as a UUID.
            return column.bin.encode("hex").cast(pl.Categorical)
    return column


def _text_bytes(column: pl.Series) -> int:
    """The size of a column's text once spelled out: one long string, stored once, may stand in every row."""
    if column.dtype in (pl.Categorical, pl.Enum):
        levels, counts = column.alias("level").value_counts()
        return int((levels.cast(pl.String).str.len_bytes().cast(pl.UInt64) * counts).sum())
    return int(column.cast(pl.Binary).bin.size().cast(pl.UInt64).sum()) if column.dtype in (pl.String, pl.Binary) else 0
