// @ts-check
// What part of a source is in view, and drawing on it. Places are the source's; widths and radii are the screen's.
/** @import {Box, Point} from "../types.js" */
import { clamp } from "./geometry.js";

const FURTHEST_ZOOM = 0.5; // so that a region can reach past the picture

export class Camera {
  zoom = 1; // 1 fits the box

  /**
   * @param {Box} box
   * @param {number} closest the least of the source that may fill a pane
   */
  constructor(box, closest = Math.max(box[2], box[3]) / 24) {
    this.box = box;
    this.closestZoom = Math.max(1, Math.max(box[2], box[3]) / closest);
    /** @type {Point} */
    this.centre = [0, 0];
    this.fit();
  }

  fit() {
    this.zoom = 1;
    this.moveTo([this.box[0] + this.box[2] / 2, this.box[1] + this.box[3] / 2]);
  }

  moveTo(/** @type {Point} */ [x, y]) {
    const [left, top, width, height] = this.box;
    this.centre = [clamp(x, left, left + width), clamp(y, top, top + height)];
  }

  /** `around` stays where it is on the screen. */
  zoomBy(/** @type {number} */ factor, around = this.centre) {
    const zoom = clamp(this.zoom * factor, FURTHEST_ZOOM, this.closestZoom);
    const kept = this.zoom / zoom;
    this.zoom = zoom;
    this.moveTo([around[0] + (this.centre[0] - around[0]) * kept, around[1] + (this.centre[1] - around[1]) * kept]);
  }

  /** Centre on a point, and come close enough that no more than `span` is in view. */
  show(/** @type {Point} */ point, span = Number.POSITIVE_INFINITY) {
    this.zoom = clamp(Math.max(this.box[2], this.box[3]) / span, this.zoom, this.closestZoom);
    if (this.zoom <= 1) return;
    // A point by the edge stays off the centre, so that the picture fills the pane.
    const [left, top, width, height] = this.box;
    const [across, down] = [width, height].map((side) => Math.min(side, Math.min(width, height) / this.zoom) / 2);
    this.centre = [
      clamp(point[0], left + across, left + width - across),
      clamp(point[1], top + down, top + height - down),
    ];
  }
}

/** @typedef {{colour: string, width?: number, dashes?: number[], halo?: string, fill?: string}} Stroke */

export class Pen {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Camera} camera
   */
  constructor(canvas, camera) {
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.camera = camera;
    this.width = canvas.clientWidth;
    this.height = canvas.clientHeight;
    /** Screen pixels for one of the source's. */
    this.scale = camera.zoom * Math.min(this.width / camera.box[2], this.height / camera.box[3]);
  }

  /** Makes the canvas blank, with the screen's pixels as its unit. */
  clear() {
    const { canvas } = this.context;
    const [width, height] = [this.width, this.height].map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    this.context.reset();
    this.context.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(this.context, { lineJoin: "round", font: "600 12px Inter, system-ui, sans-serif" });
  }

  /** @type {(point: Point) => Point} */
  toScreen = ([x, y]) => [
    (x - this.camera.centre[0]) * this.scale + this.width / 2,
    (y - this.camera.centre[1]) * this.scale + this.height / 2,
  ];

  /** @type {(point: Point) => Point} */
  toSource = ([x, y]) => [
    (x - this.width / 2) / this.scale + this.camera.centre[0],
    (y - this.height / 2) / this.scale + this.camera.centre[1],
  ];

  /** @returns {Box} */
  get inView() {
    return [...this.toSource([0, 0]), this.width / this.scale, this.height / this.scale];
  }

  /** Runs `draw` with the source's pixels as the context's unit, and `origin` as its 0, 0. */
  inSource(/** @type {(context: CanvasRenderingContext2D) => void} */ draw, origin = /** @type {Point} */ ([0, 0])) {
    this.context.save();
    this.context.transform(this.scale, 0, 0, this.scale, ...this.toScreen(origin));
    draw(this.context);
    this.context.restore();
  }

  /** @type {(picture: CanvasImageSource, box: Box) => void} */
  picture = (picture, box) => this.inSource((context) => context.drawImage(picture, ...box));

  /** @type {(path: Path2D, stroke: Stroke, origin?: Point) => void} */
  path = (path, stroke, origin) => this.inSource(() => this.#stroke(path, stroke, 1 / this.scale), origin);

  /**
   * A missing place breaks the line.
   * @type {(places: (Point | null)[], stroke: Stroke) => void}
   */
  line = (places, stroke) => {
    const path = new Path2D();
    for (const [n, place] of places.entries()) {
      if (place) path[places[n - 1] ? "lineTo" : "moveTo"](...this.toScreen(place));
    }
    this.#stroke(path, stroke);
  };

  /** @type {(corners: Point[], stroke: Stroke) => void} */
  polygon = (corners, stroke) => this.line([...corners, corners[0]], stroke);

  /** @type {(centre: Point, radius: number, stroke: Stroke) => void} */
  ring = (centre, radius, stroke) => {
    const path = new Path2D();
    path.arc(...this.toScreen(centre), radius, 0, 2 * Math.PI);
    this.#stroke(path, stroke);
  };

  /** @type {(text: string, place: Point, offset?: Point) => void} */
  label = (text, place, [right, down] = [7, 14]) => {
    const [x, y] = this.toScreen(place);
    this.write(text, [x + right, y + down]);
  };

  /** @type {(text: string, onScreen: Point) => void} */
  write = (text, onScreen) => {
    this.context.setLineDash([]);
    Object.assign(this.context, { strokeStyle: "#000", lineWidth: 3, fillStyle: "#fff" });
    this.context.strokeText(text, ...onScreen);
    this.context.fillText(text, ...onScreen);
  };

  /**
   * @param {Path2D} path
   * @param {Stroke} stroke
   */
  #stroke(path, { colour, width = 1.5, dashes = [], halo, fill }, pixel = 1) {
    const { context } = this;
    if (fill) Object.assign(context, { fillStyle: fill }).fill(path);
    context.setLineDash(dashes.map((length) => length * pixel));
    if (halo) Object.assign(context, { strokeStyle: halo, lineWidth: (width + 2.5) * pixel }).stroke(path);
    Object.assign(context, { strokeStyle: colour, lineWidth: width * pixel }).stroke(path);
  }
}
