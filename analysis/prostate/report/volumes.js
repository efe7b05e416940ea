// @ts-check
// An examination's layers on the viewer's grid, cut in any of three planes. Places name a voxel's centre.
/** @import {Box, Point} from "../../report/types.js" */
/** @import {ViewerSettings} from "./viewer.js" */
import { element } from "../../report/dom.js";
import { clamp, towards } from "../../report/tools/geometry.js";

const OUTLINE_CORNERS = 20;

/**
 * @typedef {{x: number, y: number, frame: number}} Voxel
 * @typedef {"Axial" | "Coronal" | "Sagittal"} Plane
 * @typedef {{values: Uint8Array, width: number, height: number, box: Box}} Section
 */

export class Volumes {
  /**
   * @param {Uint8Array} bytes each sequence, then the zones, then the lesions' ranks
   * @param {ViewerSettings} settings
   */
  constructor(bytes, { shape, affine, sequences }) {
    this.bytes = bytes;
    this.shape = shape;
    this.affine = affine;
    this.zonesLayer = sequences.length;
    this.ranksLayer = sequences.length + 1;
    this.pixelMm = this.#spacing(2);
    this.sliceInPixels = this.#spacing(0) / this.pixelMm;
  }

  /** @type {(layer: number, voxel: Voxel) => number} */
  valueAt = (layer, { x, y, frame }) => {
    const [depth, rows, columns] = this.shape;
    return this.bytes[((layer * depth + frame) * rows + y) * columns + x];
  };

  /**
   * In the axial pixel's size, with the head at the top of the upright planes.
   * @type {(plane: Plane) => Box}
   */
  boxOf = (plane) => {
    const [depth, rows, columns] = this.shape;
    if (plane === "Axial") return [-0.5, -0.5, columns, rows];
    return [-0.5, 0, plane === "Coronal" ? columns : rows, depth * this.sliceInPixels];
  };

  /** @type {(plane: Plane, point: Point, through: Voxel) => Voxel} */
  voxelAt = (plane, [across, down], through) => {
    const [depth, rows, columns] = this.shape;
    const whole = (/** @type {number} */ value, /** @type {number} */ count) => clamp(Math.round(value), 0, count - 1);
    if (plane === "Axial") return { x: whole(across, columns), y: whole(down, rows), frame: through.frame };
    const frame = whole(depth - 0.5 - down / this.sliceInPixels, depth);
    return plane === "Coronal"
      ? { ...through, x: whole(across, columns), frame }
      : { ...through, y: whole(across, rows), frame };
  };

  /** @type {(plane: Plane, voxel: Voxel) => Point} */
  pointOf = (plane, { x, y, frame }) =>
    plane === "Axial" ? [x, y] : [plane === "Coronal" ? x : y, (this.shape[0] - 0.5 - frame) * this.sliceInPixels];

  /** @type {(layer: number, plane: Plane, through: Voxel) => Section} */
  section = (layer, plane, through) => {
    const [depth, rows, columns] = this.shape;
    const box = this.boxOf(plane);
    if (plane === "Axial") {
      const start = (layer * depth + through.frame) * rows * columns;
      return { values: this.bytes.subarray(start, start + rows * columns), width: columns, height: rows, box };
    }
    const [width, axis] = plane === "Coronal" ? [columns, "x"] : [rows, "y"];
    const values = new Uint8Array(width * depth).map((_, at) =>
      this.valueAt(layer, { ...through, [axis]: at % width, frame: depth - 1 - Math.floor(at / width) }),
    );
    return { values, width, height: depth, box };
  };

  /** DICOM's patient coordinates, in mm. */
  toPatient(/** @type {Voxel} */ { x, y, frame }) {
    return this.affine.map(
      ([perFrame, perRow, perColumn, origin]) => perFrame * frame + perRow * y + perColumn * x + origin,
    );
  }

  /**
   * The grid's axes are at right angles, so each is found by projection.
   * @returns {Voxel}
   */
  fromPatient(/** @type {number[]} */ position) {
    const [frame, y, x] = [0, 1, 2].map(
      (axis) =>
        this.affine.reduce((sum, row, n) => sum + row[axis] * (position[n] - row[3]), 0) / this.#spacing(axis) ** 2,
    );
    return { x, y, frame: Math.round(frame) };
  }

  /**
   * The place on a slice that has this left and posterior coordinate.
   * @type {(position: Point, frame: number) => Point}
   */
  onSlice = ([left, posterior], frame) => {
    const [[a, b], [c, d]] = this.affine.map((row) => [row[2], row[1]]);
    const [dx, dy] = [left, posterior].map((value, n) => value - this.affine[n][0] * frame - this.affine[n][3]);
    return [(d * dx - b * dy) / (a * d - b * c), (a * dy - c * dx) / (a * d - b * c)];
  };

  /**
   * The gland's edge on a slice, along rays from its middle. Empty where the slice has none of it.
   * @returns {Point[]}
   */
  glandOutline(/** @type {number} */ frame) {
    const { values, width } = this.section(this.zonesLayer, "Axial", { x: 0, y: 0, frame });
    const inside = [...values.keys()].filter((at) => values[at]);
    const mean = (/** @type {(at: number) => number} */ part) =>
      inside.reduce((sum, at) => sum + part(at), 0) / inside.length;
    /** @type {Point} */
    const middle = [mean((at) => at % width), mean((at) => Math.floor(at / width))];
    return Array.from({ length: inside.length && OUTLINE_CORNERS }, (_, n) => {
      const angle = (2 * Math.PI * n) / OUTLINE_CORNERS;
      let reach = 1;
      for (let step = 1; step < width; step++) {
        const [x, y] = towards(middle, angle, step).map(Math.round);
        if (x >= 0 && x < width && values[y * width + x]) reach = step;
      }
      return towards(middle, angle, reach + 0.5);
    });
  }

  #spacing(/** @type {number} */ axis) {
    return Math.hypot(...this.affine.map((row) => row[axis]));
  }
}

/**
 * `black` and `white` are bytes of the section.
 * @type {(section: Section, black: number, white: number) => HTMLCanvasElement}
 */
export function inGrey({ values, width, height }, black, white) {
  const image = new ImageData(width, height);
  const { data } = image;
  for (let at = 0; at < values.length; at++) {
    data[4 * at] = data[4 * at + 1] = data[4 * at + 2] = (255 * (values[at] - black)) / (white - black);
    data[4 * at + 3] = 255;
  }
  const canvas = element("canvas", { width, height });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}

/** @type {(section: Section, wanted: number) => Path2D} */
export function edgesOf({ values, width, height, box }, wanted) {
  const path = new Path2D();
  /** @type {(x: number, y: number) => boolean} */
  const isInside = (x, y) => x >= 0 && x < width && values[y * width + x] === wanted;
  /** @type {(x: number, y: number, right: number, down: number) => void} */
  const side = (x, y, right, down) => {
    path.moveTo(box[0] + x, box[1] + (y * box[3]) / height);
    path.lineTo(box[0] + x + right, box[1] + ((y + down) * box[3]) / height);
  };
  for (let y = 0; y <= height; y++) {
    for (let x = 0; x <= width; x++) {
      if (isInside(x, y) !== isInside(x - 1, y)) side(x, y, 0, 1);
      if (isInside(x, y) !== isInside(x, y - 1)) side(x, y, 1, 0);
    }
  }
  return path;
}
