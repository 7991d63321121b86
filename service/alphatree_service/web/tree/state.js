// What the tree view shows. Its parts read this state, change it with `set`, and follow it with `watch` or `live`.

import { link, rememberAddress } from "../common/address.js";
import { get, getAll, getModel, nullIfGone, path } from "../common/api.js";
import { coalesced, fill, h } from "../common/dom.js";
import { number, percent, readNumber } from "../common/format.js";
import { problemBox } from "../common/problems.js";
import { Sequence } from "./sequence.js";

/** The most levels that are drawn on the way down to a node. */
export const LONGEST_WAY = 30;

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
  /** The ids of the tables on which methods are compared, and on which the model is scored. */
  validation = null;
  test = null;
  /** Where the slider for the probability threshold stands. */
  threshold = null;
  /** The row being tried, and the ids of the nodes that it passes. */
  row = null;
  trail = [];
  /** What was wrong with the URL. */
  notes = [];

  #watchers = [];
  #paths = new Map();

  /** An imported model has no `tree`, and stands in for the grown one. */
  static async load({ tree, imported }, query, signal) {
    const [steps, grown, dataset, named] = await Promise.all([
      tree ? getAll(path`trees/${tree.id}/sequence`) : [],
      imported ?? get(path`trees/${tree.id}/model`, { select: "grown", max_depth: 0 }),
      tree && get(path`datasets/${tree.dataset_id}`).catch(nullIfGone),
      query.get("model") ? getModel(query.get("model")).catch(nullIfGone) : null,
    ]);
    const sequence = new Sequence(steps, grown);
    const { classes, task } = grown;
    const params = tree?.params ?? {};
    const state = Object.assign(new TreeState(), { tree, params, classes, task, sequence, grown, dataset, signal });
    const stored = named?.tree_id === grown.tree_id ? named : imported;
    if (query.get("model") && !stored) state.notes.push("The link names a model that this tree does not have.");

    const start = steps[stored?.step ?? tree?.model.step];
    const alpha = state.#numberIn(query, "alpha") ?? (start ? sequence.alphaWithin(start) : 0);
    const model = (state.model = stored ? sequence.own(stored) : sequence.at(alpha));
    [state.node, state.root] = await Promise.all(["node", "root"].map((name) => state.#nodeIn(query, name)));
    return Object.assign(state, {
      alpha: model.step == null || model === sequence.at(alpha) ? alpha : sequence.alphaWithin(model),
      expanded: query.has("expanded"),
      tab: query.get("tab") ?? "node",
      validation: query.get("validation") ?? params.validation_dataset_id ?? null,
      test: query.get("test"),
      threshold: state.#numberIn(query, "threshold"),
    });
  }

  set(changes) {
    const model = changes.model && this.sequence.own(changes.model);
    if (model && model.id !== this.model.id) {
      // Other methods can move and add nodes, so only steps are sure to share theirs.
      const sharesNodes = this.sequence.has(model) && this.sequence.has(this.model);
      const alpha = model.step == null ? this.alpha : this.sequence.alphaWithin(model);
      changes = { ...(!sharesNodes && { node: 0, root: 0 }), trail: [], alpha, ...changes, model };
    } else changes = { ...changes, model: this.model };
    const changed = Object.keys(changes).filter((name) => this[name] !== changes[name]);
    Object.assign(this, changes);
    for (const { names, work, isDue } of this.#watchers)
      if (isDue || changed.some((name) => names.includes(name))) work();
    rememberAddress(this.#address(), this.signal);
  }

  /**
   * Run `work` now and when one of the named fields changes. What it returns runs it again.
   * A failure is shown in `problem`. If it may pass, the work is due again at the next change of any field.
   */
  watch(names, work, problem) {
    const watcher = { names };
    watcher.work = coalesced(async () => {
      watcher.isDue = false;
      try {
        await work();
        problem?.clear();
      } catch (error) {
        if (!problem) throw error;
        watcher.isDue = error.isPassing;
        problem.show(error, { retry: () => this.set({}) });
      }
    });
    this.#watchers.push(watcher);
    watcher.work();
    return watcher.work;
  }

  /** A part of a tab, filled by `render` while the tab is open. If that fails, the error takes its place. */
  live(tab, names, render) {
    const [content, problem] = [h("div.stack.live"), problemBox()];
    let shown;
    const update = async () => {
      if (this.tab !== tab) return;
      content.ariaBusy = "true";
      let made = [];
      try {
        made = await render();
      } finally {
        if (made !== shown) fill(content, (shown = made));
        content.ariaBusy = null;
      }
    };
    return Object.assign(h("div.stack.part", problem, content), {
      refresh: this.watch([...names, "tab"], update, problem),
    });
  }

  move(by) {
    this.set({ model: this.sequence.moved(this.model, by) });
  }

  goToAlpha(alpha) {
    this.set({ alpha, model: this.sequence.at(alpha) });
  }

  /** A root under which a node is drawn, given the ids on the way to it. */
  rootFor(way) {
    return [this.root, 0].find((id) => way.slice(-LONGEST_WAY).includes(id)) ?? way.at(-LONGEST_WAY / 3);
  }

  async goToNode(id) {
    const way = (await this.lineage(this.model, id)).map((node) => node.id);
    this.set({ node: id, root: this.rootFor(way), tab: "node" });
  }

  /** A prediction. A class is shown as it is, even if it is a number. */
  answer(value) {
    if (this.classes) return String(value);
    const { impurity } = this.grown.nodes[0];
    const spread = { poisson: Infinity, absolute_error: impurity, quantile: impurity }[this.params.criterion];
    return number(value, this.task === "regression" ? 4 * (spread ?? Math.sqrt(impurity)) : Infinity);
  }

  /** Of two classes, the rarer is the one that people look for. */
  get flagsFirstClass() {
    const { observed } = this.grown.nodes[0];
    return observed[0] < observed[1];
  }

  /** A threshold on the probability of the last class, in words. */
  decision(threshold) {
    const [first, last] = this.classes;
    return this.flagsFirstClass ? `${first} above ${percent(1 - threshold)}` : `${last} from ${percent(threshold)}`;
  }

  /** The nodes from the root down to one, with their figures in this model. */
  async pathIn(model, id) {
    return (await get(path`models/${model.id}/nodes/${id}/path`)).items;
  }

  /** The nodes from the root down to one or, if this step has pruned it, to the leaf that took its place. */
  async lineage(model, id) {
    const whole = model.step == null ? model : this.grown;
    const key = `${whole.id} ${id}`;
    if (!this.#paths.has(key)) this.#paths.set(key, await this.pathIn(whole, id));
    const nodes = this.#paths.get(key);
    const leaf = model.step == null ? -1 : nodes.findIndex((node) => (node.collapse_alpha ?? Infinity) <= model.alpha);
    return leaf < 0 ? nodes : [...nodes.slice(0, leaf), { ...nodes[leaf], is_leaf: true }];
  }

  #numberIn(query, name) {
    if (!query.get(name)) return null;
    try {
      const value = readNumber(query.get(name), `The link's ${name}`);
      if (value >= 0) return value;
      this.notes.push(`The link's ${name} cannot be negative.`);
    } catch (error) {
      this.notes.push(error.message);
    }
    return null;
  }

  async #nodeIn(query, name) {
    const id = this.#numberIn(query, name);
    try {
      return id && (await this.lineage(this.model, id)) ? id : 0;
    } catch (error) {
      if (error.isPassing) throw error;
      this.notes.push(`The link names a node ${query.get(name)}, which this tree does not have.`);
      return 0;
    }
  }

  #address() {
    const { tree, model } = this;
    return link(tree ? "trees" : "models", (tree ?? model).id, {
      alpha: tree && this.alpha,
      model: tree && model.step == null ? model.id : null,
      node: this.node || null,
      root: this.root || null,
      expanded: this.expanded || null,
      tab: this.tab === "node" ? null : this.tab,
      validation: this.validation,
      test: this.test,
      threshold: this.threshold,
    });
  }
}
