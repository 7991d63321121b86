// Read a table in another way: another sheet, other options, other types, or more cells that mean a missing value.

import { go } from "../common/address.js";
import { field, form, h } from "../common/dom.js";
import { onDrop } from "../common/files.js";
import { fileIntake } from "../common/intake.js";
import { inWords, problemBox } from "../common/problems.js";
import { discardCopy, origins, retype, upload } from "../common/uploads.js";
import { tableLink } from "./choices.js";

export function rereading(view) {
  const { dataset, signal } = view;
  const problem = problemBox();
  const markers = h("input", { name: "missing", placeholder: "such as -999,unknown", autocomplete: "off" });

  /** A dataset never changes, so the view goes on to the new one, with the same choices. */
  function goOnTo(better, changes, replace) {
    go(tableLink(better.id, { ...view.choices, ...changes }), signal, { replace });
  }

  async function change(changes, choices) {
    const copy = await retype(dataset, changes);
    goOnTo(copy, choices, !signal.aborted && (await discardCopy(dataset)));
  }

  // The file holds the rows that were held out too.
  const intake = fileIntake(async (file, options) => goOnTo(await upload(file, options), { test: null }));
  onDrop(intake.take, signal);
  intake.resume(dataset, origins.get(dataset.id));
  const mark = problem.guard(({ missing }) => missing && change({ missing: [missing] }));

  // The list of sheets stands in for the note that names them.
  const notes = dataset.notes
    .filter((note) => !note.startsWith("Read the sheet"))
    .map((note) => h("p.note", inWords(note.replace(/dataset_[0-9a-f]{20}/, "another table"))));
  const marking = form("form.joined", mark, field("Missing markers to add", markers), h("button", "Apply"));
  const element = h(
    "section.card.stack",
    { "aria-label": "Reading" },
    notes,
    h("div.reading", marking, intake.element),
    problem,
  );
  return { element, retype: change, askForMarkers: () => markers.focus() };
}
