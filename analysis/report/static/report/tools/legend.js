// @ts-check
// The key under a stage.
import { chip, element, fill, labelTag } from "../dom.js";

/** @typedef {{value?: string | number, title: string, colour: string}} Entry One with a `value` can be hidden. */

export class Legend {
  element = element("div", { class: "toolbar legend", role: "group", "aria-label": "Key" });
  /** @type {Set<string | number>} */
  hidden = new Set();
  #shown = "";

  constructor(/** @type {() => void} */ onChange) {
    this.onChange = onChange;
  }

  show(/** @type {Entry[]} */ entries) {
    const wanted = JSON.stringify(entries);
    if (wanted === this.#shown) return; // a chip keeps the keyboard's focus
    this.#shown = wanted;
    fill(
      this.element,
      entries.map(({ value, title, colour }) =>
        value == null
          ? labelTag({ title, colour })
          : chip(title, !this.hidden.has(value), (on) => this.#toggle(value, on), colour),
      ),
    );
  }

  /** @type {(value: string | number, isShown: boolean) => void} */
  #toggle = (value, isShown) => {
    this.hidden[isShown ? "delete" : "add"](value);
    this.onChange();
  };
}
