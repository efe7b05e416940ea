// @ts-check
// Mouse, pen and touch on one element, as taps, drags and pinches. Places are on the screen, from its corner.
/** @import {Point} from "../types.js" */
import { between, distance } from "./geometry.js";

const TAP_REACH_PX = { mouse: 4, touch: 10 }; // a press that strays further is a drag

/**
 * @typedef {(at: Point, isLast: boolean) => void} Drag
 * @typedef {object} Gestures
 * @property {(at: Point, event: PointerEvent) => void} tap
 * @property {(at: Point) => void} hover
 * @property {(at: Point) => Drag | null | undefined} grab takes a drag that would otherwise pan
 * @property {(from: Point, to: Point, factor: number) => void} move pans, and zooms about `to`
 */

/** @type {(target: HTMLElement, event: MouseEvent) => Point} */
export function placeOf(target, { clientX, clientY }) {
  const { left, top } = target.getBoundingClientRect();
  return [clientX - left, clientY - top];
}

/** @type {(target: HTMLElement, gestures: Gestures) => void} */
export function listenForGestures(target, { tap, hover, grab, move }) {
  /** @type {Map<number, Point>} */
  const pressed = new Map();
  let isTap = false;
  /** @type {Drag | null | undefined} */
  let drag = null;

  target.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    pressed.set(event.pointerId, placeOf(target, event));
    isTap = pressed.size === 1;
    target.setPointerCapture(event.pointerId);
  });
  target.addEventListener("pointermove", (event) => {
    const [from, to] = [pressed.get(event.pointerId), placeOf(target, event)];
    if (!from) return hover(to);
    if (isTap && distance(from, to) < TAP_REACH_PX[event.pointerType === "mouse" ? "mouse" : "touch"]) return;
    if (isTap) [isTap, drag] = [false, grab(from)];
    const other = [...pressed].find(([id]) => id !== event.pointerId)?.[1];
    pressed.set(event.pointerId, to);
    if (drag) drag(to, false);
    else if (!other) move(from, to, 1);
    else move(between(from, other, 0.5), between(to, other, 0.5), distance(to, other) / (distance(from, other) || 1));
  });
  const release = (/** @type {PointerEvent} */ event) => {
    const at = pressed.get(event.pointerId);
    if (!at) return;
    pressed.delete(event.pointerId);
    if (isTap && event.type === "pointerup") tap(at, event);
    drag?.(at, true);
    [isTap, drag] = [false, null];
  };
  target.addEventListener("pointerup", release);
  target.addEventListener("pointercancel", release);
}
