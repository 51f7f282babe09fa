import { call, follow } from "./api.js";
import { button, card, fill, h, hint, place, row } from "./dom.js";
import { plotLosses } from "./model_plots.js";

/** @import {Message} from "./api.js" */

/** @param {Message} job */
export const stateOf = (job) => job.state.replace("JOB_STATE_", "").toLowerCase();

/** @type {import("./main.js").Page} */
export function jobPage(page, left, id) {
  const [title, state, bar, losses, failure] = [
    h("h1"),
    hint(),
    h("progress"),
    h("div"),
    h("p", { className: "error" }),
  ];
  const cancel = button("Cancel", () => call("JobService/Cancel", { id }));
  fill(page, title, card("Progress", bar, row(state, cancel), failure, losses));
  const ended = new AbortController();
  const look = async () => {
    const job = await call("JobService/Get", { id });
    if (left.aborted) return;
    if (job.model)
      return location.replace(place("model", `${job.model.name}@${job.model.version}`));
    title.textContent = `${job.algorithm}: ${job.model_name}`;
    state.textContent = `${stateOf(job)}, at ${Math.round(100 * job.progress)}%`;
    failure.textContent = job.error_message;
    bar.value = job.progress;
    cancel.hidden = !["queued", "running"].includes(stateOf(job));
    if (cancel.hidden) ended.abort();
    const points = [...job.loss_curve].map(({ progress, loss }) => ({
      x: 100 * progress,
      y: loss,
    }));
    if (points.length > 1) plotLosses(losses, "% done", new Map([["Loss", points]]));
  };
  return follow(AbortSignal.any([left, ended.signal]), look, 400);
}
