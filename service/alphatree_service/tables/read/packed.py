"""Take a table out of gzip or zip."""

import gzip
import io
import re
import zipfile
import zlib
from typing import IO

import numpy as np

from alphatree_engine.errors import quote, suggest
from alphatree_service.tables.options import Limits, TableError
from alphatree_service.tables.read.arrow import Bytes
from alphatree_service.tables.read.layout import HEAD_ROWS

GZIP, ZIP = b"\x1f\x8b", b"PK\x03\x04"
WORKBOOK = (ZIP, b"\xd0\xcf\x11\xe0")
_WORKBOOK_PARTS = {"[Content_Types].xml", "META-INF/manifest.xml"}
_LITTER = re.compile(r"(?i)(.*/)?(__MACOSX/.*|\.[^/]*|Thumbs\.db|desktop\.ini|)")
_PAPERS = re.compile(
    r"(?i)(.*/)?((readme|licen[cs]e|codebook)[^/]*|index|.*\.(names|sas7bcat|md|pdf|docx?|html?|rtf|png|jpg))"
)


def unpack(data: Bytes, sheet: str | None, limits: Limits, notes: list[str]) -> tuple[bytes, str | None]:
    """The table, and `sheet` unless that named its file. A workbook is a zip too, and comes back as it is."""
    data, name = bytes(data), ""
    try:
        if data.startswith(ZIP) and not _is_workbook(data):
            archive = zipfile.ZipFile(io.BytesIO(data))
            entry = archive.getinfo(name := _table_in(archive.namelist(), sheet))
            # The other methods unpack without a bound on each step.
            if entry.flag_bits & 1 or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise TableError("The zip file has a password or a rare compression. Send the table itself.", 415)
            notes.append(f"Read {quote(name)} from the zip file.")
            data = _inflate(archive.open(entry), limits)
        if data.startswith(GZIP):
            data = _inflate(gzip.GzipFile(fileobj=io.BytesIO(data)), limits)
        if data.startswith(ZIP) and not _is_workbook(data):
            raise TableError("The file holds a zip file. Unpack it, and send that or the table itself.", 415)
    except (OSError, EOFError, ValueError, NotImplementedError, zlib.error, zipfile.BadZipFile):
        if data.startswith(ZIP):
            raise TableError("The workbook or zip file is damaged or cut short. Send it again.", 415) from None
        raise TableError("The gzip file is damaged or cut short. Compress it and send it again.") from None
    if name and sheet and _is_called(name, sheet):
        return data, None
    if name and sheet and not data.startswith(WORKBOOK):
        raise TableError(f"The zip file has no {quote(sheet)}. Its table is {quote(name)}.")
    return data, sheet


def _is_workbook(data: bytes) -> bool:
    return not _WORKBOOK_PARTS.isdisjoint(zipfile.ZipFile(io.BytesIO(data)).namelist())


def _is_called(name: str, wanted: str | None) -> bool:
    return wanted in (name, name.rpartition("/")[2])


def _table_in(names: list[str], wanted: str | None) -> str:
    files = [name for name in names if not _LITTER.fullmatch(name)]
    tables = [name for name in files if _is_called(name, wanted)]
    tables = tables or [name for name in files if not _PAPERS.fullmatch(name)] or files
    if len(tables) != 1:
        choice = f" {suggest('', tables)}" if tables else ""
        raise TableError(f"The zip file holds {len(tables)} tables. Send one, or set sheet to its name.{choice}")
    return tables[0]


def _inflate(file: io.BufferedIOBase | IO[bytes], limits: Limits) -> bytes:
    """Unpack twice: first only to measure, so that a file past the limit never takes memory."""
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
