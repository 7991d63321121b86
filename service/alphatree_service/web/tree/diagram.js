// The server's drawing of the shown model, made to answer clicks and keys. Large trees are drawn folded.

import { getDrawing, path } from "../common/api.js";
import { conditionInWords } from "../common/conditions.js";
import { button, fill, form, h, linkButton, onWidthChange, withoutFocus } from "../common/dom.js";
import { count } from "../common/format.js";
import { problemBox } from "../common/problems.js";
import { markNextCut } from "./cut.js";
import { withMotion } from "./motion.js";
import { LONGEST_WAY } from "./state.js";

const LEAST_SCALE = 0.72;
/** On a phone, a little scrolling is worth another level. */
const LEAST_WIDTH = 640;
const EXPANDED_WIDTH = 4000;
const MOST_CRUMBS = 4;

export function diagram(state) {
  const canvas = h("div.canvas", {
    onclick,
    onkeydown,
    onfocusin: ({ target }) => target.dataset.node && select(target),
  });
  const [crumbs, nextCut] = [h("nav.crumbs", { "aria-label": "Above this subtree" }), h("p.next-cut")];
  const expand = button("Expand", () => state.set({ expanded: !state.expanded }));
  const [drawProblem, markProblem, problem] = [problemBox(), problemBox(), problemBox()];
  /** What is on the canvas: what was asked for, and its nodes' elements by id. */
  let drawn = null;

  const select = (element) => state.set({ node: +element.dataset.node });
  const open = (id) => state.set({ root: id, node: id });
  const trail = () => (state.tab === "row" ? state.trail : []);

  /** The tried row's leaf or the selected node, which must not be folded away if it lies near enough below `root`. */
  async function wanted(model, root) {
    const id = model === state.model && (trail().at(-1) ?? state.node);
    const way = id ? (await state.lineage(model, id)).map((node) => node.id) : [];
    return way.slice(-LONGEST_WAY).includes(root) ? way.at(-1) : null;
  }

  async function draw() {
    if (!canvas.clientWidth) return;
    const { model, expanded } = state;
    const above = state.root ? [...(await state.lineage(model, state.root))] : [];
    if (above.at(-1)?.is_leaf) above.pop();
    const root = above.at(-1)?.id ?? 0;
    const width = expanded ? EXPANDED_WIDTH : Math.max(Math.floor(canvas.clientWidth / LEAST_SCALE), LEAST_WIDTH);
    const through = await wanted(model, root);
    const svg = await getDrawing(path`models/${model.id}/export`, { format: "svg", root, width, through });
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
    if (through && through !== drawn?.through) scrollTo(canvas, nodes.get(through));
    drawn = { through, model, root, width, svg, nodes, nearest, hadFocus };
    canvas.dataset.model = model.id;
    expand.textContent = expanded ? "Fit to view" : "Expand";
    fill(crumbs, crumbsTo(above, open));
    mark();
  }

  // A drawing that could not be replaced is of another model, and must not pass for this one.
  async function drawOrFade() {
    try {
      await draw();
      canvas.classList.remove("stale");
    } catch (error) {
      canvas.classList.add("stale");
      fill(nextCut);
      throw error;
    }
  }

  async function markSelection() {
    const { model, root, svg, nodes } = drawn;
    const lit = new Set(trail());
    svg.classList.toggle("has-trail", lit.size > 0);
    for (const part of svg.querySelectorAll("[data-node]"))
      part.classList.toggle("on-trail", lit.has(+part.dataset.node));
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
    const id = await wanted(model, root);
    if (id && !nodes.has(id)) redraw();
    else if (id && trail().length) scrollTo(canvas, nodes.get(id));
  }

  const goTo = problem.guard(async (id) => {
    if (!/^\s*\d{1,9}\s*$/.test(id)) throw new Error("A node's id is a whole number. The root's is 0.");
    await state.goToNode(+id);
    if (drawn?.nodes.has(+id)) scrollTo(canvas, drawn.nodes.get(+id));
  });

  const mark = state.watch(
    ["node", "trail", "tab"],
    () => drawn?.model === state.model && Promise.all([markSelection(), markNextCut(state, drawn, nextCut, goTo)]),
    markProblem,
  );

  function onclick({ target }) {
    const part = target.closest("[data-node]");
    if (!part) return;
    // Another method's model may not have this node.
    if (![drawn.model, state.model].every((model) => state.sequence.has(model)) && drawn.model !== state.model)
      state.set({});
    else if (target.closest(".fold")) open(+part.dataset.node);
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

  const redraw = state.watch(["model", "root", "expanded"], drawOrFade, drawProblem);
  onWidthChange(canvas, redraw, state.signal);
  state.watch(["model", "node"], problem.clear);
  const id = h("input", {
    name: "id",
    inputmode: "numeric",
    placeholder: "Node id",
    "aria-label": "Go to node",
    autocomplete: "off",
  });
  const toolbar = h(
    "div.toolbar",
    nextCut,
    form("form.row", ({ id }) => goTo(id), id, h("button", "Go"), expand),
  );
  return h(
    "section.card.diagram",
    { "aria-label": "The tree" },
    toolbar,
    crumbs,
    drawProblem,
    markProblem,
    problem,
    canvas,
  );
}

function crumbsTo(above, open) {
  const briefly = (levels) => (levels.length > 3 ? count(levels.length, "level") : levels.join(", "));
  const near = above.slice(1).slice(-MOST_CRUMBS);
  const crumbs = near.map((node) => linkButton(conditionInWords(node.condition, briefly), () => open(node.id)));
  return (
    near.length > 0 && [
      linkButton("Whole tree", () => open(0)),
      near.length < above.length - 1 && h("span.muted", "…"),
      crumbs,
    ]
  );
}

/** Bring a node into the canvas's view, and leave the page where it is. */
function scrollTo(canvas, node) {
  const [frame, box] = [canvas.getBoundingClientRect(), node.getBoundingClientRect()];
  const isAside = box.left < frame.left || box.right > frame.right;
  canvas.scrollBy(
    isAside ? centre(node) - centre(canvas) : 0,
    Math.max(box.bottom + 10 - frame.bottom, 0) + Math.min(box.top - frame.top, 0),
  );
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
