// @ts-check
/** @import {Box, Point} from "../types.js" */

/** @type {(a: Point, b: Point) => number} */
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

/** @type {(a: Point, b: Point, fraction: number) => Point} */
export const between = (a, b, fraction) => [a[0] + fraction * (b[0] - a[0]), a[1] + fraction * (b[1] - a[1])];

/** @type {(from: Point, angle: number, length: number) => Point} */
export const towards = ([x, y], angle, length) => [x + length * Math.cos(angle), y + length * Math.sin(angle)];

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** @type {(box: Box, point: Point) => boolean} */
export const holds = ([left, top, width, height], [x, y]) =>
  x >= left && y >= top && x < left + width && y < top + height;

/** @type {(corners: Point[]) => [Point, Point][]} */
export const sidesOf = (corners) => corners.map((corner, n) => [corner, corners[(n + 1) % corners.length]]);

/** @type {(point: Point, a: Point, b: Point) => Point} */
export function nearestOnSide(point, a, b) {
  const along = (point[0] - a[0]) * (b[0] - a[0]) + (point[1] - a[1]) * (b[1] - a[1]);
  return between(a, b, clamp(along / (distance(a, b) ** 2 || 1), 0, 1));
}

/** @type {(a: Point, b: Point, c: Point) => number} */
const turn = (a, b, c) => Math.sign((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]));

/** Whether no two sides cross, and the corners are not all in a line. */
export function isSimplePolygon(/** @type {Point[]} */ corners) {
  const sides = sidesOf(corners);
  const crosses = sides.some(([a, b], n) =>
    sides.slice(n + 2).some(([c, d]) => turn(a, b, c) * turn(a, b, d) < 0 && turn(c, d, a) * turn(c, d, b) < 0),
  );
  return !crosses && sides.some(([a, b]) => turn(corners[0], a, b) !== 0);
}

/** The largest of 1, 2, 5, 10, 20 and so on that is at most `limit`. */
export function roundLength(/** @type {number} */ limit) {
  const decade = 10 ** Math.floor(Math.log10(limit));
  return Number((decade * ([5, 2].find((step) => step * decade <= limit) ?? 1)).toPrecision(1));
}
