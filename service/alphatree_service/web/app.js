// Show the view that the URL names. A view is given a signal that aborts when the user leaves it.

import { currentAddress } from "./address.js";
import { datasetView } from "./dataset.js";
import { button, fill, h } from "./dom.js";
import { homeView } from "./home.js";
import { treeView } from "./tree.js";

const VIEWS = new Map([
  ["", homeView],
  ["datasets", datasetView],
  ["trees", treeView],
]);
const main = document.querySelector("main");
let leaving = new AbortController();

async function route() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const { kind, id, query } = currentAddress();

  function show(title, ...content) {
    if (signal.aborted) return;
    document.title = title ? `${title} · alphatree` : "alphatree";
    fill(main, content);
    main.ariaBusy = null;
    main.focus({ preventScroll: true });
    scrollTo(0, 0);
  }

  main.ariaBusy = "true";
  try {
    if (!VIEWS.has(kind)) throw new Error("There is no such page.");
    await VIEWS.get(kind)({ id, query, signal, show });
  } catch (error) {
    const actions = h("div.row", button("Try again", route), h("a", { href: "#/" }, "Tables and trees"));
    const message = h("p.problem", { role: "alert" }, error.message);
    show("Error", h("section.card.notice.stack", h("h1", "This cannot be shown"), message, actions));
  }
}

addEventListener("hashchange", route);
// By default a browser opens a dropped file in place of the page.
for (const name of ["dragover", "drop"]) {
  addEventListener(name, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}
route();
