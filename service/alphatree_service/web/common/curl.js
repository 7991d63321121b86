// A call to predict that can be copied into a terminal.

import { path, succeeds } from "./api.js";
import { h, linkButton } from "./dom.js";
import { storedKey } from "./key.js";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** `name` is a model's id or an alias. */
export function curlCall(heading, name, row) {
  const address = new URL(path`models/${name}/predict`, location.href).href;
  const key = storedKey() && '-H "Authorization: Bearer $ALPHATREE_KEY"';
  const parts = [`curl ${quoted(address)}`, key, `--json ${quoted(JSON.stringify({ rows: [row] }))}`];
  const call = h("pre", { tabindex: 0, "aria-label": "The curl call" }, parts.filter(Boolean).join(" \\\n  "));
  const copy = linkButton("Copy", copyCall, { "aria-live": "polite" });

  async function copyCall() {
    getSelection().selectAllChildren(call);
    // The clipboard is closed to pages served over plain HTTP from another machine. The older command is not.
    const copied = navigator.clipboard && (await succeeds(navigator.clipboard.writeText(call.textContent)));
    copy.textContent = copied || document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  }

  return [h("div.row.spread", h("h3", heading), copy), call];
}
