// @ts-check
// A viewer's frame: tools and layers above the stage, and its own controls and the key below.
/** @import {Host} from "../types.js" */
/** @import {Child} from "../dom.js" */
/** @import {Stage, Tool} from "./stage.js" */
import { button, element, fill } from "../dom.js";
import { ZOOM_STEP } from "./stage.js";

/**
 * @param {HTMLElement} root
 * @param {Pick<Host, "edits" | "sourceChoice">} host
 * @param {{stage: Stage, tools: Tool[], layers: Child[], below?: Child[], legend: HTMLElement}} parts
 * @returns {() => void} takes it down
 */
export function setUpWorkbench(root, { edits, sourceChoice }, { stage, tools, layers, below = [], legend }) {
  const foot = element("div", { class: "viewer-foot", tabindex: 0, role: "group", "aria-label": "Key and tool" });
  const choices = [null, ...tools];
  const buttons = choices.map((tool) => button(tool?.title ?? "Select", () => take(tool)));

  function take(/** @type {Tool | null} */ tool) {
    stage.toolInUse?.reset?.();
    stage.toolInUse = tool;
    tool?.reset?.();
    for (const [n, one] of buttons.entries()) one.ariaPressed = String(choices[n] === tool);
    stage.element.classList.toggle("drawing", Boolean(tool?.tap));
    fill(foot, tool?.controls ?? legend);
    stage.redraw();
  }

  const zoom = element(
    "div",
    { class: "segments", role: "group", "aria-label": "Zoom" },
    button("−", () => stage.zoomBy(1 / ZOOM_STEP), { "aria-label": "Zoom out" }),
    button("+", () => stage.zoomBy(ZOOM_STEP), { "aria-label": "Zoom in" }),
    button("Fit", () => stage.fit()),
    button("Full screen", toggleFullScreen),
  );
  const bar = element(
    "div",
    { class: "toolbar viewer-bar" },
    sourceChoice,
    element("div", { class: "segments", role: "group", "aria-label": "Tools" }, buttons),
    element(
      "details",
      { class: "menu" },
      element("summary", { class: "button quiet" }, "Layers"),
      element("div", { class: "layers" }, layers),
    ),
    zoom,
  );
  fill(root, bar, stage.element, below, foot);
  stage.tools = tools;
  take(null);

  const ended = new AbortController();
  edits.addEventListener("change", stage.redraw, ended);
  edits.addEventListener("discard", () => take(null), ended);
  stage.element.addEventListener("keydown", ({ key }) => key === "Escape" && take(null));
  return () => {
    ended.abort();
    stage.destroy();
  };
}

/** The whole page goes full screen under the viewer, so that its messages and dialogs still show. */
function toggleFullScreen() {
  const page = document.documentElement;
  const isOn = page.classList.toggle("viewer-alone");
  page.onfullscreenchange = () => page.classList.toggle("viewer-alone", Boolean(document.fullscreenElement));
  if (isOn)
    page.requestFullscreen?.().catch(() => {}); // where it is refused, the viewer still fills the window
  else if (document.fullscreenElement) document.exitFullscreen();
}
