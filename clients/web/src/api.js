// Calls to the server. Requests and replies are the protos' messages as JSON.

/** @typedef {Record<string, any>} Message */

const RETRY_MS = 1000;

/** @param {number} ms */
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** @param {boolean} offline */
function showOffline(offline) {
  document.querySelector("#offline")?.toggleAttribute("hidden", !offline);
}

/**
 * Waits out a server that is restarting, so a write needs a `request_id`.
 * @param {string} method Such as "CampaignService/Get".
 * @param {Message} request
 * @returns {Promise<Message>}
 */
export async function call(method, request = {}) {
  const sent = {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(request),
  };
  for (;;) {
    const response = await fetch(`leadline.v1.${method}`, sent).catch(() => null);
    const reply = await response?.json().catch(() => null);
    const answered = response && reply && reply.code !== "UNAVAILABLE";
    showOffline(!answered);
    if (answered) {
      if (!response.ok) throw new Error(reply.message);
      return reply;
    }
    await pause(RETRY_MS);
  }
}

export const requestId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/**
 * @param {string} method
 * @param {Message} request
 */
export const write = (method, request) => call(method, { ...request, request_id: requestId() });

/**
 * The items of every page of a list.
 * @param {string} method
 * @param {string} field
 * @param {Message} request
 * @returns {Promise<Message[]>}
 */
export async function list(method, field, request = {}) {
  const items = [];
  let page_token = "";
  do {
    const page = await call(method, { ...request, page_token });
    items.push(...page[field]);
    page_token = page.next_page_token;
  } while (page_token);
  return items;
}

/**
 * Calls `look` now, and again after each pause, until the user leaves the page.
 * @param {AbortSignal} left
 * @param {() => Promise<void>} look
 */
export async function follow(left, look, ms = 1500) {
  while (!left.aborted) {
    await look();
    do await pause(ms);
    while (document.hidden && !left.aborted);
  }
}

/**
 * A file's content, as a bytes field takes it.
 * @param {File} file
 * @returns {Promise<string>}
 */
export function base64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split("base64,")[1] ?? "");
    reader.onerror = () => reject(new Error(`${file.name} could not be read`));
    reader.readAsDataURL(file);
  });
}

/**
 * @param {string} name
 * @param {string} content From a bytes field.
 */
export function download(name, content) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(
    new Blob([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))]),
  );
  link.download = name;
  link.click();
  URL.revokeObjectURL(link.href);
}

/**
 * A column of a Table message, with a value or a flat array for each row.
 * @param {Message} column
 * @returns {any[]}
 */
export function cells(column) {
  if (column.codes.length)
    return column.codes.map((/** @type {number} */ code) => column.texts[code] ?? "");
  if (column.texts.length) return column.texts;
  const numbers = column.numbers.map(Number);
  if (!column.shape.length) return numbers;
  const width = column.shape.reduce((/** @type {number} */ a, /** @type {number} */ b) => a * b);
  return Array.from({ length: numbers.length / width }, (_, row) =>
    numbers.slice(row * width, (row + 1) * width),
  );
}

/**
 * @param {Message} table
 * @returns {Map<string, any[]>}
 */
export const columnsOf = (table) =>
  new Map(table.columns.map((/** @type {Message} */ c) => [c.name, cells(c)]));
