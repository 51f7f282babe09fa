// What a campaign's definition and its trials say.
import { rounded } from "./numbers.js";

/** @import {Message} from "./api.js" */

/** @param {Message} named A parameter or an objective. */
export const titleOf = (named) => (named.unit ? `${named.name} (${named.unit})` : named.name);

/** @param {string} name The server ignores the case of its ASCII letters. */
const folded = (name) => name.replace(/[A-Z]/g, (letter) => letter.toLowerCase());

/**
 * The objectives, and then the outputs that only the limits name.
 * @param {Message} definition
 * @returns {Message[]}
 */
export function outputsOf(definition) {
  const named = definition.limits
    .join("\n")
    .matchAll(/`([^`]+)`|(?<![\p{L}\p{N}_.])(?!and(?![\p{L}\p{N}_]))([\p{L}_][\p{L}\p{N}_]*)/giu);
  /** @type {Message[]} */
  const outputs = [...definition.objectives];
  for (const [, quoted, bare] of named) {
    const name = quoted ?? bare;
    if (!outputs.some((one) => folded(one.name) === folded(name))) outputs.push({ name });
  }
  return outputs;
}

/** @param {Message} trial */
export const isOpen = ({ state }) => state === "pending" || state === "expired";

/**
 * The setting that was really used.
 * @param {Message} trial
 * @param {string} name
 * @returns {string | number}
 */
export function settingOf(trial, name) {
  const value = [...(trial.result?.actual ?? []), ...trial.parameters].find(
    (one) => one.name === name,
  );
  return value ? value.text || value.number : NaN;
}

/**
 * That setting as it is to be made up: exact on a grid, and otherwise to a ten-thousandth of its range.
 * @param {Message} trial
 * @param {Message} parameter
 */
export function settingText(trial, { name, low, high, step, log }) {
  const value = settingOf(trial, name);
  if (typeof value === "string" || step || !(high > low))
    return Number.isNaN(value) ? "" : String(value);
  const span = log ? Math.min(value, high - low) : high - low;
  return String(rounded(value, span));
}

/**
 * @param {Message} trial
 * @param {string} name
 * @returns {number[]}
 */
export const readingsOf = (trial, name) =>
  [...(trial.result?.readings ?? [])].filter((one) => one.name === name).map((one) => one.value);

/**
 * The mean of the readings, or NaN.
 * @param {Message} trial
 * @param {string} name
 */
export function resultOf(trial, name) {
  const readings = trial.state === "measured" ? readingsOf(trial, name) : [];
  return readings.reduce((a, b) => a + b, 0) / readings.length;
}

/**
 * One reading in full, or the mean of several to a hundredth of their spread.
 * @param {Message} trial
 * @param {string} name
 */
export function resultShown(trial, name) {
  const [mean, readings] = [resultOf(trial, name), readingsOf(trial, name)];
  if (!readings.length) return "";
  const spread = Math.max(...readings) - Math.min(...readings);
  return String(spread > 0 ? rounded(mean, spread, 2) : readings[0]);
}

/**
 * More is better.
 * @param {Message} objective
 * @param {number} value
 */
export function merit(objective, value) {
  if (objective.goal === "target") return -Math.abs(value - objective.target);
  return objective.goal === "minimize" ? -value : value;
}

/** @type {(name: string, value: string | number) => Message} */
export const valueMessage = (name, value) =>
  typeof value === "string" ? { name, text: value } : { name, number: value };

/** @param {Message} objective */
export const aimOf = (objective) =>
  objective.goal === "target"
    ? `bring ${objective.name} to ${objective.target}`
    : `${objective.goal} ${objective.name}`;
