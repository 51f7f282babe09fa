// A form's fields for an algorithm's options, made from their declarations.
import { field, h, numberInput, select } from "./dom.js";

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
  const bounds = { min: String(rule.min ?? ""), max: String(rule.max ?? "") };
  return numberInput({ placeholder, ...bounds, step: type === "int32" ? "1" : "any" });
}

/**
 * Numbers stay as they were typed, so that the server can name one that is wrong.
 * @param {Message} option
 * @param {string} text
 */
function valueOf({ type, is_list, fields }, text) {
  if (!is_list) return type === "bool" ? text === "true" : text;
  if (type !== "string" && type !== "message") return text.split(/[\s,;[\]]+/).filter(Boolean);
  const lines = text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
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
      const text = controls[i].value.trim();
      if (text)
        (option.group ? (given[option.group] ??= {}) : given)[option.name] = valueOf(option, text);
    });
    return given;
  };
  const labels = options.map((option, i) => field(option.name, controls[i], option.rule.help));
  return { element: h("div", { className: "fields" }, ...labels), read };
}
