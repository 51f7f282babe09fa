import { base64, write } from "./api.js";
import {
  button,
  card,
  field,
  fill,
  form,
  h,
  hint,
  linesOf,
  numberInput,
  place,
  row,
  select,
  submit,
} from "./dom.js";
import { numberOf } from "./numbers.js";

/** @import {Message} from "./api.js" */
/** @typedef {{controls: HTMLElement[], read: () => Message}} Entry */

/** @param {string} text One with a leading zero, such as 007, is a label. */
const isQuantity = (text) => !Number.isNaN(numberOf(text)) && !/^0\d/.test(text);

/** @returns {Entry} */
function parameterEntry() {
  const name = h("input", { required: true, placeholder: "temperature" });
  const unit = h("input", { size: 6 });
  const kind = select([
    ["range", "Any number"],
    ["integer", "Whole number"],
    ["log", "Number, on a log scale"],
    ["levels", "One of a list"],
  ]);
  const [low, high, step] = [
    numberInput({ required: true }),
    numberInput({ required: true }),
    numberInput(),
  ];
  const levels = h("textarea", { required: true, rows: 3 });
  const ofRanges = [field("From", low), field("To", high), field("Step", step)];
  const ofLists = field("Choices, one on each line", levels);
  kind.onchange = () => {
    const listed = kind.value === "levels";
    ofRanges.forEach((label) => (label.hidden = listed));
    low.disabled = high.disabled = step.disabled = listed;
    ofLists.hidden = levels.disabled = !listed;
  };
  kind.dispatchEvent(new Event("change"));
  const read = () => {
    const named = { name: name.value.trim(), unit: unit.value.trim() };
    if (kind.value !== "levels") {
      const scale = { integer: kind.value === "integer", log: kind.value === "log" };
      return {
        ...named,
        low: numberOf(low.value),
        high: numberOf(high.value),
        step: numberOf(step.value) || 0,
        ...scale,
      };
    }
    const choices = linesOf(levels);
    return {
      ...named,
      ...(choices.every(isQuantity) ? { values: choices.map(numberOf) } : { levels: choices }),
    };
  };
  return {
    controls: [
      field("Parameter", name),
      field("Unit", unit),
      field("Kind", kind),
      ...ofRanges,
      ofLists,
    ],
    read,
  };
}

/** @returns {Entry} */
function objectiveEntry() {
  const name = h("input", { required: true, placeholder: "yield" });
  const unit = h("input", { size: 6 });
  const goal = select([
    ["maximize", "As high as possible"],
    ["minimize", "As low as possible"],
    ["target", "Close to a value"],
  ]);
  const target = numberInput({ required: true });
  const ofTargets = field("Value", target);
  goal.onchange = () => (ofTargets.hidden = target.disabled = goal.value !== "target");
  goal.dispatchEvent(new Event("change"));
  return {
    controls: [field("Output", name), field("Unit", unit), field("Goal", goal), ofTargets],
    read: () => ({
      name: name.value.trim(),
      unit: unit.value.trim(),
      goal: goal.value,
      target: target.disabled ? 0 : numberOf(target.value),
    }),
  };
}

/**
 * A list that the user can lengthen and shorten.
 * @param {string} more
 * @param {() => Entry} make
 */
function entries(more, make) {
  /** @type {Set<Entry>} */
  const all = new Set();
  const holder = h("div");
  const add = () => {
    const entry = make();
    const line = row(
      ...entry.controls,
      button("Remove", () => all.delete(entry) && line.remove()),
    );
    all.add(entry);
    holder.append(line);
  };
  add();
  return {
    element: h("div", {}, holder, button(more, add)),
    read: () => [...all].map((entry) => entry.read()),
  };
}

/** @type {import("./main.js").Page} */
export function campaignForm(page) {
  const name = h("input", { required: true });
  const parameters = entries("Add a parameter", parameterEntry);
  const objectives = entries("Add an output", objectiveEntry);
  const rules = h("textarea", { placeholder: "a + b + c == 1" });
  const limits = h("textarea", { placeholder: "impurity <= 0.5" });
  const budget = numberInput();
  const candidates = h("input", { type: "file" });

  const create = async () => {
    const file = candidates.files?.[0];
    const { campaign } = await write("CampaignService/Create", {
      name: name.value.trim(),
      definition: {
        parameters: parameters.read(),
        objectives: objectives.read(),
        rules: linesOf(rules),
        limits: linesOf(limits),
        budget: numberOf(budget.value) || 0,
      },
      candidates: file && { content: await base64(file) },
    });
    location.hash = place("campaign", campaign.name);
  };
  fill(
    page,
    h("h1", {}, "New campaign"),
    form(
      create,
      row(field("Name", name)),
      card("What you can change", parameters.element),
      card(
        "What you measure",
        objectives.element,
        hint("With several outputs, it looks for the best trade-offs."),
      ),
      card(
        "If you need them",
        h(
          "div",
          { className: "fields" },
          field("Rules", rules, "One on each line. Every suggestion obeys them."),
          field(
            "Limits on outputs",
            limits,
            "One on each line. A result beyond one cannot be the best.",
          ),
          field("Budget", budget, "How many experiments to suggest in all."),
          field(
            "Candidates",
            candidates,
            "A CSV of the only experiments that can be run. Remove the parameters above to take its columns.",
          ),
        ),
      ),
      row(submit("Create")),
    ),
  );
}
