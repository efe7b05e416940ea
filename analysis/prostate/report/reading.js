// @ts-check
// What a radiologist adds: points to score, PI-RADS categories, and the gland's outline. Each is a parameter.
/** @import {Finding, Point} from "../../report/types.js" */
/** @import {Edits} from "../../report/tools/edits.js" */
/** @import {ViewerSettings} from "./viewer.js" */
/** @import {Volumes} from "./volumes.js" */
import { button, choice } from "../../report/dom.js";
import { numbersIn, readRegions, writeCorners, writeNumber } from "../../report/tools/notation.js";
import { pointTool } from "../../report/tools/points.js";
import { RegionTool } from "../../report/tools/regions.js";

const SAME_LESION_MM = 5;
/** @type {[number, string][]} */
const CATEGORIES = [
  [0, "Not given"],
  [1, "1"],
  [2, "2"],
  [3, "3"],
  [4, "4"],
  [5, "5"],
];

const written = (/** @type {number[]} */ position) => position.map(writeNumber).join(",");

export class Reading {
  /**
   * @param {ViewerSettings} settings
   * @param {Volumes} volumes
   * @param {Edits} edits
   * @param {() => number} slice the one in view
   */
  constructor(settings, volumes, edits, slice) {
    this.settings = settings;
    this.volumes = volumes;
    this.edits = edits;
    this.slice = slice;
  }

  pointTool() {
    const { volumes, slice } = this;
    const isHere = (/** @type {number[]} */ position) => volumes.fromPatient(position).frame === slice();
    return pointTool({
      title: "Score a point",
      hint: "Click a place, to add it to the lesions.",
      read: () =>
        this.#points()
          .filter(isHere)
          .map((position) => volumes.pointOf("Axial", volumes.fromPatient(position))),
      write: (marks) => {
        const here = marks.map(([x, y]) => volumes.toPatient({ x, y, frame: slice() }));
        this.#setPoints([...this.#points().filter((position) => !isHere(position)), ...here]);
      },
    });
  }

  glandTool(/** @type {() => void} */ redraw) {
    const { volumes, edits, slice } = this;
    const slices = () =>
      new Map(readRegions(edits.text("gland_outline")).map(({ name, corners }) => [Number(name) - 1, corners]));
    /** @type {(corners: Point[] | null) => void} null leaves the slice to the model, and no corners clear it */
    const outline = (corners) => {
      const all = slices();
      const inPatient = corners?.map(
        ([x, y]) => /** @type {Point} */ (volumes.toPatient({ x, y, frame: slice() }).slice(0, 2)),
      );
      if (inPatient) all.set(slice(), inPatient);
      else all.delete(slice());
      edits.set(
        "gland_outline",
        [...all].map(([frame, own]) => `${frame + 1}: ${writeCorners(own) || "none"}`).join("; "),
      );
    };
    const start = (/** @type {() => Point[] | null} */ corners) => () => {
      outline(corners());
      tool.reset();
    };
    /** @type {RegionTool} */
    const tool = new RegionTool(
      {
        title: "Gland outline",
        noun: "outline",
        names: "none",
        read() {
          const corners = slices().get(slice()) ?? [];
          return corners.length
            ? [{ name: "", corners: corners.map((corner) => volumes.onSlice(corner, slice())) }]
            : [];
        },
        write: ([region]) => outline(region?.corners ?? null),
        extras: (selected) =>
          selected
            ? []
            : [
                button(
                  "Edit the one shown",
                  start(() => volumes.glandOutline(slice())),
                ),
                button(
                  "No gland here",
                  start(() => []),
                ),
              ],
      },
      redraw,
    );
    return tool;
  }

  controlsFor(/** @type {Finding} */ lesion) {
    const position = this.volumes.toPatient({ ...lesion, frame: lesion.frame ?? 0 });
    const isThis = (/** @type {number[]} */ other) =>
      Math.hypot(...position.map((value, axis) => value - other[axis])) < SAME_LESION_MM;
    const rate = (/** @type {number} */ category) => {
      const others = this.#categories().filter(([place]) => !isThis(place));
      const all = [
        ...others.map(([place, own]) => `${written(place)}: ${own}`),
        category && `${written(position)}: ${category}`,
      ];
      this.edits.set("pirads", all.filter(Boolean).join("; "));
    };
    const given = this.#categories().find(([place]) => isThis(place))?.[1] ?? 0;
    const score = () => this.#setPoints([...this.#points().filter((other) => !isThis(other)), position]);
    return [choice("Your PI-RADS", CATEGORIES, given, rate), ...(lesion.isAdded ? [button("Score it", score)] : [])];
  }

  /** Those that the run used may have come from a file. */
  #points() {
    const typed = this.edits
      .text("points")
      .split(";")
      .map(numbersIn)
      .filter((position) => position.length === 3);
    return this.edits.changed.has("points") ? typed : (this.settings.points ?? typed);
  }

  /** A new point can change the ranks, so categories that were given by rank are put by place. */
  #setPoints(/** @type {number[][]} */ positions) {
    const byPlace = this.#categories().map(([place, category]) => `${written(place)}: ${category}`);
    if (/(^|;)[^,;]*:/.test(this.edits.text("pirads"))) this.edits.set("pirads", byPlace.join("; "));
    this.edits.set("points", positions.map(written).join("; "));
  }

  /** @returns {[position: number[], category: number][]} */
  #categories() {
    return this.edits
      .text("pirads")
      .split(";")
      .flatMap((part) => {
        const [place, category] = part.split(":").map(numbersIn);
        const ranked = place.length === 1 && this.settings.lesions.find(({ lesion }) => lesion === place[0]);
        const position = ranked ? this.volumes.toPatient(ranked) : place;
        return category?.length && position.length === 3 ? [[position, category[0]]] : [];
      });
  }
}
