// Each view's URL: #/trees/ID?alpha=2.5. The part after # never reaches the server, so it needs no route there.

import { withQuery } from "./api.js";

export const link = (kind, id, query) => withQuery(`#/${kind}/${encodeURIComponent(id)}`, query);

export function currentAddress() {
  const [route, search] = location.hash.slice(2).split(/\?(.*)/);
  const [kind, id] = route.split("/");
  return { kind, id, query: new URLSearchParams(search) };
}

let pending;

/** Rewrite the current URL without loading it. Browsers limit how often, so of quick changes only the last is written. */
export function rememberAddress(address) {
  const before = location.hash;
  clearTimeout(pending);
  pending = setTimeout(() => location.hash === before && history.replaceState(null, "", address), 100);
}
