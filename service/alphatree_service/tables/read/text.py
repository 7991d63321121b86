"""From bytes to UTF-8."""

import re
from contextlib import suppress
from itertools import islice

import chardet

from alphatree_engine.errors import quote
from alphatree_service.tables.options import TableError

NOT_A_TABLE = "This is not a table. Send CSV, a workbook, ARFF, Parquet, Arrow or JSON, plain or in gzip or zip."
_ENCODINGS = ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_ENCODINGS += ["cp1252", "cp1250", "cp1251", "gb18030", "big5", "cp932", "cp949"]
_ACCENTED_WORD = re.compile(rb"(?<![^\t-?])[\0-\x08@-\x7f]*+[\x80-\xff][^\t-?]*+")


def to_utf8(data: bytes, encoding: str | None, notes: list[str]) -> bytes:
    """The text in UTF-8, without a byte-order mark."""
    is_wide = b"\0" in data[:16]
    if encoding in (None, "utf-8") and not is_wide:
        with suppress(UnicodeError):
            return data if data.isascii() or not data.decode().startswith("\ufeff") else data[3:]
    encoding = encoding or _encoding_of(data, is_wide)
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise TableError(f"Line {line} is not valid {encoding}. Set encoding, or save the file as UTF-8.") from None
    example = re.search(r"[^\x00-\x7f]+\w{0,10}", text[: 2**22])
    notes.append(
        f"Read the text as {encoding}"
        + (f", which gives {quote(example[0])}. If that is garbled, set encoding." if example else ".")
    )
    return text.encode()


def _encoding_of(data: bytes, is_wide: bool) -> str:
    """chardet is made for prose, so it is shown the words that need it. A table's digits and names drown those."""
    if not (is_wide or data.startswith((b"\xff\xfe", b"\xfe\xff"))):
        words = [word[0] for word in islice(_ACCENTED_WORD.finditer(data), 50_000)]
        if 4 * b"".join(words).decode(errors="replace").count("\ufffd") < len(words):
            return "utf-8"  # With a flaw, which decoding will point at. Any other reading would garble the rest.
        data = b" ".join(dict.fromkeys(words))
    guesses = chardet.detect_all(data, ignore_threshold=True, include_encodings=_ENCODINGS)
    fits, (best, *others) = {guess["encoding"]: guess["confidence"] for guess in guesses}, guesses
    if best["encoding"] is None:
        raise TableError(NOT_A_TABLE, 415)
    if fits.get("Windows-1252", -1) >= 0.5 * best["confidence"]:
        return "Windows-1252"  # A few accents fit several alphabets, and this one is by far the most used.
    if others and others[0]["confidence"] >= 0.7 * best["confidence"]:
        raise TableError(f"The text could be {best['encoding']} or {others[0]['encoding']}. Set encoding.")
    return best["encoding"]
