// @ts-check
// The form's preview. It asks again whenever a parameter changes, and nothing waits for it.
/** @import {Field, Refusal} from "./field-errors.js" */
/** @import {Preview} from "./preview-stage.js" */
import { button, byId, element, fill } from "../report/dom.js";
import { API, call, finished, valuesOf } from "./api.js";
import { explain, parameterFields, titleOf } from "./field-errors.js";
import { PreviewStage } from "./preview-stage.js";

const TYPING_MS = 350;

export class FormPreview {
  #card = byId("preview");
  #viewer = byId("viewer");
  /** @type {string[] | null} */
  #uploads = null;
  /** @type {PreviewStage | null} */
  #stage = null;
  #asked = "";
  #isWaiting = false;
  #timer = 0;

  constructor(/** @type {HTMLFormElement} */ form) {
    this.form = form;
    for (const type of ["input", "change"]) {
      form.addEventListener(type, () => {
        this.#stage?.followForm();
        clearTimeout(this.#timer);
        this.#timer = setTimeout(() => this.#ask(), TYPING_MS);
      });
    }
    // The tools' boxes are no part of the form: Enter in one must not submit it, nor an empty one stop it.
    new MutationObserver(() => {
      for (const box of this.#viewer.querySelectorAll("input")) box.setAttribute("form", "");
    }).observe(this.#viewer, { childList: true, subtree: true });
  }

  /** Starts afresh with these uploads, or goes away. */
  show(/** @type {string[] | null} */ uploads) {
    [this.#uploads, this.#asked] = [uploads, ""];
    this.#takeDown();
    this.#card.hidden = !uploads;
    for (const id of ["preview-caption", "preview-guesses", "preview-problem"]) fill(byId(id));
    this.#ask();
  }

  #request() {
    const { analysis, clinic, parameters } = /** @type {Record<string, unknown>} */ (valuesOf(this.form));
    return { analysis, clinic: clinic || undefined, parameters, uploads: this.#uploads };
  }

  /** One at a time, and the last one always for the form as it is. */
  async #ask() {
    const request = this.#request();
    if (!request.uploads || this.#isWaiting || JSON.stringify(request) === this.#asked) return;
    this.#asked = JSON.stringify(request);
    this.#wait(true);
    /** @type {{preview?: Preview | null, error?: Refusal & {code?: string}}} */
    const { preview, error } = await call("POST", `${API}previews/`, request)
      .then(({ job }) => finished(job))
      .then(
        ({ output }) => output,
        (error) => ({ error }),
      );
    this.#wait(false);
    if (JSON.stringify(this.#request()) !== JSON.stringify(request)) return void this.#ask();
    const words = explain(this.form, error);
    this.#card.classList.toggle("outdated", Boolean(error));
    if (error) this.#showProblem(`The preview could not ${this.#stage ? "follow" : "be made"}. ${words}`);
    else if (preview) this.#showPreview(preview);
    else this.#card.hidden = true;
  }

  #wait(/** @type {boolean} */ isWaiting) {
    this.#isWaiting = isWaiting;
    this.#card.ariaBusy = String(isWaiting);
    byId("preview-status").textContent = isWaiting ? "Looking…" : "";
  }

  #showPreview(/** @type {Preview} */ preview) {
    const fields = parameterFields(this.form);
    if (!this.#stage?.suits(preview)) this.#takeDown();
    this.#card.hidden = false;
    this.#stage ??= new PreviewStage(this.#viewer, preview, fields);
    this.#stage.show(preview);
    byId("preview-caption").textContent = preview.caption;
    this.#showProblem(preview.problem && explain(this.form, { message: preview.problem }));
    const guesses = Object.entries(preview.guessed).flatMap(([name, value]) => {
      const field = fields.get(name);
      return field && ["", "auto"].includes(field.value.trim()) ? [guessButton(field, value)] : [];
    });
    fill(byId("preview-guesses"), guesses.length > 0 && element("span", { class: "muted" }, "Guessed:"), guesses);
  }

  #showProblem(/** @type {string} */ text) {
    fill(byId("preview-problem"), Boolean(text) && element("p", { class: "notice warning" }, text));
  }

  #takeDown() {
    this.#stage?.takeDown();
    this.#stage = null;
    fill(this.#viewer);
  }
}

/**
 * It leads to the field, with the guess filled in to be changed.
 * @type {(field: Field, value: string | number) => HTMLElement}
 */
function guessButton(field, value) {
  const unit = field.closest("label")?.querySelector(".muted")?.textContent?.slice(1, -1) ?? "";
  const change = () => {
    field.closest("details")?.setAttribute("open", "");
    field.value = String(value);
    field.dispatchEvent(new Event("input", { bubbles: true }));
    field.scrollIntoView({ block: "center" });
    field.focus();
    if (field instanceof HTMLInputElement) field.select();
  };
  return button(`${titleOf(field)}: ${value} ${unit}`.trim(), change, { title: "Change it" });
}
