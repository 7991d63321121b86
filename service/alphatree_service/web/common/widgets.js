// Ways to show figures that several views share.

import { h, linkButton } from "./dom.js";
import { number } from "./format.js";

const MOST_NAMED = 8;

/** A heading that starts with ">" is over numbers. Users' text goes in as an element or a list. */
export function table(headings, rows) {
  const heading = (text) =>
    text[0] === ">" && typeof text === "string"
      ? h("th.number", { scope: "col" }, text.slice(1))
      : h("th", { scope: "col" }, text);
  return h("div.scrolls", h("table", h("thead", h("tr", headings.map(heading))), h("tbody", rows)));
}

export const numberCells = (...texts) => texts.map((text) => h("td.number", text));

/** Labelled figures. One whose value is null is left out. */
export const figures = (pairs) =>
  h(
    "dl.figures",
    pairs.map(([label, value]) => value != null && h("div", h("dt", label), h("dd", value))),
  );

/** Bars for `[label, share, text, colour]`. */
export function bars(rows) {
  const bar = ([label, share, text, colour = "var(--accent)"]) => [
    h("span", label),
    h("span.bar", h("i", { style: `width:${share * 100}%;background:${colour}` })),
    h("span.number", text),
  ];
  return h("div.bars", rows.map(bar));
}

/** Names between commas. Of many, the first few and a button for the rest. */
export function names(all) {
  if (all.length <= MOST_NAMED + 2) return all.join(", ");
  const rest = h("span", { hidden: true }, `${all.slice(MOST_NAMED).join(", ")} `);
  const label = `and ${number(all.length - MOST_NAMED)} more`;
  const toggle = linkButton(label, () => {
    rest.hidden = !rest.hidden;
    toggle.textContent = rest.hidden ? label : "(fewer)";
  });
  return [`${all.slice(0, MOST_NAMED).join(", ")}, `, rest, toggle];
}
