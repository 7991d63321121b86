// Numbers and names as people read them, and numbers as people type them.

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const MOMENT = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "short" });
const DIGITS = 4;

export const ALGORITHMS = { cart: "CART", distilled: "Distilled", c45: "C4.5", id3: "ID3" };

const METHODS = {
  grown: "Not pruned",
  cost_complexity: "Cost-complexity",
  bottom_up: "Bottom-up",
  pessimistic: "Pessimistic",
  error_based: "Error-based",
  reduced_error: "Reduced-error",
  manual: "Pruned by hand",
};

const LOSSES = {
  squared_error: "MSE",
  absolute_error: "MAE",
  quantile: "pinball loss",
  poisson: "deviance",
  relative_risk: "deviance",
};

export const methodName = (method) => METHODS[method] ?? method;

/** How a model was made, so that in a list an adjusted one can be told from the one that it was made from. */
export function making({ method, threshold, interval, loss_matrix: costs, classes }) {
  const adjustments = [
    threshold != null && `${classes.at(-1)} from ${percent(threshold)}`,
    interval != null && `${percent(interval)} intervals`,
    costs && "with costs",
  ];
  return [methodName(method), ...adjustments.filter(Boolean)].join(", ");
}

/** A figure. Among others that differ by `spread`, it gets the digits that it takes to tell them apart. */
export function number(value, spread = Infinity) {
  if (value == null) return "–";
  const size = Math.abs(value);
  const digits = Math.min(DIGITS + (spread > 0 && size > spread ? Math.floor(Math.log10(size / spread)) : 0), 15);
  if (size >= 10 ** (digits - 1) && size < 1e15) return WHOLE.format(value);
  const rounded = +value.toPrecision(digits);
  if (size && (size < 1e-4 || size >= 1e15)) return rounded.toExponential().replace("+", "");
  return rounded.toLocaleString("en", { maximumSignificantDigits: digits });
}

/** A figure for a narrow column. */
export const short = (value) =>
  Math.abs(value ?? 0) < 1e6 ? number(value) : value.toExponential(DIGITS - 1).replace("+", "");

/** A rise or a fall, to the decimal places that give the `largest` beside it three digits. */
export function change(value, largest) {
  const places = largest ? Math.min(Math.max(2 - Math.floor(Math.log10(Math.abs(largest))), 0), 20) : 0;
  return value.toLocaleString("en", {
    minimumFractionDigits: places,
    maximumFractionDigits: places,
    signDisplay: "exceptZero",
  });
}

/** A number that can be typed back. Fifteen digits drop the noise of a midpoint and keep all that a user typed. */
export const exact = (value) => (typeof value === "number" ? String(+value.toPrecision(15)) : String(value));

/** An α with all its digits, which `readNumber` takes back. One comma alone would be ambiguous. */
export const inFull = (alpha) =>
  alpha >= 1e6 && alpha < 1e21 ? alpha.toLocaleString("en", { maximumFractionDigits: 20 }) : String(alpha);

/** The shortest number from `low` up, with four digits or more, that passes `fits`. */
export function roundedUp(low, fits) {
  for (let digits = DIGITS; digits <= 15 && low; digits++) {
    const [mantissa, power] = low.toExponential(digits - 1).split("e");
    const units = +mantissa.replace(".", "");
    const candidates = [units, units + 1].map((each) => +`${each}e${power - digits + 1}`);
    const found = candidates.find((each) => each >= low);
    if (fits(found)) return found;
  }
  return low;
}

/** It reads 0% or 100% only when it is. */
export function percent(share) {
  if (share == null) return "–";
  const rest = 100 * Math.min(share, 1 - share);
  if (rest < 1e-10) return `${+(share * 100).toFixed(1)}%`;
  if (rest < 1e-4) return share < 0.5 ? "<0.0001%" : ">99.9999%";
  return `${(share * 100).toFixed(rest < 0.1 ? 1 - Math.floor(Math.log10(rest)) : 1)}%`;
}

/** What was typed, with a point or a comma. `what` names it in the error for anything else. */
export function readNumber(typed, what) {
  const text = typed.replace(/\s/g, "").replace("−", "-");
  if (/^[+-]?[1-9]\d{0,2},\d{3}$/.test(text)) {
    throw new Error(`${what} could be ${text.replace(",", "")} or ${text.replace(",", ".")}. Type one of these.`);
  }
  const plain = /^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$/.test(text) ? text.replaceAll(",", "") : text.replace(",", ".");
  if (/^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(plain) && Number.isFinite(+plain)) return +plain;
  throw new Error(`${what} must be a number${text && `, not '${typed}'`}.`);
}

/** What is no number is sent as typed: it may be a word such as `auto`, and otherwise the server says what is wrong. */
export function numberOrText(text) {
  try {
    return readNumber(text);
  } catch {
    return text;
  }
}

export const count = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;

export const leaves = (n) => count(n, "leaf", "leaves");

export const moment = (iso) => MOMENT.format(new Date(iso));

export function tableName(dataset) {
  if (!dataset) return "Deleted table";
  const name = dataset.name ?? "Unnamed table";
  return dataset.sheets.length > 1 ? `${name} › ${dataset.sheet}` : name;
}

export const tableSize = (dataset) => `${count(dataset.n_rows, "row")} · ${count(dataset.columns.length, "column")}`;

/** What a tree's steps are scored by. */
export function lossName({ task, criterion, metric, loss_matrix: costs }) {
  if (task === "classification")
    return { brier: "Brier score", log_loss: "log loss" }[metric] ?? (costs ? "cost" : "error");
  return LOSSES[criterion] ?? "loss";
}
