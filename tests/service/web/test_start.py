"""The first view: from a file to a table, and the lists of what is stored."""

from playwright.sync_api import expect

from tests.servers import ok
from tests.service.samples import FRUIT, submit_long_job
from tests.service.web.browser import download, drop, expect_model, open_tree, press, shown_tree


def tab_to(page, control):
    expect(control).to_be_visible()
    for _ in range(60):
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


def test_a_files_options_settle_it_and_do_not_pass_to_the_next(page, site):
    page.goto(site.url)
    expect(page.get_by_text("Drop a table here")).to_be_visible()
    drop(page, "day,grade\n01/02/2024,a\n03/02/2024,b\n")
    expect(page.get_by_role("alert")).to_contain_text("two ways")
    expect(page.get_by_role("alert")).not_to_contain_text("date_order")
    page.get_by_label("Decimal mark").select_option(",")
    drop(page, "day,x,y\n01/02/2024,5.739,a\n03/02/2024,1.204,b\n")
    press(page, "Read the day first")
    expect(page.get_by_role("region", name="Rows")).to_contain_text("2024-02-015.739a")


def test_a_mended_file_is_asked_for_again(page, site, tmp_path):
    (file := tmp_path / "rows.csv").write_text("x,y\n1,a\n2,b\n3,a,too,many\n4,b\n")
    page.goto(site.url)
    page.locator("[type=file]").set_input_files(file)
    expect(page.get_by_role("alert")).to_contain_text("Line 4")
    file.write_text("x,y\n1,a\n2,b\n3,a\n4,b\n-9,b\n")
    page.get_by_label("Missing markers").fill("-9")
    with page.expect_file_chooser() as chooser:
        press(page, "Read the file again")
    chooser.value.set_files(file)
    expect(page.get_by_role("region", name="Rows")).to_contain_text("missingb")


def test_a_double_click_stores_the_example_once(page, site):
    before = ok(site.api.get("/v1/datasets"))["total"]
    page.goto(site.url)
    page.get_by_role("button", name="Use the penguins").dblclick()
    expect(page.get_by_role("button", name="Grow the tree")).to_be_visible()
    assert ok(site.api.get("/v1/datasets"))["total"] == before + 1


def test_a_growing_tree_can_be_cancelled_and_its_choices_are_kept(page, site):
    tree = submit_long_job(site.api)
    try:
        page.goto(f"{site.url}/#/trees/{tree['id']}")
        expect(page.get_by_role("progressbar")).to_be_visible()
        press(page, "Cancel")
        expect(page.get_by_role("heading", name="The tree was cancelled")).to_be_visible()
        assert site.api.tree(tree)["status"] == "cancelled"
        page.get_by_role("link", name="Back to the table").click()
        expect(page.get_by_label("Folds", exact=True)).to_have_value("1000")
    finally:
        site.api.delete(f"/v1/trees/{tree['id']}")


def test_an_alias_is_moved_back_and_deleted_so_that_its_tree_can_be(page, start_server):
    site = start_server()  # The lists show only the first few of what a shared server holds.
    old, new = (site.api.grow(FRUIT, name=name) for name in ("Monday's", "Tuesday's"))
    for tree in (old, new):
        ok(site.api.put("/v1/aliases/nightly", json={"model_id": tree["model"]["id"]}))
    page.set_viewport_size({"width": 390, "height": 600})
    page.goto(site.url)
    press(page, "Delete Tuesday's")
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
    page.get_by_role("link", name="Move or delete “nightly”").click()
    press(page, "Move back here")
    expect(page.locator("tbody tr")).to_contain_text(["Monday's", "Tuesday's", "Monday's"])
    page.go_back()
    press(page, "Delete Tuesday's")
    expect(page.get_by_role("alert")).not_to_contain_text("force")
    press(page, "Do it all the same")
    expect(page.get_by_role("link", name="Tuesday's")).to_have_count(0)
    press(page, "Delete nightly")
    expect(page.get_by_role("link", name="nightly")).to_have_count(0)
    press(page, "Delete Monday's")
    expect(page.get_by_role("link", name="Monday's")).to_have_count(0)


def test_an_imported_model_is_listed_and_predicts(page, site):
    exported = site.api.get(f"/v1/models/{site.api.grow(FRUIT)['model']['id']}/export?format=json").content
    model = ok(site.api.post("/v1/models", content=exported))
    page.goto(site.url)
    page.get_by_role("region", name="Kept models").get_by_role("link").first.click()
    expect_model(page, model["id"])
    drop(page, "size,colour\n9,red\n")
    assert "9,red,keep" in download(page, "Download predictions").path().read_text()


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
        press(page, "Download")
    page.get_by_role("button", name="Forget key").click()
    expect(page.get_by_role("dialog")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.get_by_role("alert")).to_contain_text("needs a key")
    server.stop()
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_role("alert")).to_contain_text("did not answer")
