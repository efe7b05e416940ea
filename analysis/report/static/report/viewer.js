// Mounts the viewer of one source at a time, and keeps it in step with the selection.
import { element } from "./dom.js";

export function showViewer(state, { url, loadLibrary, rerun = null }) {
  const { views, viewers, labels } = state.settings;
  if (!views.length) return;
  const root = document.getElementById("viewer");
  const choice = document.getElementById("view-choice");
  const host = {
    url,
    loadLibrary,
    rerun, // on the site: takes parameters to change, and analyses the sample again. Null in `report.html`
    labels,
    corrections: state.corrections,
    added: state.added,
    get adding() {
      return state.adding;
    },
    add: (place) => state.dispatchEvent(new CustomEvent("add", { detail: place })),
    select: (key, { additive = false } = {}) => state.select(key == null ? [] : [key], { additive, origin: "viewer" }),
  };

  let mounted = Promise.resolve(null);
  function mount(index) {
    choice.value = index;
    mounted = mounted.then(async (previous) => {
      previous?.destroy();
      root.replaceChildren();
      try {
        const viewer = await (await import(viewers[views[index].kind])).mount(root, views[index], host);
        viewer.showSelection(state.selected, null);
        return viewer;
      } catch (error) {
        root.replaceChildren(element("p", { class: "notice error" }, `The viewer could not start: ${error.message}`));
        return null;
      }
    });
  }

  choice.append(...views.map((view, index) => element("option", { value: index }, view.source)));
  choice.hidden = views.length < 2;
  choice.addEventListener("change", () => mount(Number(choice.value)));
  state.addEventListener("corrections", async () => (await mounted)?.refresh());
  state.addEventListener("selection", async ({ detail: { focus, origin } }) => {
    const index = views.findIndex((view) => view.source === focus?.source);
    if (index >= 0 && index !== Number(choice.value)) mount(index);
    (await mounted)?.showSelection(state.selected, index >= 0 && origin !== "viewer" ? focus : null);
  });
  mount(0);
}
