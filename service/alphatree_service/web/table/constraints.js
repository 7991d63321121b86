// What a tree must respect of one column: the direction of a number's effect, or the order of its levels.

import { get, path } from "../common/api.js";
import { field, fill, h, option, select } from "../common/dom.js";

const MOST_ORDERED = 100;
const ROWS_READ = 2000;
const SLICES = 5;
const ORDERS = [
  ["", "no constraint"],
  ["ordered", "in order"],
];

export function constraint(view, column, problem) {
  const { name, type } = column;
  const element = select(
    { "aria-label": `Constraint on ${name}`, onchange: problem.guard(change, () => update(true)) },
    [],
  );
  const levels = h("textarea", {
    rows: Math.min(column.n_distinct + 1, 10),
    onchange: () => setOrder(levels.value.split("\n")),
  });
  const editor = field(`The levels of ${name}, one to a line, in their order`, levels);
  const hasLevels = () => !["number", "date"].includes(type) || Boolean(view.choices.categorical?.includes(name));
  const own = (setting, fields = view.choices) =>
    Object.entries(fields[setting] ?? {}).find(([other]) => other === name)?.[1];
  // A table can give the order itself, which an empty list undoes.
  const order = () => [own("ordered") ?? own("ordered", view.planned?.plan.params)].find((listed) => listed?.length);
  let offered;

  /** A setting by column, with this column's entry changed or taken out. */
  function changed(setting, value) {
    const others = Object.entries(view.choices[setting] ?? {}).filter(([other]) => other !== name);
    return { [setting]: Object.fromEntries(value ? [...others, [name, value]] : others) };
  }

  function setOrder(lines) {
    const listed = lines.map((line) => line.trim()).filter(Boolean);
    view.choose(changed("ordered", listed));
  }

  async function change() {
    if (!hasLevels()) view.choose(changed("monotone", +element.value));
    else setOrder(element.value ? await levelsOf(view.dataset, column) : []);
  }

  function update(isUsed) {
    const classes = view.planned?.plan.classes;
    const answer = classes ? `“${classes.at(-1)}”` : "it";
    const options = hasLevels()
      ? ORDERS
      : [
          ["", "no constraint"],
          ["1", `raises ${answer}`],
          ["-1", `lowers ${answer}`],
        ];
    if (offered !== (offered = String(options))) fill(element, options.map(option));
    const isPossible = hasLevels()
      ? type === "text" && column.n_distinct >= 3 && column.n_distinct <= MOST_ORDERED
      : !(classes?.length > 2);
    element.hidden = !isUsed || !(isPossible || own("monotone") || order());
    element.value = order() ? "ordered" : (own("monotone") ?? "");
    editor.hidden = !isUsed || !order();
    if (levels !== document.activeElement) levels.value = order()?.join("\n") ?? "";
  }

  return { element, editor, update, cleared: () => ({ ...changed("monotone"), ...changed("ordered") }) };
}

/** A start for the user's list: the levels in slices from all over the table, in alphabetical order. */
async function levelsOf(dataset, { name, n_distinct: nDistinct }) {
  const found = new Set();
  const limit = Math.min(ROWS_READ, Math.floor(1e6 / dataset.columns.length));
  const stride = Math.max(limit, Math.ceil((dataset.n_rows - limit) / (SLICES - 1)));
  for (let offset = 0; offset < dataset.n_rows && found.size < nDistinct; offset += stride) {
    const { items } = await get(path`datasets/${dataset.id}/rows`, { offset, limit });
    for (const row of items) if (row[name] != null) found.add(row[name]);
  }
  return [...found].sort(new Intl.Collator("en", { numeric: true }).compare);
}
