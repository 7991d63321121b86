// What the tree view shows. Its parts read this state, change it with `set`, and follow it with `watch`.

import { link, rememberAddress } from "./address.js";
import { get, getAll, nullIfGone, path } from "./api.js";
import { coalesced } from "./dom.js";

export class TreeState {
  /** The model shown: a step of the sequence, or one that has no `step`. */
  model;
  /** The selected node, and the one at the top of the drawing. Pruning may have removed either: see `lineage`. */
  node = 0;
  root = 0;
  /** Whether a large tree is drawn with many more nodes. */
  unfolded = false;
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
    const whole = (name) => (/^\d+$/.test(query.get(name)) ? +query.get(name) : null);
    return Object.assign(new TreeState(), {
      tree,
      steps,
      grown,
      dataset,
      model: stored ?? steps[whole("step")] ?? steps[tree.model.step],
      node: whole("node") ?? 0,
      root: whole("root") ?? 0,
      unfolded: query.has("unfolded"),
      tab: query.get("tab") ?? "node",
    });
  }

  set(changes) {
    const { model } = changes;
    // Other methods can move and add nodes, so only steps are sure to share theirs.
    if (model && model.id !== this.model.id && (model.step == null || this.model.step == null)) {
      changes = { node: 0, root: 0, ...changes };
    }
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

  /** Go to the step with this number, or to the nearer end of the sequence. */
  goToStep(step) {
    this.set({ model: this.steps[Math.max(0, Math.min(step, this.steps.length - 1))] });
  }

  goToAlpha(alpha) {
    this.goToStep(this.steps.findLastIndex((step) => step.alpha <= alpha));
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

  #address() {
    return link("trees", this.tree.id, {
      ...(this.model.step == null ? { model: this.model.id } : { step: this.model.step }),
      node: this.node || null,
      root: this.root || null,
      unfolded: this.unfolded || null,
      tab: this.tab === "node" ? null : this.tab,
    });
  }
}
