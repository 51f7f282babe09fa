import { call, columnsOf, list } from "./api.js";
import { card, field, figures, fill, h, hint, moment, Notice, row, select, table } from "./dom.js";
import { datasetPicker } from "./fit_form.js";
import { ownStudies, referenceOf, studiesOn } from "./model_studies.js";
import { shown } from "./numbers.js";

/** @import {Message} from "./api.js" */

const MOST_SHOWN = 50;

/**
 * Gives each study a card, in which it shows its result or why it has none.
 * @param {HTMLElement} grid
 * @param {import("./model_studies.js").Study[]} studies
 */
function run(grid, studies) {
  const holders = studies.map(() => h("div", {}, hint("Working…")));
  const notices = studies.map(() => new Notice());
  fill(grid, ...studies.map(([title], i) => card(title, holders[i], notices[i].element)));
  studies.forEach(async ([, study], i) => {
    await notices[i].run(async () => void (await study(holders[i])));
    holders[i].hidden = notices[i].element.classList.contains("error");
  });
}

/** @param {[string, Message]} entry */
function reportTable([name, message]) {
  const columns = columnsOf(message);
  const kept = [...columns.values()].slice(0, MOST_SHOWN);
  const rows = (kept[0] ?? [])
    .slice(0, MOST_SHOWN)
    .map((_, i) => kept.map((values) => [values[i]].flat().map(shown).join(", ")));
  const cut = kept[0]?.length > MOST_SHOWN || columns.size > MOST_SHOWN;
  return h(
    "details",
    {},
    h("summary", {}, name),
    table([...columns.keys()].slice(0, MOST_SHOWN), rows),
    cut && hint("This is its start. `leadline models table` prints it all."),
  );
}

/** @type {(map: Message) => [string, any][]} */
const sorted = (map) => Object.entries(map).sort(([a], [b]) => a.localeCompare(b));

/** @type {import("./main.js").Page} */
export async function modelPage(page, _left, reference) {
  const model = await call("ModelService/Get", { model: reference });
  const algorithm = [...(await call("CatalogService/List")).algorithms].find(
    ({ name }) => name === model.algorithm,
  );
  const datasets = await list("DatasetService/List", "datasets");
  const { report, schema } = model;
  const [own, onTable] = [h("div", { className: "grid" }), h("div", { className: "grid" })];
  const training = datasets.find(({ fingerprint }) => fingerprint === model.data_fingerprint);
  const study = () => {
    const dataset = picker.chosen();
    run(onTable, dataset ? studiesOn(model, dataset, target.value) : []);
  };
  const picker = datasetPicker(datasets, study);
  const target = select(schema.targets, { onchange: study });
  const rows = Number(model.rows) ? ` on ${model.rows} rows` : "";
  const predicts = schema.targets.length ? `, predicting ${schema.targets.join(", ")}` : "";
  fill(
    page,
    h("h1", {}, referenceOf(model)),
    hint(`${model.algorithm}${rows}${predicts} · ${moment(model.created_at)}`),
    card(
      "Report",
      h("p", {}, report.summary),
      ...report.warnings.map((/** @type {string} */ text) =>
        h("p", { className: "warning" }, text),
      ),
      figures(sorted(report.metrics).map(([name, value]) => [name.replaceAll("_", " "), value])),
      ...sorted(report.details).map(([name, text]) =>
        h("details", {}, h("summary", {}, name), h("pre", { className: "scroll" }, text)),
      ),
      ...sorted(report.tables).map(reportTable),
    ),
    own,
    !model.options.domain &&
      card(
        "Try it on a table",
        hint("Scores are honest only on rows that it was not fitted to."),
        picker.element,
        schema.targets.length > 1 && row(field("Target", target)),
      ),
    onTable,
  );
  run(own, ownStudies(model, algorithm));
  if (training) {
    picker.choice.value = training.name;
    study();
  }
}
