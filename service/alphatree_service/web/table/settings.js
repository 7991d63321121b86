// The fields of the form that grows a tree. The further ones are made from the API's own description of the request.

import { get } from "../common/api.js";
import { button, field, fill, h, linkButton, numberInput, select } from "../common/dom.js";
import { numberOrText, tableName } from "../common/format.js";
import { LABELS } from "../common/problems.js";
import { names } from "../common/widgets.js";
import { FOLD_ROLES, SOLE_ROLES } from "./choices.js";
import { BY_CLASS, costGrid } from "./costs.js";

const KINDS = {
  cart: ["CART", "Two-way splits, each the best at its node. The usual choice."],
  distilled: ["Most accurate", "An ensemble teaches one small tree. It takes longer to grow."],
  c45: ["C4.5", "A branch for each category, chosen by gain ratio. For classes only."],
  id3: ["ID3", "A branch for each category, chosen by information gain. For classes only."],
};
/** Each goal's label, the settings that it stands for, and the one that it asks for. */
const GOALS = {
  "": ["as the column suggests", {}],
  classification: ["a class", { task: "classification" }],
  regression: ["an average amount", { task: "regression" }],
  absolute_error: ["a median amount", { task: "regression", criterion: "absolute_error" }],
  quantile: ["a quantile", { task: "regression", criterion: "quantile", quantile: 0.9 }, "quantile"],
  poisson: ["a count or a rate", { task: "regression", criterion: "poisson" }, "exposure"],
  survival: ["a time to an event", { task: "survival" }, "event"],
};
const BY_GOAL = ["quantile", "exposure", "event"];
const SET_ELSEWHERE = ["dataset_id", "task", "algorithm", "features", "exclude", "categorical", "monotone", "ordered"];

/** Each field of the request with its schema. From then on, messages name the settings by their labels. */
export async function describeSettings() {
  const schemas = Object.entries((await get("openapi.json")).components.schemas.TreeRequest.properties);
  for (const [name, { title }] of schemas) LABELS.set(name, title);
  LABELS.set("task", "Predict it as").set("validation_dataset_id", "Validation table");
  return schemas;
}

export function settingFields(view, schemas) {
  const own = schemas.filter(([name]) => !SET_ELSEWHERE.includes(name));
  const controls = new Map(own.map(([name, schema]) => [name, control(view, name, schema)]).filter(([, made]) => made));
  const fields = new Map([...controls].map(([name, made]) => [name, field(LABELS.get(name), made)]));
  const inFront = ["target", ...BY_GOAL, "max_leaves"];

  const goal = select(
    { onchange: chooseGoal },
    Object.entries(GOALS).map(([value, [label]]) => [value, label]),
  );
  const kinds = Object.entries(KINDS).map(([value]) =>
    h("input", { type: "radio", name: "algorithm", value, onchange: chooseKind }),
  );
  const [about, carried] = [h("p.muted.small"), h("div.stack")];
  const summary = h("summary");
  const costs = costGrid(view);
  const more = h(
    "details",
    summary,
    h(
      "div.fields",
      [...fields].filter(([name]) => !inFront.includes(name)).map(([, each]) => each),
    ),
    costs.element,
  );

  function chooseGoal() {
    const cleared = Object.fromEntries(["task", "criterion", ...BY_GOAL].map((name) => [name, null]));
    view.choose({ ...cleared, ...GOALS[goal.value][1] });
  }

  function chooseKind({ target: { value } }) {
    view.choose({ algorithm: value, max_leaves: null });
  }

  function update() {
    const { choices, planned } = view;
    const { algorithm = "cart" } = choices;
    goal.value = choices.criterion in GOALS ? choices.criterion : (choices.task ?? "");
    for (const kind of kinds) kind.checked = kind.value === algorithm;
    about.textContent = KINDS[algorithm]?.[1];
    for (const [name, made] of controls) {
      made.ariaInvalid = null;
      made.display(typeof choices[name] === "object" ? undefined : choices[name], planned?.plan.params[name]);
    }
    const asked = [GOALS[goal.value]?.[2], algorithm === "distilled" && "max_leaves", "target"];
    const isTable = (name) => typeof choices[name] === "object";
    for (const [name, each] of fields)
      each.hidden = isTable(name) || (inFront.includes(name) && !asked.includes(name) && !(name in choices));
    costs.update();
    const nSet = [...new Set([...controls.keys(), ...BY_CLASS])].filter(
      (name) => name in choices && !inFront.includes(name),
    ).length;
    summary.textContent = nSet ? `More settings (${nSet} set)` : "More settings";
    // Forced splits, and the costs of many classes, come with a tree's link and have no field.
    const isInGrid = (name) => BY_CLASS.includes(name) && !costs.element.hidden;
    const tables = own.map(([name]) => name).filter((name) => isTable(name) && !isInGrid(name));
    fill(
      carried,
      tables.map((name) => carriedSetting(view, name)),
    );
  }

  /** A button to each of these fields that the user has filled in. */
  const pointTo = (named) =>
    [...new Set(named)]
      .filter((name) => fields.get(name)?.hidden === false && name in view.choices && name !== "target")
      .map((name) => {
        controls.get(name).ariaInvalid = "true";
        return button(`Change “${LABELS.get(name)}”`, () => {
          more.open ||= more.contains(controls.get(name));
          controls.get(name).focus();
        });
      });

  const labels = kinds.map((kind) => h("label", kind, h("span", KINDS[kind.value][0])));
  const element = [
    fields.get("target"),
    field(LABELS.get("task"), goal),
    BY_GOAL.map((name) => fields.get(name)),
    h(
      "div.field",
      h("span", "Algorithm"),
      h("div.segments", { role: "radiogroup", "aria-label": "Algorithm" }, labels),
      about,
    ),
    fields.get("max_leaves"),
    carried,
    more,
  ];
  return { element, update, pointTo };
}

const forcedFeatures = (split) => (split ? [split.feature, ...(split.children ?? []).flatMap(forcedFeatures)] : []);

const carriedSetting = (view, name) =>
  h(
    "div.formula",
    h(
      "div.row.spread",
      LABELS.get(name),
      linkButton("Remove", () => view.choose({ [name]: null })),
    ),
    name === "forced"
      ? h("p.muted.small", names([...new Set(forcedFeatures(view.choices.forced))]))
      : h("code", JSON.stringify(view.choices[name], null, 1)),
  );

/** A field with `display(chosen, default)`; or none, for a setting that takes only a list or a table. */
function control(view, name, schema) {
  const kinds = schema.anyOf ?? [schema];
  const attributes = { name, title: schema.description?.replaceAll("`", "") };
  const words = kinds.flatMap((kind) => kind.enum ?? kind.const ?? []);
  // Another target has other classes.
  const outdated = () => BY_CLASS.filter((each) => name === "target" && typeof view.choices[each] === "object");
  const set = (value) => view.choose({ ...Object.fromEntries(outdated().map((each) => [each, null])), [name]: value });

  function among(options) {
    const offered = name === "target" ? options : [[undefined, "none"], ...options];
    const made = select({ ...attributes, onchange: () => set(offered[made.selectedIndex][0]) }, offered);
    made.display = (chosen, usual) => {
      made.selectedIndex = offered.findIndex(([value]) => value === chosen);
      if (name === "target") return;
      const label = options.find(([value]) => value === usual)?.[1];
      made.options[0].text = chosen === undefined && view.planned ? (label ? `default: ${label}` : "none") : "default";
    };
    return made;
  }

  function typed(made, read) {
    made.onchange = () => set(made.value.trim() && read(made.value.trim()));
    made.display = (chosen, usual) => {
      if (made !== document.activeElement) made.value = chosen ?? "";
      made.placeholder = chosen === undefined && view.planned ? (usual ?? "none") : "default";
    };
    return made;
  }

  if ([...SOLE_ROLES, ...FOLD_ROLES].includes(name)) return among(view.dataset.columns.map(({ name }) => [name, name]));
  if (name === "validation_dataset_id") return among(view.others.map((other) => [other.id, tableName(other)]));
  if (kinds.some(({ type }) => type === "integer" || type === "number"))
    return typed(numberInput(attributes), numberOrText);
  if (words.length) return among(words.map((word) => [word, word.replaceAll("_", " ")]));
  if (kinds[0].type === "boolean")
    return among([
      [true, "yes"],
      [false, "no"],
    ]);
  return kinds[0].type === "string" && typed(h("input", attributes), String);
}
