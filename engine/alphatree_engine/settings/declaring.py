"""How a setting is declared, and how a value is checked against that.

A setting is a field of a dataclass. The request schemas, the estimators and the page's form are made from its type and
its `About`.
"""

import json
import math
import sys
from collections.abc import Callable, Mapping, Set
from contextlib import suppress
from dataclasses import field, fields
from datetime import date
from functools import cache
from numbers import Real
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

import numpy as np
from annotated_types import Interval
from typing_extensions import is_typeddict

from alphatree_engine.errors import InputError, suggest

LARGEST = 2**63 - 1
Count = Annotated[int, Interval(ge=0, le=LARGEST)]
PositiveCount = Annotated[int, Interval(ge=1, le=LARGEST)]
Amount = Annotated[float, Interval(ge=0, le=1e30)]
Price = Annotated[float, Interval(ge=0, le=sys.float_info.max)]


class About(NamedTuple):
    title: str
    meaning: str
    task: str | None
    """The only task that it goes with."""


def setting(default: Any, title: str, meaning: str, task: str | None = None) -> Any:
    return field(default=default, metadata={"about": About(title, meaning, task)})


@cache
def declared(holder: Any) -> dict[str, tuple[Any, About]]:
    """The type and the description of each setting of a dataclass."""
    return {each.name: (each.type, each.metadata["about"]) for each in fields(holder)}


def checked(holder: Any, name: str, value: Any) -> Any:
    """A setting's value as a plain one of its type."""
    checks = _checks(holder)
    if name not in checks:
        raise InputError(f"There is no setting {name!r}. {suggest(name, checks)}")
    try:
        return checks[name].convert(value)
    except (ValueError, TypeError, OverflowError, RecursionError):
        _, words, choices = checks[name]
        hint = f" {suggest(value, choices)}" if choices and isinstance(value, str) else ""
        raise InputError(f"{name} must be {words}, not {repr(value)[:100]}.{hint}") from None


def class_key(label: object) -> str:
    """A class as the key of a JSON object."""
    return label if isinstance(label, str) else json.dumps(label.item() if isinstance(label, np.generic) else label)


class _Check(NamedTuple):
    convert: Callable[[Any], Any]
    """Raises ValueError if the value does not fit."""
    words: str
    choices: tuple[Any, ...] = ()


@cache
def _checks(holder: Any) -> dict[str, _Check]:
    if is_typeddict(holder):
        return {name: _check(kind) for name, kind in get_type_hints(holder).items()}
    return {name: _check(kind) for name, (kind, _) in declared(holder).items()}


def _check(kind: Any) -> _Check:
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        if {float, str} <= set(parts):
            return _Check(lambda given: _cell(given, NoneType in parts), "a number, a boolean or text")
        return _either([_check(part) for part in parts])
    if origin is list:
        item = _check(parts[0])
        return _Check(
            lambda given: [item.convert(each) for each in _listed(given)], f"a list, with each item {item.words}"
        )
    if is_typeddict(kind):
        return _Check(lambda given: _fields(kind, given), f"an object with {', '.join(kind.__annotations__)}")
    if origin is Annotated:
        return _number(*parts)
    if origin is dict:
        convert, words, _ = _check(parts[1])
        return _Check(
            lambda given: {class_key(k): convert(v) for k, v in dict(given).items()}, f"for each name {words}"
        )
    if kind is str:
        return _Check(str, "text")
    choices = parts if origin is Literal else {bool: (True, False), NoneType: (None,)}[kind]
    words = " or ".join(repr(each) for each in choices if each is not None)
    return _Check(lambda given: choices[choices.index(given)], words, choices * (origin is Literal))


def _cell(given: Any, optional: bool) -> Any:
    cell = given.item() if isinstance(given, np.generic) else given
    if isinstance(cell, date):
        return cell.isoformat()
    if not (isinstance(cell, str) or (optional and cell is None) or math.isfinite(cell)):
        raise ValueError
    return cell


def _listed(given: Any) -> Any:
    if isinstance(given, str | Mapping | Set):
        raise TypeError
    return given


def _fields(kind: Any, given: Any) -> dict[str, Any]:
    checks = _checks(kind)
    if not (isinstance(given, Mapping) and kind.__required_keys__ <= given.keys() <= checks.keys()):
        raise ValueError
    return {name: checks[name].convert(value) for name, value in given.items()}


def _either(checks: list[_Check]) -> _Check:
    may_be_none = not all(check.words for check in checks)

    def convert(given: Any) -> Any:
        if given is None and may_be_none:
            return None
        for check in checks[:-1]:
            with suppress(ValueError, TypeError):
                return check.convert(given)
        return checks[-1].convert(given)

    words = " or ".join(check.words for check in checks if check.words)
    return _Check(convert, words, tuple(choice for check in checks for choice in check.choices))


def _number(kind: type[float], bounds: Any) -> _Check:
    least, most = bounds.gt if bounds.ge is None else bounds.ge, bounds.le or bounds.lt or math.inf

    def convert(given: Any) -> float:
        number = kind(given)
        if not (
            isinstance(given, Real)
            and number == given
            and least <= number <= most
            and number not in (bounds.gt, bounds.lt)
        ):
            raise ValueError
        return number

    end = (
        " up"
        if most in (LARGEST, sys.float_info.max, math.inf)
        else f" and {'below' if bounds.lt else 'at most'} {most:g}"
    )
    start = "above" if bounds.ge is None else "from"
    return _Check(convert, f"a {'whole' if kind is int else 'finite'} number {start} {least:g}{end}")
