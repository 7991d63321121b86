// The tests on a tree's branches, in words.

import { exact } from "./format.js";
import { names } from "./widgets.js";

/** The tests on the way to a node, merged into one clause for each feature. */
export function merged(conditions) {
  const clauses = new Map();
  for (const { feature, op, value, values, missing } of conditions) {
    const clause = clauses.get(feature) ?? { feature, missing: true };
    const before = clause.levels && new Set(clause.levels);
    clause.missing &&= op === "missing" || Boolean(missing);
    if (op === "<=" && !(clause.upTo < value)) clause.upTo = value;
    if (op === ">" && !(clause.above > value)) clause.above = value;
    if (op === "in") clause.levels = values.filter((level) => !before || before.has(level));
    if (op === "missing") clause.onlyMissing = true;
    clauses.set(feature, clause);
  }
  return [...clauses.values()];
}

/** Elements and text. `list` words many levels. */
export function clauseInWords({ feature, above, upTo, levels, missing, onlyMissing }, list = names) {
  if (onlyMissing || levels?.length === 0 || above >= upTo) return `${feature} is missing`;
  const rest = missing ? " or missing" : "";
  if (levels)
    return levels.length === 1 ? `${feature} = ${levels[0]}${rest}` : [`${feature} ∈ {`, list(levels), `}${rest}`];
  if (upTo === undefined)
    return above === undefined ? `${feature} is known` : `${feature} >\u00a0${exact(above)}${rest}`;
  return `${above === undefined ? "" : `${exact(above)}\u00a0< `}${feature} ≤\u00a0${exact(upTo)}${rest}`;
}

export const conditionInWords = (condition, list) => clauseInWords(merged([condition])[0], list);
