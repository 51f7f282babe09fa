// Shows the page that the address names.
import { campaignForm } from "./campaign_form.js";
import { campaignList } from "./campaign_list.js";
import { campaignPage } from "./campaign_page.js";
import { fill, h } from "./dom.js";
import { fitForm } from "./fit_form.js";
import { jobPage } from "./job_page.js";
import { modelList } from "./model_list.js";
import { modelPage } from "./model_page.js";

/** @typedef {(page: HTMLElement, left: AbortSignal, name: string) => Promise<void> | void} Page */

/** @type {Map<string, Page>} */
const PAGES = new Map(
  Object.entries({
    campaigns: campaignList,
    "new-campaign": campaignForm,
    campaign: campaignPage,
    models: modelList,
    fit: fitForm,
    job: jobPage,
    model: modelPage,
  }),
);

let visit = new AbortController();

async function show() {
  visit.abort();
  visit = new AbortController();
  const [, kind = "", name = ""] = location.hash.split("/");
  const page = h("div");
  document.querySelector("main")?.replaceChildren(page);
  try {
    document.title = [decodeURIComponent(name), "Leadline"].filter(Boolean).join(" – ");
    await (PAGES.get(kind) ?? campaignList)(page, visit.signal, decodeURIComponent(name));
  } catch (error) {
    fill(
      page,
      h("p", { className: "error", role: "alert" }, error instanceof Error ? error.message : ""),
    );
  }
}

addEventListener("hashchange", show);
show();
