// The work at the bench: asking for experiments, typing their results, and sheets in and out.
import { base64, call, download, write } from "./api.js";
import {
  button,
  card,
  dropZone,
  field,
  fill,
  form,
  h,
  Notice,
  numberInput,
  row,
  select,
  sentence,
  submit,
  table,
  tableRow,
} from "./dom.js";
import { outputsOf, settingText, titleOf, valueMessage } from "./trials.js";

/** @import {Message} from "./api.js" */

/** @param {import("./dom.js").Properties} properties */
export const outcomeSelect = (properties) =>
  select(
    [
      ["measured", "Measured"],
      ["infeasible", "Cannot work"],
      ["fault", "Rig fault"],
      ["abandoned", "Not run"],
    ],
    properties,
  );

/**
 * The readings that have been typed.
 * @param {Message[]} outputs
 * @param {HTMLInputElement[]} inputs
 */
export function typedReadings(outputs, inputs) {
  const unreadable = inputs.findIndex((input) => input.validity.badInput);
  if (unreadable >= 0)
    throw new Error(`What is typed for ${outputs[unreadable].name} is not a number.`);
  return outputs
    .map(({ name }, i) => ({ name, value: inputs[i].valueAsNumber }))
    .filter(({ value }) => !Number.isNaN(value));
}

export class Bench {
  /**
   * By trial. They outlive a refresh, and so does whatever is typed in them.
   * @type {Map<number, HTMLTableRowElement>}
   */
  #rows = new Map();
  #notice = new Notice();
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
    this.#table = table(
      ["Trial", ...parameters.map(titleOf), ...this.outputs.map(titleOf), "Outcome", ""],
      [],
    );
    this.#table.classList.add("pending");
    this.element = card(
      "Next experiments",
      this.#askForm(),
      this.#table,
      this.#notice.element,
      this.#sheets(),
    );
  }

  /** @param {Message[]} trials */
  show(trials) {
    const open = new Map(
      trials
        .filter(({ state }) => state === "pending" || state === "expired")
        .map((trial) => [trial.id, trial]),
    );
    for (const [id, line] of this.#rows) {
      if (!open.has(id) && this.#rows.delete(id)) line.remove();
    }
    for (const [id, trial] of open) {
      if (this.#rows.has(id)) continue;
      const line = this.#resultRow(trial);
      this.#rows.set(id, line);
      this.#table.querySelector("tbody")?.append(line);
    }
    this.#table.hidden = !open.size;
  }

  #askForm() {
    const count = numberInput({ value: "1", min: "1", step: "1", required: true });
    /** @type {Message[]} */
    const conditions = this.campaign.definition.parameters.filter(
      (/** @type {Message} */ one) => one.context,
    );
    const present = conditions.map((one) =>
      one.levels.length ? select(one.levels) : numberInput({ required: true }),
    );
    const ask = async () => {
      const fixed = conditions.map(({ name, levels }, i) =>
        valueMessage(name, levels.length ? present[i].value : Number(present[i].value)),
      );
      const reply = await write("CampaignService/Suggest", {
        campaign: this.campaign.name,
        count: count.valueAsNumber,
        fixed,
      });
      await this.refresh();
      return sentence(reply.message);
    };
    return form(
      ask,
      row(
        field("How many", count),
        ...conditions.map((one, i) => field(`${titleOf(one)} now`, present[i])),
        submit("Suggest"),
      ),
    );
  }

  /** @param {Message} trial */
  #resultRow(trial) {
    const inputs = this.outputs.map(({ name }) =>
      numberInput({ ariaLabel: `${name} of trial ${trial.id}` }),
    );
    const outcome = outcomeSelect({ ariaLabel: `Outcome of trial ${trial.id}` });
    const tell = async () => {
      const result = { outcome: outcome.value, readings: typedReadings(this.outputs, inputs) };
      await write("CampaignService/Tell", {
        campaign: this.campaign.name,
        trial_id: trial.id,
        result,
      });
      line.nextElementSibling?.querySelector("input")?.focus();
      await this.refresh();
      return `Trial ${trial.id} is saved.`;
    };
    const save = button("Save", () => this.#notice.run(tell, save));
    inputs.forEach(
      (input) => (input.onkeydown = ({ key }) => void (key === "Enter" && save.click())),
    );
    const settings = this.campaign.definition.parameters.map((/** @type {Message} */ one) =>
      settingText(trial, one),
    );
    const line = tableRow([trial.id, ...settings, ...inputs, outcome, save]);
    // On a narrow screen a row is shown as a card, whose cells carry their headers.
    this.#table
      .querySelectorAll("th")
      .forEach((header, i) => (line.cells[i].dataset.header = header.textContent));
    return line;
  }

  #sheets() {
    const campaign = this.campaign.name;
    /** @param {File} file */
    const add = async (file) => {
      const reply = await write("CampaignService/Add", {
        campaign,
        sheet: { content: await base64(file) },
      });
      await this.refresh();
      const counts = {
        added: "added",
        told: "closed a trial",
        amended: "corrected one",
        unchanged: "already known",
        blank: "with no result yet",
      };
      const said = Object.entries(counts)
        .filter(([count]) => reply[count])
        .map(([count, words]) => `${reply[count]} ${words}`);
      return [`Rows: ${said.join(", ") || "none"}.`, ...reply.notes].join("\n");
    };
    const mark = select(
      [
        [".", "1.5"],
        [",", "1,5"],
      ],
      { value: (1.5).toLocaleString().includes(",") ? "," : "." },
    );
    /** @type {(state: string, file: string) => () => Promise<void>} */
    const exporter = (state, file) => () =>
      this.#notice.run(async () => {
        const sheet = await call("CampaignService/Export", {
          campaign,
          state,
          decimal_mark: mark.value,
        });
        download(file, sheet.content);
      });
    return fill(
      h("div", { className: "grid" }),
      dropZone("Drop a CSV of earlier results, or a filled-in sheet", add),
      row(
        button("Export pending", exporter("pending", `${campaign} pending.csv`)),
        button("Export all", exporter("", `${campaign}.csv`)),
        field("Decimals", mark),
      ),
    );
  }
}
