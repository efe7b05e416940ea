import { element, readJson } from "../report/dom.js";
import { startReport } from "../report/report.js";
import { API } from "./api.js";
import { startReview } from "./review.js";

const settings = readJson("report-settings");
for (const finding of settings.findings) finding.thumbnail = `${API}findings/${finding.id}/thumbnail/`;

const libraries = {};
const report = startReport(settings, {
  url: (path) => `${settings.api}files/${path.split("/").map(encodeURIComponent).join("/")}`,
  loadLibrary: (name) =>
    (libraries[name] ??= new Promise((onload, onerror) => {
      document.head.append(element("script", { src: new URL(`../vendor/${name}`, import.meta.url), onload, onerror }));
    })),
});
const { state } = report;
state.setCorrections(readJson("report-state").corrections);

const similar = document.getElementById("find-similar");
state.addEventListener("selection", () => {
  const id = state.selected.size === 1 && state.findings.get([...state.selected][0])?.id;
  similar.ariaDisabled = !id;
  if (id) similar.href = `/findings/${id}/similar/`;
  else similar.removeAttribute("href");
});

startReview(report);
const linked = decodeURIComponent(location.hash.slice(1));
if (state.findings.has(linked)) state.select([linked]);
