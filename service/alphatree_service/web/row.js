// The tab for trying a row: type its values, and see the answer and the path to it.

import { get, path, send } from "./api.js";
import { button, field, figures, fill, h, problemLine } from "./dom.js";
import { answer } from "./format.js";
import { classShares } from "./shares.js";
import { currentRow, neededValues, sampleRows, spreadRows } from "./sample.js";

export function rowTab(state) {
  const { tree, dataset } = state;
  const [fields, result] = [h("div.fields"), h("div.stack", { "aria-live": "polite" })];
  const problem = problemLine();
  const types = new Map(dataset?.columns.map((column) => [column.name, column.type]));
  let sample;
  let fieldNames;
  let isTyped = false;

  function input(name, i) {
    const isNumber = types.get(name) === "number";
    function oninput({ target: { value } }) {
      // What does not read as a number is sent as typed, and the server says what is wrong with it.
      const typed = !value.trim() ? null : isNumber && Number.isFinite(+value) ? +value : value;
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
    const model = await get(path`models/${state.model.id}`, { max_depth: 0 });
    sample ??= await spreadRows(state);
    await currentRow(state);
    // Inputs are rebuilt only when the model needs others, so that typing keeps its focus.
    if (fieldNames !== (fieldNames = JSON.stringify(model.required_features)))
      fill(fields, model.required_features.map(input));

    const rows = [neededValues(model, state.row)];
    const reply = await send("POST", path`models/${model.id}/predict`, { rows }, { explain: true });
    const [{ leaf, rule }] = reply.explanations;
    const trail = (await state.pathIn(model, leaf)).map((node) => node.id);
    const actual = isTyped ? null : state.row.get(tree.params.target);
    fill(
      result,
      reply.warnings.map((warning) => h("p.note", warning)),
      figures([
        ["Prediction", answer(tree, reply.predictions[0])],
        ["In the table", actual == null ? null : answer(tree, actual)],
      ]),
      classShares(tree, reply.probabilities?.[0]),
      h("h3", "Because"),
      h("p.formula", rule),
    );
    state.set({ trail, root: trail.includes(state.root) ? state.root : 0 });
  }

  state.watchInTab(
    "row",
    ["model", "row"],
    problem.guard(() =>
      predict().catch((error) => {
        fill(result);
        state.set({ trail: [] });
        throw error;
      }),
    ),
  );

  const another = problem.guard(async () => {
    const [row] = await sampleRows(state, 1, Math.floor(Math.random() * dataset.n_rows));
    isTyped = false;
    fieldNames = null;
    state.set({ row: new Map(Object.entries(row)) });
  });
  const intro = h("p.muted", "The features that it tests");
  return [h("div.row.spread", intro, dataset && button("Random row", another)), fields, problem, result];
}
