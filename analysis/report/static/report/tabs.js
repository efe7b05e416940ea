// @ts-check
// The report's tabs. The address remembers which is open.
import { byId } from "./dom.js";

/** Gives a function that opens one by its name. */
export function startTabs() {
  const tabs = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("[role=tab]")]);
  const names = tabs.map((tab) => tab.id.replace("tab-", ""));

  function open(/** @type {string} */ name) {
    for (const [n, tab] of tabs.entries()) {
      const isOpen = names[n] === name;
      [tab.ariaSelected, tab.tabIndex, byId(`panel-${names[n]}`).hidden] = [String(isOpen), isOpen ? 0 : -1, !isOpen];
    }
    const address = new URL(location.href);
    if (name === names[0]) address.searchParams.delete("tab");
    else address.searchParams.set("tab", name);
    if (address.href !== location.href) history.replaceState(null, "", address);
  }

  for (const [n, tab] of tabs.entries()) {
    tab.addEventListener("click", () => open(names[n]));
    tab.addEventListener("keydown", ({ key }) => {
      const step = { ArrowRight: 1, ArrowLeft: tabs.length - 1 }[key];
      const next = step && tabs[(n + step) % tabs.length];
      if (next) next.click();
      if (next) next.focus();
    });
  }
  open(names.find((name) => name === new URLSearchParams(location.search).get("tab")) ?? names[0]);
  return open;
}
