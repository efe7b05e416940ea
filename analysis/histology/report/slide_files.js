// @ts-check
// A slide's tiles and nuclei, of which only those in view are fetched. `viewer.py` describes the files.
/** @import {Box, Host} from "../../report/types.js" */
/** @import {Pen} from "../../report/tools/pen.js" */
/** @import {ViewerSettings} from "./viewer.js" */
import { clamp } from "../../report/tools/geometry.js";

const HEADER_BYTES = 16;
const MAX_TILES_KEPT = 200;
const MAX_CHUNKS_KEPT = 600;
const RETRY_MS = 3000;

/**
 * @typedef {{left: number, top: number, records?: DataView}} Chunk
 * @typedef {{key: string, x: number, y: number, records: DataView, at: number}} Nucleus
 * @typedef {(part: NonNullable<Parameters<Host["load"]>[1]>) => Promise<Response>} LoadPart
 * @typedef {(error?: unknown) => void} Settled called after each load
 */

export function readIndex(
  /** @type {ArrayBuffer} */ bytes,
  /** @type {ViewerSettings} */ { pyramid, chunks, density, colourings },
) {
  let tileCount = 0;
  const levels = pyramid.sizes.map((size) => {
    const [across, down] = size.map((side) => Math.ceil(side / pyramid.tilePx));
    tileCount += across * down;
    return { first: tileCount - across * down, across, down };
  });
  const tiles = new Float64Array(bytes, 0, 2 * tileCount);
  const chunkStarts = new Uint32Array(bytes, tiles.byteLength, chunks.grid[0] * chunks.grid[1] + 1);
  const cells = density.grid[0] * density.grid[1];
  const all = new Uint16Array(bytes, tiles.byteLength + chunkStarts.byteLength);
  let taken = 0;
  const counts = colourings.map(({ classes }) => classes.map(() => all.subarray(cells * taken, cells * ++taken)));
  return { levels, tiles, chunkStarts, counts };
}

/**
 * The columns and rows of a grid that a box touches.
 * @type {(box: Box, side: number, across: number, down: number) => [number[], number[]]}
 */
function cellsIn([left, top, width, height], side, across, down) {
  /** @type {(start: number, length: number, count: number) => number[]} */
  const span = (start, length, count) => {
    const [first, last] = [
      Math.max(Math.floor(start / side), 0),
      Math.min(Math.floor((start + length) / side), count - 1),
    ];
    return Array.from({ length: last - first + 1 }, (_, n) => first + n);
  };
  return [span(left, width, across), span(top, height, down)];
}

/**
 * A map's order is made that of last use.
 * @template Kept
 * @param {Map<number, Kept>} kept
 * @param {number} number
 */
function used(kept, number) {
  const one = kept.get(number);
  if (one && kept.delete(number)) kept.set(number, one);
  return one;
}

export class Tiles {
  /** @type {Map<number, ImageBitmap>} */
  #kept = new Map();
  /** @type {Map<number, AbortController>} */
  #loading = new Map();
  #retryAt = 0;

  /**
   * @param {ViewerSettings["pyramid"]} pyramid
   * @param {ReturnType<typeof readIndex>} index
   * @param {LoadPart} load
   * @param {Settled} settled
   */
  constructor(pyramid, index, load, settled) {
    this.pyramid = pyramid;
    this.index = index;
    this.load = load;
    this.settled = settled;
  }

  /** Coarser tiles stand in for those that are on their way. */
  paint(/** @type {Pen} */ pen) {
    const { levels, tiles } = this.index;
    const sharpest = clamp(
      Math.floor(-Math.log2(pen.scale * devicePixelRatio * this.pyramid.scale) + 0.25),
      0,
      levels.length - 1,
    );
    const wanted = new Set();
    for (let level = levels.length - 1; level >= sharpest; level--) {
      const { first, across, down } = levels[level];
      const pixel = this.pyramid.scale * 2 ** level;
      const side = pixel * this.pyramid.tilePx;
      const [columns, rows] = cellsIn(pen.inView, side, across, down);
      for (const [row, column] of rows.flatMap((row) => columns.map((column) => [row, column]))) {
        const number = first + row * across + column;
        const tile = used(this.#kept, number);
        if (tiles[2 * number + 1] && (level === sharpest || level === levels.length - 1)) wanted.add(number);
        if (!tile) continue;
        // On whole pixels of the screen, so that no seam shows.
        const [left, top] = pen.toScreen([column * side, row * side]).map(Math.round);
        const [right, bottom] = pen
          .toScreen([column * side + tile.width * pixel, row * side + tile.height * pixel])
          .map(Math.round);
        pen.context.drawImage(tile, left, top, right - left, bottom - top);
      }
    }
    this.#keepOnly(wanted);
  }

  #keepOnly(/** @type {Set<number>} */ wanted) {
    for (const [number, download] of this.#loading) if (!wanted.has(number)) download.abort();
    for (const number of wanted) {
      if (!this.#kept.has(number) && !this.#loading.has(number) && Date.now() > this.#retryAt) this.#fetch(number);
    }
    for (const [number, tile] of this.#kept) {
      if (this.#kept.size <= Math.max(MAX_TILES_KEPT, 2 * wanted.size)) break;
      this.#kept.delete(number);
      tile.close();
    }
  }

  async #fetch(/** @type {number} */ number) {
    const download = new AbortController();
    const [start, length] = this.index.tiles.subarray(2 * number, 2 * number + 2);
    this.#loading.set(number, download);
    let failure;
    try {
      const response = await this.load({ start, length, signal: download.signal });
      this.#kept.set(number, await createImageBitmap(await response.blob()));
    } catch (error) {
      if (!download.signal.aborted) [failure, this.#retryAt] = [error, Date.now() + RETRY_MS];
    }
    this.#loading.delete(number);
    this.settled(failure);
  }
}

/** Nuclei by square chunk. The chunks of one row lie together in the file, so a run of them is one request. */
export class Nuclei {
  /** @type {Map<number, Chunk>} */
  #kept = new Map();
  #retryAt = 0;

  /**
   * @param {ViewerSettings} settings
   * @param {Uint32Array} starts each chunk's first record
   * @param {LoadPart} load
   * @param {Settled} settled
   */
  constructor(settings, starts, load, settled) {
    this.settings = settings;
    this.starts = starts;
    this.load = load;
    this.settled = settled;
    this.recordBytes = HEADER_BYTES + 2 * settings.vertices;
  }

  /** The loaded chunks of a box. The others are sent for. */
  within(/** @type {Box} */ [left, top, width, height]) {
    const { px, grid } = this.settings.chunks;
    const margin = px / 8; // outlines reach out of their chunk
    const [columns, rows] = cellsIn(
      [left - margin, top - margin, width + 2 * margin, height + 2 * margin],
      px,
      ...grid,
    );
    const found = [];
    for (const row of rows) {
      const filled = columns
        .map((column) => row * grid[0] + column)
        .filter((number) => this.starts[number] < this.starts[number + 1]);
      const missing = filled.filter((number) => !this.#kept.has(number));
      found.push(...filled.flatMap((number) => used(this.#kept, number) ?? []));
      if (missing.length && Date.now() > this.#retryAt) this.#fetch(missing);
    }
    for (const number of this.#kept.keys()) {
      if (this.#kept.size <= Math.max(MAX_CHUNKS_KEPT, rows.length * columns.length)) break;
      this.#kept.delete(number);
    }
    return found.filter(({ records }) => records);
  }

  /** @returns {Generator<Nucleus>} */
  *of(/** @type {Chunk} */ { records }) {
    for (let at = 0; records && at < records.byteLength; at += this.recordBytes) {
      const key = this.settings.keyPrefix + records.getUint32(at + 8, true);
      yield { key, x: records.getFloat32(at, true), y: records.getFloat32(at + 4, true), records, at };
    }
  }

  /** @type {(nucleus: Nucleus, colouring: number) => number} */
  classOf = ({ records, at }, colouring) => records.getUint8(at + 12 + colouring);

  /** @type {(path: Path2D, nucleus: Nucleus) => Path2D} */
  trace = (path, { x, y, records, at }) => {
    const [unit, { vertices }] = [records.getUint8(at + 15) / 16, this.settings];
    // The first vertex comes again at the end, since closePath grows slow in a long path.
    for (let vertex = 0; vertex <= vertices; vertex++) {
      const place = at + HEADER_BYTES + 2 * (vertex % vertices);
      path[vertex ? "lineTo" : "moveTo"](x + unit * records.getInt8(place), y + unit * records.getInt8(place + 1));
    }
    return path;
  };

  async #fetch(/** @type {number[]} */ numbers) {
    const { px, grid } = this.settings.chunks;
    const offset = (/** @type {number} */ number) => (this.starts[number] - this.starts[numbers[0]]) * this.recordBytes;
    /** @type {Chunk[]} */
    const chunks = numbers.map((number) => ({ left: (number % grid[0]) * px, top: Math.floor(number / grid[0]) * px }));
    for (const [n, number] of numbers.entries()) this.#kept.set(number, chunks[n]);
    try {
      const part = {
        start: this.starts[numbers[0]] * this.recordBytes,
        length: offset(numbers[numbers.length - 1] + 1),
      };
      const bytes = await (await this.load(part)).arrayBuffer();
      for (const [n, number] of numbers.entries())
        chunks[n].records = new DataView(bytes, offset(number), offset(number + 1) - offset(number));
      this.settled();
    } catch (error) {
      for (const number of numbers) this.#kept.delete(number);
      this.#retryAt = Date.now() + RETRY_MS;
      this.settled(error);
    }
  }
}
