// @ts-check
// Mounts the analysis's viewer on one source at a time, and keeps it in step with the selection.
/** @import {Finding, Host, Mount, View, Viewer} from "./types.js" */
/** @import {ReportState} from "./state.js" */
/** @import {Value} from "./tools/edits.js" */
import { byId, element, fill } from "./dom.js";
import { Edits } from "./tools/edits.js";

/**
 * @typedef {object} Files
 * @property {(path: string) => string} url of a file of the result
 * @property {(parameters: Record<string, Value>) => unknown} [rerun] on the site, analyses the sample again
 */

/** @type {(state: ReportState, files: Files) => void} */
export function showViewer(state, files) {
  /** @type {{views: View<unknown>[], viewer: string, parameters: Record<string, Value>, titles: Record<string, string>}} */
  const { views, viewer: module, parameters, titles } = state.settings;
  if (!views.length) return;
  const root = byId("viewer");
  const edits = new Edits(parameters, titles, files.rerun ?? null);
  root.after(edits.notice());
  const sourceChoice = element(
    "select",
    {
      id: "view-choice",
      "aria-label": "Source",
      hidden: views.length < 2,
      onchange: () => mount(sourceChoice.selectedIndex),
    },
    views.map(({ source }) => element("option", {}, source)),
  );

  /** @type {Promise<Viewer | null>} */
  let mounted = Promise.resolve(null);
  function mount(/** @type {number} */ index) {
    sourceChoice.selectedIndex = index;
    mounted = mounted.then(async (previous) => {
      previous?.destroy();
      try {
        /** @type {{mount: Mount<unknown>}} */
        const analysis = await import(module);
        const host = { ...hostFor(state, files, views[index].source), edits, sourceChoice, sources: views.length };
        const viewer = await analysis.mount(root, views[index], host);
        viewer.showSelection(state.selected, null);
        return viewer;
      } catch (error) {
        const message = `The viewer could not start: ${error instanceof Error ? error.message : error}`;
        fill(root, sourceChoice, element("p", { class: "notice error" }, message));
        return null;
      }
    });
  }

  async function showControls() {
    const viewer = await mounted;
    const finding = state.selected.size === 1 && state.findings.get([...state.selected][0]);
    fill(byId("selection-controls"), finding && viewer?.controlsFor?.(finding));
  }

  edits.addEventListener("discard", showControls);
  state.addEventListener("corrections", async () => (await mounted)?.refresh());
  state.addEventListener("selection", async (event) => {
    const { focus, origin } = /** @type {CustomEvent<{focus: Finding | null, origin: string}>} */ (event).detail;
    const index = views.findIndex(({ source }) => source === focus?.source);
    if (index >= 0 && index !== sourceChoice.selectedIndex) mount(index);
    (await mounted)?.showSelection(state.selected, index >= 0 && origin !== "viewer" ? focus : null);
    showControls();
  });
  mount(0);
}

/** @type {(state: ReportState, files: Files, source: string) => Omit<Host, "edits" | "sourceChoice" | "sources">} */
function hostFor(state, { url }, source) {
  /** @type {Host["select"]} */
  const select = (key, { shiftKey, ctrlKey, metaKey } = {}) => {
    /** @type {object} */
    const options = { additive: Boolean(shiftKey || ctrlKey || metaKey), origin: "viewer" };
    state.select(key == null ? [] : [key], options);
  };
  return {
    url,
    select,
    labels: state.settings.labels,
    labelOf: (finding) => state.labelOf(finding),
    isCorrected: ({ key }) => state.corrections.has(key),
    isExcluded: (finding) => state.isExcluded(finding),
    added: () => /** @type {Finding[]} */ (state.added).filter((finding) => finding.source === source),
    pick(place, keyThere, modifiers) {
      if (!state.adding) select(keyThere(), modifiers);
      else if (place) state.dispatchEvent(new CustomEvent("add", { detail: place }));
    },
    async load(path, part) {
      const headers = new Headers(part && { Range: `bytes=${part.start}-${part.start + part.length - 1}` });
      const response = await fetch(url(path), { headers, signal: part?.signal });
      if (!response.ok) throw new Error(`the server answered ${response.status}`);
      // A proxy may answer a range with the whole file.
      if (!part || response.status === 206) return response;
      return new Response((await response.blob()).slice(part.start, part.start + part.length));
    },
  };
}
