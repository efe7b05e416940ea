// @ts-check
// One or more panes that pan and zoom, under a scale bar. Every viewer paints on one.
/** @import {Box, Modifiers, Point} from "../types.js" */
/** @import {Camera} from "./pen.js" */
import { element, fill } from "../dom.js";
import { roundLength } from "./geometry.js";
import { listenForGestures, placeOf } from "./gestures.js";
import { Pen } from "./pen.js";

const KEY_PAN_PX = 40;
const LONGEST_BAR_PX = 130;
const WHEEL_PX_PER_DOUBLING = 300;
export const ZOOM_STEP = 1.5;

/**
 * @typedef {object} Pane
 * @property {string} name for screen readers, with its own keys
 * @property {string} [title] written in its corner
 * @property {Camera} [camera] one of its own. Tools that change parameters then pass it over
 * @property {HTMLElement | null} [beneath] such as a video, which is laid over the camera's box
 * @property {(pen: Pen) => void} paint
 * @property {(point: Point, modifiers: Modifiers, pen: Pen) => void} [tap]
 * @property {(point: Point) => void} [hover]
 * @property {(direction: number) => void} [wheel] in place of zooming, which then needs Ctrl
 * @property {Record<string, (modifiers: Modifiers) => void>} [keys]
 *
 * @typedef {object} Tool
 * @property {string} title
 * @property {HTMLElement} controls shown while it is in use
 * @property {boolean} [suitsEveryPane]
 * @property {(pen: Pen, isInUse: boolean) => void} [paint]
 * @property {(point: Point, pen: Pen) => void} [tap]
 * @property {(point: Point, pen: Pen) => ((to: Point, isLast: boolean) => void) | null} [grab]
 * @property {(key: string) => boolean} [press] whether it used the key
 * @property {() => void} [reset] when it is taken up or put down, or the edits are discarded
 *
 * @typedef {{unit: string, perPixel: number}} Scale
 */

export class Stage {
  /** @type {Tool[]} */
  tools = [];
  /** @type {Tool | null} */
  toolInUse = null;
  /** @type {(Pane & {canvas: HTMLCanvasElement, camera: Camera})[]} */
  #panes = [];
  #grid = element("div", { class: "panes" });
  #barText = element("span");
  #bar = element("div");
  #request = 0;
  #resizing = new ResizeObserver(() => this.#arrange());

  /**
   * @param {Camera} camera
   * @param {Scale} scale
   */
  constructor(camera, scale) {
    this.camera = camera;
    this.scale = scale;
    this.element = element(
      "div",
      { class: "stage" },
      this.#grid,
      element("div", { class: "scale-bar" }, this.#barText, this.#bar),
    );
    this.#resizing.observe(this.element);
  }

  setPanes(/** @type {Pane[]} */ panes) {
    this.#panes = panes.map((pane) => ({ camera: this.camera, ...pane, canvas: this.#canvasFor(pane) }));
    fill(
      this.#grid,
      this.#panes.map(({ beneath, canvas }) => element("div", { class: "pane" }, beneath, canvas)),
    );
    this.#arrange();
  }

  /** At the next frame, however often it is asked for. */
  redraw = () => {
    this.#request ||= requestAnimationFrame(this.draw);
  };

  draw = () => {
    cancelAnimationFrame(this.#request);
    this.#request = 0;
    for (const [index, { canvas, camera, beneath, paint, title }] of this.#panes.entries()) {
      const pen = new Pen(canvas, camera);
      if (!pen.scale) return; // its tab is hidden
      pen.clear();
      if (beneath) cover(beneath, pen, camera.box);
      paint(pen);
      pen.context.globalAlpha = 1;
      for (const tool of this.tools) if (this.#suits(tool, camera)) tool.paint?.(pen, tool === this.toolInUse);
      if (title) pen.write(title, [10, 20]);
      if (index === 0) this.#showScale(pen);
    }
  };

  zoomBy(/** @type {number} */ factor) {
    for (const camera of this.#cameras()) camera.zoomBy(factor);
    this.draw();
  }

  fit() {
    for (const camera of this.#cameras()) camera.fit();
    this.draw();
  }

  destroy() {
    this.#panes = [];
    this.#resizing.disconnect();
  }

  #cameras() {
    return new Set(this.#panes.map(({ camera }) => camera));
  }

  /** @type {(tool: Tool, camera: Camera) => boolean} */
  #suits = (tool, camera) => camera === this.camera || Boolean(tool.suitsEveryPane);

  /** Takes the number of columns that shows the panes largest. */
  #arrange() {
    const [, , width, height] = this.camera.box;
    const { clientWidth, clientHeight } = this.element;
    const count = this.#panes.length;
    const sizes = this.#panes.map((_, n) =>
      Math.min(clientWidth / (n + 1) / width, clientHeight / Math.ceil(count / (n + 1)) / height),
    );
    this.#grid.style.setProperty("--columns", String(sizes.indexOf(Math.max(...sizes)) + 1));
    this.draw();
  }

  #showScale(/** @type {Pen} */ pen) {
    const { unit, perPixel } = this.scale;
    const perScreenPixel = perPixel / pen.scale;
    const length = roundLength(Math.min(LONGEST_BAR_PX, pen.width / 4) * perScreenPixel);
    this.#barText.textContent = unit === "µm" && length >= 1000 ? `${length / 1000} mm` : `${length} ${unit}`;
    this.#bar.style.width = `${length / perScreenPixel}px`;
  }

  #canvasFor(/** @type {Pane} */ pane) {
    const camera = pane.camera ?? this.camera;
    const help = "Plus and minus zoom, and Enter acts on the middle.";
    const canvas = element("canvas", { tabindex: 0, role: "application", "aria-label": `${pane.name} ${help}` });
    const pen = () => new Pen(canvas, camera);
    const tool = () => (this.toolInUse && this.#suits(this.toolInUse, camera) ? this.toolInUse : null);

    /** @type {(point: Point, modifiers: Modifiers) => void} */
    const tap = (point, modifiers) => {
      const inUse = tool();
      if (inUse?.tap) inUse.tap(point, pen());
      else pane.tap?.(point, modifiers, pen());
      this.draw();
    };
    /** @type {(from: Point, to: Point, factor: number) => void} */
    const move = (from, to, factor) => {
      const { scale, toSource } = pen();
      const held = toSource(from);
      camera.moveTo([camera.centre[0] - (to[0] - from[0]) / scale, camera.centre[1] - (to[1] - from[1]) / scale]);
      camera.zoomBy(factor, held);
      this.redraw();
    };
    listenForGestures(canvas, {
      move,
      tap: (at, event) => tap(pen().toSource(at), event),
      hover: (at) => pane.hover?.(pen().toSource(at)),
      grab: (at) => {
        const drag = tool()?.grab?.(pen().toSource(at), pen());
        if (!drag) return null;
        return (to, isLast) => {
          drag(pen().toSource(to), isLast);
          this.redraw();
        };
      },
    });
    canvas.addEventListener(
      "wheel",
      (event) => {
        event.preventDefault();
        const at = placeOf(canvas, event);
        if (pane.wheel && !event.ctrlKey) pane.wheel(-Math.sign(event.deltaY));
        else move(at, at, 2 ** (-event.deltaY / WHEEL_PX_PER_DOUBLING));
      },
      { passive: false },
    );
    /** @type {Record<string, (modifiers: Modifiers) => void>} */
    const keys = {
      ArrowLeft: () => move([0, 0], [KEY_PAN_PX, 0], 1),
      ArrowRight: () => move([0, 0], [-KEY_PAN_PX, 0], 1),
      ArrowUp: () => move([0, 0], [0, KEY_PAN_PX], 1),
      ArrowDown: () => move([0, 0], [0, -KEY_PAN_PX], 1),
      "+": () => this.zoomBy(ZOOM_STEP),
      "=": () => this.zoomBy(ZOOM_STEP),
      "-": () => this.zoomBy(1 / ZOOM_STEP),
      Enter: (modifiers) => tap(camera.centre, modifiers),
      ...pane.keys,
    };
    canvas.addEventListener("keydown", (event) => {
      if (event.ctrlKey || event.metaKey) return; // the browser's own zoom
      if (tool()?.press?.(event.key)) this.draw();
      else if (event.key in keys) keys[event.key](event);
      else return;
      event.preventDefault();
      event.stopPropagation();
    });
    return canvas;
  }
}

/** @type {(beneath: HTMLElement, pen: Pen, box: Box) => void} */
function cover(beneath, pen, [left, top, width, height]) {
  const [x, y] = pen.toScreen([left, top]);
  const size = { width: `${width * pen.scale}px`, height: `${height * pen.scale}px` };
  Object.assign(beneath.style, { left: `${x}px`, top: `${y}px`, ...size });
}
