import { drawCharts } from "../report/charts.js";

drawCharts(document);
