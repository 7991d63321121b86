// The one way to show an error or a warning: in the page's own words, with the controls that settle it.

import { button, fill, h } from "./dom.js";
import { count } from "./format.js";

/** The labels of the page's controls, by their names in the API. Each form adds its own. */
export const LABELS = new Map();

const FIXES = {
  date_order: (order) => ({ dmy: "Read the day first", mdy: "Read the month first" })[order],
  decimal: (mark) => (mark === "," ? "The comma is the decimal mark" : "The point is the decimal mark"),
  task: (task) => (task === "classification" ? "They are classes" : "They are amounts"),
  exclude: () => "Leave it out",
  categorical: () => "Take its cells as categories",
  missing: () => "Send such rows down the heaviest branch",
  format: () => "Download as Python instead",
  max_depth: (depth) => `Draw only the top ${depth + 1} level${depth ? "s" : ""}`,
  encoding: (name) => `Read it as ${name}`,
  max_rows: (n) => `Grow it on a sample of ${count(n, "row")}`,
  features: () => "Its clients send all of this tree's features",
  force: () => "Do it all the same",
};

// A word after "set", or before "=" or ": ", may name a setting. Users' own text comes in quotes, and stays as it is.
const QUOTED_OR_NAME = /(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|\b([Ss]et )?([a-z][a-z0-9_]*)\b(=|: )?/g;

/** The settings that a message of the server names. */
export const namesIn = (text) =>
  [...text.matchAll(QUOTED_OR_NAME)].map(([, , name]) => name).filter((name) => LABELS.has(name));

/** A message of the server, with the label of a control in place of each name that only the API has. */
export const inWords = (message) =>
  message
    .replace(/format=(\w+)/g, "the $1 export")
    // As a setting of a tree, `missing` is something else.
    .replace(/(list (?:it|them) in) missing/, "$1 “Missing markers”")
    .replace(QUOTED_OR_NAME, (whole, set = "", name, mark = "") => {
      if (!LABELS.has(name) || !(set || mark || name.includes("_"))) return whole;
      return `${set}“${LABELS.get(name)}”${mark === "=" ? " = " : mark}`;
    });

/** Why the server passes over a column. The reason for setting the folds starts with the role, and ends with advice. */
export const reasonInWords = (reason) => inWords(reason.replace(/^\w+_column: (.*)\. [^.]*\.$/s, "$1"));

export const notes = (warnings) => warnings.map((warning) => h("p.note", inWords(warning)));

/** A button for each of the ways that the server gives to settle a problem. */
export const fixButtons = ({ fixes = [] }, apply) =>
  fixes.map((fix) => {
    const [[name, value]] = Object.entries(fix);
    return button(FIXES[name]?.(value) ?? `Set ${LABELS.get(name) ?? name} to ${value}`, () => apply(fix));
  });

/** A place for an error. */
export function problemBox() {
  const box = h("div.problem", { role: "alert" });
  box.clear = () => fill(box);

  /** `retry` is offered if the failure may pass. */
  box.show = (error, { retry, offers = [] } = {}) => {
    const controls = [retry && error.isPassing && button("Try again", retry), offers].flat(Infinity).filter(Boolean);
    return fill(box, h("p", inWords(error.message)), controls.length > 0 && h("div.row", controls));
  };

  /** Something that the user does. It ignores a second press while it runs, and brings its failure into view. */
  box.guard = (work, offer = () => []) => {
    let isRunning = false;
    return async function act(...values) {
      if (isRunning) return;
      isRunning = true;
      box.clear();
      try {
        await work(...values);
      } catch (error) {
        box.show(error, { retry: () => act(...values), offers: await offer(error) });
        box.scrollIntoView({ block: "nearest" });
      }
      isRunning = false;
    };
  };
  return box;
}
