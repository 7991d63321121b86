"""How soon the page redraws a 10,000-leaf tree when α moves: `python -m benchmarks.page`. It needs chromium.

Each time runs from the input event to the end of the first frame that holds the new tree.
With `--picture FILE`, it saves the README's screenshot instead.
"""

import argparse
import statistics
import tempfile

from playwright.sync_api import Page

from alphatree_service.api.routes.page import WEB
from tests.servers import Server
from tests.service.samples import noise
from tests.service.web.browser import chromium, open_tree

LEAVES = 10_000
MOVES = 60

# A message that is posted while a frame is prepared arrives once that frame has been painted.
STOPWATCH = """() => {
    let start;
    window.times = [];
    for (const name of ["keydown", "pointermove"]) addEventListener(name, event => start = event.timeStamp, true);
    new MutationObserver(() => requestAnimationFrame(() => {
        const {port1, port2} = new MessageChannel();
        port1.onmessage = () => times.push(performance.now() - start);
        port2.postMessage(null);
    })).observe(document.querySelector(".canvas"), {childList: true});
}"""


def time_moves(page: Page, by_mouse: bool) -> list[float]:
    """Milliseconds for each move that reaches another step, among the largest trees of the sequence."""
    slider = page.get_by_role("slider")
    box = slider.bounding_box()
    left, y = box["x"] + float(slider.locator("svg").get_attribute("data-left")), box["y"] + box["height"] / 2
    if by_mouse:
        page.mouse.move(left, y)
        page.mouse.down()
    page.wait_for_load_state("networkidle")
    page.evaluate(STOPWATCH)
    n_moves, x = 0, left
    while n_moves < MOVES:
        step = slider.get_attribute("aria-valuenow")
        if by_mouse:
            page.mouse.move(x := x + 5, y)
        else:
            page.keyboard.press("ArrowRight")
        n_moves += slider.get_attribute("aria-valuenow") != step
        page.wait_for_function("n => times.length >= n", arg=n_moves)
    page.mouse.up()
    return page.evaluate("times")


def measure(page: Page, server: Server) -> None:
    tree = server.api.grow(noise(LEAVES))
    print("| Input | View | Nodes drawn | Median (ms) | Slowest (ms) |\n|---|---|--:|--:|--:|")
    for view, query in (("fitted", "alpha=0"), ("expanded", "alpha=0&expanded")):
        for name, by_mouse in (("Arrow key", False), ("Drag", True)):
            page.goto("about:blank")
            open_tree(page, server, tree, query)
            n_nodes, times = page.locator(".node").count(), time_moves(page, by_mouse)
            print(f"| {name} | {view} | {n_nodes} | {statistics.median(times):.0f} | {max(times):.0f} |")


def take_picture(page: Page, server: Server, path: str) -> None:
    dataset = server.api.upload((WEB / "penguins.csv").read_bytes(), name="penguins.csv", missing="NA")
    open_tree(page, server, server.api.grow(dataset["id"], "species"), "node=1")
    page.get_by_text("chosen").wait_for()
    page.screenshot(path=path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--picture", metavar="FILE")
    picture = parser.parse_args().picture
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server, chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        if picture:
            take_picture(page, server, picture)
        else:
            measure(page, server)


if __name__ == "__main__":
    main()
