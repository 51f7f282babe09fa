// The kinds of plot, on Chart.js.
import { fill, h } from "./dom.js";
import { endsText, rounded, shown } from "./numbers.js";

/** @typedef {{x: number, y: number, note?: string}} Point */
/** @typedef {import("chart.js").ChartDataset<any, any[]>} Series */

/** @type {typeof import("chart.js").Chart} */
const Chart = Reflect.get(globalThis, "Chart");
Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.plugins.legend.labels.boxWidth = 12;

export const COLOURS = [
  "#14507a",
  "#d55e00",
  "#009e73",
  "#cc79a7",
  "#e69f00",
  "#56b4e9",
  "#7a4fa3",
  "#8c6d31",
  "#666666",
  "#b5bd00",
];
// It lightens steadily, so it reads in grey and with any kind of colour blindness.
const RAMP = [
  [68, 1, 84],
  [59, 82, 139],
  [33, 145, 140],
  [94, 201, 98],
  [253, 231, 37],
];

/** @param {number} share From 0 to 1. */
export function shade(share, opacity = 1) {
  const at = Math.min(Math.max(share || 0, 0), 0.9999) * (RAMP.length - 1);
  const [from, to] = RAMP.slice(Math.floor(at));
  return `rgb(${from.map((part, i) => part + (to[i] - part) * (at % 1)).join(" ")} / ${opacity})`;
}

/**
 * The least and the greatest, without the gaps.
 * @param {number[]} values
 * @returns {[number, number]}
 */
export function range(values) {
  const known = values.filter(Number.isFinite);
  return [
    known.reduce((a, b) => Math.min(a, b), Infinity),
    known.reduce((a, b) => Math.max(a, b), -Infinity),
  ];
}

/** @type {(value: number, [low, high]: [number, number]) => number} */
export const shareOf = (value, [low, high]) => (high > low ? (value - low) / (high - low) : 0.5);

/**
 * @param {string} title
 * @param {[number, number]} ends
 */
export function colourScale(title, ends) {
  const [low, high] = endsText(ends);
  const bar = h("i");
  bar.style.background = `linear-gradient(to right, ${RAMP.map((_, i) => shade(i / (RAMP.length - 1)))})`;
  return h(
    "div",
    { className: "scale" },
    ...[`${title}:`, low].map((text) => h("span", {}, text)),
    bar,
    h("span", {}, high),
  );
}

/**
 * Replaces what `holder` shows with a chart.
 * @param {HTMLElement} holder
 * @param {import("chart.js").ChartConfiguration<any, any[]>} configuration
 */
export function draw(holder, configuration) {
  for (const chart of Object.values(Chart.instances)) {
    if (!chart.canvas.isConnected || holder.contains(chart.canvas)) chart.destroy();
  }
  const canvas = h("canvas", { role: "img" });
  fill(holder, h("div", { className: "plot" }, canvas));
  new Chart(canvas, configuration);
}

/** @type {(text: string, more?: object) => object} */
export const axis = (text, more) => ({
  type: "linear",
  title: { display: Boolean(text), text },
  ...more,
});

/** @type {(label: string, data: Point[], colour?: string) => Series} */
export const dots = (label, data, colour = COLOURS[0]) => ({
  label,
  data,
  backgroundColor: `${colour}aa`,
  borderWidth: 0,
  pointRadius: data.length > 300 ? 2 : 4,
});

/** @type {(label: string, data: Point[], colour?: string, more?: object) => Series} */
export const line = (label, data, colour = COLOURS[0], more = {}) => ({
  label,
  data,
  showLine: true,
  borderColor: colour,
  backgroundColor: colour,
  borderWidth: 2,
  pointRadius: data.length > 1 ? 0 : 4,
  ...more,
});

/**
 * @param {HTMLElement} holder
 * @param {Series[]} datasets
 * @param {object} x
 * @param {object} y
 */
export function scatter(holder, datasets, x, y) {
  const legend = {
    display: datasets.filter((series) => series.label).length > 1,
    labels: { filter: (/** @type {{text: string}} */ item) => Boolean(item.text) },
  };
  /** @param {{raw: Point}} item */
  const label = ({ raw }) => `${raw.note ?? ""} (${shown(raw.x)}, ${shown(raw.y)})`;
  draw(holder, {
    type: "scatter",
    data: { datasets },
    options: { scales: { x, y }, plugins: { legend, tooltip: { callbacks: { label } } } },
  });
}

/**
 * @param {HTMLElement} holder
 * @param {string[]} labels
 * @param {number[]} data
 * @param {string} title
 */
export function bars(holder, labels, data, title) {
  draw(holder, {
    type: "bar",
    data: { labels, datasets: [{ data, backgroundColor: COLOURS[0], maxBarThickness: 28 }] },
    options: {
      indexAxis: "y",
      scales: { x: axis(title) },
      plugins: { legend: { display: false } },
    },
  });
}

/**
 * An axis with a place for each value, at 0, 1, 2, ...
 * @param {string} title
 * @param {(string | number)[]} values
 */
export const placesAxis = (title, values) =>
  axis(title, {
    min: -0.5,
    max: values.length - 0.5,
    grid: { display: false },
    afterBuildTicks: (/** @type {{ticks: object[]}} */ scale) => {
      const every = typeof values[0] === "number" ? Math.ceil(values.length / 7) : 1;
      scale.ticks = values
        .map((_, value) => ({ value }))
        .filter(({ value }) => value % every === 0);
    },
    ticks: { callback: (/** @type {number} */ place) => shortened(values[place], values) },
  });

/**
 * A mark on an axis, short but unlike the others there.
 * @param {string | number} value
 * @param {(string | number)[]} all
 */
export function shortened(value, all) {
  if (typeof value === "number") {
    const [low, high] = range(all.map(Number));
    return String(rounded(value, high - low || Infinity, 3));
  }
  return value.length > 18 ? `${value.slice(0, 9)}…${value.slice(-8)}` : value;
}

/**
 * A chart whose marks are too many for Chart.js's own, and are painted on its axes.
 * @param {HTMLElement} holder
 * @param {{x: object, y: object}} scales
 * @param {(pen: CanvasRenderingContext2D, x: (at: number) => number, y: (at: number) => number) => void} paint
 */
export function painted(holder, scales, paint) {
  /** @param {import("chart.js").Chart} chart */
  const afterDatasetsDraw = ({ ctx, scales: { x, y } }) => {
    ctx.save();
    paint(
      ctx,
      (at) => x.getPixelForValue(at),
      (at) => y.getPixelForValue(at),
    );
    ctx.restore();
  };
  draw(holder, {
    type: "scatter",
    data: { datasets: [] },
    options: { scales, events: [] },
    plugins: [{ id: "paint", afterDatasetsDraw }],
  });
}

/**
 * @param {HTMLElement} holder
 * @param {string} title
 * @param {{name: string, values: (string | number)[]}} across
 * @param {{name: string, values: (string | number)[]}} up
 * @param {number[]} heights Row after row, from the bottom.
 * @param {number[]} covered The colours span these too.
 */
export function heatMap(holder, title, across, up, heights, covered = []) {
  const ends = range([...heights, ...covered]);
  const scales = { x: placesAxis(across.name, across.values), y: placesAxis(up.name, up.values) };
  painted(holder, scales, (pen, x, y) =>
    heights.forEach((height, i) => {
      const [column, row] = [i % across.values.length, Math.floor(i / across.values.length)];
      pen.fillStyle = Number.isFinite(height) ? shade(shareOf(height, ends)) : "white";
      pen.fillRect(x(column - 0.5), y(row + 0.5), x(1) - x(0) + 0.7, y(0) - y(1) + 0.7);
    }),
  );
  holder.append(colourScale(title, ends));
}

/** @type {(low: number, high: number, count: number) => number[]} */
export const spaced = (low, high, count) =>
  Array.from({ length: count }, (_, i) =>
    i === count - 1 ? high : low + ((high - low) * i) / (count - 1),
  );
