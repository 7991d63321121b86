"""The report as a whole: what the model is, what it was grown on and how, and the reviewer's signature."""

import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cache, partial
from importlib.resources import files
from typing import Any

import numpy as np

from alphatree_engine.columns.binding import Rows
from alphatree_engine.columns.data import Data
from alphatree_engine.explain.drift import MARKED, drift_of, marked_features
from alphatree_engine.explain.evaluation import Reader, scores_of
from alphatree_engine.explain.groups import Groups
from alphatree_engine.explain.number_scores import observe
from alphatree_engine.explain.rules import RuleBook
from alphatree_engine.explain.wording import count, plain
from alphatree_engine.export.if_then import clauses_of
from alphatree_engine.export.pictures import svg
from alphatree_engine.export.pictures.curve import plot
from alphatree_engine.export.pictures.drawing import COLOURS
from alphatree_engine.export.review.charts import bar
from alphatree_engine.export.review.markup import (
    Html,
    cut_short,
    figure,
    grid,
    note,
    number,
    pairs,
    score,
    section,
    share,
    tag,
)
from alphatree_engine.export.review.performance import Scores, measured, performance, rules
from alphatree_engine.export.shares import decision_in_words, loss_title, value_in_words
from alphatree_engine.model.fitted import Fit
from alphatree_engine.model.overlap import n_seen
from alphatree_engine.model.pruned import Model
from alphatree_engine.objectives import OBJECTIVES
from alphatree_engine.settings.declaring import declared
from alphatree_engine.settings.params import Params

_TREE_WIDTH, _CURVE_SIZE, _MOST_LISTED, _MOST_LEAVES_DRAWN = 960, (900, 330), 60, 100
_FOLDED = re.compile(r'data-node="(\d+)"[^<>]* data-folded=')
_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
"""


def report(
    model: Model,
    table: Any,
    y: Any = None,
    *,
    tree: Fit | None = None,
    training: Any = None,
    weight: str | None = None,
    against: Model | None = None,
    metric: str | None = None,
    facts: Mapping[str, str] | None = None,
) -> str:
    """A page about a model and its scores on some test rows, which are given as to `evaluate`.

    With the `tree` that the model came from, it has the settings and the curve too. With the `training` rows, it
    tells of test rows that are among them. `facts` go under the title.
    """
    read = partial(Model.labelled, table=table, y=y, weight=weight)
    return report_of(model, read, weight, against, metric, tree, training, facts or {})


def report_of(
    model: Model,
    read: Reader,
    weight: str | None,
    against: Model | None,
    metric: str | None,
    tree: Fit | None,
    training: Any,
    facts: Mapping[str, str],
) -> str:
    """`report`, for rows that are read in another way."""
    read = cache(read)
    scores, data = scores_of(model, read, weight, against, metric), model.exposed(read(model))
    moved = drift_of(model, model.binder, Rows(data.values, []))
    title = f"A decision tree for {cut_short(model.target.name)}"
    facts = {**facts, "Written": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"}
    fields = ("Reviewer", "Role", "Date", "Decision", "Signature", "Conditions")
    body = tag(
        "main",
        tag("header", tag("p", "Model report", kind="kicker"), tag("h1", title), pairs(facts.items())),
        _summary(model, tree, scores, moved, data, training),
        _data(model, tree, data, moved),
        performance(model, scores),
        _picture(model),
        rules(model, scores),
        _method(model, tree),
        section("Review", pairs(((name, "") for name in fields), "signing"), kind="whole"),
    )
    # The pictures would follow a dark screen, and paper is never dark.
    light = ";".join(f"--at-{name}:{pair[0]}" for name, pair in COLOURS.items())
    style = f":root, svg.alphatree {{{light}}}\n" + files(__package__).joinpath("report.css").read_text("utf-8")
    return f"{_HEAD}{tag('title', title)}\n<style>{style}</style>\n{body}\n</html>\n"


def _summary(model: Model, tree: Fit | None, scores: Scores, moved: Scores, data: Data, training: Any) -> Html:
    n_training, features = model.tree.nodes["n_rows"].item(0), moved["features"]
    said = [*(tree.data_warnings if tree else ()), *(f"In the test rows: {each}" for each in scores["warnings"])]
    indices = [moved["leaves_psi"], *(each["psi"] or 0 for each in features)]
    if scores["n_rows"] == round(n_training) and model.n_leaves > 1 and max(indices) < 1e-9:
        said.insert(0, "The test rows appear to be the training rows, so every score here flatters the model.")
    elif training is not None and (seen := n_seen(model, training, data)):
        said.insert(0, f"{seen:,} of the test rows repeat training rows, so every score here flatters the model.")
    if names := marked_features(features, moved["n_rows"]):
        said.append(f"The test rows differ markedly from the training rows in {_listed(names)}.")
    kind = value_in_words(model.tree)
    beside = f" for each unit of {model.target.exposure}" if model.target.exposure else ""
    beside += f" of {model.target.event}, where all training rows together have 1" if model.target.event else ""
    story = (
        f"The model has {count(model.n_leaves, 'leaf', 'leaves')} and tests {count(len(model.required), 'feature')}. "
        f"It was grown on {count(round(n_training), 'row')}, and is scored here on {count(scores['n_rows'], 'row')}"
        f"{', by their weights' * (data.weights is not None)}. "
        + f"It predicts the {kind}{cut_short(beside)}. " * (not model.target.is_categorical)
        + decision_in_words(model.tree)
    )
    return section(
        "Summary",
        tag("p", story),
        pairs(((title, value) for title, value, _ in measured(model, scores)[:5]), "tiles"),
        *[tag("ul", *(tag("li", each) for each in said), kind="cautions")] * bool(said),
    )


@np.errstate(over="ignore", invalid="ignore")
def _data(model: Model, tree: Fit | None, data: Data, moved: Scores) -> Html:
    root, classes = model.tree.observed[0].tolist(), (model.target.levels or ())[:_MOST_LISTED]
    lines = [["Rows", number(round(model.tree.nodes["n_rows"].item(0))), number(len(data.y))]]
    for code, label in enumerate(classes):
        shares = root[code], float(np.average(data.y == code, weights=data.weights))
        lines.append([cut_short(f"{model.target.name} = {plain(label)}"), *map(share, shares)])
    if not classes:
        whole = Groups(np.zeros(len(data.y), np.intp), data.weights)
        title = f"{model.target.name}, {OBJECTIVES[model.criterion].value_word}"
        lines.append([cut_short(title), number(root[0]), number(observe(model, data, whole)[0].item())])
    parts = [grid(["", "#Training", "#Test"], lines, "narrow")]
    if tree and (tree.class_factors != 1).any():
        parts.append(note("The training shares, and so all probabilities, are those after the class weights."))

    drifts, columns = (
        {each["feature"]: each for each in moved["features"]},
        {each.name: each for each in model.features},
    )
    tested = [(name, worth) for name, worth in model.importance.items() if name in drifts]

    def line(name: str, worth: float) -> list[str]:
        own, levels = drifts[name], columns[name].levels
        kind = columns[name].type if levels is None else count(len(levels), "level")
        gaps = map(share, (own["training_missing_share"], own["missing_share"]))
        psi = tag("b" if marked_features([own], moved["n_rows"]) else "span", score(own["psi"]))
        return [cut_short(name), kind, share(worth), bar(worth / (tested[0][1] or 1)), *gaps, psi]

    if tested:
        header = ["Feature", "Type", "#Importance", "", "#Missing in training", "#Missing in test", "#PSI"]
        parts += [
            tag("h3", "Features that the model tests"),
            grid(header, (line(*each) for each in tested[:_MOST_LISTED])),
        ]
        parts.append(
            note(
                "Importance is a feature's share of the fall in impurity. PSI, the population stability index,",
                f"compares the test rows with the training rows: under 0.1 is calm, and over {MARKED} a large shift.",
                f"Over the leaves it is {score(moved['leaves_psi'])},",
                f"where chance gives about {score(moved['leaves_psi_by_chance'])}.",
                f"{len(tested) - _MOST_LISTED:,} lesser features are left off." * (len(tested) > _MOST_LISTED),
            )
        )
    if unused := [name for name in columns if name not in drifts]:
        parts.append(note(f"Offered to the tree, but not used by this model: {_listed(unused)}."))
    if tree and tree.ignored:
        reasons = ([cut_short(each["column"]), each["reason"]] for each in tree.ignored[:_MOST_LISTED])
        parts += [tag("h3", "Columns that were left out"), grid(["Column", "Reason"], reasons)]
    return section("Data", *parts)


def _picture(model: Model) -> Html:
    """The top of the tree and, unless it is large, each branch that did not fit."""
    caption = "A row starts at the top and follows the branch that it meets. Thicker branches held more training rows."
    book, is_small = RuleBook(model.tree), model.n_leaves <= _MOST_LEAVES_DRAWN
    top = svg.write(model, width=_TREE_WIDTH).decode()
    if waiting := _FOLDED.findall(top):
        caption += " The folded branches follow." if is_small else " Deeper levels are folded away."
    branches = []
    for node in waiting if is_small else ():
        picture = svg.write(model, width=_TREE_WIDTH, root=int(node)).decode()
        waiting += [each for each in _FOLDED.findall(picture) if each != node]
        clauses = clauses_of(book, int((model.tree.nodes["id"] == int(node)).argmax()))
        branches.append(figure(picture, f"Where {' and '.join(map(cut_short, clauses))}."))
    return section("Tree", figure(top, caption), tag("div", *branches, kind="branches"))


def _method(model: Model, tree: Fit | None) -> Html:
    origin, adjustment = model.origin, model.tree.adjustment
    pruning = [("Pruning", origin.method.replace("_", " ")), ("Depth", str(model.summary()["depth"]))]
    pruning += [("Step", f"{origin.step:,}")] if origin.step is not None else []
    pruning += [("α", number(origin.alpha))] if origin.alpha is not None else []
    if origin.error is not None:
        title = loss_title(model.tree, tree.params.metric) if tree else "Loss"
        pruning.append((f"{title}, held out", f"{number(origin.error)} ± {number(origin.error_se, 2)}"))
    decided = {"Threshold": adjustment.threshold, "Interval": adjustment.interval, "Loss matrix": model.loss_matrix}
    pruning += [(name, _setting(value)) for name, value in decided.items() if value is not None]
    parts = [pairs(pruning)]
    if tree:
        caption = "Every size of the tree, from the largest at the left to the bare root. α is the price of a leaf."
        settings = (
            (about.title, _setting(value))
            for name, (_, about) in declared(Params).items()
            if (value := getattr(tree.params, name)) is not None and about.task in (None, tree.params.task)
        )
        parts += [
            figure(plot(tree, *_CURVE_SIZE, model.step), caption),
            tag("h3", "Settings of the tree"),
            pairs(settings),
        ]
    return section("How the model was made", *parts, kind="whole")


def _setting(value: Any) -> str:
    return cut_short(json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list | tuple) else plain(value))


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED:,} more" * (len(names) > _MOST_LISTED)
    return ", ".join(map(cut_short, names[:_MOST_LISTED])) + more
