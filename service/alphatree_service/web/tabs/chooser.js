// Pick a stored table that the tree was not grown on, or upload one. Its id is a field of the state.

import { get, nullIfGone, path } from "../common/api.js";
import { button, field, fill, h, option, select } from "../common/dom.js";
import { count, tableName } from "../common/format.js";
import { fileIntake } from "../common/intake.js";
import { problemBox } from "../common/problems.js";
import { upload } from "../common/uploads.js";
import { sharesRows } from "./measures.js";

export function tableChooser(state, { tab, name, label }, takeDrops) {
  const { tree, params } = state;
  const problem = problemBox();
  const choice = select({ onchange }, []);

  const intake = fileIntake(async (file, options) => {
    const dataset = await upload(file, options);
    state.set({ [name]: dataset.id });
    return dataset;
  });
  takeDrops(intake.take);

  function onchange() {
    intake.reset();
    state.set({ [name]: choice.value || null });
  }

  const suits = (other) =>
    !sharesRows(state, other) && (!tree || other.columns.some(({ name }) => name === params.target));

  async function offerTables() {
    if (state.tab !== tab) return;
    const id = state[name];
    const [{ items }, chosen] = await Promise.all([
      get(path`datasets`),
      id && get(path`datasets/${id}`).catch(nullIfGone),
    ]);
    const offered = [...(chosen ? [chosen] : []), ...items.filter((each) => each.id !== id && suits(each))];
    const options = offered.map((each) => [each.id, `${tableName(each)} · ${count(each.n_rows, "row")}`]);
    fill(choice, [["", "none"], ...options, ...(id && !chosen ? [[id, "Deleted table"]] : [])].map(option)).value =
      id ?? "";
  }

  state.watch(["tab", name], offerTables, problem);
  return [h("div.joined", field(label, choice), button("Upload…", intake.choose)), problem, intake.element];
}
