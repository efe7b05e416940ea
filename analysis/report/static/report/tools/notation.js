// @ts-check
// Polygons as the text of a parameter, which `analysis/core/polygons.py` reads.
/** @import {Point} from "../types.js" */

/** @typedef {{name: string, corners: Point[]}} Region */

const DIGITS = 6; // significant ones: a tenth of a pixel on a whole slide

export const numbersIn = (/** @type {string} */ text) => (text.match(/[-+]?(?:\d+\.?\d*|\.\d+)/g) ?? []).map(Number);

/** @type {(text: string) => Point[]} */
export function readCorners(text) {
  const numbers = numbersIn(text);
  return Array.from({ length: numbers.length >> 1 }, (_, n) => [numbers[2 * n], numbers[2 * n + 1]]);
}

export const writeNumber = (/** @type {number} */ value) =>
  String(Number(Number(value.toPrecision(DIGITS)).toFixed(2)));

export const writeCorners = (/** @type {Point[]} */ corners) =>
  corners.map((corner) => corner.map(writeNumber).join(",")).join(" ");

/**
 * One polygon without a name, or several with.
 * @type {(text: string) => Region[]}
 */
export function readRegions(text) {
  return (text.includes(":") ? text.split(";") : [text])
    .filter((part) => part.trim())
    .map((part) => {
      const colon = part.lastIndexOf(":");
      return { name: part.slice(0, Math.max(colon, 0)).trim(), corners: readCorners(part.slice(colon + 1)) };
    });
}

export const writeRegions = (/** @type {Region[]} */ regions) =>
  regions.map(({ name, corners }) => (name ? `${name}: ` : "") + writeCorners(corners)).join("; ");
