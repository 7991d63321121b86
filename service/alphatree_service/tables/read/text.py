"""From bytes to UTF-8. chardet names the encoding, and an answer that it is unsure of is refused."""

import re
from itertools import islice

import chardet

from alphatree_engine.errors import Remedy, quote
from alphatree_service.tables.options import TableError

NOT_A_TABLE = "This is not a table. Send CSV, a workbook, ARFF, Parquet, Arrow or JSON, plain or in gzip or zip."
_USUAL = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_OTHERS = ["cp1250", "cp1251", "cp1253", "cp1254", "gb18030", "big5", "cp932", "cp949"]
"""These are no candidates for a file with a single accented letter, which cannot tell one alphabet from another."""
_CLEAR_LEAD = 0.025
"""A table's digits and commas alone can put one code page nearly this far ahead of another."""
_ASCII = bytes(range(128))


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
    accents = data.translate(None, _ASCII)
    best, *others = chardet.detect_all(
        data,
        ignore_threshold=True,
        max_bytes=len(data),
        include_encodings=_USUAL + _OTHERS * bool(accents.strip(accents[:1])),
        no_match_encoding=None,
        compat_names=False,
    )
    if (encoding := best["encoding"]) is None:
        raise TableError(NOT_A_TABLE + " If it is text, set encoding.", 415)
    close = [str(other["encoding"]) for other in others if best["confidence"] - other["confidence"] < _CLEAR_LEAD]
    differs = {name: accents.decode(name, "replace") != accents.decode(encoding, "replace") for name in close}
    rivals = list(filter(differs.get, close))
    # Western accents that stand alone are no word of another script.
    if rivals and (differs.get("cp1252", encoding != "cp1252") or re.search(rb"[\x80-\xff]{2}", data)):
        choices = list(dict.fromkeys([encoding, *rivals[:3], "utf-8"]))
        remedy = Remedy("ambiguous_encoding", "Set encoding.", [{"encoding": each} for each in choices])
        raise TableError(f"The file's encoding is in doubt. One word is {_readings(data, choices)}.", remedy=remedy)
    return encoding


def _readings(data: bytes, encodings: list[str]) -> str:
    """One of the first words with an accent, as each encoding has it."""
    runs = islice(re.finditer(rb"[\x80-\xff][@-\xff]{0,15}", data), 20)
    words = (re.split(rb"[^@-\xff]", data[max(0, run.start() - 9) : run.end()])[-1] for run in runs)
    texts = max(([word.decode(each, "replace") for each in encodings] for word in words), key=lambda row: len({*row}))
    return ", ".join(f"{quote(text)} in {each}" for text, each in zip(texts, encodings, strict=True))
