// The rule that leads to a node and its class shares, for the tabs that show a node and a row.

import { bars, h } from "./dom.js";
import { condition, percent } from "./format.js";

const MOST_CLASSES = 8;

export function rule(nodes) {
  const test = (node) => h("li", condition(node.condition));
  return nodes.length > 1 && h("ol.rule", { "aria-label": "Conditions on the way" }, nodes.slice(1).map(test));
}

/** Bars in the drawing's colours: all classes if they are few, and otherwise the likeliest. */
export function classShares({ classes }, probabilities) {
  if (!classes) return null;
  let rows = probabilities.map((share, i) => [String(classes[i]), share, percent(share), `var(--class-${i})`]);
  if (rows.length > MOST_CLASSES) {
    rows = rows.filter(([, share]) => share > 0).sort((a, b) => b[1] - a[1]);
    const rest = rows.splice(MOST_CLASSES);
    const share = rest.reduce((sum, row) => sum + row[1], 0);
    if (rest.length) rows.push([`${rest.length} more`, share, percent(share), "var(--muted)"]);
  }
  return bars(rows);
}
