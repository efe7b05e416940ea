// @ts-check
// Parameters that were changed in a viewer, and wait for the sample to be analysed again.
import { button, element, fill } from "../dom.js";

/** @typedef {string | number | boolean | null} Value */

/** Its events are "change" and "discard". */
export class Edits extends EventTarget {
  /** @type {Map<string, Value>} */
  changed = new Map();

  /**
   * @param {Record<string, Value>} used the report's parameters
   * @param {Record<string, string>} titles
   * @param {((parameters: Record<string, Value>) => unknown) | null} rerun null in `report.html`
   */
  constructor(used, titles, rerun) {
    super();
    this.used = used;
    this.titles = titles;
    this.rerun = rerun;
  }

  /** As it would be in the next run. Empty where it is not given. */
  text(/** @type {string} */ name) {
    return String((this.changed.has(name) ? this.changed.get(name) : this.used[name]) ?? "");
  }

  /** @type {(name: string, value: Value) => void} */
  set = (name, value) => {
    if (String(value ?? "") === String(this.used[name] ?? "")) this.changed.delete(name);
    else this.changed.set(name, value === "" ? null : value);
    this.dispatchEvent(new Event("change"));
  };

  discard() {
    this.changed.clear();
    for (const type of ["discard", "change"]) this.dispatchEvent(new Event(type));
  }

  /** A box in which to type one. */
  field(/** @type {string} */ name, placeholder = "") {
    const attributes = { type: "text", size: 12, value: this.text(name), placeholder };
    const input = element("input", { ...attributes, oninput: () => this.set(name, input.value.trim()) });
    return element("label", { class: "control" }, this.titles[name], input);
  }

  /** Says what waits, and offers the run. */
  notice() {
    const notice = element("div", { class: "notice edits", role: "status", hidden: true });
    this.addEventListener("change", () => {
      const { rerun, changed } = this;
      const quoted = (/** @type {string} */ name) => `'${name}=${this.text(name).replaceAll("'", "'\\''")}'`;
      const options = [...changed.keys()].map((name) => `--set ${quoted(name)}`).join(" ");
      const names = [...changed.keys()].map((name) => this.titles[name]).join(", ");
      notice.hidden = !changed.size;
      fill(
        notice,
        element(
          "span",
          {},
          rerun
            ? `The figures do not yet follow your change to: ${names}.`
            : "For the figures to follow, analyse again with",
        ),
        rerun
          ? button("Analyse again", () => rerun(Object.fromEntries(changed)), { class: "button" })
          : element("code", { tabindex: 0 }, options),
        button("Discard", () => this.discard()),
      );
    });
    return notice;
  }
}
