"""Other kinds of target, constraints, and changing a tree at a node."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.servers import ok
from tests.service.web.browser import choose, download, drop, node, open_table, open_tree, press, shown_tree


@pytest.fixture(scope="module")
def patients(site):
    random = np.random.default_rng(0)
    age, grade = random.integers(30, 80, 300), random.choice(["low", "mid", "high"], 300)
    years = random.exponential(400 / age * np.where(grade == "high", 0.3, 1)).round(2) + 0.01
    columns = {
        "age": age,
        "grade": grade,
        "died": years < 8,
        "visits": random.poisson(years),
        "years": years.clip(0, 8),
    }
    return site.api.upload({name: column.tolist() for name, column in columns.items()})


def test_counts_with_constraints(page, site, patients):
    open_table(page, site, patients)
    choose(page, "Target", "visits")
    choose(page, "Predict it as", "a count or a rate")
    choose(page, "Exposure", "years")
    choose(page, "Constraint on age", "lowers it")
    choose(page, "Constraint on grade", "in order")
    expect(page.get_by_label("The levels of grade")).to_have_value("high\nlow\nmid")
    page.get_by_label("The levels of grade").fill("low\nmid\nhigh")
    press(page, "Grow the tree")
    constraints = {"monotone": {"age": -1}, "ordered": {"grade": ["low", "mid", "high"]}}
    assert {"criterion": "poisson", "exposure": "years", **constraints}.items() <= shown_tree(page, site.api)[
        "params"
    ].items()
    expect(page.locator(".readout")).to_contain_text("Held-out deviance")


def test_survival_curves_are_drawn_and_predicted(page, site, patients):
    open_table(page, site, patients)
    choose(page, "Target", "years")
    choose(page, "Predict it as", "a time to an event")
    choose(page, "Event", "died")
    page.get_by_label("Use visits").uncheck()
    press(page, "Grow the tree")
    model = shown_tree(page, site.api)["model"]
    expect(page.locator(".leaf .survival")).to_have_count(model["n_leaves"])
    expect(page.get_by_role("img", name="Still without the event")).to_be_visible()
    drop(page, "age,grade\n50,high\n")
    page.get_by_label("by these times").fill("1 2,5")
    answers = pd.read_csv(download(page, "Download predictions").path())
    expected = site.api.predict(model["id"], [{"age": 50, "grade": "high"}], times=[1, 2.5])["survival"]
    assert answers.iloc[0, -2:].tolist() == pytest.approx(expected[0])


def test_a_competing_split_and_a_typed_one_are_taken_in_turn(page, site, penguins):
    def regrown(action):
        before = re.search(r"tree_\w+", page.url)[0]
        action()
        expect(page.locator(".canvas")).to_have_attribute("data-model", re.compile(f"^(?!{before})"))
        return shown_tree(page, site.api)

    open_tree(page, site, penguins, "node=1")
    regrown(lambda: press(page, "Split by island and regrow"))
    node(page, 2).click()
    expect(page.get_by_role("heading", name="Node 2")).to_be_visible()
    expect(page.locator("tr.chosen")).not_to_contain_text("flipper")
    choose(page, "Or split by", "body_mass_g")
    page.get_by_label("at threshold").fill("4500")
    tree = regrown(lambda: page.keyboard.press("Enter"))
    smallest = ok(site.api.get(f"/v1/models/{tree['id']}.{tree['n_steps'] - 1}"))["nodes"]
    tests = [(each["condition"]["feature"], each["condition"].get("value")) for each in smallest[1::2]]
    assert tests == [("flipper_length_mm", 206.5), ("island", None), ("body_mass_g", 4500)]


def test_nodes_are_made_leaves_one_after_another(page, site, penguins):
    open_tree(page, site, penguins, "alpha=0")
    for each in (1, 2):
        node(page, each).click()
        expect(page.get_by_role("heading", name=f"Node {each}")).to_be_visible()
        press(page, "Make it a leaf")
        expect(page.get_by_role("heading", name=f"Leaf {each}")).to_be_visible()
    page.reload()
    expect(page.locator(".node")).to_have_count(3)


def test_after_raising_a_nodes_splits_are_scored_on_its_own_rows(page, site):
    random = np.random.default_rng(8)
    x = random.random((300, 3)).round(2)
    columns = dict(zip("abc", x.T.tolist(), strict=True))
    columns["y"] = (x.sum(axis=1) + random.normal(0, 0.4, 300) > 1.5).tolist()
    tree = site.api.grow(columns, algorithm="c45", folds=0)
    model = ok(site.api.post(f"/v1/trees/{tree['id']}/prune", json={"method": "error_based"}))
    grown = {each["id"]: each["n"] for each in ok(site.api.get(f"/v1/models/{tree['id']}.grown"))["nodes"]}
    raised = next(each for each in model["nodes"] if each["n"] != grown[each["id"]])
    with page.expect_response(f"**/nodes/{raised['id']}/splits*") as answer:
        open_tree(page, site, tree, f"model={model['id']}&node={raised['id']}")
    assert sum(branch["n"] for branch in answer.value.json()["items"][0]["branches"]) == raised["n"]


def test_c45_shows_no_better_ratio_than_the_chosen_without_saying_why(page, site, penguins):
    tree = site.api.grow(penguins["dataset_id"], "species", algorithm="c45", folds=0)
    inner = [each["id"] for each in ok(site.api.get(f"/v1/models/{tree['id']}.0"))["nodes"] if not each["is_leaf"]]
    open_tree(page, site, tree, f"alpha=0&node={inner[-1]}")
    expect(page.get_by_text("Ruled out.").first).to_be_visible()
    ratios = [float(text) for text in page.locator(".tabs tbody tr:not(.muted) td:last-child").all_inner_texts()]
    assert ratios[0] == max(ratios)
    expect(page.locator("tr.muted:has(+ tr:has-text('a branch is too small')) td:last-child").first).to_have_text("–")
