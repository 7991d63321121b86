// A grid for a few classes: the cost of each mistake, and the weight of each class.

import { fill, h, numberInput } from "../common/dom.js";
import { numberOrText } from "../common/format.js";
import { table } from "../common/widgets.js";
import { withoutEmpty } from "./choices.js";

/** The settings that name the target's classes. */
export const BY_CLASS = ["loss_matrix", "class_weights"];
const MOST_CLASSES = 6;

const entry = (byClass, name) =>
  typeof byClass === "object" && Object.hasOwn(byClass, name) ? byClass[name] : undefined;

const changed = (byClass, name, value) => withoutEmpty({ ...(typeof byClass === "object" && byClass), [name]: value });

export function costGrid(view) {
  const element = h("div.stack.costs");
  let shown;
  let inputs = [];

  function cell(label, read, write) {
    const onchange = () => view.choose(write(numberOrText(input.value.trim())));
    const input = numberInput({ "aria-label": label, placeholder: 1, onchange });
    inputs.push([input, read]);
    return h("td", input);
  }

  function line(truth, _, classes) {
    const costs = () => entry(view.choices.loss_matrix, truth);
    const cost = (predicted) =>
      cell(
        `Cost of calling ${truth} ${predicted}`,
        () => entry(costs(), predicted),
        (value) => ({ loss_matrix: changed(view.choices.loss_matrix, truth, changed(costs(), predicted, value)) }),
      );
    const weight = cell(
      `Weight of ${truth}`,
      () => entry(view.choices.class_weights, truth),
      (value) => ({ class_weights: changed(view.choices.class_weights, truth, value) }),
    );
    const cells = classes.map((each) => (each === truth ? h("td.muted", entry(costs(), each) ?? 0) : cost(each)));
    return h("tr", h("th", { scope: "row" }, truth), cells, weight);
  }

  function update() {
    const classes = view.planned?.plan.classes?.map(String) ?? [];
    element.hidden = classes.length < 2 || classes.length > MOST_CLASSES;
    if (element.hidden) return;
    if (shown !== (shown = JSON.stringify(classes))) {
      inputs = [];
      fill(
        element,
        h("p.muted.small", "Loss matrix: what each mistake costs. A class's weight multiplies its rows."),
        table(["True ↓ Predicted →", ...classes.map((name) => [name]), "Weight"], classes.map(line)),
      );
    }
    for (const [input, read] of inputs) if (input !== document.activeElement) input.value = read() ?? "";
  }

  return { element, update };
}
