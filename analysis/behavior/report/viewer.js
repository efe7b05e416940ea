// @ts-check
// A group of animals over their video or in their arena, beside a simulated group if there is one.
/** @import {Box, Modifiers, Mount, Point} from "../../report/types.js" */
/** @import {Pen} from "../../report/tools/pen.js" */
/** @import {Timing} from "../../report/tools/player.js" */
/** @import {Crossing} from "./identities.js" */
import { chip, choice, element } from "../../report/dom.js";
import { distance, holds } from "../../report/tools/geometry.js";
import { Legend } from "../../report/tools/legend.js";
import { Camera } from "../../report/tools/pen.js";
import { Player } from "../../report/tools/player.js";
import { Ruler } from "../../report/tools/ruler.js";
import { Stage } from "../../report/tools/stage.js";
import { setUpWorkbench } from "../../report/tools/workbench.js";
import { arenaTools, paintUsedOutlines } from "./arenas.js";
import { IdentityTool } from "./identities.js";
import { Poses } from "./poses.js";

/**
 * @typedef {Timing & {box: Box, unit: string, scale: number, size: number, names: string[], colours: string[],
 *   nodes: number, centre: number, head: number | null, edges: [number, number][], arena: Point[], estimated: boolean,
 *   zones: Record<string, Point[]>, rays: {wall: Point, agent: Point, reach: number},
 *   arenas?: Record<string, Point[]>, arena_of?: string[], periods?: Record<string, Point>}} ViewerSettings
 */

const CLICK_REACH_PX = 24;
const ETHOGRAM_PX = { row: 6, least: 22, most: 66 };

/** @type {Mount<ViewerSettings>} */
export async function mount(root, { source, files, settings }, host) {
  const { names } = settings;
  const posesIn = async (/** @type {string} */ path) =>
    new Poses(await (await host.load(path)).arrayBuffer(), settings);
  /** @type {Promise<{bouts: [string, number, number, string][], crossings: Crossing[]}>} */
  const loadingEvents = host.load(files.events).then((response) => response.json());
  const [real, simulated, events] = await Promise.all([
    posesIn(files.poses),
    files.simulated && posesIn(files.simulated),
    loadingEvents,
  ]);
  const bouts = events.bouts.map(([name, start, end, label]) => ({
    key: `${name}:${start}`,
    animal: names.indexOf(name),
    start,
    end,
    label,
  }));
  const shown = { skeletons: true, names: true, trailSeconds: 1, raysOf: -1 };
  /** @type {typeof bouts} */
  let selected = [];

  const camera = new Camera(settings.box);
  const stage = new Stage(camera, { unit: settings.unit, perPixel: settings.scale });
  const strips = element("canvas", { role: "img", "aria-label": "Each animal's bouts over time" });
  const ethogram = element("div", { class: "ethogram" }, strips);
  ethogram.style.height = `${Math.min(Math.max(ETHOGRAM_PX.row * names.length, ETHOGRAM_PX.least), ETHOGRAM_PX.most)}px`;
  /** @type {Player} */
  const player = new Player(files.video && host.url(files.video), settings, () => {
    ethogram.style.setProperty("--now", `${(100 * now()) / settings.frames}%`);
    stage.draw();
  });
  const now = () => player.frame - player.first;
  const identities = new IdentityTool(names, events.crossings, player, host.edits);
  const legend = new Legend(stage.draw);
  legend.show(host.labels.map(({ title, colour }) => ({ title, colour })));

  /** @type {(pen: Pen, poses: Poses) => void} */
  function paintGroup(pen, poses) {
    const frame = now() % poses.frames;
    paintUsedOutlines(pen, settings, host.edits);
    if (shown.raysOf >= 0) poses.paintRays(pen, frame, shown.raysOf);
    for (const animal of names.keys()) {
      const identity = poses === real ? identities.identity(animal, player.frame) : animal;
      const [colour, place] = [settings.colours[identity % settings.colours.length], poses.node(frame, animal)];
      const since = Math.max(frame - Math.round(shown.trailSeconds * player.rate), 0);
      pen.line(poses.path(animal, since, frame), { colour: `${colour}b0` });
      if (shown.skeletons) poses.paintSkeleton(pen, frame, animal, colour);
      if (shown.names && place) pen.label(names[identity], place);
    }
  }

  function paintReal(/** @type {Pen} */ pen) {
    for (const { animal, start, end } of selected) {
      pen.line(real.path(animal, start - player.first, end - player.first), { colour: "#fff", width: 4 });
    }
    paintGroup(pen, real);
    const current = selected.filter(({ start, end }) => start <= player.frame && player.frame <= end);
    const ringed = [
      ...current.map(({ animal }) => animal),
      ...(identities.crossing ? [identities.crossing[1], identities.crossing[2]] : []),
    ];
    const added = host.added().filter(({ frame }) => Math.abs((frame ?? 0) - player.frame) <= player.rate);
    const places = [
      ...ringed.map((animal) => real.node(now(), animal)),
      ...added.map(({ x, y }) => /** @type {Point} */ ([x, y])),
    ];
    for (const place of places)
      if (place) pen.ring(place, Math.max(0.7 * settings.size * pen.scale, 9), { colour: "#fff" });
  }

  function refresh() {
    Object.assign(strips, {
      width: ethogram.clientWidth * devicePixelRatio,
      height: ethogram.clientHeight * devicePixelRatio,
    });
    const context = /** @type {CanvasRenderingContext2D} */ (strips.getContext("2d"));
    context.scale(strips.width / settings.frames, strips.height / names.length);
    for (const bout of bouts) {
      context.fillStyle = host.labelOf(bout).colour;
      if (!host.isExcluded(bout)) context.fillRect(bout.start - player.first, bout.animal, bout.end - bout.start, 0.88);
    }
    stage.draw();
  }

  const boutOf = (/** @type {number} */ animal) =>
    bouts.findLast((bout) => bout.animal === animal && bout.start <= player.frame && player.frame <= bout.end)?.key;

  /** @type {(point: Point, modifiers: Modifiers, pen: Pen) => void} */
  function tap(point, modifiers, pen) {
    const apart = names.map((_, animal) => distance(real.node(now(), animal) ?? [Number.POSITIVE_INFINITY, 0], point));
    const least = Math.min(...apart);
    const animal = least < Math.max(CLICK_REACH_PX / pen.scale, settings.size / 2) ? apart.indexOf(least) : -1;
    const place = holds(camera.box, point) ? { source, x: point[0], y: point[1], frame: player.frame } : null;
    host.pick(place, () => boutOf(animal), modifiers);
  }

  strips.addEventListener("click", (event) => {
    player.seek(player.first + (event.offsetX / strips.clientWidth) * settings.frames);
    host.select(boutOf(Math.floor((event.offsetY / strips.clientHeight) * names.length)), event);
  });
  for (const [name, [start, end]] of Object.entries(settings.periods ?? {})) {
    const [left, width] = [start - player.first, end - start].map((frames) => `${(100 * frames) / settings.frames}%`);
    Object.assign(ethogram.appendChild(element("span", {}, name)).style, { left, width });
  }

  const show = (/** @type {Partial<typeof shown>} */ change) => {
    Object.assign(shown, change);
    stage.draw();
  };
  const { video } = player;
  const isInPixels = settings.unit === "px" || host.edits.used.cm_per_px != null;
  const ruler = new Ruler(stage, isInPixels ? { edits: host.edits, parameter: "cm_per_px", unit: "cm" } : null);
  const takeDown = setUpWorkbench(root, host, {
    stage,
    tools: [ruler, ...arenaTools(host.edits, stage.redraw), ...(names.length > 1 ? [identities] : [])],
    layers: [
      video && chip("Video", true, (on) => video.classList.toggle("unseen", !on)),
      chip("Skeletons", shown.skeletons, (skeletons) => show({ skeletons })),
      chip("Names", shown.names, (on) => show({ names: on })),
      choice(
        "Trails",
        [
          [0, "Off"],
          [1, "Short"],
          [10, "Long"],
        ],
        shown.trailSeconds,
        (trailSeconds) => show({ trailSeconds }),
      ),
      choice("Rays of", [[-1, "None"], ...names.entries()], shown.raysOf, (raysOf) => show({ raysOf })),
    ],
    below: [player.problem, player.controls, ethogram],
    legend: legend.element,
  });
  const { keys } = player;
  const help = "animals. Space plays; left and right step.";
  stage.setPanes([
    { name: `Real ${help}`, title: simulated && "Real", beneath: video, paint: paintReal, tap, keys },
    ...(simulated
      ? [
          {
            name: `Simulated ${help}`,
            title: "Simulated",
            paint: (/** @type {Pen} */ pen) => paintGroup(pen, simulated),
            keys,
          },
        ]
      : []),
  ]);
  const resizing = new ResizeObserver(refresh);
  resizing.observe(ethogram);

  return {
    showSelection(keys, focus) {
      selected = bouts.filter(({ key }) => keys.has(key));
      const [only, more] = selected;
      if (focus?.frame != null) player.seek(focus.frame);
      else if (only && !more && (player.frame < only.start || player.frame > only.end)) player.seek(only.start);
      if (focus) camera.show([focus.x, focus.y]);
      stage.draw();
    },
    refresh,
    destroy() {
      takeDown();
      player.destroy();
      resizing.disconnect();
    },
  };
}
