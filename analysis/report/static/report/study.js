// @ts-check
import { drawCharts } from "./charts.js";

drawCharts(document.body);
