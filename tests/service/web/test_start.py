"""From a file to a grown tree."""

import re

from playwright.sync_api import expect

from tests.servers import ok
from tests.service.samples import FRUIT, submit_long_job
from tests.service.web.browser import expect_model, open_tree

DROP = """text => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], "dropped.csv"));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""


def shown_tree(page, api):
    expect(page.locator(".canvas svg")).to_be_visible()
    return ok(api.get("/v1/trees/" + re.search(r"tree_\w+", page.url)[0]))


def tab_to(page, control):
    expect(control).to_be_visible()
    for _ in range(40):
        page.keyboard.press("Tab")
        if control.evaluate("control => control === document.activeElement"):
            return
    raise AssertionError(f"The Tab key does not reach {control}.")


def test_the_example_becomes_a_tree_by_keyboard_alone(page, site):
    page.goto(site.url)
    for label in ("Use the penguins", "Grow the tree"):
        tab_to(page, page.get_by_role("button", name=label))
        page.keyboard.press("Enter")
    tree = shown_tree(page, site.api)
    assert tree["params"]["target"] == "species"
    expect_model(page, tree["model"]["id"])
    tab_to(page, page.get_by_role("slider"))
    page.keyboard.press("Home")
    expect_model(page, f"{tree['id']}.0")
    tab_to(page, page.get_by_role("treeitem", selected=True))
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("heading", name="Node 2")).to_be_visible()
    tab_to(page, page.get_by_role("tab", name="Node"))
    page.keyboard.press("ArrowLeft")
    expect(page.get_by_label("The curl call")).to_contain_text(f"{tree['id']}.0/predict")


def test_the_form_is_sent_as_filled_in_and_is_there_on_the_way_back(page, site):
    dataset = site.api.upload([{"id": i, "shelf": i % 3, **row} for i, row in enumerate(FRUIT)])
    page.goto(f"{site.url}/#/datasets/{dataset['id']}")
    page.get_by_role("combobox", name="Algorithm").select_option("c45")
    page.get_by_label("Use colour").uncheck()
    page.get_by_label("Treat shelf as").select_option("category")
    page.get_by_text("More settings").click()
    page.get_by_label("Folds").fill("0")
    page.get_by_role("button", name="Grow the tree").click()
    expected = {"algorithm": "c45", "features": ["shelf", "size"], "categorical": ["shelf"], "folds": 0}
    assert expected.items() <= shown_tree(page, site.api)["params"].items()
    expect(page.get_by_text("1 column left out")).to_be_visible()
    page.go_back()
    expect(page.get_by_label("Use colour")).not_to_be_checked()
    expect(page.get_by_label("Folds")).to_have_value("0")


def test_refusals_say_what_to_change_and_the_page_can_change_it(page, site):
    page.goto(site.url)
    expect(page.get_by_text("Drop a table here")).to_be_visible()
    page.evaluate(DROP, "day,grade\n" + "".join(f"0{i}/02/2024,{i % 3}\n" for i in range(1, 10)))
    expect(page.get_by_role("alert")).to_contain_text("date_order")
    page.get_by_label("date_order").select_option("dmy")
    page.get_by_role("button", name="Read the file again").click()
    expect(page.get_by_role("row", name="day")).to_contain_text("2024-02-03")
    page.get_by_role("button", name="Grow the tree").click()
    expect(page.get_by_role("alert")).to_contain_text("classes or amounts")
    page.get_by_role("combobox", name="Task").select_option("regression")
    page.get_by_role("button", name="Grow the tree").click()
    assert shown_tree(page, site.api)["classes"] is None


def test_a_growing_tree_shows_progress_and_can_be_cancelled(page, site):
    tree = submit_long_job(site.api)
    try:
        page.goto(f"{site.url}/#/trees/{tree['id']}")
        expect(page.get_by_role("progressbar")).to_be_visible()
        page.get_by_role("button", name="Cancel").click()
        expect(page.get_by_role("heading", name="The tree was cancelled")).to_be_visible()
        assert site.api.tree(tree)["status"] == "cancelled"
    finally:
        site.api.delete(f"/v1/trees/{tree['id']}")


def test_earlier_trees_are_listed_and_can_be_deleted(page, site):
    tree = site.api.grow([{**row, "verdict": row["y"]} for row in FRUIT], "verdict")
    page.goto(site.url)
    page.get_by_role("link", name="verdict").click()
    expect_model(page, tree["model"]["id"])
    page.go_back()
    page.get_by_role("button", name="Delete verdict").click()
    expect(page.get_by_role("link", name="verdict")).to_have_count(0)
    page.go_forward()
    expect(page.get_by_role("alert")).to_contain_text(tree["id"])


def test_a_tree_can_be_explored_after_its_table_is_deleted(page, site):
    tree = site.api.grow(FRUIT)
    ok(site.api.delete(f"/v1/datasets/{tree['dataset_id']}"))
    open_tree(page, site, tree, "tab=row")
    page.get_by_role("combobox", name="colour").fill("red")
    page.get_by_role("combobox", name="size").fill("9")
    expect(page.get_by_role("tabpanel").get_by_role("definition")).to_have_text("keep")


def test_a_key_is_asked_for_once_and_is_never_shown(page, start_server):
    server = start_server(api_keys="full-secret", predict_keys="lesser-secret")
    tree = server.api.grow(FRUIT)
    page.goto(f"{server.url}/#/trees/{tree['id']}?tab=use")
    for key, complaint in [("wrong", "not one of"), ("lesser-secret", "only predict")]:
        page.get_by_label("Key", exact=True).fill(key)
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog")).to_contain_text(complaint)
    page.get_by_label("Key", exact=True).fill("full-secret")
    page.keyboard.press("Enter")
    expect_model(page, tree["model"]["id"])
    page.reload()
    expect(page.get_by_label("The curl call")).to_contain_text("Bearer $ALPHATREE_KEY")
    assert "full-secret" not in page.content() + page.url
    with page.expect_download():
        page.get_by_role("button", name="Download").click()
    page.get_by_role("button", name="Forget key").click()
    expect(page.get_by_role("dialog")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.get_by_role("alert")).to_contain_text("needs a key")
    server.stop()
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_role("alert")).to_contain_text("did not answer")
