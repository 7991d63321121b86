// Each view's URL: #/trees/ID?alpha=2.5. The part after # never reaches the server, so it needs no route there.

import { withQuery } from "./api.js";

const PAUSE_MS = 150;
const WRITTEN_AT_ONCE = 5;

export const link = (kind, id, query) => withQuery(`#/${kind}/${encodeURIComponent(id)}`, query);

export function currentAddress() {
  const [route, search] = location.hash.slice(2).split(/\?(.*)/);
  const [kind, id = ""] = route.split("/");
  return { kind, id: decodeURIComponent(id), query: new URLSearchParams(search) };
}

let pending = null;
let timer = null;
let nQuick = 0;

function flush() {
  if (pending?.before === location.hash) history.replaceState(null, "", pending.address);
  pending = null;
}

/** Rewrite the current URL without loading it. Browsers limit how often, so a long run of changes ends in one. */
export function rememberAddress(address, signal) {
  if (signal.aborted) return;
  pending = { before: location.hash, address };
  if (++nQuick <= WRITTEN_AT_ONCE) flush();
  clearTimeout(timer);
  timer = setTimeout(() => {
    nQuick = 0;
    flush();
  }, PAUSE_MS);
}

/** Go on to another view, unless the user has left this one meanwhile. */
export function go(address, signal, { replace = false } = {}) {
  if (signal.aborted) return;
  flush();
  location[replace ? "replace" : "assign"](address);
}

addEventListener("click", ({ target }) => target.closest("a") && flush(), true);
addEventListener("beforeunload", flush);
