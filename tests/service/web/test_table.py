"""A table's view: its columns, and the form that grows a tree."""

from playwright.sync_api import expect

from tests.servers import ok
from tests.service.samples import FRUIT
from tests.service.web.browser import choose, drop, open_table, press, shown_tree


def test_the_form_is_sent_as_filled_in_and_is_there_on_every_way_back(page, site):
    dataset = site.api.upload([{"id": i, "shelf": i % 3, "w": 1 + i % 2, **row} for i, row in enumerate(FRUIT)])
    open_table(page, site, dataset)
    page.get_by_role("radio", name="C4.5").check()
    for name in ("colour", "w"):
        page.get_by_label(f"Use {name}").uncheck()
    choose(page, "Type of shelf", "category")
    page.get_by_text("More settings").click()
    choose(page, "Row weights", "w")
    page.get_by_label("Folds", exact=True).fill("0")
    page.get_by_label("Least gain").fill("0,05")
    page.get_by_label("Cost of calling").first.fill("2,5")
    page.get_by_label("Weight of").last.fill("3")
    press(page, "Grow the tree")
    first, *others = (tree := shown_tree(page, site.api))["model"]["classes"]
    assert tree["request"]["loss_matrix"] == {first: {others[0]: 2.5}}
    assert tree["request"]["class_weights"] == {others[-1]: 3}
    expected = {"algorithm": "c45", "features": ["shelf", "size"], "categorical": ["shelf"], "folds": 0, "weight": "w"}
    assert (expected | {"min_gain": 0.05}).items() <= tree["params"].items()
    expect(page.get_by_text("2 columns left out")).to_be_visible()

    for way_back in (page.go_back, page.get_by_role("link", name="Unnamed table").click):
        way_back()
        expect(page.get_by_label("Use colour")).not_to_be_checked()
        expect(page.get_by_label("Folds", exact=True)).to_have_value("0")
        page.go_forward()
    choose(page, "Target", "colour")
    press(page, "Grow the tree")
    assert shown_tree(page, site.api)["features"] == ["shelf", "size", "y"]


def test_it_says_beforehand_what_it_passes_over_and_a_tick_is_honoured(page, site):
    rows = [{"customer_id": i // 3, "city": f"city {i % 60}", "x": i % 7, "y": "ab"[i % 2]} for i in range(180)]
    open_table(page, site, site.api.upload(rows), "folds=2")
    expect(page.get_by_role("rowheader", name="city")).to_contain_text("Left out (sparse text")
    expect(page.get_by_role("rowheader", name="customer_id")).to_contain_text("Sets the folds: an identifier")
    page.get_by_label("Use city").check()
    page.get_by_role("radio", name="Most accurate").check()
    page.get_by_label("Most leaves").fill("4")
    press(page, "Grow the tree")
    expected = {"features": ["city", "x"], "group_column": "customer_id", "algorithm": "distilled", "max_leaves": 4}
    assert expected.items() <= shown_tree(page, site.api)["params"].items()


def test_a_refusal_offers_its_control_even_if_that_is_folded_away(page, site):
    open_table(page, site, site.api.upload({"x": [*range(9)], "grade": [1, 2, 3] * 3}))
    press(page, "They are amounts")
    page.get_by_text("More settings").click()
    page.get_by_label("Fewest rows to split").fill("1")
    page.get_by_text("More settings").click()
    press(page, "Grow the tree")
    expect(page.get_by_role("alert")).not_to_contain_text("min_samples_split")
    press(page, "Change “Fewest rows to split”")
    expect(page.get_by_label("Fewest rows to split")).to_be_focused()
    page.get_by_label("Fewest rows to split").fill("2")
    press(page, "Grow the tree")
    assert shown_tree(page, site.api)["classes"] is None


def test_types_and_missing_markers_change_in_place(page, site):
    before = ok(site.api.get("/v1/datasets"))["total"]
    page.goto(site.url)
    expect(page.get_by_text("Drop a table here")).to_be_visible()
    drop(page, "zip,age,other,y\n75001,30,1,a\n75002,-999,2,b\n75003,41,3,a\n")
    page.get_by_label("Use other").uncheck()
    choose(page, "Type of age", "date")
    expect(page.get_by_role("alert")).to_contain_text("must hold dates")
    expect(page.get_by_label("Type of age")).to_have_value("number")
    choose(page, "Type of zip", "text")
    expect(page.get_by_text("Reading options (1 set)")).to_be_visible()
    page.get_by_label("Missing markers to add").fill("-999")
    press(page, "Apply")
    expect(page.get_by_role("region", name="Rows")).to_contain_text("75002missing")
    expect(page.get_by_label("Use other")).not_to_be_checked()
    datasets = ok(site.api.get("/v1/datasets"))
    assert (datasets["total"], datasets["items"][0]["columns"][0]["type"]) == (before + 2, "text")
    page.go_back()
    expect(page.get_by_role("region", name="Rows")).to_contain_text("-999")
    expect(page.get_by_label("Type of zip")).to_have_value("number")


def test_one_who_leaves_while_a_tree_is_asked_for_is_not_pulled_back(page, site):
    open_table(page, site, site.api.upload(FRUIT))
    held = []
    page.route("**/v1/trees?wait=0", lambda route: held.append(route))
    with page.expect_request("**/v1/trees?wait=0"):
        page.get_by_role("button", name="Grow the tree").click()
    page.get_by_role("link", name="Tables and trees").click()
    expect(page.get_by_text("Drop a table here")).to_be_visible()
    with page.expect_response("**/v1/trees?wait=0") as answer:
        held[0].continue_()
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.locator(f"a[href$={answer.value.json()['id']}]")).to_be_visible()
    assert page.url.endswith("#/")
