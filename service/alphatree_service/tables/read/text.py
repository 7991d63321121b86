"""From bytes to UTF-8. chardet names the encoding, and an answer that is in doubt is refused."""

import re
from itertools import islice

import chardet

from alphatree_engine.errors import Remedy, quote
from alphatree_service.tables.options import TableError

NOT_A_TABLE = "This is not a table. Send CSV, a workbook, ARFF, Parquet, Arrow or JSON, plain or in gzip or zip."
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_CODE_PAGES = ("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "gb18030", "big5", "cp932", "cp949")
_NOISE, _SHARE = 0.02, 0.45
"""A confidence below the noise is weak. One within the noise of the best, or with this share of it, is as likely."""
_ACCENTS = re.compile(rb"[\xc0-\xff]{2}|[\x80-\xff]")
"""As many bytes above ASCII as stand together in a Western word: two letters, or one sign."""


def to_utf8(data: bytes, encoding: str | None, notes: list[str]) -> bytes:
    """The text in UTF-8, without a byte-order mark."""
    if not encoding:
        encoding = encoding_of(data)
        if encoding == "ascii":
            return data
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
    guesses = chardet.detect_all(
        data,
        ignore_threshold=True,
        max_bytes=len(data) + 1,
        include_encodings=_UNICODE + _CODE_PAGES,
        no_match_encoding=None,
        compat_names=False,
    )
    best, confidence = guesses[0]["encoding"], guesses[0]["confidence"]
    if best is None and b"\0" in data:
        raise TableError(NOT_A_TABLE + " If it is text, set encoding.", 415)
    if best is None or best in _UNICODE:
        return best or "utf-8"  # chardet names nothing for ASCII with control characters, such as Hive's delimiter.
    least = min(confidence - _NOISE, confidence * _SHARE)
    likely = [str(each["encoding"]) for each in guesses if each["confidence"] >= least]
    return _unless_in_doubt(data, likely, is_weak=confidence < _NOISE)


def _unless_in_doubt(data: bytes, likely: list[str], is_weak: bool) -> str:
    """Refuse an answer that is weak, or that others as likely read differently, unless the file is Western.

    It is so if its accents stand as Western ones do, and it has but one or chardet's first choice reads them alike.
    """
    runs = list(islice(re.finditer(rb"[\x80-\xff]+", data), 5000))
    near = b" ".join(data[max(0, run.start() - 20) : run.end() + 20] for run in runs)
    words = re.findall(rb"[@-~]*+[\x80-\xff][@-\xff]*", near)
    readings = ([word.decode(each, "replace") for each in likely] for word in dict.fromkeys(words))
    if len(set(texts := max(readings, key=lambda row: len(set(row)), default=[]))) < 2 and not is_weak:
        return likely[0]
    accents = b"".join({run[0] for run in runs})
    is_first = accents.decode(likely[0], "replace") == accents.decode("cp1252", "replace")
    if (is_first or len(set(accents)) == 1) and all(_ACCENTS.fullmatch(run[0]) for run in runs):
        return "cp1252"
    choices = ", ".join(f"{quote(text)} in {each}" for text, each in zip(texts, likely, strict=True))
    remedy = Remedy("ambiguous_encoding", "Set encoding.", [{"encoding": each} for each in likely])
    raise TableError(f"The file's encoding is in doubt. It has {choices}.", remedy=remedy)
