// @ts-check
// A preview on the viewers' stage. Their tools draw straight into the form's fields.
/** @import {Box, Point} from "../report/types.js" */
/** @import {Pen} from "../report/tools/pen.js" */
/** @import {Value} from "../report/tools/edits.js" */
/** @import {Field} from "./field-errors.js" */
import { chip, element, fill, labelTag } from "../report/dom.js";
import { Edits } from "../report/tools/edits.js";
import { readCorners, writeCorners } from "../report/tools/notation.js";
import { Camera } from "../report/tools/pen.js";
import { pointTool } from "../report/tools/points.js";
import { keptIn, RegionTool } from "../report/tools/regions.js";
import { Ruler } from "../report/tools/ruler.js";
import { Stage } from "../report/tools/stage.js";
import { setUpWorkbench } from "../report/tools/workbench.js";
import { titleOf } from "./field-errors.js";

/**
 * `analysis/core/preview.py` describes these.
 * @typedef {{title: string, colour: string, shape: "outline" | "path", lines: Point[][], names: string[]}} Marks
 * @typedef {object} Preview
 * @property {string} caption
 * @property {{box: Box, picture: string | null, title: string}[]} panes
 * @property {Marks[]} marks
 * @property {Record<string, string | number>} guessed
 * @property {{unit: string, parameter: string | null, per_pixel: number | null}} scale
 * @property {{parameter: string, noun: string, names: "none" | "unique" | "shared" | "if several"}[]} regions
 * @property {string[]} points
 * @property {string} problem
 */

const START_RING_PX = 7;
const HALO = "#0009";

class FormEdits extends Edits {
  constructor(/** @type {Map<string, Field>} */ fields) {
    super({}, Object.fromEntries([...fields].map(([name, field]) => [name, titleOf(field)])), null);
    this.fields = fields;
  }

  text(/** @type {string} */ name) {
    return this.fields.get(name)?.value.trim() ?? "";
  }

  /** @type {(name: string, value: Value) => void} */
  set = (name, value) => {
    const field = /** @type {Field} */ (this.fields.get(name));
    field.value = String(value ?? "");
    field.dispatchEvent(new Event("input", { bubbles: true }));
  };
}

/** While it stands, a new preview keeps the zoom, the tool in use and a polygon that is half drawn. */
export class PreviewStage {
  #legend = element("div", { class: "toolbar legend", role: "group", "aria-label": "Key" });
  /** @type {(HTMLImageElement | null)[]} */
  #pictures = [];
  #showsMarks = true;

  /**
   * @param {HTMLElement} root
   * @param {Preview} preview
   * @param {Map<string, Field>} fields
   */
  constructor(root, preview, fields) {
    const edits = new FormEdits(fields);
    const stage = new Stage(new Camera(preview.panes[0].box), { unit: "px", perPixel: 1 });
    const { parameter, unit } = preview.scale;
    const tools = [
      new Ruler(stage, parameter ? { edits, parameter, unit } : null),
      ...preview.regions.map(
        ({ parameter, noun, names }) =>
          new RegionTool({ title: edits.titles[parameter], noun, names, ...keptIn(edits, parameter) }, stage.redraw),
      ),
      ...preview.points.map((parameter) =>
        pointTool({
          title: edits.titles[parameter],
          hint: "Click the picture.",
          read: () => readCorners(edits.text(parameter)),
          write: (points) => edits.set(parameter, writeCorners(points)),
        }),
      ),
    ];
    const toggle = chip("What is found", true, (on) => {
      this.#showsMarks = on;
      stage.redraw();
    });
    this.preview = preview;
    this.edits = edits;
    this.stage = stage;
    const host = { edits, sourceChoice: element("span", { hidden: true }) };
    this.takeDown = setUpWorkbench(root, host, { stage, tools, layers: [toggle], legend: this.#legend });
  }

  /** Whether the camera and the tools would be the same. */
  suits(/** @type {Preview} */ other) {
    const frame = (/** @type {Preview} */ { panes, regions, points }) =>
      JSON.stringify([panes[0].box, regions, points]);
    return frame(other) === frame(this.preview);
  }

  show(/** @type {Preview} */ preview) {
    const layout = (/** @type {Preview} */ { panes }) => JSON.stringify(panes.map(({ box, title }) => [box, title]));
    const needsPanes = !this.#pictures.length || layout(preview) !== layout(this.preview);
    this.#pictures = preview.panes.map(({ picture }, n) => {
      if (this.#pictures[n] && picture === this.preview.panes[n].picture) return this.#pictures[n];
      return picture ? element("img", { src: picture, onload: this.stage.redraw }) : null;
    });
    this.preview = preview;
    fill(
      this.#legend,
      preview.marks.map(({ title, colour, lines }) =>
        labelTag({ title: lines.length === 1 ? title : `${title} (${lines.length})`, colour }),
      ),
    );
    if (needsPanes) this.#setPanes();
    this.followForm();
  }

  followForm() {
    const { unit, parameter, per_pixel } = this.preview.scale;
    const typed = parameter ? Number(this.edits.text(parameter).replace(",", ".")) : 0;
    const perPixel = typed > 0 && Number.isFinite(typed) ? typed : per_pixel;
    this.stage.scale = perPixel ? { unit, perPixel } : { unit: "px", perPixel: 1 };
    this.stage.redraw();
  }

  #setPanes() {
    const { stage, preview } = this;
    stage.setPanes(
      preview.panes.map(({ box, title }, n) => ({
        name: `${title || "The preview"}. Arrow keys pan.`,
        title,
        camera: String(box) === String(stage.camera.box) ? stage.camera : new Camera(box),
        paint: (pen) => {
          const picture = this.#pictures[n];
          if (picture?.naturalWidth) pen.picture(picture, box);
          for (const marks of this.#showsMarks ? this.preview.marks : []) paintMarks(pen, marks);
        },
      })),
    );
  }
}

/** @type {(pen: Pen, marks: Marks) => void} */
function paintMarks(pen, { colour, shape, lines, names }) {
  const stroke = { colour, halo: HALO, width: 1.25 };
  for (const [n, line] of lines.entries()) {
    if (shape === "outline") pen.polygon(line, stroke);
    else {
      pen.line(line, stroke);
      pen.ring(line[0], START_RING_PX, stroke);
    }
    if (names[n]) pen.label(names[n], line[0]);
  }
}
