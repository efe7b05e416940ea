// @ts-check
// The API's messages call parameters by their names. Pages show them in the fields' titles, beside the fields.
import { element } from "../report/dom.js";

/** @typedef {HTMLInputElement | HTMLSelectElement} Field */
/** @typedef {{message: string, file?: string | null, choices?: Record<string, string[]>}} Refusal */

// A word that is no part of a file's name, perhaps between backticks.
const WORD = /(?<![\w./\\'-])(`?)([a-z][a-z0-9_]*)\1(?![\w/\\'-]|\.\w)/g;
// What comes before a name that is also a plain word, such as `mode`: a sentence's start, "set", or another name.
const BEFORE_A_NAME = /(?:^|[.?] |\b[Ss]et |”(?:,| and| or) )$/;
// Where one refused value's sentence ends, and the next one's begins.
const NEXT_REFUSAL = /(?<=\.) (?=[a-z][a-z0-9_]* is )/;

/** The parameters that the form would send, by name. */
export function parameterFields(/** @type {Element | null} */ form) {
  const fields = /** @type {Field[]} */ ([...(form?.querySelectorAll("[data-parameter] [name]:enabled") ?? [])]);
  return new Map(fields.map((field) => [field.name.replace("parameters.", ""), field]));
}

export const titleOf = (/** @type {Field} */ field) =>
  field.closest("label")?.querySelector("span")?.firstChild?.textContent?.trim() ?? "";

/** @type {(message: string, titles: Map<string, string>) => {text: string, named: string[]}} */
export function reword(message, titles) {
  const named = [];
  let [text, done] = ["", 0];
  for (const { 0: whole, 1: tick, 2: name, index } of message.matchAll(WORD)) {
    const title = titles.get(name);
    const before = text + message.slice(done, index);
    if (!title || !(tick || name.includes("_") || BEFORE_A_NAME.test(before))) continue;
    named.push(name);
    [text, done] = [`${before}“${title}”`, index + whole.length];
  }
  return { text: text + message.slice(done), named };
}

const titlesOf = (/** @type {Map<string, Field>} */ fields) =>
  new Map([...fields].map(([name, field]) => [name, titleOf(field)]));

/** @type {(form: Element | null, message: string) => string} */
export const inTitles = (form, message) => reword(message, titlesOf(parameterFields(form))).text;

/**
 * Puts the error beside the fields that it is about, in place of the last one, and gives its words.
 * @type {(form: Element | null, error?: Refusal) => string}
 */
export function explain(form, error) {
  const fields = parameterFields(form);
  for (const field of fields.values()) clear(field);
  if (!error) return "";
  const file = error.file && error.message.startsWith(`${error.file}: `) ? `${error.file}: ` : "";
  const parts = error.message.slice(file.length).split(NEXT_REFUSAL);
  const texts = parts.map((part) => {
    const { text, named } = reword(part, titlesOf(fields));
    const field = fields.get(Object.keys(error.choices ?? {})[0]) ?? fields.get(named[0]);
    if (field) mark(field, file + text);
    return text;
  });
  return file + texts.join(" ");
}

/** @type {(field: Field, text: string) => void} */
function mark(field, text) {
  if (field.closest(".field")?.textContent.includes(text)) return; // the inspection has asked the same
  const id = `error-of-${field.name}`;
  field.closest(".field")?.append(element("p", { class: "notice error field-error", id }, text));
  field.closest("details")?.setAttribute("open", "");
  field.setAttribute("aria-describedby", id);
  field.ariaInvalid = "true";
  field.addEventListener("input", () => clear(field), { once: true });
}

function clear(/** @type {Field} */ field) {
  for (const note of field.closest(".field")?.querySelectorAll(".field-error") ?? []) note.remove();
  field.removeAttribute("aria-describedby");
  field.ariaInvalid = null;
}

// The server writes a failed job's error into the page, whose form can put it right.
for (const notice of document.querySelectorAll("[data-error]")) {
  const error = JSON.parse(notice.getAttribute("data-error") ?? "");
  notice.textContent = explain(document.querySelector("form:has([data-parameter])"), error);
}
