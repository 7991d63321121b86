"""From bytes to UTF-8. chardet names the encoding, and an answer that is in doubt is refused."""

import re
from itertools import islice

import chardet

from alphatree_engine.errors import Remedy, quote
from alphatree_service.tables.options import TableError

NOT_A_TABLE = "This is not a table. Send CSV, a workbook, ARFF, Parquet, Arrow or JSON, plain or in gzip or zip."
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_CODE_PAGES = (*(f"cp{number}" for number in range(1250, 1257)), "cp874", "gb18030", "big5", "cp932", "cp949")
_NOISE, _SHARE = 0.02, 0.45
"""A confidence below the noise is weak. One within the noise of the best, or with this share of it, is as likely."""
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{3}|(?![\x92\x96\x97\xa0\xc0-\xff]{2})[\x80-\xff]{2}|[\xb3\xb9][a-z]")
"""Three accents in a row, two of which one is a rare sign, or ³ or ¹ inside a word."""


def to_utf8(data: bytes, encoding: str | None, notes: list[str]) -> bytes:
    """The text in UTF-8, without byte-order marks. Files that were joined end to end have several."""
    if not encoding and data.isascii() and b"\0" not in data:
        return data  # There is nothing to decode.
    encoding = encoding or encoding_of(data)
    try:
        content = (text := data.decode(encoding).removeprefix("\ufeff").replace("\n\ufeff", "\n")).encode()
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise TableError(f"Line {line} is not valid {encoding}. Set encoding, or save the file as UTF-8.") from None
    if not encoding.startswith("utf-8"):
        example = re.search(r"(?<![A-Za-z])[A-Za-z]*+[^\x00-\x7f]+\w{0,10}", text[: 2**22])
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
    best = guesses[0]["encoding"]
    if best is None and b"\0" in data:
        raise TableError(NOT_A_TABLE + " If it is text, set encoding.", 415)
    if best is None or best in _UNICODE:
        return best or "utf-8"  # chardet names nothing for ASCII with control characters, such as Hive's delimiter.
    return _unless_in_doubt(data, best, {str(each["encoding"]): each["confidence"] for each in guesses})


def _unless_in_doubt(data: bytes, best: str, scores: dict[str, float]) -> str:
    """Refuse an answer that is weak, or that others as likely read differently, unless the file is plainly Western."""
    runs = list(islice(re.finditer(rb"[\x80-\xff]+", data), 5000))
    near = b" ".join(data[max(0, run.start() - 20) : run.end() + 20] for run in runs)
    words = dict.fromkeys(re.findall(rb"[@-~]*+[\x80-\xff][@-\xff]*", near))
    is_utf8 = [each.decode(errors="ignore").encode() == each for each in {run[0] for run in runs}]
    if sum(is_utf8) > len(is_utf8) / (4 if re.search(rb"[a-z]", b"".join(words)) else 2):  # GBK can be so by chance.
        return "utf-8"  # With a flaw, which rules it out for chardet. Decoding it finds the line.
    likely = [each for each in scores if scores[each] >= min(scores[best] - _NOISE, scores[best] * _SHARE)]
    texts = {each: b" ".join(words).decode(each, "replace") for each in [*likely, "cp1252"]}
    if scores[best] >= _NOISE and all(texts[each] == texts[best] for each in likely):
        return best
    is_western = texts["cp1252"] == texts[best] and not any(map(_NOT_WESTERN.search, words))
    if is_western or len(set(b"".join(run[0] for run in runs))) == 1:
        return "cp1252"
    word = max(words, key=lambda word: len({word.decode(each, "replace") for each in likely}))
    choices = ", ".join(f"{quote(word.decode(each, 'replace'))} in {each}" for each in likely)
    remedy = Remedy("ambiguous_encoding", "Set encoding.", [{"encoding": each} for each in likely])
    raise TableError(f"The file's encoding is in doubt. It has {choices}.", remedy=remedy)
