// A form's fields for an algorithm's options, made from their declarations.
import { field, h, linesOf, numberInput, select } from "./dom.js";
import { numberOf } from "./numbers.js";

/** @import {Message} from "./api.js" */

/**
 * @param {Message} option
 * @param {string[]} columns
 * @returns {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement}
 */
function controlFor({ type, is_list, fields, rule }, columns) {
  const placeholder = rule.default_value || "automatic";
  if (is_list && (type === "string" || type === "message")) {
    return h("textarea", {
      placeholder:
        type === "message" ? `${fields[0]} = ${fields.slice(1).join(", ")}` : "one on each line",
    });
  }
  const choices = rule.names_column ? columns : type === "bool" ? ["true", "false"] : rule.choices;
  if (choices.length) return select([["", `(${placeholder})`], ...choices]);
  if (is_list || type === "string") return h("input", { placeholder });
  return numberInput({ placeholder });
}

/**
 * A list's numbers stay as they were typed, so that the server can name one that is wrong.
 * @param {Message} option
 * @param {ReturnType<typeof controlFor>} control
 */
function valueOf({ type, is_list, fields }, control) {
  const text = control.value.trim();
  if (!is_list)
    return type === "bool" ? text === "true" : type === "string" ? text : numberOf(text);
  if (type !== "string" && type !== "message") return text.split(/[\s,;[\]]+/).filter(Boolean);
  const lines = linesOf(control);
  if (type === "string") return lines;
  return lines.map((line) => {
    const parts = line.split(/[=,]/).map((part) => part.trim());
    if (parts.length !== fields.length)
      throw new Error(`Write "${line}" as ${fields[0]} = ${fields.slice(1).join(", ")}`);
    return Object.fromEntries(parts.map((part, i) => [fields[i], part]));
  });
}

/**
 * @param {Message} algorithm
 * @param {string[]} columns
 */
export function optionFields(algorithm, columns) {
  /** @type {Message[]} */
  const options = algorithm.options;
  const controls = options.map((option) => controlFor(option, columns));
  const read = () => {
    /** @type {Message} */
    const given = {};
    options.forEach((option, i) => {
      if (controls[i].value.trim())
        (option.group ? (given[option.group] ??= {}) : given)[option.name] = valueOf(
          option,
          controls[i],
        );
    });
    return given;
  };
  const labels = options.map((option, i) => field(option.name, controls[i], option.rule.help));
  return { element: h("div", { className: "fields" }, ...labels), read };
}
