"""Which level a text is, as tables for SQL and ONNX, which cannot normalise Unicode.

The model's own reader fills in the tables. What they cannot settle is not taken for an unseen level: it stops the run.
"""

import itertools
import math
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
        nearby = sorted(pair for start in ("", *alphabet) for pair in _folds().get(start, ()))
        leads = {
            old: new for old, new in nearby if alphabet.issuperset(new) and (len(new) < 2 or new.strip() in targets)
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
    runs: list[list[int]] = []
    for point in sorted(map(ord, characters)):
        first, last = (0x1D400, 0x1D7FF) if 0x1D400 <= point <= 0x1D7FF else (point, point)
        if runs and first <= runs[-1][1] + 1:
            runs[-1][1] = last
        else:
            runs.append([first, last])
    return "[" + "".join(chr(a) + "-" * (b > a + 1) + chr(b) * (b > a) for a, b in runs) + "]"


def _forms(texts: Iterable[str]) -> list[str]:
    return [form for text in texts for form in (text, *(unicodedata.normalize(name, text) for name in ("NFC", "NFD")))]


@cache
def _folds() -> dict[str, list[tuple[str, str]]]:
    """Each character that the reader changes, but for ASCII's capitals, and what it becomes; by how that starts."""
    blank = ("Cc", "Cf", "Zs", "Zl", "Zp")
    every = map(chr, itertools.chain(range(1, 32), range(128, 0x2FA1E)))
    changing = (
        c for c in every if unicodedata.decomposition(c) or c != c.casefold() or unicodedata.category(c) in blank
    )
    folds: dict[str, list[tuple[str, str]]] = {}
    for old in changing:
        if (new := simplify(spell(f"0{old}0"))[1:-1]) != old:
            folds.setdefault(new[:1], []).append((old, new))
    return folds


def _is_usual(character: str) -> bool:
    """Whether people type it: a blank, Latin-1, a full-width or half-width form, or a letter in another case."""
    if character in BLANKS or "\xa0" < character <= "\xff" or "\uff00" < character < "\uffef":
        return True
    return character.isalpha() and unicodedata.is_normalized("NFKC", character)
