// Rows of a tree's own table, as a start for trying a row and for the curl call.

import { get, path } from "../common/api.js";

const ROWS_IN_A_SLICE = 100;

/** Up to `limit` rows; none if the table has been deleted. */
export async function sampleRows({ dataset }, limit, offset = 0) {
  return dataset ? (await get(path`datasets/${dataset.id}/rows`, { limit, offset })).items : [];
}

/** Rows from the start, the middle and the end, as a table may be sorted. */
export async function spreadRows(state) {
  const last = Math.max((state.dataset?.n_rows ?? 0) - ROWS_IN_A_SLICE, 0);
  const offsets = new Set([0, Math.floor(last / 2), last]);
  return (await Promise.all([...offsets].map((offset) => sampleRows(state, ROWS_IN_A_SLICE, offset)))).flat();
}

/** The values of a row that a model needs. */
export const neededValues = (model, row) =>
  Object.fromEntries(model.required_features.map((name) => [name, row.get(name) ?? null]));

/** The row that the user is trying, as a Map, since any text can name a column. At first it is the table's first. */
export async function currentRow(state) {
  const rows = state.row ? [] : await sampleRows(state, 1);
  return (state.row ??= new Map(Object.entries(rows[0] ?? {})));
}
