// Download the shown model in another form.

import { path, request } from "../common/api.js";
import { field, form, h, select } from "../common/dom.js";
import { saveAnswer } from "../common/files.js";
import { fixButtons, problemBox } from "../common/problems.js";

const FORMATS = [
  ["If-then rules", { format: "rules" }],
  ["Python function", { format: "python" }],
  ["SQL for SQLite", { format: "sql", dialect: "sqlite" }],
  ["SQL for Postgres", { format: "sql", dialect: "postgres" }],
  ["SQL for MySQL", { format: "sql", dialect: "mysql" }],
  ["SQL for DuckDB", { format: "sql", dialect: "duckdb" }],
  ["ONNX", { format: "onnx" }],
  ["PMML", { format: "pmml" }],
  ["JSON model", { format: "json" }],
  ["SVG picture", { format: "svg" }],
  ["Graphviz DOT", { format: "dot" }],
];
const MOST_SUGGESTED = 200;

export function exportForm(state) {
  const problem = problemBox();
  const format = select(
    { onchange: reset },
    FORMATS.map(([label], i) => [i, label]),
  );
  const table = h("input", { placeholder: "data", autocomplete: "off" });
  const key = h("input", { placeholder: "none", autocomplete: "off", list: "key-columns" });
  const columns = state.dataset?.columns.slice(0, MOST_SUGGESTED).map(({ name }) => h("option", { value: name }));
  const forSql = h(
    "div.fields",
    field("Table to select from", table),
    field("Key column to keep", key),
    h("datalist", { id: "key-columns" }, columns),
  );

  function reset() {
    problem.clear();
    forSql.hidden = FORMATS[format.value][1].format !== "sql";
  }

  const download = problem.guard(
    async (fix) => {
      const chosen = {
        ...FORMATS[format.value][1],
        ...(!forSql.hidden && { table: table.value.trim() || null, keep: key.value || null }),
      };
      const query = fix?.format ? fix : { ...chosen, ...fix };
      await saveAnswer(await request("GET", path`models/${state.model.id}/export`, { query }));
    },
    (error) => fixButtons(error, download),
  );

  state.watch(["model"], reset);
  return form(
    "form.stack",
    () => download(),
    h("div.joined", field("Export", format), h("button", "Download")),
    forSql,
    problem,
  );
}
