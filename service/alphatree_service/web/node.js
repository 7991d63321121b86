// The tab for the selected node: its rows, its classes, its link g(t), and the splits that competed there.

import { get, path } from "./api.js";
import { button, figures, fill, h, problemLine, table } from "./dom.js";
import { answer, condition, leaves, number, percent } from "./format.js";
import { classShares } from "./shares.js";

const MOST_SPLITS = 12;

export function nodeTab(state) {
  const [details, splits] = [h("div.stack"), h("div.stack")];
  const [problem, splitsProblem] = [problemLine(), problemLine()];
  let shownId = null;
  let splitsId = null;

  // Splits are recomputed from the rows, which can be slow, so they have their own turn and hold nothing else up.
  const showSplits = state.watchInTab(
    "node",
    [],
    splitsProblem.guard(async () => {
      const id = shownId;
      if (id === null || id === splitsId) return;
      splitsId = null;
      fill(splits, h("p.muted", "Scoring the features…"));
      const page = await get(path`trees/${state.tree.id}/nodes/${id}/splits`, { limit: MOST_SPLITS }).finally(() =>
        fill(splits),
      );
      fill(splits, splitTable(page, state.tree.params.algorithm));
      splitsId = id;
    }),
  );

  state.watchInTab(
    "node",
    ["model", "node"],
    problem.guard(async () => {
      const { model } = state;
      shownId = (await state.lineage(model, state.node)).at(-1).id;
      fill(details, describe(state, model, await state.pathIn(model, shownId)));
      showSplits();
    }),
  );

  return [problem, details, h("h3", "Competing splits in the grown tree"), splits, splitsProblem];
}

function describe(state, model, nodes) {
  const { tree } = state;
  const node = nodes.at(-1);
  const isWeighted = Math.abs(node.n - node.n_rows) > 1e-9 * node.n;
  const impurity = { gini: "Gini", entropy: "Entropy", squared_error: "Variance" }[tree.params.criterion];
  const name = nodes.length === 1 ? "The root" : `${node.is_leaf ? "Leaf" : "Node"} ${node.id}`;
  const isComplete = (name) => state.dataset?.columns.some((column) => column.name === name && !column.n_missing);
  const orMissing = ({ feature, op, missing }) => missing && op !== "missing" && !isComplete(feature) && " or missing";
  const tests = nodes.slice(1).map((each) => h("li", condition(each.condition), orMissing(each.condition)));
  return [
    h("div.row.spread", h("h2", name), h("span.muted", `${percent(node.n / nodes[0].n)} of the data`)),
    tests.length > 0 && h("ol.rule", { "aria-label": "Conditions on the way" }, tests),
    figures([
      ["Predicts", answer(tree, node.prediction)],
      ["Rows", number(node.n_rows)],
      ["Weight", isWeighted ? number(node.n) : null],
      [impurity, number(node.impurity)],
    ]),
    classShares(tree, node.probabilities),
    !node.is_leaf && link(state, model, node),
  ];
}

function link(state, model, node) {
  const { risk, subtree_risk: below, subtree_leaves: size, collapse_alpha: alpha } = node;
  const sum = `g(t) = (${number(risk)} − ${number(below)}) / (${number(size)} − 1) = `;
  const goes = model.step != null && [
    " It becomes a leaf at ",
    button(`α = ${number(alpha)}`, () => state.set({ model: state.stepAt(alpha) }), { class: "link" }),
    ".",
  ];
  return h(
    "div.formula",
    h("p", sum, h("strong", number(node.g))),
    h("p.muted.small", `The risk that its ${leaves(size)} save, for each leaf added.`, goes),
  );
}

function splitTable({ items, total }, algorithm) {
  const scores =
    algorithm === "c45" ? { gain: "Gain", gain_ratio: "Ratio" } : { impurity_after: "After", gain: "Gain" };
  const name = (split) => {
    if (!split.condition) return `${split.feature}: no split`;
    return algorithm !== "cart" && split.condition.op === "in"
      ? `${split.feature}, by level`
      : condition(split.condition);
  };
  const line = (split) =>
    h(
      split.chosen ? "tr.chosen" : "tr",
      h("td", name(split), " ", split.chosen && h("span.tag", "chosen")),
      Object.keys(scores).map((score) => h("td.number", number(split[score]))),
    );
  return [
    table(["Best split of each feature", ...Object.values(scores).map((label) => `>${label}`)], items.map(line)),
    total > items.length && h("p.muted.small", `The best ${items.length} of ${number(total)} features.`),
  ];
}
