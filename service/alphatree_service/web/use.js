// The tab for taking the shown model away: the curl call, an alias, and the exports.

import { get, path, request, send } from "./api.js";
import { bars, button, field, fill, form, h, problemLine, select } from "./dom.js";
import { percent } from "./format.js";
import { storedKey } from "./key.js";
import { currentRow, neededValues } from "./sample.js";

const FORMATS = [
  ["If-then rules", { format: "rules" }],
  ["Python function", { format: "python" }],
  ["SQL for SQLite", { format: "sql", dialect: "sqlite" }],
  ["SQL for Postgres", { format: "sql", dialect: "postgres" }],
  ["SQL for MySQL", { format: "sql", dialect: "mysql" }],
  ["SQL for DuckDB", { format: "sql", dialect: "duckdb" }],
  ["ONNX", { format: "onnx" }],
  ["JSON model", { format: "json" }],
  ["SVG picture", { format: "svg" }],
  ["Graphviz DOT", { format: "dot" }],
];
const MOST_FEATURES = 10;

export function useTab(state) {
  const [call, importance] = [h("pre", { tabindex: 0, "aria-label": "The curl call" }), h("div.stack")];
  const problem = problemLine();
  const aliases = new Map();
  const copy = button("Copy", copyCall, { class: "link", "aria-live": "polite" });

  async function copyCall() {
    getSelection().selectAllChildren(call);
    // The clipboard is closed to pages served over plain HTTP from another machine.
    const copied = await navigator.clipboard?.writeText(call.textContent).then(
      () => true,
      () => false,
    );
    copy.textContent = copied ? "Copied" : "Press Ctrl+C";
  }

  const refresh = state.watchInTab(
    "use",
    ["model", "row"],
    problem.guard(async () => {
      const model = await get(path`models/${state.model.id}`, { max_depth: 0 });
      const name = [...aliases].findLast(([, id]) => id === model.id)?.[0] ?? model.id;
      call.textContent = curl(path`models/${name}/predict`, { rows: [neededValues(model, await currentRow(state))] });
      copy.textContent = "Copy";
      const shares = Object.entries(model.importance)
        .filter(([, share]) => share > 0)
        .sort((a, b) => b[1] - a[1]);
      const rows = shares.slice(0, MOST_FEATURES).map(([feature, share]) => [feature, share, percent(share)]);
      fill(importance, rows.length > 0 && [h("h3", "Feature importance"), bars(rows)]);
    }),
  );

  function onNamed(alias) {
    aliases.set(alias.name, alias.model_id);
    refresh();
  }

  const heading = h("div.row.spread", h("h3", "Predict with this model"), copy);
  return [heading, call, problem, aliasForm(state, onNamed), exportForm(state), importance];
}

function curl(address, body) {
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  const key = storedKey() && '-H "Authorization: Bearer $ALPHATREE_KEY"';
  const parts = [`curl ${quoted(new URL(address, location.href).href)}`, key, `--json ${quoted(JSON.stringify(body))}`];
  return parts.filter(Boolean).join(" \\\n  ");
}

function aliasForm(state, onNamed) {
  const problem = problemLine();
  const status = h("p.muted.small", { role: "status" });
  const name = h("input", { required: true, placeholder: "production", autocomplete: "off", oninput: reset });
  const force = button("Move it anyway", () => put(true), { hidden: true });

  function reset() {
    force.hidden = true;
    status.textContent = problem.textContent = "";
  }

  const put = problem.guard(async (isForced) => {
    reset();
    const body = { model_id: state.model.id, force: isForced };
    const alias = await send("PUT", path`aliases/${name.value.trim()}`, body).catch((error) => {
      force.hidden = error.status !== 409;
      throw error;
    });
    const was = alias.previous_model_id ? ` Before, it named ${alias.previous_model_id}.` : "";
    status.textContent = `“${alias.name}” now names this model.${was}`;
    onNamed(alias);
  });

  state.watch(["model"], reset);
  const controls = h("div.joined", field("Alias, to use in place of the id", name), h("button", "Set alias"));
  return form("form.stack", () => put(false), controls, status, problem, force);
}

function exportForm(state) {
  const problem = problemLine();
  const format = select(
    { onchange: reset },
    FORMATS.map(([label], i) => [i, label]),
  );
  const remedy = h("button", { type: "button", hidden: true });

  function reset() {
    remedy.hidden = true;
    problem.textContent = "";
  }

  const download = problem.guard(async (options) => {
    reset();
    const query = { ...FORMATS[format.value][1], ...options };
    const response = await request("GET", path`models/${state.model.id}/export`, { query }).catch((error) => {
      // A refusal that names an option becomes a button that applies it.
      const [offer, name, value] = error.message.match(/\b(missing|max_depth)=(\w+)/) ?? [];
      Object.assign(remedy, {
        hidden: !offer,
        textContent: `Download with ${offer}`,
        onclick: () => download({ [name]: value }),
      });
      throw error;
    });
    const href = URL.createObjectURL(await response.blob());
    h("a", { href, download: response.headers.get("Content-Disposition").match(/filename="(.+)"/)[1] }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });

  state.watch(["model"], reset);
  return form(
    "form.stack",
    () => download(),
    h("div.joined", field("Export", format), h("button", "Download")),
    problem,
    remedy,
  );
}
