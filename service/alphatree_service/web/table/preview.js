// A table's rows as they were read, a page at a time.

import { get, path } from "../common/api.js";
import { button, fill, h } from "../common/dom.js";
import { exact, number } from "../common/format.js";
import { problemBox } from "../common/problems.js";
import { table } from "../common/widgets.js";

const PAGE = 10;
const MOST_COLUMNS = 200;

export async function previewCard(dataset) {
  const columns = dataset.columns.slice(0, MOST_COLUMNS);
  const [rows, place, problem] = [h("div"), h("span.muted.small"), problemBox()];
  const turn = problem.guard((by) => load(offset + by * PAGE));
  const [back, on] = [
    ["‹", "Earlier rows", -1],
    ["›", "Later rows", 1],
  ].map(([label, name, by]) => button(label, () => turn(by), { class: "square", "aria-label": name }));
  let offset = 0;

  async function load(from) {
    const { items } = await get(path`datasets/${dataset.id}/rows`, { offset: from, limit: PAGE });
    offset = from;
    const cell = (value, type) =>
      h(type === "number" ? "td.number" : "td", value == null ? h("i.muted", "missing") : exact(value));
    const cells = (row) => columns.map(({ name, type }) => cell(row[name], type));
    const lines = items.map((row) => h("tr", cells(row)));
    const headings = columns.map(({ name, type }) => (type === "number" ? `>${name}` : [name]));
    fill(rows, table(headings, lines));
    place.textContent = `${number(offset + 1)} to ${number(offset + items.length)} of ${number(dataset.n_rows)}`;
    back.disabled = !offset;
    on.disabled = offset + PAGE >= dataset.n_rows;
  }

  await load(0);
  const cut = dataset.columns.length > MOST_COLUMNS && h("p.muted.small", `The first ${MOST_COLUMNS} columns.`);
  const heading = h("div.row.spread", h("h2", "Rows"), h("div.row", place, back, on));
  return h("section.card.stack.preview", { "aria-label": "Rows" }, heading, problem, rows, cut);
}
