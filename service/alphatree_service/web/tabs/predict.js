// The tab that answers a file of rows with a file of predictions.

import { path, request, sendFile } from "../common/api.js";
import { button, field, fill, form, h } from "../common/dom.js";
import { save } from "../common/files.js";
import { count, leaves, number, percent, readNumber, tableSize } from "../common/format.js";
import { fileIntake } from "../common/intake.js";
import { fixButtons, notes, problemBox } from "../common/problems.js";
import { numberCells, table } from "../common/widgets.js";

const MOST_KEPT = 40;
const MOST_OFFERED = 200;
const MOST_DRIFTS = 8;
const OWN_COLUMN = /^(prediction$|probability_)/;
const EXTRAS = { explain: "The leaf and its rule", contributions: "What each feature adds" };
/** By which a spreadsheet knows that the file is UTF-8. */
const BYTE_ORDER_MARK = "\ufeff";

export function predictTab(state, takeDrops) {
  const [choices, outcome] = [h("div.stack"), h("div.stack", { role: "status" })];
  const problem = problemBox();

  async function read(file, options) {
    for (const part of [choices, outcome, problem]) fill(part);
    const contents = await sendFile(path`datasets/inspect`, file, options);
    const { fields, asked } = choiceFields(state, contents);

    const download = problem.guard(
      async (fix) => {
        const { model } = state;
        fill(outcome);
        Object.assign(options, fix);
        const query = { ...options, ...asked() };
        const response = await request("POST", path`models/${model.id}/predict`, { file, query, accept: "text/csv" });
        const name = `${file.name.replace(/\.\w+$/, "")} predictions.csv`;
        save(new Blob([BYTE_ORDER_MARK, await response.blob()], { type: "text/csv" }), name);
        const warnings = JSON.parse(response.headers.get("Alphatree-Warnings"));
        fill(outcome, h("p", `Saved “${name}”, from the model with ${leaves(model.n_leaves)}.`), notes(warnings));
        outcome.scrollIntoView({ block: "nearest" });
      },
      (error) => fixButtons(error, download),
    );
    const checkDrift = problem.guard(async () =>
      fill(outcome, drift(await sendFile(path`models/${state.model.id}/drift`, file, options))),
    );

    const actions = h("div.row", h("button.primary", "Download predictions"), button("Check for drift", checkDrift));
    fill(
      choices,
      h("p", h("strong", file.name), h("span.muted", ` · ${tableSize(contents)}`)),
      form("form.stack", () => download(), fields, actions),
    );
    return contents;
  }

  // A model reads each column as it was in training, so types cannot be given.
  const intake = fileIntake(read, { without: ["types"] });
  takeDrops(intake.take);
  state.watch(["model"], () => [outcome, problem].map((part) => fill(part)));
  const zone = h(
    "div.drop-zone",
    h("strong", "Drop a file of rows to predict"),
    button("Choose a file", intake.choose),
  );
  return [zone, intake.element, choices, problem, outcome];
}

/** Which of the file's columns to give back, and what to add to the prediction. Of a wide file, the features stay out. */
function choiceFields({ tree, task }, { columns }) {
  const features = new Set(columns.length > MOST_KEPT ? tree?.features : []);
  const offered = columns.filter(({ name }) => !features.has(name)).slice(0, MOST_OFFERED);
  const keep = offered.map(({ name }, i) =>
    h("input", { type: "checkbox", value: name, checked: i < MOST_KEPT && !OWN_COLUMN.test(name) }),
  );
  const extras = Object.keys(EXTRAS).map((value) => h("input", { type: "checkbox", value }));
  const times = h("input", { placeholder: "such as 1 5 10", autocomplete: "off" });
  const group = (legend, boxes, label) =>
    h(
      "fieldset.ticks",
      h("legend", legend),
      boxes.map((box) => h("label", box, label(box.value))),
    );
  const ticked = (boxes) => boxes.filter((box) => box.checked).map((box) => box.value);
  return {
    fields: [
      keep.length > 0 && group("Columns to keep beside the predictions", keep, String),
      group("Also add", extras, (name) => EXTRAS[name]),
      task === "survival" && field("The chance of no event by these times", times),
    ],
    asked: () => ({
      ...Object.fromEntries(ticked(extras).map((name) => [name, true])),
      keep: ticked(keep),
      times: times.value
        .split(/,?[;\s]+/)
        .filter(Boolean)
        .map((time) => readNumber(time, "A time")),
    }),
  };
}

function drift({ n_rows: nRows, leaves_psi: psi, leaves_psi_by_chance: byChance, features, warnings }) {
  const line = (each) =>
    h(
      "tr",
      h("td", each.feature),
      numberCells(number(each.psi), percent(each.missing_share), percent(each.training_missing_share)),
    );
  return [
    h("p", `Over the leaves, the stability index of these ${count(nRows, "row")} is `, h("strong", number(psi)), "."),
    h(
      "p.muted.small",
      `Chance alone gives about ${number(byChance)}. Up to 0.1 more is calm, and 0.25 more is a large shift.`,
    ),
    notes(warnings),
    table(["Moved most", ">Index", ">Missing", ">In training"], features.slice(0, MOST_DRIFTS).map(line)),
  ];
}
