// What the surrogate expects along one or two parameters, with the others held at the best trial's.
import { call } from "./api.js";
import { axis, COLOURS, heatMap, line, placesAxis, scatter, spaced } from "./charts.js";
import { card, field, fill, h, hint, Notice, row, select } from "./dom.js";
import { settingOf, titleOf, valueMessage } from "./trials.js";

/** @import {Message} from "./api.js" */

const MOST_LEVELS = 80;

/**
 * About `count` of the values that a parameter can take.
 * @param {Message} parameter
 * @param {number} count
 * @returns {(string | number)[]}
 */
function valuesOf({ levels, values, low, high, log, step, integer }, count) {
  if (levels.length) return levels.slice(0, MOST_LEVELS);
  if (values.length) {
    const sorted = [...values].sort((a, b) => a - b);
    return [...new Set(spaced(0, sorted.length - 1, count).map((at) => sorted[Math.round(at)]))];
  }
  const even = log
    ? spaced(Math.log(low), Math.log(high), count).map(Math.exp)
    : spaced(low, high, count);
  const grain = step || Number(integer);
  const allowed = even.map((value) =>
    grain ? low + grain * Math.round((value - low) / grain) : value,
  );
  return [...new Set(allowed.map((value) => Math.min(Math.max(value, low), high)))];
}

export class Slices {
  /** @type {{centre: Message, output: Message} | undefined} */
  #state;
  #asked = 0;
  #notice = new Notice();
  #curve = h("div");
  #means = h("div");
  #deviations = h("div");
  #held = hint();
  #across;
  #up;

  /** @param {Message} campaign */
  constructor(campaign) {
    this.campaign = campaign;
    /** @type {Message[]} */
    this.parameters = campaign.definition.parameters;
    const names = this.parameters.map(({ name }) => name);
    this.#across = select(names, { onchange: () => this.#draw() });
    this.#up = select(names, { selectedIndex: 1, onchange: () => this.#draw() });
    this.element = card(
      "What the model expects",
      row(field("Along", this.#across), names.length > 1 && field("And", this.#up), this.#held),
      this.#notice.element,
      h("div", { className: "grid thirds" }, this.#curve, this.#means, this.#deviations),
    );
  }

  /**
   * @param {Message} centre The trial through which the slices pass.
   * @param {Message} output
   */
  show(centre, output) {
    this.#state = { centre, output };
    return this.#draw();
  }

  #draw() {
    const turn = ++this.#asked;
    return this.#notice.run(async () => {
      if (!this.#state) return;
      const { centre, output } = this.#state;
      const across = this.parameters[this.#across.selectedIndex];
      const up =
        this.#up.value === across.name ? undefined : this.parameters[this.#up.selectedIndex];
      const cut = [across, up].some((one) => one?.levels.length > MOST_LEVELS);
      fill(
        this.#held,
        `Other settings are those of trial ${centre.id}.`,
        cut && ` Only the first ${MOST_LEVELS} choices are shown.`,
      );
      const [fine, xs, ys] = [
        valuesOf(across, 80),
        valuesOf(across, 28),
        up ? valuesOf(up, 28) : [],
      ];
      /** @type {(x: string | number, y?: string | number) => Message} */
      const point = (x, y) => ({
        values: this.parameters.map((one) =>
          valueMessage(
            one.name,
            one === across ? x : one === up && y !== undefined ? y : settingOf(centre, one.name),
          ),
        ),
      });
      const points = [
        ...fine.map((x) => point(x)),
        ...ys.flatMap((y) => xs.map((x) => point(x, y))),
      ];
      const { predictions } = await call("CampaignService/Predict", {
        campaign: this.campaign.name,
        points,
      });
      if (turn !== this.#asked) return;
      /** @type {Message[]} */
      const expected = predictions.map((/** @type {Message} */ one) =>
        [...one.outputs].find(({ name }) => name === output.name),
      );
      this.#plotCurve(across, output, fine, expected);
      this.#means.hidden = this.#deviations.hidden = !up;
      if (!up) return;
      const sides = /** @type {const} */ ([
        { name: titleOf(across), values: xs },
        { name: titleOf(up), values: ys },
      ]);
      const grid = expected.slice(fine.length);
      // Differences far smaller than the uncertainty must not run through all the colours.
      const surest = grid.reduce((a, b) => (b.deviation < a.deviation ? b : a));
      heatMap(
        this.#means,
        `Expected ${output.name}`,
        ...sides,
        grid.map(({ mean }) => mean),
        [surest.low, surest.high],
      );
      heatMap(
        this.#deviations,
        "Uncertainty (sd)",
        ...sides,
        grid.map(({ deviation }) => deviation),
        [0],
      );
    });
  }

  /**
   * @param {Message} across
   * @param {Message} output
   * @param {(string | number)[]} values
   * @param {Message[]} expected
   */
  #plotCurve(across, output, values, expected) {
    const listed = across.levels.length > 0;
    /** @param {string} part */
    const points = (part) =>
      values.map((value, i) => ({ x: listed ? i : Number(value), y: expected[i][part] }));
    const band = `${COLOURS[0]}30`;
    const series = listed
      ? [
          line("Expected", points("mean"), COLOURS[0], { showLine: false, pointRadius: 5 }),
          ...points("low").map((low, i) =>
            line(i ? "" : "95% interval", [low, points("high")[i]], band, { borderWidth: 10 }),
          ),
        ]
      : [
          line("Expected", points("mean")),
          line("95% interval", points("high"), band, { fill: "+1", borderWidth: 0 }),
          line("", points("low"), band, { borderWidth: 0 }),
        ];
    const x = listed
      ? placesAxis(titleOf(across), values)
      : axis(titleOf(across), { type: across.log ? "logarithmic" : "linear", bounds: "data" });
    scatter(this.#curve, series, x, axis(titleOf(output)));
  }
}
