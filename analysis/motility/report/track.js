// @ts-check
// One track, from the packed form that `viewer.py` writes.
/** @import {Point} from "../../report/types.js" */
import { between } from "../../report/tools/geometry.js";

/**
 * `steps` holds, for each point, the change in frame, and in x and y in tenths of a pixel.
 * @typedef {{key: string, label: string, name: string, anomalous?: boolean, steps: number[], segments?: [number, number][]}} PackedTrack
 */

/**
 * The last index whose value is at most `value`, or -1.
 * @type {(values: ArrayLike<number>, value: number) => number}
 */
function lastUpTo(values, value) {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] <= value) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

export class Track {
  constructor(/** @type {PackedTrack} */ { key, label, name, anomalous, steps, segments = [] }) {
    this.key = key;
    this.label = label;
    this.name = name;
    this.anomalous = anomalous;
    const summed = (/** @type {number} */ offset, unit = 1) => {
      const totals = new Float64Array(steps.length / 3);
      for (const n of totals.keys()) totals[n] = (totals[n - 1] ?? 0) + steps[3 * n + offset];
      return totals.map((total) => total / unit);
    };
    this.frames = summed(0);
    this.x = summed(1, 10);
    this.y = summed(2, 10);
    this.changes = segments.slice(1).map(([frame], n) => (frame + segments[n][0]) / 2);
    this.clusters = segments.map(([, cluster]) => cluster);
  }

  /** @returns {Point} */
  point(/** @type {number} */ index) {
    return [this.x[index], this.y[index]];
  }

  indexAt(/** @type {number} */ frame) {
    return lastUpTo(this.frames, frame);
  }

  lasts(/** @type {number} */ frame) {
    return this.frames[0] <= frame && frame <= this.frames[this.frames.length - 1];
  }

  placeAt(/** @type {number} */ frame) {
    const { frames } = this;
    const n = Math.max(this.indexAt(frame), 0);
    const next = Math.min(n + 1, frames.length - 1);
    const fraction = next > n ? Math.max(frame - frames[n], 0) / (frames[next] - frames[n]) : 0;
    return between(this.point(n), this.point(next), fraction);
  }

  clusterAt(/** @type {number} */ frame) {
    return this.clusters[lastUpTo(this.changes, frame) + 1];
  }
}
