// Brings a report page to life. `files` says how its viewer reaches files and libraries.
import { drawCharts } from "./charts.js";
import { FindingList } from "./findings.js";
import { showSelection } from "./selection.js";
import { ReportState } from "./state.js";
import { showViewer } from "./viewer.js";

export function startReport(settings, files) {
  const state = new ReportState(settings);
  const list = new FindingList(document.getElementById("findings"), state);
  showSelection(document.getElementById("selection"), state);
  showViewer(state, files);

  function pick(key) {
    state.select([key]);
    document.querySelector(".explorer").scrollIntoView({ behavior: "smooth" });
  }

  /** Call again for parts of the page that were replaced. */
  function enliven(root) {
    drawCharts(root, pick);
    for (const image of root.querySelectorAll("[data-thumbnail]")) {
      const finding = state.findings.get(image.dataset.thumbnail);
      if (finding) image.src = finding.thumbnail;
      else image.parentNode.remove();
    }
    for (const item of root.querySelectorAll("[data-pick]")) {
      item.addEventListener("click", () => pick(item.dataset.pick));
      item.addEventListener("keydown", (event) => event.key === "Enter" && pick(item.dataset.pick));
    }
  }

  enliven(document);
  return { state, list, enliven };
}
