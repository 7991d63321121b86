// A tree's view: the error curve above the drawing, and tabs beside them.

import { link } from "./address.js";
import { curve } from "./curve.js";
import { diagram } from "./diagram.js";
import { button, h, withoutFocus } from "./dom.js";
import { ALGORITHMS, count, tableName } from "./format.js";
import { methodsTab } from "./methods.js";
import { nodeTab } from "./node.js";
import { finishedTree } from "./progress.js";
import { rowTab } from "./row.js";
import { TreeState } from "./state.js";
import { useTab } from "./use.js";

const TABS = [
  ["node", "Node", nodeTab],
  ["row", "Try a row", rowTab],
  ["methods", "Compare", methodsTab],
  ["use", "Use", useTab],
];

export async function treeView({ id, query, signal, show }) {
  const tree = await finishedTree(id, { signal, show });
  const { target, algorithm, task } = tree.params;
  const table = link("datasets", tree.dataset_id, { target, algorithm });
  if (tree.status !== "ready") {
    const title = tree.status === "failed" ? "The tree could not be grown" : "The tree was cancelled";
    const detail = tree.status === "failed" && h("p.problem", { role: "alert" }, tree.detail);
    return show(
      title,
      h("section.card.notice.stack", h("h1", title), detail, h("a", { href: table }, "Back to the table")),
    );
  }

  const state = await TreeState.load(tree, query);
  const name = tableName(state.dataset);
  const facts = [`${ALGORITHMS[algorithm]} ${task}`, count(tree.n_rows, "row"), count(tree.features.length, "feature")];
  const source = state.dataset ? h("a", { href: table }, name) : name;
  show(
    `${target} · ${name}`,
    h("header.title", h("h1", target), h("p.muted", source, ` · ${facts.join(" · ")}`), leftOut(tree)),
    tree.warnings.map((warning) => h("p.note", warning)),
    h("div.explorer", curve(state, signal), diagram(state, signal), tabs(state)),
  );
}

function leftOut({ ignored, n_rows_left_out: nRows }) {
  const amounts = [ignored.length && count(ignored.length, "column"), nRows && count(nRows, "row")].filter(Boolean);
  const reasons = ignored.map(({ column, reason }) => h("p", h("strong", column), ` · ${reason}`));
  if (nRows) reasons.push(h("p", h("strong", count(nRows, "row")), " · no target or no weight"));
  return amounts.length > 0 && h("details.left-out", h("summary", `${amounts.join(" and ")} left out`), reasons);
}

function tabs(state) {
  if (!TABS.some(([name]) => name === state.tab)) state.tab = TABS[0][0];
  const heads = TABS.map(([tab, label]) =>
    button(label, () => state.set({ tab }), { role: "tab", id: `tab-${tab}`, "aria-controls": `panel-${tab}` }),
  );
  const panels = TABS.map(([tab, , content]) =>
    h("div.stack", { role: "tabpanel", id: `panel-${tab}`, "aria-labelledby": `tab-${tab}` }, content(state)),
  );

  function onkeydown(event) {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!move || event.altKey) return;
    event.preventDefault();
    const head = heads.at((heads.indexOf(event.target) + move) % heads.length);
    head.focus();
    head.click();
  }

  state.watch(["tab"], () => {
    TABS.forEach(([tab], i) => {
      const isOpen = tab === state.tab;
      Object.assign(heads[i], { ariaSelected: String(isOpen), tabIndex: isOpen ? 0 : -1 });
      panels[i].hidden = !isOpen;
    });
  });
  return h("aside.card.tabs", h("div", { role: "tablist", onkeydown, onmousedown: withoutFocus }, heads), panels);
}
