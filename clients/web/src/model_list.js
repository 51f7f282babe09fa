import { call, follow, list } from "./api.js";
import { card, fill, h, hint, moment, place, row, table } from "./dom.js";
import { stateOf } from "./job_page.js";

/** @type {import("./main.js").Page} */
export function modelList(page, left) {
  const [stored, recent] = [h("div"), h("div")];
  fill(
    page,
    row(
      h("h1", {}, "Models"),
      h("a", { className: "button primary", href: "#/fit" }, "Fit a model"),
    ),
    card("Stored models", stored),
    card("Recent jobs", recent),
  );
  let seen = "";
  return follow(left, async () => {
    /** @type {import("./api.js").Message[]} */
    const jobs = (await call("JobService/List", { page_size: 10 })).jobs;
    if (seen === (seen = JSON.stringify(jobs))) return;
    const models = (await list("ModelService/List", "models")).sort(
      (a, b) => b.created_at - a.created_at,
    );
    const modelRows = models.map(({ name, version, algorithm, schema, rows, created_at }) => [
      h("a", { href: place("model", name) }, name),
      version,
      algorithm,
      schema.targets.join(", "),
      rows,
      moment(created_at),
    ]);
    const jobRows = jobs.map((job) => [
      h("a", { href: place("job", job.id) }, moment(job.created_at)),
      job.algorithm,
      job.model_name,
      stateOf(job),
      `${Math.round(100 * job.progress)}%`,
    ]);
    fill(
      stored,
      models.length
        ? table(["Name", "Version", "Algorithm", "Target", "Rows", "Fitted"], modelRows)
        : hint("There are none yet. Fit one to a CSV file."),
    );
    fill(
      recent,
      jobs.length
        ? table(["Started", "Algorithm", "Model", "State", "Progress"], jobRows)
        : hint("There are none."),
    );
  });
}
