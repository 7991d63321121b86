// Show the view that the URL names. A view is given a signal that aborts when the user leaves it.

import { currentAddress } from "./common/address.js";
import { button, fill, h } from "./common/dom.js";
import { problemBox } from "./common/problems.js";
import { aliasView } from "./home/alias.js";
import { homeView } from "./home/home.js";
import { tableView } from "./table/table.js";
import { modelView, treeView } from "./tree/tree.js";

const VIEWS = new Map([
  ["", homeView],
  ["datasets", tableView],
  ["trees", treeView],
  ["models", modelView],
  ["aliases", aliasView],
]);
const main = document.querySelector("main");
let leaving = new AbortController();

async function route() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;

  function show(title, ...content) {
    if (signal.aborted) return;
    document.title = title ? `${title} · alphatree` : "alphatree";
    fill(main, content);
    Object.assign(main, { ariaBusy: null, inert: false });
    main.focus({ preventScroll: true });
    scrollTo(0, 0);
  }

  Object.assign(main, { ariaBusy: "true", inert: true });
  try {
    const { kind, id, query } = currentAddress();
    if (!VIEWS.has(kind)) throw new Error("There is no such page.");
    await VIEWS.get(kind)({ id, query, signal, show });
  } catch (error) {
    const actions = h("div.row", button("Try again", route), h("a", { href: "#/" }, "Tables and trees"));
    show("Error", h("section.card.notice.stack", h("h1", "This cannot be shown"), problemBox().show(error), actions));
  }
}

addEventListener("hashchange", route);
// By default a browser opens a dropped file in place of the page.
for (const name of ["dragover", "drop"]) {
  addEventListener(name, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}
route();
