// Small charts for the tabs. Both of their axes start at 0.

import { h } from "../common/dom.js";
import { number } from "../common/format.js";

const [WIDTH, HEIGHT] = [340, 200];
const [LEFT, RIGHT, TOP, BOTTOM] = [46, 324, 22, 166];

/** Each axis is `{ title, end, word }`. `draw(x, y)` gives the marks, from the functions that place a value. */
function chart(across, up, draw) {
  const [xTicks, yTicks] = [ticks(across.end || 1), ticks(up.end || 1)];
  const x = (value) => LEFT + ((RIGHT - LEFT) * value) / xTicks.at(-1);
  const y = (value) => BOTTOM - ((BOTTOM - TOP) * value) / yTicks.at(-1);
  const text = (words, x, y, anchor) => h("text", { x, y, "text-anchor": anchor }, words);
  return h(
    "svg.chart",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `${up.title} against ${across.title}` },
    yTicks.map((tick) => [
      h("path.grid", { d: `M${LEFT} ${y(tick)}H${RIGHT}` }),
      text(up.word(tick), LEFT - 6, y(tick) + 4, "end"),
    ]),
    xTicks.map((tick) => text(across.word(tick), x(tick), BOTTOM + 15, "middle")),
    text(up.title, 0, 10, "start"),
    text(across.title, RIGHT, HEIGHT - 3, "end"),
    draw(x, y),
  );
}

function ticks(end) {
  const unit = 10 ** Math.floor(Math.log10(end / 5));
  const stride = unit * [1, 2, 5, 10].find((factor) => end / (unit * factor) <= 5);
  return Array.from({ length: Math.ceil(end / stride - 1e-9) + 1 }, (_, i) => i * stride);
}

const inPercent = (share) => `${number(100 * share)}%`;

/** The server's `bands` are of the last class. */
export function calibration({ classes, flagsFirstClass }, given) {
  const turned = ({ expected, observed, low, high }) => ({
    expected: 1 - expected,
    observed: 1 - observed,
    ...(low != null && { low: 1 - high, high: 1 - low }),
  });
  const [bands, label] = flagsFirstClass ? [given.map(turned), classes[0]] : [given, classes[1]];
  const end = Math.max(...bands.flatMap(({ expected, observed, high }) => [expected, high ?? observed]));
  const axis = (title) => ({ title, end, word: inPercent });
  const picture = chart(axis("Predicted probability"), axis("Observed share"), (x, y) => [
    h("path.ideal", { d: `M${x(0)} ${y(0)}L${x(end)} ${y(end)}` }),
    bands.map(({ expected, observed, low, high }) => [
      low != null && h("path.line", { d: `M${x(expected)} ${y(low)}V${y(high)}`, opacity: 0.45 }),
      h("circle", { cx: x(expected), cy: y(observed), r: 3.5 }),
    ]),
  ]);
  return [
    picture,
    h(
      "p.muted.small",
      `Rows in bands by their probability of “${label}”, with 95% intervals. Honest probabilities lie on the line.`,
    ),
  ];
}

/** The Kaplan–Meier curve of the last of some nodes, beside the root's. */
export function survival(nodes) {
  const [root, node] = [nodes[0].curve, nodes.at(-1).curve];
  const stairs = ({ times, survival: shares }, x, y) =>
    `M${x(0)} ${y(1)}${times.map((time, i) => `H${x(time)}V${y(shares[i])}`).join("")}`;
  if (!node.times.length) return h("p.muted.small", "None of its rows had the event.");
  const time = { title: "Time", end: root.times.at(-1), word: (value) => number(value) };
  return chart(time, { title: "Still without the event (dashed: all rows)", end: 1, word: inPercent }, (x, y) => [
    h("path.ideal", { d: stairs(root, x, y) }),
    h("path.line", { d: stairs(node, x, y) }),
  ]);
}
