// Building pages. Text only ever becomes text nodes, so a name can never be markup.
import { notANumber, numberOf, shown } from "./numbers.js";

/** @typedef {Record<string, unknown>} Properties */
/** @typedef {Node | string | number | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Properties} properties
 * @param {Child[]} children
 */
export function h(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  return fill(element, ...children);
}

/**
 * Replaces an element's children.
 * @template {HTMLElement} E
 * @param {E} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  const present = children.filter((child) => child !== false && child != null);
  element.replaceChildren(
    ...present.map((child) => (child instanceof Node ? child : shown(child))),
  );
  return element;
}

/** @param {string} message One of the server's, which start in lower case. */
export const sentence = (message) => message && `${message[0].toUpperCase()}${message.slice(1)}.`;

/** @param {number} seconds */
export const moment = (seconds) =>
  new Date(1000 * seconds).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

/**
 * @param {string} page
 * @param {string} name
 */
export const place = (page, name) => `#/${page}/${encodeURIComponent(name)}`;

/** @type {(title: string, ...children: Child[]) => HTMLElement} */
export const card = (title, ...children) =>
  h("section", { ariaLabel: title }, h("h2", {}, title), ...children);
/** @type {(...children: Child[]) => HTMLElement} */
export const row = (...children) => h("div", { className: "row" }, ...children);
/** @type {(...children: Child[]) => HTMLElement} */
export const hint = (...children) => h("p", { className: "faint" }, ...children);
/** @type {(title: string, control: HTMLElement, help?: string) => HTMLLabelElement} */
export const field = (title, control, help) =>
  h("label", {}, title, Object.assign(control, { ariaLabel: title }), help && h("small", {}, help));

/**
 * Read it with `numberOf`. The browser's own kind drops what it dislikes, so that 9,5 becomes 95.
 * @param {Properties} properties
 */
export function numberInput(properties = {}) {
  const input = h("input", { className: "number", autocomplete: "off", ...properties });
  input.oninput = () => {
    const wrong = input.value.trim() && Number.isNaN(numberOf(input.value));
    input.setCustomValidity(wrong ? notANumber(input.value) : "");
  };
  return input;
}

/**
 * What the first click did may be over by the second of a double click, which would do it again.
 * @param {MouseEvent} event
 */
export const isFirstClick = (event) => event.detail < 2;

/** @type {(title: string, onclick: (event: MouseEvent) => unknown) => HTMLButtonElement} */
export const button = (title, onclick) => h("button", { type: "button", onclick }, title);
/** @type {(title: string) => HTMLButtonElement} */
export const submit = (title) =>
  h("button", { className: "primary", onclick: isFirstClick }, title);

/**
 * @param {(string | [value: string, title: string])[]} choices
 * @param {Properties} properties
 */
export function select(choices, properties = {}) {
  const options = choices.map((one) =>
    Array.isArray(one) ? new Option(one[1], one[0]) : new Option(one, one),
  );
  const element = h("select", {}, ...options);
  Object.assign(element, properties);
  return element;
}

/**
 * @param {string[]} headers
 * @param {(Child[] | HTMLTableRowElement)[]} rows
 */
export function table(headers, rows) {
  const head = h("thead", {}, h("tr", {}, ...headers.map((header) => h("th", {}, header))));
  const body = h(
    "tbody",
    {},
    ...rows.map((cells) => (Array.isArray(cells) ? tableRow(cells) : cells)),
  );
  return h("div", { className: "scroll" }, h("table", {}, head, body));
}

/** @param {Child} cell */
const wrapped = (cell) =>
  typeof cell === "string" && cell.length > 24 ? h("span", { className: "long" }, cell) : cell;

/** @param {Child[]} cells */
export const tableRow = (cells) => h("tr", {}, ...cells.map((cell) => h("td", {}, wrapped(cell))));

/** @param {[string, Child][]} entries */
export const figures = (entries) =>
  h(
    "dl",
    { className: "figures" },
    ...entries.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );

/** @param {HTMLTextAreaElement | HTMLInputElement | HTMLSelectElement} area */
export const linesOf = (area) =>
  area.value
    .split("\n")
    .map((text) => text.trim())
    .filter(Boolean);

/** Says how the user's last action went. */
export class Notice {
  element = h("p", { className: "notice", role: "status" });

  /**
   * Shows the text that `action` returns, or why it failed.
   * @param {() => Promise<string | void>} action
   * @param {HTMLButtonElement | null} control Is disabled meanwhile, so that a second click does nothing.
   */
  async run(action, control = null) {
    control?.toggleAttribute("disabled", true);
    try {
      fill(this.element, (await action()) ?? "").classList.remove("error");
    } catch (error) {
      fill(this.element, error instanceof Error ? error.message : String(error)).classList.add(
        "error",
      );
    }
    control?.toggleAttribute("disabled", false);
  }
}

/**
 * A form that shows its own outcome.
 * @param {() => Promise<string | void>} action
 * @param {Child[]} children
 */
export function form(action, ...children) {
  const notice = new Notice();
  const element = h("form", {}, ...children, notice.element);
  element.onsubmit = (event) => {
    event.preventDefault();
    notice.run(action, element.querySelector("button.primary"));
  };
  return element;
}

/**
 * Takes a file that is chosen, or dropped on it.
 * @param {string} title
 * @param {(file: File) => Promise<string | void>} take
 */
export function dropZone(title, take) {
  const notice = new Notice();
  const input = h("input", { type: "file" });
  const zone = h("div", { className: "drop" }, field(title, input), notice.element);
  /** @param {File | undefined} file */
  const use = async (file) => {
    if (file) await notice.run(() => take(file));
    // So that the same file, once mended, can be chosen again.
    input.value = "";
  };
  input.onchange = () => use(input.files?.[0]);
  zone.ondragover = (event) => event.preventDefault();
  zone.ondrop = (event) => {
    event.preventDefault();
    use(event.dataTransfer?.files[0]);
  };
  return zone;
}
