// @ts-check
// Axial slices of each sequence and an upright section of the T2, which share one crosshair.
/** @import {Labelled, Mount, Point} from "../../report/types.js" */
/** @import {Pen} from "../../report/tools/pen.js" */
/** @import {Pane} from "../../report/tools/stage.js" */
/** @import {Plane, Voxel} from "./volumes.js" */
import { choice, element } from "../../report/dom.js";
import { clamp, distance, holds } from "../../report/tools/geometry.js";
import { Legend } from "../../report/tools/legend.js";
import { Camera } from "../../report/tools/pen.js";
import { Ruler } from "../../report/tools/ruler.js";
import { Stage } from "../../report/tools/stage.js";
import { setUpWorkbench } from "../../report/tools/workbench.js";
import { Reading } from "./reading.js";
import { edgesOf, inGrey, Volumes } from "./volumes.js";

/**
 * @typedef {"t2" | "adc" | "dwi"} Role
 * @typedef {Labelled & Voxel & {lesion?: number}} Marker
 * @typedef {{shape: number[], affine: number[][], slice: number, sequences: {role: Role, title: string, top: number}[],
 *   windows: ({title: string} & Record<Role, Point>)[], lesions: Marker[], points?: number[][]}} ViewerSettings
 */

const ZONES = [
  { value: 1, title: "Peripheral zone", colour: "#009e73" },
  { value: 2, title: "Transition zone", colour: "#56b4e9" },
];
const SIDES = { Axial: "RL", Coronal: "RL", Sagittal: "AP" };
const REACH_MM = 6;
const MARKER_MM = 4;
const EXCLUDED = "#8a96a0";

/** @type {Mount<ViewerSettings>} */
export async function mount(root, { source, files, settings }, host) {
  const { shape, sequences, windows } = settings;
  const packed = await (await host.load(files.volumes)).blob();
  const bytes = await new Response(packed.stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
  const volumes = new Volumes(new Uint8Array(bytes), settings);
  const [first] = settings.lesions;
  let crosshair = volumes.voxelAt("Axial", [first?.x ?? shape[2] / 2, first?.y ?? shape[1] / 2], {
    x: 0,
    y: 0,
    frame: settings.slice,
  });
  let [greyWindow, selected] = [windows[0], new Set()];

  const camera = new Camera(volumes.boxOf("Axial"));
  const stage = new Stage(camera, { unit: "mm", perPixel: volumes.pixelMm });
  const legend = new Legend(stage.draw);
  const reading = new Reading(settings, volumes, host.edits, () => crosshair.frame);
  const readout = element("span", { class: "clock wide" });
  const slider = element("input", {
    type: "range",
    min: 0,
    max: shape[0] - 1,
    "aria-label": "Slice",
    oninput: () => goTo({ ...crosshair, frame: slider.valueAsNumber }),
  });
  /** @returns {Marker[]} */
  const markers = () => [...settings.lesions, ...host.added().map((added) => ({ ...added, frame: added.frame ?? 0 }))];

  /** @type {(pen: Pen, sequence: number, plane: Plane) => void} */
  function paint(pen, sequence, plane) {
    const { role, top } = sequences[sequence];
    const [black, white] = greyWindow[role].map((value) => (255 * value) / top);
    const [image, zones, ranks] = [sequence, volumes.zonesLayer, volumes.ranksLayer].map((layer) =>
      volumes.section(layer, plane, crosshair),
    );
    pen.picture(inGrey(image, black, white), image.box);
    for (const { value, colour } of ZONES)
      if (!legend.hidden.has(value)) pen.path(edgesOf(zones, value), { colour, width: 1.2 });
    for (const marker of markers().reverse()) {
      const [label, place] = [host.labelOf(marker), volumes.pointOf(plane, marker)];
      const rank = marker.lesion && ranks.values.includes(marker.lesion) ? marker.lesion : 0;
      if (legend.hidden.has(label.value) || (!rank && (plane !== "Axial" || marker.frame !== crosshair.frame)))
        continue;
      const stroke = {
        colour: host.isExcluded(marker) ? EXCLUDED : label.colour,
        width: selected.has(marker.key) ? 3 : 1.6,
      };
      const radius = (MARKER_MM / volumes.pixelMm) * pen.scale;
      if (rank) pen.path(edgesOf(ranks, rank), stroke);
      else pen.ring(place, radius, stroke);
      pen.label(String(marker.lesion ?? "+"), place, [radius + 4, radius + 10]);
    }
    pen.write(SIDES[plane][0], [8, pen.height / 2]);
    pen.write(SIDES[plane][1], [pen.width - 16, pen.height / 2]);
    const [x, y] = pen.toScreen(volumes.pointOf(plane, crosshair));
    for (const offset of [-16, 7]) {
      pen.context.fillRect(x + offset, y - 0.5, 9, 1);
      pen.context.fillRect(x - 0.5, y + offset, 1, 9);
    }
  }

  function read(/** @type {Voxel} */ voxel) {
    const adc = sequences.findIndex(({ role }) => role === "adc");
    const position = volumes.toPatient(voxel).map((value) => value.toFixed(1));
    // A byte is a step of about 10 µm²/s.
    const diffusion =
      adc >= 0 && `ADC ${10 * Math.round((volumes.valueAt(adc, voxel) / 255) * sequences[adc].top * 100)} µm²/s`;
    readout.textContent = [`Slice ${voxel.frame + 1} of ${shape[0]}`, `LPS ${position.join(", ")}`, diffusion]
      .filter(Boolean)
      .join(" · ");
  }

  function goTo(/** @type {Voxel} */ voxel) {
    const before = crosshair.frame;
    crosshair = { ...voxel, frame: clamp(voxel.frame, 0, shape[0] - 1) };
    slider.value = String(crosshair.frame);
    if (crosshair.frame !== before) stage.toolInUse?.reset?.();
    read(crosshair);
    stage.draw();
  }

  function lesionAt(/** @type {Voxel} */ voxel) {
    const isNear = (/** @type {Marker} */ { x, y, frame }) =>
      frame === voxel.frame && distance([x, y], [voxel.x, voxel.y]) * volumes.pixelMm < REACH_MM;
    const rank = volumes.valueAt(volumes.ranksLayer, voxel);
    const near = markers().filter(isNear);
    return (near.find(({ lesion }) => !lesion) ?? markers().find(({ lesion }) => lesion === rank) ?? near[0])?.key;
  }

  /** @type {(sequence: number, plane: Plane) => Pane} */
  function pane(sequence, plane) {
    const step = (/** @type {number} */ slices) => goTo({ ...crosshair, frame: crosshair.frame + slices });
    const title = plane === "Axial" ? sequences[sequence].title : `${plane} ${sequences[sequence].title}`;
    return {
      title,
      name: `${title}. Up and down change the slice.`,
      ...(plane !== "Axial" && { camera: new Camera(volumes.boxOf(plane)) }),
      paint: (pen) => paint(pen, sequence, plane),
      hover: (point) => read(volumes.voxelAt(plane, point, crosshair)),
      tap(point, modifiers) {
        goTo(volumes.voxelAt(plane, point, crosshair));
        host.pick(
          holds(volumes.boxOf(plane), point) ? { source, ...crosshair } : null,
          () => lesionAt(crosshair),
          modifiers,
        );
      },
      wheel: step,
      keys: { ArrowUp: () => step(1), ArrowDown: () => step(-1) },
    };
  }

  const axial = sequences.map((_, sequence) => pane(sequence, "Axial"));
  const [coronal, sagittal] = [pane(0, "Coronal"), pane(0, "Sagittal")];
  /** @type {[Pane[], string][]} */
  const layouts = [
    [[...axial, sagittal], "Sequences, sagittal"],
    [[...axial, coronal], "Sequences, coronal"],
    [[axial[0], coronal, sagittal], "Three planes"],
    ...axial.map((one) => /** @type {[Pane[], string]} */ ([[one], `${one.title} alone`])),
  ];

  function refresh() {
    const used = new Set(markers().map((marker) => host.labelOf(marker).value));
    legend.show([...host.labels.filter(({ value }) => used.has(value)), ...ZONES]);
    stage.draw();
  }

  const takeDown = setUpWorkbench(root, host, {
    stage,
    tools: [new Ruler(stage, null), reading.pointTool(), reading.glandTool(stage.redraw)],
    layers: [
      choice(
        "Window",
        windows.map((one) => [one, one.title]),
        greyWindow,
        (chosen) => {
          greyWindow = chosen;
          stage.draw();
        },
      ),
    ],
    below: [
      element(
        "div",
        { class: "toolbar transport" },
        choice("Show", layouts, layouts[0][0], (panes) => stage.setPanes(panes)),
        slider,
        readout,
      ),
    ],
    legend: legend.element,
  });
  stage.setPanes(layouts[0][0]);
  goTo(crosshair);
  refresh();

  return {
    showSelection(keys, focus) {
      selected = keys;
      if (focus) camera.show([focus.x, focus.y]);
      goTo(
        focus
          ? volumes.voxelAt("Axial", [focus.x, focus.y], { ...crosshair, frame: focus.frame ?? crosshair.frame })
          : crosshair,
      );
    },
    refresh,
    controlsFor: (lesion) => reading.controlsFor(lesion),
    destroy: takeDown,
  };
}
