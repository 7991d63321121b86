// The tab for the selected node: its rule, its rows, its link g(t), and the splits that competed there.

import { clauseInWords, merged } from "../common/conditions.js";
import { button, h, linkButton } from "../common/dom.js";
import { leaves, number, percent } from "../common/format.js";
import { problemBox } from "../common/problems.js";
import { figures, names } from "../common/widgets.js";
import { survival } from "./charts.js";
import { canMakeLeaf, makeLeaf } from "./edit.js";
import { classShares } from "./shares.js";
import { splitsPart } from "./splits.js";

const IMPURITIES = { gini: "Gini", entropy: "Entropy", squared_error: "Variance" };

export function nodeTab(state) {
  const details = state.live("node", ["model", "node"], async () => {
    const { model, node: id } = state;
    const shown = (await state.lineage(model, id)).at(-1).id;
    return [shown !== id && pruned(state, id), describe(state, model, await state.pathIn(model, shown))];
  });
  return [details, state.tree && splitsPart(state)];
}

const pruned = (state, id) =>
  h(
    "p.muted.small",
    `Node ${id} is pruned away here, into this leaf. `,
    linkButton("Show it unpruned", () => state.set({ model: state.grown })),
  );

function describe(state, model, nodes) {
  const node = nodes.at(-1);
  const problem = problemBox();
  const isWeighted = Math.abs(node.n - node.n_rows) > 1e-9 * node.n;
  const isShrunk = !state.classes && state.answer(node.observed) !== state.answer(node.prediction);
  const name = nodes.length === 1 ? "The root" : `${node.is_leaf ? "Leaf" : "Node"} ${node.id}`;
  const isComplete = (name) => state.dataset?.columns.some((column) => column.name === name && !column.n_missing);
  const clauses = merged(nodes.slice(1).map((each) => each.condition));
  const tests = clauses.map((clause) =>
    h("li", clauseInWords({ ...clause, missing: clause.missing && !isComplete(clause.feature) })),
  );
  return [
    h("div.row.spread", h("h2", name), h("span.muted", `${percent(node.n / nodes[0].n)} of the data`)),
    tests.length > 0 && h("ol.rule", { "aria-label": "Conditions on the way" }, tests),
    figures([
      [state.task === "survival" ? "Relative hazard" : "Predicts", state.answer(node.prediction)],
      ["Before shrinkage", isShrunk ? state.answer(node.observed) : null],
      ["Rows", number(node.n_rows)],
      ["Weight", isWeighted ? number(node.n) : null],
      [IMPURITIES[state.params.criterion] ?? "Impurity", number(node.impurity)],
    ]),
    classShares(state, node.probabilities),
    state.classes && ownShares(state, node),
    node.curve && survival(nodes),
    !node.is_leaf && link(state, model, nodes),
    !node.is_leaf &&
      canMakeLeaf(state, model) && [
        button(
          "Make it a leaf",
          problem.guard(() => makeLeaf(state, model, node.id)),
        ),
        problem,
      ],
  ];
}

function ownShares({ classes }, { observed, probabilities }) {
  if (observed.every((share, i) => percent(share) === percent(probabilities[i]))) return null;
  const present = observed.map((share, i) => [classes[i], share]).filter(([, share]) => share > 0);
  const largestFirst = present.sort((a, b) => b[1] - a[1]).map(([name, share]) => `${name} ${percent(share)}`);
  return h("p.muted.small", "Its own rows, before shrinkage: ", names(largestFirst));
}

function link(state, model, nodes) {
  const { risk, subtree_risk: below, subtree_leaves: size, g } = nodes.at(-1);
  const sum = `g(t) = (${number(risk, risk - below)} − ${number(below, risk - below)}) / (${number(size)} − 1) = `;
  return h(
    "div.formula",
    h("p", sum, h("strong", number(g))),
    h(
      "p.muted.small",
      `The risk that its ${leaves(size)} save, for each leaf added. `,
      state.tree && state.sequence.has(model) && fate(state, nodes),
    ),
  );
}

/** A node may never be a leaf: an ancestor can be the weaker link, and take it along. */
function fate(state, nodes) {
  const node = nodes.at(-1);
  if (node.collapse_alpha == null) return "Its split is forced, and stays at every α.";
  const step = state.sequence.at(node.collapse_alpha);
  const at = linkButton(`α = ${state.sequence.start(step)}`, () => state.set({ model: step }));
  const first = nodes.find((each) => each.collapse_alpha === node.collapse_alpha);
  if (first === node) return ["It becomes a leaf at ", at, "."];
  const ancestor = linkButton(first.id ? `node ${first.id}` : "the root", () => state.set({ node: first.id, root: 0 }));
  return ["It is never a leaf: it goes at ", at, ", when ", ancestor, " above it becomes one."];
}
