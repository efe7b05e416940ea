// @ts-check
// A fluorescence field: its channels blended or side by side in grey, under the outlines of its cells.
/** @import {Labelled, Modifiers, Mount, Point} from "../../report/types.js" */
/** @import {Edits} from "../../report/tools/edits.js" */
/** @import {Pen} from "../../report/tools/pen.js" */
/** @import {Tool} from "../../report/tools/stage.js" */
import { chip, choice, element, fill } from "../../report/dom.js";
import { holds } from "../../report/tools/geometry.js";
import { Legend } from "../../report/tools/legend.js";
import { Camera } from "../../report/tools/pen.js";
import { Ruler } from "../../report/tools/ruler.js";
import { Stage } from "../../report/tools/stage.js";
import { setUpWorkbench } from "../../report/tools/workbench.js";

/**
 * @typedef {{role: string, title: string, tint: string, range: Point}} ChannelSettings
 * @typedef {{size: Point, umPerPx: number | null, diameter: number, roles: [name: string, role: string][],
 *   channels: ChannelSettings[]}} ViewerSettings
 */

/** @type {[string, string][]} */
const ROLES = [
  ["nucleus", "Nucleus"],
  ["protein", "Protein"],
  ["tubules", "Tubules"],
  ["er", "ER"],
  ["marker", "Marker"],
  ["skip", "Not used"],
];
const CLOSE_UP_DIAMETERS = 10;
const CHANNELS_AT_FIRST = 3;
/** @type {Point} */
const PIXEL_CENTRE = [0.5, 0.5];

class Channel {
  #painted = "";

  /**
   * @param {ChannelSettings} settings
   * @param {ImageBitmap} image
   * @param {boolean} isShown
   */
  constructor(settings, image, isShown) {
    this.settings = settings;
    this.image = image;
    this.isShown = isShown;
    this.canvas = element("canvas", { width: image.width, height: image.height });
  }

  /**
   * Painted again only when the tint or the gain changes.
   * @type {(tint: string, gain: number) => HTMLCanvasElement}
   */
  picture = (tint, gain) => {
    const { canvas } = this;
    if (this.#painted === `${tint} ${gain}`) return canvas;
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    context.reset();
    context.fillRect(0, 0, canvas.width, canvas.height);
    context.globalCompositeOperation = "lighter";
    for (let left = gain; left > 0; left--)
      Object.assign(context, { globalAlpha: Math.min(left, 1) }).drawImage(this.image, 0, 0);
    Object.assign(context, { globalAlpha: 1, globalCompositeOperation: "multiply", fillStyle: tint });
    context.fillRect(0, 0, canvas.width, canvas.height);
    this.#painted = `${tint} ${gain}`;
    return canvas;
  };

  rangeAt(/** @type {number} */ gain) {
    const [low, high] = this.settings.range;
    return `${this.settings.title} ${low} to ${Number((low + (high - low) / gain).toPrecision(4))}`;
  }
}

function pathOf(/** @type {number[]} */ points) {
  const path = new Path2D();
  for (let at = 0; at < points.length; at += 2) path.lineTo(points[at], points[at + 1]);
  path.closePath();
  return path;
}

/** @type {(used: ViewerSettings["roles"], edits: Edits) => Tool} */
function roleTool(used, edits) {
  const controls = element("div", { class: "toolbar" });
  function reset() {
    const roles = edits.changed.has("channels") ? edits.text("channels").split(",") : used.map(([, role]) => role);
    const assign = (/** @type {number} */ channel) => (/** @type {string} */ role) => {
      roles[channel] = role;
      edits.set("channels", roles.join(","));
    };
    /** @type {(role: string) => [string, string][]} */
    const optionsWith = (role) => (ROLES.some(([known]) => known === role) ? ROLES : [...ROLES, [role, role]]);
    fill(
      controls,
      used.map(([name, role], n) => choice(name, optionsWith(role), roles[n], assign(n))),
    );
  }
  return { title: "Channel roles", controls, reset };
}

/** @type {Mount<ViewerSettings>} */
export async function mount(root, { source, files, settings }, host) {
  const { size, umPerPx, diameter } = settings;
  /** @type {Promise<[key: string, label: string, body?: number[], nucleus?: number[]][]>} */
  const loadingCells = host.load(files.cells).then((response) => response.json());
  const loadingChannels = settings.channels.map(async (channel, n) => {
    const image = await createImageBitmap(await (await host.load(files[channel.role])).blob());
    return new Channel(channel, image, n < CHANNELS_AT_FIRST);
  });
  const [rows, channels] = await Promise.all([loadingCells, Promise.all(loadingChannels)]);
  const cells = rows.map(([key, label, body = [], nucleus = []]) => ({
    key,
    label,
    body: pathOf(body),
    nucleus: pathOf(nucleus),
  }));
  const shown = { cells: true, nuclei: false, inGrey: false, gain: 1 };
  let selected = new Set();

  const camera = new Camera([0, 0, ...size], 2 * diameter);
  const stage = new Stage(camera, { unit: umPerPx ? "µm" : "px", perPixel: umPerPx ?? 1 });
  const legend = new Legend(stage.draw);
  const ranges = element("span", { class: "muted ranges" });

  /** @returns {(Labelled & {body: Path2D})[]} */
  function findings() {
    const added = host.added().map(({ key, label, x, y }) => {
      const body = new Path2D();
      body.arc(x, y, diameter / 2, 0, 2 * Math.PI);
      return { key, label, body };
    });
    return [...added, ...cells];
  }

  /** @type {(pen: Pen, blended: Channel[]) => void} */
  function paint(pen, blended) {
    pen.inSource((context) => {
      Object.assign(context, {
        fillStyle: "#000",
        imageSmoothingEnabled: pen.scale < 4,
        imageSmoothingQuality: "high",
      });
      context.fillRect(...camera.box);
      context.globalCompositeOperation = "lighter";
      for (const channel of blended)
        context.drawImage(
          channel.picture(blended.length === 1 ? "#fff" : channel.settings.tint, shown.gain),
          ...camera.box,
        );
    });
    for (const { nucleus } of shown.nuclei ? cells : []) pen.path(nucleus, { colour: "#fff", width: 1 }, PIXEL_CENTRE);
    for (const finding of findings()) {
      const [{ value, colour }, isSelected] = [host.labelOf(finding), selected.has(finding.key)];
      if (!isSelected && (!shown.cells || legend.hidden.has(value))) continue;
      const stroke = {
        colour,
        width: 1.8,
        halo: isSelected ? "#fff" : undefined,
        dashes: host.isExcluded(finding) ? [3, 5] : [],
      };
      pen.path(finding.body, stroke, PIXEL_CENTRE);
    }
  }

  /** @type {(point: Point, modifiers: Modifiers) => void} */
  function tap(point, modifiers) {
    const context = /** @type {CanvasRenderingContext2D} */ (element("canvas").getContext("2d"));
    const keyThere = () =>
      findings().find(({ body }) => context.isPointInPath(body, point[0] - 0.5, point[1] - 0.5))?.key;
    const place = holds(camera.box, point) ? { source, x: Math.floor(point[0]), y: Math.floor(point[1]) } : null;
    host.pick(place, keyThere, modifiers);
  }

  function refresh() {
    const used = new Set(findings().map((finding) => host.labelOf(finding).value));
    legend.show(host.labels.filter(({ value }) => used.has(value)));
    stage.draw();
  }

  function show(/** @type {Partial<typeof shown>} */ change) {
    Object.assign(shown, change);
    const visible = channels.filter(({ isShown }) => isShown);
    const panels = shown.inGrey && visible.length ? visible.map((channel) => [channel]) : [visible];
    ranges.textContent = `Shown linearly from black to full: ${visible.map((channel) => channel.rangeAt(shown.gain)).join(", ")}`;
    stage.setPanes(
      panels.map((blended) => ({
        name: `The field ${source}. Arrow keys pan.`,
        title: shown.inGrey ? blended[0]?.settings.title : "",
        paint: (pen) => paint(pen, blended),
        tap,
      })),
    );
  }

  const channelChips = channels.map((channel) => {
    const toggle = (/** @type {boolean} */ isShown) => {
      channel.isShown = isShown;
      show({});
    };
    return chip(channel.settings.title, channel.isShown, toggle, channel.settings.tint);
  });
  const gain = element("input", {
    type: "range",
    min: -1,
    max: 3,
    step: 0.25,
    value: 0,
    oninput: () => show({ gain: 2 ** gain.valueAsNumber }),
  });
  const takeDown = setUpWorkbench(root, host, {
    stage,
    tools: [
      new Ruler(stage, { edits: host.edits, parameter: "um_per_px", unit: "µm" }),
      roleTool(settings.roles, host.edits),
    ],
    layers: [
      chip("Cells", shown.cells, (on) => show({ cells: on })),
      chip("Nuclei", shown.nuclei, (nuclei) => show({ nuclei })),
      ranges,
    ],
    below: [
      element(
        "div",
        { class: "toolbar transport" },
        channelChips,
        chip("Each in grey", shown.inGrey, (inGrey) => show({ inGrey })),
        element("label", { class: "control" }, "Brightness", gain),
      ),
    ],
    legend: legend.element,
  });
  show({});
  refresh();

  return {
    showSelection(keys, focus) {
      selected = keys;
      if (focus) camera.show([focus.x + 0.5, focus.y + 0.5], CLOSE_UP_DIAMETERS * diameter);
      stage.draw();
    },
    refresh,
    destroy: takeDown,
  };
}
