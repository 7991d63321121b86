// The first view: upload a table, or go back to what is stored.

import { coalesced, h } from "../common/dom.js";
import { ALGORITHMS, leaves, making, moment, tableName, tableSize } from "../common/format.js";
import { problemBox } from "../common/problems.js";
import { isUnfinished } from "../tree/progress.js";
import { describeModel, lookUp, modelTitle, treeTitle } from "./describe.js";
import { listing } from "./listing.js";
import { uploader } from "./upload.js";

const TICK_MS = 1000;
const TICKS_WHEN_IDLE = 10;

const LISTS = [
  [
    "Trees",
    "trees",
    async (tree, find) => {
      const table = tableName(await find("datasets", tree.dataset_id));
      const size = tree.model ? leaves(tree.model.n_leaves) : tree.status;
      return [treeTitle(tree), [size, ALGORITHMS[tree.params.algorithm], table, moment(tree.created_at)]];
    },
  ],
  ["Tables", "datasets", (dataset) => [tableName(dataset), [tableSize(dataset), moment(dataset.created_at)]]],
  [
    "Aliases",
    "aliases",
    async (alias, find) => [alias.name, [await describeModel(alias.model_id, find), moment(alias.updated_at)]],
  ],
  [
    "Kept models",
    "models",
    async (model, find) => [await modelTitle(model, find), [making(model), moment(model.created_at)]],
  ],
];

export async function homeView({ signal, show }) {
  const problem = problemBox();
  const load = async () => {
    const find = lookUp();
    await Promise.all(lists.map((list) => list.load(find)));
  };
  // Trees finish, and other people add and delete things.
  let failure = null;
  const refresh = coalesced(async () => {
    failure = await load().catch((error) => error);
    if (failure) problem.show(failure, { retry: refresh });
    else problem.clear();
  });
  const lists = LISTS.map(([title, kind, describe]) => listing({ title, kind, describe, refresh }));
  await load();
  const refreshIfSeen = () => document.hidden || failure?.status === 401 || refresh();
  let nTicks = 0;
  const timer = setInterval(() => {
    if (signal.aborted) clearInterval(timer);
    else if (++nTicks % TICKS_WHEN_IDLE === 0 || lists[0].items.some(isUnfinished)) refreshIfSeen();
  }, TICK_MS);
  addEventListener("focus", refreshIfSeen, { signal });

  const pitch = h(
    "div.pitch",
    h("h1", "Grow a tree once. Prune it to any α."),
    h(
      "p",
      "Upload a table and pick what to predict. Every pruned tree is scored and kept, so you can slide from the full tree to its root and take the one you want.",
    ),
  );
  const listings = lists.map((list) => list.element);
  show("", h("div.home", pitch, uploader(signal), problem, h("div.listings", listings)));
}
