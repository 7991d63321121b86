// Name trees and models for a list, where ids would tell nothing.

import { get, getModel, nullIfGone, path } from "../common/api.js";
import { leaves } from "../common/format.js";

/** `find(kind, id)` gives a thing, or null if it is gone. It asks for each only once. */
export function lookUp() {
  const found = new Map();
  return (kind, id) => {
    if (!id) return null;
    if (!found.has(id)) found.set(id, (kind === "models" ? getModel(id) : get(path`${kind}/${id}`)).catch(nullIfGone));
    return found.get(id);
  };
}

export const treeTitle = (tree) => (tree ? (tree.name ?? tree.params.target) : "Imported model");

export const modelTitle = async (model, find) =>
  model ? `${treeTitle(await find("trees", model.tree_id))}, ${leaves(model.n_leaves)}` : "A deleted model";

export const describeModel = async (id, find) => modelTitle(await find("models", id), find);
