import { base64, call, list, requestId, write } from "./api.js";
import { card, dropZone, field, fill, form, h, place, row, select, submit } from "./dom.js";
import { optionFields } from "./option_fields.js";

/** @import {Message} from "./api.js" */

// Past this many, columns are pixels or wavelengths, and nobody picks among them.
const MOST_PICKED = 100;

/**
 * A choice among the server's tables, and a way to add one.
 * @param {Message[]} datasets
 * @param {(dataset: Message | undefined) => unknown} onchange
 */
export function datasetPicker(datasets, onchange) {
  /** @param {Message} dataset */
  const option = ({ name, rows }) => new Option(`${name} (${rows} rows)`, name);
  const choice = h("select", {}, new Option("(none)", ""), ...datasets.map(option));
  const chosen = () => datasets.find(({ name }) => name === choice.value);
  choice.onchange = () => onchange(chosen());
  /** @param {File} file */
  const upload = async (file) => {
    // An upload replaces any table of its name, and another file may have had this one.
    const stem = file.name.replaceAll("@", "-").slice(0, 30);
    const taken = new Set((await list("DatasetService/List", "datasets")).map(({ name }) => name));
    let name = stem;
    for (let copy = 2; taken.has(name); ++copy) name = `${stem} (${copy})`;
    const { dataset } = await write("DatasetService/Upload", {
      name,
      content: await base64(file),
      last: true,
    });
    datasets.push(dataset);
    choice.add(option(dataset));
    choice.value = name;
    onchange(dataset);
    return [`${dataset.rows} rows and ${dataset.columns.length} columns.`, ...dataset.notes].join(
      "\n",
    );
  };
  return {
    element: h(
      "div",
      { className: "grid" },
      dropZone("Drop a CSV file", upload),
      row(field("Table", choice)),
    ),
    choice,
    chosen,
  };
}

/** @type {import("./main.js").Page} */
export async function fitForm(page) {
  /** @type {Message[]} */
  const algorithms = (await call("CatalogService/List")).algorithms;
  const name = h("input", { required: true });
  const algorithm = select(
    algorithms.map((one) => one.name),
    { value: "random_forest" },
  );
  const target = select([]);
  const task = select([["", "(by the target's type)"], "regression", "classification"]);
  const [targetField, taskField] = [field("Target", target), field("Task", task)];
  const [inputs, optionHolder] = [row(), h("div")];
  /** @type {HTMLInputElement[]} */
  let boxes = [];
  /** @type {string[]} */
  let columns = [];
  let targetChosen = false;
  let options = optionFields(algorithms[0], []);

  const showOptions = () => {
    const info = algorithms[algorithm.selectedIndex];
    targetField.hidden = !(info.regression || info.classification || info.optional_target);
    taskField.hidden = !(info.regression && info.classification);
    // Only an algorithm that predicts is given the last column unasked.
    if (!targetChosen)
      target.selectedIndex = info.regression || info.classification ? columns.length : 0;
    options = optionFields(info, columns);
    fill(optionHolder, options.element);
  };
  const markTarget = () =>
    boxes.forEach((box) => (box.disabled = !targetField.hidden && box.value === target.value));
  const picker = datasetPicker(await list("DatasetService/List", "datasets"), (dataset) => {
    columns = dataset?.columns.map((/** @type {Message} */ column) => column.name) ?? [];
    fill(target, new Option("(none)", ""), ...columns.map((column) => new Option(column, column)));
    targetChosen = false;
    boxes =
      columns.length > MOST_PICKED
        ? []
        : columns.map((value) => h("input", { type: "checkbox", checked: true, value }));
    fill(inputs, boxes.length > 0 && "Inputs:", ...boxes.map((box) => field(box.value, box)));
    showOptions();
    markTarget();
  });
  algorithm.onchange = () => [showOptions(), markTarget()];
  target.onchange = () => [(targetChosen = true), markTarget()];
  showOptions();

  const fit = async () => {
    const info = algorithms[algorithm.selectedIndex];
    const given = options.read();
    const reserved = [...info.options]
      .filter(({ rule }) => rule.names_column)
      .map((option) => given[option.name]);
    const offered = boxes.filter((box) => !box.disabled && !reserved.includes(box.value));
    const features = offered.filter((box) => box.checked).map((box) => box.value);
    if (offered.length && !features.length) throw new Error("Tick at least one input.");
    const spec = {
      name: name.value.trim(),
      data: picker.chosen() && { dataset: picker.choice.value },
      targets: targetField.hidden || !target.value ? [] : [target.value],
      features: features.length < offered.length ? features : [],
      task: taskField.hidden ? "" : task.value,
      wait_seconds: 0,
      request_id: requestId(),
    };
    location.hash = place(
      "job",
      (await call(`${info.service}/Fit`, { spec, [info.name]: given })).job.id,
    );
  };
  fill(
    page,
    h("h1", {}, "Fit a model"),
    card("Data", picker.element),
    form(
      fit,
      card(
        "Model",
        row(field("Name", name), field("Algorithm", algorithm), targetField, taskField),
        inputs,
      ),
      row(submit("Fit")),
      card("Options", optionHolder),
    ),
  );
}
