"""Tell a file's format from its content, and read its cells."""

import gzip
import io
import mmap
import re
import zlib
from collections.abc import Mapping

import numpy as np
import polars as pl

from alphatree_engine.columns.data import ColumnType
from alphatree_service.tables.options import Limits, ReadOptions, Source, TableError
from alphatree_service.tables.read import arrow
from alphatree_service.tables.read.delimited import read_delimited
from alphatree_service.tables.read.json_rows import read_json
from alphatree_service.tables.read.layout import HEAD_ROWS, Cells, name_columns
from alphatree_service.tables.read.text import NOT_A_TABLE, to_utf8
from alphatree_service.tables.read.workbook import read_workbook

_GZIP, _PARQUET, _ARROW_FILE = b"\x1f\x8b", b"PAR1\x15", b"ARROW1\0\0"
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_COLUMNAR = (_PARQUET, b"PAR1\x19", _ARROW_FILE, arrow.MAGIC)
_JSON = re.compile(rb'\s*+((```|//|#)[^\n]*+\s*+)?(\{\s*+["}\']|\[\s*+([\[{]|\]\s*+$))')
_FOREIGN = re.compile(
    rb"%PDF|\x89PNG|\xff\xd8\xff|GIF8[79]a|SQLite format|BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|Rar!|\x28\xb5\x2f\xfd|\x1f\x8b"
    rb"|\s*<(?i:\?xml|!doctype|html|table)\b"
)


def _view(source: Source) -> arrow.Bytes:
    if isinstance(source, bytes):
        return source
    with source.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if source.stat().st_size else b""


def needs_isolation(source: Source) -> bool:
    """Whether reading could abort the process or take far more memory than the file's size. Cheap."""
    data = _view(source)
    if data[:4] == arrow.MAGIC:
        return arrow.number_columns(data) is None
    return data[:8].startswith((_GZIP, *_WORKBOOK, *_COLUMNAR))


def read_cells(source: Source, options: ReadOptions, limits: Limits, expected: Mapping[str, ColumnType]) -> Cells:
    """Read a file of any format. `expected` has the columns that a model will look for."""
    data = _view(source)
    if data[:2] == _GZIP:
        data = _inflate(data, limits)
    if data[:8].startswith(_COLUMNAR):
        return _read_columnar(data, options, limits)
    content = data if isinstance(data, bytes) else source if isinstance(source, bytes) else source.read_bytes()
    if content.startswith(_WORKBOOK):
        return read_workbook(content, options, limits, expected)
    if _FOREIGN.match(content):
        raise TableError(NOT_A_TABLE, 415)
    notes: list[str] = []
    content = content.removesuffix(b"\x1a")  # DOS programs end a file with this.
    content = to_utf8(content, options.encoding, notes) if content else content
    if re.search(rb"(?im)^@relation\s", content[: 2**16]):
        raise TableError("This is Weka's ARFF. Save it as CSV, with Save in Weka's Explorer, and send that.", 415)
    if re.fullmatch(rb"(?i)[^\n,;]{1,300}\.(csv|tsv|txt|xlsx|parquet|json|gz)", content[:400]):
        raise TableError("The body is the name of a file, not its content. With curl, put an @ before the name.")
    if _JSON.match(content):
        return read_json(content, options.spelling(), limits)
    return read_delimited(content, options, limits, expected, notes)


def _inflate(data: arrow.Bytes, limits: Limits) -> bytes:
    """Unpack twice: first only to measure, so that a file past the limit never takes memory."""
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            n_lines = line_size = 0
            while block := file.read(2**20):
                n_lines += (found := int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n"))))
                line_size = 0 if found else line_size + len(block)
                limits.check_inflated(file.tell())
                limits.check_shape(n_lines - HEAD_ROWS, 1)
                if line_size > limits.json_bytes:
                    raise TableError(f"The file unpacks to a line of more than {limits.json_bytes:,} bytes.", 413)
            size = file.tell()
            file.seek(0)
            return file.read(size)
    except (OSError, EOFError, zlib.error):
        raise TableError("The gzip file is damaged or cut short. Compress it and send it again.") from None


def _read_columnar(data: arrow.Bytes, options: ReadOptions, limits: Limits) -> Cells:
    try:
        if data[:4] == b"PAR1":
            scan = pl.scan_parquet(bytes(data))
            limits.check_shape(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
            frame = scan.collect()
        elif data[:8] == _ARROW_FILE:
            arrow.check_size(data, len(_ARROW_FILE), limits)
            frame = pl.read_ipc(bytes(data))
        else:
            arrow.check_size(data, 0, limits)
            columns = arrow.number_columns(data)
            frame = arrow.view_numbers(data, columns) if columns else pl.read_ipc_stream(bytes(data))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError) as error:
        kind = "Parquet" if data[:4] == b"PAR1" else "Arrow"
        raise TableError(f"The {kind} file is damaged or cut short ({str(error)[:100]}). Write it again.") from None
    limits.check_shape(*frame.shape)
    limits.check_inflated(sum(map(_text_bytes, frame)))
    return name_columns(frame.columns, frame.get_columns(), frame.height, options.spelling())


def _text_bytes(column: pl.Series) -> int:
    """The size of a column's text once spelled out: one long string, stored once, may stand in every row."""
    if column.dtype in (pl.Categorical, pl.Enum):
        levels, counts = column.alias("level").value_counts()
        return int((levels.cast(pl.String).str.len_bytes().cast(pl.UInt64) * counts).sum())
    return int(column.str.len_bytes().cast(pl.UInt64).sum()) if column.dtype == pl.String else 0
