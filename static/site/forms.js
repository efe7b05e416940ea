// Forms with data-api are sent to the API. Afterwards the page reloads, or goes to data-then, in which
// {name} stands for a value of the answer. data-reveal names a secret of the answer to show first.
import { element } from "../report/dom.js";
import { call, showError, valuesOf } from "./api.js";

document.addEventListener("submit", async (event) => {
  const form = event.target;
  const { api, method = "POST", confirm: question, reveal, then } = form.dataset;
  if (!api) return;
  event.preventDefault();
  if (question && !confirm(question)) return;
  const button = form.querySelector("button");
  button.disabled = true;
  try {
    const answer = await call(method, api, valuesOf(form));
    if (answer[reveal]) await showOnce(answer[reveal], answer.is_invited);
    if (then) location.assign(then.replace(/\{(\w+)\}/, (_, name) => answer[name]));
    else location.reload();
  } catch (error) {
    showError(form, error);
    button.disabled = false;
  }
});

function showOnce(secret, wasSent) {
  const field = element("input", { readonly: true, value: secret, "aria-label": "The secret", onfocus: () => field.select() });
  const dialog = element(
    "dialog",
    { "aria-label": "Copy this now" },
    element(
      "form",
      { class: "card", method: "dialog" },
      element("h2", {}, "Copy this now"),
      element("p", { class: "muted" }, "It is shown only once, and whoever has it can act as its user."),
      wasSent && element("p", { class: "notice success" }, "It was also sent to their e-mail address."),
      field,
      element("div", {}, element("button", { class: "button" }, "Done")),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", resolve));
}

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) if (!menu.contains(except)) menu.open = false;
}
document.addEventListener("click", (event) => closeMenus(event.target));
document.addEventListener("keydown", (event) => event.key === "Escape" && closeMenus(null));

// A session that ran out sends a live part to the sign-in page, which belongs in the whole window.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (new URL(detail.xhr.responseURL).pathname === "/login/") {
    detail.shouldSwap = false;
    location.reload();
  }
});
