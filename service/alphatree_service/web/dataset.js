// A table's columns, and the form that grows a tree on it. The form's values are kept in the URL.

import { link, rememberAddress } from "./address.js";
import { get, path, send } from "./api.js";
import { field, filledFields, form, h, problemLine, select, table } from "./dom.js";
import { count, number, tableName } from "./format.js";
import { settingFields, typed } from "./settings.js";

const SAMPLE_ROWS = 20;
const MOST_CLASSES_GUESSED = 20;

export async function datasetView({ id, query, show }) {
  const [dataset, sample, api] = await Promise.all([
    get(path`datasets/${id}`),
    get(path`datasets/${id}/rows`, { limit: SAMPLE_ROWS }),
    get("openapi.json"),
  ]);
  const names = dataset.columns.map((column) => column.name);
  const problem = problemLine();
  const settings = form("form.card.stack.settings", problem.guard(grow), formFields(api, names, problem));
  const { target } = settings.elements;
  target.value = likelyTarget(dataset.columns).name;
  for (const [name, value] of query) if (settings.elements.namedItem(name)) settings.elements[name].value = value;
  const rows = dataset.columns.map((column) => columnRow(column, sample.items, query));

  const excluded = () => rows.filter((row) => !row.use.checked && row.name !== target.value).map((row) => row.name);
  const categorical = () =>
    rows.filter((row) => row.kind?.value === "category" && row.use.checked).map((row) => row.name);

  async function grow({ keep_all: keepAll, ...texts }) {
    const fields = typed(settings, texts);
    const roles = Object.keys(fields).filter((name) => /^(target|weight|.*_column)$/.test(name));
    const features = rows.filter((row) => row.use.checked && !roles.some((role) => fields[role] === row.name));
    const columns = keepAll ? { features: features.map((row) => row.name) } : { exclude: excluded() };
    const body = { dataset_id: dataset.id, ...fields, ...columns, categorical: categorical() };
    history.replaceState(null, "", address());
    location.hash = link("trees", (await send("POST", path`trees`, body, { wait: 0 })).id);
  }

  function address() {
    const query = new URLSearchParams(filledFields(settings));
    for (const name of excluded()) query.append("exclude", name);
    for (const name of categorical()) query.append("categorical", name);
    return `${link("datasets", dataset.id)}?${query}`;
  }

  function markTarget() {
    for (const row of rows) row.element.classList.toggle("target", row.name === target.value);
  }

  function onchange() {
    markTarget();
    rememberAddress(address());
  }

  markTarget();
  const columns = table(
    ["Use", "Column", "Type", ">Missing", ">Distinct", "First values"],
    rows.map((row) => row.element),
  );
  const size = `${count(dataset.n_rows, "row")} · ${count(names.length, "column")}`;
  show(
    tableName(dataset),
    h("header.title", h("h1", tableName(dataset)), h("p.muted", size)),
    dataset.notes.map((note) => h("p.note", note)),
    h("div.dataset", { onchange }, settings, h("section.card.columns", { "aria-label": "Columns" }, columns)),
  );
}

/** Targets tend to stand last or first, and a column of a few words is likelier than one of numbers. */
function likelyTarget(columns) {
  const ends = [columns.at(-1), columns[0]];
  const holdsClasses = ({ type, n_distinct: n }) =>
    ["text", "boolean"].includes(type) && n > 1 && n <= MOST_CLASSES_GUESSED;
  return ends.find(holdsClasses) ?? ends[0];
}

function columnRow({ name, type, n_missing: nMissing, n_distinct: nDistinct }, sample, query) {
  const use = h("input", {
    type: "checkbox",
    checked: !query.getAll("exclude").includes(name),
    "aria-label": `Use ${name}`,
  });
  const isOrdered = type === "number" || type === "date";
  const kind = isOrdered
    ? select({ "aria-label": `Treat ${name} as` }, [
        [type, type],
        ["category", "category"],
      ])
    : null;
  if (kind && query.getAll("categorical").includes(name)) kind.value = "category";
  const values = [...new Set(sample.map((row) => row[name]))]
    .filter((value) => value != null)
    .slice(0, 5)
    .join(", ");
  const element = h(
    "tr",
    h("td", use, h("span.tag", "target")),
    h("th", { scope: "row" }, name),
    h("td", kind ?? h("span.type", type)),
    h(nMissing ? "td.number" : "td.number.muted", number(nMissing)),
    h("td.number", number(nDistinct)),
    h("td.muted.clipped", { title: values }, values),
  );
  return { name, use, kind, element };
}

function formFields(api, names, problem) {
  const { usual, more } = settingFields(api, names);
  const columns = names.map((name) => [name, name]);
  const keepAll = select({ name: "keep_all" }, Object.entries({ "": "leave out", yes: "use" }));
  return [
    field("Target", select({ name: "target" }, columns)),
    usual,
    h("details", h("summary", "More settings"), h("div.fields", more, field("Identifiers, sparse text", keepAll))),
    problem,
    h("button.primary", "Grow the tree"),
  ];
}
