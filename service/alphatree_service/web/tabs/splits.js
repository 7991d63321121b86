// The splits that competed at the selected node, any of which can be taken instead.

import { get, path } from "../common/api.js";
import { conditionInWords } from "../common/conditions.js";
import { button, h, linkButton } from "../common/dom.js";
import { count, number, short } from "../common/format.js";
import { inWords, problemBox } from "../common/problems.js";
import { numberCells, table } from "../common/widgets.js";
import { canRegrow, regrow, thresholdForm } from "./edit.js";

const PAGE = 8;

export function splitsPart(state) {
  let limit = PAGE;
  let shown = {};

  // Splits are recomputed from the rows, which can be slow, so they have their own turn and hold nothing else up.
  const part = state.live("node", ["model", "node"], async () => {
    if (!state.dataset) return h("p.muted.small", "The table was deleted, so the competing splits cannot be scored.");
    const { model } = state;
    const nodes = await state.lineage(model, state.node);
    const { id, is_leaf: isLeaf } = nodes.at(-1);
    if (id !== shown.id) limit = PAGE;
    const query = { limit, model: model.method === "error_based" ? model.id : null };
    const key = JSON.stringify([id, query]);
    if (key !== shown.key) shown = { id, key, page: await get(path`trees/${state.tree.id}/nodes/${id}/splits`, query) };
    if (isLeaf !== shown.isLeaf)
      Object.assign(shown, { isLeaf, content: describe(state, nodes, shown.page, showMore) });
    return shown.content;
  });

  function showMore() {
    limit += 5 * PAGE;
    part.refresh();
  }

  return [h("h3", "Competing splits"), part];
}

function describe(state, nodes, { items, total }, showMore) {
  const { algorithm, guards } = state.params;
  const [node, isOfSequence] = [nodes.at(-1), state.sequence.has(state.model)];
  const problem = problemBox();
  const take = problem.guard((makeSplit) => regrow(state, nodes, makeSplit()));
  const scores =
    algorithm === "c45"
      ? {
          Gain: (split) => (guards ? split.guarded_gain : split.gain),
          Ratio: (split) => (guards ? split.guarded_ratio : split.gain_ratio),
        }
      : { After: (split) => split.impurity_after, Gain: (split) => split.gain };

  function line(split) {
    const tag =
      split.chosen &&
      h("span.tag", node.is_leaf ? "pruned" : node.collapse_alpha == null && isOfSequence ? "forced" : "chosen");
    const offer =
      !split.chosen &&
      split.forced &&
      canRegrow(state) &&
      button("take", () => take(() => split.forced), {
        class: "pill",
        "aria-label": `Split by ${split.feature} and regrow`,
        title: "Split here in this way, and grow the tree again",
      });
    const texts = Object.values(scores).map((score) => (split.condition ? short(score(split)) : "–"));
    const why = split.ruled_out && [split.condition && "Ruled out. ", inWords(split.ruled_out)];
    return [
      h(
        split.chosen ? "tr.chosen" : why ? "tr.muted" : "tr",
        h("td", name(state, split), " ", tag, offer),
        numberCells(...texts),
      ),
      why && h("tr.muted.reason", h("td.why", { colspan: 3 }, why)),
    ];
  }

  return [
    table(["Best split of each feature", ...Object.keys(scores).map((label) => `>${label}`)], items.map(line)),
    total > items.length && linkButton(`Show more of the ${number(total)} features`, showMore),
    guards &&
      h(
        "p.muted.small",
        "These are the figures by which C4.5 chooses: a threshold's gain is less the cost of picking it.",
      ),
    canRegrow(state) && thresholdForm(state, items[0]?.feature, take),
    problem,
  ];
}

function name({ params }, { feature, condition, branches }) {
  if (!condition) return feature;
  if (branches.length > 2 && params.categorical_splits === "multiway")
    return `${feature}, into ${count(branches.length, "level")}`;
  const goesElsewhere = branches[1].condition.missing && condition.op !== "known";
  return [conditionInWords(condition), goesElsewhere && h("span.muted", "; missing go the other way")];
}
