// @ts-check
// The arenas and zones: those that the run used, and the tools that draw them.
/** @import {Edits} from "../../report/tools/edits.js" */
/** @import {Pen} from "../../report/tools/pen.js" */
/** @import {ViewerSettings} from "./viewer.js" */
import { chip } from "../../report/dom.js";
import { readRegions } from "../../report/tools/notation.js";
import { keptIn, paintRegion, RegionTool } from "../../report/tools/regions.js";

const USED = "#d5dde3";

/** @type {(edits: Edits, redraw: () => void) => RegionTool[]} */
export function arenaTools(edits, redraw) {
  const hidden = () =>
    new Set(
      edits
        .text("hidden_zones")
        .split(";")
        .map((name) => name.trim())
        .filter(Boolean),
    );
  /** @type {(name: string, isHidden: boolean) => void} */
  const hide = (name, isHidden) => {
    const names = hidden();
    names[isHidden ? "add" : "delete"](name);
    edits.set("hidden_zones", [...names].join("; "));
  };
  const arenas = new RegionTool(
    {
      title: "Arenas",
      noun: "arena",
      names: "if several",
      ...keptIn(edits, "arena"),
      extras: () => [edits.field("grid", "8x12")],
    },
    redraw,
  );
  const zones = new RegionTool(
    {
      title: "Zones",
      noun: "zone",
      names: "unique",
      ...keptIn(edits, "zones"),
      extras: (zone) => [
        zone
          ? chip("Hides animals", hidden().has(zone.name), (on) => hide(zones.selectedName, on))
          : chip("Repeat in each arena", edits.text("repeat_zones") === "true", (on) => edits.set("repeat_zones", on)),
      ],
      renamed(from, to) {
        if (!hidden().has(from)) return;
        hide(from, false);
        if (to) hide(to, true);
      },
    },
    redraw,
  );
  return [arenas, zones];
}

/**
 * What came from a file, a grid or an estimate. The tools draw what the parameters hold.
 * @type {(pen: Pen, settings: ViewerSettings, edits: Edits) => void}
 */
export function paintUsedOutlines(pen, { arena, arenas = {}, estimated, zones }, edits) {
  const given = (/** @type {string} */ name) => readRegions(String(edits.used[name] ?? ""));
  const isGrid = Boolean(edits.used.grid) && !edits.changed.has("grid");
  if (!edits.changed.has("arena") && (isGrid || !given("arena").length)) {
    const outlines = Object.keys(arenas).length ? arenas : { "": arena };
    for (const [name, corners] of Object.entries(outlines))
      paintRegion(pen, { name, corners }, USED, estimated ? [6, 5] : []);
  }
  const drawn = new Set(given("zones").map(({ name }) => name));
  for (const [name, corners] of Object.entries(zones))
    if (!drawn.has(name)) paintRegion(pen, { name, corners }, USED, [2, 4]);
}
