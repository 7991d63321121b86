"""Trying a row, comparing methods, and taking a model away."""

import json
import re
import shutil
import subprocess

import numpy as np
import pytest
from playwright.sync_api import expect

from alphatree_service.api.routes.page import WEB
from tests.servers import ok
from tests.service.samples import FRUIT
from tests.service.web.browser import download, drawn_ids, drop, expect_model, node, open_tree, press


def test_a_typed_row_lights_up_its_path(page, site, penguins):
    row = {"flipper_length_mm": 220, "island": "Biscoe", "bill_length_mm": 50, "bill_depth_mm": None}
    model_id = penguins["model"]["id"]
    explanation = site.api.predict(model_id, [row], explain=True)["explanations"][0]
    path = ok(site.api.get(f"/v1/models/{model_id}/nodes/{explanation['leaf']}/path"))["items"]
    open_tree(page, site, penguins, "tab=row")
    panel = page.get_by_role("tabpanel")
    for name, value in row.items():
        panel.get_by_label(name).fill(str(value or ""))
    expect(panel).to_contain_text(explanation["rule"])
    expect(panel.get_by_role("definition")).to_have_text("Gentoo")
    assert drawn_ids(page, ".node.on-trail") == {each["id"] for each in path}
    panel.get_by_label("flipper_length_mm").fill("long")
    expect(panel.get_by_role("alert")).to_contain_text("'long'")
    expect(page.locator(".on-trail")).to_have_count(0)


def test_other_methods_are_scored_and_drawn(page, site, penguins):
    def prune(**fields):
        return ok(site.api.post(f"/v1/trees/{penguins['id']}/prune", json=fields))

    open_tree(page, site, penguins, "tab=methods")
    model = prune(method="pessimistic")
    scores = ok(site.api.post(f"/v1/models/{model['id']}/evaluate", json={"dataset_id": penguins["dataset_id"]}))
    cells = page.get_by_role("row", name="Pessimistic").get_by_role("cell")
    expect(cells).to_have_text([str(model["n_leaves"]), f"{1 - scores['accuracy']:.1%}"])
    header, *lines = (WEB / "penguins.csv").read_text().splitlines()
    drop(page, "\n".join([header, *lines[::70], *(line.replace("Adelie", "") for line in lines[:9])]))
    expect(page.get_by_role("tabpanel")).to_contain_text("is from 5 rows")
    page.set_viewport_size({"width": 1280, "height": 900})
    page.reload()
    expect(page.get_by_role("tabpanel").locator(".note")).to_contain_text("9 row")
    for heading in ("Validation error", "Training error"):
        expect(page.get_by_role("columnheader", name=heading)).to_be_in_viewport(ratio=1)
    press(page, "Reduced-error")
    model = prune(method="reduced_error", validation_dataset_id=page.get_by_label("Validation table").input_value())
    expect_model(page, model["id"])
    expect(node(page, model["nodes"][-1]["id"])).to_be_visible()


@pytest.mark.parametrize("rare", ["early", "late"])
def test_the_threshold_slider_tells_what_the_adjusted_model_then_does(page, site, rare):
    def rows(seed):
        random = np.random.default_rng(seed)
        return [{"x": x, "y": rare if random.random() < x * x else "fine"} for x in random.random(500).tolist()]

    tree, test = site.api.grow(rows(0), folds=0, max_depth=3), site.api.upload(rows(1))
    open_tree(page, site, tree, f"tab=score&test={test['id']}")
    expect_model(page, tree["model"]["id"])
    page.get_by_role("slider", name="Threshold").fill("2")
    promised = page.locator("dl", has_text="False alarms").locator("dd").all_inner_texts()
    press(page, "Decide at this threshold")
    expect(page).to_have_url(re.compile("model=model_"))
    page.reload()
    expect(page.locator(".readout")).to_contain_text(promised[0])
    model_id = re.search(r"model_\w+", page.url)[0]
    scores = ok(site.api.post(f"/v1/models/{model_id}/evaluate", json={"dataset_id": test["id"]}))
    assert promised[0].startswith(rare)
    assert promised[2:4] == [f"{scores['per_class'][rare][name]:.1%}" for name in ("precision", "recall")]
    expect(page.get_by_role("row", name=re.compile(f"^{rare}"))).to_contain_text(str(scores["confusion"][rare][rare]))
    expect(page.locator(".chart circle")).to_have_count(len(scores["calibration"]))


def test_every_export_downloads_and_a_refusal_offers_its_remedy(page, site, penguins):
    open_tree(page, site, penguins, "tab=use")
    formats, files = page.get_by_role("combobox", name="Export"), {}
    for index in range(formats.get_by_role("option").count()):
        formats.select_option(index=index)
        file = download(page, "Download")
        files[re.sub(r"^tree_\w+?_\d+", "", file.suggested_filename)] = file.path().read_bytes()
    assert len(files) == formats.get_by_role("option").count()
    assert {".txt", "_mysql.sql", ".onnx", ".json", ".svg", ".dot"} < set(files)
    assert files[".py"] == site.api.get(f"/v1/models/{penguins['model']['id']}/export?format=python").content

    tree = site.api.grow(FRUIT, algorithm="c45")
    open_tree(page, site, tree, "tab=use")
    expect_model(page, tree["model"]["id"])
    formats.select_option(label="SQL for Postgres")
    page.get_by_label("Table to select from").fill("crates")
    page.get_by_label("Key column").fill("crate_id")
    press(page, "Download")
    expect(page.get_by_role("alert")).not_to_contain_text("missing=")
    query = download(page, "down the heaviest branch").path().read_text()
    assert '"crates"' in query
    assert '"crate_id"' in query


def test_an_alias_is_set_and_moved_only_with_consent(page, site, penguins):
    ok(site.api.put("/v1/aliases/from-the-page", json={"model_id": site.api.grow(FRUIT)["model"]["id"]}))
    open_tree(page, site, penguins, "tab=use")
    page.get_by_label("Alias").fill("from-the-page")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("would break")
    press(page, "Do it all the same")
    expect(page.get_by_role("link", name="from-the-page")).to_be_visible()
    expect(page.get_by_label("The curl call")).to_contain_text(f"/v1/models/{penguins['model']['id']}/predict")
    assert ok(site.api.get("/v1/aliases/from-the-page"))["model_id"] == penguins["model"]["id"]


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_copied_curl_call_runs_whatever_the_row_holds(page, site, tmp_path):
    name, level = "it's $(touch a)", "'; touch b; echo `touch c` \\"
    tree = site.api.grow({name: [level, "plain"] * 5, "y": ["odd", "even"] * 5})
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    open_tree(page, site, tree, "tab=use")
    expect(page.get_by_label("The curl call")).to_contain_text("curl")
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    call = page.evaluate("navigator.clipboard.readText()")
    output = subprocess.check_output(["sh", "-c", f"export no_proxy=127.0.0.1; {call}"], cwd=tmp_path)
    answer = json.loads(output)
    assert (answer["predictions"], answer["warnings"], list(tmp_path.iterdir())) == (["odd"], [], [])
