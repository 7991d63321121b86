// An alias: the model that it names, its history, and the ways to move or delete it.

import { go, link } from "../common/address.js";
import { get, path, request, send } from "../common/api.js";
import { curlCall } from "../common/curl.js";
import { button, field, fill, form, h, linkButton, select } from "../common/dom.js";
import { leaves, making, moment, number } from "../common/format.js";
import { fixButtons, problemBox } from "../common/problems.js";
import { names, table } from "../common/widgets.js";
import { describeModel, lookUp, treeTitle } from "./describe.js";

const MOST_LISTED = 50;

export async function aliasView({ id: name, signal, show }) {
  const [present, moving, history] = [h("section.card.stack"), h("div"), h("section.card.stack")];
  const problem = problemBox();
  let asked;

  const move = problem.guard(
    async (fields) => {
      asked = fields;
      await send("PUT", path`aliases/${name}`, fields);
      await load();
    },
    (error) => fixButtons(error, (fix) => move({ ...asked, ...fix })),
  );

  const remove = problem.guard(async () => {
    if (!confirm(`Delete the alias “${name}”? Clients that call it will be refused. Its model stays.`)) return;
    await request("DELETE", path`aliases/${name}`);
    go("#/", signal);
  });

  async function load() {
    const find = lookUp();
    const [alias, moves, targets] = await Promise.all([
      get(path`aliases/${name}`),
      get(path`aliases/${name}/history`, { limit: MOST_LISTED }),
      otherModels(find),
    ]);
    const model = await find("models", alias.model_id);
    const modelLink = async (id) => {
      const title = await describeModel(id, find);
      return (await find("models", id)) ? h("a", { href: link("models", id) }, title) : title;
    };
    const line = async ({ model_id: id, moved_at: time }) => {
      const canReturn = id !== alias.model_id && (await find("models", id));
      return h(
        "tr",
        h("td", moment(time)),
        h("td", id ? [await modelLink(id), h("div.muted.small", id)] : "The alias was deleted"),
        h("td.number", canReturn ? linkButton("Move back here", () => move({ model_id: id })) : null),
      );
    };

    const sent = alias.features === "all" ? "all the features of its tree" : alias.features && names(alias.features);
    const row = Object.fromEntries(model.required_features.map((feature) => [feature, null]));
    fill(
      present,
      h("p", `Since ${moment(alias.updated_at)} it names `, await modelLink(alias.model_id), "."),
      sent && h("p.muted", "Its clients send ", sent, "."),
      curlCall("Predict with whichever model it names", name, row),
    );
    const choice = select({ name: "model_id" }, [["", "choose a model"], ...targets.filter(([id]) => id !== model.id)]);
    const moveThere = (fields) => fields.model_id && move(fields);
    fill(moving, form("form.joined", moveThere, field("Move it to", choice), h("button", "Move")));
    fill(
      history,
      h("h2", "History"),
      table(["Moved", "To", ""], await Promise.all(moves.items.map(line))),
      moves.total > MOST_LISTED && h("p.muted.small", `The last ${MOST_LISTED} of ${number(moves.total)} moves.`),
    );
  }

  await load();
  const hint = h("p.muted.small", "For any other step of a tree, open that step and set the alias under Use.");
  show(
    name,
    h(
      "div.narrow.stack",
      h("header.row.spread", h("h1", `Alias ${name}`), button("Delete the alias", remove)),
      present,
      h("section.card.stack", moving, problem, hint),
      history,
    ),
  );
}

/** The newest trees' chosen models and the newest kept ones, as options. */
async function otherModels(find) {
  const [trees, kept] = await Promise.all([
    get(path`trees`, { status: "ready", limit: MOST_LISTED }),
    get(path`models`, { limit: MOST_LISTED }),
  ]);
  const pairs = trees.items.map((tree) => [tree.model, tree]);
  for (const model of kept.items) pairs.push([model, await find("trees", model.tree_id)]);
  const label = (model, tree) =>
    `${treeTitle(tree)}, ${leaves(model.n_leaves)} · ${making(model)} · ${moment(model.created_at)}`;
  return [...new Map(pairs.map(([model, tree]) => [model.id, label(model, tree)]))];
}
