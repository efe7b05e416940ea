// Correcting and signing. Every request names the revision that is on the screen.
import { readJson } from "../report/dom.js";
import { call, showError, toast } from "./api.js";

const byId = (id) => document.getElementById(id);

export function startReview({ state, list, enliven }) {
  const { api } = state.settings;
  let shown = readJson("report-state");
  let queue = Promise.resolve();

  /** Requests go one at a time, so that fast typing never conflicts with itself. A failure drops the rest. */
  function inTurn(request, onError = (error) => toast(error.message)) {
    const turn = (queue = queue.then(request));
    turn.catch(async (error) => {
      if (queue !== turn) return;
      queue = Promise.resolve();
      if (error.code !== "stale_revision") return onError(error);
      await refresh();
      toast("Someone else changed this report, so your last step was not made. It now shows their changes.");
    });
  }

  async function refresh() {
    const response = await fetch(`${location.pathname}changes/`);
    const parts = new DOMParser().parseFromString(await response.text(), "text/html");
    const fresh = JSON.parse(parts.getElementById("report-state").textContent);
    if (fresh.status !== shown.status || JSON.stringify(fresh.identity) !== JSON.stringify(shown.identity)) return leave(location.pathname);
    for (const id of ["report-top", "report-bottom"]) {
      byId(id).querySelectorAll(".js-plotly-plot").forEach((chart) => Plotly.purge(chart));
      byId(id).replaceWith(parts.getElementById(id));
      enliven(byId(id));
    }
    shown = fresh;
    state.setCorrections(shown.corrections);
  }

  /** Never settles, so that nothing queued runs against a page that is going away. */
  function leave(url) {
    if (url === location.pathname) location.reload();
    else location.assign(url);
    return new Promise(() => {});
  }

  function correct(change) {
    inTurn(async () => {
      const report = await call("POST", `${api}corrections/`, { ...change, revision: shown.revision });
      if (!api.includes(report.id)) return leave(`/reports/${report.id}/#${encodeURIComponent(change.keys?.[0] ?? "")}`);
      await refresh();
      if (shown.revision !== report.revision) throw Object.assign(new Error(), { code: "stale_revision" });
    });
  }

  function decide(decision, body, next, onError) {
    inTurn(async () => {
      await call("POST", `${api}${decision}/`, { ...body, revision: shown.revision });
      return leave(next);
    }, onError);
  }

  const buttons = [...document.querySelectorAll("#review [data-action]")];
  const allExcluded = () => state.selected.size && [...state.selected].every((key) => state.isExcluded({ key }));
  function showButtons() {
    for (const button of buttons) {
      button.disabled = !state.selected.size;
      if (button.dataset.action === "exclude") button.firstChild.textContent = allExcluded() ? "Include " : "Exclude ";
    }
  }
  for (const button of buttons) {
    const { action, label } = button.dataset;
    button.addEventListener("click", () =>
      correct({ action: action === "exclude" && allExcluded() ? "include" : action, label, keys: [...state.selected] }),
    );
  }
  state.addEventListener("selection", showButtons);
  state.addEventListener("corrections", showButtons);
  showButtons();

  byId("adding")?.addEventListener("change", ({ target }) => (state.adding = Boolean(target.value)));
  state.addEventListener("add", ({ detail: place }) => correct({ action: "add", label: byId("adding").value, place }));

  const next = byId("approve-next");
  byId("approve")?.addEventListener("click", () => decide("approve", {}, location.pathname));
  next?.addEventListener("click", () => decide("approve", {}, next.dataset.next));
  byId("reject")?.addEventListener("click", () => byId("rejection").showModal());
  byId("rejection")?.addEventListener("submit", (event) => {
    if (event.submitter.formMethod === "dialog") return;
    event.preventDefault();
    decide("reject", { reason: event.target.reason.value }, location.pathname, (error) => showError(event.target, error));
  });

  const shortcuts = { a: next, r: byId("reject"), ...Object.fromEntries(buttons.map((b) => [b.dataset.shortcut, b])) };
  document.addEventListener("keydown", (event) => {
    const isTyping = event.target.closest("textarea, select, dialog, input:not([type=checkbox], [type=radio], [type=range])");
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
    const key = event.key.toLowerCase();
    if (key === "j" || key === "k") list.move(key === "j" ? 1 : -1);
    // A key that is held down must not sign the next report unseen.
    else if (shortcuts[key] && !event.repeat) shortcuts[key].click();
    else return;
    event.preventDefault();
  });
}
