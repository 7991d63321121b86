// The tab for taking the shown model away: the exports, the curl call, and an alias.

import { link } from "../common/address.js";
import { getAll, getModel, path, send } from "../common/api.js";
import { curlCall } from "../common/curl.js";
import { field, fill, form, h, linkButton } from "../common/dom.js";
import { percent } from "../common/format.js";
import { fixButtons, problemBox } from "../common/problems.js";
import { bars } from "../common/widgets.js";
import { exportForm } from "./export.js";
import { currentRow, neededValues } from "./sample.js";

const MOST_FEATURES = 10;

export function useTab(state) {
  // The call names the model by its id, since anyone can move an alias to another.
  const call = state.live("use", ["model", "row"], async () => {
    const model = await getModel(state.model.id);
    return curlCall("Predict with this model", model.id, neededValues(model, await currentRow(state)));
  });

  const importance = state.live("use", ["model"], async () => {
    const shares = Object.entries((await getModel(state.model.id)).importance).filter(([, share]) => share > 0);
    const rows = shares.sort((a, b) => b[1] - a[1]).map(([feature, share]) => [feature, share, percent(share)]);
    const title = `Feature importance${rows.length > MOST_FEATURES ? `: the top ${MOST_FEATURES} of ${rows.length}` : ""}`;
    return rows.length > 0 && [h("h3", title), bars(rows.slice(0, MOST_FEATURES))];
  });

  return [exportForm(state), call, naming(state), importance];
}

/** Give the model an alias, or put it among the kept ones. */
function naming(state) {
  const problem = problemBox();
  const status = h("p.muted.small", { role: "status" });
  const name = h("input", { placeholder: "such as production", autocomplete: "off", oninput: problem.clear });

  const aliases = state.live("use", ["model"], async () => {
    const own = (await getAll(path`aliases`)).filter((alias) => alias.model_id === state.model.id);
    const links = own.map((alias, i) => [i > 0 && ", ", h("a", { href: link("aliases", alias.name) }, alias.name)]);
    return (
      own.length > 0 && h("p.small", "At present it is named ", links, ". Open an alias for its call and its history.")
    );
  });
  addEventListener("focus", aliases.refresh, { signal: state.signal });

  const put = problem.guard(
    async (fix) => {
      if (!name.value.trim()) throw new Error("Type a name for the alias.");
      // Such a name would lead to another address, and never reach the server's own check.
      if (/^\.|\//.test(name.value.trim())) throw new Error("An alias cannot start with a dot, or hold a slash.");
      await send("PUT", path`aliases/${name.value.trim()}`, { model_id: state.model.id, ...fix });
      await aliases.refresh();
    },
    (error) => fixButtons(error, put),
  );

  const keep = problem.guard(async () => {
    await send("POST", path`trees/${state.tree.id}/prune`, { step: state.model.step }, { max_depth: 0 });
    fill(status, "It is listed under Kept models.");
  });

  state.watch(["model"], () => {
    problem.clear();
    fill(status, state.model.step != null && linkButton("List this step under Kept models", keep));
  });
  const controls = form(
    "form.joined",
    () => put(),
    field("Alias, a name that can be moved later", name),
    h("button", "Set alias"),
  );
  return [controls, problem, aliases, status];
}
