// What the user has chosen for a tree, as a URL and as a request.
//
// Choices are the request's own fields, with two more: `include` lists the columns that were ticked, and `test` is a
// table that is held out for scoring.

import { link } from "../common/address.js";
import { path, send } from "../common/api.js";

/** A column in one of these roles cannot be a feature too. */
export const SOLE_ROLES = ["target", "weight", "exposure", "event", "fold_column"];
export const FOLD_ROLES = ["group_column", "time_column"];

function decode(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

const encode = (value) => (typeof value === "string" && decode(value) === value ? value : JSON.stringify(value));

const isEmpty = (value) => value == null || value === "" || (typeof value === "object" && !Object.keys(value).length);

export const withoutEmpty = (fields) =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => !isEmpty(value)));

export function tableLink(id, choices) {
  const entries = Object.entries(withoutEmpty(choices)).map(([name, value]) => [name, encode(value)]);
  return link("datasets", id, Object.fromEntries(entries));
}

/** The choices in a URL, less those that name a column which the table lacks. */
export function readChoices(query, names) {
  const { features, ...choices } = Object.fromEntries([...query].map(([name, text]) => [name, decode(text)]));
  if (features)
    Object.assign(choices, { include: features, exclude: names.filter((name) => !features.includes(name)) });
  for (const role of [...SOLE_ROLES, ...FOLD_ROLES]) if (!names.includes(choices[role])) delete choices[role];
  for (const list of ["include", "exclude", "categorical"]) {
    choices[list] = [choices[list]].flat().filter((name) => names.includes(name));
  }
  return choices;
}

/** The request that grew a tree. A tree from before requests were stored has only its settings, all spelled out. */
export function requestOf({ request, params }) {
  const hasOwnFolds = params.fold_column || params.validation_dataset_id;
  const { dataset_id: _, ...fields } = request ?? { ...params, ...(hasOwnFolds && { folds: null }) };
  return withoutEmpty(fields);
}

/** The request for some choices, the server's `plan` for it, and the `reasons` for which it passes over columns. */
export async function planTree(dataset, { include = [], exclude = [], test: _, ...choices }) {
  const isFree = (name) => !SOLE_ROLES.some((role) => choices[role] === name);
  const isUsed = (name) => isFree(name) && !exclude.includes(name);
  const ofUsed = (byColumn = {}) => Object.fromEntries(Object.entries(byColumn).filter(([name]) => isUsed(name)));
  const fields = {
    ...choices,
    dataset_id: dataset.id,
    categorical: choices.categorical?.filter((name) => name === choices.target || isUsed(name)),
    monotone: ofUsed(choices.monotone),
    ordered: ofUsed(choices.ordered),
  };
  const dryRun = (request) => send("POST", path`trees`, request, { dry_run: true });

  let request = withoutEmpty({ ...fields, exclude: exclude.filter(isFree) });
  let plan = await dryRun(request);
  const reasons = new Map(plan.ignored.map(({ column, reason }) => [column, reason]));
  const wanted = new Set([...plan.features, ...include.filter(isUsed)]);
  if (wanted.size > plan.features.length) {
    const features = dataset.columns.map(({ name }) => name).filter((name) => wanted.has(name));
    request = withoutEmpty({ ...fields, features });
    plan = await dryRun(request);
    for (const { column, reason } of plan.ignored) reasons.set(column, reason);
  }
  return { request, plan, reasons };
}
