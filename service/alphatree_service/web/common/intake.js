// Take a file from the user, with the options for reading it. They belong to that file, and the next starts with none.

import { isReadable } from "./api.js";
import { field, fill, filledFields, form, h, option, select } from "./dom.js";
import { LABELS, fixButtons, problemBox } from "./problems.js";

const OPTIONS = {
  sheet: ["Sheet", "name or number"],
  header_row: ["Header row", "0 for none"],
  decimal: ["Decimal mark", { ".": "point: 1.5", ",": "comma: 1,5" }],
  date_order: ["Date order", { dmy: "day first", mdy: "month first", ymd: "year first" }],
  delimiter: ["Delimiter", "; or tab"],
  encoding: ["Encoding", "such as gbk"],
  missing: ["Missing markers", "such as NA,-999"],
  types: ["Types", "such as zip:text"],
};
for (const name of ["header_row", "decimal", "date_order", "delimiter"]) LABELS.set(name, OPTIONS[name][0]);

const optionField = ([name, [label, hint]]) =>
  field(
    label,
    typeof hint === "string"
      ? h("input", { name, placeholder: hint, autocomplete: "off" })
      : select({ name }, [["", "automatic"], ...Object.entries(hint)]),
  );

/** `read(file, options)` gives what the file holds, if the intake is to go on showing its sheets and options. */
export function fileIntake(read, { without = [] } = {}) {
  const problem = problemBox();
  const status = h("p.muted", { role: "status" });
  const picker = h("input", { type: "file", hidden: true, onchange: onPicked });
  const sheets = select({ onchange: changeSheet }, []);
  const sheetField = field("Sheet of the workbook", sheets);
  const fields = Object.entries(OPTIONS).filter(([name]) => !without.includes(name));
  const options = form(
    "form.stack",
    again,
    h("div.fields", fields.map(optionField)),
    h("button", "Read the file again"),
  );
  const summary = h("summary");
  const details = h("details", summary, options);
  sheetField.hidden = details.hidden = true;
  let file = null;
  let lastOptions = null;
  let isSameFile = false;
  let isReading = false;

  const send = problem.guard(
    async () => {
      const given = filledFields(options);
      lastOptions = JSON.stringify(given);
      status.textContent = `Reading ${file.name}…`;
      isReading = true;
      const contents = await read(file, given).finally(() => ([isReading, status.textContent] = [false, ""]));
      if (contents) show(contents);
    },
    (error) => {
      showOptions(true);
      return fixButtons(error, change);
    },
  );

  function show(contents) {
    fill(
      sheets,
      contents.sheets.map((name) => option([name, name])),
    ).value = contents.sheet;
    sheetField.hidden = contents.sheets.length < 2;
    showOptions(false);
  }

  function showOptions(open) {
    const nSet = Object.keys(filledFields(options)).filter((name) => name !== "sheet").length;
    summary.textContent = nSet ? `Reading options (${nSet} set)` : "Reading options";
    Object.assign(details, { hidden: false, open });
  }

  function setOptions(values) {
    for (const [name, value] of Object.entries(values)) options.elements[name].value = value;
  }

  function change(values) {
    setOptions(values);
    again();
  }

  function changeSheet() {
    options.reset();
    change({ sheet: sheets.value });
  }

  // With the same options the same bytes would give the same result, so the user must have mended the file.
  async function again() {
    if (file && JSON.stringify(filledFields(options)) !== lastOptions && (await isReadable(file))) return send();
    status.textContent = `Choose ${file?.name ?? "the file"} again, to have it read afresh.`;
    isSameFile = true;
    picker.click();
  }

  function onPicked() {
    const [picked] = picker.files;
    picker.value = ""; // Otherwise choosing the same file again fires no event.
    if (picked) take(picked, isSameFile && (!file || file.name === picked.name) ? filledFields(options) : {});
  }

  function take(taken, values = {}) {
    // Otherwise what is shown would be of one file, and the options of another.
    if (isReading) return (status.textContent = `Still reading ${file.name}, so ${taken.name} was not taken.`);
    reset();
    file = taken;
    setOptions(values);
    return send();
  }

  function reset() {
    options.reset();
    problem.clear();
    status.textContent = "";
    sheetField.hidden = details.hidden = true;
    isSameFile = false;
  }

  return {
    element: h("div.stack.intake", status, problem, sheetField, details, picker),
    take,
    reset,
    choose() {
      isSameFile = false;
      picker.click();
    },
    /** Go on from a table that was read earlier. The file is asked for if it is no longer at hand. */
    resume(contents, origin) {
      file = origin?.file;
      setOptions(origin?.options ?? { sheet: contents.sheet ?? "" });
      lastOptions = JSON.stringify(filledFields(options));
      show(contents);
    },
  };
}
