// Store tables. The tab holds on to their files, so that another sheet or other options need no second choice.

import { get, nullIfGone, path, request, send, sendFile } from "./api.js";

/** The file and the reading options of each table that this tab made. */
export const origins = new Map();

export async function upload(file, options) {
  const dataset = await sendFile(path`datasets`, file, { name: file.name, ...options });
  origins.set(dataset.id, { file, options });
  return dataset;
}

/** A copy with other `types`, or more `missing` markers. */
export async function retype(dataset, changes) {
  const copy = await send("POST", path`datasets/${dataset.id}/retype`, changes);
  if (origins.has(dataset.id)) {
    const { file, options } = origins.get(dataset.id);
    const added = {
      ...changes,
      types: Object.entries(changes.types ?? {}).map((pair) => pair.join(":")),
    };
    const joined = (name) => [options[name], added[name]].flat().filter(Boolean).join(",");
    origins.set(copy.id, {
      file,
      options: { ...options, ...added, types: joined("types"), missing: joined("missing") },
    });
  }
  return copy;
}

/** Delete a table that a better reading of the same file and sheet has replaced, if this tab made it and no tree has it. */
export async function discardReplaced(dataset, better) {
  const file = origins.get(dataset.id)?.file;
  if (!file || file !== origins.get(better.id)?.file || dataset.sheet !== better.sheet) return false;
  const { total } = await get(path`trees`, { dataset_id: dataset.id, limit: 1 });
  if (!total) await request("DELETE", path`datasets/${dataset.id}`).catch(nullIfGone);
  return !total;
}
