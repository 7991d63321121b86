// A table's view: its columns and rows, and the form that grows a tree on it. Every choice is kept in the URL.

import { go, link, rememberAddress } from "../common/address.js";
import { get, path, send } from "../common/api.js";
import { button, coalesced, fill, form, h } from "../common/dom.js";
import { tableName, tableSize } from "../common/format.js";
import { fixButtons, namesIn, notes, problemBox } from "../common/problems.js";
import { planTree, readChoices, tableLink, withoutEmpty } from "./choices.js";
import { columnsCard } from "./columns.js";
import { holdOut } from "./holdout.js";
import { previewCard } from "./preview.js";
import { rereading } from "./reread.js";
import { describeSettings, settingFields } from "./settings.js";
import { describePlan } from "./summary.js";

const MOST_CLASSES_GUESSED = 20;

export async function tableView({ id, query, signal, show }) {
  const [dataset, schemas, tables] = await Promise.all([
    get(path`datasets/${id}`),
    describeSettings(),
    get(path`datasets`),
  ]);
  const names = dataset.columns.map((column) => column.name);
  const problem = problemBox();
  const summary = h("div.stack", { "aria-live": "polite" });
  /** What the parts of this view share. `planned` is the last answer of `planTree`. */
  const view = {
    dataset,
    signal,
    others: tables.items.filter((other) => other.id !== id),
    choices: withoutEmpty({ target: likelyTarget(dataset).name, ...readChoices(query, names) }),
    planned: null,
    choose,
  };
  const reread = rereading(view);
  const parts = [settingFields(view, schemas), columnsCard(view, reread.retype), holdOut(view)];
  const [settings, columns, holding] = parts;

  function choose(changes) {
    view.choices = withoutEmpty({ ...view.choices, ...changes });
    rememberAddress(tableLink(id, view.choices), signal);
    for (const part of parts) part.update();
    replan();
  }

  function offers(error) {
    const added = ([name, value]) => [name, Array.isArray(value) ? [...(view.choices[name] ?? []), ...value] : value];
    return [
      fixButtons(error, (fix) => choose(Object.fromEntries(Object.entries(fix).map(added)))),
      error.code === "stray_cells" && button("Mark such cells as missing", reread.askForMarkers),
      settings.pointTo(namesIn(error.message)),
    ];
  }

  const replan = coalesced(async () => {
    try {
      view.planned = await planTree(dataset, view.choices);
      problem.clear();
      fill(summary, h("p.muted.small", describePlan(dataset, view.planned.plan)), notes(view.planned.plan.warnings));
      for (const part of parts) part.update();
    } catch (error) {
      problem.show(error, { retry: replan, offers: offers(error) });
      fill(summary);
    }
  });

  const grow = problem.guard(async () => {
    const { request } = await planTree(dataset, view.choices);
    const tree = await send("POST", path`trees`, request, { wait: 0 });
    go(link("trees", tree.id, { test: view.choices.test }), signal);
  }, offers);

  for (const part of parts) part.update();
  const [preview] = await Promise.all([previewCard(dataset), replan()]);
  const growing = form(
    "form.card.stack",
    grow,
    settings.element,
    h("button.primary", "Grow the tree"),
    problem,
    summary,
  );
  show(
    tableName(dataset),
    h("header.title", h("h1", tableName(dataset)), h("p.muted", tableSize(dataset))),
    h(
      "div.dataset",
      h("div.stack.settings", growing, holding.element),
      h("div.stack", reread.element, columns.element, preview),
    ),
  );
}

/** Targets tend to stand last, first or after an id, and a column of a few words is likelier than one of numbers. */
function likelyTarget({ columns, n_rows: nRows }) {
  const ends = [columns.at(-1), columns.find((column) => column.n_distinct < nRows) ?? columns[0]];
  const holdsClasses = ({ type, n_distinct: n }) =>
    ["text", "boolean"].includes(type) && n > 1 && n <= MOST_CLASSES_GUESSED;
  return ends.find(holdsClasses) ?? ends[0];
}
