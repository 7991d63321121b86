"""A real Chromium, and what the page's tests and its benchmark both do with it."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright


def chromium_path():
    return shutil.which("chromium") or shutil.which("chromium-browser")


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path())


def open_tree(page, server, tree, query=""):
    page.goto(f"{server.url}/#/trees/{tree['id']}?{query}")
    expect(page.locator(".canvas svg")).to_be_visible()
    expect(page.locator(".slider svg")).to_be_visible()


def expect_model(page, model_id):
    expect(page.locator(".canvas")).to_have_attribute("data-model", model_id)


def node(page, node_id):
    return page.locator(f'.node[data-node="{node_id}"]')


def drawn_ids(page, selector=".node"):
    return set(page.locator(selector).evaluate_all("parts => parts.map(part => +part.dataset.node)"))
