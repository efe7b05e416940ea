import { readJson } from "./dom.js";
import { startReport } from "./report.js";

const settings = readJson("report-settings");
startReport(settings, { url: (path) => settings.files[path] });
