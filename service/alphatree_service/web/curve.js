// The error curve, as a slider for α, with the shown model's figures and the ways to pick another.

import { getDrawing, path } from "./api.js";
import { button, figures, fill, h, onWidthChange, problemLine } from "./dom.js";
import { METHODS, leaves, number, percent } from "./format.js";

export function curve(state, signal) {
  const { tree, steps } = state;
  const [picture, readout] = [h("div"), h("div.readout")];
  const [span, handle] = [h("div.span"), h("div.handle")];
  const problem = problemLine();
  const slider = h(
    "div.slider",
    { role: "slider", tabindex: 0, "aria-label": "α", "aria-valuemin": 0, "aria-valuemax": steps.length - 1 },
    picture,
    span,
    handle,
  );
  const alpha = h("input", { type: "number", min: 0, step: "any", onchange: typeAlpha });
  const shortcuts = h("div.row");
  let axis;
  let marked = [];

  function typeAlpha() {
    if (alpha.value && alpha.validity.valid) state.goToAlpha(+alpha.value);
  }

  function showModel() {
    const { model } = state;
    const text = String(model.step == null ? (model.alpha ?? "") : state.alpha);
    alpha.value = text;
    slider.ariaValueNow = model.step ?? 0;
    slider.ariaValueText = `${model.step == null ? METHODS[model.method] : `α ${text}`}, ${leaves(model.n_leaves)}`;
    fill(readout, describe(state));
    for (const [element, { id }] of marked) element.ariaPressed = String(id === model.id);
    placeHandle();
  }

  function placeHandle() {
    const { model } = state;
    span.hidden = handle.hidden = !axis || model.step == null;
    if (span.hidden) return;
    const [from, to] = [axis.share(model.alpha), axis.share(state.stepAfter(model)?.alpha ?? Infinity)];
    for (const [name, share] of Object.entries({ from, to, at: axis.share(state.alpha), ...axis.rim })) {
      slider.style.setProperty(`--${name}`, `${share * 100}%`);
    }
  }

  function drag(event) {
    if (event.type === "pointerdown" && event.button === 0) slider.setPointerCapture(event.pointerId);
    if (!axis || !slider.hasPointerCapture(event.pointerId)) return;
    const { left, width } = slider.getBoundingClientRect();
    state.goToAlpha(+axis.alpha((event.clientX - left) / width).toPrecision(3));
  }

  // The left and right arrows move α from anywhere that has no use of its own for them.
  function onKey(event) {
    if (event.defaultPrevented || event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.target.closest("input, select, dialog")) return;
    const leap = Math.ceil(steps.length / 20);
    const stride = event.shiftKey ? leap : 1;
    const own = { ArrowDown: -stride, ArrowUp: stride, PageDown: -leap, PageUp: leap, Home: -Infinity, End: Infinity };
    const move = { ArrowLeft: -stride, ArrowRight: stride, ...(event.target === slider && own) }[event.key];
    if (!move) return;
    event.preventDefault();
    state.move(move);
  }

  const draw = state.watch(
    [],
    problem.guard(async () => {
      if (!slider.clientWidth) return;
      const svg = await getDrawing(path`trees/${tree.id}/plot`, {
        width: Math.max(slider.clientWidth, 280),
        height: plotHeight(),
      });
      fill(picture, svg);
      axis = readAxis(svg);
      if (!marked.length) {
        const name = ({ select }) => ({ best: "Best", half_se: "Half SE", one_se: "One SE" })[select];
        const scored = [...svg.querySelectorAll(".mark")].map(({ dataset }) => [name(dataset), steps[dataset.step]]);
        marked = [["Grown", state.grown], ...scored].map(([label, model]) => [
          button(label, () => state.set({ model })),
          model,
        ]);
        fill(
          shortcuts,
          marked.map(([element]) => element),
        );
      }
      showModel();
    }),
  );

  slider.onpointerdown = slider.onpointermove = drag;
  addEventListener("keydown", onKey, { signal });
  onWidthChange(slider, draw, signal);
  state.watch(["model", "alpha"], showModel);

  const nudge = (label, name, move) =>
    button(label, () => state.move(move), { "aria-label": name, title: name, class: "square" });
  const stepper = h(
    "div.row",
    h("label.alpha", "α", alpha),
    nudge("‹", "Prune less (←)", -1),
    nudge("›", "Prune more (→)", 1),
  );
  return h(
    "section.card.curve",
    { "aria-label": "Error against α" },
    h("div.toolbar", stepper, readout, shortcuts),
    problem,
    slider,
  );
}

/** The tree gets most of the window. In a narrow one the legend takes more lines. */
const plotHeight = () => Math.round(Math.min(Math.max(innerHeight * 0.235, 170), 300)) + (innerWidth < 700 ? 50 : 0);

/** Between α and a share of the picture's width, by the axis that the picture declares. */
function readAxis(svg) {
  const { width, height } = svg.viewBox.baseVal;
  const [left, right] = [svg.dataset.left / width, svg.dataset.right / width];
  const [first, last] = [Math.log(svg.dataset.alphaMin), Math.log(svg.dataset.alphaMax)];
  const clamp = (value) => Math.max(0, Math.min(value, 1));
  return {
    rim: { top: svg.dataset.top / height, bottom: 1 - svg.dataset.bottom / height },
    share: (alpha) => left + (right - left) * clamp((Math.log(alpha) - first) / (last - first)),
    alpha: (share) => (share <= left ? 0 : Math.exp(first + (last - first) * clamp((share - left) / (right - left)))),
  };
}

function describe({ tree, model, steps }) {
  const { metric, loss_matrix: costs } = tree.params;
  const ofClasses = { brier: "Brier score", log_loss: "log loss", error: costs ? "cost" : "error" };
  const loss = tree.classes ? ofClasses[metric] : "MSE";
  const show = loss === "error" ? percent : number;
  const end = steps[model.step + 1]?.alpha;
  const range = end ? `${number(model.alpha)} ≤ α < ${number(end)}` : `α ≥ ${number(model.alpha)}`;
  return figures([
    ["Leaves", number(model.n_leaves)],
    [`Held-out ${loss}`, model.error == null ? null : [show(model.error), h("small", ` ± ${show(model.error_se)}`)]],
    ["Held-out error", loss === "error" || model.error_rate == null ? null : percent(model.error_rate)],
    model.step == null
      ? ["Method", METHODS[model.method]]
      : [`Step ${number(model.step)} of ${number(steps.length - 1)}`, h("small", range)],
  ]);
}
