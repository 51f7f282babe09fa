// Every trial, a page at a time, and the dialog that corrects one.
import { write } from "./api.js";
import {
  button,
  card,
  field,
  fill,
  form,
  h,
  hint,
  moment,
  row,
  select,
  submit,
  table,
} from "./dom.js";
import {
  HOW_TO_TYPE,
  outcomeSelect,
  readingsInput,
  resultText,
  typedReadings,
} from "./result_fields.js";
import { isOpen, merit, outputsOf, readingsOf, resultOf, settingText, titleOf } from "./trials.js";

/** @import {Message} from "./api.js" */

const PAGE = 20;

export class TrialTable {
  /** @type {Message[]} */
  #trials = [];
  #first = 0;
  #holder = h("div");
  #order;

  /**
   * @param {Message} campaign
   * @param {() => Promise<void>} refresh
   */
  constructor(campaign, refresh) {
    this.campaign = campaign;
    this.refresh = refresh;
    this.outputs = outputsOf(campaign.definition);
    const bests = campaign.definition.objectives.map((/** @type {Message} */ { name }) => [
      name,
      `Best ${name} first`,
    ]);
    this.#order = select([["", "Newest first"], ...bests], {
      ariaLabel: "Order",
      onchange: () => this.#turnTo(0),
    });
    this.element = card("Trials", this.#holder);
  }

  /** @param {Message[]} trials */
  show(trials) {
    this.#trials = trials;
    this.#turnTo(this.#first);
  }

  #sorted() {
    const objective = this.outputs.find(({ name }) => name === this.#order.value);
    /** @param {Message} trial */
    const rank = (trial) =>
      objective ? merit(objective, resultOf(trial, objective.name)) : trial.id;
    const ranked = this.#trials.map((trial) => ({
      trial,
      key: Number.isNaN(rank(trial)) ? -Number.MAX_VALUE : rank(trial),
    }));
    return ranked.sort((a, b) => b.key - a.key).map(({ trial }) => trial);
  }

  /** @param {number} first */
  #turnTo(first) {
    this.#first = first;
    const count = this.#trials.length;
    if (!count)
      return void fill(
        this.#holder,
        hint("None yet. Ask for a suggestion, or drop in earlier results."),
      );
    /** @type {Message[]} */
    const parameters = this.campaign.definition.parameters;
    const rows = this.#sorted()
      .slice(first, first + PAGE)
      .map((trial) => [
        trial.id,
        trial.state,
        ...parameters.map((one) => settingText(trial, one)),
        ...this.outputs.map(({ name }) => readingsOf(trial, name).join("; ")),
        [...(trial.result?.labels ?? [])].map(({ name, text }) => `${name}: ${text}`).join(", "),
        !isOpen(trial) &&
          Object.assign(
            button("Correct", () => this.#correct(trial)),
            { ariaLabel: `Correct trial ${trial.id}` },
          ),
      ]);
    fill(
      this.#holder,
      table(
        ["Trial", "State", ...parameters.map(titleOf), ...this.outputs.map(titleOf), "Notes", ""],
        rows,
      ),
      row(
        this.#order,
        Object.assign(
          button("Previous", () => this.#turnTo(first - PAGE)),
          { disabled: first === 0 },
        ),
        Object.assign(
          button("Next", () => this.#turnTo(first + PAGE)),
          { disabled: first + PAGE >= count },
        ),
        hint(`${first + 1} to ${first + rows.length} of ${count}`),
      ),
    );
  }

  /** @param {Message} trial */
  #correct(trial) {
    // An output that is left blank keeps its readings, with their replicates and error bars.
    const outcome = outcomeSelect();
    const inputs = this.outputs.map(() =>
      readingsInput({ oninput: () => (outcome.value = "measured") }),
    );
    outcome.add(new Option("Retract it", "retracted"));
    outcome.value = trial.state;
    const reason = h("input");
    const amend = async () => {
      const readings = typedReadings(this.outputs, inputs);
      const retract = outcome.value === "retracted";
      const result = { outcome: outcome.value, readings };
      await write("CampaignService/Amend", {
        campaign: this.campaign.name,
        trial_id: trial.id,
        reason: reason.value,
        ...(retract ? { retract } : { result }),
      });
      dialog.close();
      await this.refresh();
    };
    /** @param {Message} output */
    const before = ({ name }) => `Now ${readingsOf(trial, name).join("; ") || "blank"}`;
    /** @type {HTMLDialogElement} */
    const dialog = h(
      "dialog",
      { onclose: () => dialog.remove() },
      h("h2", {}, `Correct trial ${trial.id}`),
      form(
        amend,
        row(...this.outputs.map((output, i) => field(titleOf(output), inputs[i], before(output)))),
        row(field("Outcome", outcome), field("Reason", reason)),
        hint(`${HOW_TO_TYPE} The trial's history keeps what it said before.`),
        ...[...trial.history].map(({ at, reason, previous_state, previous }) =>
          hint(
            `Until ${moment(at)}: ${resultText(previous_state, previous?.readings)}`,
            reason && ` (${reason})`,
          ),
        ),
        row(
          submit("Save"),
          button("Cancel", () => dialog.close()),
        ),
      ),
    );
    this.element.append(dialog);
    dialog.showModal();
  }
}
