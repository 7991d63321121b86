"""The report: whole for every kind of model, true to `evaluate`, and inert."""

import re
from html.parser import HTMLParser

import numpy as np
import pytest

from alphatree_engine import evaluate, fit
from alphatree_engine.export import report
from tests.engine.export.cases import MODELS, case

INERT = """html meta title style main header section div span p b small h1 h2 h3 dl dt dd ul li table thead tbody
tr th td figure figcaption svg g path rect circle text"""


class Page(HTMLParser):
    def __init__(self, content):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), []
        self.feed(content)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(dict(attributes))

    def handle_data(self, text):
        self.texts += [text] * (self.lasttag != "style")


@pytest.mark.parametrize("name", MODELS)
def test_every_model_has_one_that_loads_nothing(name):
    model, rows = case(name)
    rows = [{"flag": i % 3 > 0, **row} for i, row in enumerate(rows[:200])]  # The event of the survival tree.
    content = report(model, rows, np.roll(model.predict(rows), 1), against=model)
    page = Page(content)
    assert page.tags <= set(INERT.split())
    assert not [each for each in page.attributes if re.match("on|.*href|src", each)]
    assert not re.search(r"url\(|@import", content)
    assert not re.search(r"\b(nan|inf|None)\b", content)
    assert {"Summary", "Data", "Tree", "Rules", "Review", "No clear difference"} <= set(page.texts)


def test_it_shows_the_scores_and_keeps_text_as_text():
    random, evil = np.random.default_rng(0), '</style></svg><script src="x">&amp;'
    level = random.choice([f"a{evil}", "b"], 900)
    y = np.where(random.random(900) < np.where(level == "b", 0.8, 0.3), f"z{evil}", "fine")
    table = {f"x{evil}": level, f"y{evil}": y, f"id{evil}": np.arange(900)}
    train, test = ({name: cells[part] for name, cells in table.items()} for part in (slice(600), slice(600, None)))
    tree = fit(train, f"y{evil}", loss_matrix={f"z{evil}": {"fine": 2}})
    page, scores = Page(report(tree.model(), test, tree=tree, facts={evil: evil})), evaluate(tree.model(), test)
    assert page.tags <= set(INERT.split())
    assert {evil, f"x{evil}", f"z{evil}", f"id{evil}", "Settings of the tree", "This model"} <= set(page.texts)
    figures = [f"{scores[name]:.3f}" for name in ("auc", "ks", "brier", "log_loss")]
    figures += [f"{leaf['low']:.1%} to {leaf['high']:.1%}" for leaf in scores["leaves"]]
    assert set(figures) <= set(page.texts)
    assert "flatters" not in "".join(page.texts)
    assert "flatters" in report(tree.model(), train)


def test_it_stays_short_for_a_huge_tree_of_many_classes():
    x = np.random.default_rng(1).random((6000, 2))
    y = [f"c{i % 300}" for i in range(6000)]
    content = report(fit(x, y, task="classification", folds=0).model(), x, y)
    assert "smaller leaves are left off" in content
    assert len(content) < 400_000


@pytest.mark.parametrize("y", [["a"], ["b"], ["new"], [1e150]])
def test_one_test_row_is_enough(y):
    model = fit(
        [[i] for i in range(12)], ["a", "b"] * 6 if isinstance(y[0], str) else np.arange(12) / 7, folds=0
    ).model()
    assert "scored here on 1 row." in report(model, [[3]], y)


def test_rows_are_counted_as_rows_whatever_their_weights():
    table = {"x": [1, 2, 3, 4], "y": list("aabb"), "w": [1000, 234, 1000, 234]}
    texts = Page(report(fit(table, "y", features=["x"], folds=0).model(), table, weight="w")).texts
    assert "1,234" not in texts[texts.index("The counts are sums of weights.") :]


@pytest.mark.parametrize(("known", "size"), [(1.0, 1e308), (0.0, 5e-324)])
def test_figures_at_the_ends_of_the_floats_are_drawn(known, size):
    model = fit({"x": [1, 2]}, [0.0, known], task="regression", folds=0).model()
    assert "Calibration" in report(model, {"x": [1, 2]}, [-size, size])
