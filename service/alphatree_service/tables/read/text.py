"""From bytes to UTF-8."""

import codecs
import re

import chardet
import numpy as np

from alphatree_engine.errors import quote
from alphatree_service.tables.options import TableError

NOT_A_TABLE = "This is not a table. Send CSV, xlsx, Parquet, Arrow or JSON, plain or in gzip."
_UNICODE = ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_CODE_PAGES = ["cp1252", "gb18030", "big5", "cp932", "cp949", "cp1251", "cp1250"]
_ODDS = {"Windows-1252": 3}
"""A few accents fit several alphabets about equally well, and the western one is by far the most used."""


def to_utf8(data: bytes, encoding: str | None, notes: list[str]) -> bytes:
    """The text in UTF-8, without a byte-order mark."""
    encoding = encoding or _encoding_of(data)
    if encoding == "utf-8" and data.isascii():
        return data
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
        if encoding != "utf-8":
            example = re.search(r"[^\x00-\x7f]+\w{0,10}", text[: 2**22])
            shown = f", which gives {quote(example[0])}. If that is garbled, set encoding" if example else ""
            notes.append(f"Read the text as {encoding}{shown}.")
        return data.removeprefix(codecs.BOM_UTF8) if encoding == "utf-8" else text.encode()
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise TableError(f"Line {line} is not valid {encoding}. Set encoding, or save the file as UTF-8.") from None


def _encoding_of(data: bytes) -> str:
    """chardet's choice. It is made for prose, so it is shown the table's words once each, without its numbers."""
    sample = data[: 2**12]
    if sample.count(0) * 8 < len(sample):
        if data.isascii():
            return "utf-8"
        first = int((np.frombuffer(data, np.uint8) > 127).argmax())
        sample = data[max(0, first - 50) : first + 2**18]
        text = sample.decode(errors="replace")
        if len(text) - len(text.encode("ascii", "ignore")) > 3 * text.count("\ufffd"):
            return "utf-8"  # Even if it is damaged, since any other reading would garble all the rest.
        sample = b" ".join(word for word in dict.fromkeys(re.findall(rb"[^\t-?]+", sample)) if not word.isascii())
    guesses = chardet.detect_all(sample, ignore_threshold=True, include_encodings=_UNICODE + _CODE_PAGES)
    best = max(guesses, key=lambda guess: guess["confidence"] * _ODDS.get(guess["encoding"] or "", 1))
    if best["encoding"] is None:
        raise TableError(NOT_A_TABLE, 415)
    return best["encoding"]
