"""Moving α, and reading the tree."""

import re

import pytest
from playwright.sync_api import expect

from tests.servers import ok
from tests.service.samples import noise
from tests.service.web.browser import alpha_box, drawn_ids, expect_model, node, open_tree

OVERFLOWING_TEXTS = """() => [...document.querySelectorAll(".node > text")]
    .filter(text => text.getBBox().width > text.parentNode.querySelector(".card").getBBox().width)
    .map(text => text.textContent)"""


def model_of(site, tree, **selector):
    return ok(site.api.get(f"/v1/trees/{tree['id']}/model", params=selector))


def test_each_arrow_press_cuts_the_marked_link(page, site, penguins):
    steps = ok(site.api.get(f"/v1/trees/{penguins['id']}/sequence"))["items"]
    open_tree(page, site, penguins, "alpha=0")
    page.get_by_role("tab", name="Node").click()
    for step, following in zip(steps, [*steps[1:], {"pruned_nodes": []}], strict=True):
        expect_model(page, step["model_id"])
        model = model_of(site, penguins, alpha=alpha_box(page).input_value())
        assert (model["id"], drawn_ids(page)) == (step["model_id"], {each["id"] for each in model["nodes"]})
        assert drawn_ids(page, ".node.next") == set(following["pruned_nodes"])
        page.keyboard.press("ArrowRight")


def test_dragging_to_a_mark_shows_its_step_and_the_url_brings_it_back(page, site, penguins):
    open_tree(page, site, penguins, "alpha=0")
    page.get_by_role("slider").hover()
    page.mouse.down()
    for select in ("best", "one_se"):
        box = page.locator(f".mark[data-select={select}]").bounding_box()
        page.mouse.move(box["x"] + box["width"] / 2, box["y"], steps=5)
        expect_model(page, model_of(site, penguins, select=select)["id"])
    page.mouse.up()
    node(page, 1).click()
    expect(page).to_have_url(re.compile("node=1"))
    page.reload()
    expect_model(page, model_of(site, penguins, select="one_se")["id"])
    expect(page.get_by_role("button", name="One SE")).to_have_attribute("aria-pressed", "true")
    expect(page.get_by_role("heading", name="Node 1")).to_be_visible()


def test_a_node_shows_its_figures_and_gives_way_to_its_ancestor_when_pruned(page, site, penguins):
    figures = next(each for each in model_of(site, penguins)["nodes"] if each["id"] == 3)
    splits = ok(site.api.get(f"/v1/trees/{penguins['id']}/nodes/3/splits"))["items"]
    open_tree(page, site, penguins)
    node(page, 3).click()
    panel = page.get_by_role("tabpanel")
    for text in (f"Rows{figures['n_rows']}", f"{figures['probabilities'][0]:.1%}", f"= {figures['g']:.4g}"):
        expect(panel).to_contain_text(text)
    expect(panel.locator("tbody tr:not(.reason)")).to_contain_text([split["feature"] for split in splits])
    alpha_box(page).fill(str(model_of(site, penguins, max_leaves=2)["alpha"]))
    page.keyboard.press("Enter")
    expect(panel.get_by_role("heading", name="Leaf 1")).to_be_visible()
    expect(node(page, 1)).to_have_attribute("aria-selected", "true")


def test_a_large_tree_opens_folded_and_any_part_can_be_reached(page, site):
    tree = site.api.grow(noise(3000), folds=0)
    cut = ok(site.api.get(f"/v1/trees/{tree['id']}/sequence", params={"offset": 1, "limit": 1}))["items"][0]
    open_tree(page, site, tree)
    expect(page.locator(".holds-next").first).to_be_visible()
    n_fitted = len(drawn_ids(page))
    assert n_fitted < 100
    page.get_by_role("button", name="Show it").click()
    expect(node(page, cut["pruned_nodes"][0])).to_have_class(re.compile(r"\bnext\b"))
    page.get_by_label("Go to node").fill("0")
    page.keyboard.press("Enter")
    expect(node(page, 0)).to_have_attribute("aria-selected", "true")
    page.reload()
    expect(node(page, 0)).to_be_visible()
    folded = min(drawn_ids(page, "[data-folded]"))
    node(page, folded).locator(".fold").click()
    expect(page.locator(".canvas svg")).to_have_attribute("data-root", str(folded))
    page.get_by_role("button", name="Whole tree").click()
    page.get_by_role("button", name="Expand").click()
    expect(page.locator(".node").nth(n_fitted)).to_be_attached()


@pytest.mark.parametrize("width", [1440, 360])
def test_users_text_stays_text_and_fits(page, site, width):
    markup = "</text><img src=x onerror=alert(1)><script>alert(2)</script>"
    names = [markup, "是否拥有自己的房子以及其他可以用来抵押的固定资产" * 2, "W" * 90, "__proto__"]
    rows = [{name: f"{name} {i >> bit & 1}" for bit, name in enumerate(names)} for i in range(16)]
    dataset = site.api.upload([{**row, "<b>y": names[i % 3]} for i, row in enumerate(rows)], name=markup)
    tree = site.api.grow(dataset["id"], "<b>y", folds=0)
    page.set_viewport_size({"width": width, "height": 900})

    def check():
        assert page.locator("main img, main script, main b").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    open_tree(page, site, tree, f"expanded&test={dataset['id']}")
    assert page.evaluate(OVERFLOWING_TEXTS) == []
    texts = {"Node": "chosen", "Try a row": "Because", "Compare": "Pessimistic", "Score": "Recall", "Use": "importance"}
    for tab, text in texts.items():
        page.get_by_role("tab", name=tab).click()
        expect(page.get_by_role("tabpanel")).to_contain_text(text)
        check()
    page.get_by_role("link", name=markup).click()
    expect(page.get_by_role("rowheader", name=markup)).to_be_visible()
    check()
    page.get_by_role("link", name="Tables and trees").click()
    expect(page.get_by_role("region", name="Tables")).to_contain_text(markup)
    check()
