"""Models of every kind, rows that are hard for them, and the service's answers to those rows."""

import functools
import json
import math
from datetime import datetime, timedelta

import numpy as np

from alphatree_engine import adjust, as_data, fit, prune
from alphatree_engine.export import from_json
from alphatree_service.tables import Limits, ReadOptions, read_rows

AWKWARD = ["O'Brien", 'a "b"', "x\\y", "<i>&amp;</i>", "1, 2", "%s ?:x", "two\nlines", "是", "Grün", "red", "RED", "NA"]
AWKWARD += ["'); DROP TABLE data; --", '"""', "{0}", "😀"]
ORDERS = {"leaf": [*AWKWARD[::-1], "unused"], "grade": [2, -1, 1e20, 0.1], "sure": ["yes", "no"]}
NAME = "size \"cm\" `&` <b> 'x' \\ 大"


@functools.cache
def table(n_rows=500):
    """Columns of each type, with gaps, and a number that depends on all of them."""
    random = np.random.default_rng(1)
    size = random.normal(size=n_rows)
    columns = {
        NAME: size,
        "near": np.round(size + random.normal(size=n_rows) / 3, 1),
        "leaf": random.choice(AWKWARD, n_rows),
        "sure": random.choice(["yes", "no"], n_rows),
        "side": np.where(size + random.normal(size=n_rows) / 3 > 0, "right", random.choice(["far left", "7"], n_rows)),
        "flag": random.random(n_rows) < 0.4,
        "grade": random.choice([-1, 0.1, 2, 1e20], n_rows),
        "day": np.datetime64("1969-11-01") + random.integers(0, 200, n_rows),
        "time": np.datetime64("2024-03-01T00:00:00") + random.integers(0, 10**11, n_rows).astype("timedelta64[us]"),
        "season": np.datetime64("2024-03-01") + 90 * random.integers(0, 3, n_rows),
    }
    score = sum(random.normal(size=n_rows)[np.unique(each, return_inverse=True)[1]] for each in columns.values())
    score += 2 * size
    for name, cells in columns.items():
        gaps = random.random(n_rows) < 0.08
        columns[name] = np.where(gaps, None, cells.astype(object))
        score += 3 * gaps * (name in ("near", "sure", "day"))
    return columns, score


def labelled(labels):
    """The table and its target: the number itself, or classes of equal size cut from it."""
    columns, score = table()
    return columns, score if labels is None else np.array(labels)[score.argsort().argsort() * len(labels) // len(score)]


def grown(labels=("<low>", "it's", "高"), **settings):
    task = "regression" if labels is None else "classification"
    return fit(*labelled(labels), **{"categorical": ["grade", "season"], "task": task, "folds": 0, **settings})


def raised():
    tree = grown(("a", "b"), algorithm="c45")
    return prune(tree, "error_based", data=as_data(*labelled(("a", "b")), like=tree))


def at_a_leafs_probability():
    model = grown(("a", "b"), shrinkage=10, loss_matrix={"a": {"b": 3}}).model(max_leaves=20)
    return adjust(model, threshold=sorted(model.tree.arrays.values[model.tree.is_leaf, 1])[3])


def with_interval(model):
    return adjust(model, interval=0.8, validation=as_data(*labelled(None), like=model).take(np.arange(400)))


def chain(depth):
    """A tree that zigzags: at every level one child is a leaf."""
    nodes, low, high = [], 0.0, float(depth)
    for level in range(depth + 1):
        figures = {"n_rows": 1, "impurity": 0, "risk": 0}
        nodes.append({"id": 2 * level, "mean": level, "n": depth + 1 - level, **figures})
        if level < depth:
            low, high = (low + 1, high) if level % 2 else (low, high - 1)
            split = {"feature": "x", "threshold": low if level % 2 else high, "importance": 1}
            children = [2 * level + 1, 2 * level + 2][:: 1 if level % 2 else -1]
            nodes[-1] |= {"splits": [split], "children": children, "missing": 2 * level + 2, "collapse_alpha": None}
            nodes.append({"id": 2 * level + 1, "mean": -level, "n": 1, **figures})
    origin = {"method": "grown"}
    columns = {"target": {"name": "y", "type": "number"}, "features": [{"name": "x", "type": "number"}]}
    header = {"format": "alphatree-model", "version": 1, "unseen_levels": "missing", "costs": None, "origin": origin}
    return from_json(json.dumps({**header, **columns, "nodes": nodes}))


def extremes():
    """Neighbouring doubles, and numbers from all over their range."""
    random = np.random.default_rng(2)
    x = np.append(random.normal(size=60) * 10.0 ** random.integers(-307, 307, 60), [0.1, 0.3, 5e-324, 0, 1e22])
    x = np.concatenate([x, np.nextafter(x, np.inf), np.round(random.random(150), 7)])
    return fit({"x": x}, random.random(len(x)), folds=0).model(select="grown")


MODELS = {
    "classes": lambda: grown().model(),
    "pruned": lambda: grown((1, 2, 30)).model(max_leaves=12),
    "regression": lambda: grown(None, min_samples_leaf=3).model(),
    "surrogates": lambda: grown((False, True), missing="surrogate").model(),
    "costs": lambda: grown((0.5, 2.0), loss_matrix={0.5: {2.0: 3}}, min_samples_leaf=8).model(select="grown"),
    "textbook": lambda: grown(("a", "A"), preset="textbook").model(),
    "id3": lambda: grown(algorithm="id3").model(),
    "c45 with costs": lambda: grown(algorithm="c45", loss_matrix={"高": {"it's": 2}}).model(select="grown"),
    "fractional cart": lambda: grown(None, missing="fractional", min_samples_leaf=5).model(),
    "shrunk": lambda: grown(folds=3, metric="log_loss").model(max_leaves=25),
    "shrunk regression": lambda: grown(None, shrinkage=30).model(max_leaves=25),
    "raised": raised,
    "ordered": lambda: grown(ordered=ORDERS, missing="surrogate", forced={"feature": "leaf"}).model(max_leaves=40),
    "ordered c45": lambda: grown(algorithm="c45", ordered=ORDERS, forced={"feature": "side", "levels": ["7"]}).model(),
    "monotone quantile": lambda: grown(None, quantile=0.8, monotone={"near": -1}, shrinkage=4).model(max_leaves=25),
    "survival": lambda: fit(table()[0], np.exp(table()[1] / 4), event="flag", folds=2).model(max_leaves=12),
    "threshold": at_a_leafs_probability,
    "interval": lambda: with_interval(grown(None, shrinkage=5).model(max_leaves=20)),
    "spread interval": lambda: with_interval(grown(None, missing="fractional").model(max_leaves=20)),
    "root": lambda: grown().model(max_leaves=1),
    "deep": lambda: chain(1000),
    "extremes": extremes,
}


@functools.cache
def case(name):
    model = MODELS[name]()
    return model, hard_rows(model)


def hard_rows(model):
    """Rows as JSON would hold them: on and beside each threshold, with gaps, and with unseen or misspelt levels."""
    random, splits, pools = np.random.default_rng(3), model.tree.arrays.splits, {}
    for i, feature in enumerate(model.features):
        cuts = [cut for cut in splits["threshold"][splits["feature"] == i].tolist() if math.isfinite(cut)] or [0.0]
        if feature.type == "text":
            variants = [
                each
                for level in feature.levels
                for each in (level.upper(), f" {level}\t".replace(" ", " \xa0 "), level.title())
            ]
            pool = [*feature.levels * 6, *variants, "never seen", "", " ", "Gru\u0308n", "true", "7.0"]
        elif feature.levels:
            pool = [*feature.levels * 3, {"boolean": True, "number": 0.25, "date": "2001-01-01"}[feature.type]]
        elif feature.type == "date":
            moments = (
                datetime(1970, 1, 1) + timedelta(microseconds=math.floor(cut) + by) for cut in cuts for by in (0, 1)
            )
            pool = [moment.isoformat() for moment in moments]
        else:
            pool = [
                each for cut in cuts for each in (cut, math.nextafter(cut, math.inf), math.nextafter(cut, -math.inf))
            ]
        pools[feature.name] = pool
    n_rows = max(400, *map(len, pools.values()))
    columns = {
        name: [None if random.random() < 0.12 else pool[i % len(pool)] for i in random.permutation(n_rows)]
        for name, pool in pools.items()
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def encoded(model, rows):
    """The rows as the service reads them."""
    return read_rows(model.binder, json.dumps(rows).encode(), ReadOptions(), Limits()).values


def served(model, rows):
    """What /predict says: each row's prediction, leaf, and probabilities or bounds."""
    result, classes = model.answer(encoded(model, rows)), model.target.levels
    if classes is None:
        return list(
            zip(*(each.tolist() for each in (result.values, result.leaves, *result.bounds.values())), strict=True)
        )
    answers = zip(result.values.tolist(), result.leaves.tolist(), result.probabilities.tolist(), strict=True)
    return [(classes[code], leaf, *shares) for code, leaf, shares in answers]
