// Say in words what a tree would be grown from, and how its sizes would be scored.

import { count } from "../common/format.js";

export function describePlan(dataset, { params, classes, features, n_rows: nRows, n_rows_left_out: nLeftOut }) {
  const number = params.task === "survival" ? "a hazard" : "an amount";
  const what = classes ? `one of ${count(classes.length, "class", "classes")}` : number;
  const isSample = nRows + nLeftOut < dataset.n_rows;
  const rows = `${isSample ? "a sample of " : ""}${count(nRows, "row")}`;
  return [
    `It will predict ${what} from ${count(features.length, "feature")}, and learn from ${rows}. `,
    nLeftOut > 0 && `It leaves out ${count(nLeftOut, "row")} with no target or no weight. `,
    scoring(params, isSample),
  ];
}

function scoring(params, isSample) {
  const folds = `Its sizes are scored by ${count(params.folds, "fold")}`;
  if (params.validation_dataset_id) return "Its sizes are scored on the validation table.";
  if (params.fold_column) return `${folds}, as ${params.fold_column} gives them.`;
  if (!params.folds && isSample) return "Its sizes are scored on all the other rows.";
  if (!params.folds) return "Its sizes are not scored.";
  if (params.time_column) return `${folds}, each later in ${params.time_column} than the rows it is grown on.`;
  return params.group_column ? `${folds}, which keep the rows of each ${params.group_column} together.` : `${folds}.`;
}
