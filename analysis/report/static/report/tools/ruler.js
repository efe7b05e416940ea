// @ts-check
// Measuring a length, and setting the scale from one that is known, such as a stage micrometer's.
/** @import {Point} from "../types.js" */
/** @import {Edits} from "./edits.js" */
/** @import {Camera, Pen} from "./pen.js" */
/** @import {Stage} from "./stage.js" */
import { button, element, fill } from "../dom.js";
import { between, distance } from "./geometry.js";

const STROKE = { colour: "#fff", halo: "#111" };

export class Ruler {
  title = "Ruler";
  suitsEveryPane = true;
  controls = element("div", { class: "toolbar" });
  /** @type {Point[]} */
  #ends = [];
  /** @type {Camera | null} */
  #camera = null;

  /**
   * @param {Stage} stage
   * @param {{edits: Edits, parameter: string, unit: string} | null} calibration the parameter that holds the scale
   */
  constructor(stage, calibration) {
    this.stage = stage;
    this.calibration = calibration;
  }

  reset() {
    this.#measure([], null);
  }

  /** @type {(point: Point, pen: Pen) => void} */
  tap = (point, { camera }) => {
    const continues = this.#ends.length === 1 && camera === this.#camera;
    this.#measure(continues ? [this.#ends[0], point] : [point], camera);
  };

  /** @type {(point: Point, pen: Pen) => (to: Point) => void} */
  grab =
    (from, { camera }) =>
    (to) =>
      this.#measure([from, to], camera);

  paint(/** @type {Pen} */ pen) {
    if (pen.camera !== this.#camera) return;
    pen.line(this.#ends, STROKE);
    for (const end of this.#ends) pen.ring(end, 3, STROKE);
    if (this.#pixels()) pen.label(this.#reading(), between(this.#ends[0], this.#ends[1], 0.5), [8, -8]);
  }

  #pixels() {
    return this.#ends.length === 2 ? distance(this.#ends[0], this.#ends[1]) : 0;
  }

  #reading() {
    const { calibration, stage } = this;
    const isNew = calibration?.edits.changed.has(calibration.parameter);
    const scale =
      calibration && isNew
        ? { ...calibration, perPixel: Number(calibration.edits.text(calibration.parameter)) }
        : stage.scale;
    return `${(this.#pixels() * scale.perPixel).toLocaleString("en", { maximumSignificantDigits: 3 })} ${scale.unit}`;
  }

  /** @type {(ends: Point[], camera: Camera | null) => void} */
  #measure = (ends, camera) => {
    [this.#ends, this.#camera] = [ends, camera];
    if (this.#pixels()) fill(this.controls, element("output", {}, this.#reading()), this.#scaleSetter());
    else fill(this.controls, element("span", { class: "muted" }, "Drag along a length, or click its two ends."));
    this.stage.redraw();
  };

  #scaleSetter() {
    if (!this.calibration) return [];
    const { edits, parameter, unit } = this.calibration;
    const known = element("input", { type: "number", min: 1e-6, step: "any", required: true, class: "short" });
    const set = () => {
      if (!known.reportValidity()) return;
      edits.set(parameter, Number((known.valueAsNumber / this.#pixels()).toPrecision(4)));
      this.#measure(this.#ends, this.#camera);
    };
    return [element("label", { class: "control" }, `Its true length, in ${unit}`, known), button("Set the scale", set)];
  }
}
