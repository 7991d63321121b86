// Numbers, conditions and names, as people read them.

const FOUR_DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });
const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const MOMENT = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "short" });
const MOST_LEVELS_NAMED = 8;

export const ALGORITHMS = { cart: "CART", distilled: "Distilled", c45: "C4.5", id3: "ID3" };

export const METHODS = {
  grown: "Not pruned",
  cost_complexity: "Cost-complexity",
  bottom_up: "Bottom-up",
  pessimistic: "Pessimistic",
  error_based: "Error-based",
  reduced_error: "Reduced-error",
};

export function number(value) {
  if (value == null) return "–";
  const size = Math.abs(value);
  if (size && (size < 1e-4 || size >= 1e9)) return value.toExponential(2).replace("+", "");
  return (size >= 1000 ? WHOLE : FOUR_DIGITS).format(value);
}

export const percent = (share) => `${(share * 100).toFixed(1)}%`;

export const count = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;

export const leaves = (n) => count(n, "leaf", "leaves");

export const moment = (iso) => MOMENT.format(new Date(iso));

export const tableName = (dataset) => (dataset ? (dataset.name ?? "Unnamed table") : "Deleted table");

/** A class is shown as it is, even if it is a number. */
export const answer = (tree, value) => (tree.classes ? String(value) : number(value));

export function condition({ feature, op, value, values }) {
  if (op === "missing" || op === "known") return `${feature} is ${op}`;
  if (op === "in" && values.length === 1) return `${feature} = ${values[0]}`;
  if (op === "in") {
    const more = values.length - MOST_LEVELS_NAMED;
    return `${feature} ∈ {${values.slice(0, MOST_LEVELS_NAMED).join(", ")}${more > 0 ? `, and ${more} more` : ""}}`;
  }
  // Fifteen digits drop the rounding noise of a midpoint and keep all that a user typed.
  return `${feature} ${op === "<=" ? "≤" : ">"} ${typeof value === "number" ? +value.toPrecision(15) : value}`;
}
