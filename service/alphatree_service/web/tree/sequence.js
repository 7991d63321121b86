// A tree's pruning sequence: which step holds at an α, and the α to print for a step.

import { inFull, roundedUp } from "../common/format.js";

export class Sequence {
  constructor(steps, grown) {
    this.steps = steps.map((step) => ({ ...step, id: step.model_id, method: "cost_complexity" }));
    this.grown = grown;
  }

  /** The step with a model's id. Any other model loses its `step`, which one that was made from a step also has. */
  own(model) {
    return this.steps[model.step]?.id === model.id ? this.steps[model.step] : { ...model, step: null };
  }

  has(model) {
    return model.step != null || model.id === this.grown.id;
  }

  at(alpha) {
    return this.steps.findLast((step) => step.alpha <= alpha);
  }

  /** The step that follows a model, if it is in the sequence and is not the last. */
  after(model) {
    return model.step == null ? undefined : this.steps[model.step + 1];
  }

  /** The model so many steps smaller, or larger. From outside the sequence, the first move is to the next in size. */
  moved(model, by) {
    const smaller = this.steps.findIndex((step) => step.n_leaves < model.n_leaves);
    const larger = this.steps.findLastIndex((step) => step.n_leaves > model.n_leaves);
    if (by > 0) return smaller < 0 ? model : this.steps[Math.min(smaller + by - 1, this.steps.length - 1)];
    return larger < 0 ? model : this.steps[Math.max(larger + by + 1, 0)];
  }

  /** Where a step starts, in few digits. Typed in, it gives that step. It never passes the α that is `shown`. */
  start(step, shown) {
    const end = this.after(step)?.alpha ?? Infinity;
    return inFull(roundedUp(step.alpha, (alpha) => alpha < end && !(step.alpha <= shown && shown < alpha)));
  }

  /** A short number near the middle of a step's range. */
  alphaWithin(step) {
    const end = this.after(step)?.alpha ?? 1.5 * step.alpha;
    const middle = Math.sqrt(step.alpha) * Math.sqrt(end);
    const rounded = Array.from({ length: 15 }, (_, i) => +middle.toPrecision(i + 2));
    return rounded.find((alpha) => step.alpha <= alpha && alpha < end) ?? step.alpha;
  }
}
