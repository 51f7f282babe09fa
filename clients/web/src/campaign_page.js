import { call, follow, list } from "./api.js";
import { Bench } from "./bench.js";
import { fill, h, hint, Notice } from "./dom.js";
import { Findings } from "./findings.js";
import { TrialTable } from "./trial_table.js";
import { aimOf } from "./trials.js";

/** @import {Message} from "./api.js" */

/** @param {Message} campaign */
function describe({ definition, measured, pending, finished, archived }) {
  const { objectives, rules, limits, budget, description } = definition;
  const aim = [...objectives.map(aimOf), ...rules, ...limits].join("; ");
  const counts = [
    `${measured} measured`,
    `${pending} pending`,
    budget && `budget ${budget}`,
    finished && "finished",
    archived && "archived",
  ];
  return [description, `Aim: ${aim}`, counts.filter(Boolean).join(", ")]
    .filter(Boolean)
    .join(" · ");
}

/** @type {import("./main.js").Page} */
export async function campaignPage(page, left, name) {
  const status = hint();
  const trouble = new Notice();
  fill(page, trouble.element);
  /** @type {{show: (trials: Message[]) => unknown}[]} */
  let parts = [];
  let definition = "";
  let revision = -1;

  const look = async () => {
    // Unlike Get, a list leaves out the candidates, which may be megabytes.
    const listed = await list("CampaignService/List", "campaigns", { include_archived: true });
    const campaign =
      listed.find((one) => one.name === name) ??
      (await call("CampaignService/Get", { name })).campaign;
    if (campaign.revision === revision) return;
    const trials = await list("CampaignService/ListTrials", "trials", { campaign: name });
    revision = campaign.revision;
    if (definition !== (definition = JSON.stringify(campaign.definition))) {
      const [findings, bench, table] = [
        new Findings(campaign),
        new Bench(campaign, refresh),
        new TrialTable(campaign, refresh),
      ];
      parts = [bench, table, findings];
      fill(
        page,
        h("h1", {}, name),
        status,
        trouble.element,
        findings.summary,
        bench.element,
        findings.plots,
        table.element,
      );
    }
    status.textContent = describe(campaign);
    parts.forEach((part) => part.show(trials));
  };
  // One at a time, so that an older answer never replaces a newer one. A failure leaves the page,
  // with whatever is typed in it.
  let looking = Promise.resolve();
  const refresh = () => (looking = looking.then(() => trouble.run(look)));
  await follow(left, refresh);
}
