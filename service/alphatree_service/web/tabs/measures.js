// Score a model on a stored table, and word the figures.

import { path, request } from "../common/api.js";
import { lossName, number, percent } from "../common/format.js";

/** `action` is `evaluate` or `report`. Rows count by their weights, as in training, if the table has that column. */
export function judge(action, { params: { weight } }, model, dataset) {
  const query = { weight: dataset.columns.some(({ name }) => name === weight) ? weight : null };
  return request("POST", path`models/${model.id}/${action}`, { query, json: { dataset_id: dataset.id } });
}

export const evaluate = async (state, model, dataset) => (await judge("evaluate", state, model, dataset)).json();

/** The one figure by which models of this tree are compared: its name, and a function from scores to its text. */
export function headline({ task, params }) {
  if (task === "classification") {
    return params.loss_matrix
      ? ["cost", (scores) => number(scores.cost)]
      : ["error", (scores) => percent(1 - scores.accuracy)];
  }
  const name = lossName({ criterion: task === "regression" && "squared_error", ...params });
  return name === "MSE" ? ["RMSE", (scores) => number(scores.rmse)] : [name, (scores) => number(scores.loss)];
}

/** Whether a table is the tree's own, another upload of it, a part of it, or the whole that it is a part of. */
export function sharesRows({ tree, dataset: own }, other) {
  const isPartOf = (part, id) => part?.notes.some((note) => note.includes(id));
  const isSameFile =
    own?.name === other.name
      ? own.n_rows === other.n_rows
      : own?.name === `${other.name} (train)` && own.n_rows < other.n_rows;
  const isAlike = other.name && isSameFile && own.sheet === other.sheet;
  return (
    Boolean(tree) &&
    (other.id === tree.dataset_id || isAlike || isPartOf(own, other.id) || isPartOf(other, tree.dataset_id))
  );
}

export const leaks = (state, dataset) =>
  sharesRows(state, dataset)
    ? ["The tree seems to have been grown on rows of this table. If so, the scores flatter it."]
    : [];
