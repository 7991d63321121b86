// Class shares as bars, for the tabs that show a node and a row.

import { h } from "../common/dom.js";
import { percent } from "../common/format.js";
import { bars } from "../common/widgets.js";

const MOST_CLASSES = 10;
const COLOURS = 10;

/** Bars in the drawing's colours: all classes if they are few, and otherwise the likeliest. */
export function classShares({ classes }, probabilities) {
  if (!classes) return null;
  let rows = probabilities.map((share, i) => [
    String(classes[i]),
    share,
    percent(share),
    `var(--at-class-${i % COLOURS})`,
  ]);
  if (rows.length > MOST_CLASSES) {
    rows = rows.filter(([, share]) => share > 0).sort((a, b) => b[1] - a[1]);
    const rest = rows.length > MOST_CLASSES ? rows.splice(MOST_CLASSES - 1) : [];
    const share = rest.reduce((sum, row) => sum + row[1], 0);
    if (rest.length) rows.push([`${rest.length} more`, share, percent(share), "var(--muted)"]);
  }
  // The drawings define their colours for any element of this class.
  return h("div.alphatree", bars(rows));
}
