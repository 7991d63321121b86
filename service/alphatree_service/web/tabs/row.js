// The tab for trying a row: type its values, and see the answer and the path to it.

import { getModel, path, send } from "../common/api.js";
import { button, field, fill, h } from "../common/dom.js";
import { change, number } from "../common/format.js";
import { notes, problemBox } from "../common/problems.js";
import { figures, numberCells, table } from "../common/widgets.js";
import { currentRow, neededValues, sampleRows, spreadRows } from "./sample.js";
import { classShares } from "./shares.js";

export function rowTab(state) {
  const { dataset } = state;
  const [fields, problem] = [h("div.fields"), problemBox()];
  const types = new Map(dataset?.columns.map((column) => [column.name, column.type]));
  let sample;
  let fieldNames;
  let isTyped = false;

  function input(name, i) {
    const isNumber = types.get(name) === "number";
    function oninput({ target: { value } }) {
      // Any other spelling is sent as typed: the model reads it as it read its table, or says what is wrong with it.
      const typed = !value.trim() ? null : isNumber && /^-?\d+(\.\d+)?$/.test(value.trim()) ? +value : value;
      isTyped = true;
      state.set({ row: new Map(state.row).set(name, typed) });
    }
    const levels = isNumber ? [] : [...new Set(sample.map((row) => row[name]))].filter((value) => value != null);
    const value = String(state.row.get(name) ?? "");
    return [
      field(
        name,
        h("input", { value, oninput, placeholder: "missing", autocomplete: "off", list: !isNumber && `levels-${i}` }),
      ),
      h(
        "datalist",
        { id: `levels-${i}` },
        levels.map((value) => h("option", { value: String(value) })),
      ),
    ];
  }

  async function predict() {
    const model = await getModel(state.model.id);
    sample ??= await spreadRows(state);
    await currentRow(state);
    // Inputs are rebuilt only when the model needs others, so that typing keeps its focus.
    if (fieldNames !== (fieldNames = JSON.stringify(model.required_features)))
      fill(fields, model.required_features.map(input));

    const rows = [neededValues(model, state.row)];
    const reply = await send("POST", path`models/${model.id}/predict`, { rows }, { explain: true });
    const [{ leaf, rule }] = reply.explanations;
    const [nodes, added] = await Promise.all([
      state.pathIn(model, leaf),
      contributions(state, model, rows, reply.predictions[0]),
    ]);
    const trail = nodes.map((node) => node.id);
    if (model.id === state.model.id) state.set({ trail, root: state.rootFor(trail) });
    // A time or a count cannot be set beside a hazard or a rate.
    const isComparable = !(isTyped || state.params.event || state.params.exposure);
    const actual = !isComparable ? null : state.row.get(state.params.target);
    return [
      notes(reply.warnings),
      figures([
        [state.task === "survival" ? "Relative hazard" : "Prediction", state.answer(reply.predictions[0])],
        ["Interval", reply.lower && `${state.answer(reply.lower[0])} to ${state.answer(reply.upper[0])}`],
        ["In the table", actual == null ? null : state.answer(actual)],
      ]),
      classShares(state, reply.probabilities?.[0]),
      h("h3", "Because"),
      h("p.formula", rule),
      added,
    ];
  }

  const result = state.live("row", ["model", "row"], () =>
    predict().catch((error) => {
      if (state.trail.length) state.set({ trail: [] });
      throw error;
    }),
  );
  result.ariaLive = "polite";

  const another = problem.guard(async () => {
    const [row] = await sampleRows(state, 1, Math.floor(Math.random() * dataset.n_rows));
    isTyped = false;
    fieldNames = null;
    state.set({ row: new Map(Object.entries(row)) });
  });
  const intro = h("p.muted", "The features that it tests");
  return [h("div.row.spread", intro, dataset && button("Random row", another)), problem, fields, result];
}

async function contributions(state, model, rows, prediction) {
  if (!model.required_features.length) return null;
  const query = { contributions: true, class: state.classes && String(prediction) };
  const reply = await send("POST", path`models/${model.id}/predict`, { rows }, query);
  const line = (name, text) => h("tr", h("td", name), numberCells(text));
  const largest = Object.entries(reply.contributions[0]).sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  const lines = largest.map(([name, share]) => line(name, change(share, largest[0][1])));
  const start = line(h("i", "The average row"), state.classes ? number(reply.baseline) : state.answer(reply.baseline));
  return table(
    ["What each feature adds", state.classes ? `>Probability of ${prediction}` : ">Prediction"],
    [start, lines],
  );
}
