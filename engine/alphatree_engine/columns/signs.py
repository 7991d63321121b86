"""What a column gives away of itself: that it identifies rows, groups them or orders them, or has unknown labels."""

import re
from collections.abc import Collection
from functools import lru_cache

from alphatree_engine.columns.cells import MISSING_MARKS, narrow, numbers, simplify
from alphatree_engine.columns.summary import RARE, Summary

ENOUGH_ROWS = 100
"""With fewer, a table chooses no column of times or of groups."""
MANY_VALUES = 50
MANY_LEVELS, ROWS_PER_LEVEL = 1000, 500

# These match a name's words, in lower case with one space between them.
_SUBJECT = re.compile(
    r"(.* )?([cegopstu]?id|[gu]uid)( .*)?|.+ (key|no|nr|nbr|number|ref|reference|serial)|.*(编号|序号)"
    r"|(user|customer|cust|client|patient|subject|person|member|account|order|record|row|case|sample|item)(id|no|num)"
)
_COUNTER = re.compile(
    r"(.* )?(idx|index|key|no|nr|number|ref|reference|serial)|row ?(names?|num(ber)?)?"
    r"|unnamed \d+|index level \d+|"
)
_WORDS = re.compile(r"[A-Z]+(?![a-z])|\d+|[A-Z]?[^\W\d_A-Z]+")


@lru_cache(maxsize=2**12)
def _words(name: str) -> str:
    return " ".join(_WORDS.findall(name)).lower()


def why_ignored(column: Summary) -> str | None:
    """Why a tree could only memorise rows by this column. One with a typo is kept, so that the typo is reported."""
    if column.type == "number" and not (column.padded or column.may_be_whole):
        return None
    if column.n_rows >= MANY_VALUES and column.serial:
        return "identifier: a serial number"
    if column.type == "number" and _is_identifier(column):
        return "identifier: a different whole number in nearly every row"
    if column.padded and not column.whole:
        return "identifier: it has more digits than an amount would"
    if column.type == "text" and column.flaw:
        return "identifier: different in nearly every row" if _is_identifier(column) else None
    return _why_sparse(column)


def as_amounts(column: Summary) -> Summary:
    """Padded numbers that are too many to be categories count as numbers. Any other column stays as it is."""
    if not (_why_sparse(column) and column.digits):
        return column
    amounts = Summary.of(column.series.as_numbers(), column.unnamed)
    amounts.padded = True
    return amounts


def _why_sparse(column: Summary) -> str | None:
    if column.type != "text" or column.n_distinct < 20:
        return None
    if column.n_distinct == column.n_known:
        return "sparse text: different in each row"
    if column.n_distinct > 32 and (share := column.n_rare / column.n_known) > 0.1:
        return f"sparse text: {column.n_distinct} levels, and {share:.0%} of its values occur under {RARE} times"
    if column.n_distinct > max(MANY_LEVELS, column.n_known / ROWS_PER_LEVEL):
        return f"sparse text: {column.n_distinct} levels, with under {ROWS_PER_LEVEL} rows to each"
    return None


def _is_identifier(column: Summary) -> bool:
    if not (column.type == "text" or column.may_be_whole):
        return False
    words = _words(column.name)
    if not (column.unnamed or _SUBJECT.fullmatch(words) or _COUNTER.fullmatch(words)):
        return False
    return (column.type == "text" or column.whole) and column.n_distinct >= max(2, 0.9 * column.n_known)


def fold_keys(columns: Collection[Summary]) -> tuple[str, str, str] | None:
    """The role and the name of the column that should set the folds, and why.

    Time comes first. Of several identifiers that repeat, a tree would memorise the most by the one with most values.
    """
    for column in columns:
        if column.type == "date" and column.in_order:
            return "time_column", column.name, "rows are in its order, so trees are scored on later rows"
    named = (each for each in columns if each.type == "text" or each.may_be_whole)
    named = (each for each in named if _SUBJECT.fullmatch(_words(each.name)) and (each.type == "text" or each.whole))
    repeating = [each for each in named if MANY_VALUES <= each.n_distinct < 0.99 * each.n_known]
    if not repeating:
        return None
    group = max(repeating, key=lambda each: each.n_distinct)
    return "group_column", group.name, "an identifier that repeats, so its rows share a fold"


def unknown_labels(labels: Collection[str]) -> list[str]:
    """Those of a target's labels that say that the class is not known. `None` is a class, as it is a level."""
    marks = {label for label in labels if narrow(label) in MISSING_MARKS}
    others = [label for label in labels if label not in marks]

    def is_class(mark: str) -> bool:
        if mark == "NA":  # As North America, or as sodium.
            return all(len(label) == 2 and label.isupper() for label in others) and len(others) > 2
        if not mark.strip("-–—."):
            return len(others) < 2 or any("+" in label for label in others)
        return "*" in mark or simplify(mark) in ("none", "nil", "missing")

    return sorted(mark for mark in marks if not is_class(mark)) if others else []


def are_labels(column: Summary) -> bool:
    """Whether text that is partly numbers is classes all the same: a few grades, or labels with a unit, that repeat."""
    if column.type != "text" or column.n_distinct > min(1000, column.n_known - 1):
        return False
    values = [value for cell in column.series.cells if (value := numbers(narrow(cell))[0]) == value]
    if 2 * len(values) < column.n_distinct:
        return column.n_distinct <= max(20, column.n_known / 3)
    return column.n_distinct <= 20 and all(value % 1 == 0 for value in values)
