// The controls in which a result is typed or corrected.
import { h, select } from "./dom.js";
import { notANumber, numberOf } from "./numbers.js";

/** @import {Message} from "./api.js" */
/** @import {Properties} from "./dom.js" */

export const HOW_TO_TYPE = "Type replicates with semicolons between them: 9.5; 9.7.";

/** @param {Properties} properties */
export const outcomeSelect = (properties = {}) =>
  select(
    [
      ["measured", "Measured"],
      ["infeasible", "Cannot work"],
      ["fault", "Rig fault"],
      ["abandoned", "Not run"],
    ],
    properties,
  );

/** @param {Properties} properties */
export const readingsInput = (properties = {}) =>
  h("input", { className: "number", autocomplete: "off", ...properties });

/**
 * @param {Message[]} outputs
 * @param {HTMLInputElement[]} inputs One for each.
 */
export const typedReadings = (outputs, inputs) =>
  outputs.flatMap(({ name }, i) =>
    inputs[i].value
      .split(";")
      .filter((text) => text.trim())
      .map((text) => {
        const value = numberOf(text);
        if (Number.isNaN(value)) throw new Error(`${name}: ${notANumber(text)}`);
        return { name, value };
      }),
  );

/**
 * @param {string} state
 * @param {Message[]} readings
 */
export const resultText = (state, readings = []) =>
  [state !== "measured" && state, ...readings.map(({ name, value }) => `${name} ${value}`)]
    .filter(Boolean)
    .join(", ");
