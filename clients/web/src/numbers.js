// Numbers as people type and read them.

/**
 * What `text` says, with a decimal point or comma, or else NaN.
 * @param {string} text
 */
export function numberOf(text) {
  const plain = text.trim().replaceAll("−", "-");
  const readable = /^[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?$/i.test(plain);
  // 1,250 is above a thousand in some countries, and below two in others.
  const ambiguous = /^[-+]?[1-9]\d{0,2},\d{3}$/.test(plain);
  const value = readable && !ambiguous ? Number(plain.replace(",", ".")) : NaN;
  return Number.isFinite(value) ? value : NaN;
}

/** @param {string} text */
export const notANumber = (text) =>
  `"${text.trim()}" is not clearly a number. Type it like 1250 or 1.25, with no unit.`;

/**
 * Rounds to at least `figures`, and to as many of `span` if that is smaller than the value.
 * @param {number} value
 * @param {number} span
 */
export function rounded(value, span, figures = 4) {
  const more = Math.ceil(Math.log10(Math.abs(value) / span));
  return Number(value.toPrecision(Math.min(figures + Math.max(more || 0, 0), 15)));
}

/**
 * A number to about four figures, unless it was typed with few more.
 * @param {unknown} value
 */
export function shown(value) {
  if (typeof value !== "number") return String(value);
  if (Number.isNaN(value)) return "";
  const whole = String(Math.trunc(Math.abs(value))).length;
  return String(String(value).length <= 9 ? value : Number(value.toPrecision(Math.max(4, whole))));
}

/**
 * The ends of a range, with enough figures to tell them apart.
 * @param {[number, number]} ends
 */
export const endsText = ([low, high]) =>
  [low, high].map((end) => (high > low ? String(rounded(end, high - low, 3)) : shown(end)));
