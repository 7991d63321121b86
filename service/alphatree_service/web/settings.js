// The fields of the form that grows a tree, made from the API's own description of that request.

import { field, h, select } from "./dom.js";
import { ALGORITHMS } from "./format.js";

const SET_ELSEWHERE = ["dataset_id", "target", "validation_dataset_id"];
const IN_FRONT = ["task", "algorithm"];

/** The usual fields and the further ones. A setting that takes only a list or a table gets none. */
export function settingFields(api, columns) {
  const fields = { usual: [], more: [] };
  for (const [name, schema] of Object.entries(api.components.schemas.TreeRequest.properties)) {
    const input = !SET_ELSEWHERE.includes(name) && control({ name, title: schema.description }, schema.anyOf, columns);
    if (input) fields[IN_FRONT.includes(name) ? "usual" : "more"].push(field(schema.title, input));
  }
  return fields;
}

/** The form's text, with numbers and truths as such. */
export const typed = (form, fields) =>
  Object.fromEntries(
    Object.entries(fields).map(([name, text]) => {
      const { type, dataset } = form.elements[name];
      return [name, type === "number" ? +text : dataset.truth ? text === "yes" : text];
    }),
  );

function control(attributes, kinds, columns) {
  const numeric = kinds.find(({ type }) => type === "integer" || type === "number");
  const words = kinds.flatMap((kind) => kind.enum ?? kind.const ?? []);
  const among = (values, label = String, more = {}) =>
    select({ ...attributes, ...more }, [["", "default"], ...values.map((value) => [value, label(value)])]);
  if (numeric) {
    const step = numeric.type === "number" && "any";
    return h("input", { ...attributes, type: "number", min: numeric.minimum, step, placeholder: "default" });
  }
  if (words.length) return among(words, (word) => ALGORITHMS[word] ?? word.replaceAll("_", " "));
  if (kinds[0].type === "boolean") return among(["yes", "no"], String, { "data-truth": "yes" });
  return kinds[0].type === "string" && among(columns);
}
