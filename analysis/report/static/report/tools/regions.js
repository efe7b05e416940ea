// @ts-check
// Drawing, naming, editing and deleting polygons. They live in the text of a parameter.
/** @import {Point} from "../types.js" */
/** @import {Edits} from "./edits.js" */
/** @import {Region} from "./notation.js" */
/** @import {Pen} from "./pen.js" */
import { button, choice, element, fill } from "../dom.js";
import { distance, isSimplePolygon, nearestOnSide, sidesOf } from "./geometry.js";
import { readRegions, writeRegions } from "./notation.js";

const REACH_PX = matchMedia("(pointer: coarse)").matches ? 20 : 11;
const COLOURS = ["#ffe14d", "#7fd8e6", "#ff9ecb", "#a5e887", "#ffb067", "#c7b4ff"];
const DRAFT = "#ffffff";
const HALO = "#111";

/**
 * @typedef {object} Options
 * @property {string} title of its button
 * @property {string} noun
 * @property {"none" | "unique" | "shared" | "if several"} names With none, a new polygon replaces the old.
 * @property {() => Region[]} read
 * @property {(regions: Region[]) => void} write
 * @property {(region: Region | undefined) => Node[]} [extras] more controls, given the selected region
 * @property {(from: string, to: string) => void} [renamed] `to` is empty for one that was deleted
 */

/** @type {(edits: Edits, parameter: string) => Pick<Options, "read" | "write">} */
export const keptIn = (edits, parameter) => ({
  read: () => readRegions(edits.text(parameter)),
  write: (regions) => edits.set(parameter, writeRegions(regions)),
});

/** @type {(name: string, names: string[]) => string} */
export const regionColour = (name, names) => COLOURS[Math.max([...new Set(names)].indexOf(name), 0) % COLOURS.length];

/** @type {(pen: Pen, region: Region, colour: string, dashes?: number[]) => void} */
export function paintRegion(pen, { name, corners }, colour, dashes) {
  pen.polygon(corners, { colour, halo: HALO, dashes });
  if (name)
    pen.label(
      name,
      corners.reduce((a, b) => (b[0] + b[1] < a[0] + a[1] ? b : a)),
    );
}

export class RegionTool {
  controls = element("div", { class: "toolbar" });
  /** @type {Point[]} */
  #draft = [];
  #selected = -1;
  #corner = -1;
  /** @type {Region[] | null} while a corner is dragged */
  #moving = null;

  /**
   * @param {Options} options
   * @param {() => void} redraw
   */
  constructor(options, redraw) {
    this.options = options;
    this.title = options.title;
    this.redraw = redraw;
  }

  get selectedName() {
    return this.options.read()[this.#selected]?.name ?? "";
  }

  reset() {
    [this.#draft, this.#selected, this.#corner] = [[], -1, -1];
    this.#showControls();
  }

  /** @type {(pen: Pen, isInUse: boolean) => void} */
  paint = (pen, isInUse) => {
    const regions = this.#moving ?? this.options.read();
    const names = regions.map(({ name }) => name);
    for (const [index, region] of regions.entries()) {
      const colour = regionColour(region.name, names);
      paintRegion(pen, region, colour);
      for (const [n, corner] of isInUse ? region.corners.entries() : []) {
        const radius = index !== this.#selected ? 2.5 : n === this.#corner ? 7 : 4.5;
        pen.ring(corner, radius, { colour: HALO, fill: colour });
      }
    }
    pen.line(this.#draft, { colour: DRAFT, halo: HALO });
    for (const [n, corner] of this.#draft.entries()) pen.ring(corner, n ? 3 : 7, { colour: HALO, fill: DRAFT });
  };

  /** @type {(point: Point, pen: Pen) => void} */
  tap = (point, pen) => {
    const isNear = (/** @type {Point} */ other) => distance(point, other) * pen.scale < REACH_PX;
    if (this.#draft.length > 2 && isNear(this.#draft[0])) return this.#close();
    if (this.#draft.length || !this.#takeHold(point, isNear)) {
      if (!this.#draft.some(isNear)) this.#draft.push(point);
      this.#selected = -1;
    }
    this.#showControls();
  };

  /** @type {(point: Point, pen: Pen) => ((to: Point, isLast: boolean) => void) | null} */
  grab = (point, pen) => {
    const isNear = (/** @type {Point} */ other) => distance(point, other) * pen.scale < REACH_PX;
    if (this.#draft.length || !this.#takeHold(point, isNear) || this.#corner < 0) return null;
    const regions = this.options.read();
    return (to, isLast) => {
      regions[this.#selected].corners[this.#corner] = to;
      this.#moving = isLast ? null : regions;
      if (isLast) this.#save(regions);
    };
  };

  press(/** @type {string} */ key) {
    const isDelete = key === "Backspace" || key === "Delete";
    if (key === "Escape" && this.#draft.length) this.reset();
    else if (isDelete && this.#draft.length) this.#undoCorner();
    else if (isDelete && this.#selected >= 0) this.#delete();
    else return false;
    return true;
  }

  /** Selects the corner or the side that is near. A selected region's side gets a new corner. */
  #takeHold(/** @type {Point} */ point, /** @type {(other: Point) => boolean} */ isNear) {
    const regions = this.options.read();
    // The selected one goes first, since neighbours may share a side.
    const order = [...regions.keys()].sort((a, b) => Number(b === this.#selected) - Number(a === this.#selected));
    for (const index of order) {
      const { corners } = regions[index];
      let corner = corners.findIndex(isNear);
      const side = sidesOf(corners).findIndex(([a, b]) => isNear(nearestOnSide(point, a, b)));
      if (corner < 0 && side < 0) continue;
      if (corner < 0 && index === this.#selected) {
        corner = side + 1;
        corners.splice(corner, 0, nearestOnSide(point, ...sidesOf(corners)[side]));
        this.options.write(regions);
      }
      [this.#selected, this.#corner] = [index, corner];
      return true;
    }
    return false;
  }

  #close() {
    const { names, noun, read } = this.options;
    const regions = names === "none" ? [] : read();
    regions.push({ name: "", corners: this.#draft });
    if (!isSimplePolygon(this.#draft)) return this.#showControls("Its sides cross. Take a corner back.");
    const needsNames = names !== "none" && (names !== "if several" || regions.length > 1);
    for (const region of needsNames ? regions : []) {
      for (let number = 1; !region.name; number++) {
        if (!regions.some(({ name }) => name === `${noun} ${number}`)) region.name = `${noun} ${number}`;
      }
    }
    [this.#draft, this.#selected, this.#corner] = [[], regions.length - 1, -1];
    this.#save(regions);
  }

  #undoCorner() {
    this.#draft.pop();
    this.#showControls();
  }

  #delete() {
    const regions = this.options.read();
    const [{ name }] = regions.splice(this.#selected, 1);
    this.options.write(regions);
    this.options.renamed?.(name, "");
    this.reset();
  }

  #save(/** @type {Region[]} */ regions) {
    const isSound = isSimplePolygon(regions[this.#selected].corners);
    if (isSound) this.options.write(regions);
    this.#showControls(isSound ? "" : "Its sides would cross, so it stays as it was.");
  }

  #nameBox(/** @type {Region} */ region) {
    const { names, noun, read, write, renamed } = this.options;
    const rename = () => {
      const [regions, name] = [read(), box.value.replace(/[;:\s]+/g, " ").trim()];
      const isTaken = names !== "shared" && regions.some((other, n) => other.name === name && n !== this.#selected);
      box.setCustomValidity(name && !isTaken ? "" : `Give each ${noun} a name of its own.`);
      if (!box.reportValidity()) return;
      const before = regions[this.#selected].name;
      regions[this.#selected].name = name;
      write(regions);
      renamed?.(before, name);
    };
    const box = element("input", { type: "text", size: 14, maxlength: 60, value: region.name, oninput: rename });
    return element("label", { class: "control" }, "Name", box);
  }

  #showControls(problem = "") {
    const { noun, read, extras } = this.options;
    const regions = read();
    const region = regions[this.#selected];
    const say = (/** @type {string} */ hint) =>
      element("span", { class: problem ? "problem" : "muted", role: "status" }, problem || hint);
    const removeCorner = () => {
      region.corners.splice(this.#corner, 1);
      this.#corner = -1;
      this.#save(regions);
    };
    if (this.#draft.length) {
      const finish = button("Finish", () => this.#close(), { disabled: this.#draft.length < 3 });
      fill(
        this.controls,
        finish,
        button("Back", () => this.#undoCorner()),
        button("Cancel", () => this.reset()),
        say("Click the first corner to close it."),
      );
    } else if (region) {
      fill(
        this.controls,
        Boolean(region.name) && this.#nameBox(region),
        extras?.(region),
        button(`Delete the ${noun}`, () => this.#delete()),
        this.#corner >= 0 && region.corners.length > 3 && button("Remove the corner", removeCorner),
        say("Drag a corner, or a side to add one."),
      );
    } else {
      const listed = regions.map(({ name }, n) => /** @type {[number, string]} */ ([n, name || `The ${noun}`]));
      const select = (/** @type {number} */ index) => {
        this.#selected = index;
        this.#showControls();
      };
      fill(
        this.controls,
        listed.length > 0 && choice("Edit", [[-1, "–"], ...listed], -1, select),
        extras?.(undefined),
        say("Click each corner in turn."),
      );
    }
    this.redraw();
  }
}
