// @ts-check
// Marking points. They live in the text of a parameter.
/** @import {Point} from "../types.js" */
/** @import {Pen} from "./pen.js" */
/** @import {Tool} from "./stage.js" */
import { element } from "../dom.js";
import { distance } from "./geometry.js";

const REACH_PX = 14;

/**
 * A click adds a point, or takes away the one that it is near.
 * @param {{title: string, hint: string, read: () => Point[], write: (points: Point[]) => void}} options
 * @returns {Tool}
 */
export function pointTool({ title, hint, read, write }) {
  return {
    title,
    controls: element("span", { class: "muted" }, `${hint} Click a mark to take it away.`),
    paint(/** @type {Pen} */ pen) {
      for (const point of read()) pen.label("×", point, [-4, 4]);
      for (const point of read()) pen.ring(point, 8, { colour: "#fff", halo: "#111", width: 1 });
    },
    tap(point, pen) {
      const others = read().filter((other) => distance(point, other) * pen.scale > REACH_PX);
      write(others.length < read().length ? others : [...others, point]);
    },
  };
}
