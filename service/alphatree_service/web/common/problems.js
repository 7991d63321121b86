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

// Users' own text comes in quotes, and stays as it is.
const QUOTED_OR_NAME = /(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|\b([a-z][a-z0-9_]*)\b(=|: )?/g;

/** The settings that a message of the server names. */
export const namesIn = (text) =>
  [...text.matchAll(QUOTED_OR_NAME)].map(([, name]) => name).filter((name) => LABELS.has(name));

/** What the server advises, and how that is done here. */
const PHRASES = [
  [/ Name it in features to use it.*/, ""],
  [/(list (?:it|them) in) missing/, "$1 “Missing markers”"],
  [/^Split from dataset_\w+\./, "A part of a larger table."],
  [/put it in exclude/, "untick it"],
  [/name the target in categorical/, "give the target the type “category”"],
  [/pick one by alpha or max_leaves/, "pick one along the curve"],
  [/, or accept JSON/, ", or untick it"],
  [/format=(\w+)/g, "the $1 export"],
  [/: POST \S+ sets/, ": “Hold out” on the table sets"],
  [/Set task to classification/, "Set “Predict it as” to “a class”"],
  [/, and leave out any setting that is for \w+/, ""],
  [/use task='\w+'/, "change “Predict it as”"],
  [/For the task \w+, use the algorithm cart/, "Choose CART"],
  [/set delimiter or/, "set “Delimiter” or"],
  [/with a threshold or a loss_matrix/, "with a threshold under Score, or a loss_matrix under “More settings”"],
  [/ Use cost_complexity or reduced_error\./, ""],
];

/** A message of the server, with the label of a control in place of each name that only the API has. */
export const inWords = (message) =>
  PHRASES.reduce((text, phrase) => text.replace(...phrase), message).replace(
    QUOTED_OR_NAME,
    (whole, name, mark = "") => {
      if (!LABELS.has(name) || !(mark || name.includes("_"))) return whole;
      return `“${LABELS.get(name)}”${mark === "=" ? " = " : mark}`;
    },
  );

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
