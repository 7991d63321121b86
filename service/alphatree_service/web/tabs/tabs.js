// The tabs beside the tree.

import { button, h, withoutFocus } from "../common/dom.js";
import { onDrop } from "../common/files.js";
import { compareTab } from "./compare.js";
import { nodeTab } from "./node.js";
import { predictTab } from "./predict.js";
import { rowTab } from "./row.js";
import { scoreTab } from "./score.js";
import { useTab } from "./use.js";

const TABS = [
  ["node", "Node", nodeTab],
  ["row", "Try a row", rowTab],
  ["methods", "Compare", compareTab],
  ["score", "Score", scoreTab],
  ["predict", "Predict", predictTab],
  ["use", "Use", useTab],
];

/** A tab is given the state, and a function by which it can say that it takes dropped files. */
export function tabs(state) {
  const offered = TABS.filter(([tab]) => state.tree || tab !== "methods");
  if (!offered.some(([tab]) => tab === state.tab)) state.tab = offered[0][0];
  const takers = new Map();
  const heads = offered.map(([tab, label]) =>
    button(label, () => state.set({ tab }), { role: "tab", id: `tab-${tab}`, "aria-controls": `panel-${tab}` }),
  );
  const panels = offered.map(([tab, , content]) =>
    h(
      "div.stack",
      { role: "tabpanel", id: `panel-${tab}`, "aria-labelledby": `tab-${tab}` },
      content(state, (take) => takers.set(tab, take)),
    ),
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
    offered.forEach(([tab], i) => {
      const isOpen = tab === state.tab;
      Object.assign(heads[i], { ariaSelected: String(isOpen), tabIndex: isOpen ? 0 : -1 });
      panels[i].hidden = !isOpen;
    });
  });

  const element = h(
    "aside.card.tabs",
    h("div", { role: "tablist", onkeydown, onmousedown: withoutFocus }, heads),
    panels,
  );
  onDrop(async (file) => {
    if (!takers.has(state.tab)) state.set({ tab: "predict" });
    await takers.get(state.tab)(file);
    element.scrollIntoView({ block: "nearest" });
  }, state.signal);
  return element;
}
