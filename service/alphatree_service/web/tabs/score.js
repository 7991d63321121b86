// The tab that scores the shown model, as it is, on a test table.

import { get, path } from "../common/api.js";
import { button, h } from "../common/dom.js";
import { saveAnswer } from "../common/files.js";
import { count, leaves, number, percent } from "../common/format.js";
import { notes, problemBox } from "../common/problems.js";
import { figures, numberCells, table } from "../common/widgets.js";
import { intervalPart, thresholdPart } from "./adjust.js";
import { calibration } from "./charts.js";
import { tableChooser } from "./chooser.js";
import { evaluate, headline, judge, leaks } from "./measures.js";

const MOST_CLASSES_CROSSED = 6;
const MOST_MISTAKES = 12;
const FURTHER = {
  AUC: "auc",
  "Brier score": "brier",
  "Log loss": "log_loss",
  KS: "ks",
  RMSE: "rmse",
  MAE: "mae",
  "R²": "r2",
  Concordance: "concordance",
};

export function scoreTab(state, takeDrops) {
  const results = state.live("score", ["model", "test"], async () => {
    const { model, test } = state;
    if (!test)
      return h(
        "p.muted",
        "Choose or drop a table of rows that the tree has not seen, with their true answers. The model is scored as it is.",
      );
    const dataset = await get(path`datasets/${test}`);
    const scores = await evaluate(state, model, dataset);
    const problem = problemBox();
    const report = problem.guard(async () => saveAnswer(await judge("report", state, model, dataset)));
    return [
      h(
        "div.row.spread",
        h("h2", `${leaves(model.n_leaves)} on ${count(scores.n_rows, "row")}`),
        button("Download the report", report),
      ),
      problem,
      notes([...leaks(state, dataset), ...tuned(state, model, test), ...scores.warnings]),
      summary(state, scores),
      scores.confusion && confusion(scores),
      scores.thresholds?.length > 0 && thresholdPart(state, model, scores),
      scores.calibration?.length > 0 && [h("h3", "Calibration"), calibration(state, scores.calibration)],
      state.task === "regression" && !state.params.exposure && intervalPart(state, model, dataset),
    ];
  });
  return [tableChooser(state, { tab: "score", name: "test", label: "Test table" }, takeDrops), results];
}

const tuned = ({ params }, { method }, test) =>
  [
    test === params.validation_dataset_id &&
      "The tree's size was chosen on these rows, so the scores flatter it a little.",
    method === "reduced_error" && "This model was pruned to fit a table. If it was this one, the scores flatter it.",
  ].filter(Boolean);

function summary(state, scores) {
  const [name, show] = headline(state);
  const defined = Object.entries(FURTHER).filter(([label, key]) => label !== name && scores[key] != null);
  return figures([
    [name[0].toUpperCase() + name.slice(1), show(scores)],
    ...defined.map(([label, key]) => [label, number(scores[key])]),
    ["Within the intervals", scores.coverage == null ? null : percent(scores.coverage)],
  ]);
}

function confusion({ confusion: counts, per_class: perClass }) {
  const classes = Object.keys(counts);
  if (classes.length > MOST_CLASSES_CROSSED) return mistakes(counts);
  const most = Math.max(...classes.flatMap((truth) => Object.values(counts[truth])));
  const cell = (truth, predicted, n = counts[truth][predicted] ?? 0) =>
    h(
      truth === predicted ? "td.number.right" : "td.number.wrong",
      { style: `--share:${Math.sqrt(n / most)}` },
      number(n),
    );
  const line = (truth) =>
    h(
      "tr",
      h("th", { scope: "row" }, truth),
      classes.map((each) => cell(truth, each)),
      numberCells(percent(perClass[truth].recall)),
    );
  const precision = h(
    "tr.muted",
    h("th", { scope: "row" }, "Precision"),
    numberCells(...classes.map((each) => percent(perClass[each].precision)), ""),
  );
  const grid = table(
    ["True ↓ Predicted →", ...classes.map((name) => `>${name}`), ">Recall"],
    [classes.map(line), precision],
  );
  return [h("h3", "Confusion"), h("div.confusion", grid)];
}

function mistakes(counts) {
  const cells = Object.entries(counts).flatMap(([truth, row]) =>
    Object.entries(row).map(([predicted, n]) => [truth, predicted, n]),
  );
  const wrong = cells.filter(([truth, predicted, n]) => truth !== predicted && n).sort((a, b) => b[2] - a[2]);
  const lines = wrong
    .slice(0, MOST_MISTAKES)
    .map(([truth, predicted, n]) => h("tr", h("td", truth), h("td", predicted), numberCells(number(n))));
  return wrong.length > 0 && [h("h3", "The commonest confusions"), table(["True", "Predicted", ">Rows"], lines)];
}
