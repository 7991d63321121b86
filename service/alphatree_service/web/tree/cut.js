// Mark the link that the next step cuts, in the drawing and in words.

import { fill, linkButton } from "../common/dom.js";
import { count, leaves } from "../common/format.js";

// Finding the fold that holds a link takes a request, and hundreds of links can be tied.
const MOST_FOLDS_MARKED = 3;

/** `drawing` has the model, the picture, its nodes by id, and `nearest`. `onReveal` takes the id of a hidden link. */
export async function markNextCut(state, drawing, caption, onReveal) {
  const { model, svg, nodes } = drawing;
  const next = state.sequence.after(model);
  if (!next) return fill(caption);

  const cut = new Set(next.pruned_nodes);
  const below = new Set();
  for (const [id, node] of nodes) {
    node.classList.toggle("next", cut.has(id));
    const parent = +node.dataset.parent;
    if (cut.has(parent) || below.has(parent)) below.add(id);
  }
  for (const edge of svg.querySelectorAll(".edge")) edge.classList.toggle("doomed", below.has(+edge.dataset.node));

  const hidden = next.pruned_nodes.filter((id) => !nodes.has(id));
  const links = cut.size > 1 ? `${count(cut.size, "tied link")} go` : "The weakest link goes";
  const text = `${links} at α\u00a0=\u00a0${state.sequence.start(next, state.alpha)}, leaving ${leaves(next.n_leaves)}. `;
  fill(caption, text, hidden.length === cut.size && linkButton("Show it", () => onReveal(hidden[0])));
  for (const id of hidden.slice(0, MOST_FOLDS_MARKED)) {
    if (!svg.isConnected) return;
    const holder = await drawing.nearest(id);
    if (holder?.dataset.folded) holder.classList.add("holds-next");
  }
}
