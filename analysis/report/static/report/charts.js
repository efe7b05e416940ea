// @ts-check
// Draws each chart when it nears the screen, since a report may hold a dozen, in the colours of the theme.
import { element } from "./dom.js";

/**
 * As much of Plotly as is used here.
 * @typedef {{customdata?: string[] | null, marker?: {color?: unknown}, error_y?: object, selectedpoints?: number[] | null}} Trace
 * @typedef {{xaxis: object, yaxis: object, font: object, shapes: {line: object}[]}} Layout
 * @typedef {HTMLElement & {data: Trace[], on(event: string, listener: (click: {points: {customdata?: string}[]}) => void): void}} Chart
 * @typedef {{react(chart: Element, data: Trace[], layout: object, config: object): Promise<Chart>}} Plotly
 */

const CONFIG = {
  responsive: true,
  displaylogo: false,
  showSendToCloud: false,
  modeBarButtonsToRemove: ["select2d", "lasso2d"],
};
const PRINTED_INK = "#17232e"; // as `analysis/report/charts.py` draws it

/** @type {Promise<unknown> | undefined} */
let loading;
/** @type {Set<string>} */
let marked = new Set();

/** A report names the library in a meta element, so that it loads only when a chart is looked at. */
async function plotly() {
  const src = document.querySelector("meta[name=plotly]")?.getAttribute("content");
  loading ??= src
    ? new Promise((onload, onerror) => document.head.append(element("script", { src, onload, onerror })))
    : undefined;
  await loading;
  return /** @type {Plotly} */ (Reflect.get(window, "Plotly"));
}

/** @type {(root: ParentNode, onPick?: (key: string) => void) => void} */
export function drawCharts(root, onPick = () => {}) {
  const observer = new IntersectionObserver(
    async (entries) => {
      const near = entries.filter(({ isIntersecting }) => isIntersecting).map(({ target }) => target);
      for (const target of near) observer.unobserve(target);
      for (const target of near) {
        (await draw(target)).on("plotly_click", ({ points: [point] }) => point.customdata && onPick(point.customdata));
      }
    },
    { rootMargin: "600px", .../** @type {object} */ ({ scrollMargin: "600px" }) },
  );
  for (const chart of root.querySelectorAll("[data-chart]")) observer.observe(chart);
}

/** Marks these findings' points, in the charts that are in view and in those that are drawn later. */
export function markInCharts(/** @type {Set<string>} */ keys) {
  marked = keys;
  for (const chart of drawnCharts())
    if (chart.offsetParent && chart.data.some((trace) => trace.customdata)) draw(chart);
}

const drawnCharts = () => /** @type {NodeListOf<Chart>} */ (document.querySelectorAll(".js-plotly-plot"));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => drawnCharts().forEach(draw));

async function draw(/** @type {Element} */ chart) {
  /** @type {{data: Trace[], layout: Layout}} */
  const { data, layout } = JSON.parse(chart.querySelector("script")?.textContent ?? "");
  const [ink, muted, line] = ["--ink", "--muted", "--line"].map((name) =>
    getComputedStyle(chart).getPropertyValue(name),
  );
  const hasMark = data.some((trace) => trace.customdata?.some((key) => marked.has(key)));
  for (const trace of data) {
    if (trace.marker?.color === PRINTED_INK) trace.marker.color = ink;
    Object.assign(trace.error_y ?? {}, { color: ink });
    if (!hasMark || !trace.customdata) continue;
    trace.selectedpoints = trace.customdata.flatMap((key, n) => (marked.has(key) ? [n] : []));
    Object.assign(trace, { selected: { marker: { size: 15, opacity: 1 } }, unselected: { marker: { opacity: 0.3 } } });
  }
  for (const axis of [layout.xaxis, layout.yaxis]) Object.assign(axis, { gridcolor: line });
  for (const part of [layout.font, ...layout.shapes.map((shape) => shape.line)]) Object.assign(part, { color: muted });
  const clear = "rgba(0,0,0,0)";
  const themed = {
    ...layout,
    paper_bgcolor: clear,
    plot_bgcolor: clear,
    modebar: { bgcolor: clear, color: muted },
    uirevision: 1,
  };
  return (await plotly()).react(chart, data, themed, CONFIG);
}
