// Store tables. The tab holds on to their files, so that another sheet or other options need no second choice.

import { get, path, request, send, sendFile } from "./api.js";

/** Of each table that this tab made: the file, the reading options, and the id of the upload that it stems from. */
export const origins = new Map();

export async function upload(file, options) {
  const dataset = await sendFile(path`datasets`, file, { name: file.name, ...options });
  origins.set(dataset.id, { file, options, uploadId: dataset.id });
  return dataset;
}

/** A copy with other `types`, or more `missing` markers. */
export async function retype(dataset, changes) {
  const copy = await send("POST", path`datasets/${dataset.id}/retype`, changes);
  if (origins.has(dataset.id)) {
    const { options, ...origin } = origins.get(dataset.id);
    const added = {
      ...changes,
      types: Object.entries(changes.types ?? {}).map((pair) => pair.join(":")),
    };
    const joined = (name) => [options[name], added[name]].flat().filter(Boolean).join(",");
    origins.set(copy.id, {
      ...origin,
      options: { ...options, ...added, types: joined("types"), missing: joined("missing") },
    });
  }
  return copy;
}

/**
 * Delete a copy that a further copy has replaced, and tell whether it went. A copy can lose cells and the file can
 * change, so a table as it was uploaded always stays. So does a copy whose upload is gone, or which a tree may use.
 */
export async function discardCopy({ id, created_at: madeAt }) {
  const { uploadId = id } = origins.get(id) ?? {};
  if (uploadId === id) return false;
  try {
    const [{ items }] = await Promise.all([get(path`trees`, { limit: 1 }), get(path`datasets/${uploadId}`)]);
    if (items.some((tree) => new Date(tree.created_at) >= new Date(madeAt))) return false;
    await request("DELETE", path`datasets/${id}`);
    return true;
  } catch {
    return false; // A copy too many does no harm.
  }
}
