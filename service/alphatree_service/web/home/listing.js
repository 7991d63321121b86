// The newest things of a kind, with more on request, and a way to delete each.

import { link } from "../common/address.js";
import { get, getAll, nullIfGone, path, request } from "../common/api.js";
import { fill, h, linkButton } from "../common/dom.js";
import { fixButtons, problemBox } from "../common/problems.js";

const PAGE = 6;

/** `describe(item, find)` gives each one's name and facts. `refresh` loads all the lists again. */
export function listing({ title, kind, describe, refresh }) {
  const list = h("ul");
  const more = linkButton("Show more", () => {
    limit += 4 * PAGE;
    refresh();
  });
  const element = h("section.card.listing", { "aria-label": title, tabindex: -1 }, h("h2", title), list, more);
  let limit = PAGE;
  /** An entry that has not changed stays, with its focus and its error. */
  let entries = new Map();

  function entry(id, name, facts) {
    const problem = problemBox();
    const remove = problem.guard(
      async (query) => {
        await request("DELETE", path`${kind}/${id}`, { query }).catch(nullIfGone);
        await refresh();
        element.focus({ preventScroll: true });
      },
      async (error) => (error.code === "has_aliases" ? aliasLinks(id) : fixButtons(error, remove)),
    );
    const ask = () => confirm(`Delete “${name}” (${facts})? This cannot be undone.`) && remove();
    return h(
      "li",
      h("a", { href: link(kind, id) }, h("strong", name), h("span.muted.small", facts)),
      linkButton("Delete", ask, { "aria-label": `Delete ${name}` }),
      problem,
    );
  }

  async function load(find) {
    const { items, total } = await get(path`${kind}`, { limit });
    const described = await Promise.all(items.map((item) => describe(item, find)));
    entries = new Map(
      described.map(([name, facts], i) => {
        const parts = [items[i].id ?? items[i].name, name, facts.join(" · ")];
        return [String(parts), entries.get(String(parts)) ?? entry(...parts)];
      }),
    );
    const rows = [...entries.values()];
    if (rows.length !== list.children.length || rows.some((row, i) => row !== list.children[i])) fill(list, rows);
    more.hidden = items.length === total;
    element.hidden = !total;
    made.items = items;
  }

  const made = { element, load, items: [] };
  return made;
}

/** Links to the aliases that name a model, or any model of a tree. */
async function aliasLinks(id) {
  const [aliases, models] = await Promise.all([getAll(path`aliases`), getAll(path`models`)]).catch(() => [[], []]);
  const own = new Set([id, ...models.filter((model) => model.tree_id === id).map((model) => model.id)]);
  return aliases
    .filter(({ model_id: named }) => own.has(named) || named.startsWith(`${id}.`))
    .map(({ name }) => h("a", { href: link("aliases", name) }, `Move or delete “${name}”`));
}
