// Chooses the studies that suit a model, and asks the server for them.
import { call, columnsOf } from "./api.js";
import { axis, heatMap, line, scatter, spaced } from "./charts.js";
import { field, figures, fill, h, hint, row, select, table } from "./dom.js";
import {
  paired,
  plotAgreement,
  plotImportance,
  plotLosses,
  plotMap,
  plotPath,
  plotReliability,
  plotSamples,
  showSequences,
} from "./model_plots.js";

/** @import {Message} from "./api.js" */
/** @typedef {[title: string, study: (holder: HTMLElement) => Promise<unknown> | unknown]} Study */

// More inputs than this would take too long to shuffle one by one, unasked.
const MOST_SHUFFLED = 100;
const MOST_PLOTTED = 2000;

/** @param {Message} model */
export const referenceOf = ({ name, version }) => `${name}@${version}`;
/** @type {(model: Message, output: string) => boolean} */
const gives = (model, output) => [...model.schema.outputs].some(({ name }) => name === output);
/** @param {Message} model Its rows are the steps of a sequence. */
const isChain = (model) => gives(model, "forecast") || gives(model, "state_forecast");

/**
 * A solution over its first one or two variables, with any others at the middle of their ranges.
 * @param {HTMLElement} holder
 * @param {Message} model
 * @param {string} output
 */
async function plotField(holder, model, output) {
  /** @type {Message[]} */
  const domain = model.options.domain;
  const [xs, ys = [0]] = domain
    .slice(0, 2)
    .map(({ low, high }) => spaced(low, high, domain.length > 1 ? 61 : 300));
  const columns = domain.map(({ name, low, high }, i) => ({
    name,
    numbers: ys.flatMap((y) => xs.map((x) => [x, y][i] ?? (low + high) / 2)),
  }));
  const reply = await call("ModelService/Predict", {
    model: referenceOf(model),
    data: { table: { columns } },
    outputs: [output],
  });
  const values = columnsOf(reply.outputs).get(output) ?? [];
  if (domain.length === 1)
    return scatter(holder, [line(output, paired(xs, values))], axis(domain[0].name), axis(output));
  heatMap(
    holder,
    output,
    { name: domain[0].name, values: xs },
    { name: domain[1].name, values: ys },
    values,
  );
}

/**
 * Those that need no table.
 * @param {Message} model
 * @param {Message | undefined} algorithm
 * @returns {Study[]}
 */
export function ownStudies(model, algorithm) {
  const { report, schema, options } = model;
  /** @param {number} count */
  const drawn = async (count) =>
    (await call("ModelService/Sample", { model: referenceOf(model), count })).samples;
  /** @type {Study[]} */
  const studies = [];
  if (report.loss_curve.length > 1) {
    const losses = report.tables.losses ? columnsOf(report.tables.losses) : new Map();
    const epochs = losses.get("epoch");
    const curves = epochs
      ? new Map([...losses].slice(1).map(([name, values]) => [name, paired(epochs, values)]))
      : new Map([["Loss", paired([...report.loss_curve.keys()], report.loss_curve)]]);
    studies.push(["Loss", (holder) => plotLosses(holder, epochs ? "Epoch" : "Step", curves)]);
  }
  if (options.domain) {
    for (const { name } of [...schema.outputs]
      .filter((output) => output.by_default && output.name !== "prediction")
      .slice(0, 4)) {
      studies.push([`Field: ${name}`, (holder) => plotField(holder, model, name)]);
    }
  } else if (isChain(model)) {
    studies.push(["Samples", async (holder) => plotPath(holder, await drawn(1))]);
  } else if (report.tables.vocabulary && gives(model, "log_density")) {
    studies.push(["Samples", async (holder) => showSequences(holder, await drawn(8))]);
  } else if (algorithm?.generates) {
    const shape = options.signal?.shape ?? [];
    const few =
      shape.length ||
      schema.inputs.length > MOST_SHUFFLED ||
      [...schema.inputs].some((input) => input.shape.length);
    studies.push([
      "Samples",
      async (holder) => plotSamples(holder, await drawn(few ? 21 : 500), shape),
    ]);
  }
  return studies;
}

/**
 * @param {HTMLElement} holder
 * @param {Message} reply
 */
function showScores(holder, { metrics, warnings, classes }) {
  const columns = classes ? columnsOf(classes) : new Map();
  const [names] = columns.values();
  const confusions = columns.get("predicted_as");
  fill(
    holder,
    ...warnings.map((/** @type {string} */ text) => h("p", { className: "warning" }, text)),
    figures(
      [...metrics].map(({ name, value }) => [name.replaceAll("_", " "), value ?? "undefined"]),
    ),
    confusions &&
      names.length <= 20 &&
      hint("A row for each true class, and a column for each predicted one."),
    confusions &&
      names.length <= 20 &&
      table(
        ["", ...names],
        names.map((/** @type {string} */ name, /** @type {number} */ i) => [
          name,
          ...confusions[i],
        ]),
      ),
  );
}

/**
 * @param {Message} model
 * @param {Message} dataset
 * @param {string} target One of the model's, or empty if it has none.
 * @returns {Study[]}
 */
export function studiesOn(model, dataset, target) {
  const { schema, options } = model;
  const subject = { model: referenceOf(model), data: { dataset: dataset.name }, target };
  const peeked = call("DatasetService/Peek", { name: dataset.name, rows: MOST_PLOTTED });
  /** @param {string} output */
  const predicted = async (output) => {
    const { outputs } = await call("ModelService/Predict", {
      model: subject.model,
      data: { table: await peeked },
      outputs: [output],
    });
    return columnsOf(outputs).get(output) ?? [];
  };
  /** @param {string} name */
  const column = async (name) => columnsOf(await peeked).get(name) ?? [];
  const inputs = [...schema.inputs].map(({ name }) => name);
  const numeric = [...schema.inputs]
    .filter(({ type, shape }) => type !== "COLUMN_TYPE_TEXT" && !shape.length)
    .map(({ name }) => name);

  /** @type {Study[]} */
  const studies = [];
  if (options.domain) return studies;
  if (target || gives(model, "log_density") || gives(model, "squared_error")) {
    studies.push([
      "Scores",
      async (holder) => showScores(holder, await call("AnalysisService/Evaluate", { subject })),
    ]);
  }
  if (target && !schema.classes.length) {
    studies.push([
      "Predicted against actual",
      async (holder) =>
        plotAgreement(
          holder,
          target,
          await column(target),
          (await predicted("prediction")).map(
            (value) => [value].flat()[schema.targets.indexOf(target)],
          ),
        ),
    ]);
  }
  if (target && (gives(model, "std") || schema.classes.length > 1)) {
    studies.push([
      "Reliability",
      async (holder) =>
        plotReliability(holder, (await call("AnalysisService/Calibrate", { subject })).audit),
    ]);
  }
  if (target && inputs.length > 1 && inputs.length <= MOST_SHUFFLED) {
    studies.push([
      "Importance",
      async (holder) =>
        plotImportance(
          holder,
          await call("AnalysisService/PermutationImportance", {
            subject: { ...subject, data: { table: await peeked } },
          }),
        ),
    ]);
  }
  if ([...schema.outputs].some(({ name, by_default }) => name === "embedding" && by_default)) {
    /** @type {Message[]} */
    const plain = dataset.columns.filter((/** @type {Message} */ one) => !one.shape.length);
    const label = plain.find(({ type }) => type === "COLUMN_TYPE_TEXT") ?? plain.at(-1);
    studies.push([
      "Embedding",
      async (holder) => {
        const points = (await predicted("embedding")).map(([x, y = 0]) => ({ x, y }));
        const plot = h("div");
        const draw = async () =>
          plotMap(
            plot,
            points,
            ["First axis", "Second axis", colour.value],
            await column(colour.value),
          );
        const colour = select(
          plain.map(({ name }) => name),
          { value: target || label?.name, onchange: draw },
        );
        fill(holder, plain.length > 0 && row(field("Colour by", colour)), plot);
        await draw();
      },
    ]);
  } else if (!target && gives(model, "prediction") && numeric.length > 1) {
    // Evenly spaced rows of a long sequence are not its steps.
    if (isChain(model) && dataset.rows > MOST_PLOTTED) return studies;
    studies.push([
      "Groups",
      async (holder) =>
        plotMap(
          holder,
          paired(await column(numeric[0]), await column(numeric[1])),
          [numeric[0], numeric[1], "group"],
          await predicted("prediction"),
        ),
    ]);
  }
  return studies;
}
