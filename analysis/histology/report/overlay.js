// @ts-check
// Nuclei over a slide: outlines close up, dots further out, and a density map from afar.
/** @import {Finding, Host, Point} from "../../report/types.js" */
/** @import {Pen} from "../../report/tools/pen.js" */
/** @import {Chunk, Nuclei, Nucleus} from "./slide_files.js" */
/** @import {ViewerSettings} from "./viewer.js" */
import { element } from "../../report/dom.js";
import { distance } from "../../report/tools/geometry.js";

export const TYPE = 0; // the first colouring, and the one that reviewers correct
const DOT_PICTURE_PX = 192;
const DOT_RADIUS_UM = 3.4;
const LARGEST_RADIUS_UM = 30;
const CLOSE_UM_PER_PX = 0.3;
const FULLEST_QUANTILE = 0.98;
const EXCLUDED = "#111";
/** @type {Point} */
const PIXEL_CENTRE = [0.5, 0.5];

const blankCanvas = (/** @type {number} */ width, /** @type {number} */ height) =>
  /** @type {CanvasRenderingContext2D} */ (element("canvas", { width, height }).getContext("2d"));

/** What it makes of a chunk is kept until the colours or the selection change. */
export class Overlay {
  colouring = TYPE;
  /** @type {Set<string>} */
  #selected = new Set();
  /** @type {WeakMap<Chunk, Map<string, Path2D>>} by colour */
  #outlines = new WeakMap();
  /** @type {WeakMap<Chunk, HTMLCanvasElement>} */
  #dots = new WeakMap();
  /** @type {WeakMap<Chunk, Path2D>} */
  #marks = new WeakMap();
  /** @type {{picture: HTMLCanvasElement, fullest: number} | null} */
  #densityMap = null;

  /**
   * @param {ViewerSettings} settings
   * @param {Host} host
   * @param {Nuclei} nuclei
   * @param {Uint16Array[][]} counts by colouring, class and cell of the density map
   * @param {Set<string | number>} hidden classes
   */
  constructor(settings, host, nuclei, counts, hidden) {
    this.settings = settings;
    this.host = host;
    this.nuclei = nuclei;
    this.counts = counts;
    this.hidden = hidden;
    this.dotRadius = DOT_RADIUS_UM / settings.umPerPx;
  }

  recolour() {
    [this.#outlines, this.#dots, this.#densityMap] = [new WeakMap(), new WeakMap(), null];
  }

  select(/** @type {Set<string>} */ keys) {
    [this.#selected, this.#marks] = [keys, new WeakMap()];
  }

  /** @type {(pen: Pen, chunk: Chunk) => void} */
  paintOutlines = (pen, chunk) => {
    const paths = this.#outlines.get(chunk) ?? new Map();
    for (const nucleus of this.#outlines.has(chunk) ? [] : this.nuclei.of(chunk)) {
      const colour = this.#colourOf(nucleus);
      if (colour) paths.set(colour, this.nuclei.trace(paths.get(colour) ?? new Path2D(), nucleus));
    }
    this.#outlines.set(chunk, paths);
    // Close up, a fill would hide the chromatin; further out, a thin line alone would not show.
    const isClose = this.settings.umPerPx / pen.scale < CLOSE_UM_PER_PX;
    for (const [colour, path] of paths) {
      const style = colour === EXCLUDED ? { dashes: [3, 3] } : { fill: isClose ? undefined : `${colour}66` };
      pen.path(path, { colour, width: isClose ? 2.2 : 1 / devicePixelRatio, ...style }, PIXEL_CENTRE);
    }
  };

  /** @type {(pen: Pen, chunk: Chunk) => void} */
  paintDots = (pen, chunk) => {
    const radius = this.dotRadius;
    const [left, top, side] = [chunk.left - radius, chunk.top - radius, this.settings.chunks.px + 2 * radius];
    let picture = this.#dots.get(chunk);
    if (!picture) {
      const context = blankCanvas(DOT_PICTURE_PX, DOT_PICTURE_PX);
      context.scale(DOT_PICTURE_PX / side, DOT_PICTURE_PX / side);
      for (const nucleus of this.nuclei.of(chunk)) {
        const colour = this.#colourOf(nucleus);
        if (!colour || colour === EXCLUDED) continue;
        context.fillStyle = colour;
        context.fillRect(nucleus.x - left - 0.8 * radius, nucleus.y - top - 0.8 * radius, 1.6 * radius, 1.6 * radius);
      }
      picture = context.canvas;
      this.#dots.set(chunk, picture);
    }
    pen.picture(picture, [left, top, side, side]);
  };

  /** Gives the density, in nuclei per mm², at which the colour is fullest. */
  paintDensity(/** @type {Pen} */ pen) {
    const { px, grid } = this.settings.density;
    this.#densityMap ??= this.#makeDensityMap();
    pen.picture(this.#densityMap.picture, [0, 0, grid[0] * px, grid[1] * px]);
    return this.#densityMap.fullest / ((px * this.settings.umPerPx) / 1000) ** 2;
  }

  /**
   * The added nuclei, and the selection.
   * @type {(pen: Pen, chunks: Chunk[]) => void}
   */
  paintMarks = (pen, chunks) => {
    for (const added of this.host.added()) {
      const [colour, radius] = [this.#colourOf(added), Math.max(this.dotRadius * pen.scale, 3)];
      const halo = this.#selected.has(added.key) ? "#fff" : EXCLUDED;
      if (colour)
        pen.ring([added.x + 0.5, added.y + 0.5], radius, { colour, halo, width: colour === EXCLUDED ? 0.1 : 2 });
    }
    for (const chunk of this.#selected.size ? chunks : []) {
      const path = this.#marks.get(chunk) ?? new Path2D();
      for (const nucleus of this.#marks.has(chunk) ? [] : this.nuclei.of(chunk)) {
        if (this.#selected.has(nucleus.key)) this.nuclei.trace(path, nucleus);
      }
      this.#marks.set(chunk, path);
      pen.path(path, { colour: "#fff", halo: EXCLUDED, width: 2.5 }, PIXEL_CENTRE);
    }
  };

  /**
   * The nucleus whose outline holds the point, or else the nearest within reach.
   * @type {(point: Point, reach: number) => string | undefined}
   */
  keyAt = (point, reach) => {
    const apart = (/** @type {Nucleus | Finding} */ { x, y }) => distance([x, y], point);
    const found = this.nuclei.within([...point, 0, 0]).flatMap((chunk) => [...this.nuclei.of(chunk)]);
    const near = [...this.host.added(), ...found]
      .filter(
        (nucleus) => apart(nucleus) < reach + LARGEST_RADIUS_UM / this.settings.umPerPx && this.#colourOf(nucleus),
      )
      .sort((a, b) => apart(a) - apart(b));
    const context = blankCanvas(1, 1);
    const holder = near.find((nucleus) =>
      "records" in nucleus
        ? context.isPointInPath(this.nuclei.trace(new Path2D(), nucleus), ...point)
        : apart(nucleus) < this.dotRadius,
    );
    return (holder ?? near.find((nucleus) => apart(nucleus) < reach))?.key;
  };

  /** Null for a nucleus that is hidden. */
  #colourOf(/** @type {Nucleus | Finding} */ nucleus) {
    const { host, colouring } = this;
    const label =
      colouring === TYPE && host.isCorrected(nucleus) ? host.labelOf({ key: nucleus.key, label: "" }) : null;
    const code = label
      ? host.labels.indexOf(label)
      : "records" in nucleus
        ? this.nuclei.classOf(nucleus, colouring)
        : -1;
    if (this.hidden.has(code)) return null;
    if (host.isExcluded(nucleus)) return EXCLUDED;
    return label?.colour ?? this.settings.colourings[colouring].classes[code]?.[1] ?? "#ffffff";
  }

  #makeDensityMap() {
    const [width, height] = this.settings.density.grid;
    const sums = new Float32Array(4 * width * height); // of red, green and blue, then the count
    for (const [code, [, colour]] of this.settings.colourings[this.colouring].classes.entries()) {
      if (this.hidden.has(code)) continue;
      const parts = [...[1, 3, 5].map((at) => Number.parseInt(colour.slice(at, at + 2), 16)), 1];
      this.counts[this.colouring][code].forEach((count, cell) => {
        for (let part = 0; count && part < 4; part++) sums[4 * cell + part] += count * parts[part];
      });
    }
    const totals = sums.filter((sum, at) => at % 4 === 3 && sum > 0).sort();
    const fullest = totals[Math.floor(FULLEST_QUANTILE * totals.length)] ?? 1;
    const pixels = new ImageData(width, height);
    for (let at = 0; at < sums.length; at += 4) {
      for (let part = 0; part < 3; part++) pixels.data[at + part] = sums[at + part] / sums[at + 3];
      pixels.data[at + 3] = 225 * Math.min(1, sums[at + 3] / fullest);
    }
    const context = blankCanvas(width, height);
    context.putImageData(pixels, 0, 0);
    return { picture: context.canvas, fullest };
  }
}
