import js from "@eslint/js";
import globals from "globals";

// Users' text must never be read as markup.
const sinks = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property }));

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: { "no-restricted-properties": ["error", ...sinks] },
  },
];
