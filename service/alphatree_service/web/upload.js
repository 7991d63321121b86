// Take a table from a dropped or chosen file, or the example, and go on to its columns.

import { link } from "./address.js";
import { request, uploadTable } from "./api.js";
import { button, field, filledFields, form, h, problemLine, select } from "./dom.js";

const AUTOMATIC = ["", "automatic"];

// Each is labelled with its name in the API, since that is how an error message asks for it.
const overrideFields = () => [
  field("decimal", select({ name: "decimal" }, [AUTOMATIC, [".", "point: 1.5"], [",", "comma: 1,5"]])),
  field("date_order", select({ name: "date_order" }, [AUTOMATIC, ["dmy", "dmy"], ["mdy", "mdy"], ["ymd", "ymd"]])),
  ...Object.entries({
    encoding: "gbk",
    delimiter: "; or tab",
    header_row: "0 for none",
    sheet: "name or number",
    missing: "NA,-999",
    types: "zip:text",
  }).map(([name, placeholder]) => field(name, h("input", { name, placeholder }))),
];

export function uploader(signal) {
  const problem = problemLine();
  const status = h("p.muted", { role: "status" });
  const again = h("button", { hidden: true }, "Read the file again");
  const overrides = form("form.stack", () => sendOwn(lastFile), h("div.fields", overrideFields()), again);
  const options = h("details", h("summary", "Reading options"), overrides);
  const picker = h("input", { type: "file", hidden: true, onchange: () => sendOwn(picker.files[0]) });
  let lastFile;

  async function send(file, query) {
    status.textContent = `Reading ${file.name}…`;
    const dataset = await uploadTable(file, query).finally(() => (status.textContent = ""));
    if (!signal.aborted) location.hash = link("datasets", dataset.id);
  }

  const sendOwn = problem.guard(async (file) => {
    if (!file) return;
    lastFile = file;
    picker.value = ""; // Otherwise choosing the same file again, once it is mended, fires no event.
    await send(file, filledFields(overrides)).catch((error) => {
      again.hidden = false;
      options.open ||= error.status === 422;
      throw error;
    });
  });

  const sendExample = problem.guard(async () => {
    const content = await (await request("GET", "static/penguins.csv")).blob();
    await send(new File([content], "penguins.csv"), { missing: "NA" });
  });

  const zone = h(
    "div.drop-zone",
    h("strong", "Drop a table here"),
    h("p.muted", "CSV, Excel, ARFF, Parquet, Arrow or JSON"),
    h(
      "div.row",
      button("Choose a file", () => picker.click(), { class: "primary" }),
      button("Use the penguins", sendExample),
    ),
    status,
    picker,
  );
  const onDrag = (event) => zone.classList.toggle("over", event.type === "dragover");
  for (const name of ["dragover", "dragleave", "drop"]) addEventListener(name, onDrag, { signal });
  addEventListener("drop", (event) => sendOwn(event.dataTransfer.files[0]), { signal });

  const credit =
    "The Palmer penguins are CC0: data by Kristen Gorman and Palmer Station LTER, packaged by Horst, Hill and Gorman.";
  return h("section.stack", zone, problem, options, h("p.muted.small", credit));
}
