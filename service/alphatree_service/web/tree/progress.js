// Wait for a tree to grow, with a progress bar and a way to cancel.

import { get, path, send } from "../common/api.js";
import { button, h } from "../common/dom.js";
import { problemBox } from "../common/problems.js";

const POLL_SECONDS = 0.25;

export const isUnfinished = (tree) => tree.status === "queued" || tree.status === "running";

/** The tree once it is ready, has failed or was cancelled. One that grows at once never shows the bar. */
export async function finishedTree(id, { signal, show }) {
  const poll = () => get(path`trees/${id}`, { wait: POLL_SECONDS }, signal);
  let tree = await poll();
  if (!isUnfinished(tree)) return tree;

  const bar = h("progress", { "aria-label": "Progress" });
  const status = h("span.muted");
  const problem = problemBox();
  const cancel = button(
    "Cancel",
    problem.guard(() => send("POST", path`trees/${id}/cancel`)),
  );
  const title = `Growing a tree for ${tree.params.target}`;
  show(title, h("section.card.notice.stack", h("h1", title), bar, h("div.row.spread", status, cancel), problem));
  for (; isUnfinished(tree); tree = await poll()) {
    bar.value = tree.progress;
    status.textContent = tree.status === "queued" ? "Waiting for a worker" : `${Math.floor(tree.progress * 100)}% done`;
  }
  return tree;
}
