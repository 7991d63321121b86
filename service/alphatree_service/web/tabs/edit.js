// Change the tree at a node: force another split there and grow it again, or make the node a leaf.

import { go, link } from "../common/address.js";
import { get, path, send } from "../common/api.js";
import { field, form, h, select } from "../common/dom.js";
import { readNumber } from "../common/format.js";
import { requestOf } from "../table/choices.js";

/** Raising moves nodes, so that the way to one is no longer the grown tree's. */
export const canRegrow = ({ dataset, model }) => Boolean(dataset) && model.method !== "error_based";

/** Grow a new tree with the same settings, the same splits down to the last of `nodes`, and `split` there. */
export async function regrow(state, nodes, split) {
  const { tree } = state;
  const request = requestOf(tree);
  const chosenAt = async ({ id }) => (await get(path`trees/${tree.id}/nodes/${id}/splits`, { limit: 1 })).items[0];
  const above = await Promise.all(nodes.slice(0, -1).map(chosenAt));
  const test = ({ op, values }) => JSON.stringify([op, values]);

  /** What was forced before stays so on the branches that lead elsewhere. */
  function forcedFrom(depth, before) {
    if (depth === above.length) return split;
    const { forced, branches } = above[depth];
    const isOnTheWay = ({ condition }) => test(condition) === test(nodes[depth + 1].condition);
    const child = (branch, i) =>
      isOnTheWay(branch) ? forcedFrom(depth + 1, before?.children?.[i]) : (before?.children?.[i] ?? null);
    return { ...forced, children: branches.map(child) };
  }

  const body = { ...request, dataset_id: tree.dataset_id, forced: forcedFrom(0, request.forced) };
  const { id } = await send("POST", path`trees`, body, { wait: 0 });
  go(link("trees", id, { test: state.test, validation: state.validation }), state.signal);
}

/** A form for a split at a threshold of the user's own. `take` is given a function that makes the split. */
export function thresholdForm({ tree, params, dataset }, usual, take) {
  const types = new Map(dataset.columns.map(({ name, type }) => [name, type]));
  const levelled = new Set(params.categorical);
  const features = tree.features.filter((name) => !levelled.has(name));
  if (!features.length) return null;
  const feature = select(
    { name: "feature" },
    features.map((name) => [name, name]),
  );
  if (features.includes(usual)) feature.value = usual;
  const split = ({ feature, threshold = "" }) => ({
    feature,
    threshold: types.get(feature) === "date" ? threshold : readNumber(threshold, "The threshold"),
  });
  return form(
    "form.own-split",
    (fields) => take(() => split(fields)),
    field("Or split by", feature),
    field("at threshold", h("input", { name: "threshold", autocomplete: "off" })),
    h("button", "Regrow"),
  );
}

/** The other methods answer without shrinkage, and an adjusted model would lose its adjustment. */
export const canMakeLeaf = ({ tree, sequence }, model) =>
  tree && (sequence.has(model) || (model.method === "manual" && model.threshold == null && model.interval == null));

export async function makeLeaf(state, model, id) {
  const before =
    model.method === "manual" ? (await get(path`models/${model.id}`)).nodes.filter((node) => node.is_leaf) : [];
  const selector = model.step == null ? { select: "grown" } : { step: model.step };
  const body = { method: "manual", nodes: [...before.map((node) => node.id), id], ...selector };
  const pruned = await send("POST", path`trees/${state.tree.id}/prune`, body, { max_depth: 0 });
  state.set({ model: pruned, node: id, root: state.root });
}
