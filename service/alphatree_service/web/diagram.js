// The server's drawing of the shown model, made to answer clicks and keys. Large trees are drawn folded.

import { getDrawing, path } from "./api.js";
import { button, fill, h, onWidthChange, problemLine } from "./dom.js";
import { condition, count, leaves, number } from "./format.js";
import { withMotion } from "./motion.js";

const LEAF_WIDTH = 88;
const FEWEST_LEAVES = 4;
const UNFOLDED_LEAVES = 64;
const LEAST_SCALE = 0.72;
const MOST_HIDDEN_CUTS = 3;

export function diagram(state, signal) {
  const canvas = h("div.canvas", { onclick, onkeydown, onfocusin: ({ target }) => target.dataset.node && select(target) });
  const [crumbs, nextCut] = [h("nav.crumbs", { "aria-label": "Above this subtree" }), h("p.next-cut")];
  const unfold = button("Show more", () => state.set({ unfolded: !state.unfolded }));
  const problem = problemLine();
  /** What is on the canvas: its model, and its nodes' elements by id. */
  let drawn = null;

  const select = (element) => state.set({ node: +element.dataset.node });
  const open = (id) => state.set({ root: id, node: id });

  async function draw() {
    if (!canvas.clientWidth) return;
    const { model, unfolded } = state;
    const above = state.root ? await state.lineage(model, state.root) : [];
    if (above.at(-1)?.is_leaf) above.pop();
    const root = above.at(-1)?.id ?? 0;
    const room = unfolded ? UNFOLDED_LEAVES : Math.max(FEWEST_LEAVES, Math.floor(canvas.clientWidth / LEAF_WIDTH));
    const svg = await getDrawing(path`models/${model.id}/export`, { format: "svg", root, max_depth: model.n_leaves > room ? Math.floor(Math.log2(room)) : null });
    const nodes = new Map([...svg.querySelectorAll(".node")].map((node) => [+node.dataset.node, node]));
    const hadFocus = canvas.contains(document.activeElement);
    prepare(svg, nodes);
    withMotion(canvas, () => {
      fill(canvas, svg);
      const [top, frame] = [nodes.get(root).getBoundingClientRect(), canvas.getBoundingClientRect()];
      canvas.scrollLeft += top.x + top.width / 2 - (frame.x + frame.width / 2);
      return svg;
    });
    drawn = { model, svg, nodes, hadFocus };
    canvas.dataset.model = model.id;
    unfold.hidden = !unfolded && !svg.querySelector("[data-folded]");
    unfold.textContent = unfolded ? "Show fewer" : "Show more";
    const crumb = (node) => button(node.condition ? condition(node.condition) : "Whole tree", () => open(node.id), { class: "link" });
    fill(crumbs, above.length > 1 && above.map(crumb));
    markSelection();
    markNextCut();
  }

  /** The element of a node or, if that is pruned or folded away, of its nearest ancestor that is drawn. */
  async function nearestDrawn({ model, nodes }, id) {
    return nodes.get(id) ?? nodes.get((await state.lineage(model, id)).findLast((node) => nodes.has(node.id))?.id);
  }

  const markSelection = state.watch(["node", "trail", "tab"], problem.guard(async () => {
    if (!drawn) return;
    const { svg, nodes } = drawn;
    const trail = new Set(state.tab === "row" ? state.trail : []);
    svg.classList.toggle("has-trail", trail.size > 0);
    for (const part of svg.querySelectorAll("[data-node]")) part.classList.toggle("on-trail", trail.has(+part.dataset.node));
    const selected = (await nearestDrawn(drawn, state.node)) ?? nodes.get(+svg.dataset.root);
    for (const node of nodes.values()) {
      node.ariaSelected = String(node === selected);
      node.tabIndex = node === selected ? 0 : -1;
    }
    svg.classList.toggle("shows-selection", state.tab === "node");
    if (drawn.hadFocus && svg === drawn.svg) {
      drawn.hadFocus = false;
      selected.focus({ preventScroll: true });
    }
  }));

  const markNextCut = state.watch([], problem.guard(async () => {
    if (!drawn) return;
    const shown = drawn;
    const { model, svg, nodes } = shown;
    const next = state.stepAfter(model);
    if (!next) return fill(nextCut);
    const cut = new Set(next.pruned_nodes);
    const doomed = new Set();
    for (const [id, node] of nodes) {
      node.classList.toggle("next", cut.has(id));
      const parent = +node.dataset.parent;
      if (cut.has(parent) || doomed.has(parent)) doomed.add(id);
    }
    for (const part of svg.querySelectorAll("[data-node]")) part.classList.toggle("doomed", doomed.has(+part.dataset.node));
    const hidden = next.pruned_nodes.filter((id) => !nodes.has(id));
    const reveal = problem.guard(async () => {
      const lineage = await state.lineage(model, hidden[0]);
      state.set({ root: (lineage.at(-2) ?? lineage[0]).id, node: hidden[0], tab: "node" });
    });
    const links = cut.size > 1 ? `${count(cut.size, "tied link")} go` : "The weakest link goes";
    const text = `${links} at α = ${number(next.alpha)}, leaving ${leaves(next.n_leaves)}. `;
    fill(nextCut, text, hidden.length === cut.size && button("Show it", reveal, { class: "link" }));
    for (const id of hidden.slice(0, MOST_HIDDEN_CUTS)) {
      if (drawn !== shown) return;
      const holder = await nearestDrawn(shown, id);
      if (holder?.dataset.folded) holder.classList.add("holds-next");
    }
  }));

  function onclick({ target }) {
    const part = target.closest("[data-node]");
    if (!part) return;
    state.set({ node: +part.dataset.node, tab: "node" });
    if (target.closest(".fold")) open(state.node);
  }

  // Up and down follow the branches, and left and right go along a level.
  function onkeydown(event) {
    const { target, key } = event;
    if (!target.dataset.node || event.altKey || event.ctrlKey || event.metaKey) return;
    const { node, parent, folded } = target.dataset;
    const all = [...drawn.nodes.values()];
    const beside = (offset) => all.filter((other) => other.ariaLevel === target.ariaLevel).find((_, i, level) => level[i - offset] === target);
    const climb = problem.guard(async () => open((await state.lineage(drawn.model, +node)).at(-2)?.id ?? 0));
    const action = {
      ArrowLeft: () => beside(-1)?.focus(),
      ArrowRight: () => beside(1)?.focus(),
      ArrowUp: () => (parent ? drawn.nodes.get(+parent).focus() : climb()),
      ArrowDown: () => (folded ? open(+node) : all.find((other) => other.dataset.parent === node)?.focus()),
      Enter: () => (folded ? open(+node) : state.set({ tab: "node" })),
    }[key];
    if (!action) return;
    event.preventDefault();
    action();
  }

  onWidthChange(canvas, state.watch(["model", "root", "unfolded"], problem.guard(draw)), signal);
  const toolbar = h("div.toolbar", nextCut, unfold);
  return h("section.card.diagram", { "aria-label": "The tree" }, toolbar, crumbs, problem, canvas);
}

/** Give a drawing its roles, and let it shrink to fit for as long as it stays legible. */
function prepare(svg, nodes) {
  const { width, height } = svg.viewBox.baseVal;
  svg.role = "tree";
  svg.style.cssText = `--width:${width}px;--ratio:${width / height};--least:${LEAST_SCALE}`;
  for (const part of svg.querySelectorAll(".edge, .legend")) part.ariaHidden = "true";
  for (const [id, node] of nodes) {
    const branch = svg.querySelector(`.edge[data-node="${id}"] title`)?.textContent;
    node.role = "treeitem";
    node.ariaLevel = +(nodes.get(+node.dataset.parent)?.ariaLevel ?? 0) + 1;
    node.ariaLabel = [branch, node.querySelector("title").textContent].filter(Boolean).join("\n");
    if (!node.classList.contains("leaf")) node.ariaExpanded = String(!node.dataset.folded);
  }
}
