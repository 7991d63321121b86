"""A real Chromium, and what the page's tests and its benchmark both do with it."""

import re
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.servers import ok

DROP = """([name, bytes]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""


def chromium_path():
    return shutil.which("chromium") or shutil.which("chromium-browser")


@contextmanager
def chromium(program=None):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program or chromium_path())


def open_tree(page, server, tree, query=""):
    page.goto(f"{server.url}/#/trees/{tree['id']}?{query}")
    expect(page.locator(".canvas svg")).to_be_visible()
    expect(page.locator(".slider svg")).to_be_visible()


def expect_model(page, model_id):
    expect(page.locator(".canvas")).to_have_attribute("data-model", model_id)


def alpha_box(page):
    return page.get_by_label("Value of α")


def press(page, label):
    page.get_by_role("button", name=label).click()


def choose(page, label, value):
    page.get_by_role("combobox", name=label, exact=True).select_option(value)


def download(page, label):
    page.wait_for_timeout(110)  # Chromium drops a page's downloads past ten in one second.
    with page.expect_download() as event:
        press(page, label)
    return event.value


def drop(page, text, name="dropped.csv"):
    page.evaluate(DROP, [name, list(text.encode())])


def open_table(page, server, dataset, query=""):
    page.goto(f"{server.url}/#/datasets/{dataset['id']}?{query}")
    expect(page.get_by_role("button", name="Grow the tree")).to_be_visible()


def shown_tree(page, api):
    expect(page.locator(".canvas svg")).to_be_visible()
    return ok(api.get("/v1/trees/" + re.search(r"tree_\w+", page.url)[0]))


def node(page, node_id):
    return page.locator(f'.node[data-node="{node_id}"]')


def drawn_ids(page, selector=".node"):
    return set(page.locator(selector).evaluate_all("parts => parts.map(part => +part.dataset.node)"))
