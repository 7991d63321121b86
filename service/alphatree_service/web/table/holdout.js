// Put a share of a table's rows aside, to score the finished tree on.

import { go } from "../common/address.js";
import { path, send } from "../common/api.js";
import { field, form, h, numberInput } from "../common/dom.js";
import { count, readNumber, tableName } from "../common/format.js";
import { problemBox } from "../common/problems.js";
import { tableLink } from "./choices.js";

export function holdOut(view) {
  const problem = problemBox();
  const how = h("p.muted.small");
  const test = view.others.find((other) => other.id === view.choices.test);

  /** The rows are parted as the folds would be. */
  function way() {
    const { group_column: group, time_column: time, task, target } = view.planned?.plan.params ?? {};
    if (time) return [{ time_column: time }, `The latest rows by ${time}.`];
    if (group) return [{ group_column: group }, `Drawn by lot, with the rows of each ${group} together.`];
    return task === "classification"
      ? [{ stratify: target }, "Drawn by lot, with the same share of each class."]
      : [{}, "Drawn by lot."];
  }

  const split = problem.guard(async ({ share = "" }) => {
    const percent = readNumber(share.replace("%", ""), "The share");
    if (!(percent >= 1 && percent <= 99)) throw new Error("The share must be from 1 to 99 per cent.");
    const parts = await send("POST", path`datasets/${view.dataset.id}/split`, {
      test_share: percent / 100,
      ...way()[0],
    });
    go(tableLink(parts.train.id, { ...view.choices, test: parts.test.id }), view.signal);
  });

  const share = field("Rows to hold out for a test, in %", numberInput({ name: "share", value: 25 }));
  const content = test
    ? h(
        "p.muted",
        `${count(test.n_rows, "more row")} are held out as “${tableName(test)}”. The tree is tested on them under Score.`,
      )
    : [form("form.joined", split, share, h("button", "Hold out")), how, problem];
  return { element: h("section.card.stack", content), update: () => (how.textContent = way()[1]) };
}
