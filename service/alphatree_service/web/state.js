// What the tree view shows. Its parts read this state, change it with `set`, and follow it with `watch`.

import { link, rememberAddress } from "./address.js";
import { get, getAll, nullIfGone, path } from "./api.js";
import { coalesced } from "./dom.js";

export class TreeState {
  /** The model shown: a step of the sequence, or one that has no `step`. */
  model;
  /** Any α at which that step holds. While another model is shown, it stays where it was. */
  alpha = 0;
  /** The selected node, and the one at the top of the drawing. Pruning may have removed either: see `lineage`. */
  node = 0;
  root = 0;
  /** Whether the tree is drawn at full size and with more levels, and so has to be scrolled. */
  expanded = false;
  tab = "node";
  /** The row being tried, and the ids of the nodes that it passes. */
  row = null;
  trail = [];

  #watchers = [];
  #grownPaths = new Map();

  static async load(tree, query) {
    const [steps, grown, dataset, stored] = await Promise.all([
      getAll(path`trees/${tree.id}/sequence`),
      get(path`trees/${tree.id}/model`, { select: "grown", max_depth: 0 }),
      get(path`datasets/${tree.dataset_id}`).catch(nullIfGone),
      query.has("model") ? get(path`models/${query.get("model")}`, { max_depth: 0 }) : null,
    ]);
    if (stored && stored.tree_id !== tree.id) throw new Error("That model was not pruned from this tree.");
    for (const step of steps) Object.assign(step, { id: step.model_id, method: "cost_complexity" });
    const state = Object.assign(new TreeState(), { tree, steps, grown, dataset });
    const given = (name) => (query.get(name) && +query.get(name) >= 0 ? +query.get(name) : null);
    const alpha = given("alpha") ?? state.#alphaWithin(steps[tree.model.step]);
    return Object.assign(state, {
      alpha,
      model: stored ?? state.stepAt(alpha),
      node: given("node") ?? 0,
      root: given("root") ?? 0,
      expanded: query.has("expanded"),
      tab: query.get("tab") ?? "node",
    });
  }

  set(changes) {
    const { model } = changes;
    // Other methods can move and add nodes, so only steps are sure to share theirs.
    if (model && model.id !== this.model.id && (model.step == null || this.model.step == null)) {
      changes = { node: 0, root: 0, ...changes };
    }
    if (model?.step != null && model !== this.model) changes = { alpha: this.#alphaWithin(model), ...changes };
    const changed = Object.keys(changes).filter((name) => this[name] !== changes[name]);
    Object.assign(this, changes);
    for (const { names, work } of this.#watchers) if (changed.some((name) => names.includes(name))) work();
    rememberAddress(this.#address());
  }

  /** Run `work` now and when one of the named fields changes. What it returns runs it again. */
  watch(names, work) {
    const watcher = { names, work: coalesced(work) };
    this.#watchers.push(watcher);
    watcher.work();
    return watcher.work;
  }

  /** As `watch`, while a tab is open. */
  watchInTab(tab, names, work) {
    return this.watch([...names, "tab"], () => this.tab === tab && work());
  }

  /** Go some steps along the sequence, or to its end. The grown tree stands just before step 0. */
  move(by) {
    const from = this.model.id === this.grown.id ? -1 : this.stepAt(this.alpha).step;
    this.set({ model: this.steps[Math.max(0, Math.min(from + by, this.steps.length - 1))] });
  }

  goToAlpha(alpha) {
    this.set({ alpha, model: this.stepAt(alpha) });
  }

  stepAt(alpha) {
    return this.steps.findLast((step) => step.alpha <= alpha);
  }

  /** The step that follows a model, if it is in the sequence and is not the root. */
  stepAfter(model) {
    return model.step == null ? undefined : this.steps[model.step + 1];
  }

  /** The nodes from the root down to one, with their figures in this model. */
  async pathIn(model, id) {
    return (await get(path`models/${model.id}/nodes/${id}/path`)).items;
  }

  /** The nodes from the root down to one or, if this model has pruned it, to the leaf that took its place. */
  async lineage(model, id) {
    if (model.step == null) return this.pathIn(model, id);
    if (!this.#grownPaths.has(id)) this.#grownPaths.set(id, await this.pathIn(this.grown, id));
    const nodes = this.#grownPaths.get(id);
    const leaf = nodes.findIndex((node) => node.is_leaf || node.collapse_alpha <= model.alpha);
    return leaf < 0 ? nodes : [...nodes.slice(0, leaf), { ...nodes[leaf], is_leaf: true }];
  }

  /** A short number near the middle of a step's range. Rounding its own α could give the step before. */
  #alphaWithin(step) {
    const end = this.stepAfter(step)?.alpha ?? 1.5 * step.alpha;
    const middle = Math.sqrt(step.alpha) * Math.sqrt(end);
    const rounded = Array.from({ length: 15 }, (_, i) => +middle.toPrecision(i + 2));
    return rounded.find((alpha) => step.alpha <= alpha && alpha < end) ?? step.alpha;
  }

  #address() {
    return link("trees", this.tree.id, {
      alpha: this.alpha,
      model: this.model.step == null ? this.model.id : null,
      node: this.node || null,
      root: this.root || null,
      expanded: this.expanded || null,
      tab: this.tab === "node" ? null : this.tab,
    });
  }
}
