// The first view: upload a table, or go back to an earlier tree or table.

import { link } from "./address.js";
import { get, nullIfGone, path, request } from "./api.js";
import { button, fill, h, problemLine } from "./dom.js";
import { ALGORITHMS, count, leaves, moment, tableName } from "./format.js";
import { uploader } from "./upload.js";

const PAGE = 8;

export async function homeView({ signal, show }) {
  const datasets = new Map();

  async function describeTree({ dataset_id: id, params, model, status }) {
    if (!datasets.has(id)) datasets.set(id, get(path`datasets/${id}`).catch(nullIfGone));
    const facts = [
      tableName(await datasets.get(id)),
      ALGORITHMS[params.algorithm],
      model ? leaves(model.n_leaves) : status,
    ];
    return [params.target, facts];
  }

  const describeTable = (dataset) => [
    tableName(dataset),
    [count(dataset.n_rows, "row"), count(dataset.columns.length, "column")],
  ];

  const lists = await Promise.all([
    listing("Trees", "trees", describeTree),
    listing("Tables", "datasets", describeTable),
  ]);
  const pitch = h(
    "div.pitch",
    h("h1", "Grow a tree once. Prune it to any α."),
    h(
      "p",
      "Upload a table and pick what to predict. Every pruned tree is scored and kept, so you can slide from the full tree to its root and take the one you want.",
    ),
  );
  show("", h("div.home", pitch, uploader(signal), h("div.listings", lists)));
}

/** The newest things of a kind, with more on request. `describe` gives each one's name and facts. */
async function listing(title, kind, describe) {
  const list = h("ul");
  const problem = problemLine();
  const more = button(
    "Show more",
    problem.guard(() => load(list.children.length + 3 * PAGE)),
    { class: "link" },
  );
  const section = h("section.card.listing", { "aria-label": title, tabindex: -1 }, h("h2", title), list, problem, more);

  async function entry(item) {
    const [name, facts] = await describe(item);
    const remove = problem.guard(async () => {
      if (!confirm(`Delete “${name}” (${facts.join(", ")})? This cannot be undone.`)) return;
      await request("DELETE", path`${kind}/${item.id}`);
      await load(Math.max(list.children.length, PAGE));
      section.focus();
    });
    const details = h("span.muted.small.clipped", [...facts, moment(item.created_at)].join(" · "));
    return h(
      "li",
      h("a", { href: link(kind, item.id) }, h("strong.clipped", name), details),
      button("Delete", remove, { class: "link small", "aria-label": `Delete ${name}` }),
    );
  }

  async function load(limit) {
    const { items, total } = await get(path`${kind}`, { limit });
    fill(list, await Promise.all(items.map(entry)));
    more.hidden = items.length === total;
    section.hidden = !total;
  }

  await load(PAGE);
  return section;
}
