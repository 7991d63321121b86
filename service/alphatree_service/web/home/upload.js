// Take a table from a dropped or chosen file, or the example, and go on to its columns.

import { go, link } from "../common/address.js";
import { request } from "../common/api.js";
import { button, h } from "../common/dom.js";
import { onDrop } from "../common/files.js";
import { fileIntake } from "../common/intake.js";
import { problemBox } from "../common/problems.js";
import { upload } from "../common/uploads.js";

const CREDIT =
  "The Palmer penguins are CC0: data by Kristen Gorman and Palmer Station LTER, packaged by Horst, Hill and Gorman.";

export function uploader(signal) {
  const problem = problemBox();
  const intake = fileIntake(async (file, options) => go(link("datasets", (await upload(file, options)).id), signal));
  onDrop(intake.take, signal);

  const sendExample = problem.guard(async () => {
    const content = await (await request("GET", "static/penguins.csv", { signal })).blob();
    await intake.take(new File([content], "penguins.csv"), { missing: "NA" });
  });

  const zone = h(
    "div.drop-zone",
    h("strong", "Drop a table here"),
    h("p.muted", "CSV, Excel, ARFF, Parquet, Arrow or JSON"),
    h("div.row", button("Choose a file", intake.choose, { class: "primary" }), button("Use the penguins", sendExample)),
  );
  return h("section.stack", zone, problem, intake.element, h("p.muted.small", CREDIT));
}
