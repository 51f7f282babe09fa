// The trials that await a result, each with boxes to type it in.
import { write } from "./api.js";
import { button, h, hint, isFirstClick, Notice, table, tableRow } from "./dom.js";
import {
  HOW_TO_TYPE,
  outcomeSelect,
  readingsInput,
  resultText,
  typedReadings,
} from "./result_fields.js";
import { isOpen, outputsOf, settingText, titleOf } from "./trials.js";

/** @import {Message} from "./api.js" */

export class PendingTable {
  /**
   * By trial. They outlive a refresh, and so does the cursor.
   * @type {Map<number, {line: HTMLTableRowElement, inputs: HTMLInputElement[]}>}
   */
  #rows = new Map();
  #notice = new Notice();
  #overtaken = h("div");
  #table;

  /**
   * @param {Message} campaign
   * @param {() => Promise<void>} refresh
   */
  constructor(campaign, refresh) {
    this.campaign = campaign;
    this.refresh = refresh;
    const { parameters } = campaign.definition;
    this.outputs = outputsOf(campaign.definition);
    const headers = [...parameters, ...this.outputs].map(titleOf);
    this.#table = h(
      "div",
      { className: "pending" },
      table(["Trial", ...headers, "Outcome", ""], []),
      hint(HOW_TO_TYPE),
    );
    this.element = h("div", {}, this.#table, this.#notice.element, this.#overtaken);
  }

  /** @param {Message[]} trials */
  show(trials) {
    for (const trial of trials) {
      const shown = this.#rows.get(trial.id);
      if (isOpen(trial) && !shown) this.#add(trial);
      if (isOpen(trial) || !shown) continue;
      // A row that is being saved has no need of a warning: its own reply says how that went.
      const typed = shown.inputs.map(({ value }) => value.trim()).filter(Boolean);
      if (typed.length && shown.line.ariaBusy !== "true") {
        const closed = resultText(trial.state, trial.result?.readings);
        const warning = `Trial ${trial.id} was closed elsewhere (${closed}), so what you typed is not saved: ${typed.join(" | ")}`;
        this.#overtaken.append(h("p", { className: "warning", role: "alert" }, warning));
      }
      this.outputs.forEach(({ name }) => sessionStorage.removeItem(this.#draftKey(trial, name)));
      shown.line.remove();
      this.#rows.delete(trial.id);
    }
    this.#table.hidden = !this.#rows.size;
  }

  /**
   * What is typed is kept for the tab, across a reload or a change to the definition.
   * @param {Message} trial
   * @param {string} output
   */
  #draftKey(trial, output) {
    return JSON.stringify([this.campaign.name, this.campaign.created_at, trial.id, output]);
  }

  /** @param {Message} trial */
  #add(trial) {
    const inputs = this.outputs.map(({ name }) => {
      const key = this.#draftKey(trial, name);
      const value = sessionStorage.getItem(key) ?? "";
      const input = readingsInput({ ariaLabel: `${name} of trial ${trial.id}`, value });
      input.oninput = () => sessionStorage.setItem(key, input.value);
      return input;
    });
    const outcome = outcomeSelect({ ariaLabel: `Outcome of trial ${trial.id}` });
    const tell = async () => {
      const readings = typedReadings(this.outputs, inputs);
      const request = { campaign: this.campaign.name, trial_id: trial.id };
      const said = resultText(outcome.value, readings);
      line.ariaBusy = "true";
      await write("CampaignService/Tell", {
        ...request,
        result: { outcome: outcome.value, readings },
      }).catch((error) => {
        line.ariaBusy = "false";
        throw new Error(`Trial ${trial.id} is not saved${said && ` (${said})`}: ${error.message}`);
      });
      // The user may have gone on to type elsewhere while the server was away.
      if (line.contains(document.activeElement) || document.activeElement === document.body)
        line.nextElementSibling?.querySelector("input")?.focus();
      await this.refresh();
      return `Trial ${trial.id} is saved: ${said}.`;
    };
    const save = button("Save", (event) => isFirstClick(event) && this.#notice.run(tell, save));
    inputs.forEach((input, i) => {
      input.onkeydown = ({ key, repeat }) => {
        if (key !== "Enter" || repeat) return;
        const blank = inputs.slice(i + 1).find(({ value }) => !value.trim());
        if (blank) blank.focus();
        else save.click();
      };
    });
    const settings = this.campaign.definition.parameters.map((/** @type {Message} */ one) =>
      settingText(trial, one),
    );
    const line = tableRow([trial.id, ...settings, ...inputs, outcome, save]);
    // On a narrow screen a row is shown as a card, whose cells carry their headers.
    this.#table
      .querySelectorAll("th")
      .forEach((header, i) => (line.cells[i].dataset.header = header.textContent));
    this.#table.querySelector("tbody")?.append(line);
    this.#rows.set(trial.id, { line, inputs });
  }
}
