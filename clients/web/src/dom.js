// Building pages. Text only ever becomes text nodes, so a name can never be markup.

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
/** @type {(properties?: Properties) => HTMLInputElement} */
export const numberInput = (properties) =>
  h("input", { type: "number", step: "any", ...properties });
/** @type {(title: string, onclick: () => unknown) => HTMLButtonElement} */
export const button = (title, onclick) => h("button", { type: "button", onclick }, title);
/** @type {(title: string) => HTMLButtonElement} */
export const submit = (title) => h("button", { className: "primary" }, title);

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

/** @param {Child[]} cells */
export const tableRow = (cells) => h("tr", {}, ...cells.map((cell) => h("td", {}, cell)));

/** @param {[string, Child][]} entries */
export const figures = (entries) =>
  h(
    "dl",
    { className: "figures" },
    ...entries.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );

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
