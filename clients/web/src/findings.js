// What a campaign has found: its best trial, and the plots.
import { call } from "./api.js";
import { bars } from "./charts.js";
import { card, field, figures, fill, h, hint, Notice, row, select, sentence } from "./dom.js";
import { endsText } from "./numbers.js";
import { Slices } from "./slices.js";
import { plotFront, plotParallel, plotProgress } from "./trial_plots.js";
import { resultShown, settingText, titleOf } from "./trials.js";

/** @import {Message} from "./api.js" */

export class Findings {
  /** @type {Message[]} */
  #trials = [];
  #busy = false;
  #stale = false;
  #notice = new Notice();
  #best = h("div");
  #progress = h("div");
  #parallel = h("div");
  #importance = h("div");
  #front = h("div");
  #slices;
  #output;
  #against;

  /** @param {Message} campaign */
  constructor(campaign) {
    this.campaign = campaign;
    /** @type {Message[]} */
    this.objectives = campaign.definition.objectives;
    const names = this.objectives.map(({ name }) => name);
    const onchange = () => this.show(this.#trials);
    this.#output = select(names, { onchange });
    this.#against = select(names, { selectedIndex: 1, onchange });
    this.#slices = new Slices(campaign);
    this.summary = card(
      names.length > 1 ? "Best balance so far" : "Best so far",
      this.#best,
      this.#notice.element,
    );
    this.plots = h(
      "div",
      {},
      names.length > 1 && row(field("Plot", this.#output), field("Against", this.#against)),
      h(
        "div",
        { className: "grid" },
        card("Progress", this.#progress),
        card("What matters", this.#importance),
      ),
      h(
        "div",
        { className: "grid" },
        card("Settings and results", this.#parallel),
        names.length > 1 && card("Trade-off", this.#front),
      ),
      this.#slices.element,
    );
  }

  /** @param {Message[]} trials */
  async show(trials) {
    this.#trials = trials;
    this.summary.hidden = this.plots.hidden = !trials.some(({ state }) => state === "measured");
    if (this.plots.hidden) return;
    const { parameters, limits } = this.campaign.definition;
    plotProgress(this.#progress, trials, this.#objective, limits.length > 0);
    plotParallel(this.#parallel, trials, parameters, this.#objective);
    // The surrogate can take longer than a result does, so it is asked about the newest state only.
    this.#stale = true;
    if (this.#busy) return;
    for (this.#busy = true; this.#stale && this.summary.isConnected;) {
      this.#stale = false;
      await this.#notice.run(() => this.#askSurrogate());
    }
    this.#busy = false;
  }

  get #objective() {
    return this.objectives[this.#output.selectedIndex];
  }

  async #askSurrogate() {
    const request = { campaign: this.campaign.name };
    const best = await call("CampaignService/Best", request);
    this.#showBest(best);
    if (this.objectives.length > 1) {
      plotFront(
        this.#front,
        this.#trials,
        best.pareto,
        this.#objective,
        this.objectives[this.#against.selectedIndex],
      );
    }
    const report = await call("CampaignService/Report", request);
    this.#best.append(hint(sentence(report.message)));
    const fit = [...report.outputs].find(({ name }) => name === this.#objective.name);
    this.#slices.element.hidden = !fit;
    if (!fit) return void fill(this.#importance, hint("This needs a few more results."));
    const shares = [...fit.importance].sort((a, b) => b.number - a.number).slice(0, 15);
    bars(
      this.#importance,
      shares.map(({ name }) => name),
      shares.map(({ number }) => 100 * number),
      `% of the variation in ${fit.name}`,
    );
    const centre = [best.predicted, best.observed, ...this.#trials].find(
      (trial) => trial?.state === "measured",
    );
    await this.#slices.show(centre, this.#objective);
  }

  /** @param {Message} best */
  #showBest({ observed, predicted, expected, message }) {
    if (!observed?.id) return void fill(this.#best, hint(sentence(message)));
    /** @type {Message[]} */
    const parameters = this.campaign.definition.parameters;
    const promised = [...expected].map(
      ({ name, low, high }) => `${name} of ${endsText([low, high]).join(" to ")}`,
    );
    fill(
      this.#best,
      figures([
        ...this.objectives.map(
          (one) =>
            /** @type {[string, Node]} */ ([
              titleOf(one),
              h("strong", {}, resultShown(observed, one.name)),
            ]),
        ),
        ...parameters.map(
          (one) =>
            /** @type {[string, string | number]} */ ([titleOf(one), settingText(observed, one)]),
        ),
        ["Trial", observed.id],
      ]),
      promised.length > 0 &&
        hint(
          `Allowing for noise, the one to repeat is trial ${predicted.id}, with a true ${promised.join(" and ")}.`,
        ),
    );
  }
}
