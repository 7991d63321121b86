// A tree's view: the error curve above the drawing, and tabs beside them. An imported model has no curve.

import { go, link } from "../common/address.js";
import { getModel } from "../common/api.js";
import { button, h } from "../common/dom.js";
import { ALGORITHMS, count, leaves, tableName } from "../common/format.js";
import { notes, problemBox, reasonInWords } from "../common/problems.js";
import { names } from "../common/widgets.js";
import { FOLD_ROLES, SOLE_ROLES, requestOf, tableLink } from "../table/choices.js";
import { describeSettings } from "../table/settings.js";
import { tabs } from "../tabs/tabs.js";
import { curve } from "./curve.js";
import { diagram } from "./diagram.js";
import { finishedTree } from "./progress.js";
import { TreeState } from "./state.js";

export async function treeView({ id, query, signal, show }) {
  const tree = await finishedTree(id, { signal, show });
  if (tree.detail || tree.warnings.length) await describeSettings();
  const { target, algorithm, task } = tree.params;
  const table = tableLink(tree.dataset_id, { ...requestOf(tree), test: query.get("test") });
  if (tree.status !== "ready") {
    const title = tree.status === "failed" ? "The tree could not be grown" : "The tree was cancelled";
    const detail = tree.status === "failed" && problemBox().show(new Error(tree.detail));
    return show(
      title,
      h("section.card.notice.stack", h("h1", title), detail, h("a", { href: table }, "Back to the table")),
    );
  }

  const state = await TreeState.load({ tree }, query, signal);
  const name = tableName(state.dataset);
  const facts = [
    `${ALGORITHMS[algorithm]} ${task}${tree.name ? ` of ${target}` : ""}`,
    count(tree.n_rows, "row"),
    count(tree.features.length, "feature"),
    ...["forced", "monotone", "ordered"]
      .filter((setting) =>
        Object.values(tree.params[setting] ?? {})
          .flat()
          .some(Boolean),
      )
      .map((setting) => `${setting} splits`),
  ];
  const source = state.dataset ? h("a", { href: table }, name) : name;
  show(
    `${tree.name ?? target} · ${name}`,
    h(
      "header.title",
      h("h1", tree.name ?? target),
      h("p.muted", source, ` · ${facts.join(" · ")}`),
      leftOut(state),
      jumps(state),
    ),
    notes([...state.notes, ...tree.warnings]),
    h("div.explorer", curve(state), diagram(state), tabs(state)),
  );
}

export async function modelView({ id, query, signal, show }) {
  const model = await getModel(id);
  if (model.tree_id)
    return go(link("trees", model.tree_id, { ...Object.fromEntries(query), model: model.id }), signal, {
      replace: true,
    });
  const state = await TreeState.load({ imported: model }, query, signal);
  show(
    "Imported model",
    h("header.title", h("h1", "Imported model"), h("p.muted", `${model.task} · ${leaves(model.n_leaves)}`)),
    notes(state.notes),
    h("div.explorer.without-curve", diagram(state), tabs(state)),
  );
}

/** On a narrow screen the tabs are far below. */
function jumps(state) {
  const jump = (tab, label) =>
    button(label, () => {
      state.set({ tab });
      document.querySelector(".tabs").scrollIntoView();
    });
  return h("div.row.jumps", jump("score", "Score it ↓"), jump("predict", "Predict with it ↓"));
}

function leftOut({ tree, params, dataset }) {
  const { ignored, features, n_rows_left_out: nRows } = tree;
  const known = new Set([
    ...features,
    ...ignored.map(({ column }) => column),
    ...SOLE_ROLES.map((role) => params[role]),
  ]);
  const others = dataset?.columns.map(({ name }) => name).filter((name) => !known.has(name)) ?? [];
  const nColumns = ignored.length + others.length;
  const amounts = [nColumns && count(nColumns, "column"), nRows && count(nRows, "row")].filter(Boolean);
  const role = (column) => (FOLD_ROLES.some((each) => params[each] === column) ? "sets the folds: " : "");
  const reasons = [
    ...ignored.map(({ column, reason }) => [column, role(column) + reasonInWords(reason)]),
    others.length && [names(others), "not ticked"],
    nRows && [count(nRows, "row"), "no target or no weight"],
  ];
  const lines = reasons.filter(Boolean).map(([what, why]) => h("p", h("strong", what), ` · ${why}`));
  return amounts.length > 0 && h("details.left-out", h("summary", `${amounts.join(" and ")} left out`), lines);
}
