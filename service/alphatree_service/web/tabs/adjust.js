// Set how the shown model decides: the probability from which it predicts a class, or intervals around its amounts.

import { path, send } from "../common/api.js";
import { button, field, fill, form, h, numberInput } from "../common/dom.js";
import { number, percent, readNumber } from "../common/format.js";
import { problemBox } from "../common/problems.js";
import { figures } from "../common/widgets.js";

/** The server thins a longer list. */
const MOST_THRESHOLDS = 200;

async function adjust(state, model, fields) {
  const adjusted = await send("POST", path`models/${model.id}/adjust`, fields, { max_depth: 0 });
  state.set({ model: adjusted, node: state.node, root: state.root });
}

const complement = (share) => (share == null ? null : +(1 - share).toFixed(15));

/** The server's figures are for the last class. These are the same decision's, for the first. */
function ofFirstClass(stop, share) {
  const [flagged, recall] = [complement(stop.flagged), complement(stop.false_positive_rate)];
  const precision = flagged ? Math.min(((recall ?? 0) * share) / flagged, 1) : null;
  const lift = precision != null && share ? precision / share : null;
  return { flagged, precision, recall, false_positive_rate: complement(stop.recall), lift };
}

/** The slider stops at each probability that the test rows have. It speaks of the class that is rarer in training. */
export function thresholdPart(state, model, { thresholds, leaves }) {
  const stops = thresholds.toReversed();
  // Then no row lies between two stops, and any number between them does what the higher one does.
  const isComplete = stops.length <= leaves.length && leaves.length <= MOST_THRESHOLDS;
  const isOfFirst = state.flagsFirstClass;
  const [effect, problem] = [h("div"), problemBox()];
  const slider = h("input", {
    type: "range",
    min: 0,
    max: stops.length - 1,
    "aria-label": "Threshold",
    oninput: slide,
  });
  const use = button(
    "Decide at this threshold",
    problem.guard(() => adjust(state, model, { threshold })),
  );
  const place = (i) => (isOfFirst ? stops.length - 1 - i : +i);
  let threshold;

  function slide() {
    const i = place(slider.value);
    const [low, high] = [stops[i - 1]?.threshold ?? 0, stops[i].threshold];
    const shorter = Array.from({ length: 14 }, (_, k) => +`${Math.floor(high * 10 ** (k + 2))}e-${k + 2}`);
    state.set({ threshold: (isComplete && shorter.find((value) => low < value && value <= high)) || high });
    show();
  }

  function show() {
    const wanted = state.threshold ?? model.threshold ?? 0.5;
    const stop = stops.find((each) => each.threshold >= wanted) ?? stops.at(-1);
    threshold = isComplete ? Math.min(wanted, stop.threshold) : stop.threshold;
    Object.assign(slider, { value: place(stops.indexOf(stop)), ariaValueText: state.decision(threshold) });
    use.disabled = threshold === model.threshold;
    const shown = isOfFirst ? ofFirstClass(stop, complement(stops[0].precision)) : stop;
    fill(
      effect,
      figures([
        ["Predict", state.decision(threshold)],
        ["Flagged", percent(shown.flagged)],
        ["Precision", percent(shown.precision)],
        ["Recall", percent(shown.recall)],
        ["False alarms", percent(shown.false_positive_rate)],
        ["Lift", number(shown.lift)],
      ]),
    );
  }

  show();
  return [h("h3", "Threshold"), slider, effect, use, problem];
}

export function intervalPart(state, model, dataset) {
  const problem = problemBox();
  const add = problem.guard(({ share = "" }) => {
    const interval = readNumber(share.replace("%", ""), "The share") / 100;
    if (!(interval > 0 && interval < 1)) throw new Error("The share must lie between 0 and 100 per cent.");
    return adjust(state, model, { interval: +interval.toPrecision(12), validation_dataset_id: dataset.id });
  });
  const share = field("Coverage, in %", numberInput({ name: "share", value: 90 }));
  return [
    h("h3", "Prediction intervals"),
    form("form.joined", add, share, h("button", "Add intervals")),
    problem,
    h("p.muted.small", "Their widths are set on this table, so it takes another to check them."),
  ];
}
