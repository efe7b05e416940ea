// @ts-check
// Building elements, so that users' text is never parsed as markup.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * `attributes` named on... are listeners; null and false are left out. Children may be text.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, unknown>} attributes
 * @param {(Child | Child[])[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    else if (value != null && value !== false) node.setAttribute(name, value === true ? "" : String(value));
  }
  fill(node, ...children);
  return node;
}

/** @type {(node: Element, ...children: (Child | Child[])[]) => void} */
export const fill = (node, ...children) =>
  node.replaceChildren(...children.flat().filter((child) => child != null && child !== false));

/** An element that the page's template is known to have. */
export const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));

export const readJson = (/** @type {string} */ id) => JSON.parse(byId(id).textContent);

/** @type {(text: string, onclick: () => unknown, attributes?: Record<string, unknown>) => HTMLButtonElement} */
export const button = (text, onclick, attributes = {}) =>
  element("button", { type: "button", class: "button quiet", onclick, ...attributes }, text);

export function swatch(/** @type {string} */ colour) {
  const dot = element("span", { class: "swatch" });
  dot.style.background = colour;
  return dot;
}

export const labelTag = (/** @type {{title: string, colour: string}} */ { title, colour }) =>
  element("span", { class: "label" }, swatch(colour), title);

/** @type {(title: string, checked: boolean, onChange: (checked: boolean) => unknown, colour?: string) => HTMLElement} */
export function chip(title, checked, onChange, colour) {
  const box = element("input", { type: "checkbox", checked, onchange: () => onChange(box.checked) });
  return element("label", { class: "chip" }, box, colour && swatch(colour), title);
}

/**
 * A labelled select.
 * @template Value
 * @param {string} title
 * @param {[Value, string][]} options
 * @param {Value} chosen
 * @param {(value: Value) => unknown} onChange
 */
export function choice(title, options, chosen, onChange) {
  const select = element(
    "select",
    { "aria-label": title, onchange: () => onChange(options[select.selectedIndex][0]) },
    options.map(([value, text]) => element("option", { value, selected: value === chosen }, text)),
  );
  return element("label", { class: "control" }, title, select);
}

/** @type {(value: unknown, digits?: number) => string} */
export function formatValue(value, digits = 0) {
  if (value == null || value === "") return "–";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "number") return String(value);
  return value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
}

export const capitalized = (/** @type {string} */ text) => text[0].toUpperCase() + text.slice(1);
