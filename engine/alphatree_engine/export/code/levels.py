"""Which level a text is, as tables for SQL and ONNX, which cannot normalise Unicode.

The model's own reader fills in the tables. What they cannot settle is not taken for an unseen level: it stops the run.
"""

import itertools
import math
import re
import unicodedata
from collections.abc import Iterable
from functools import cache

from alphatree_engine.columns.cells import Feature, simplify, spell
from alphatree_engine.columns.data import UNSEEN

BLANKS = " \t\n\r\xa0\u3000\u200b\ufeff"
"""What is trimmed from each cell."""

Codes = dict[str, int | None]
"""The code of each text's level, or None if it is missing."""


class LevelTables:
    """A text is looked up in `exact`, then trimmed in `trimmed`, then in `folded`, and is else unseen unless `unsure`.

    To fold a text is to replace the characters in `folds`, put ASCII in lower case, and leave single spaces.
    """

    def __init__(self, reader: Feature) -> None:
        codes = {str(level): code for code, level in enumerate(reader.levels)}

        def read(texts: Iterable[str]) -> Codes:
            found = ((text, reader.read(text)) for text in texts if "\0" not in text)
            return {text: None if level is None else codes.get(level, UNSEEN) for text, level in found}

        # Markers, and levels that differ only in case, are found only by their own spelling.
        strict = sorted({*reader.missing, *codes.keys() - reader.alike.values()})
        retyped = (f"{simple}.0" for simple in reader.alike if simple.lstrip("-").isdecimal())
        self.exact = read(codes)
        self.trimmed = read(["", *_forms(strict), *retyped])
        self.folded = {
            form: codes[level] for simple, level in reader.alike.items() for form in _forms([simple, simple.lower()])
        }

        targets = "\n".join([" ", *self.folded, *_forms(map(simplify, strict))])
        alphabet, trained = set(targets), set("".join(codes))
        leads = {
            old: new
            for old, new in _folds().items()
            if alphabet.issuperset(new) and (len(new) < 2 or new.strip() in targets)
        }
        self.folds = {old: new for old, new in leads.items() if old in trained or _is_usual(old)}
        # An accent may stand apart in one letter and not in the next, or over a space. Several may be in any order.
        accents = {mark for letter in alphabet for mark in unicodedata.normalize("NFD", letter)[1:]}
        rare = {
            old for old, new in leads.items() if old not in self.folds or new in accents or new.strip() not in ("", new)
        }
        self.unsure = [character_class(rare | accents)]
        """Patterns, alike as regular expressions and as globs, for parts of a text that folding may have missed."""
        marks = sorted(filter(unicodedata.combining, alphabet - accents), key=unicodedata.combining)
        ranks = [list(rank) for _, rank in itertools.groupby(marks, unicodedata.combining)]
        self.unsure += [
            character_class(itertools.chain(*ranks[i + 1 :])) + character_class(rank)
            for i, rank in enumerate(ranks[:-1])
        ]
        self.unsure_inside = "\r\xa0\u200b\ufeff" if strict else ""
        """Blanks that leave the same doubt if they stand within a text."""


def markers(reader: Feature) -> tuple[list[str], list[float]]:
    """The texts that the training table's own markers make missing, and the numbers or dates."""
    texts = {each for each in reader.missing if isinstance(each, str)}
    return sorted(texts), sorted(each for each in reader.missing - texts if math.isfinite(each))


def character_class(characters: Iterable[str]) -> str:
    """For characters that are not ASCII's punctuation. Mathematical letters are many and scattered, so one is all."""
    points = {ord(each) for each in characters}
    if not points.isdisjoint(mathematical := range(0x1D400, 0x1D800)):
        points.update(mathematical)
    runs = itertools.groupby(enumerate(sorted(points)), lambda pair: pair[1] - pair[0])
    texts = ("".join(chr(point) for _, point in run) for _, run in runs)
    return "[" + "".join(re.sub(r"(?s)(?<=.).+(?=.)", "-", text) for text in texts) + "]"


def _forms(texts: Iterable[str]) -> list[str]:
    return [form for text in texts for form in (text, *(unicodedata.normalize(name, text) for name in ("NFC", "NFD")))]


@cache
def _folds() -> dict[str, str]:
    """What the reader makes of each character that it changes, but for ASCII's capitals."""
    blank = ("Cc", "Cf", "Zs", "Zl", "Zp")
    every = map(chr, itertools.chain(range(1, 32), range(128, 0x2FA1E)))
    changing = (
        c for c in every if unicodedata.decomposition(c) or c != c.casefold() or unicodedata.category(c) in blank
    )
    return {old: new for old in changing if (new := simplify(spell(f"0{old}0"))[1:-1]) != old}


def _is_usual(character: str) -> bool:
    """Whether people type it: a blank, Latin-1, a full-width or half-width form, or a letter in another case."""
    if character in BLANKS or "\xa0" < character <= "\xff" or "\uff00" < character < "\uffef":
        return True
    return character.isalpha() and unicodedata.is_normalized("NFKC", character)
