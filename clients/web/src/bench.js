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
} from "./dom.js";
import { numberOf } from "./numbers.js";
import { PendingTable } from "./pending_table.js";
import { titleOf, valueMessage } from "./trials.js";

/** @import {Message} from "./api.js" */

export class Bench {
  #notice = new Notice();
  #pending;

  /**
   * @param {Message} campaign
   * @param {() => Promise<void>} refresh
   */
  constructor(campaign, refresh) {
    this.campaign = campaign;
    this.refresh = refresh;
    this.#pending = new PendingTable(campaign, refresh);
    this.element = card(
      "Next experiments",
      this.#askForm(),
      this.#pending.element,
      this.#notice.element,
      this.#sheets(),
    );
  }

  /** @param {Message[]} trials */
  show(trials) {
    this.#pending.show(trials);
  }

  #askForm() {
    const count = numberInput({ value: "1", required: true });
    /** @type {Message[]} */
    const conditions = this.campaign.definition.parameters.filter(
      (/** @type {Message} */ one) => one.context,
    );
    const present = conditions.map((one) =>
      one.levels.length ? select(one.levels) : numberInput({ required: true }),
    );
    const ask = async () => {
      const fixed = conditions.map(({ name, levels }, i) =>
        valueMessage(name, levels.length ? present[i].value : numberOf(present[i].value)),
      );
      const reply = await write("CampaignService/Suggest", {
        campaign: this.campaign.name,
        count: numberOf(count.value),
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
