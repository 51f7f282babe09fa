// Plots of a campaign's results.
import {
  axis,
  COLOURS,
  colourScale,
  dots,
  line,
  painted,
  placesAxis,
  range,
  scatter,
  shade,
  shareOf,
  shortened,
} from "./charts.js";
import { merit, resultOf, settingOf, titleOf } from "./trials.js";

/** @import {Message} from "./api.js" */

/**
 * @param {HTMLElement} holder
 * @param {Message[]} trials
 * @param {Message} objective
 * @param {boolean} limited Some results may be beyond a limit, and so cannot be the best.
 */
export function plotProgress(holder, trials, objective, limited) {
  const results = trials
    .map((trial) => ({ x: trial.id, y: resultOf(trial, objective.name) }))
    .filter(({ y }) => !Number.isNaN(y));
  let best = results[0]?.y;
  const record = results.map(({ x, y }) => ({
    x,
    y: (best = merit(objective, y) > merit(objective, best) ? y : best),
  }));
  const title = limited ? "Best so far, ignoring the limits" : "Best so far";
  scatter(
    holder,
    [line(title, record, COLOURS[1], { stepped: true }), dots("Result", results)],
    axis("Trial", { ticks: { precision: 0 } }),
    axis(titleOf(objective)),
  );
}

/**
 * @param {HTMLElement} holder
 * @param {Message[]} trials
 * @param {Message[]} front
 * @param {Message} across
 * @param {Message} up
 */
export function plotFront(holder, trials, front, across, up) {
  /** @param {Message[]} some */
  const points = (some) =>
    some.map((trial) => ({
      x: resultOf(trial, across.name),
      y: resultOf(trial, up.name),
      note: `Trial ${trial.id}`,
    }));
  const best = new Set(front.map(({ id }) => id));
  scatter(
    holder,
    [
      { ...dots("Pareto front", points(front), COLOURS[1]), pointRadius: 4 },
      dots("Other results", points(trials.filter(({ id }) => !best.has(id)))),
    ],
    axis(titleOf(across)),
    axis(titleOf(up)),
  );
}

/**
 * Where each value lies along its axis, from 0 to 1, and the marks to write there.
 * @param {Message} named
 * @param {(string | number)[]} values
 * @returns {{heights: number[], marks: [number, string | number][]}}
 */
function placed(named, values) {
  if (values.some((value) => typeof value === "string")) {
    const levels = [...new Set(values)].sort();
    /** @param {string | number} level */
    const height = (level) => shareOf(levels.indexOf(level), [0, levels.length - 1]);
    return {
      heights: values.map(height),
      marks: levels.length > 12 ? [] : levels.map((level) => [height(level), level]),
    };
  }
  const numbers = values.map(Number);
  const scaled = named.log ? numbers.map(Math.log) : numbers;
  const [low, high] = range(numbers);
  const ends = range(scaled);
  return {
    heights: scaled.map((value) => shareOf(value, ends)),
    marks: [
      [0, low],
      [1, high],
    ],
  };
}

/**
 * A line for each trial, through its settings to its result. The best are drawn last.
 * @param {HTMLElement} holder
 * @param {Message[]} trials
 * @param {Message[]} parameters
 * @param {Message} objective
 */
export function plotParallel(holder, trials, parameters, objective) {
  /** @param {Message} trial */
  const result = (trial) => resultOf(trial, objective.name);
  const drawn = trials
    .filter((trial) => !Number.isNaN(result(trial)))
    .sort((a, b) => merit(objective, result(a)) - merit(objective, result(b)));
  const axes = [
    ...parameters.map((one) =>
      placed(
        one,
        drawn.map((trial) => settingOf(trial, one.name)),
      ),
    ),
    placed(objective, drawn.map(result)),
  ];
  const scales = {
    x: placesAxis(
      "",
      [...parameters, objective].map(({ name }) => name),
    ),
    y: { display: false, min: -0.06, max: 1.06 },
  };
  painted(holder, scales, (pen, x, y) => {
    drawn.forEach((_, i) => {
      const leads = i >= drawn.length - 20;
      pen.strokeStyle = shade(
        axes[axes.length - 1].heights[i],
        leads ? 0.9 : Math.min(0.6, 0.03 + 40 / drawn.length),
      );
      pen.lineWidth = leads ? 1.5 : 1;
      pen.beginPath();
      axes.forEach(({ heights }, at) => pen.lineTo(x(at), y(heights[i])));
      pen.stroke();
    });
    Object.assign(pen, {
      font: "12px system-ui",
      textAlign: "center",
      textBaseline: "middle",
      strokeStyle: "white",
      lineWidth: 4,
      lineJoin: "round",
      fillStyle: "#1c2733",
    });
    axes.forEach(({ marks }, at) => {
      pen.fillRect(x(at), y(1), 1, y(0) - y(1));
      for (const [height, mark] of marks) {
        const text = shortened(
          mark,
          marks.map(([, other]) => other),
        );
        pen.strokeText(text, x(at), y(height));
        pen.fillText(text, x(at), y(height));
      }
    });
  });
  holder.append(colourScale(objective.name, range(drawn.map(result))));
}
