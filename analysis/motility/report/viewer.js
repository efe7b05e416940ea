// @ts-check
// A video with its tracks drawn over it, or the tracks alone where there is no video.
/** @import {Box, Labelled, Mount, Point} from "../../report/types.js" */
/** @import {Pen} from "../../report/tools/pen.js" */
/** @import {Timing} from "../../report/tools/player.js" */
/** @import {PackedTrack} from "./track.js" */
import { chip, choice } from "../../report/dom.js";
import { distance, holds } from "../../report/tools/geometry.js";
import { Legend } from "../../report/tools/legend.js";
import { Camera } from "../../report/tools/pen.js";
import { Player } from "../../report/tools/player.js";
import { keptIn, RegionTool } from "../../report/tools/regions.js";
import { Ruler } from "../../report/tools/ruler.js";
import { Stage } from "../../report/tools/stage.js";
import { setUpWorkbench } from "../../report/tools/workbench.js";
import { Track } from "./track.js";

/**
 * @typedef {Timing & {box: Box, um_per_px: number | null, head_px: number | null, followed: boolean,
 *   patterns: string[], counted?: Point[] | null}} ViewerSettings
 */

/** @type {Record<string, string>} */
const PATTERN_COLOURS = { progressive: "#009e73", intermediate: "#cc79a7", "non-progressive": "#e69f00" };
const OTHER_COLOURS = ["#56b4e9", "#d55e00", "#f0e442", "#0072b2", "#17becf", "#8c564b", "#b8a800", "#ffffff"];
const NO_PATTERN = "#9aa7b2";
const COUNTED = "#7fd8e6";
const CLICK_REACH_PX = 14;
const SMALLEST_RING_PX = 6;

/** @type {Mount<ViewerSettings>} */
export async function mount(root, { source, files, settings }, host) {
  const [left, top, width, height] = settings.box;
  /** @type {PackedTrack[]} */
  const packed = await (await host.load(files.tracks)).json();
  const tracks = packed.map((one) => new Track(one));
  const patternColours = settings.patterns.map((name, n) => PATTERN_COLOURS[name] ?? OTHER_COLOURS[n]);
  const hasPatterns = tracks.some((track) => track.clusters.length);
  const shown = {
    heads: true,
    numbers: false,
    trails: files.video && !settings.followed ? "recent" : "whole",
    colour: settings.followed && hasPatterns ? "pattern" : "grade",
  };
  let selected = new Set();

  // A place names its pixel's centre.
  const camera = new Camera([left - 0.5, top - 0.5, width, height]);
  const stage = new Stage(camera, { unit: settings.um_per_px ? "µm" : "px", perPixel: settings.um_per_px ?? 1 });
  const player = new Player(files.video && host.url(files.video), settings, stage.draw);
  const legend = new Legend(stage.draw);

  const isDrawn = (/** @type {Track} */ track) =>
    selected.has(track.key) ||
    (!legend.hidden.has(host.labelOf(track).value) && (track.lasts(player.frame) || shown.trails === "whole"));

  /** A followed cell stays in the middle, and its path moves with the background. */
  function inPicture(/** @type {Point} */ [x, y], sign = 1) {
    const [cellX, cellY] = settings.followed ? tracks[0].placeAt(player.frame) : [0, 0];
    const [right, down] = settings.followed ? [left + (width - 1) / 2 - cellX, top + (height - 1) / 2 - cellY] : [0, 0];
    return /** @type {Point} */ ([x + sign * right, y + sign * down]);
  }

  /** The first and last of its points that are drawn. */
  function trail(/** @type {Track} */ track) {
    if (shown.trails === "whole" || selected.has(track.key)) return [0, track.frames.length - 1];
    if (shown.trails === "none") return [0, -1];
    return [Math.max(track.indexAt(player.frame - player.rate), 0), track.indexAt(player.frame)];
  }

  /** @type {(track: Track, frame: number) => string} */
  const colourAt = (track, frame) =>
    shown.colour === "grade" ? host.labelOf(track).colour : (patternColours[track.clusterAt(frame)] ?? NO_PATTERN);

  /** @type {(finding: Labelled, colour: string) => import("../../report/tools/pen.js").Stroke} */
  const strokeOf = ({ key }, colour) => (selected.has(key) ? { colour, width: 2.5, halo: "#fff" } : { colour });

  /** @type {(pen: Pen, track: Track, radius: number) => void} */
  function paintTrack(pen, track, radius) {
    const [start, end] = trail(track);
    for (let n = start; n < end; ) {
      const colour = colourAt(track, track.frames[n]);
      const run = [inPicture(track.point(n))];
      do run.push(inPicture(track.point(++n)));
      while (n < end && colourAt(track, track.frames[n]) === colour);
      pen.line(run, strokeOf(track, colour));
    }
    if (!track.lasts(player.frame)) return;
    const [head, isSelected] = [inPicture(track.placeAt(player.frame)), selected.has(track.key)];
    if (shown.heads || isSelected) pen.ring(head, radius, strokeOf(track, colourAt(track, player.frame)));
    const mark = shown.colour === "pattern" && track.anomalous ? " !" : "";
    pen.label(`${shown.numbers || isSelected ? track.name : ""}${mark}`, head, [radius + 3, -radius / 2]);
  }

  function paint(/** @type {Pen} */ pen) {
    if (settings.counted && !host.edits.changed.has("region"))
      pen.polygon(settings.counted, { colour: COUNTED, dashes: [6, 5] });
    // The ring stands clear of the head, so as not to hide it.
    const radius = Math.max(pen.scale * (settings.followed ? width / 14 : (settings.head_px ?? 0)), SMALLEST_RING_PX);
    const fade = (/** @type {Labelled} */ finding) =>
      Object.assign(pen.context, { globalAlpha: host.isExcluded(finding) ? 0.25 : 1 });
    for (const track of tracks
      .filter(isDrawn)
      .sort((a, b) => Number(selected.has(a.key)) - Number(selected.has(b.key)))) {
      fade(track);
      paintTrack(pen, track, radius);
    }
    for (const finding of host.added()) {
      fade(finding);
      pen.ring(inPicture([finding.x, finding.y]), radius, {
        ...strokeOf(finding, host.labelOf(finding).colour),
        dashes: [4, 3],
      });
    }
  }

  /** @type {(point: Point, pen: Pen) => string | null} */
  function nearest(point, { scale }) {
    let best = { key: /** @type {string | null} */ (null), apart: CLICK_REACH_PX };
    /** @type {(key: string, place: Point, bonus: number) => void} */
    const consider = (key, place, bonus) => {
      const apart = distance(place, point) * scale - bonus;
      if (apart < best.apart) best = { key, apart };
    };
    const headBonus = Math.max((scale * (settings.head_px ?? 0)) / 2, SMALLEST_RING_PX); // over a trail that crosses it
    for (const track of tracks.filter(isDrawn)) {
      if (track.lasts(player.frame)) consider(track.key, track.placeAt(player.frame), headBonus);
      const [start, end] = trail(track);
      for (let n = start; n <= end; n++) consider(track.key, track.point(n), 0);
    }
    for (const { key, x, y } of host.added()) consider(key, [x, y], headBonus);
    return best.key;
  }

  function selectNext(/** @type {number} */ step) {
    const choices = tracks.filter(isDrawn);
    const current = choices.findIndex(({ key }) => selected.has(key));
    host.select(choices.at((current < 0 ? Math.min(step, 0) : current + step) % choices.length)?.key);
  }

  function refresh() {
    const used = new Set([...tracks, ...host.added()].map((finding) => host.labelOf(finding).value));
    const patterns = settings.patterns.map((title, n) => ({ title, colour: patternColours[n] }));
    legend.show([
      ...(shown.colour === "grade"
        ? host.labels.filter(({ value }) => used.has(value))
        : [...patterns, { title: "no pattern", colour: NO_PATTERN }, { title: "! anomalous", colour: "transparent" }]),
      ...(settings.counted ? [{ title: "Counted area", colour: COUNTED }] : []),
    ]);
    stage.draw();
  }

  const show = (/** @type {Partial<typeof shown>} */ change) => {
    Object.assign(shown, change);
    refresh();
  };
  const { video } = player;
  const area = new RegionTool(
    { title: "Counting area", noun: "area", names: "none", ...keptIn(host.edits, "region") },
    stage.redraw,
  );
  const takeDown = setUpWorkbench(root, host, {
    stage,
    tools: [
      new Ruler(stage, { edits: host.edits, parameter: "um_per_px", unit: "µm" }),
      ...(settings.followed ? [] : [area]),
    ],
    layers: [
      video && chip("Video", true, (on) => video.classList.toggle("unseen", !on)),
      chip("Heads", shown.heads, (heads) => show({ heads })),
      chip("Numbers", shown.numbers, (numbers) => show({ numbers })),
      choice(
        "Trails",
        [
          ["none", "Off"],
          ["recent", "Recent"],
          ["whole", "Whole"],
        ],
        shown.trails,
        (trails) => show({ trails }),
      ),
      hasPatterns &&
        choice(
          "Colour",
          [
            ["grade", "By grade"],
            ["pattern", "By pattern"],
          ],
          shown.colour,
          (colour) => show({ colour }),
        ),
    ],
    below: [player.problem, player.controls],
    legend: legend.element,
  });
  stage.setPanes([
    {
      name: `Tracks of ${source}. Space plays; left and right step; up and down select a track.`,
      beneath: video,
      paint,
      tap(point, modifiers, pen) {
        const [x, y] = inPicture(point, -1);
        const place = holds(camera.box, point) ? { source, x, y, frame: player.frame } : null;
        host.pick(place, () => nearest([x, y], pen), modifiers);
      },
      keys: { ...player.keys, ArrowUp: () => selectNext(-1), ArrowDown: () => selectNext(1) },
    },
  ]);
  refresh();

  return {
    showSelection(keys, focus) {
      selected = new Set(keys);
      const track = tracks.find(({ key }) => key === focus?.key);
      if (focus?.frame != null && !track?.lasts(player.frame)) player.seek(focus.frame);
      if (focus) camera.show(inPicture(track?.placeAt(player.frame) ?? [focus.x, focus.y]));
      stage.draw();
    },
    refresh,
    destroy() {
      takeDown();
      player.destroy();
    },
  };
}
