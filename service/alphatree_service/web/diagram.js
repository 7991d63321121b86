// The server's drawing of the shown model, made to answer clicks and keys. Large trees are drawn folded.

import { getDrawing, path } from "./api.js";
import { markNextCut } from "./cut.js";
import { button, coalesced, fill, h, onWidthChange, problemLine, withoutFocus } from "./dom.js";
import { condition } from "./format.js";
import { withMotion } from "./motion.js";

const LEAST_SCALE = 0.72;
const EXPANDED_WIDTH = 4000;
const MOST_CRUMBS = 4;

export function diagram(state, signal) {
  const canvas = h("div.canvas", {
    onclick,
    onkeydown,
    onfocusin: ({ target }) => target.dataset.node && select(target),
  });
  const [crumbs, nextCut] = [h("nav.crumbs", { "aria-label": "Above this subtree" }), h("p.next-cut")];
  const expand = button("Expand", () => state.set({ expanded: !state.expanded }));
  const problem = problemLine();
  /** What is on the canvas: what was asked for, and its nodes' elements by id. */
  let drawn = null;

  const select = (element) => state.set({ node: +element.dataset.node });
  const open = (id) => state.set({ root: id, node: id });

  async function draw() {
    if (!canvas.clientWidth) return;
    const { model, expanded } = state;
    const above = state.root ? await state.lineage(model, state.root) : [];
    if (above.at(-1)?.is_leaf) above.pop();
    const root = above.at(-1)?.id ?? 0;
    const width = expanded ? EXPANDED_WIDTH : Math.max(Math.floor(canvas.clientWidth / LEAST_SCALE), 320);
    const svg = await getDrawing(path`models/${model.id}/export`, { format: "svg", root, width });
    const nodes = new Map([...svg.querySelectorAll(".node")].map((node) => [+node.dataset.node, node]));
    // As α moves, the top node stays where the user has scrolled it. Any other change centres it.
    const isSamePart = drawn?.root === root && drawn.width === width;
    const anchor = centre(isSamePart ? drawn.nodes.get(root) : canvas);
    // The element that has the keyboard's focus may be about to go. If so, the selected node takes it.
    const hadFocus = (isSamePart ? [canvas] : [canvas, crumbs, nextCut]).some((part) =>
      part.querySelector(":focus-visible"),
    );
    prepare(svg, nodes, expanded ? 1 : LEAST_SCALE);
    withMotion(canvas, () => {
      fill(canvas, svg);
      canvas.scrollBy(centre(nodes.get(root)) - anchor, isSamePart ? 0 : -canvas.scrollTop);
      return svg;
    });
    /** The element of a node or, if that is pruned or folded away, of its nearest ancestor that is drawn. */
    const nearest = async (id) =>
      nodes.get(id) ?? nodes.get((await state.lineage(model, id)).findLast((node) => nodes.has(node.id))?.id);
    drawn = { model, root, width, svg, nodes, nearest, hadFocus };
    canvas.dataset.model = model.id;
    expand.textContent = expanded ? "Fit to view" : "Expand";
    const crumb = (node) =>
      button(node.condition ? condition(node.condition) : "Whole tree", () => open(node.id), { class: "link" });
    const near = above.slice(1).slice(-MOST_CRUMBS);
    fill(
      crumbs,
      near.length > 0 && [crumb(above[0]), near.length < above.length - 1 && h("span.muted", "…"), near.map(crumb)],
    );
    markSelection();
    markCut();
  }

  const markSelection = state.watch(
    ["node", "trail", "tab"],
    problem.guard(async () => {
      if (!drawn) return;
      const { root, svg, nodes } = drawn;
      const trail = new Set(state.tab === "row" ? state.trail : []);
      svg.classList.toggle("has-trail", trail.size > 0);
      for (const part of svg.querySelectorAll("[data-node]"))
        part.classList.toggle("on-trail", trail.has(+part.dataset.node));
      const selected = (await drawn.nearest(state.node)) ?? nodes.get(root);
      for (const node of nodes.values()) {
        node.ariaSelected = String(node === selected);
        node.tabIndex = node === selected ? 0 : -1;
      }
      svg.classList.toggle("shows-selection", state.tab === "node");
      if (drawn.hadFocus && svg === drawn.svg) {
        drawn.hadFocus = false;
        selected.focus({ preventScroll: true });
      }
    }),
  );

  const reveal = problem.guard(async (id) => {
    const parent = (await state.lineage(drawn.model, id)).at(-2);
    state.set({ root: parent?.id ?? 0, node: id, tab: "node" });
  });
  const markCut = coalesced(problem.guard(() => markNextCut(state, drawn, nextCut, reveal)));

  function onclick({ target }) {
    const part = target.closest("[data-node]");
    if (!part) return;
    if (target.closest(".fold")) open(+part.dataset.node);
    else state.set({ node: +part.dataset.node, tab: "node" });
  }

  // Up and down follow the branches, and left and right go along a level.
  function onkeydown(event) {
    const { target, key } = event;
    if (!target.dataset.node || event.altKey || event.ctrlKey || event.metaKey) return;
    const { node, parent, folded } = target.dataset;
    const all = [...drawn.nodes.values()];
    const beside = (offset) =>
      all.filter((other) => other.ariaLevel === target.ariaLevel).find((_, i, level) => level[i - offset] === target);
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

  onWidthChange(canvas, state.watch(["model", "root", "expanded"], problem.guard(draw)), signal);
  const toolbar = h("div.toolbar", nextCut, expand);
  return h("section.card.diagram", { "aria-label": "The tree" }, toolbar, crumbs, problem, canvas);
}

function centre(element) {
  const { x, width } = element.getBoundingClientRect();
  return x + width / 2;
}

/** Give a drawing its roles, and let it shrink to fit, down to a scale. */
function prepare(svg, nodes, leastScale) {
  const { width, height } = svg.viewBox.baseVal;
  svg.role = "tree";
  svg.onmousedown = withoutFocus;
  svg.style.cssText = `--width:${width}px;--ratio:${width / height};--least:${leastScale}`;
  for (const part of svg.querySelectorAll(".edge, .legend")) part.ariaHidden = "true";
  for (const [id, node] of nodes) {
    const branch = svg.querySelector(`.edge[data-node="${id}"] title`)?.textContent;
    node.role = "treeitem";
    node.ariaLevel = +(nodes.get(+node.dataset.parent)?.ariaLevel ?? 0) + 1;
    node.ariaLabel = [branch, node.querySelector("title").textContent].filter(Boolean).join("\n");
    if (!node.classList.contains("leaf")) node.ariaExpanded = String(!node.dataset.folded);
  }
}
