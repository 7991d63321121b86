"""Tell a file's format from its content, and read its cells."""

import mmap
import re

from alphatree_service.tables.options import Limits, ReadOptions, Source, TableError
from alphatree_service.tables.read import arrow
from alphatree_service.tables.read.columnar import COLUMNAR, read_columnar
from alphatree_service.tables.read.delimited import read_delimited
from alphatree_service.tables.read.json_rows import read_json
from alphatree_service.tables.read.named import Cells, Expected
from alphatree_service.tables.read.packed import GZIP, WORKBOOK, ZIP, unpack
from alphatree_service.tables.read.statistical import STATISTICAL, read_statistical
from alphatree_service.tables.read.text import NOT_A_TABLE, to_utf8
from alphatree_service.tables.read.weka import ARFF, read_arff
from alphatree_service.tables.read.workbook import read_workbook

_JSON = re.compile(rb'\s*+((```|//|#)[^\n]*+\s*+)?(\{\s*+["}\']|\[\s*+([\[{]|\]\s*+$))')
_FOREIGN = re.compile(
    rb"%PDF|\x89PNG|\xff\xd8\xff|GIF8[79]a|SQLite format|BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|Rar!|\x28\xb5\x2f\xfd|\x1f\x8b"
    rb"|\s*<(?i:\?xml|!doctype|html|table)\b"
)
_FILE_NAME = re.compile(rb"(?i)[^\n,;]{1,300}\.(csv|tsv|txt|xlsx?|ods|parquet|json|gz|zip|arff|sav|dta)")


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
    return data[:8].startswith((GZIP, *WORKBOOK, *COLUMNAR)) or bool(STATISTICAL.match(data) or ARFF.match(data))


def read_cells(source: Source, options: ReadOptions, limits: Limits, expected: Expected) -> Cells:
    """Read a file of any format."""
    data, notes = _view(source), list[str]()
    if data[:4].startswith((GZIP, ZIP)):
        data, sheet = unpack(data, options.sheet, limits, notes)
        options = options.model_copy(update={"sheet": sheet})
    if data[:8].startswith(COLUMNAR):
        cells = read_columnar(data, options, limits, expected)
    else:
        content = data if isinstance(data, bytes) else source if isinstance(source, bytes) else source.read_bytes()
        cells = _read_bytes(content, options, limits, expected, notes)
    cells.notes[:0] = notes
    return cells


def _read_bytes(data: bytes, options: ReadOptions, limits: Limits, expected: Expected, notes: list[str]) -> Cells:
    if _JSON.match(data) and not options.encoding:
        return read_json(data, options, limits, notes)
    if data.startswith(WORKBOOK):
        return read_workbook(data, options, limits, expected)
    if found := STATISTICAL.match(data):
        return read_statistical(data, str(found.lastgroup), options, limits, expected)
    if _FOREIGN.match(data):
        raise TableError(NOT_A_TABLE, 415)
    data = to_utf8(data.removesuffix(b"\x1a"), options.encoding, notes)  # DOS programs end a file with this.
    if _JSON.match(data):
        return read_json(data, options, limits, notes)
    if ARFF.match(data):
        return read_arff(data, options.spelling(), limits)
    if b"\n" not in data and _FILE_NAME.fullmatch(data):
        raise TableError("The body is the name of a file, not its content. With curl, put an @ before the name.")
    return read_delimited(data, options, limits, expected, notes)
