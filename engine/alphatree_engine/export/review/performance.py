"""The parts of the report that show `evaluate`."""

import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from alphatree_engine.explain.rules import ALWAYS, RuleBook
from alphatree_engine.explain.wording import count, plain
from alphatree_engine.export.if_then import clauses_of, notes
from alphatree_engine.export.review.charts import SHARES, Chart, Scale, agreement, is_off, strip
from alphatree_engine.export.review.markup import (
    ABSENT,
    Html,
    cut_short,
    figure,
    grid,
    note,
    number,
    score,
    section,
    share,
    tag,
)
from alphatree_engine.export.shares import loss_title
from alphatree_engine.model.prediction import node_bounds, node_predictions
from alphatree_engine.model.pruned import Model
from alphatree_engine.objectives import OBJECTIVES
from alphatree_engine.settings.declaring import class_key

Scores = dict[str, Any]

_MOST_LEAVES, _MOST_CLASSES, _MOST_ABREAST, _MOST_THRESHOLDS = 200, 50, 8, 15
_BRACKETED = re.compile(r"^\((.* or missing)\)$")


class Measure(NamedTuple):
    title: str
    word: Callable[[float | None], str]
    meaning: str


MEASURES = {
    "auc": Measure("AUC", score, "The chance that a row of a class outranks a row of another; 0.5 is a coin."),
    "ks": Measure("KS", score, "The widest gap, over all thresholds, between recall and the false-positive rate."),
    "accuracy": Measure("Accuracy", share, "The share of rows that get the right class."),
    "brier": Measure("Brier score", score, "Squared errors of the probabilities, summed over classes; 0 is perfect."),
    "log_loss": Measure("Log loss", score, "The mean of −ln of the true class's probability; 0 is perfect."),
    "cost": Measure("Mean cost", score, "By the model's loss matrix."),
    "concordance": Measure("Concordance", score, "The chance that the riskier of two rows has its event first."),
    "rmse": Measure("RMSE", number, "The root of the mean squared error, in the target's units."),
    "mae": Measure("MAE", number, "The mean size of an error, in the target's units."),
    "r2": Measure("R²", score, "The share of the variance that is explained; 0 is no better than the mean."),
    "coverage": Measure("Coverage", share, "The share of rows that lie within their prediction interval."),
}


def measured(model: Model, scores: Scores) -> list[tuple[str, str, str]]:
    """The title, figure and meaning of each score that there is."""
    lines = [(title, word(scores[name]), text) for name, (title, word, text) in MEASURES.items() if name in scores]
    if model.target.is_categorical and not len(model.costs):
        lines = [line for line in lines if line[0] != MEASURES["cost"].title]  # It would repeat the accuracy.
    if model.quantile or OBJECTIVES[model.criterion].counts:
        lines.insert(
            0,
            (loss_title(model.tree, scores["metric"]), number(scores["loss"]), "The tree's own loss; lower is better."),
        )
    return lines


def performance(model: Model, scores: Scores) -> Html:
    parts = [grid(["Measure", "#Value", "Meaning"], measured(model, scores), "measures")]
    if "difference" in scores:
        parts += [tag("h3", "Against the other model"), _comparison(model, scores)]
    if "confusion" in scores:
        parts += _classes(scores)
    if "thresholds" in scores:
        parts += _two_classes(model, scores)
    else:
        what = "rate" if model.target.is_categorical else OBJECTIVES[model.criterion].value_word
        caption = "Each dot is a leaf, with its 95% interval. On the dotted line, the model was right on average."
        leaves = sorted(scores["leaves"], key=lambda leaf: -leaf["n"])[:_MOST_LEAVES]
        parts.append(tag("h3", "Calibration"))
        parts.append(tag("div", figure(agreement(leaves, what, model.target.is_categorical), caption), kind="charts"))
    return section("Performance on the test rows", *parts)


def _comparison(model: Model, scores: Scores) -> Html:
    loss, gap, error = scores["loss"], scores["difference"], scores["difference_se"]
    if None in (loss, gap, error):
        return note("These rows do not allow a comparison.")
    verdict = "No clear difference" if abs(gap) <= 2 * error else f"This model is {'better' if gap < 0 else 'worse'}"
    header = ["Loss", "#This model", "#The other", "#Difference", "#Standard error", "#Verdict"]
    row = [loss_title(model.tree, scores["metric"]), *map(number, (loss, loss - gap)), number(gap, 3), number(error, 3)]
    how = note("Both were scored on the same rows. A difference is called clear past two standard errors.")
    return tag("div", grid(header, [[*row, verdict]]), how, kind="whole")


def _classes(scores: Scores) -> list[Html]:
    confusion, per_class = scores["confusion"], scores["per_class"]
    names = list(per_class)[:_MOST_CLASSES]
    abreast = names if len(per_class) <= _MOST_ABREAST else []

    def line(name: str) -> list[str]:
        own, row = per_class[name], confusion[name]
        cells: list[str] = [tag("b" if given == name else "span", number(row[given])) for given in abreast]
        if not abreast:
            others = {given: n for given, n in row.items() if n and given != name}
            cells = [cut_short(max(others, key=others.__getitem__, default=ABSENT))]
        return [
            cut_short(name),
            *cells,
            number(own["n"]),
            share(own["precision"]),
            share(own["recall"]),
            score(own["f1"]),
        ]

    taken = [f"#Taken for {cut_short(name)}" for name in abreast] or ["Most often mistaken for"]
    table = grid(["True class", *taken, "#All", "#Precision", "#Recall", "#F1"], map(line, names))
    weighed = [note("The counts are sums of weights.")] * any(leaf["n"] != leaf["n_rows"] for leaf in scores["leaves"])
    return [tag("h3", "Classes"), table, *weighed, *_left_off(len(per_class), len(names), "classes")]


def _two_classes(model: Model, scores: Scores) -> list[Html]:
    lines, name = scores["thresholds"], cut_short(plain(model.target.show(1)))
    caption = "Calibration. Each dot is a band of probability, with its 95% interval. The dotted line is perfect."
    charts = [figure(agreement(scores["calibration"], "rate", True), caption)]
    own = scores["per_class"].get(_key(model, 1), {})
    if scores["ks"] is not None:
        roc = Chart("False-positive rate", SHARES, "Recall", SHARES).line([(0, 0), (1, 1)], "ideal")
        roc.line([(0, 0), *((each["false_positive_rate"], each["recall"]) for each in lines)])
        others = [row for true, row in scores["confusion"].items() if true != _key(model, 1)]
        wrong = sum(row.get(_key(model, 1), 0) for row in others) / sum(sum(row.values()) for row in others)
        roc.dot((wrong, own["recall"]))
        lift = Chart("Share of rows flagged", SHARES, "Lift", Scale.around([0, *(each["lift"] for each in lines)]))
        lift.line([(0, 1), (1, 1)], "ideal")
        lift.line([(0, lines[0]["lift"]), *((each["flagged"], each["lift"]) for each in lines)])
        charts = [
            figure(roc.svg(), "ROC curve. The dot is this model's own decision."),
            figure(lift.svg(), f"Lift. How much more often {name} is found among flagged rows than among all."),
            *charts,
        ]
    bands = (
        [number(band["n_rows"]), share(band["expected"]), share(band["observed"]), _range(band, share)]
        for band in scores["calibration"]
    )
    charts.append(grid(["#Rows", "#Expected", "#Observed", "#95% interval"], bands, "small"))
    return [
        tag("h3", f"Ranking and calibration for {name}"),
        tag("div", *charts, kind="charts"),
        tag("div", *_thresholds(lines, name, own.get("precision"), own.get("recall")), kind="whole"),
    ]


def _thresholds(lines: list[Scores], name: str, *own: float | None) -> list[Html]:
    """Some of them, with the one at which precision and recall are the model's `own`."""
    in_use = [
        i
        for i, each in enumerate(lines)
        if all(
            a is not None and math.isclose(a, each[key]) for a, key in zip(own, ("precision", "recall"), strict=True)
        )
    ]

    def line(i: int) -> list[str]:
        each, keys = lines[i], ("flagged", "precision", "recall", "false_positive_rate")
        # Rounded down, it flags the same rows.
        cells = [f"{math.floor(each['threshold'] * 1e4) / 1e4:.4f}", *(share(each[key]) for key in keys)]
        return [tag("b" if i in in_use[:1] else "span", cell) for cell in (*cells, score(each["lift"]))]

    shown = sorted({*np.linspace(0, len(lines) - 1, _MOST_THRESHOLDS).round().astype(int).tolist(), *in_use[:1]})
    return [
        tag("h3", "Thresholds"),
        note(f"What comes of predicting {name} from each probability up.", "This model's is bold." * bool(in_use)),
        grid(
            ["#Threshold", "#Flagged", "#Precision", "#Recall", "#False-positive rate", "#Lift"],
            map(line, shown),
            "even",
        ),
    ]


def _key(model: Model, code: int) -> str:
    return class_key(model.target.show(code))


def rules(model: Model, scores: Scores) -> Html:
    """Each leaf's rule, beside what the test rows show of it."""
    tree, tested = model.tree, {leaf["leaf"]: leaf for leaf in scores["leaves"]}
    nodes, classifies = tree.nodes, tree.classifies
    ends = np.flatnonzero(tree.is_leaf | np.isin(nodes["id"], list(tested)))
    places = ends[np.argsort(-nodes["n_rows"][ends], kind="stable")[:_MOST_LEAVES]]
    answers, values, bounds = node_predictions(tree), tree.arrays.values, list(node_bounds(tree).values())
    expected = values[:, -1] if values.shape[1] <= 2 else values[np.arange(len(values)), answers.astype(np.intp)]
    untested = {"n_rows": 0, "observed": None, "low": None, "high": None}
    order = sorted(places.tolist(), key=lambda t: (answers[t] * (values.shape[1] > 2), -expected[t]))
    groups = [tested.get(nodes["id"].item(t), {**untested, "expected": expected.item(t)}) for t in order]
    ends_shown = ("expected", "observed", *(("low", "high") if classifies else ()))
    scale = Scale.around([*[0.0] * classifies, *(each[key] for each in groups for key in ends_shown)], classifies)
    book, word = RuleBook(tree), share if classifies else number

    def line(place: int, group: dict[str, Any]) -> list[str]:
        clauses = [cut_short(_BRACKETED.sub(r"\1", each)) for each in clauses_of(book, place) or [ALWAYS]]
        if nodes["n_children"][place]:
            clauses.append("(the next test cannot place the row)")
        answer = cut_short(plain(tree.target.show(answers[place]))) if classifies else number(answers.item(place))
        within = [tag("small", " to ".join(number(each.item(place)) for each in bounds))] if bounds else []
        return [
            str(nodes["id"][place]),
            tag("div", *(tag("div", clause) for clause in clauses), kind="rule"),
            tag("div", tag("b", answer), *within),
            number(nodes["n_rows"].item(place)),
            number(group["n_rows"]),
            word(group["expected"]),
            tag("div", word(group["observed"]), tag("small", _range(group, word))),
            strip(group, scale),
        ]

    n_judged = sum(leaf["low"] is not None for leaf in tested.values())
    n_off, subject = sum(map(is_off, tested.values())), f"the {OBJECTIVES[model.criterion].value_word}"
    if classifies:
        subject = f"the rate of {cut_short(plain(tree.target.show(1))) if values.shape[1] == 2 else 'its own class'}"
    axis = f"{scale.word(scale.ticks[0])} to {scale.word(scale.ticks[-1])}"
    header = ["#Leaf", "Rule", "Answer", "#Training rows", "#Test rows", "#Expected", "#Observed", axis]
    return section(
        "Rules",
        note(
            f"A row meets every line of one rule. For each, the table has {subject} that the model expects",
            "(the stroke) and that the test rows show (the dot), with its 95% interval.",
            f"The expected figure lies outside the interval in {n_off:,} of {count(n_judged, 'leaf', 'leaves')};",
            f"chance alone gives about {n_judged / 20:.1f}. Those have a hollow dot.",
        ),
        grid(header, map(line, order, groups), "rules"),
        *_left_off(len(ends), len(places), "smaller leaves"),
        note(*notes(tree)),
    )


def _range(group: dict[str, Any], word: Callable[[float | None], str]) -> str:
    return "" if group["low"] is None else f"{word(group['low'])} to {word(group['high'])}"


def _left_off(total: int, shown: int, what: str) -> list[Html]:
    return [note(f"{total - shown:,} {what} are left off this table.")] * (total > shown)
