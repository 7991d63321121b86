"""What the tree's view prints is whole and true, also after a failure."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.servers import ok
from tests.service.samples import noise
from tests.service.web.browser import alpha_box, drawn_ids, expect_model, node, open_tree, press

PRINTED_STARTS = """async (steps) => {
    const {Sequence} = await import("./static/tree/sequence.js");
    const sequence = new Sequence(steps);
    return sequence.steps.map(step => String(sequence.start(step)));
}"""
CALLS = """async (calls) => {
    const format = await import("./static/common/format.js");
    return calls.map(([name, ...values]) => { try { return format[name](...values) } catch { return null } });
}"""


def type_alpha(page, text):
    alpha_box(page).fill(text)
    page.keyboard.press("Enter")


def test_numbers_are_written_and_read_as_people_do(page, site):
    cases = [
        (["number", 40.731234, 0.03], "40.73123"),
        (["number", 6447123456], "6,447,123,456"),
        (["number", 0.000012344], "1.234e-5"),
        (["percent", 6 / 20_000], "0.030%"),
        (["percent", 1 - 6 / 20_000], "99.970%"),
        (["percent", 0], "0%"),
        *((["readNumber", text], value) for text, value in [("0,5", 0.5), ("6,447,000", 6447000), (" 2e-3", 0.002)]),
        *((["readNumber", text], None) for text in ("1,234", "", "1.2.3", "0x10", "1e999")),
    ]
    page.goto(site.url)
    assert page.evaluate(CALLS, [call for call, _ in cases]) == [value for _, value in cases]


@pytest.mark.parametrize("scale", [1e-5, 1e6])
def test_every_printed_alpha_gives_its_step(page, site, scale):
    random = np.random.default_rng(0)
    tree = site.api.grow({"x": random.random(400).tolist(), "y": (scale * random.random(400)).tolist()}, folds=0)
    steps = ok(site.api.get(f"/v1/trees/{tree['id']}/sequence?limit=1000"))["items"]
    open_tree(page, site, tree)
    starts, alphas = page.evaluate(PRINTED_STARTS, steps), [step["alpha"] for step in steps]
    assert (np.searchsorted(alphas, [float(start.replace(",", "")) for start in starts], "right") - 1).tolist() == list(
        range(len(steps))
    )
    type_alpha(page, starts[-3])
    expect(page.locator(".range")).to_have_text(f"{starts[-3]} ≤ α < {starts[-2]}")
    expect(page.locator(".next-cut")).to_contain_text(starts[-2])
    press(page, "Prune more")
    expect_model(page, steps[-2]["model_id"])
    assert alpha_box(page).evaluate("box => box.scrollWidth <= box.clientWidth")


def test_what_is_no_alpha_is_refused_and_pruning_less_never_prunes_more(page, site, penguins):
    open_tree(page, site, penguins)
    for text, complaint in [("-1", "negative"), ("some", "must be a number")]:
        type_alpha(page, text)
        expect(page.get_by_role("alert")).to_contain_text(complaint)
    type_alpha(page, "0,5")
    expect(page).to_have_url(re.compile(r"alpha=0\.5$"))
    press(page, "Grown")
    page.keyboard.press("ArrowLeft")
    expect(page.get_by_role("button", name="Prune less")).to_be_disabled()
    expect_model(page, f"{penguins['id']}.grown")


def test_a_finger_scrolls_from_the_curve_and_drags_along_it(page, site, penguins):
    def swipe(across, down):
        box = page.get_by_role("slider").bounding_box()
        x, y = box["x"] + 250, box["y"] + 150
        for kind, share in [("touchStart", 0), *(("touchMove", i / 5) for i in range(1, 6))]:
            point = {"x": x + share * across, "y": y + share * down}
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    page.set_viewport_size({"width": 390, "height": 800})
    touch = page.context.new_cdp_session(page)
    touch.send("Emulation.setTouchEmulationEnabled", {"enabled": True})
    open_tree(page, site, penguins)
    before = alpha_box(page).input_value()
    swipe(4, -80)
    page.wait_for_function("scrollY > 0")
    assert alpha_box(page).input_value() == before
    swipe(80, 4)
    expect(alpha_box(page)).not_to_have_value(before)


def test_a_rule_is_merged_and_all_of_it_can_be_read(page, site):
    rows = [{"shop": f"shop {i % 30}", "x": i // 30, "y": i % 2 + 2 * (3 < i // 30 < 8)} for i in range(360)]
    tree = site.api.grow(rows, task="classification", folds=0)
    leaf = ok(site.api.get(f"/v1/models/{tree['model']['id']}"))["nodes"][-1]
    open_tree(page, site, tree, f"node={leaf['id']}")
    rule = page.get_by_role("list", name="Conditions on the way")
    expect(rule.get_by_role("listitem")).to_have_count(2)
    rule.get_by_role("button", name="and 7 more").press("Enter")
    assert (leaf["depth"], len(re.findall(r"shop \d", rule.inner_text()))) == (3, 15)


def test_a_node_that_goes_with_its_ancestor_says_so(page, site, penguins):
    nodes = ok(site.api.get(f"/v1/models/{penguins['id']}.0"))["nodes"]
    alphas = {each["id"]: each["collapse_alpha"] for each in nodes}
    taken = next(each for each in nodes[1:] if each["collapse_alpha"] == alphas[each["parent"]])
    open_tree(page, site, penguins, "alpha=0")
    page.get_by_label("Go to node").fill(str(taken["id"]))
    page.keyboard.press("Enter")
    expect(page.get_by_role("tabpanel")).to_contain_text(f"when node {taken['parent']} above it becomes one")


def test_what_failed_while_the_network_was_away_is_tried_again(page, site, penguins):
    open_tree(page, site, penguins)
    expect(page.get_by_text("chosen")).to_be_visible()
    page.context.set_offline(True)
    page.keyboard.press("ArrowRight")
    expect(page.locator(".canvas.stale")).to_be_visible()
    page.context.set_offline(False)
    node(page, 1).click()
    expect_model(page, f"{penguins['id']}.{penguins['model']['step'] + 1}")
    expect(page.get_by_role("alert")).to_have_count(0)

    for target, text in [(node(page, 2), "Node 2"), (page.get_by_role("tab", name="Compare"), "Pessimistic")]:
        page.context.set_offline(True)
        target.click()
        expect(page.get_by_role("tabpanel").get_by_role("alert").first).to_contain_text("did not answer")
        page.context.set_offline(False)
        target.click()
        expect(page.get_by_role("tabpanel")).to_contain_text(text)


def test_a_bad_link_says_so_and_a_rows_path_is_lit_down_to_its_leaf(page, site):
    tree = site.api.grow(noise(1000), folds=0)
    row = ok(site.api.get(f"/v1/datasets/{tree['dataset_id']}/rows?limit=1"))["items"][0]
    leaf = site.api.predict(tree["model"]["id"], [row], explain=True)["explanations"][0]["leaf"]
    open_tree(page, site, tree, "root=99999&tab=row")
    expect(page.locator("main > .note")).to_contain_text("99999")
    expect(page.locator(".leaf.on-trail")).to_be_in_viewport()
    assert drawn_ids(page, ".leaf.on-trail") == {leaf}


def test_the_servers_advice_names_the_pages_controls(page, site):
    api, n = site.api, 200
    table = {
        "patient_id": [i // 4 for i in range(n)],
        "x": [i % 7 for i in range(n)],
        "y": ["NA", "EU", "AS", "AF"] * 50,
    }
    plan = api.grow(table, folds=2)
    problems = api.submit(table, task="regression"), api.post("/v1/datasets", content=b"a,b\n1,2\n3,4\n5,6,7\n8,9\n")
    page.goto(site.url)
    said = page.evaluate(
        """async ([reason, ...messages]) => {
            await (await import("./static/table/settings.js")).describeSettings();
            const {inWords, reasonInWords} = await import("./static/common/problems.js");
            return [reasonInWords(reason), ...messages.map(inWords)];
        }""",
        [plan["ignored"][0]["reason"], plan["warnings"][0], *(each.json()["cause"] for each in problems), "'set task'"],
    )
    assert said[0] in plan["ignored"][0]["reason"]
    assert not re.search("group_column|features|independent", said[0])
    assert "list it in “Missing markers”" in said[1]
    assert "Set “Predict it as” to" in said[2]
    assert "set “Delimiter” or “Header row”" in said[3]
    assert said[4] == "'set task'"
