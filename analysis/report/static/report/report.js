// @ts-check
// Brings a report page to life.
/** @import {Files} from "./viewer.js" */
import { drawCharts, markInCharts } from "./charts.js";
import { byId } from "./dom.js";
import { FindingList } from "./findings.js";
import { showSelection } from "./selection.js";
import { ReportState } from "./state.js";
import { startTabs } from "./tabs.js";
import { showViewer } from "./viewer.js";

/**
 * @param {object} settings what `browser_settings` gives, with the findings and the views
 * @param {Files} files
 */
export function startReport(settings, files) {
  const state = new ReportState(settings);
  const openTab = startTabs();
  const list = new FindingList(byId("findings"), state);
  showSelection(byId("selection"), state);
  showViewer(state, files);
  state.addEventListener("selection", () => markInCharts(state.selected));
  byId("tab-charts").addEventListener("click", () => markInCharts(state.selected));
  document.addEventListener("pointerdown", ({ target }) => {
    for (const menu of document.querySelectorAll("details.menu[open]")) {
      if (!(target instanceof Node && menu.contains(target))) menu.removeAttribute("open");
    }
  });

  function pick(/** @type {string} */ key) {
    openTab("review");
    state.select([key]);
  }

  /** Call again for parts of the page that were replaced. */
  function enliven(/** @type {ParentNode} */ root) {
    drawCharts(root, pick);
    for (const image of root.querySelectorAll("[data-thumbnail]")) {
      const finding = state.findings.get(image.getAttribute("data-thumbnail"));
      if (finding) image.setAttribute("src", finding.thumbnail);
      else image.parentElement?.remove();
    }
    for (const item of /** @type {NodeListOf<HTMLElement>} */ (root.querySelectorAll("[data-pick]"))) {
      const key = item.dataset.pick ?? "";
      item.addEventListener("click", () => pick(key));
      item.addEventListener("keydown", (event) => event.key === "Enter" && pick(key));
    }
  }

  enliven(document);
  return { state, list, enliven };
}
