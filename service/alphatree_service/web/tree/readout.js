// The box in which α is read and typed, and the shown model's figures.

import { button, fill, h, numberInput } from "../common/dom.js";
import { inFull, lossName, methodName, number, percent, readNumber } from "../common/format.js";
import { figures } from "../common/widgets.js";

const NUDGES = [
  ["‹", "Prune less (←)", -1],
  ["›", "Prune more (→)", 1],
];

export function alphaBox(state, problem) {
  const type = problem.guard(() => {
    const alpha = readNumber(input.value, "α");
    if (alpha < 0) throw new Error("α is the price of a leaf, and cannot be negative.");
    state.goToAlpha(alpha);
    show();
  });
  const input = numberInput({ onchange: type, oninput: fit, "aria-label": "Value of α" });
  const nudges = NUDGES.map(([label, name, by]) =>
    button(label, () => state.move(by), { "aria-label": name, title: name, class: "square" }),
  );

  function fit() {
    input.style.setProperty("--length", input.value.length);
  }

  function show() {
    const { model } = state;
    // An adjusted step is no step, but has the nodes of one.
    const isAtAlpha = model.method === "cost_complexity" && model.alpha === state.sequence.at(state.alpha).alpha;
    input.value = isAtAlpha
      ? inFull(state.alpha)
      : model.alpha != null && model.method !== "grown"
        ? inFull(model.alpha)
        : "";
    fit();
    problem.clear();
    NUDGES.forEach(([, , by], i) => (nudges[i].ariaDisabled = String(state.sequence.moved(model, by) === model)));
  }

  state.watch(["model", "alpha"], show);
  return h("div.row", h("label.alpha", "α", input), nudges);
}

export function readout(state) {
  const element = h("div.readout");
  state.watch(["model", "alpha"], () => fill(element, describe(state)));
  return element;
}

function describe(state) {
  const { params, model, sequence, alpha } = state;
  const loss = lossName(params);
  const show = loss === "error" ? percent : number;
  return figures([
    ["Leaves", number(model.n_leaves)],
    [`Held-out ${loss}`, model.error == null ? null : [show(model.error), h("small", ` ± ${show(model.error_se)}`)]],
    ["Held-out error", loss === "error" || model.error_rate == null ? null : percent(model.error_rate)],
    model.step == null
      ? ["Method", methodName(model.method)]
      : [
          `Step ${number(model.step)} of ${number(sequence.steps.length - 1)}`,
          h("small.range", range(sequence, model, alpha)),
        ],
    ["Predicts", model.threshold == null ? null : state.decision(model.threshold)],
    ["Intervals", model.interval == null ? null : percent(model.interval)],
  ]);
}

function range(sequence, step, alpha) {
  const next = sequence.after(step);
  const start = sequence.start(step, alpha);
  return next ? `${start} ≤ α < ${sequence.start(next, alpha)}` : `α ≥ ${start}`;
}
