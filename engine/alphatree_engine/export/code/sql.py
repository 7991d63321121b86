"""One SELECT that predicts: it reads the cells, finds each row's leaf, and looks up the leaf's answer.

Databases cannot nest CASE deeply. So at each node the branch that needs the most nesting carries on in the same CASE,
after the others. The depth is then the tree's Strahler number, which is at most log₂ of its leaves.
"""

import csv
import math
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from alphatree_engine.columns.data import Column
from alphatree_engine.errors import InputError, suggest
from alphatree_engine.explain.wording import plain
from alphatree_engine.export.code.sql_cells import CellReader
from alphatree_engine.export.code.sql_dialects import DIALECTS, Dialect
from alphatree_engine.model.prediction import node_bounds, node_predictions
from alphatree_engine.model.pruned import Model
from alphatree_engine.tree.forks import Fork, Question, forks, nesting, tested_features
from alphatree_engine.tree.structure import Tree

_FAN_OUT = 16
_SLOW_TO_COMPILE = 500
_MAX_ANSWERS = 10_000_000


def write(model: Model, table: str = "data", dialect: str = "sqlite", keep: Sequence[str] = ()) -> bytes:
    """`table` may have its schema before a dot. `keep` names columns, such as a key, to pass through."""
    if dialect not in DIALECTS:
        raise InputError(f"There is no dialect {dialect!r}. {suggest(dialect, DIALECTS)}")
    sql, tree, tested = DIALECTS[dialect](), model.tree, tested_features(model.tree)
    keep = [keep] if isinstance(keep, str) else list(keep)
    shares = [f"probability_{plain(label)}" for label in tree.target.levels or ()]
    _check_names(sql, [feature.name for feature in tested.values()], len(keep))
    shares = _distinct(sql, shares)
    _check_names(sql, [*keep, "prediction", "leaf", *shares, *node_bounds(tree)], 0)

    def cell(name: str) -> str:
        """An unknown column fails only if qualified: SQLite takes a bare one for text."""
        return f"source.{sql.quote(name)}"

    kept = {f"k{i}": name for i, name in enumerate(keep)}
    steps = {alias: [cell(name)] for alias, name in kept.items()}
    for i, feature in tested.items():
        steps[f"x{i}"] = CellReader(sql, feature, tree.spelling, f"x{i}").steps(cell(feature.name))
    source = f"{_table(sql, table)} AS source"
    for k, step in enumerate(zip_longest(*steps.values())):
        columns = (f"{each} AS {alias}" if each else alias for alias, each in zip(steps, step, strict=True))
        source = _subquery(sql, columns, source, f"step{k + 1}")
    router = _Router(sql, tree)
    source = _subquery(sql, [*kept, f"{router.case(0, '    ')} AS leaf"], source, "routed")
    outputs = [f"{alias} AS {sql.quote(name)}" for alias, name in kept.items()]
    lines = [_select([*outputs, *_answers(sql, tree, router.ends(), shares)], source) + "\n"]
    if dialect == "postgres" and len(tree.nodes) > _SLOW_TO_COMPILE:
        lines.append("-- Run SET jit = off first: compiling so large a query takes far longer than running it.\n")
    return "\n".join(lines).encode()


def _select(columns: Iterable[str], source: str) -> str:
    return "SELECT\n  " + ",\n  ".join(columns) + f"\nFROM {source}"


def _subquery(sql: Dialect, columns: Iterable[str], source: str, alias: str) -> str:
    return f"({_select(columns, source)} {sql.fence}".rstrip() + f"\n) AS {alias}"


class _Router:
    def __init__(self, sql: Dialect, tree: Tree) -> None:
        self.sql, self.tree, self.forks, self.ids = sql, tree, forks(tree), tree.nodes["id"].tolist()
        self.nesting = nesting(self.forks)

    def ends(self) -> list[int]:
        """The nodes that can answer a row, in the order of their ids."""
        places = (place for place, fork in enumerate(self.forks) if not fork or self._can_stop(fork))
        return sorted(places, key=self.ids.__getitem__)

    def case(self, place: int, indent: str) -> str:
        """The id of the node that answers a row which has come this far."""
        whens = []
        while fork := self.forks[place]:
            if self._can_stop(fork):
                split = fork.splits[0]
                listed = sorted(code for group in split.groups for code in group)
                whens.append(f"WHEN x{split.feature} NOT IN {_list(listed)} THEN {self.ids[place]}")
            place = max(reversed(fork.children), key=self.nesting.__getitem__)
            for branch, child in enumerate(fork.children):
                if child != place:
                    whens.append(f"WHEN {self._takes(fork, branch)} THEN {self.case(child, indent + '  ')}")
        if not whens:
            return str(self.ids[place])
        return f"\n{indent}".join(["CASE", *whens, f"ELSE {self.ids[place]} END"])

    def _can_stop(self, fork: Fork) -> bool:
        return self.tree.multiway and bool(fork.splits[0].groups)

    def _takes(self, fork: Fork, branch: int) -> str:
        """True for the rows that take a branch; false or NULL for the others."""
        split, is_default = fork.splits[0], branch == fork.missing
        if len(fork.splits) > 1:
            return (
                f"COALESCE({', '.join(self._verdict(each, branch) for each in fork.splits)}, {str(is_default).upper()})"
            )
        if is_default and split.groups and not self.tree.multiway:
            test = f"NOT {self._test(split, 1 - branch)}"
        else:
            test = self._test(split, branch)
        return f"{test} OR x{split.feature} IS NULL" if is_default else test

    def _verdict(self, split: Question, branch: int) -> str:
        """NULL where the split cannot place a row."""
        test = self._test(split, branch)
        return (
            f"CASE WHEN {test} THEN TRUE WHEN {self._test(split, 1 - branch)} THEN FALSE END" if split.groups else test
        )

    def _test(self, split: Question, branch: int) -> str:
        cell = f"x{split.feature}"
        if split.groups:
            return f"{cell} IN {_list(split.groups[branch])}" if split.groups[branch] else "FALSE"
        if split.threshold == math.inf:
            return f"{cell} {'=' if branch == split.low else '<>'} {cell}"
        return (
            f"{cell} {'<=' if branch == split.low else '>'} {self._threshold(split, self.tree.features[split.feature])}"
        )

    def _threshold(self, split: Question, feature: Column) -> str:
        value = feature.show(split.threshold)
        return self.sql.moment(value) if isinstance(value, str) else self.sql.number(value)


def _answers(sql: Dialect, tree: Tree, ends: list[int], shares: list[str]) -> list[str]:
    if len(ends) * len(shares) > _MAX_ANSWERS:
        raise InputError(
            f"{len(ends):,} leaves with {len(shares):,} probabilities each are too many for one query. "
            "Pick a smaller model, or use format=python."
        )
    ids, predictions = tree.nodes["id"][ends].tolist(), node_predictions(tree)[ends].tolist()

    def numbers(values: list[float]) -> str:
        spelled = {value: sql.number(value) for value in set(values)}
        return f"CAST({_look_up(ids, [spelled[value] for value in values])} AS {sql.double})"

    if not tree.classifies:
        bounds = (f"{numbers(each[ends].tolist())} AS {sql.quote(name)}" for name, each in node_bounds(tree).items())
        return [f"{numbers(predictions)} AS prediction", "leaf", *bounds]
    classes = tree.target.levels or ()
    labels = list(map(sql.literal, classes))
    prediction = _look_up(ids, [labels[code] for code in predictions])
    if any(isinstance(label, float) for label in classes):
        prediction = f"CAST({prediction} AS {sql.double})"
    columns = zip(shares, tree.arrays.values[ends].T, strict=True)
    return [
        f"{prediction} AS prediction",
        "leaf",
        *(f"{numbers(p.tolist())} AS {sql.quote(name)}" for name, p in columns),
    ]


def _look_up(ids: list[int], values: list[str], indent: str = "    ") -> str:
    """The value for each id of a leaf, found in a few steps. The ids are sorted."""
    groups: dict[str, list[int]] = {}
    for leaf, value in zip(ids, values, strict=True):
        groups.setdefault(value, []).append(leaf)
    if len(groups) == 1:
        return values[0]
    otherwise = max(groups, key=lambda value: len(groups[value]))
    if len(ids) - len(groups.pop(otherwise)) <= 2 * _FAN_OUT:
        whens = [f"WHEN leaf IN {_list(own)} THEN {value}" for value, own in groups.items()]
    else:
        size = max(_FAN_OUT, -(-len(ids) // _FAN_OUT))
        parts = [slice(start, start + size) for start in range(0, len(ids), size)]
        *found, otherwise = (_look_up(ids[part], values[part], indent + "  ") for part in parts)
        whens = [f"WHEN leaf <= {ids[part][-1]} THEN {value}" for part, value in zip(parts, found, strict=False)]
    return f"\n{indent}".join(["CASE", *whens, f"ELSE {otherwise} END"])


def _list(numbers: Iterable[int]) -> str:
    return f"({', '.join(map(str, numbers))})"


def _table(sql: Dialect, table: str) -> str:
    """Dots part a schema from its table, unless they stand within double quotes."""
    try:
        parts = next(csv.reader([table], delimiter=".", strict=True)) or [""]
    except csv.Error as error:
        raise InputError(f'table cannot be {table!r}. Write it as name, schema.name or "name.with.dots".') from error
    return ".".join(map(sql.quote, parts))


def _distinct(sql: Dialect, names: list[str]) -> list[str]:
    """The names, each with its number added in front if the database could not tell some of them apart."""
    if len(set(map(sql.name_key, names))) == len(names):
        return names
    return [name.replace("_", f"_{k}_", 1) for k, name in enumerate(names)]


def _check_names(sql: Dialect, names: list[str], n_others: int) -> None:
    if len(names) + n_others > sql.max_columns:
        raise InputError(
            f"The query needs {len(names) + n_others:,} columns, and {sql.name} allows {sql.max_columns:,}. "
            "Pick a smaller model, or use format=python."
        )
    seen: dict[object, str] = {}
    for name in names:
        if (key := sql.name_key(name)) in seen:
            raise InputError(f"{sql.name} takes the columns {seen[key]!r} and {name!r} for one. Rename one of them.")
        seen[key] = name
