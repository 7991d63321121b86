// The tab that prunes the grown tree by each method, and scores the results side by side.

import { get, path, send, uploadTable } from "./api.js";
import { button, field, fill, h, problemLine, select, table } from "./dom.js";
import { METHODS, number, percent, tableName } from "./format.js";

export function methodsTab(state) {
  const { tree, dataset } = state;
  const results = h("div.stack");
  const problem = problemLine();
  const validation = select({ onchange: () => compare() }, [["", "none"]]);
  const picker = h("input", { type: "file", hidden: true, onchange: problem.guard(upload) });
  const again = button("Compare at this α", () => compare());
  let lines = [];
  let compared = null;

  async function upload() {
    const [file] = picker.files;
    picker.value = "";
    const added = await uploadTable(file);
    validation.append(h("option", { value: added.id }, tableName(added)));
    validation.value = added.id;
    compare();
  }

  async function offerTables() {
    const { items } = await get(path`datasets`);
    const suits = (other) =>
      other.id !== tree.dataset_id && other.columns.some(({ name }) => name === tree.params.target);
    validation.append(...items.filter(suits).map((other) => h("option", { value: other.id }, tableName(other))));
    validation.value = tree.params.validation_dataset_id ?? "";
  }

  async function score(model, datasetId) {
    const scores = await send("POST", path`models/${model.id}/evaluate`, { dataset_id: datasetId });
    return tree.classes ? percent(1 - scores.accuracy) : number(scores.rmse);
  }

  /** A line of the table. A method that does not apply says why in its place. */
  async function line(method, find, scored) {
    try {
      const model = await find();
      const scores = await Promise.all(scored.map((id) => score(model, id)));
      const name = h(
        "th",
        { scope: "row" },
        button(METHODS[method], () => state.set({ model, alpha: compared.alpha }), { class: "link" }),
      );
      return {
        model,
        element: h(
          "tr",
          name,
          [number(model.n_leaves), ...scores].map((text) => h("td.number", text)),
        ),
      };
    } catch (error) {
      const reason = h("td.muted.small", { colspan: 1 + scored.length }, error.message);
      return { element: h("tr", h("th.muted", { scope: "row" }, METHODS[method]), reason) };
    }
  }

  // Each bottom-up model is stored, so the table is made on request and not at every α that a drag passes.
  async function fillTable() {
    if (!compared) await offerTables();
    const [alpha, heldOut] = [state.alpha, validation.value];
    if (compared?.alpha === alpha && compared.heldOut === heldOut) return;
    compared = { alpha, heldOut };
    const prune = (method, fields) => () =>
      send("POST", path`trees/${tree.id}/prune`, { method, ...fields }, { max_depth: 0 });
    const needsTable = () => Promise.reject(new Error("Needs a validation table."));
    const finders = {
      grown: () => state.grown,
      cost_complexity: () => state.stepAt(alpha),
      bottom_up: prune("bottom_up", { alpha }),
      ...(tree.classes && { pessimistic: prune("pessimistic"), error_based: prune("error_based") }),
      reduced_error: heldOut ? prune("reduced_error", { validation_dataset_id: heldOut }) : needsTable,
    };
    const loss = tree.classes ? "error" : "RMSE";
    const scored = [
      [`>Training ${loss}`, dataset?.id],
      [`>Validation ${loss}`, heldOut],
    ].filter(([, id]) => id);
    fill(results, h("p.muted", "Pruning…"));
    lines = await Promise.all(
      Object.entries(finders).map(([method, find]) =>
        line(
          method,
          find,
          scored.map(([, id]) => id),
        ),
      ),
    );
    fill(
      results,
      table(
        ["Method", ">Leaves", ...scored.map(([heading]) => heading)],
        lines.map(({ element }) => element),
      ),
      h(
        "p.muted.small",
        `Cost-complexity and bottom-up use α\u00a0=\u00a0${alpha}. `,
        heldOut && "Reduced-error is tuned on the validation table, so its score there flatters it.",
      ),
    );
    mark();
  }

  function mark() {
    for (const { model, element } of lines) element.classList.toggle("chosen", model?.id === state.model.id);
    again.hidden = !compared || state.alpha === compared.alpha;
  }

  const compare = state.watchInTab("methods", [], problem.guard(fillTable));
  state.watch(["model", "alpha"], mark);
  const chooser = h(
    "div.joined",
    field("Validation table", validation),
    button("Upload…", () => picker.click()),
    picker,
  );
  return [
    h("p.muted", "Each method starts from the grown tree. Pick one to see what it leaves."),
    results,
    again,
    chooser,
    problem,
  ];
}
