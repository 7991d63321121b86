// Files that come in by a drop, and files that go out as downloads.

import { h } from "./dom.js";

const KEPT_MS = 60_000;

/** Give `take` any file that is dropped on the window. Meanwhile the page has the class `dragging`. */
export function onDrop(take, signal) {
  const mark = (isOver) => document.body.classList.toggle("dragging", isOver);
  const onDrag = ({ type, dataTransfer }) => mark(type === "dragover" && dataTransfer.types.includes("Files"));
  for (const name of ["dragover", "dragleave", "drop"]) addEventListener(name, onDrag, { signal });
  addEventListener("drop", ({ dataTransfer: { files } }) => files.length && take(files[0]), { signal });
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
}

/** Save an answer under the name that the server gives it. */
export async function saveAnswer(response) {
  save(await response.blob(), response.headers.get("Content-Disposition").match(/filename="(.+)"/)[1]);
}
