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
