// The tab that prunes the grown tree by each method, and scores the results side by side.

import { get, path, send } from "../common/api.js";
import { button, h, linkButton } from "../common/dom.js";
import { count, inFull, methodName, number } from "../common/format.js";
import { inWords, notes } from "../common/problems.js";
import { numberCells, table } from "../common/widgets.js";
import { tableChooser } from "./chooser.js";
import { evaluate, headline, leaks } from "./measures.js";

export function compareTab(state, takeDrops) {
  const again = button("Compare at this α", () => results.refresh());
  let compared = null;

  // Each bottom-up model is stored, so the table is made on request and not at every α that a drag passes.
  const results = state.live("methods", ["validation"], async () => {
    const { alpha, validation } = state;
    if (compared?.alpha !== alpha || compared.validation !== validation) {
      compared = { alpha, validation, ...(await compare(state, alpha, validation)) };
    }
    mark();
    return compared.content;
  });

  function mark() {
    for (const { model, element } of compared?.lines ?? [])
      element.classList.toggle("chosen", model?.id === state.model.id);
    again.hidden = !compared || state.alpha === compared.alpha;
  }

  state.watch(["model", "alpha"], mark);
  return [
    h("p.muted", "Each method starts from the grown tree. Pick one to see what it leaves."),
    results,
    again,
    tableChooser(state, { tab: "methods", name: "validation", label: "Validation table" }, takeDrops),
  ];
}

async function compare(state, alpha, validationId) {
  const validation = validationId && (await get(path`datasets/${validationId}`));
  const [loss, show] = headline(state);
  const tables = [
    ["Validation", validation],
    ["Training", state.dataset],
  ].filter(([, dataset]) => dataset);
  // A table that cannot be scored is one error, and not one for each method.
  const first = validation && (await evaluate(state, state.grown, validation));

  async function line([method, find]) {
    try {
      const model = await find();
      const scores = await Promise.all(tables.map(([, dataset]) => evaluate(state, model, dataset)));
      const name = h(
        "th",
        { scope: "row" },
        linkButton(methodName(method), () => state.set({ model, alpha })),
      );
      return { model, element: h("tr", name, numberCells(number(model.n_leaves), ...scores.map(show))) };
    } catch (error) {
      if (error.isPassing) throw error;
      const reason = h("td.muted.small", { colspan: 1 + tables.length }, inWords(error.message));
      return { element: h("tr", h("th.muted", { scope: "row" }, methodName(method)), reason) };
    }
  }

  const lines = await Promise.all(Object.entries(finders(state, alpha, validationId)).map(line));
  const about = first
    ? `The validation ${loss} is from ${count(first.n_rows, "row")}. ` +
      "Reduced-error is tuned on them, so its score there flatters it. "
    : `Training ${loss} favours the largest tree. To judge the methods, give a validation table. `;
  const content = [
    table(
      ["Method", ">Leaves", ...tables.map(([name]) => `>${name} ${loss}`)],
      lines.map(({ element }) => element),
    ),
    notes(first ? [...leaks(state, validation), ...first.warnings] : []),
    h(
      "p.muted.small",
      about,
      `Cost-complexity and bottom-up use α\u00a0=\u00a0${inFull(alpha)}.`,
      state.params.shrinkage > 0 && " Only the first two answer with shrinkage.",
    ),
  ];
  return { lines, content };
}

/** For each method, a function that gives its model. */
function finders({ tree, grown, sequence, classes }, alpha, validationId) {
  const prune = (method, fields) => () =>
    send("POST", path`trees/${tree.id}/prune`, { method, ...fields }, { max_depth: 0 });
  const needsTable = () => Promise.reject(new Error("Needs a validation table."));
  return {
    grown: () => grown,
    cost_complexity: () => sequence.at(alpha),
    bottom_up: prune("bottom_up", { alpha }),
    ...(classes && { pessimistic: prune("pessimistic"), error_based: prune("error_based") }),
    reduced_error: validationId ? prune("reduced_error", { validation_dataset_id: validationId }) : needsTable,
  };
}
