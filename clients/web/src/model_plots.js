// Plots of a model. Each takes what the server answered.
import { cells, columnsOf } from "./api.js";
import {
  axis,
  bars,
  COLOURS,
  colourScale,
  dots,
  line,
  placesAxis,
  range,
  scatter,
  shade,
  shareOf,
} from "./charts.js";
import { fill, h, table as tableOf } from "./dom.js";

/** @import {Message} from "./api.js" */
/** @import {Point} from "./charts.js" */

/** @type {(xs: number[], ys: number[]) => Point[]} */
export const paired = (xs, ys) => xs.map((x, i) => ({ x, y: ys[i] }));

/** @param {[number, number]} ends */
const diagonal = (ends) =>
  line("", paired(ends, ends), "#999999", { borderDash: [5, 5], borderWidth: 1 });

/**
 * @param {HTMLElement} holder
 * @param {string} along
 * @param {Map<string, Point[]>} curves
 */
export function plotLosses(holder, along, curves) {
  const [low, high] = range([...curves.values()].flat().map(({ y }) => y));
  const series = [...curves].map(([name, points], i) => line(name, points, COLOURS[i]));
  scatter(
    holder,
    series,
    axis(along),
    axis(
      "Loss",
      low > 0 && high > 100 * low
        ? {
            type: "logarithmic",
            ticks: {
              maxTicksLimit: 6,
              callback: (/** @type {number} */ at) => at.toExponential(0),
            },
          }
        : {},
    ),
  );
}

/**
 * @param {HTMLElement} holder
 * @param {string} target
 * @param {number[]} actual
 * @param {number[]} predicted
 */
export function plotAgreement(holder, target, actual, predicted) {
  scatter(
    holder,
    [dots(target, paired(actual, predicted)), diagonal(range(actual))],
    axis(`Actual ${target}`),
    axis("Predicted"),
  );
}

/**
 * @param {HTMLElement} holder
 * @param {Message} audit
 */
export function plotReliability(holder, audit) {
  const columns = columnsOf(audit.reliability);
  const points = paired(columns.get("stated") ?? [], columns.get("observed") ?? []).filter(
    ({ y }) => !Number.isNaN(y),
  );
  const ends = { min: 0, max: 1 };
  scatter(
    holder,
    [line("Model", points, COLOURS[0], { pointRadius: 3 }), diagonal([0, 1])],
    axis("Stated confidence", ends),
    axis("Share that was right", ends),
  );
}

/**
 * @param {HTMLElement} holder
 * @param {Message} reply
 */
export function plotImportance(holder, { inputs, baseline }) {
  const [names, losses] = ["input", "importance"].map(
    (name) => columnsOf(inputs).get(name)?.slice(0, 15) ?? [],
  );
  bars(holder, names, losses, `How much worse ${baseline.name} gets when it is shuffled`);
}

/**
 * Points, coloured by a category or a number.
 * @param {HTMLElement} holder
 * @param {Point[]} points
 * @param {string[]} titles Of the two axes, and of the colour.
 * @param {any[]} colours
 */
export function plotMap(holder, points, titles, colours) {
  const levels = [...new Set(colours)].sort();
  const [x, y] = [axis(titles[0]), axis(titles[1])];
  if (levels.length && levels.length <= COLOURS.length) {
    return scatter(
      holder,
      levels.map((level, k) =>
        dots(
          String(level),
          points.filter((_, i) => Object.is(colours[i], level)),
          COLOURS[k],
        ),
      ),
      x,
      y,
    );
  }
  if (typeof colours[0] !== "number") return scatter(holder, [dots("Rows", points)], x, y);
  const ends = range(colours);
  scatter(
    holder,
    [
      {
        ...dots("Rows", points),
        backgroundColor: colours.map((value) => shade(shareOf(value, ends))),
      },
    ],
    x,
    y,
  );
  holder.append(colourScale(titles[2], ends));
}

/**
 * @param {HTMLElement} holder
 * @param {number[][]} images Each row after row, with its channels last.
 * @param {number[]} shape
 */
export function plotImages(holder, images, [height, width, channels = 1]) {
  const ends = range(images.flat());
  const canvases = images.map((values) => {
    const picture = new ImageData(width, height);
    picture.data.forEach((_, i) => {
      const value = values[Math.floor(i / 4) * channels + (channels < 3 ? 0 : i % 4)];
      picture.data[i] = i % 4 === 3 ? 255 : 255 * shareOf(value, ends);
    });
    const canvas = h("canvas", { width, height });
    canvas.getContext("2d")?.putImageData(picture, 0, 0);
    return canvas;
  });
  fill(holder, h("div", { className: "pictures" }, ...canvases));
}

/**
 * One sequence from a chain: its first reading, or else its state, at each step.
 * @param {HTMLElement} holder
 * @param {Message} samples
 */
export function plotPath(holder, samples) {
  const columns = columnsOf(samples);
  const name =
    [...columns.keys()].find((one) => !["sequence", "step", "state"].includes(one)) ?? "state";
  const values = (columns.get(name) ?? []).map((value) => [value].flat()[0]);
  const levels = typeof values[0] === "string" ? [...new Set(values)].sort() : undefined;
  const heights = levels ? values.map((value) => levels.indexOf(value)) : values;
  const path = line(name, paired([...values.keys()], heights), COLOURS[0], { stepped: true });
  scatter(holder, [path], axis("Step"), levels ? placesAxis(name, levels) : axis(name));
  holder.querySelector("canvas")?.setAttribute("aria-label", `${name} at each step`);
}

/**
 * What a language model wrote: texts, or tokens padded with gaps.
 * @param {HTMLElement} holder
 * @param {Message} samples
 */
export function showSequences(holder, { columns: [written] }) {
  const rows = cells(written).map((tokens) => [
    [tokens]
      .flat()
      .filter((one) => !Number.isNaN(one))
      .join(" "),
  ]);
  fill(holder, tableOf([written.name], rows));
}

/**
 * New rows: as images, as curves, or by their first two numbers.
 * @param {HTMLElement} holder
 * @param {Message} table
 * @param {number[]} shape Of the signal that plain columns make, if they do.
 */
export function plotSamples(holder, table, shape) {
  /** @type {Message[]} */
  const numeric = table.columns.filter((/** @type {Message} */ column) => column.numbers.length);
  const columns = numeric.map(cells);
  const tensor = numeric.findIndex((column) => column.shape.length);
  if (tensor >= 0 || shape.length) {
    const size = shape.reduce((a, b) => a * b, 1);
    /** @type {number[][]} */
    const signals =
      columns[tensor] ??
      columns[0].map((_, row) => columns.slice(0, size).map((column) => column[row]));
    const sides = shape.length ? shape : numeric[tensor].shape;
    if (sides.length > 1 && sides[0] > 1) return plotImages(holder, signals, sides);
    const curves = signals
      .slice(0, COLOURS.length)
      .map((values, i) =>
        line("", paired([...values.keys()], values), COLOURS[i], { borderWidth: 1 }),
      );
    return scatter(holder, curves, axis("Point"), axis(""));
  }
  if (columns.length > 1)
    return plotMap(
      holder,
      paired(columns[0], columns[1]),
      numeric.map(({ name }) => name),
      [],
    );
  const values = cells(numeric[0] ?? table.columns[0]);
  if (numeric.length)
    return plotMap(holder, paired([...values.keys()], values), ["Draw", numeric[0].name], []);
  const levels = [...new Set(values)].slice(0, 15);
  bars(
    holder,
    levels,
    levels.map((level) => values.filter((value) => value === level).length),
    "Draws",
  );
}
