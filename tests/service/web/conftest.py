import shutil

import pytest
from playwright.sync_api import expect

from alphatree_service.api.routes.page import WEB
from tests.service.web.browser import chromium, chromium_path

PATIENCE_MS = 30_000


@pytest.fixture(scope="package")
def browser():
    if chromium_path() is None:
        pytest.skip("Chromium is not installed: no chromium was found on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    # The same engine without the browser's windows, which cost more than the page does.
    with chromium(shutil.which("chromium-headless-shell")) as running:
        yield running


@pytest.fixture
def page(browser):
    """A new tab. A script error, a dialog that nobody expected or a request to another host fails the test."""
    faults = []

    def check_host(request):
        if not request.url.startswith(("http://127.0.0.1:", "blob:")):
            faults.append(request.url)

    with browser.new_context(viewport={"width": 1440, "height": 900}, reduced_motion="reduce") as context:
        tab = context.new_page()
        tab.on("pageerror", faults.append)
        tab.on(
            "dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else faults.append(dialog.dismiss())
        )
        tab.on("request", check_host)
        yield tab
    assert not faults


@pytest.fixture(scope="package")
def site(browser, request):
    """The shared server, started only if there is a browser."""
    return request.getfixturevalue("sqlite_server")


@pytest.fixture(scope="package")
def penguins(site):
    dataset = site.api.upload((WEB / "penguins.csv").read_bytes(), name="penguins.csv", missing="NA")
    return site.api.grow(dataset["id"], "species")
