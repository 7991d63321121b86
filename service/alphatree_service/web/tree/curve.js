// The error curve, as a slider for α, under the shown model's figures and the other ways to pick one.

import { getDrawing, path } from "../common/api.js";
import { button, fill, h, onWidthChange } from "../common/dom.js";
import { leaves, methodName } from "../common/format.js";
import { problemBox } from "../common/problems.js";
import { alphaBox, readout } from "./readout.js";

const MARKS = { best: "Best", half_se: "Half SE", one_se: "One SE" };
/** How far a finger may move and still be tapping. */
const SLACK_PX = 8;

export function curve(state) {
  const { tree, sequence, signal } = state;
  const { steps } = sequence;
  const [picture, span, handle, shortcuts] = [h("div"), h("div.span"), h("div.handle"), h("div.row")];
  const [problem, typingProblem] = [problemBox(), problemBox()];
  const slider = h(
    "div.slider",
    { role: "slider", tabindex: 0, "aria-label": "α", "aria-valuemin": 0, "aria-valuemax": steps.length - 1 },
    picture,
    span,
    handle,
  );
  let axis;
  let marked = [];

  function showModel() {
    const { model } = state;
    slider.ariaValueNow = model.step ?? 0;
    slider.ariaValueText = `${model.step == null ? methodName(model.method) : `α ${state.alpha}`}, ${leaves(model.n_leaves)}`;
    for (const [element, { id }] of marked) element.ariaPressed = String(id === model.id);
    span.hidden = handle.hidden = !axis || model.step == null;
    if (span.hidden) return;
    const [from, to] = [axis.share(model.alpha), axis.share(sequence.after(model)?.alpha ?? Infinity)];
    for (const [name, share] of Object.entries({ from, to, at: axis.share(state.alpha), ...axis.rim })) {
      slider.style.setProperty(`--${name}`, `${share * 100}%`);
    }
  }

  function pointAt({ clientX }) {
    const { left, width } = slider.getBoundingClientRect();
    if (axis) state.goToAlpha(+axis.alpha((clientX - left) / width).toPrecision(3));
  }

  // The left and right arrows move α from anywhere that has no use of its own for them.
  function onKey(event) {
    if (event.defaultPrevented || event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.target.closest("input, select, textarea, dialog")) return;
    const leap = Math.ceil(steps.length / 20);
    const stride = event.shiftKey ? leap : 1;
    const own = { ArrowDown: -stride, ArrowUp: stride, PageDown: -leap, PageUp: leap, Home: -Infinity, End: Infinity };
    const move = { ArrowLeft: -stride, ArrowRight: stride, ...(event.target === slider && own) }[event.key];
    if (!move) return;
    event.preventDefault();
    state.move(move);
  }

  async function draw() {
    if (!slider.clientWidth) return;
    const svg = await getDrawing(path`trees/${tree.id}/plot`, {
      width: Math.max(slider.clientWidth, 280),
      height: plotHeight(),
    });
    fill(picture, svg);
    axis = readAxis(svg);
    if (!marked.length) {
      const scored = [...svg.querySelectorAll(".mark")].map(({ dataset }) => [
        MARKS[dataset.select],
        steps[dataset.step],
      ]);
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
  }

  followPointer(slider, pointAt);
  addEventListener("keydown", onKey, { signal });
  onWidthChange(slider, state.watch([], draw, problem), signal);
  state.watch(["model", "alpha"], showModel);
  const toolbar = h("div.toolbar", alphaBox(state, typingProblem), shortcuts, readout(state));
  return h("section.card.curve", { "aria-label": "Error against α" }, toolbar, typingProblem, problem, slider);
}

/** A mouse points at once. A finger may be about to scroll, so it points once it has moved sideways, or by a tap. */
function followPointer(slider, pointAt) {
  let start = null;
  let isDragging = false;
  const offsets = (event) => [Math.abs(event.clientX - start.clientX), Math.abs(event.clientY - start.clientY)];
  slider.onpointerdown = (event) => {
    if (event.button) return;
    slider.setPointerCapture(event.pointerId);
    [start, isDragging] = [event, event.pointerType === "mouse"];
    if (isDragging) pointAt(event);
  };
  slider.onpointermove = (event) => {
    if (!start) return;
    const [across, down] = offsets(event);
    isDragging ||= across > Math.max(SLACK_PX, 2 * down);
    if (isDragging) pointAt(event);
  };
  slider.onpointerup = (event) => start && Math.hypot(...offsets(event)) <= SLACK_PX && pointAt(event);
  slider.onlostpointercapture = () => (start = null);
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
