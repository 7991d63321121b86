"""From bytes to UTF-8. chardet names the encoding, and an answer that it is unsure of is refused."""

import re
from itertools import islice

import chardet

from alphatree_engine.errors import Remedy, quote
from alphatree_service.tables.options import TableError

NOT_A_TABLE = "This is not a table. Send CSV, a workbook, ARFF, Parquet, Arrow or JSON, plain or in gzip or zip."
_USUAL = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_LATIN, _SCRIPTS = ["cp1250", "cp1254"], ["cp1251", "cp1253", "gb18030", "big5", "cp932", "cp949"]
"""These are no candidates for a file with a single accented letter, which cannot tell one alphabet from another."""
_CLOSE = 0.5
"""An encoding with this share of the best one's confidence is as likely. Among those, the Western one is taken."""


def to_utf8(data: bytes, encoding: str | None, notes: list[str]) -> bytes:
    """The text in UTF-8, without a byte-order mark."""
    if not encoding and data.isascii() and b"\0" not in data[:4]:
        return data
    encoding = encoding or encoding_of(data)
    try:
        content = (text := data.decode(encoding).removeprefix("\ufeff")).encode()
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise TableError(f"Line {line} is not valid {encoding}. Set encoding, or save the file as UTF-8.") from None
    if not encoding.startswith("utf-8"):
        example = re.search(r"[^\x00-\x7f]+\w{0,10}", text[: 2**22])
        gives = f", which gives {quote(example[0])}. If that is garbled, set encoding" if example else ""
        notes.append(f"Read the text as {encoding}{gives}.")
    return content


def encoding_of(data: bytes) -> str:
    shown = b" ".join([*(phrases := _accented_phrases(data)), b""])
    guesses = chardet.detect_all(
        data if b"\0" in data else shown,  # UTF-16 and binary files have no phrases to pick.
        ignore_threshold=True,
        max_bytes=len(data) + len(shown),
        include_encodings=_USUAL + (_LATIN + _SCRIPTS) * (sum(byte > 127 for byte in set(shown)) > 1),
        compat_names=False,
    )
    if guesses[0]["encoding"] is None:
        raise TableError(NOT_A_TABLE + " If it is text, set encoding.", 415)
    likely = [str(each["encoding"]) for each in guesses if each["confidence"] >= _CLOSE * guesses[0]["confidence"]]
    if likely[0].startswith("utf"):
        return likely[0]
    if "cp1252" in likely:
        likely = ["cp1252"]
    elif likely[0] not in _LATIN and not re.search(rb"[\x80-\xff]{2}", shown):
        likely.append("cp1252")  # Signs that stand alone are hardly a word of another script.
    if 2 * sum(each.decode(errors="ignore").encode() == each for each in phrases) >= len(phrases):
        likely.append("utf-8")  # With a flaw, which rules it out for chardet.
    readings = ([phrase.decode(each, "replace") for each in likely] for phrase in phrases)
    if len(set(texts := max(readings, key=lambda row: len(set(row)), default=[]))) > 1:
        choices = ", ".join(f"{quote(text)} in {each}" for text, each in zip(texts, likely, strict=True))
        remedy = Remedy("ambiguous_encoding", "Set encoding.", [{"encoding": each} for each in likely])
        raise TableError(f"The file's encoding is in doubt. It has {choices}.", remedy=remedy)
    return likely[0]


def _accented_phrases(data: bytes) -> list[bytes]:
    """chardet is made for prose and scores only its first 16 KB, where a table's digits would drown these."""
    runs = islice(re.finditer(rb"[\x80-\xff](?:[0-9][\x80-\xff][0-9]|[ @-\xff])*+", data), 5000)  # GB18030 uses digits.
    phrases = (re.split(rb"[^ @-~]", data[max(0, run.start() - 20) : run.start()])[-1] + run[0] for run in runs)
    return list(dict.fromkeys(phrases))
