// Each column with its tick, its type and its constraint, and why the tree would pass it over.

import { fill, h, linkButton, select } from "../common/dom.js";
import { number } from "../common/format.js";
import { fixButtons, problemBox, reasonInWords } from "../common/problems.js";
import { numberCells, table } from "../common/widgets.js";
import { FOLD_ROLES, SOLE_ROLES } from "./choices.js";
import { constraint } from "./constraints.js";

const PAGE = 100;
const TYPES = { number: "number", category: "category", date: "date", text: "text", boolean: "true/false" };
const TAGS = { fold_column: "folds" };

const toggled = (list = [], name, isIn) => [...list.filter((other) => other !== name), ...(isIn ? [name] : [])];

/** `retype(changes, choices)` goes on to a copy of the table with other types. */
export function columnsCard(view, retype) {
  const { columns } = view.dataset;
  const grid = table(["Use", "Column", "Type", "Constraint", ">Missing", ">Distinct"], []);
  const filter = h("input", {
    type: "search",
    placeholder: "Find a column",
    "aria-label": "Find a column",
    oninput: list,
  });
  const more = linkButton("Show more columns", () => {
    limit += 5 * PAGE;
    list();
  });
  let limit = PAGE;
  let rows = [];

  function list() {
    const found = columns.filter(({ name }) => name.toLowerCase().includes(filter.value.toLowerCase()));
    rows = found.slice(0, limit).map((column) => columnRow(view, column, retype));
    fill(
      grid.querySelector("tbody"),
      rows.map((row) => row.elements),
    );
    more.hidden = found.length <= limit;
    update();
  }

  function update() {
    for (const row of rows) row.update();
  }

  list();
  const heading = h("div.row.spread", h("h2", "Columns"), columns.length > 20 && filter);
  return { element: h("section.card.stack.columns", { "aria-label": "Columns" }, heading, grid, more), update };
}

function columnRow(view, column, retype) {
  const { name, type, n_missing: nMissing, n_distinct: nDistinct } = column;
  const problem = problemBox();
  const use = h("input", { type: "checkbox", "aria-label": `Use ${name}`, onchange: tick });
  const [tag, why] = [h("span.tag"), h("div.why")];
  const types = Object.entries(TYPES).filter(([value]) => type !== "boolean" || value !== "category");
  const kind = select({ "aria-label": `Type of ${name}`, onchange: onType }, types);
  const rule = constraint(view, column, problem);

  function tick() {
    const { include, exclude } = view.choices;
    view.choose({ include: toggled(include, name, use.checked), exclude: toggled(exclude, name, !use.checked) });
  }

  let wanted;
  function onType() {
    wanted = kind.value;
    changeType();
  }

  const changeType = problem.guard(
    async (fix) => {
      const choices = {
        categorical: toggled(view.choices.categorical, name, wanted === "category"),
        ...rule.cleared(),
      };
      if ([type, "category"].includes(wanted)) view.choose(choices);
      else await retype({ types: { [name]: wanted }, ...fix }, choices);
    },
    (error) => {
      update();
      return fixButtons(error, changeType);
    },
  );

  const cells = [
    h("td", use, tag),
    h("th", { scope: "row" }, name, why),
    h("td", kind),
    h("td", rule.element),
    numberCells(number(nMissing), number(nDistinct)),
  ];
  const element = h("tr", cells);

  function update() {
    const { choices, planned } = view;
    const role = SOLE_ROLES.find((each) => choices[each] === name);
    const setsFolds = FOLD_ROLES.some((each) => (choices[each] ?? planned?.plan.params[each]) === name);
    const reason = planned?.reasons.get(name);
    const [isTicked, isUnticked] = [choices.include?.includes(name), choices.exclude?.includes(name)];
    use.checked = !isUnticked && (isTicked || !(reason || setsFolds));
    // Until the server has accepted the choices, it is not known what it would pass over.
    use.indeterminate = !(planned || isTicked || isUnticked);
    use.hidden = Boolean(role);
    tag.hidden = !role;
    tag.textContent = TAGS[role] ?? role;
    why.textContent = role ? "" : explanation(use.checked, setsFolds, reason);
    kind.value = type !== "boolean" && choices.categorical?.includes(name) ? "category" : type;
    element.className = role ? "has-role" : use.checked ? "" : "unused";
    rule.update(!role && use.checked);
  }

  return { elements: [element, h("tr.extra", h("td", { colspan: 6 }, problem, rule.editor))], update };
}

function explanation(isUsed, setsFolds, reason) {
  const why = reason && reasonInWords(reason).replace(/\.$/, "");
  if (setsFolds) return why ? `Sets the folds: ${why}.` : "Sets the folds.";
  if (!why) return "";
  return isUsed ? `Used because you ticked it (${why}).` : `Left out (${why}). Tick it to use it.`;
}
