import { follow, list } from "./api.js";
import { card, fill, h, hint, moment, place, row, table } from "./dom.js";
import { aimOf } from "./trials.js";

/** @type {import("./main.js").Page} */
export function campaignList(page, left) {
  const holder = h("div");
  fill(
    page,
    row(
      h("h1", {}, "Campaigns"),
      h("a", { className: "button primary", href: "#/new-campaign" }, "New campaign"),
    ),
    card("Most recently changed first", holder),
  );
  let seen = "";
  return follow(left, async () => {
    const campaigns = await list("CampaignService/List", "campaigns");
    if (seen === (seen = JSON.stringify(campaigns))) return;
    const rows = campaigns
      .sort((a, b) => b.updated_at - a.updated_at)
      .map(({ name, definition, measured, pending, finished, updated_at }) => [
        h("a", { href: place("campaign", name) }, name),
        definition.objectives.map(aimOf).join(", "),
        measured,
        finished ? "finished" : pending,
        moment(updated_at),
      ]);
    fill(
      holder,
      rows.length
        ? table(["Name", "Aim", "Results", "Pending", "Changed"], rows)
        : hint("There are none yet. A campaign suggests experiments, and learns from each result."),
    );
  });
}
